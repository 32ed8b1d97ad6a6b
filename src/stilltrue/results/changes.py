"""Results that describe values which have changed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id
from stilltrue.results.search import CitedSource


@dataclass(frozen=True)
class SourcedValue:
    value: str | None
    """`None` where a value has ended with nothing in its place, and for a note."""
    source: CitedSource


@dataclass(frozen=True)
class ValueChange:
    id: Id
    """Such as change_12 or, for a change of a fact, the id of the old fact."""
    topic: str
    old: SourcedValue
    new: SourcedValue
    time: datetime
    certainty: Literal["sure", "unsure"]
    status: Literal["open", "accepted", "dismissed"]
    """An accepted change has become a fact."""


@dataclass(frozen=True)
class ChangeScanStatus:
    waiting: int
    """About how many chunks are still to be scanned for changes."""
    notes: list[str]
