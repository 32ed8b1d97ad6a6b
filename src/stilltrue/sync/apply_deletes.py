"""Apply the deletions that other devices have sent.

An erased row was removed by `forget`, and is erased here too. A dropped row only left its file on the other device, and
stays if it is still needed here.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from stilltrue.context import Context
from stilltrue.facts import record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.forget.derived_rows import add_derived_rows
from stilltrue.forget.device_logs import find_log_entries_to_erase
from stilltrue.forget.erase import erase, wholly_erased_chunks
from stilltrue.forget.eraser import MakeErasers
from stilltrue.forget.reapply import SELECTED_TABLES, find_rows_to_erase, selection_from_rows
from stilltrue.forget.selection import ErasureSelection
from stilltrue.forget.task_logs import find_tasks_by_tombstones, find_tasks_that_read
from stilltrue.search.indexing import build_index_entry
from stilltrue.sources.inputs import content_digest
from stilltrue.store import delete, tasks, watches
from stilltrue.store.database import Transaction
from stilltrue.store.facts import feed_fetches, observations
from stilltrue.store.sync import outbox, serialize, streams, sync_records
from stilltrue.store.sync.apply import IncomingRowWriter
from stilltrue.store.sync.row_versions import STATE_DROPPED, STATE_ERASED, RowVersion
from stilltrue.store.tombstones import Tombstones

RowIdSetsByKind = Mapping[str, set[int]]

_LAST_APPLIED_TO_TASKS = "tombstone applied to tasks"


class DeletionApplier:
    """Collects and applies deletions during one sync run."""

    def __init__(self, context: Context, embedder: str | None, make_erasers: MakeErasers) -> None:
        self._make_erasers = make_erasers
        self.erased = 0
        self.embedder = embedder
        self.event_series: set[tuple[str, str]] = set()
        """The scope and thread of each calendar event received."""
        self.whatsapp_periods: dict[str, tuple[int, int]] = {}
        """By scope, the first and last time of the WhatsApp messages received."""
        self._context, self._grown_documents, self._mail_threads = context, set[int](), set[int]()
        self._is_file_unchanged = cache(_is_file_unchanged)

    def new_row_writer(self, tx: Transaction) -> IncomingRowWriter:
        return IncomingRowWriter(tx, build_index_entry, self._is_file_unchanged)

    def after_batch(self, fact_reader: FactReader, writer: IncomingRowWriter, new: RowIdSetsByKind) -> None:
        """Run this in the batch's transaction, so that text erased on this device is never visible, even briefly."""
        tx = fact_reader.tx
        self._grown_documents |= writer.grown_documents
        self._mail_threads |= writer.mail_threads
        for scope, time in writer.whatsapp_times:
            first, last = self.whatsapp_periods.get(scope, (time, time))
            self.whatsapp_periods[scope] = min(first, time), max(last, time)
        for kind, numbers in writer.to_resend.items():
            sync_records.mark_changed(tx, kind, numbers)
        if new.get("erasures") or new.get("erasure_keys"):
            streams.schedule_job(tx, "screening")
            streams.schedule_job(tx, "redaction")
        self._erase_by_tombstones(fact_reader, Tombstones(tx, elsewhere=False), new)

    def apply_erasures(self) -> bool:
        """Erase what other devices have erased. Return whether there was anything to do."""
        with self._context.database.read() as tx:
            if not (streams.job_pending_since(tx, "screening") or sync_records.rows_pending_deletion(tx, STATE_ERASED)):
                return False
        with fact_write_transaction(self._context) as fact_reader:
            tx = fact_reader.tx
            outbox.stage_changes(tx)
            self._erase(fact_reader, sync_records.rows_pending_deletion(tx, STATE_ERASED))
            if since := streams.job_pending_since(tx, "screening"):
                tombstones = Tombstones(tx, elsewhere=True)
                self._erase_by_tombstones(fact_reader, tombstones, sync_records.unshared_rows(tx))
                self._erase_local_rows(fact_reader, tombstones)
                streams.complete_job(tx, "screening", since)
        return True

    def apply_drops(self) -> None:
        """Apply drops. Call this after reading every stream, or a chunk might be dropped just before it moves."""
        with self._context.database.read() as tx:
            has_received = self._grown_documents or self._mail_threads or self.event_series
            if not (has_received or sync_records.rows_pending_deletion(tx, STATE_DROPPED)):
                return
        with fact_write_transaction(self._context) as fact_reader:
            tx = fact_reader.tx
            outbox.stage_changes(tx)
            dropped, writer = sync_records.rows_pending_deletion(tx, STATE_DROPPED), self.new_row_writer(tx)
            writer.apply_deletes(dropped.get("documents", ()), dropped.get("chunks", ()))
            writer.drop_duplicate_chunks(self._grown_documents)
            writer.keep_latest_revisions(self.event_series)
            writer.drop_quoted_mail(self._mail_threads)
            writer.save()
            for kind, numbers in dropped.items():  # Rows that stay get a version that beats the drop.
                sync_records.mark_changed(tx, kind, numbers)

    def _erase_local_rows(self, fact_reader: FactReader, tombstones: Tombstones) -> None:
        """Erase from the watches, logs and tasks of this device, which the erasing device could not see."""
        tx, local = fact_reader.tx, ErasureSelection(self._make_erasers(), is_echo=True)
        local.watches = {
            one.number for one in watches.list_watches(tx) if tombstones.has_address(one.scope, one.address)
        }
        local.requests, local.queries = find_log_entries_to_erase(tx, tombstones)
        # Each erasure is applied to tasks once. A task that ran since then was meant to read what it did.
        new = Tombstones(tx, elsewhere=True, after=tx.meta(_LAST_APPLIED_TO_TASKS) or 0)
        local.messages = tasks.task_message_ids(tx, find_tasks_by_tombstones(tx, new))
        tx.set_meta(_LAST_APPLIED_TO_TASKS, new.last_number())
        if local.watches or local.requests or local.queries or local.messages:
            add_derived_rows(tx, local)
            self.erased += erase(self._context, fact_reader, local).counts["messages"]

    def _erase_by_tombstones(self, fact_reader: FactReader, tombstones: Tombstones, rows: RowIdSetsByKind) -> None:
        """Erase those of `rows` that match. Pass only rows that the erasing device had not seen: it kept the rest."""
        self._erase(fact_reader, find_rows_to_erase(fact_reader.tx, tombstones, rows))

    def _erase(self, fact_reader: FactReader, rows: RowIdSetsByKind) -> None:
        if not rows:
            return
        tx, selection = fact_reader.tx, selection_from_rows(rows, self._make_erasers())
        selection.is_echo = True
        selection.chunks |= serialize.child_rows(tx, "chunks", "document", "documents", selection.documents)
        selection.messages |= serialize.child_rows(tx, "messages", "chat", "chats", selection.chats)
        selection.chunks |= _statement_chunks_to_erase(tx, selection.observations)
        if tasks.list_tasks(tx, 1):
            whole = wholly_erased_chunks(Tombstones(tx), list(delete.load_chunks_to_erase(tx, selection.chunks)))
            readers = find_tasks_that_read(tx, None, {chunk.number for chunk in whole})
            selection.messages |= tasks.task_message_ids(tx, readers)
        confirmed = feed_fetches.confirmed_observations(tx, rows.get("fetches", ()))
        add_derived_rows(tx, selection)
        counts = erase(self._context, fact_reader, selection).counts
        for kind in rows.keys() - SELECTED_TABLES:
            serialize.delete_rows(tx, kind, rows[kind])
        record.index_synced_observations(tx, confirmed)
        self.erased += counts["chunks"] + counts["observations"] + counts["messages"]


def _statement_chunks_to_erase(tx: Transaction, observation_ids: set[int]) -> set[int]:
    """Return the statement chunks of these observations, which are erased with them.

    A device gives a fact its own statement chunk when it erases another fact from the same sentence. A chunk that was
    itself erased and then added again on request is left alone.
    """
    found = observations.by_numbers(tx, observation_ids)
    statements = [number for number, observation in found.items() if observation.act == "state"]
    chunks = delete.load_chunks_to_erase(tx, list(observations.chunk_numbers(tx, statements).values()))
    known = sync_records.by_row_ids(tx, "chunks", (chunk.number for chunk in chunks if chunk.kind == "statement"))
    never_erased = (record for record in known.values() if not RowVersion.from_bytes(record.version).erasure_count)
    return {record.number for record in never_erased if record.number}


def _is_file_unchanged(location: str, version: bytes) -> bool:
    path = Path(location)
    try:
        if not (path.is_absolute() and path.is_file()):
            return False
        with path.open("rb") as file:
            return version.startswith(content_digest(file))
    except OSError:
        return False
