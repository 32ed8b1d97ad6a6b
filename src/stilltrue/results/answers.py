"""Result types for answers, chats and models, and the events that report an answer's progress."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.facts import Verdict
from stilltrue.results.search import CitedSource, TimeRange

AnswerRoute = Literal["search", "mixed", "chat", "clarify"]
Certainty = Literal["sure", "unsure", "unknown"]
FactExtractionStatus = Literal["learnt", "nothing", "skipped", "failed"]
BlockKind = Literal["prose", "headline", "noted", "quotation", "earlier"]


@dataclass(frozen=True)
class TokenUsage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return TokenUsage(
            self.calls + other.calls, self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


@dataclass(frozen=True, kw_only=True)
class TraceEvent:
    type: str
    at: float = 0.0
    """Seconds since the question was asked."""


@dataclass(frozen=True)
class RouteEvent(TraceEvent):
    route: AnswerRoute
    question: str
    """The question as it is searched for, with pronouns resolved."""
    intent: str | None
    is_complex: bool
    type: str = field(default="route", kw_only=True)


@dataclass(frozen=True)
class PlanStep:
    id: str
    goal: str
    skill: str
    after: tuple[str, ...]


@dataclass(frozen=True)
class PlanEvent(TraceEvent):
    steps: list[PlanStep]
    levels: list[list[str]]
    type: str = field(default="plan", kw_only=True)


@dataclass(frozen=True)
class StepStartedEvent(TraceEvent):
    step: str
    goal: str
    type: str = field(default="step", kw_only=True)


@dataclass(frozen=True)
class ToolCallEvent(TraceEvent):
    step: str
    tool: str
    arguments: str
    found: list[str]
    error: str | None
    seconds: float
    type: str = field(default="tool", kw_only=True)


@dataclass(frozen=True)
class ModelCallEvent(TraceEvent):
    purpose: str
    model: str
    input_tokens: int
    output_tokens: int
    error: str | None
    seconds: float
    type: str = field(default="call", kw_only=True)


@dataclass(frozen=True)
class EvidenceRankedEvent(TraceEvent):
    read: list[str]
    left_out: int
    tokens: int
    type: str = field(default="evidence", kw_only=True)


@dataclass(frozen=True)
class AnswerTextEvent(TraceEvent):
    """The next part of the answer's text, already checked against its sources."""

    text: str
    is_quotation: bool
    """Whether no model wrote the text. It is then the whole answer, and replaces any earlier parts."""
    type: str = field(default="text", kw_only=True)


@dataclass(frozen=True)
class SentenceWithheldEvent(TraceEvent):
    """A sentence by the model failed its check. The event gives the reason, never the sentence."""

    reason: str
    type: str = field(default="withheld", kw_only=True)


@dataclass(frozen=True)
class DownloadProgressEvent(TraceEvent):
    """Progress of the reader model's one-time download. With no `total`, the model is being converted."""

    done: int
    total: int | None
    """In bytes."""
    type: str = field(default="download", kw_only=True)


EventCallback = Callable[[TraceEvent], None]


@dataclass(frozen=True)
class AnswerBlock:
    """One paragraph of an answer. The blocks' texts, joined by blank lines, are the answer's text."""

    kind: BlockKind
    """`prose` is Markdown and the rest are plain text. A `headline` gives the value, or says why there is no sure one.
    `noted` says what was learnt from the question. `earlier` names a value that the answer's value replaced."""
    text: str
    source: Id | None = None
    """The source that a `quotation` or an `earlier` block cites."""
    quote: str | None = None
    """The quoted words of a `quotation`."""
    standing: str | None = None
    """The remark before a quotation, such as "No longer true", or an `earlier` block's text without its citation."""


@dataclass(frozen=True)
class Answer:
    text: str
    blocks: list[AnswerBlock]
    found: bool
    sources: list[CitedSource]
    range: TimeRange | None
    follow_ups: list[str]
    chat: str
    notes: list[str]
    learnt: list[Verdict]
    """The verdict on each statement that the question contained."""
    extraction: FactExtractionStatus
    model: str | None
    """The model that wrote the text, or `None` for an answer by quotation."""
    usage: TokenUsage
    trace: list[TraceEvent]
    """Every event except text and download progress."""
    certainty: Certainty
    """Is "unknown" exactly when `found` is false."""
    value: str | None
    """The answer in a few words, if it is sure and has a short form."""
    earlier: list[CitedSource]
    """The passages whose values this answer's value replaced, newest first."""
    related: list[CitedSource]
    """Passages on the subject, given when nothing answers. They are not the answer."""


@dataclass(frozen=True)
class Chat:
    id: Id
    title: str
    """The name that the user gave the chat, or else its first question."""
    started: datetime
    updated: datetime
    messages: int
    scope: str


@dataclass(frozen=True)
class ChatMessage:
    role: str
    text: str
    time: datetime
    sources: list[CitedSource]
    blocks: list[AnswerBlock]
    """All prose for a message that version 0.1.0 stored."""


@dataclass(frozen=True)
class LocalModel:
    name: str
    path: str
    bytes: int


@dataclass(frozen=True)
class ModelList:
    chosen: str | None
    """As `provider:name`."""
    fast: str | None
    offered: list[str]
    """The models that the chosen provider offers."""
    local: list[LocalModel]
    """The GGUF files on this machine."""
    usage: dict[str, TokenUsage]
    """Total usage by model."""
    notes: list[str]
