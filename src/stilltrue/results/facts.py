"""Facts, the verdicts on statements, and erasures."""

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
    """Of its fact, or else of its chunk."""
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
    """When it goes stale unless it is confirmed. `None` if it never does."""
    superseded_by: Id | None
    contested_by: list[Id]
    reason: str | None
    """Why it was retired or is contested."""
    sources: list[str]
    chunk: Id
    """Where its text was said."""
    doubts: list[PossibleFactUpdate]
    """The later statements that may have changed it. With any, it is contested."""
    url: str | None
    """The page that it was fetched from."""
    published: datetime | None
    """The date that its publisher gives."""


@dataclass(frozen=True)
class Verdict:
    action: VerdictAction
    reason: str
    observation: Id
    fact: Fact | None
    """`None` if there was nothing to retract, or the statement was undone."""
    retired: list[Fact]
    similar: list[Fact]
    """Facts that still hold and may be about the same thing."""
    doubted: list[Fact]
    """Facts that it may have changed, and that are now contested."""


@dataclass(frozen=True)
class FactHistoryStep:
    """An observation, and what came of it."""

    id: Id
    time: datetime
    act: ObservationAct
    text: str
    source: str
    trust: TrustLevel
    confidence: float
    action: VerdictAction | None
    """`None` for an undoing, and for what was undone."""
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
    """What holds again."""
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
    """Whether a larger budget would give more."""


@dataclass(frozen=True)
class ChunkFactStatus:
    """What has become of the facts in a chunk."""

    outdated: bool
    facts: list[Fact]
    """Those that it states, or else the retired ones that it repeats."""
    beside: list[Fact]
    """What must be given with them: what holds instead, a rival, or a note that puts one in doubt."""


@dataclass(frozen=True)
class ChunkDetails(Chunk):
    before: list[Chunk]
    after: list[Chunk]
    origins: list[str]
    """The paths and URLs that it was added from."""
    facts: list[Fact]
    """Those that rest on it."""
    frame: Id | None
    """For text from the screen, the first frame that shows it."""
