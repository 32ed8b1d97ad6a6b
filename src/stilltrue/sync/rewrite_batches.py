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


def rebuild_batch(database: Database, log: BatchLog, place: BatchLocation) -> list[int]:
    """One that this device has read, from its own rows. Returns the records that it now holds."""
    with database.write() as tx:
        outbox.stage_changes(tx)
        sending = build_batches.load_outgoing_records(
            tx, sync_records.in_batch(tx, streams.find_batch_id(tx, place) or 0)
        )
        batch = build_batches.build_batch(tx, streams.device_name(tx, place.device), tx.now, sending)
    log.write(place, batch, replace=True)
    return [one.record.id for one in sending]


def _rewrite_batch(database: Database, log: BatchLog, place: BatchLocation, id: int, counted: int) -> tuple[bool, bool]:
    """Whether it was replaced, and whether it is now clean."""
    try:
        batch = log.read(place)
    except NewerBatchFormatError:
        return False, False
    except BadBatchError:  # What is left of it could still be read, with the key.
        if place.is_first_copy:
            rebuild_batch(database, log, place)
        with database.write() as tx:
            streams.update_batch_counts(tx, id, None, -counted)
        return place.is_first_copy, True
    with database.read() as tx:
        namer = RecordNameHasher(tx)
        names = [record_name(entry, namer) for entry in batch.entries]
        known = sync_records.by_names(tx, names)
    kept, lingering = [], 0
    for entry, name in zip(batch.entries, names, strict=True):
        is_dead = name in known and known[name].version > entry.version
        # Until its successor has been sent, a new device would get neither.
        if not is_dead or known[name].turn is not None:
            kept.append(entry)
            lingering += is_dead
    is_replaced = len(kept) < len(names) and log.write(place, replace(batch, entries=kept), replace=True)
    with database.write() as tx:
        streams.update_batch_counts(tx, id, len(kept), lingering - counted)
    return is_replaced, not lingering
