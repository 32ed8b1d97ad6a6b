"""Store agent tasks: their tool calls, their file changes and each chat's permission rules.

A task is deleted with its message. Its `account` column is JSON with its parts, token usage and notes.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.results.tasks import PermissionDecision, PermissionRule, TaskAction, TaskStatus, TaskSummary
from stilltrue.store.database import Transaction, ids_json

_TASKS = (
    "tasks t JOIN messages m ON m.gid = t.message JOIN chats c ON c.gid = m.chat "
    "WHERE (?1 IS NULL OR (c.scope = ?1 AND c.confined))"
)


class FileChangeRow(NamedTuple):
    number: int
    path: str
    after: bytes
    """A digest of the content that was written."""
    is_new: bool
    is_undone: bool


class TaskLogText(NamedTuple):
    task: int
    scope: str
    workspace: str
    text: str
    is_listing: bool
    """Whether the text only lists the files of a folder."""


def begin(tx: Transaction, message: bytes, workspace: str) -> int:
    insert = "INSERT INTO tasks (message, workspace, status, account) VALUES (?, ?, 'running', '{}') RETURNING id"
    return int(tx.value(insert, message, workspace))


def exists(tx: Transaction, task: int) -> bool:
    return bool(tx.value("SELECT 1 FROM tasks WHERE id = ?", task))


def end(tx: Transaction, task: int, status: TaskStatus, reply: bytes, account: dict[str, Any]) -> None:
    written = json.dumps(account, ensure_ascii=False)
    tx.rows("UPDATE tasks SET (status, reply, account) = (?, ?, ?) WHERE id = ?", status, reply, written, task)


def list_tasks(tx: Transaction, limit: int, *, task: int | None = None, chat: int | None = None) -> list[TaskSummary]:
    """Return tasks, the latest first."""
    rows = tx.rows(
        f"SELECT t.id, c.id, m.time, m.text, workspace, status FROM {_TASKS} "
        "AND (?3 IS NULL OR t.id = ?3) AND (?4 IS NULL OR c.id = ?4) ORDER BY t.id DESC LIMIT ?2",
        *(tx.confined_to, limit, task, chat),
    )
    zone = tx.clock.zone
    return [TaskSummary(Id("task", row[0]), Id("chat", row[1]), from_micros(row[2], zone), *row[3:]) for row in rows]


def reply_and_run_details(tx: Transaction, task: int) -> tuple[bytes | None, dict[str, Any]]:
    [(reply, account)] = tx.rows("SELECT reply, account FROM tasks WHERE id = ?", task)
    return reply, json.loads(account)


def add_action(tx: Transaction, task: int, part: str | None, tool: str, arguments: str) -> int:
    insert = "INSERT INTO actions (task, time, part, tool, arguments) VALUES (?, ?, ?, ?, ?) RETURNING id"
    return int(tx.value(insert, task, tx.now, part, tool, arguments))


def record_decision(tx: Transaction, action: int, subject: str, decision: PermissionDecision | None) -> None:
    tx.rows("UPDATE actions SET (subject, decision) = (?, ?) WHERE id = ?", subject, decision, action)


def end_action(tx: Transaction, action: int, result: str, has_failed: bool, is_blocked: bool) -> None:
    tx.rows(
        "UPDATE actions SET (result, failed, decision) = (?, ?, iif(?, 'blocked', ifnull(decision, 'invalid'))) "
        "WHERE id = ?",
        *(result, has_failed, is_blocked, action),
    )


def actions(tx: Transaction, task: int, only: int | None = None) -> list[TaskAction]:
    rows = tx.rows(
        "SELECT id, time, part, tool, subject, arguments, decision, result, failed FROM actions "
        "WHERE task = ?1 AND (?2 IS NULL OR id = ?2) ORDER BY id",
        *(task, only),
    )
    found = []
    for number, micros, part, tool, subject, arguments, decision, result, failed in rows:
        action_id, time = f"action_{number}", from_micros(micros, tx.clock.zone)
        found.append(TaskAction(action_id, time, part, tool, subject, arguments, decision, result, bool(failed)))
    return found


def add_file_change(tx: Transaction, task: int, path: str, before: bytes | None, after: bytes) -> None:
    tx.rows("INSERT INTO changes (task, path, before, after) VALUES (?, ?, ?, ?)", task, path, before, after)


def file_changes(tx: Transaction, task: int) -> list[FileChangeRow]:
    rows = tx.rows("SELECT id, path, after, before IS NULL, undone FROM changes WHERE task = ? ORDER BY id", task)
    return [FileChangeRow(row[0], row[1], row[2], bool(row[3]), bool(row[4])) for row in rows]


def previous_file_content(tx: Transaction, change: int) -> bytes | None:
    before: bytes | None = tx.value("SELECT before FROM changes WHERE id = ?", change)
    return before


def mark_undone(tx: Transaction, task: int, path: str) -> None:
    tx.rows("UPDATE changes SET undone = 1 WHERE task = ? AND path = ?", task, path)


def permission_rules(tx: Transaction, chat: bytes, workspace: str) -> tuple[list[PermissionRule], list[PermissionRule]]:
    """Return the rules that the user set, and those granted on request. "allow" applies only in its own workspace."""
    rows = tx.rows(
        "SELECT DISTINCT granted NOTNULL, ruling, tool, nullif(pattern, '') FROM rules "
        "WHERE chat = ? AND (workspace = ? OR ruling != 'allow') ORDER BY id",
        *(chat, workspace),
    )
    set_by_user = [PermissionRule(*rule) for is_granted, *rule in rows if not is_granted]
    return set_by_user, [PermissionRule(*rule) for is_granted, *rule in rows if is_granted]


def add_rules(
    tx: Transaction, chat: bytes, workspace: str, added: Iterable[PermissionRule], *, granted_in: int | None
) -> None:
    insert = "INSERT INTO rules (chat, workspace, ruling, tool, pattern, granted) VALUES (?, ?, ?, ?, ?, ?)"
    for rule in added:
        tx.rows(insert, chat, workspace, rule.ruling, rule.tool, rule.pattern or "", granted_in)
        if rule.ruling == "ask":  # Asking again revokes what was granted.
            tx.rows("DELETE FROM rules WHERE chat = ? AND granted AND ? IN (tool, '*')", chat, rule.tool)


def clear_rules(tx: Transaction, chat: bytes) -> None:
    tx.rows("DELETE FROM rules WHERE chat = ?", chat)


def log_texts(tx: Transaction) -> Iterator[TaskLogText]:
    """Yield each text that a task has stored: in its log, in its account or as a copy of a file."""
    values = "(SELECT group_concat(concat_ws(char(0), key, atom), char(0)) FROM json_tree({}))"
    arguments = f"iif(json_valid(arguments), {values.format('arguments')}, arguments)"
    texts = (
        "SELECT id AS task, concat_ws(char(0), workspace, "
        "(SELECT group_concat(atom, char(0)) FROM json_tree(account))) AS text, 0 AS is_listing FROM tasks UNION ALL "
        f"SELECT task, concat_ws(char(0), part, tool, subject, {arguments}, result), tool = 'list_files' FROM actions "
        "UNION ALL SELECT task, path, 0 FROM changes UNION ALL SELECT task, before, 0 FROM changes WHERE before NOTNULL"
    )
    query = f"SELECT t.id, c.scope, workspace, x.text, is_listing FROM ({texts}) x, {_TASKS} AND t.id = x.task"
    for task, scope, workspace, text, is_listing in tx.sql.execute(query, (tx.confined_to,)):
        decoded = text if isinstance(text, str) else text.decode(errors="replace")
        yield TaskLogText(task, scope, workspace, decoded, bool(is_listing))


def action_subjects(tx: Transaction) -> list[tuple[int, str, str, str]]:
    """Return the task, scope and workspace of each tool call, and the path, URL or command that it worked on."""
    return tx.rows(
        f"SELECT DISTINCT t.id, c.scope, workspace, ifnull(subject, '') FROM actions a, {_TASKS} "
        "AND t.id = a.task AND tool != 'list_files'",
        tx.confined_to,
    )


def erase_rules(tx: Transaction, matches: Callable[[str], bool]) -> int:
    """Erase matching rules and return how many. A restricting rule only loses its pattern, so covers its whole tool."""
    visible = "chat IN (SELECT gid FROM chats WHERE ?1 IS NULL OR (scope = ?1 AND confined))"
    rows = tx.rows(f"SELECT id, ruling, workspace, pattern FROM rules WHERE {visible}", tx.confined_to)
    matching = [row for row in rows if any(map(matches, filter(None, row[2:])))]
    for number, ruling, _, pattern in matching:
        if ruling == "allow":
            tx.rows("DELETE FROM rules WHERE id = ?", number)
        else:
            kept_pattern = "" if matches(pattern) else pattern
            tx.rows("UPDATE rules SET (workspace, pattern) = ('', ?) WHERE id = ?", kept_pattern, number)
    return len(matching)


def add_statements(tx: Transaction, task: int, observations: list[int]) -> None:
    tx.rows(
        "INSERT OR IGNORE INTO statements SELECT ?, c.id FROM observations o JOIN chunks c ON c.gid = o.chunk "
        "WHERE o.id IN (SELECT value FROM json_each(?))",
        *(task, json.dumps(observations)),
    )


def tasks_of_messages(tx: Transaction, messages: Iterable[int]) -> set[int]:
    gids = "(SELECT gid FROM messages WHERE id IN (SELECT value FROM json_each(?1)))"
    return tx.id_set(f"SELECT id FROM tasks WHERE message IN {gids} OR reply IN {gids}", ids_json(messages))


def remembered_chunks(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return the chunks of the facts that these tasks remembered."""
    return tx.id_set("SELECT chunk FROM statements WHERE task IN (SELECT value FROM json_each(?))", ids_json(numbers))


def outbound_request_ids(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return the outbound log entries of the pages that these tasks fetched."""
    fetched = "SELECT subject FROM actions WHERE tool = 'fetch' AND task IN (SELECT value FROM json_each(?))"
    return tx.id_set(f"SELECT id FROM outbound WHERE url IN ({fetched})", ids_json(numbers))


def task_message_ids(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    query = f"SELECT m.id FROM {_TASKS} AND t.id IN (SELECT value FROM json_each(?2))"
    return tx.id_set(query, tx.confined_to, ids_json(numbers))
