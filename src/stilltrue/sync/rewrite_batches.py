"""Replaces batches on the remote: to take out what is dead, or to put back one that was lost."""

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
    """After an erasure no dead record stays, since an old version of a file may have had the erased text too.

    Returns how many batches it replaced.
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
    """One that this device has read, from its own rows. Returns the records that it now holds."""
    with database.write() as tx:
        outbox.stage_changes(tx)
        outgoing = build_batches.load_outgoing_records(
            tx, sync_records.in_batch(tx, streams.find_batch_id(tx, location) or 0)
        )
        batch = build_batches.build_batch(tx, streams.device_name(tx, location.device), tx.now, outgoing)
    log.write(location, batch, replace=True)
    return [item.record.id for item in outgoing]


def _rewrite_batch(
    database: Database, log: BatchLog, location: BatchLocation, batch_id: int, dead_count: int
) -> tuple[bool, bool]:
    """Whether it was replaced, and whether it is now clean."""
    try:
        batch = log.read(location)
    except NewerBatchFormatError:
        return False, False
    except BadBatchError:  # What is left of it could still be read, with the key.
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
        # Until its successor has been sent, a new device would get neither.
        if not is_dead or known[name].queue_position is not None:
            kept.append(entry)
            dead_kept += is_dead
    is_replaced = len(kept) < len(names) and log.write(location, replace(batch, entries=kept), replace=True)
    with database.write() as tx:
        streams.update_batch_counts(tx, batch_id, len(kept), dead_kept - dead_count)
    return is_replaced, not dead_kept
