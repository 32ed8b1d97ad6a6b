"""The user's recording settings and the recorder's last heartbeat, stored where any process can read them."""

import json
from dataclasses import asdict, dataclass, field

from stilltrue.results.screen import RecorderActivity, ScreenExclusion
from stilltrue.store.database import Transaction

FOREVER_MICROS = 2**62
_PREFERENCE, _HEARTBEAT, _ERASURE_COUNT = "recording choice", "recording report", "recording erased"
_ERASED_UNTIL_NOW, _ERASED_TITLES = "recording present erased", "recording titles erased"
_MAX_GAPS = 20


@dataclass(frozen=True)
class RecordingPreference:
    is_on: bool = False
    paused_until: int = 0
    since: int = 0
    scope: str | None = None

    def is_recording_at(self, time: int) -> bool:
        return self.is_on and self.paused_until <= time


@dataclass
class RecorderHeartbeat:
    doing: RecorderActivity | None = None
    time: int = 0
    looked: int | None = None
    waiting: int = 0
    notes: list[str] = field(default_factory=list)
    gaps: list[tuple[int, int, str]] = field(default_factory=list)

    def add_gap(self, start: int, end: int, reason: str, *, joined_within: int) -> None:
        if self.gaps and self.gaps[-1][2] == reason and start - self.gaps[-1][1] <= joined_within:
            first, last, _ = self.gaps.pop()
            start, end = min(start, first), max(end, last)
        self.gaps = [*self.gaps, (start, end, reason)][-_MAX_GAPS:]


def get_preference(tx: Transaction) -> RecordingPreference:
    return RecordingPreference(**json.loads(tx.meta(_PREFERENCE) or "{}"))


def set_preference(tx: Transaction, preference: RecordingPreference) -> None:
    tx.set_meta(_PREFERENCE, json.dumps(asdict(preference)))


def get_heartbeat(tx: Transaction) -> RecorderHeartbeat:
    return RecorderHeartbeat(**json.loads(tx.meta(_HEARTBEAT) or "{}"))


def set_heartbeat(tx: Transaction, heartbeat: RecorderHeartbeat) -> None:
    tx.set_meta(_HEARTBEAT, json.dumps(asdict(heartbeat)))


def erasure_count(tx: Transaction) -> int:
    """Return the number of erasures. When it changes, the text that the recorder holds in RAM may have been erased."""
    return int(tx.meta(_ERASURE_COUNT) or 0)


def increment_erasure_count(tx: Transaction, *, is_of_the_present: bool) -> None:
    """Count an erasure. `is_of_the_present` means that it erased a period that runs up to now."""
    tx.set_meta(_ERASURE_COUNT, erasure_count(tx) + 1)
    if is_of_the_present:
        tx.set_meta(_ERASED_UNTIL_NOW, tx.now)


def last_erase_until_now_time(tx: Transaction) -> int:
    return int(tx.meta(_ERASED_UNTIL_NOW) or -FOREVER_MICROS)


def has_erased_titles(tx: Transaction) -> bool:
    return bool(tx.meta(_ERASED_TITLES))


def mark_title_erased(tx: Transaction) -> None:
    tx.set_meta(_ERASED_TITLES, 1)


def exclusions(tx: Transaction) -> list[ScreenExclusion]:
    return [ScreenExclusion(*row) for row in tx.rows("SELECT kind, pattern FROM exclusions")]


def add_exclusion(tx: Transaction, rule: ScreenExclusion) -> None:
    tx.rows("INSERT OR IGNORE INTO exclusions VALUES (?, ?)", rule.kind, rule.pattern)


def remove_exclusion(tx: Transaction, rule: ScreenExclusion) -> bool:
    return bool(tx.rows("DELETE FROM exclusions WHERE kind = ? AND pattern = ? RETURNING 1", rule.kind, rule.pattern))
