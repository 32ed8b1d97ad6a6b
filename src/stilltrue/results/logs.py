"""The logs of what left the machine and of what assistants read."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class OutboundLogEntry:
    """A request that left this machine."""

    time: datetime
    purpose: str
    url: str
    count: int
    """Above 1 only for sync, whose requests within an hour share a line."""


@dataclass(frozen=True)
class AssistantReadLogEntry:
    """A tool call by which an assistant read the memory."""

    time: datetime
    assistant: str
    scope: str
    """`all` for an assistant that was not confined to a scope."""
    tool: str
    query: str | None
    ids: list[str]
