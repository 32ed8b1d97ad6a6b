"""What the library returns. `--json` prints the same fields."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Literal

from stilltrue.errors import UsageError
from stilltrue.screen_results import Recording
from stilltrue.sync_results import SyncStatus

if TYPE_CHECKING:
    from stilltrue.fact_results import Fact, Verdict
    from stilltrue.trip_results import Notice

MAX_LIMIT = 1_000_000


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    """Exclusive."""
    phrase: str
    """The words that were read as this period."""


@dataclass(frozen=True)
class Chunk:
    id: str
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
class Copy:
    """A near-duplicate that was folded into a hit."""

    id: str
    time: datetime
    ref: str | None


@dataclass(frozen=True)
class Hit(Chunk):
    score: float
    copies: list[Copy]


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    range: Period | None
    more: bool
    """Whether a higher limit would give more hits."""
    notes: list[str]
    """What limited this search, such as a missing embedding model."""


Unit = Literal["hour", "day", "week", "month", "year"]


@dataclass(frozen=True)
class Bar:
    start: datetime
    end: datetime
    count: int


@dataclass(frozen=True)
class Activity:
    unit: Unit
    bars: list[Bar]
    apps: dict[str, int]
    authors: dict[str, int]
    """The commonest in the whole memory, whatever the filters, each with its count of chunks."""


@dataclass(frozen=True)
class Source(Chunk):
    quote: str
    """The part of `text` that the answer rests on."""
    standing: str | None = None
    """For a fact, what must be said with it: its age, that it is contested, or that it no longer holds."""


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls, self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


@dataclass(frozen=True)
class Shown(Chunk):
    before: list[Chunk]
    after: list[Chunk]
    origins: list[str]
    """The paths and URLs that it was added from."""
    facts: list["Fact"]
    """Those that rest on it."""
    frame: str | None
    """For text from the screen, the first frame that shows it."""


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class AddReport:
    added: int
    unchanged: int
    removed: int
    embedded: int
    observations: int
    """How many were new, from an export."""
    skipped: list[Skipped]
    notes: list[str]
    learnt: list["Verdict"]
    """What came of the statements that were new, in the order in which they were made."""


@dataclass(frozen=True)
class Watch:
    id: str
    location: str
    scope: str
    every: float | None
    """Seconds between two fetches. `None` for a file or folder, whose changes are seen as they come."""
    subject: str | None
    attribute: str | None
    checked: datetime | None
    succeeded: datetime | None
    due: datetime
    failures: int
    """In a row."""
    error: str | None


@dataclass(frozen=True)
class Checked:
    watch: Watch
    report: AddReport


@dataclass(frozen=True)
class ReindexReport:
    chunks: int
    embedded: int
    notes: list[str]


@dataclass(frozen=True)
class Status:
    version: str
    home: str
    scope: str | None
    documents: int
    chunks: int
    facts: int
    """Those that are neither superseded nor retracted."""
    prefetch_hit_rate: float | None
    """The share of cited facts that had been prefetched. `None` until one is cited."""
    unembedded: int
    scopes: dict[str, int]
    earliest: datetime | None
    latest: datetime | None
    bytes: int
    embedder: str | None
    model: str | None
    usage: Usage
    key: str
    protection: str
    outbound_requests: int
    watches: list[Watch]
    recording: Recording
    sync: SyncStatus | None
    """`None` unless it is set up."""
    notices: "list[Notice]"
    """What has changed under the trips that lie ahead."""
    notes: list[str]


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    checks: list[Check]


@dataclass(frozen=True)
class Request:
    """A line of the outbound log."""

    time: datetime
    purpose: str
    url: str
    count: int
    """Above 1 only for sync, whose requests within an hour share a line."""


@dataclass(frozen=True)
class Progress:
    stage: Literal["reading", "downloading", "fetching", "indexing", "embedding", "receiving", "sending"]
    done: int
    total: int | None = None


OnProgress = Callable[[Progress], None]


def check_limit(limit: object, most: int = MAX_LIMIT) -> None:
    if not (isinstance(limit, int) and 1 <= limit <= most):
        raise UsageError(f"The limit is a whole number from 1 to {most:,}.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def written_length(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    return (
        f"{minutes} min" if minutes < 60 else f"{minutes // 60:,} h" + (f" {minutes % 60} min" if minutes % 60 else "")
    )


def written_day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def written_period(period: Period) -> str:
    """With its last day, as people say it, and not the day after."""
    start, end = period.start, period.end
    if start.year <= 1900 and end.time() != time():
        return f"up to {written_day(end)} {end:%H:%M}"
    if start.time() != time() or end.time() != time():
        until = f"{end:%H:%M}" if end.date() == start.date() else f"{written_day(end)} {end:%H:%M}"
        return f"{written_day(start)} {start:%H:%M} to {until}"
    last = end - timedelta(days=1)
    if start.date() == last.date():
        return f"{start:%a} {written_day(start)}"
    return f"up to {written_day(last)}" if start.year <= 1900 else f"{written_day(start)} to {written_day(last)}"
