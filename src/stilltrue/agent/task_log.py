"""Logs a task. Each call is logged before it runs and is linked to what it read, so that `forget` can erase it."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from stilltrue.answer import evidence
from stilltrue.answer.chat.save_turn import global_ids
from stilltrue.context import Context
from stilltrue.documents import digest, sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.ids import Id
from stilltrue.models.chat import ToolCall
from stilltrue.results.answers import TokenUsage
from stilltrue.results.search import CitedSource
from stilltrue.results.tasks import PermissionDecision, PermissionRule, SubtaskResult, TaskAction, TaskStatus
from stilltrue.store import chats, tasks
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.tools.contract import ToolCallOutcome

_MAX_LOGGED = 20_000


class TaskErasedError(Exception):
    """Something that the task read was erased. This is no `StilltrueError`, so that no tool catches it and goes on."""


class TaskLog:
    def __init__(
        self,
        context: Context,
        chat: int | None,
        request: str,
        workspace: Path,
        rules: list[PermissionRule],
        stop: threading.Event,
    ) -> None:
        self._database, self._workspace, self._stop = context.database, str(workspace), stop
        with self._database.write() as tx:
            self.chat, self._chat = chats.open_chat(tx, chat)
            self.earlier = chats.recent_messages(tx, self._chat, 20)
            self._line = chats.new_message(tx, "user", request)
            chats.add_message(tx, self._chat, self._line, {}, [line.gid for line in self.earlier])
            self.task = tasks.begin(tx, self._line.gid, self._workspace)
            tasks.add_rules(tx, self._chat, self._workspace, rules, granted_in=None)

    def rules_and_grants(self) -> tuple[list[PermissionRule], list[PermissionRule]]:
        """Read the chat's rules and grants afresh, so that revoking a grant takes effect at once."""
        with self._database.read() as tx:
            return tasks.permission_rules(tx, self._chat, self._workspace)

    def add_grant(self, rule: PermissionRule) -> None:
        with self._writing() as tx:
            tasks.add_rules(tx, self._chat, self._workspace, [rule], granted_in=self.task)

    def start_action(self, part: str | None, call: ToolCall) -> int:
        try:  # Log the arguments as the user would type them to `forget`, without JSON's escapes.
            parsed = json.loads(call.arguments, strict=False)
            arguments = "\n".join(f"{name}: {value}" for name, value in parsed.items())
        except (ValueError, AttributeError, RecursionError):
            arguments = call.arguments
        cut = f"\n(Cut here, of {len(arguments):,} characters.)" if len(arguments) > _MAX_LOGGED else ""
        name, logged = sanitize_text(call.name[:100]), sanitize_text(arguments[:_MAX_LOGGED]) + cut
        with self._writing() as tx:
            return tasks.add_action(tx, self.task, part, name, logged)

    def record_decision(self, action: int, subject: str, decision: PermissionDecision | None) -> TaskAction:
        with self._writing() as tx:
            tasks.record_decision(tx, action, subject, decision)
            return tasks.actions(tx, self.task, action)[0]

    def finish_action(self, action: int, outcome: ToolCallOutcome) -> TaskAction:
        with self._writing() as tx:
            is_there = self._link(tx, outcome.result.found)
            result = sanitize_text(outcome.result.text) if is_there else "What it found has changed or gone."
            tasks.end_action(tx, action, result, bool(outcome.error), outcome.is_blocked)
            logged = tasks.actions(tx, self.task, action)[0]
        if not is_there:
            raise StilltrueError(result)
        return logged

    def record_observations(self, names: Iterable[Id]) -> None:
        """Link the task to the observations that it made."""
        with self._writing() as tx:
            tasks.add_statements(tx, self.task, [name.number for name in names])

    def record_file_change(self, path: Path, before: bytes | None, after: bytes) -> None:
        with self._writing() as tx:
            tasks.add_file_change(tx, self.task, str(path), before, digest(after))

    def finish_task(
        self,
        status: TaskStatus,
        text: str,
        sources: list[CitedSource],
        parts: list[SubtaskResult],
        usage: TokenUsage,
        notes: list[str],
    ) -> None:
        with self._writing() as tx:
            gids = global_ids(tx, [source.id for source in sources])
            outside = [evidence.serialize_source(source) for source in sources if source.id.kind == "web"]
            line = chats.new_message(tx, "assistant", text)._replace(outside=outside)
            chats.add_message(tx, self._chat, line, gids, [self._line.gid])
            for name in (name for name in gids if name.kind == "fact"):
                observations.add_use(tx, gids[name], tx.now)
            account = {"parts": list(map(asdict, parts)), "usage": asdict(usage), "notes": notes}
            tasks.end(tx, self.task, status, line.gid, account)

    def _link(self, tx: Transaction, names: Iterable[Id]) -> bool:
        """Link the task to the chunks and facts that it read, and return whether all of them still exist."""
        stored = {name for name in names if name.kind in ("chunk", "fact")}
        gids = global_ids(tx, stored)
        periods = facts.by_numbers(tx, [name.number for name in gids if name.kind == "fact"])
        worded = observations.by_numbers(tx, [fact.wording for fact in periods.values()]).values()
        for gid in (*gids.values(), *(observation.gid for observation in worded)):
            chats.add_source_link(tx, self._line.gid, gid)
        return gids.keys() == stored

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        with self._database.write() as tx:
            if not tasks.exists(tx, self.task):
                self._stop.set()
                raise TaskErasedError
            yield tx
