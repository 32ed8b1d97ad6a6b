"""A task in a terminal: its progress, its questions and its account."""

import sys
import threading
from typing import Self

from rich.console import Console
from rich.text import Text

from stilltrue.cli.rendering import answers, passages
from stilltrue.cli.rendering.terminal import grid, latest, one_line, say, when
from stilltrue.documents import plain
from stilltrue.results.answers import Event
from stilltrue.results.tasks import (
    REFUSALS,
    Acted,
    Action,
    Approval,
    Consent,
    Delegating,
    Merging,
    Planning,
    Responded,
    Started,
    Task,
    TaskLine,
)

_ANSWERS: dict[str, Consent] = {"o": "once", "once": "once", "y": "once", "yes": "once", "c": "chat", "chat": "chat"}
_ANSWERS |= {"": "no", "n": "no", "no": "no"}
_VERBS = {"write": "write", "shell": "run", "network": "send", "remember": "remember", "read": "read"}
_DECIDED = {"once": "you allowed it once", "chat": "you allowed it for the chat", "declined": "you said no"}
_DECIDED |= {"unasked": "nobody to ask", "denied": "denied by a rule", "blocked": "blocked by the sandbox"}
_DECIDED |= {"stopped": "stopped"}
_LINES_LOGGED = 8


class Live:
    """It prints to standard error. Events wait while a question is open."""

    def __init__(self) -> None:
        self.task: str | None = None
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._status = self._console.status(Text("Working", "dim"))
        self._held: list[Text] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()

    def __call__(self, event: Event) -> None:
        self.task = event.task if isinstance(event, Started) else self.task
        with self._lock:
            if (line := _told(event)) is not None:
                self._console.print(line) if self._held is None else self._held.append(line)

    def approve(self, approval: Approval) -> Consent:
        with self._lock:
            self._held = []
        self._status.stop()
        try:
            return self._put(approval)
        finally:
            with self._lock:
                held, self._held = self._held, None
                for line in held:
                    self._console.print(line)
            self._status.start()

    def _put(self, approval: Approval) -> Consent:
        out, who = self._console, f"Part {plain(approval.part)}" if approval.part else "It"
        out.print(Text(f"\n{who} wants to {_VERBS[approval.effect]}, with {approval.tool}:", "bold yellow"))
        for line in (*approval.detail.split("\n") * bool(approval.detail), *approval.subject.split("\n")):
            style = {"+": "green", "-": "red", "@": "dim"}.get(line[:1], "") if approval.effect == "write" else "bold"
            out.print(Text.assemble(("│ ", "yellow"), (line, style)), soft_wrap=True)
        if (count := f"{approval.detail}{approval.subject}".count("\n") + 1) > out.height - 5:
            out.print(Text(f"That is {count:,} lines. Scroll up to see them all.", "bold yellow"))
        _drop_typed_ahead()
        while True:
            out.print(f"Allow? [o]nce, for this [c]hat ({' '.join(approval.grant.split())}), or [N]o: ", end="")
            if (answer := _ANSWERS.get(sys.stdin.readline().strip().lower())) is not None:
                return answer


def result(task: Task) -> None:
    answers.prose(task.text)
    say()
    for source in task.sources:
        passages.source(task.request, source)
    files(task)
    parts = [task.id, task.status, answers.spent(task.usage), task.chat]
    undo = " `stilltrue tasks undo` puts the files back." * any(not one.is_undone for one in task.files)
    say(Text(f"{' · '.join(parts)}.{undo}", "dim"))


def files(task: Task) -> None:
    for one in task.files:
        verb = "Undone" if one.is_undone else "Created" if one.is_new else "Changed"
        say(f"{verb}: {plain(one.path)}")


def log(task: Task) -> None:
    say(Text.assemble((task.id, "cyan"), f"  {task.request}"))
    say(Text(f"{when(task.time)}, in {plain(task.workspace)}", "dim"))
    if task.rules:
        say(Text("Rules: " + plain(", ".join(f"{rule.ruling} {rule}" for rule in task.rules)), "dim"))
    for action in task.actions:
        say()
        say(Text.assemble((f"{action.time:%H:%M:%S}  ", "dim"), _action(action)))
        lines = (action.result or "It did not end.").split("\n")
        more = ["… (--json has the rest)"] * bool(lines[_LINES_LOGGED:])
        say(Text("\n".join([*(line[:200] for line in lines[:_LINES_LOGGED]), *more]), "dim"), "    ")
    say()
    result(task)


def listing(found: list[TaskLine], limit: int) -> None:
    if not found:
        return say('There are no tasks yet. `stilltrue do "…"` starts one.')
    grid([(Text(one.id, "cyan"), Text(when(one.time)), Text(one.status), Text(_brief(one.request))) for one in found])
    return latest(found, limit)


def _told(event: Event) -> Text | None:
    match event:
        case Planning():
            steps = (f"\n  {one.id}. {one.skill}: {one.goal}{_after(one.after)}" for one in event.steps)
            return Text("planning" + "".join(steps), "cyan") if event.steps else None
        case Delegating():
            again = f" again, since: {_brief(event.sent_back)}" if event.sent_back else f": {_brief(event.goal)}"
            return Text(f"delegating {event.part} to the {event.role}{again}", "cyan")
        case Responded():
            part = event.part
            return Text(
                f"{part.id}, {part.role}, {part.status}: {_brief(part.text)}",
                "cyan" if part.status == "done" else "red",
            )
        case Merging():
            return Text("merging", "cyan")
        case Acted() if event.action.result is not None:
            return Text.assemble("  ", _action(event.action))
    return None


def _action(action: Action) -> Text:
    remark = _DECIDED.get(action.decision or "", "")
    if action.failed and action.decision not in REFUSALS:
        remark = _brief(action.result or "")
    what = f"{f'{action.part}: ' if action.part else ''}{action.tool} {_brief(action.subject or action.arguments)}"
    return Text.assemble(what, (f" ({remark})" if remark else "", "red" if action.failed else "dim"))


def _after(names: tuple[str, ...]) -> str:
    return f" (after {_brief(', '.join(names))})" if names else ""


def _brief(text: str) -> str:
    return one_line(text, 100)


def _drop_typed_ahead() -> None:
    """A key that was pressed before the question showed is no answer to it."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
