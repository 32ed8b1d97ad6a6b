"""What the readers of services yield: a reply whose items each state a few things about one subject."""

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
    """What stays the same from one reply to the next."""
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
    """When it was true, if it says so."""
    published: datetime | None = None
    remark: str | None = None
    """Why it is not whole."""
    notes: list[str] = field(default_factory=list)
    unread: frozenset[str] = frozenset()
    """The keys of items that it has, but that could not be read. They have not gone."""


def parse_utc_time(written: object) -> datetime | None:
    """Services write their times in UTC."""
    try:
        return parse_time(written, UTC) if isinstance(written, str) and written.strip() else None
    except UsageError:
        return None
