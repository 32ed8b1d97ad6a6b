"""What follows from the batches that came: erasures are carried through, and what was dropped goes or is kept."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from stilltrue.context import Context
from stilltrue.facts import record
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import write_facts
from stilltrue.forget.device_logs import erased_log_entries
from stilltrue.forget.erase import Selection, add_derived, erase
from stilltrue.forget.handlers import MakeErasers
from stilltrue.forget.reapply import SELECTED_TABLES, erased_among, selection_of
from stilltrue.search.indexing import describe
from stilltrue.sources.inputs import version_of
from stilltrue.store import delete, watches
from stilltrue.store.database import Transaction
from stilltrue.store.facts import fetches, observations
from stilltrue.store.sync import outbox, serialize, streams, sync_records
from stilltrue.store.sync.apply import Arrivals
from stilltrue.store.sync.row_versions import DROPPED, ERASED, Version
from stilltrue.store.tombstones import Tombstones

Rows = Mapping[str, set[int]]
"""By kind."""


class Settler:
    """Lasts for one sync."""

    def __init__(self, context: Context, embedder: str | None, make_erasers: MakeErasers) -> None:
        self._make_erasers = make_erasers
        self.erased = 0
        self.embedder = embedder
        self.series: set[tuple[str, str]] = set()
        """The scope and thread of each calendar event that came."""
        self.whatsapp_periods: dict[str, tuple[int, int]] = {}
        """By scope, the first and last time of the WhatsApp messages that came."""
        self._context, self._grown, self._mail = context, set[int](), set[int]()
        self._is_unchanged = cache(_is_unchanged)

    def arrivals(self, tx: Transaction) -> Arrivals:
        return Arrivals(tx, describe, self._is_unchanged)

    def follow(self, fact_reader: FactReader, arrivals: Arrivals, new: Rows) -> None:
        """Within a batch's own transaction, so that text which was erased here is not seen even for a moment."""
        tx = fact_reader.tx
        self._grown |= arrivals.grown
        self._mail |= arrivals.mail
        for scope, time in arrivals.whatsapp_times:
            first, last = self.whatsapp_periods.get(scope, (time, time))
            self.whatsapp_periods[scope] = min(first, time), max(last, time)
        for kind, numbers in arrivals.dissent.items():
            sync_records.note(tx, kind, numbers)
        if new.get("erasures") or new.get("erasure_keys"):
            streams.owe(tx, "screening")
            streams.owe(tx, "redaction")
        self._screen(fact_reader, Tombstones(tx, elsewhere=False), new)

    def carry_out_erasures(self) -> bool:
        """Returns whether there were any."""
        with self._context.database.read() as tx:
            if not (streams.owed(tx, "screening") or sync_records.dying(tx, ERASED)):
                return False
        with write_facts(self._context) as fact_reader:
            tx = fact_reader.tx
            outbox.stage(tx)
            self._erase(fact_reader, sync_records.dying(tx, ERASED))
            if since := streams.owed(tx, "screening"):
                self._screen(fact_reader, tombstones := Tombstones(tx, elsewhere=True), sync_records.unshared(tx))
                ended = {one.number for one in watches.listing(tx) if tombstones.has_address(one.scope, one.address)}
                requests, queries = erased_log_entries(tx, tombstones)
                if ended or requests or queries:
                    local = Selection(
                        self._make_erasers(), is_echo=True, watches=ended, requests=requests, queries=queries
                    )
                    erase(self._context, fact_reader, local)
                streams.discharge(tx, "screening", since)
        return True

    def carry_out_drops(self) -> None:
        """Only once every stream is read, or a chunk might go with its document just before it moves to another."""
        with self._context.database.read() as tx:
            if not (self._grown or self._mail or self.series or sync_records.dying(tx, DROPPED)):
                return
        with write_facts(self._context) as fact_reader:
            tx = fact_reader.tx
            outbox.stage(tx)
            dying, arrivals = sync_records.dying(tx, DROPPED), self.arrivals(tx)
            arrivals.drop(dying.get("documents", ()), dying.get("chunks", ()))
            arrivals.drop_twins(self._grown)
            arrivals.revise(self.series)
            arrivals.drop_quotes(self._mail)
            arrivals.save()
            for kind, numbers in dying.items():  # What is still here gets a version that beats the drop.
                sync_records.note(tx, kind, numbers)

    def _screen(self, fact_reader: FactReader, tombstones: Tombstones, rows: Rows) -> None:
        """For rows that whoever erased had not seen. What they saw and left, they meant to leave."""
        self._erase(fact_reader, erased_among(fact_reader.tx, tombstones, rows))

    def _erase(self, fact_reader: FactReader, rows: Rows) -> None:
        if not rows:
            return
        tx, going = fact_reader.tx, selection_of(rows, self._make_erasers())
        going.is_echo = True
        going.chunks |= serialize.pointing_at(tx, "chunks", "document", "documents", going.documents)
        going.messages |= serialize.pointing_at(tx, "messages", "chat", "chats", going.chats)
        going.chunks |= _own_sentences(tx, going.observations)
        confirmed = fetches.confirmed_by(tx, rows.get("fetches", ()))
        add_derived(tx, going)
        counts = erase(self._context, fact_reader, going).counts
        for kind in rows.keys() - SELECTED_TABLES:
            serialize.delete(tx, kind, rows[kind])
        record.admit(tx, confirmed)
        self.erased += counts["chunks"] + counts["observations"] + counts["messages"]


def _own_sentences(tx: Transaction, said: set[int]) -> set[int]:
    """A device gives a fact a sentence of its own when it erases another fact beside it, and this one goes with it.

    Not so one that was itself erased, and then asked for again.
    """
    stating = [number for number, one in observations.by_numbers(tx, said).items() if one.act == "state"]
    chunks = delete.chunks_to_erase(tx, list(observations.chunk_numbers(tx, stating).values()))
    known = sync_records.of_rows(tx, "chunks", (chunk.number for chunk in chunks if chunk.kind == "statement"))
    return {record.number for record in known.values() if record.number and not Version.of(record.version).life}


def _is_unchanged(location: str, version: bytes) -> bool:
    path = Path(location)
    try:
        if not (path.is_absolute() and path.is_file()):
            return False
        with path.open("rb") as file:
            return version.startswith(version_of(file))
    except OSError:
        return False
