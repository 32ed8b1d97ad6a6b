"""Chunks, as a search finds them and an answer cites them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id


@dataclass(frozen=True)
class TimeRange:
    start: datetime
    end: datetime
    """The first moment after the period."""
    phrase: str
    """The words that were read as this period."""


@dataclass(frozen=True)
class Chunk:
    id: Id
    text: str
    time: datetime
    author: str | None
    app: str | None
    title: str | None
    url: str | None
    ref: str | None
    heading: str | None
    page: int | None
    scope: str
    outdated: bool


@dataclass(frozen=True)
class DuplicateChunk:
    """A near-duplicate that was folded into a hit."""

    id: Id
    time: datetime
    ref: str | None


@dataclass(frozen=True)
class SearchHit(Chunk):
    score: float
    copies: list[DuplicateChunk]
    later: list[Id] = field(default_factory=list, kw_only=True)
    """The ids of newer chunks that may change what this chunk says."""


@dataclass(frozen=True)
class SearchResult:
    hits: list[SearchHit]
    range: TimeRange | None
    more: bool
    """Whether a higher limit would give more hits."""
    notes: list[str]
    """What limited this search, such as a missing embedding model."""


HistogramUnit = Literal["hour", "day", "week", "month", "year"]


@dataclass(frozen=True)
class HistogramBar:
    start: datetime
    end: datetime
    count: int


@dataclass(frozen=True)
class ActivityHistogram:
    unit: HistogramUnit
    bars: list[HistogramBar]
    apps: dict[str, int]
    authors: dict[str, int]
    """Like `apps`: the most common in the whole memory, whatever the filters, each with its count of chunks."""


@dataclass(frozen=True)
class CitedSource(Chunk):
    quote: str
    """The part of `text` that the answer rests on."""
    standing: str | None = None
    """The caveat to show with a cited fact: its age, that it is contested, or that it no longer holds."""
    retired: bool = False
    """Whether it is a fact that was replaced or has ended."""
