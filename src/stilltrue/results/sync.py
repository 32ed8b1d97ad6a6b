"""The results of sync."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class SyncDevice:
    id: str
    name: str
    is_this: bool
    batches: int
    """How many of that device's batches are stored here."""
    sent: datetime | None
    """When the device last sent something, by its own clock."""


@dataclass(frozen=True)
class SyncStatus:
    remote: str
    last: datetime | None
    """When this device last synced without a fault."""
    unsent: int
    """About how many changes wait to be sent."""
    screen: bool
    """Whether this device sends its screen text."""
    devices: list[SyncDevice]
    faults: list[str]
    """The errors of the last attempt to sync."""


@dataclass(frozen=True)
class SyncReport:
    remote: str
    received: int
    sent: int
    """`sent` and `received` count changes. Each chunk, document, observation or message is one change."""
    erased: int
    """Chunks, observations and messages that were erased here, since another device had erased them."""
    rewritten: int
    """Batches that were replaced on the remote."""
    devices: list[SyncDevice]
    faults: list[str]
    notes: list[str]
