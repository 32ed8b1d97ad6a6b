"""The results of imports and watches."""

from dataclasses import dataclass, field
from datetime import datetime

from stilltrue.ids import Id
from stilltrue.results.facts import Verdict


@dataclass(frozen=True)
class SkippedFile:
    path: str
    reason: str
    code: str | None = None
    """The code of the error, if `reason` is an error's message."""


@dataclass(frozen=True)
class PossibleFileVersions:
    """The locations of two files."""

    old: str
    new: str


@dataclass(frozen=True)
class AddReport:
    added: int
    unchanged: int
    removed: int
    embedded: int
    observations: int
    """How many new observations an export of a memory brought."""
    skipped: list[SkippedFile]
    notes: list[str]
    learnt: list[Verdict]
    """The verdicts on the new statements, in the order in which the statements were made."""
    left_out: int = 0
    """How many passages were cut or dropped, because they were erased before."""
    unclear: list[PossibleFileVersions] = field(default_factory=list)
    """Files of which one may be a version of the other. Both are kept until `replace` is called."""


@dataclass(frozen=True)
class Watch:
    id: Id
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
    """How many checks in a row have failed."""
    error: str | None


@dataclass(frozen=True)
class WatchCheckResult:
    watch: Watch
    report: AddReport


@dataclass(frozen=True)
class FolderSelection:
    """Which files of a dropped folder are worth uploading, and what is left out."""

    paths: list[str]
    skipped: list[SkippedFile]
    notes: list[str]
