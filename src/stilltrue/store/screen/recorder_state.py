"""What the user has chosen about recording, and what the recorder last reported. Any process can read both."""

import json
from dataclasses import asdict, dataclass, field

from stilltrue.results.screen import Doing, Exclusion
from stilltrue.store.database import Transaction

FOR_EVER = 2**62
_CHOICE, _REPORT, _ERASED = "recording choice", "recording report", "recording erased"
_PRESENT, _TITLES = "recording present erased", "recording titles erased"
_MOST_GAPS = 20


@dataclass(frozen=True)
class Choice:
    is_on: bool = False
    paused_until: int = 0
    since: int = 0
    scope: str | None = None

    def holds_at(self, time: int) -> bool:
        return self.is_on and self.paused_until <= time


@dataclass
class Report:
    doing: Doing | None = None
    time: int = 0
    looked: int | None = None
    waiting: int = 0
    notes: list[str] = field(default_factory=list)
    gaps: list[tuple[int, int, str]] = field(default_factory=list)

    def add_gap(self, start: int, end: int, reason: str, *, joined_within: int) -> None:
        if self.gaps and self.gaps[-1][2] == reason and start - self.gaps[-1][1] <= joined_within:
            first, last, _ = self.gaps.pop()
            start, end = min(start, first), max(end, last)
        self.gaps = [*self.gaps, (start, end, reason)][-_MOST_GAPS:]


def choice(tx: Transaction) -> Choice:
    return Choice(**json.loads(tx.meta(_CHOICE) or "{}"))


def choose(tx: Transaction, chosen: Choice) -> None:
    tx.set_meta(_CHOICE, json.dumps(asdict(chosen)))


def report(tx: Transaction) -> Report:
    return Report(**json.loads(tx.meta(_REPORT) or "{}"))


def put_report(tx: Transaction, made: Report) -> None:
    tx.set_meta(_REPORT, json.dumps(asdict(made)))


def erasure_count(tx: Transaction) -> int:
    """When it changes, what the recorder holds in memory may have been erased."""
    return int(tx.meta(_ERASED) or 0)


def count_erasure(tx: Transaction, *, is_of_the_present: bool) -> None:
    """It is of the present if it took a period up to now."""
    tx.set_meta(_ERASED, erasure_count(tx) + 1)
    if is_of_the_present:
        tx.set_meta(_PRESENT, tx.now)


def present_erased_at(tx: Transaction) -> int:
    return int(tx.meta(_PRESENT) or -FOR_EVER)


def has_erased_titles(tx: Transaction) -> bool:
    return bool(tx.meta(_TITLES))


def note_erased_title(tx: Transaction) -> None:
    tx.set_meta(_TITLES, 1)


def exclusions(tx: Transaction) -> list[Exclusion]:
    return [Exclusion(*row) for row in tx.rows("SELECT kind, pattern FROM exclusions")]


def exclude(tx: Transaction, rule: Exclusion) -> None:
    tx.rows("INSERT OR IGNORE INTO exclusions VALUES (?, ?)", rule.kind, rule.pattern)


def include(tx: Transaction, rule: Exclusion) -> bool:
    return bool(tx.rows("DELETE FROM exclusions WHERE kind = ? AND pattern = ? RETURNING 1", rule.kind, rule.pattern))
