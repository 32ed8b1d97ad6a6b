"""The types that readers of online services return: items that each state a few things about one subject."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from stilltrue.clock import parse_time
from stilltrue.errors import UsageError


class FeedStatement(NamedTuple):
    attribute: str
    value: str
    kind: str
    sentence: str


class FeedItem(NamedTuple):
    """A place, or a section of official advice. Each version of it is one chunk."""

    key: str
    """Identifies the item from one reply to the next."""
    subject: str
    title: str
    text: str
    url: str | None
    statements: list[FeedStatement]


@dataclass(frozen=True)
class FeedReply:
    source: str
    items: list[FeedItem]
    time: datetime | None
    """When the data was current, if the service says so."""
    published: datetime | None = None
    incomplete_reason: str | None = None
    """Why the reply is incomplete, if it is."""
    notes: list[str] = field(default_factory=list)
    unparsed_keys: frozenset[str] = frozenset()
    """The keys of items that are in the reply but could not be parsed. They must not count as removed."""


def parse_utc_time(written: object) -> datetime | None:
    """Parse a service's timestamp, as UTC unless it names a zone. Return `None` if it is invalid."""
    try:
        return parse_time(written, UTC) if isinstance(written, str) and written.strip() else None
    except UsageError:
        return None
