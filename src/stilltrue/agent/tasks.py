"""`Memory.tasks`: lists and shows past tasks, undoes their file changes, and revokes their permissions."""

import os
import shlex
import threading
from collections.abc import Iterator
from pathlib import Path

from stilltrue.agent import workspace
from stilltrue.answer.chat import history
from stilltrue.context import Context
from stilltrue.documents import digest
from stilltrue.errors import NotFoundError, StilltrueError, check_result_limit
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import parse_id
from stilltrue.messages import user_message
from stilltrue.results.answers import TokenUsage
from stilltrue.results.tasks import REFUSED_DECISIONS, ChangedFile, SubtaskResult, Task, TaskAction, TaskSummary
from stilltrue.store import chats, tasks
from stilltrue.store.database import Transaction
from stilltrue.store.tasks import FileChangeRow
from stilltrue.tools import permissions

_REFUSED = {"declined": "you said no", "denied": "your rules deny it", "unasked": "nobody was there to allow it"}
_LONGEST_SUBJECT = 120


class Tasks:
    def __init__(self, context: Context) -> None:
        self._context, self._database = context, context.database

    def all(self, limit: int = 50) -> list[TaskSummary]:
        """List the tasks, latest first."""
        check_result_limit(limit)
        with self._database.read() as tx:
            return tasks.list_tasks(tx, limit)

    def show(self, id: str | None = None) -> Task:
        """Return a task with every call and decision. The default is the latest task."""
        with fact_read_transaction(self._context) as fact_reader:
            tx = fact_reader.tx
            summary, number = _find(tx, id)
            (reply, account), actions = tasks.reply_and_run_details(tx, number), tasks.actions(tx, number)
            chat, own_names = chats.chat_gid(tx, summary.chat.number), self._context.settings.get("user.name")
            rows = [row for row in chats.list_messages(tx, chat) if row.gid == reply]
            replies = [history.to_chat_message(fact_reader, row, own_names) for row in rows]
            firsts = sorted({change.path: change for change in reversed(tasks.file_changes(tx, number))}.items())
            return Task(
                **vars(summary),
                text=replies[0].text if replies else "",
                sources=replies[0].sources if replies else [],
                parts=[SubtaskResult(**part) for part in account.get("parts", ())],
                actions=actions,
                files=[ChangedFile(_name(path, summary), change.is_new, change.is_undone) for path, change in firsts],
                rules=[rule for listed in tasks.permission_rules(tx, chat, summary.workspace) for rule in listed],
                usage=TokenUsage(**account.get("usage", {})),
                notes=[*dict.fromkeys(_refusals(actions)), *account.get("notes", ())],
            )

    def undo(self, id: str | None = None, path: str | None = None) -> Task:
        """Restore the files that a task's file tools changed, or one of them. A file changed since is left as it is."""
        self._context.require_owner("undo a task")
        with self._database.read() as tx:
            summary, number = _find(tx, id)
            changes = tasks.file_changes(tx, number)
        changes = [change for change in changes if path in (None, change.path, _name(change.path, summary))]
        if not (paths := dict.fromkeys(change.path for change in changes if not change.is_undone)):
            what = "such change" if path else "change"
            raise StilltrueError(user_message("nothing_to_undo", change=what))
        left, partly = [], []
        with workspace.workspace_lock(self._database.home, threading.Event()):
            for changed_path in paths:
                name = _name(changed_path, summary)
                try:
                    if not self._restore(number, [change for change in changes if change.path == changed_path]):
                        partly.append(f"{name} was put back only as far as a change by you or a command.")
                except (StilltrueError, OSError) as error:
                    left.append(f"{name} was left as it is. {getattr(error, 'strerror', None) or error}")
        if len(left) == len(paths):
            raise StilltrueError(" ".join(left))
        undone = self.show(summary.id)
        undone.notes.extend([*left, *partly])
        return undone

    def revoke(self, id: str | None = None) -> Task:
        """Remove every rule and grant of a task's chat."""
        self._context.require_owner("change a chat's permissions")
        with self._database.write() as tx:
            summary, _ = _find(tx, id)
            tasks.clear_rules(tx, chats.chat_gid(tx, summary.chat.number))
        return self.show(summary.id)

    def _restore(self, task: int, changes: list[FileChangeRow]) -> bool:
        """Restore a file back to the last change made outside the file tools. Return whether there was none."""
        path = Path(changes[0].path)
        if Path(os.path.realpath(path)) != path:
            raise StilltrueError("A link has taken its place.")
        with self._database.read() as tx:
            at = len(changes) - 1
            while at and digest(tasks.previous_file_content(tx, changes[at].number)) == changes[at - 1].after:
                at -= 1
            before = tasks.previous_file_content(tx, changes[at].number)
        if (now := workspace.read_bytes(path)) != before:
            if now is not None and digest(now) not in {change.after for change in changes[at:]}:
                raise StilltrueError(
                    "It has changed since. Undo a later task first, or move the file away and undo again."
                )
            path.unlink() if before is None else workspace.write_atomically(path, before, is_private=True)
        with self._database.write() as tx:
            tasks.mark_undone(tx, task, changes[0].path)
        return not at


def _find(tx: Transaction, name: str | None) -> tuple[TaskSummary, int]:
    found = tasks.list_tasks(tx, 1, task=None if name is None else parse_id(name, "task").number)
    if not found:
        raise NotFoundError(user_message("unknown_task", name=name or "task"))
    return found[0], found[0].id.number


def _name(path: str, task: TaskSummary) -> str:
    return Path(path).relative_to(task.workspace).as_posix() if Path(path).is_relative_to(task.workspace) else path


def _refusals(actions: list[TaskAction]) -> Iterator[str]:
    for action in (action for action in actions if action.decision in REFUSED_DECISIONS):
        subject = " ".join((action.subject or action.arguments.partition("\n")[0].partition(": ")[2]).split())
        why = (action.result or "").removeprefix("Error: ")
        if action.decision in _REFUSED:
            why = f"{_REFUSED[action.decision]}."
        if action.decision == "unasked":
            rule = permissions.chat_grant_rule(action.tool, action.subject)[0]
            why += f" --allow {shlex.quote(str(rule) if len(str(rule)) < _LONGEST_SUBJECT else rule.tool)} would."
        subject = f"{subject[:_LONGEST_SUBJECT]}…" if len(subject) > _LONGEST_SUBJECT else subject
        yield f"Not done: {action.tool} {subject}: {why}"
