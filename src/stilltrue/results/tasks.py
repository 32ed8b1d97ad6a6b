"""Tasks, and the events of one under way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.answers import Event, PlanStep, Usage
from stilltrue.results.search import Source

Effect = Literal["read", "write", "shell", "network", "remember"]
Ruling = Literal["allow", "ask", "deny"]
Consent = Literal["once", "chat", "no"]
Decision = Literal["allowed", "once", "chat", "declined", "unasked", "denied", "blocked", "invalid", "stopped"]
"""`allowed` and `denied` are by a rule, `blocked` is by the sandbox, and `unasked` had nobody to ask."""
TaskStatus = Literal["running", "done", "incomplete", "stopped", "failed"]

REFUSALS = ("declined", "unasked", "denied", "blocked")


@dataclass(frozen=True)
class Rule:
    ruling: Ruling
    tool: str
    pattern: str | None

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}:{self.pattern}"


@dataclass(frozen=True)
class Approval:
    """A question to the user. Its texts are the model's, and show every character that they have."""

    id: str
    part: str | None
    tool: str
    effect: Effect
    subject: str
    """The path, command, URL or text."""
    detail: str
    """The diff, or nothing."""
    grant: str
    """What "for this chat" would allow, in words."""


Approve = Callable[[Approval], Consent]


@dataclass(frozen=True)
class Action:
    """A line of the log: one call of a tool."""

    id: str
    time: datetime
    part: str | None
    tool: str
    subject: str
    arguments: str
    decision: Decision | None
    """`None` until it is made."""
    result: str | None
    """What the model was told. `None` until it has ended."""
    failed: bool


@dataclass(frozen=True)
class Part:
    id: str
    role: str
    goal: str
    status: Literal["done", "failed", "skipped"]
    text: str
    sent_back: str | None
    """What the reviewer had it mend."""


@dataclass(frozen=True)
class Changed:
    path: str
    is_new: bool
    is_undone: bool


@dataclass(frozen=True)
class TaskLine:
    id: Id
    chat: Id
    time: datetime
    request: str
    workspace: str
    status: TaskStatus
    """One that was killed stays `running`."""


@dataclass(frozen=True)
class Task(TaskLine):
    text: str
    sources: list[Source]
    parts: list[Part]
    actions: list[Action]
    files: list[Changed]
    """By the file tools. What the shell changed is not known."""
    rules: list[Rule]
    """The chat's, as they are now."""
    usage: Usage
    notes: list[str]
    """What was refused or left undone, in words that are not the model's."""


@dataclass(frozen=True)
class Started(Event):
    task: str
    chat: str
    type: str = field(default="started", kw_only=True)


@dataclass(frozen=True)
class Acted(Event):
    """Sent when a call starts, and again when it has ended."""

    action: Action
    type: str = field(default="action", kw_only=True)


@dataclass(frozen=True)
class Planning(Event):
    """Sent with no steps when the conductor starts, and again with them. A step's `skill` is its role."""

    steps: list[PlanStep]
    type: str = field(default="planning", kw_only=True)


@dataclass(frozen=True)
class Delegating(Event):
    part: str
    role: str
    goal: str
    sent_back: str | None
    type: str = field(default="delegating", kw_only=True)


@dataclass(frozen=True)
class Responded(Event):
    part: Part
    type: str = field(default="agent_response", kw_only=True)


@dataclass(frozen=True)
class Merging(Event):
    type: str = field(default="merging", kw_only=True)
