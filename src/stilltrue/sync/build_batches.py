"""Build batches from this device's unsent rows."""

import secrets
from collections import defaultdict
from typing import NamedTuple

from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.screen import derived_rows
from stilltrue.store.sync import outbox, serialize, sync_records
from stilltrue.store.sync.sync_records import PENDING_VECTOR, PENDING_WITHHELD, SyncRecord
from stilltrue.sync.batches import BatchEntry, SyncBatch

# Batches stay small, because an erasure rewrites whole batches and applying one locks the database.
MAX_BATCH_RECORDS = 2000
_MAX_CHARACTERS = 4 * 2**20


class OutgoingRecord(NamedTuple):
    record: SyncRecord
    entry: BatchEntry
    pending: int | None
    """`PENDING_VECTOR` if the chunk's vector has to be sent later."""


def next_to_send(tx: Transaction, *, screen: bool, only_erasures: bool) -> list[OutgoingRecord]:
    outbox.stage_changes(tx)
    while records := sync_records.list_unsent(tx, MAX_BATCH_RECORDS, only_erasures=only_erasures):
        withheld = set() if screen else _screen_derived_records(tx, records)
        sync_records.mark_sent(tx, [(record, PENDING_WITHHELD) for record in withheld])
        if sendable := [record for record in records if record not in withheld]:
            return _truncate_to_size(load_outgoing_records(tx, sendable))
    if only_erasures:
        return []
    new_vectors = load_outgoing_records(tx, sync_records.with_new_vectors(tx, MAX_BATCH_RECORDS))
    return [item._replace(entry=item.entry._replace(body=item.record.name)) for item in new_vectors]


def load_outgoing_records(tx: Transaction, records: list[SyncRecord]) -> list[OutgoingRecord]:
    rows = {kind: serialize.read_rows(tx, kind, numbers) for kind, numbers in _live_rows_by_kind(records).items()}
    chunk_vectors = vectors.quantized_by_chunk(tx, list(rows.get("chunks", ())))
    found = []
    for record in records:
        if record.state or record.number is None:
            found.append(OutgoingRecord(record, BatchEntry(record.kind, record.version, record.name), None))
            continue
        vector = chunk_vectors.get(record.number, b"") if record.kind == "chunks" else b""
        entry = BatchEntry(record.kind, record.version, rows[record.kind][record.number], vector or None)
        found.append(OutgoingRecord(record, entry, PENDING_VECTOR if vector is None else None))
    return found


def build_batch(tx: Transaction, sender: str, time: int, outgoing: list[OutgoingRecord]) -> SyncBatch:
    space = vectors.get_embedding_space(tx)
    space_fields = (space.model, space.fingerprint, space.dimensions) if space else None
    clock = tx.seq or tx.meta("seq")
    return SyncBatch(secrets.token_bytes(8), sender, time, clock, space_fields, [item.entry for item in outgoing])


def _live_rows_by_kind(records: list[SyncRecord]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for record in records:
        if record.number is not None and not record.state:
            numbers[record.kind].append(record.number)
    return numbers


def _screen_derived_records(tx: Transaction, records: list[SyncRecord]) -> set[SyncRecord]:
    found = derived_rows.find_screen_derived(tx, _live_rows_by_kind(records))
    return {record for record in records if not record.state and record.number in found[record.kind]}


def _truncate_to_size(outgoing: list[OutgoingRecord]) -> list[OutgoingRecord]:
    size = 0
    for count, (_, entry, _) in enumerate(outgoing, 1):
        values = entry.body.values() if isinstance(entry.body, dict) else ()
        size += sum(len(value) for value in values if isinstance(value, str)) + len(entry.vector or b"")
        if size > _MAX_CHARACTERS:
            return outgoing[:count]
    return outgoing
