"""Rewrite batches on the remote, to remove dead records (those with a later version) or to restore a lost batch."""

from dataclasses import replace

from stilltrue.store.database import Database
from stilltrue.store.sync import outbox, streams, sync_records
from stilltrue.store.sync.streams import BatchLocation
from stilltrue.store.sync.sync_records import RecordNameHasher
from stilltrue.sync import build_batches
from stilltrue.sync.apply_batch import record_name
from stilltrue.sync.batch_log import BatchLog
from stilltrue.sync.batches import BadBatchError, NewerBatchFormatError


def remove_dead_records(database: Database, log: BatchLog) -> int:
    """Rewrite the batches that have dead records, and return how many were replaced.

    After an erasure no dead record may stay, since an old version of a file may have had the erased text too.
    """
    with database.read() as tx:
        since = streams.job_pending_since(tx, "redaction")
        due = streams.batches_to_rewrite(tx, is_erasure=since is not None)
    outcomes = [_rewrite_batch(database, log, *batch) for batch in due]
    if since and all(is_clean for _, is_clean in outcomes):
        with database.write() as tx:
            streams.complete_job(tx, "redaction", since)
    return sum(is_replaced for is_replaced, _ in outcomes)


def rebuild_batch(database: Database, log: BatchLog, location: BatchLocation) -> list[int]:
    """Rebuild a batch that this device has read, from its own rows. Return the records that the batch now holds."""
    with database.write() as tx:
        outbox.stage_changes(tx)
        records = sync_records.in_batch(tx, streams.find_batch_id(tx, location) or 0)
        outgoing = build_batches.load_outgoing_records(tx, records)
        batch = build_batches.build_batch(tx, streams.device_name(tx, location.device), tx.now, outgoing)
    log.write(location, batch, replace=True)
    return [item.record.id for item in outgoing]


def _rewrite_batch(
    database: Database, log: BatchLog, location: BatchLocation, batch_id: int, dead_count: int
) -> tuple[bool, bool]:
    """Return whether the batch was replaced, and whether it is now free of dead records."""
    try:
        batch = log.read(location)
    except NewerBatchFormatError:
        return False, False
    except BadBatchError:  # The rest of a damaged batch could still be read with the key.
        if location.is_first_copy:
            rebuild_batch(database, log, location)
        with database.write() as tx:
            streams.update_batch_counts(tx, batch_id, None, -dead_count)
        return location.is_first_copy, True
    with database.read() as tx:
        hash_name = RecordNameHasher(tx)
        names = [record_name(entry, hash_name) for entry in batch.entries]
        known = sync_records.by_names(tx, names)
    kept, dead_kept = [], 0
    for entry, name in zip(batch.entries, names, strict=True):
        is_dead = name in known and known[name].version > entry.version
        # Keep a dead record until its successor is sent, or a new device would get neither.
        if not is_dead or known[name].is_unsent:
            kept.append(entry)
            dead_kept += is_dead
    is_replaced = len(kept) < len(names) and log.write(location, replace(batch, entries=kept), replace=True)
    with database.write() as tx:
        streams.update_batch_counts(tx, batch_id, len(kept), dead_kept - dead_count)
    return is_replaced, not dead_kept
