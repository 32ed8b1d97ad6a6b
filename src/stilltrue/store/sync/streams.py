"""What this device knows about its remote: its address, how far each device's stream is read, and each batch.

A batch's `dead` column counts its records that have a later version. The `waits` table lists the records that a batch
depends on and that have not arrived.
"""

import json
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

from stilltrue.clock import from_micros
from stilltrue.messages import restore_from_storage, split_for_storage
from stilltrue.results.sync import SyncDevice, SyncStatus
from stilltrue.store.database import Transaction
from stilltrue.store.sync import sync_records
from stilltrue.store.sync.row_versions import STATE_ERASED

PendingJob = Literal["redaction", "screening"]
"""Work that must survive a crash. Redaction removes dead records from the remote. Screening checks new tombstones."""
# A batch is not rewritten for fewer dead records than this, unless something was erased.
_MIN_DEAD_RECORDS = 20


@dataclass(frozen=True)
class RemoteConfig:
    remote: str
    login: dict[str, str]
    key: str


class BatchLocation(NamedTuple):
    """Where a batch is on the remote. `file` is its number, plus any suffix that marks a conflict copy."""

    device: bytes
    file: str

    @property
    def number(self) -> int:
        return int(self.file[:10])

    @property
    def is_first_copy(self) -> bool:
        return len(self.file) == 10

    @classmethod
    def from_number(cls, device: bytes, number: int) -> "BatchLocation":
        return cls(device, f"{number:010}")


def get_remote_config(tx: Transaction) -> RemoteConfig | None:
    stored = tx.meta("sync pairing")
    return RemoteConfig(**json.loads(stored)) if stored else None


def set_remote_config(tx: Transaction, new: RemoteConfig | None) -> None:
    tx.rows("DELETE FROM meta WHERE name IN ('sync pairing', 'sync faults', 'sync fault codes', 'sync last')")
    if new:
        tx.set_meta("sync pairing", json.dumps(asdict(new)))


def record_sync_run(tx: Transaction, faults: list[str]) -> None:
    faults, codes = split_for_storage(faults)
    tx.set_meta("sync fault codes", json.dumps(codes))
    if json.dumps(faults) != tx.meta("sync faults"):
        tx.next_device_seq()  # The app watches the sequence number for changes.
    tx.set_meta("sync faults", json.dumps(faults))
    if not faults:
        tx.set_meta("sync last", tx.now)


def status(tx: Transaction, name: str, screen: bool) -> SyncStatus | None:
    if tx.confined_to is not None or not (config := get_remote_config(tx)):
        return None
    last, faults = tx.meta("sync last"), json.loads(tx.meta("sync faults") or "[]")
    faults = restore_from_storage(faults, json.loads(tx.meta("sync fault codes") or "{}"))
    when = None if last is None else from_micros(last, tx.clock.zone)
    return SyncStatus(config.remote, when, sync_records.count_unsent(tx), screen, devices(tx, name), faults)


def devices(tx: Transaction, own_name: str) -> list[SyncDevice]:
    this_device = tx.meta("device")
    found = {this_device: SyncDevice(this_device.hex(), own_name, True, 0, None)}
    for device, name, count, time in tx.rows("SELECT device, name, batches, time FROM streams ORDER BY time DESC"):
        sent = from_micros(time, tx.clock.zone)
        is_this = device == this_device
        found[device] = SyncDevice(device.hex(), own_name if is_this else name, is_this, count, sent)
    return list(found.values())


def schedule_job(tx: Transaction, job: PendingJob) -> None:
    tx.set_meta(f"sync {job}", tx.next_device_seq()[1])


def job_pending_since(tx: Transaction, job: PendingJob) -> int | None:
    since: int | None = tx.meta(f"sync {job}")
    return since


def complete_job(tx: Transaction, job: PendingJob, since: int | None) -> None:
    """Mark a job as done, unless it was scheduled again after `since`."""
    tx.rows("DELETE FROM meta WHERE name = ? AND value = ?", f"sync {job}", since)


def read_positions(tx: Transaction) -> dict[bytes, int]:
    return dict(tx.rows("SELECT device, batches FROM streams"))


def device_name(tx: Transaction, device: bytes) -> str:
    return str(tx.value("SELECT name FROM streams WHERE device = ?", device) or f"device {device.hex()}")


def find_batch_id(tx: Transaction, location: BatchLocation) -> int | None:
    batch: int | None = tx.value("SELECT id FROM batches WHERE device = ? AND file = ?", *location)
    return batch


def register_batch(tx: Transaction, location: BatchLocation, name: str, time: int) -> int:
    """Record a batch that is being read or was written, reset its counts, and return its id."""
    tx.rows(
        "INSERT INTO streams VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT DO UPDATE SET (name, batches, time) = (?2, ?3, ?4) WHERE batches < ?3",
        *(location.device, name, location.number, time),
    )
    batch: int = tx.value(
        "INSERT INTO batches (device, file, size, dead) VALUES (?, ?, 0, 0) ON CONFLICT DO UPDATE SET dead = 0 "
        "RETURNING id",
        *location,
    )
    tx.rows("DELETE FROM waits WHERE batch = ?", batch)
    return batch


def update_batch_counts(tx: Transaction, batch: int, size: int | None, dead: int) -> None:
    """Set a batch's size, unless that is `None`, and add `dead` to its count of dead records."""
    tx.rows("UPDATE batches SET (size, dead) = (ifnull(?, size), max(dead + ?, 0)) WHERE id = ?", size, dead, batch)


def add_missing_dependency(tx: Transaction, batch: int, name: bytes) -> None:
    tx.rows("INSERT OR IGNORE INTO waits VALUES (?, ?)", batch, name)


def clear_missing_dependencies(tx: Transaction, location: BatchLocation) -> None:
    tx.rows("DELETE FROM waits WHERE batch = ?", find_batch_id(tx, location))


def batches_ready_to_retry(tx: Transaction, *, all_read: bool) -> list[BatchLocation]:
    """Return the batches for which a dependency has arrived. With `all_read`, an erased dependency counts too."""
    has_arrived = f"iif(fate = {STATE_ERASED}, ?, number NOTNULL)"
    where = f"id IN (SELECT batch FROM waits CROSS JOIN records USING (name) WHERE {has_arrived})"
    return _select_locations(tx, where, all_read)


def batches_to_rewrite(tx: Transaction, *, is_erasure: bool) -> list[tuple[BatchLocation, int, int]]:
    """Return each batch's location, id and dead count. Without an erasure, a device rewrites only its own stream."""
    where = "dead OR id IN (SELECT batch FROM waits)"
    if not is_erasure:
        this_device = "(SELECT value FROM meta WHERE name = 'device')"
        where = f"dead AND dead >= {_MIN_DEAD_RECORDS} AND 2 * dead > size AND +device = {this_device}"
    rows = tx.rows(f"SELECT device, file, id, dead FROM batches WHERE {where}")
    return [(BatchLocation(device, file), batch, dead) for device, file, batch, dead in rows]


def known_batches(tx: Transaction) -> list[BatchLocation]:
    return _select_locations(tx, "1")


def _select_locations(tx: Transaction, where: str, *values: int) -> list[BatchLocation]:
    rows = tx.rows(f"SELECT device, file FROM batches WHERE {where} ORDER BY id", *values)
    return list(map(BatchLocation._make, rows))
