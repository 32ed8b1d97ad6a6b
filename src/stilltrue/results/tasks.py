"""Tasks, and the events of a running task."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.answers import PlanStep, TokenUsage, TraceEvent
from stilltrue.results.search import CitedSource

ToolEffect = Literal["read", "write", "shell", "network", "remember"]
PermissionLevel = Literal["allow", "ask", "deny"]
ApprovalResponse = Literal["once", "chat", "no"]
PermissionDecision = Literal[
    "allowed", "once", "chat", "declined", "unasked", "denied", "blocked", "invalid", "stopped"
]
"""`allowed` and `denied` are by a rule, `blocked` is by the sandbox, and `unasked` had nobody to ask."""
TaskStatus = Literal["running", "done", "incomplete", "stopped", "failed"]

REFUSED_DECISIONS = ("declined", "unasked", "denied", "blocked")


@dataclass(frozen=True)
class PermissionRule:
    ruling: PermissionLevel
    tool: str
    pattern: str | None

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}:{self.pattern}"


@dataclass(frozen=True)
class ApprovalRequest:
    """A request that the user approve a tool call. Its texts come from the model, with every character made visible."""

    id: str
    part: str | None
    tool: str
    effect: ToolEffect
    subject: str
    """The path, command, URL or text."""
    detail: str
    """The diff of a write, or an empty string."""
    grant: str
    """What "for this chat" would allow, in words."""


ApprovalCallback = Callable[[ApprovalRequest], ApprovalResponse]


@dataclass(frozen=True)
class TaskAction:
    """One tool call in a task's log."""

    id: str
    time: datetime
    part: str | None
    tool: str
    subject: str
    arguments: str
    decision: PermissionDecision | None
    """`None` until the decision is made."""
    result: str | None
    """The result that the model was given. `None` until the call has ended."""
    failed: bool


@dataclass(frozen=True)
class SubtaskResult:
    id: str
    role: str
    goal: str
    status: Literal["done", "failed", "skipped"]
    text: str
    sent_back: str | None
    """The fault for which the reviewer sent the subtask back."""


@dataclass(frozen=True)
class ChangedFile:
    path: str
    is_new: bool
    is_undone: bool


@dataclass(frozen=True)
class TaskSummary:
    id: Id
    chat: Id
    time: datetime
    request: str
    workspace: str
    status: TaskStatus
    """A task whose process was killed stays `running`."""


@dataclass(frozen=True)
class Task(TaskSummary):
    text: str
    sources: list[CitedSource]
    parts: list[SubtaskResult]
    actions: list[TaskAction]
    files: list[ChangedFile]
    """The files that the file tools changed. The shell's changes are not known."""
    rules: list[PermissionRule]
    """The current rules of the task's chat."""
    usage: TokenUsage
    notes: list[str]
    """What was refused or left undone, in stilltrue's words and not the model's."""


@dataclass(frozen=True)
class TaskStartedEvent(TraceEvent):
    task: str
    chat: str
    type: str = field(default="started", kw_only=True)


@dataclass(frozen=True)
class TaskActionEvent(TraceEvent):
    """Sent when a call starts, and again when the call has ended."""

    action: TaskAction
    type: str = field(default="action", kw_only=True)


@dataclass(frozen=True)
class TaskPlanningEvent(TraceEvent):
    """Sent with no steps when the conductor starts, and again with them. A step's `skill` is its role."""

    steps: list[PlanStep]
    type: str = field(default="planning", kw_only=True)


@dataclass(frozen=True)
class SubtaskDelegatedEvent(TraceEvent):
    part: str
    role: str
    goal: str
    sent_back: str | None
    type: str = field(default="delegating", kw_only=True)


@dataclass(frozen=True)
class SubtaskFinishedEvent(TraceEvent):
    part: SubtaskResult
    type: str = field(default="agent_response", kw_only=True)


@dataclass(frozen=True)
class MergingSubtasksEvent(TraceEvent):
    type: str = field(default="merging", kw_only=True)
