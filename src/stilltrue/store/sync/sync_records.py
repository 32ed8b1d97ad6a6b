"""The `records` table: the latest version of every synced row, including deleted rows, and what remains to be sent.

- `name` is a keyed hash of the row's global id. `kind` and `number` are its table and local id.
- `fate` is the version's state: live, dropped or erased.
- `turn` is the position in the send queue, negative for an erasure, and null if there is nothing to send.
- `owes` is what is still pending after sending: `PENDING_VECTOR` or `PENDING_WITHHELD`.
- `shared` says whether the remote has had any version of the record.

The `copies` table lists the batches that hold each record's latest version.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from stilltrue.store.database import Transaction

NAME_KEY_SETTING = "sync naming"
"""The `meta` key for the key that hashes record names. Changes are tracked while it is set."""
PENDING_VECTOR, PENDING_WITHHELD = 1, 2
"""The record was sent without its vector, or was withheld because it is screen text."""
_COLUMNS = "id, name, kind, number, version, turn"


class SyncRecord(NamedTuple):
    id: int
    name: bytes
    kind: str
    number: int | None
    version: bytes
    queue_position: int | None

    @property
    def state(self) -> int:
        return self.version[-1]

    @property
    def is_unsent(self) -> bool:
        return self.queue_position is not None


class RecordNameHasher:
    """Hashes global ids with a key. A global id is an unkeyed hash of content, so it must not outlive its row."""

    def __init__(self, tx: Transaction) -> None:
        self._key: bytes = tx.meta(NAME_KEY_SETTING)

    def __call__(self, data: bytes) -> bytes:
        return hashlib.blake2b(data, key=self._key, digest_size=16).digest()


def by_names(tx: Transaction, names: Iterable[bytes]) -> dict[bytes, SyncRecord]:
    listed = json.dumps([name.hex() for name in names])
    return {record.name: record for record in _select(tx, "name IN (SELECT unhex(value) FROM json_each(?))", listed)}


def by_row_ids(tx: Transaction, kind: str, numbers: Iterable[int]) -> dict[int | None, SyncRecord]:
    found = _select(tx, "kind = ? AND number IN (SELECT value FROM json_each(?))", kind, json.dumps(list(numbers)))
    return {record.number: record for record in found}


def put(
    tx: Transaction,
    known: SyncRecord | None,
    name: bytes,
    kind: str,
    number: int | None,
    version: bytes,
    queue_position: int | None,
) -> SyncRecord:
    """Store a record's new version: one to be sent if it has a `queue_position`, and otherwise one received."""
    values = number, version, version[-1], queue_position, queue_position is None
    if known is None:
        insert = "INSERT INTO records (number, version, fate, turn, shared, name, kind) VALUES (?, ?, ?, ?, ?, ?, ?)"
        tx.sql.execute(insert, (*values, name, kind))
        return SyncRecord(tx.sql.last_insert_rowid(), name, kind, number, version, queue_position)
    tx.rows(
        "UPDATE records SET (number, version, fate, turn, shared, owes) = (?, ?, ?, ?, shared OR ?, NULL) WHERE id = ?",
        *(*values, known.id),
    )
    for batch in tx.column("DELETE FROM copies WHERE record = ? RETURNING batch", known.id):
        tx.rows("UPDATE batches SET dead = dead + 1 WHERE id = ?", batch)
    return SyncRecord(known.id, name, kind, number, version, queue_position)


def detach_row(tx: Transaction, record: SyncRecord) -> None:
    tx.rows("UPDATE records SET number = NULL WHERE id = ?", record.id)


def link_to_batch(tx: Transaction, batch: int, ids: Iterable[int]) -> None:
    tx.sql.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?)", ((record_id, batch) for record_id in ids))


def in_batch(tx: Transaction, batch: int) -> list[SyncRecord]:
    return _select(tx, "id IN (SELECT record FROM copies WHERE batch = ?)", batch)


def list_unsent(tx: Transaction, limit: int, *, only_erasures: bool = False) -> list[SyncRecord]:
    return _select(tx, "turn < ? ORDER BY turn LIMIT ?", 0 if only_erasures else 2**62, limit)


def with_new_vectors(tx: Transaction, limit: int) -> list[SyncRecord]:
    has_vector = "EXISTS (SELECT 1 FROM vectors WHERE chunk = number) AND number NOT IN (SELECT chunk FROM unembedded)"
    return _select(tx, f"owes = {PENDING_VECTOR} AND {has_vector} LIMIT ?", limit)


def mark_sent(tx: Transaction, sent: Iterable[tuple[SyncRecord, int | None]]) -> list[int]:
    """Dequeue records, noting what is pending for each. Return the ids of those that have not changed meanwhile."""
    update = "UPDATE records SET (turn, owes) = (NULL, ?) WHERE id = ? AND version = ? RETURNING id"
    rows = [(pending, record.id, record.version) for record, pending in sent]
    return [record_id for (record_id,) in tx.sql.executemany(update, rows)]


def mark_shared(tx: Transaction, ids: Iterable[int]) -> None:
    update = "UPDATE records SET shared = 1 WHERE id IN (SELECT value FROM json_each(?)) AND NOT shared"
    tx.rows(update, json.dumps(list(ids)))


def requeue_withheld(tx: Transaction) -> None:
    tx.rows(f"UPDATE records SET (turn, owes) = (id, NULL) WHERE owes = {PENDING_WITHHELD}")


def requeue_sent(tx: Transaction, *, except_ids: Collection[int]) -> None:
    sent = tx.column("SELECT id FROM records WHERE turn IS NULL")
    rows = [(record_id,) for record_id in sent if record_id not in except_ids]
    tx.sql.executemany("UPDATE records SET turn = id WHERE id = ?", rows)


def rows_pending_deletion(tx: Transaction, state: int) -> dict[str, set[int]]:
    """Return, by kind, the rows that another device has dropped or erased and that still exist here."""
    return _by_kind(tx, "INDEXED BY records_dying WHERE fate AND number NOTNULL AND fate = ?", state)


def unshared_rows(tx: Transaction) -> dict[str, set[int]]:
    """Return, by kind, the rows that no other device can have seen."""
    return _by_kind(tx, "WHERE NOT shared AND NOT fate")


def count_unsent(tx: Transaction) -> int:
    return int(tx.value("SELECT (SELECT count(*) FROM records WHERE turn NOTNULL) + (SELECT count(*) FROM changed)"))


def mark_changed(tx: Transaction, kind: str, numbers: Collection[int]) -> None:
    """Make these rows get new versions, as if they had been written."""
    tx.sql.executemany("INSERT OR IGNORE INTO changed (kind, number) VALUES (?, ?)", ((kind, n) for n in numbers))


@contextmanager
def pause_change_tracking(tx: Transaction) -> Iterator[None]:
    """Stop tracking changes while rows from other devices are written."""
    key = tx.value("DELETE FROM meta WHERE name = ? RETURNING value", NAME_KEY_SETTING)
    yield
    tx.set_meta(NAME_KEY_SETTING, key)


def _by_kind(tx: Transaction, where: str, *values: int) -> dict[str, set[int]]:
    found: dict[str, set[int]] = {}
    for kind, number in tx.rows(f"SELECT kind, number FROM records {where}", *values):
        found.setdefault(kind, set()).add(number)
    return found


def _select(tx: Transaction, where: str, *values: str | int) -> list[SyncRecord]:
    return list(map(SyncRecord._make, tx.rows(f"SELECT {_COLUMNS} FROM records WHERE {where}", *values)))
