"""What `do` and `tasks` print: live progress, approval prompts, results and logs."""

import sys
import threading
from typing import Self

from rich.console import Console
from rich.text import Text

from stilltrue.cli.rendering import answers, passages
from stilltrue.cli.rendering.terminal import (
    format_datetime,
    one_line,
    print_dim,
    print_limit_hint,
    print_table,
    print_wrapped,
)
from stilltrue.documents import sanitize_text
from stilltrue.results.answers import TraceEvent
from stilltrue.results.tasks import (
    REFUSED_DECISIONS,
    ApprovalRequest,
    ApprovalResponse,
    MergingSubtasksEvent,
    SubtaskDelegatedEvent,
    SubtaskFinishedEvent,
    Task,
    TaskAction,
    TaskActionEvent,
    TaskPlanningEvent,
    TaskStartedEvent,
    TaskSummary,
)

_ANSWERS: dict[str, ApprovalResponse] = {"o": "once", "once": "once", "y": "once", "yes": "once"}
_ANSWERS |= {"c": "chat", "chat": "chat", "": "no", "n": "no", "no": "no"}
_VERBS = {"write": "write", "shell": "run", "network": "send", "remember": "remember", "read": "read"}
_DECISION_LABELS = {"once": "you allowed it once", "chat": "you allowed it for the chat", "declined": "you said no"}
_DECISION_LABELS |= {"unasked": "nobody to ask", "denied": "denied by a rule", "blocked": "blocked by the sandbox"}
_DECISION_LABELS |= {"stopped": "stopped"}
_MAX_RESULT_LINES = 8


class LiveTaskDisplay:
    """Prints a task's events to standard error, holding them back while an approval prompt is open."""

    def __init__(self) -> None:
        self.task: str | None = None
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._status = self._console.status(Text("Working", "dim"))
        self._queued_lines: list[Text] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()

    def __call__(self, event: TraceEvent) -> None:
        if isinstance(event, TaskStartedEvent):
            self.task = event.task
        if (line := _format_event(event)) is None:
            return
        with self._lock:
            if self._queued_lines is None:
                self._console.print(line)
            else:
                self._queued_lines.append(line)

    def ask_approval(self, approval: ApprovalRequest) -> ApprovalResponse:
        with self._lock:
            self._queued_lines = []
        self._status.stop()
        try:
            return self._prompt(approval)
        finally:
            with self._lock:
                queued, self._queued_lines = self._queued_lines, None
                for line in queued:
                    self._console.print(line)
            self._status.start()

    def _prompt(self, approval: ApprovalRequest) -> ApprovalResponse:
        out, who = self._console, f"Part {sanitize_text(approval.part)}" if approval.part else "It"
        out.print(Text(f"\n{who} wants to {_VERBS[approval.effect]}, with {approval.tool}:", "bold yellow"))
        text = f"{approval.detail}\n{approval.subject}" if approval.detail else approval.subject
        for line in text.split("\n"):
            style = {"+": "green", "-": "red", "@": "dim"}.get(line[:1], "") if approval.effect == "write" else "bold"
            out.print(Text.assemble(("│ ", "yellow"), (line, style)), soft_wrap=True)
        if (count := f"{approval.detail}{approval.subject}".count("\n") + 1) > out.height - 5:
            out.print(Text(f"That is {count:,} lines. Scroll up to see them all.", "bold yellow"))
        _drop_typed_ahead()
        while True:
            out.print(f"Allow? [o]nce, for this [c]hat ({' '.join(approval.grant.split())}), or [N]o: ", end="")
            if (answer := _ANSWERS.get(sys.stdin.readline().strip().lower())) is not None:
                return answer


def print_task_result(task: Task) -> None:
    answers.print_with_citations(task.text)
    print_wrapped()
    for source in task.sources:
        passages.print_source(task.request, source)
    print_changed_files(task)
    parts = [task.id, task.status, answers.format_token_usage(task.usage), task.chat]
    undo = " `stilltrue tasks undo` puts the files back." if any(not file.is_undone for file in task.files) else ""
    print_dim(f"{' · '.join(parts)}.{undo}")


def print_changed_files(task: Task) -> None:
    for file in task.files:
        verb = "Undone" if file.is_undone else "Created" if file.is_new else "Changed"
        print_wrapped(f"{verb}: {sanitize_text(file.path)}")


def print_task_log(task: Task) -> None:
    print_wrapped(Text.assemble((task.id, "cyan"), f"  {task.request}"))
    print_dim(f"{format_datetime(task.time)}, in {sanitize_text(task.workspace)}")
    if task.rules:
        print_dim("Rules: " + sanitize_text(", ".join(f"{rule.ruling} {rule}" for rule in task.rules)))
    for action in task.actions:
        print_wrapped()
        print_wrapped(Text.assemble((f"{action.time:%H:%M:%S}  ", "dim"), _format_action(action)))
        lines = (action.result or "It did not finish.").split("\n")
        more = ["… (--json has the rest)"] if len(lines) > _MAX_RESULT_LINES else []
        print_dim("\n".join([*(line[:200] for line in lines[:_MAX_RESULT_LINES]), *more]), "    ")
    print_wrapped()
    print_task_result(task)


def print_tasks(tasks: list[TaskSummary], limit: int) -> None:
    if not tasks:
        return print_wrapped('There are no tasks yet. `stilltrue do "…"` starts one.')
    rows = [(task.id, format_datetime(task.time), task.status, _shorten(task.request)) for task in tasks]
    print_table([(Text(task_id, "cyan"), *map(Text, cells)) for task_id, *cells in rows])
    return print_limit_hint(tasks, limit)


def _format_event(event: TraceEvent) -> Text | None:
    match event:
        case TaskPlanningEvent():
            steps = (f"\n  {step.id}. {step.skill}: {step.goal}{_format_after(step.after)}" for step in event.steps)
            return Text("planning" + "".join(steps), "cyan") if event.steps else None
        case SubtaskDelegatedEvent():
            again = f" again, since: {_shorten(event.sent_back)}" if event.sent_back else f": {_shorten(event.goal)}"
            return Text(f"delegating {event.part} to the {event.role}{again}", "cyan")
        case SubtaskFinishedEvent():
            part, colour = event.part, "cyan" if event.part.status == "done" else "red"
            return Text(f"{part.id}, {part.role}, {part.status}: {_shorten(part.text)}", colour)
        case MergingSubtasksEvent():
            return Text("merging", "cyan")
        case TaskActionEvent() if event.action.result is not None:
            return Text.assemble("  ", _format_action(event.action))
    return None


def _format_action(action: TaskAction) -> Text:
    remark = _DECISION_LABELS.get(action.decision or "", "")
    if action.failed and action.decision not in REFUSED_DECISIONS:
        remark = _shorten(action.result or "")
    what = f"{f'{action.part}: ' if action.part else ''}{action.tool} {_shorten(action.subject or action.arguments)}"
    return Text.assemble(what, (f" ({remark})" if remark else "", "red" if action.failed else "dim"))


def _format_after(step_ids: tuple[str, ...]) -> str:
    return f" (after {_shorten(', '.join(step_ids))})" if step_ids else ""


def _shorten(text: str) -> str:
    return one_line(text, 100)


def _drop_typed_ahead() -> None:
    """Discard keys pressed before the prompt appeared, so that they cannot approve an action."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
