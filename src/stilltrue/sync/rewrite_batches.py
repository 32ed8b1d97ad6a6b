"""Replaces batches on the remote: to take out what is dead, or to put back one that was lost."""

from dataclasses import replace

from stilltrue.store.database import Database
from stilltrue.store.sync import outbox, streams, sync_records
from stilltrue.store.sync.streams import Place
from stilltrue.store.sync.sync_records import Namer
from stilltrue.sync import build_batches
from stilltrue.sync.apply_batch import name_of
from stilltrue.sync.batch_log import Log
from stilltrue.sync.batches import BadBatchError, NewerBatchError


def redact(database: Database, log: Log) -> int:
    """After an erasure no dead record stays, since an old version of a file may have had the erased text too.

    Returns how many batches it replaced.
    """
    with database.read() as tx:
        since = streams.owed(tx, "redaction")
        due = streams.to_rewrite(tx, is_erasure=since is not None)
    outcomes = [_redact(database, log, *batch) for batch in due]
    if since and all(is_clean for _, is_clean in outcomes):
        with database.write() as tx:
            streams.discharge(tx, "redaction", since)
    return sum(is_replaced for is_replaced, _ in outcomes)


def rebuild(database: Database, log: Log, place: Place) -> list[int]:
    """One that this device has read, from its own rows. Returns the records that it now holds."""
    with database.write() as tx:
        outbox.stage(tx)
        sending = build_batches.outgoing(tx, sync_records.in_batch(tx, streams.batch_at(tx, place) or 0))
        batch = build_batches.batch_of(tx, streams.name_of(tx, place.device), tx.now, sending)
    log.write(place, batch, replace=True)
    return [one.record.id for one in sending]


def _redact(database: Database, log: Log, place: Place, id: int, counted: int) -> tuple[bool, bool]:
    """Whether it was replaced, and whether it is now clean."""
    try:
        batch = log.read(place)
    except NewerBatchError:
        return False, False
    except BadBatchError:  # What is left of it could still be read, with the key.
        if place.is_first_copy:
            rebuild(database, log, place)
        with database.write() as tx:
            streams.count(tx, id, None, -counted)
        return place.is_first_copy, True
    with database.read() as tx:
        namer = Namer(tx)
        names = [name_of(entry, namer) for entry in batch.entries]
        known = sync_records.named(tx, names)
    kept, lingering = [], 0
    for entry, name in zip(batch.entries, names, strict=True):
        is_dead = name in known and known[name].version > entry.version
        # Until its successor has been sent, a new device would get neither.
        if not is_dead or known[name].turn is not None:
            kept.append(entry)
            lingering += is_dead
    is_replaced = len(kept) < len(names) and log.write(place, replace(batch, entries=kept), replace=True)
    with database.write() as tx:
        streams.count(tx, id, len(kept), lingering - counted)
    return is_replaced, not lingering
