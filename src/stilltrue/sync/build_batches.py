"""Makes batches from this device's rows."""

import secrets
from collections import defaultdict
from typing import NamedTuple

from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.screen import derived_rows
from stilltrue.store.sync import outbox, serialize, sync_records
from stilltrue.store.sync.sync_records import VECTOR, WITHHELD, Record
from stilltrue.sync.batches import Batch, Entry

# An erasure rewrites whole batches, and a merge holds the database for one, so they stay small.
MOST_RECORDS = 2000
_MOST_CHARACTERS = 4 * 2**20


class Outgoing(NamedTuple):
    record: Record
    entry: Entry
    owes: int | None


def next_to_send(tx: Transaction, *, screen: bool, only_erasures: bool) -> list[Outgoing]:
    outbox.stage(tx)
    while due := sync_records.to_send(tx, MOST_RECORDS, only_erasures=only_erasures):
        withheld = set() if screen else _of_screen(tx, due)
        sync_records.settle(tx, [(record, WITHHELD) for record in withheld])
        if left := [record for record in due if record not in withheld]:
            return _within_size(outgoing(tx, left))
    late = [] if only_erasures else outgoing(tx, sync_records.with_new_vectors(tx, MOST_RECORDS))
    return [one._replace(entry=one.entry._replace(body=one.record.name)) for one in late]


def outgoing(tx: Transaction, due: list[Record]) -> list[Outgoing]:
    rows = {kind: serialize.read(tx, kind, numbers) for kind, numbers in _living(due).items()}
    made = vectors.current(tx, list(rows.get("chunks", ())))
    found = []
    for record in due:
        if record.fate or record.number is None:
            found.append(Outgoing(record, Entry(record.kind, record.version, record.name), None))
            continue
        vector = made.get(record.number, b"") if record.kind == "chunks" else b""
        entry = Entry(record.kind, record.version, rows[record.kind][record.number], vector or None)
        found.append(Outgoing(record, entry, VECTOR if vector is None else None))
    return found


def batch_of(tx: Transaction, sender: str, time: int, sending: list[Outgoing]) -> Batch:
    space = vectors.space(tx)
    described = (space.model, space.fingerprint, space.dimensions) if space else None
    clock = tx.seq or tx.meta("seq")
    return Batch(secrets.token_bytes(8), sender, time, clock, described, [one.entry for one in sending])


def _living(due: list[Record]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for record in due:
        if record.number is not None and not record.fate:
            numbers[record.kind].append(record.number)
    return numbers


def _of_screen(tx: Transaction, due: list[Record]) -> set[Record]:
    found = derived_rows.of_screen(tx, _living(due))
    return {record for record in due if not record.fate and record.number in found[record.kind]}


def _within_size(sending: list[Outgoing]) -> list[Outgoing]:
    size = 0
    for count, (_, entry, _) in enumerate(sending, 1):
        values = entry.body.values() if isinstance(entry.body, dict) else ()
        size += sum(len(value) for value in values if isinstance(value, str)) + len(entry.vector or b"")
        if size > _MOST_CHARACTERS:
            return sending[:count]
    return sending
