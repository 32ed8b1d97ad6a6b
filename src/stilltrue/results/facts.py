"""Facts, their history, and the verdicts on statements."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.observations import ObservationAct, TrustLevel, VerdictAction
from stilltrue.results.search import Chunk


@dataclass(frozen=True)
class PossibleFactUpdate:
    """A later statement that may have changed a fact."""

    id: Id
    """The id of the statement's fact, or else of its chunk."""
    text: str
    time: datetime


FactStatus = Literal["current", "contested", "stale", "superseded", "retracted"]
CURRENT_STATUSES = ("current", "contested")
Tier = Literal["hot", "warm", "cold"]


@dataclass(frozen=True)
class Fact:
    id: Id
    text: str
    subject: str | None
    attribute: str | None
    value: str | None
    """A note has no subject, attribute or value."""
    kind: str
    scope: str
    status: FactStatus
    tier: Tier
    score: float
    hits: int
    freshness: float
    confidence: float
    corroboration: int
    contradictions: int
    valid_from: datetime
    valid_until: datetime | None
    confirmed: datetime
    stale_from: datetime | None
    """When the fact goes stale unless it is confirmed. `None` if it never does."""
    superseded_by: Id | None
    contested_by: list[Id]
    reason: str | None
    """Why the fact was retired or is contested."""
    sources: list[str]
    chunk: Id
    """The chunk that the fact was stated in."""
    doubts: list[PossibleFactUpdate]
    """The later statements that may have changed the fact. If there are any, the fact is contested."""
    url: str | None
    """The page that the fact was fetched from."""
    published: datetime | None
    """The date that the page's publisher gives."""
    pinned: bool = False
    """Whether the user pinned the fact, so that it comes first in its project's brief and is never cut."""
    shared: bool = False
    """Whether the user shares the fact with every project."""


@dataclass(frozen=True)
class Verdict:
    action: VerdictAction
    reason: str
    observation: Id
    fact: Fact | None
    """`None` if there was nothing to retract, or the statement was undone."""
    retired: list[Fact]
    similar: list[Fact]
    """Facts that are still current and may be about the same thing."""
    doubted: list[Fact]
    """Facts that the statement may have changed, and that are now contested."""


@dataclass(frozen=True)
class FactHistoryStep:
    """An observation, and its effect on the facts."""

    id: Id
    time: datetime
    act: ObservationAct
    text: str
    source: str
    trust: TrustLevel
    confidence: float
    action: VerdictAction | None
    """`None` for an undo, and for an observation that was undone."""
    reason: str
    fact: Id | None
    chunk: Id


@dataclass(frozen=True)
class FactHistory:
    fact: Fact | None
    history: list[Fact]
    steps: list[FactHistoryStep]


@dataclass(frozen=True)
class UndoReport:
    voided: list[str]
    restored: list[Fact]
    """The facts that are current again."""
    retired: list[Fact]


@dataclass(frozen=True)
class Alias:
    part: Literal["subject", "attribute"]
    name: str
    means: str
    scope: str


@dataclass(frozen=True)
class FactBrief:
    text: str
    facts: list[Fact]
    more: bool
    """Whether a larger budget would give more facts."""


@dataclass(frozen=True)
class ChunkFactStatus:
    """The current state of the facts in a chunk."""

    outdated: bool
    facts: list[Fact]
    """The facts that the chunk states, or else the retired facts that it repeats."""
    beside: list[Fact]
    """Facts to show with `facts`: their replacements, their rivals, and notes that put them in doubt."""


@dataclass(frozen=True)
class ChunkDetails(Chunk):
    """What `show` returns: a chunk with its neighbours and facts, or a fact with the fields of its source chunk."""

    before: list[Chunk]
    after: list[Chunk]
    origins: list[str]
    """The paths and URLs that the chunk was added from."""
    facts: list[Fact]
    """The facts that rest on the chunk."""
    frame: Id | None
    """For text from the screen, the first frame that shows the text."""
