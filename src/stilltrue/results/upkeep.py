"""A memory's status, its health checks, and the results of backups and exports."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.results.answers import TokenUsage
from stilltrue.results.ingest import Watch
from stilltrue.results.screen import RecordingStatus
from stilltrue.results.sync import SyncStatus
from stilltrue.results.trips import TripNotice


@dataclass(frozen=True)
class MemoryStatus:
    version: str
    home: str
    scope: str | None
    documents: int
    chunks: int
    facts: int
    """How many facts are neither superseded nor retracted."""
    prefetch_hit_rate: float | None
    """The share of cited facts that had been prefetched. `None` until a fact is cited."""
    unembedded: int
    scopes: dict[str, int]
    earliest: datetime | None
    latest: datetime | None
    bytes: int
    embedder: str | None
    model: str | None
    usage: TokenUsage
    key: Literal["file", "passphrase", "keychain"]
    protection: str
    outbound_requests: int
    watches: list[Watch]
    recording: RecordingStatus
    sync: SyncStatus | None
    """`None` unless sync is set up."""
    notices: list[TripNotice]
    """The changes that affect upcoming trips."""
    notes: list[str]
    recovery_key: str | None = None
    """Only in the result of the `lock` that moved the key to the keychain."""


@dataclass(frozen=True)
class LockOffer:
    kind: Literal["keychain", "passphrase"] | None
    """The lock to propose, or `None`."""
    recovery_key: str | None
    """For the keychain: show it to the user, and then give it to `lock`."""


@dataclass(frozen=True)
class ProviderKeyStatus:
    provider: str
    variable: str
    in_environment: bool
    in_keychain: bool


@dataclass(frozen=True)
class HealthCheck:
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class HealthReport:
    ok: bool
    checks: list[HealthCheck]


@dataclass(frozen=True)
class ReindexReport:
    chunks: int
    embedded: int
    notes: list[str]


@dataclass(frozen=True)
class BackupOrExportReport:
    path: str | None
    chunks: int
    observations: int
    notes: list[str]
