"""The logs of what left the machine and of what assistants read."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class OutboundLogEntry:
    """A line of the outbound log."""

    time: datetime
    purpose: str
    url: str
    count: int
    """Above 1 only for sync, whose requests within an hour share a line."""


@dataclass(frozen=True)
class AssistantReadLogEntry:
    """A line of the log of what assistants read."""

    time: datetime
    assistant: str
    scope: str
    """`all` for an assistant that was not confined."""
    tool: str
    query: str | None
    ids: list[str]
