"""Give each changed row a version and a position in the send queue. Changes are tracked only once sync is set up.

Triggers list the changed rows in the `changed` table. `sync_records` explains the columns of `records`.
"""

from collections import defaultdict

from stilltrue.store.database import Transaction
from stilltrue.store.sync import row_versions, serialize, streams, sync_records
from stilltrue.store.sync.row_versions import STATE_ERASED, RowVersion
from stilltrue.store.sync.serialize import RowPayload
from stilltrue.store.sync.sync_records import RecordNameHasher, SyncRecord

STAGE_BATCH_SIZE = 3000
# Added to the queue position of an erasure's changes, so that they are sent before everything else.
_ERASURE_PRIORITY = -(2**61)
_TOMBSTONE_KINDS = ("erasure_keys", "erasures")


def start_change_tracking(tx: Transaction, key: str, naming: bytes) -> None:
    """Queue every row if the sync key is new. If the `naming` key is the same as before, queue past deletions too."""
    if tx.meta("sync key id") == key:
        return
    tx.set_meta("sync key id", key)
    for table in ("streams", "batches", "copies", "waits"):
        tx.rows(f"DELETE FROM {table}")
    if tx.meta(sync_records.NAME_KEY_SETTING) == naming:
        is_erasure = f"fate = {STATE_ERASED} OR kind IN {_TOMBSTONE_KINDS}"
        tx.rows(f"UPDATE records SET turn = id + iif({is_erasure}, ?, 0)", _ERASURE_PRIORITY)
        tx.set_meta("sync turn", (tx.meta("sync turn") or 1) + (tx.value("SELECT max(id) FROM records") or 0))
        return
    for table in ("changed", "records"):
        tx.rows(f"DELETE FROM {table}")
    tx.set_meta(sync_records.NAME_KEY_SETTING, naming)
    for kind in serialize.SYNCED_KINDS:
        if kind == "documents":  # Each with its chunks, so that a new device can search after the first batch.
            tx.rows(
                "INSERT INTO changed (kind, number) SELECT kind, id FROM "
                "(SELECT 'documents' AS kind, id, id AS document FROM documents "
                "UNION ALL SELECT 'chunks', id, document FROM chunks) ORDER BY document, kind DESC, id"
            )
        elif kind != "chunks":
            tx.rows(f"INSERT INTO changed (kind, number) SELECT ?, id FROM {kind} ORDER BY id", kind)


def stage_changes(tx: Transaction, *, erased: bool = False) -> None:
    """Version and queue all changed rows. `erased` means that an erasure made the changes."""
    while stage_next_batch(tx, erased=erased):
        pass
    if erased and tx.meta(sync_records.NAME_KEY_SETTING):
        streams.schedule_job(tx, "redaction")


def stage_next_batch(tx: Transaction, *, erased: bool = False) -> bool:
    """Version and queue some of the changed rows. Return whether there were any."""
    changed = tx.rows("SELECT id, kind, number FROM changed ORDER BY id LIMIT ?", STAGE_BATCH_SIZE)
    if not changed:
        return False
    tx.rows("DELETE FROM changed WHERE id <= ?", changed[-1][0])
    first = tx.meta("sync turn") or 1
    tx.set_meta("sync turn", first + len(changed))
    positions: dict[str, dict[int, int]] = defaultdict(dict)
    for position, (_, kind, number) in enumerate(changed, first):
        positions[kind][number] = position + (_ERASURE_PRIORITY if erased or kind in _TOMBSTONE_KINDS else 0)
    for kind, kind_positions in positions.items():
        _stage(tx, kind, kind_positions, erased)
    return True


def _stage(tx: Transaction, kind: str, positions: dict[int, int], erased: bool) -> None:
    hash_name, bodies = RecordNameHasher(tx), serialize.read_rows(tx, kind, positions)
    names = {number: hash_name(serialize.payload_gid(body)) for number, body in bodies.items()}
    for number, record in sync_records.by_row_ids(tx, kind, positions).items():
        if number is not None and record.name != names.get(number):
            _stage_deletion(tx, record, positions[number], erased)
    known = sync_records.by_names(tx, names.values())
    for number, body in bodies.items():
        old = known.get(names[number])
        if old and old.state == STATE_ERASED and old.number == number:  # It is about to be erased anyway.
            continue
        old_version = RowVersion.from_bytes(old.version) if old else row_versions.ZERO_VERSION
        version = _next_version(tx, old_version, body, hash_name)
        if old and erased:
            version = version._replace(erasure_count=version.erasure_count + 1)
        sync_records.put(tx, old, names[number], kind, number, bytes(version), positions[number])


def _stage_deletion(tx: Transaction, record: SyncRecord, position: int, erased: bool) -> None:
    old = RowVersion.from_bytes(record.version)
    if (new := old.as_erased() if erased else old.as_dropped()) == old:
        sync_records.detach_row(tx, record)
    else:
        sync_records.put(tx, record, record.name, record.kind, None, bytes(new), position)


def _next_version(tx: Transaction, old: RowVersion, body: RowPayload, hash_name: RecordNameHasher) -> RowVersion:
    """Use the row's own device and sequence number, unless the row changed without getting new ones."""
    device, seq = (body["device"], body["seq"]) if body["seq"] > old.seq else tx.next_device_seq()
    return RowVersion(old.erasure_count, seq, device, hash_name(repr(body).encode())[:4])
