"""What this device knows of its remote: where it is, how far each stream is read, and what each batch holds."""

import json
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

from stilltrue.clock import from_micros
from stilltrue.results.sync import Device, SyncStatus
from stilltrue.store.database import Transaction
from stilltrue.store.sync import sync_records
from stilltrue.store.sync.row_versions import ERASED

Duty = Literal["redaction", "screening"]
"""Work that must outlast a crash: clearing the remote of dead records, and checking rows against new erasures."""
# A batch is not rewritten for fewer dead records than this, unless something was erased.
_LEAST_DEAD = 20


@dataclass(frozen=True)
class Pairing:
    remote: str
    login: dict[str, str]
    key: str


class Place(NamedTuple):
    """Of a batch."""

    device: bytes
    file: str

    @property
    def number(self) -> int:
        return int(self.file[:10])

    @property
    def is_first_copy(self) -> bool:
        return len(self.file) == 10

    @classmethod
    def of(cls, device: bytes, number: int) -> "Place":
        return cls(device, f"{number:010}")


def pairing(tx: Transaction) -> Pairing | None:
    stored = tx.meta("sync pairing")
    return Pairing(**json.loads(stored)) if stored else None


def pair(tx: Transaction, new: Pairing | None) -> None:
    tx.rows("DELETE FROM meta WHERE name IN ('sync pairing', 'sync faults', 'sync last')")
    if new:
        tx.set_meta("sync pairing", json.dumps(asdict(new)))


def note_outcome(tx: Transaction, faults: list[str]) -> None:
    if json.dumps(faults) != tx.meta("sync faults"):
        tx.stamp()  # The app follows the sequence number.
    tx.set_meta("sync faults", json.dumps(faults))
    if not faults:
        tx.set_meta("sync last", tx.now)


def status(tx: Transaction, name: str, screen: bool) -> SyncStatus | None:
    if tx.confined_to is not None or not (paired := pairing(tx)):
        return None
    last, faults = tx.meta("sync last"), json.loads(tx.meta("sync faults") or "[]")
    when = None if last is None else from_micros(last, tx.clock.zone)
    return SyncStatus(paired.remote, when, sync_records.count_unsent(tx), screen, devices(tx, name), faults)


def devices(tx: Transaction, own_name: str) -> list[Device]:
    own = tx.meta("device")
    found = {own: Device(own.hex(), own_name, True, 0, None)}
    for device, name, count, time in tx.rows("SELECT device, name, batches, time FROM streams ORDER BY time DESC"):
        sent = from_micros(time, tx.clock.zone)
        found[device] = Device(device.hex(), own_name if device == own else name, device == own, count, sent)
    return list(found.values())


def owe(tx: Transaction, duty: Duty) -> None:
    tx.set_meta(f"sync {duty}", tx.stamp()[1])


def owed(tx: Transaction, duty: Duty) -> int | None:
    since: int | None = tx.meta(f"sync {duty}")
    return since


def discharge(tx: Transaction, duty: Duty, since: int | None) -> None:
    """Unless it has come up again."""
    tx.rows("DELETE FROM meta WHERE name = ? AND value = ?", f"sync {duty}", since)


def positions(tx: Transaction) -> dict[bytes, int]:
    return dict(tx.rows("SELECT device, batches FROM streams"))


def name_of(tx: Transaction, device: bytes) -> str:
    return str(tx.value("SELECT name FROM streams WHERE device = ?", device) or f"device {device.hex()}")


def batch_at(tx: Transaction, place: Place) -> int | None:
    batch: int | None = tx.value("SELECT id FROM batches WHERE device = ? AND file = ?", *place)
    return batch


def enter(tx: Transaction, place: Place, name: str, time: int) -> int:
    """A batch that is being read or was written, with nothing yet counted of it."""
    tx.rows(
        "INSERT INTO streams VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT DO UPDATE SET (name, batches, time) = (?2, ?3, ?4) WHERE batches < ?3",
        *(place.device, name, place.number, time),
    )
    batch: int = tx.value(
        "INSERT INTO batches (device, file, size, dead) VALUES (?, ?, 0, 0) ON CONFLICT DO UPDATE SET dead = 0 "
        "RETURNING id",
        *place,
    )
    tx.rows("DELETE FROM waits WHERE batch = ?", batch)
    return batch


def count(tx: Transaction, batch: int, size: int | None, dead: int) -> None:
    """`dead` is added to what is counted already."""
    tx.rows("UPDATE batches SET (size, dead) = (ifnull(?, size), max(dead + ?, 0)) WHERE id = ?", size, dead, batch)


def wait(tx: Transaction, batch: int, name: bytes) -> None:
    tx.rows("INSERT OR IGNORE INTO waits VALUES (?, ?)", batch, name)


def give_up(tx: Transaction, place: Place) -> None:
    tx.rows("DELETE FROM waits WHERE batch = ?", batch_at(tx, place))


def ready(tx: Transaction, *, is_whole: bool) -> list[Place]:
    """Those for which something has come. Once all is read, an erased record is known not to come."""
    has_come = f"iif(fate = {ERASED}, ?, number NOTNULL)"
    return _places(tx, f"id IN (SELECT batch FROM waits CROSS JOIN records USING (name) WHERE {has_come})", is_whole)


def to_rewrite(tx: Transaction, *, is_erasure: bool) -> list[tuple[Place, int, int]]:
    """Each with its id and its count of dead records. Where nothing was erased, a device tidies only its own stream."""
    where = "dead OR id IN (SELECT batch FROM waits)"
    if not is_erasure:
        own = "(SELECT value FROM meta WHERE name = 'device')"
        where = f"dead AND dead >= {_LEAST_DEAD} AND 2 * dead > size AND +device = {own}"
    rows = tx.rows(f"SELECT device, file, id, dead FROM batches WHERE {where}")
    return [(Place(device, file), *rest) for device, file, *rest in rows]  # type: ignore[misc]


def known(tx: Transaction) -> list[Place]:
    return _places(tx, "1")


def _places(tx: Transaction, where: str, *values: int) -> list[Place]:
    return list(map(Place._make, tx.rows(f"SELECT device, file FROM batches WHERE {where} ORDER BY id", *values)))
