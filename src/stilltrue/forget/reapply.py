"""Apply erasures to rows that whoever erased had not seen: those from another device, or from a backup."""

from collections.abc import Collection, Mapping
from functools import cache, partial

from stilltrue.context import Context
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.forget.cut_sentences import erase_sentences, has_phrase
from stilltrue.forget.erase import ErasureSelection, add_derived_rows, erase
from stilltrue.forget.handlers import Eraser
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.forget.requests import clean_up_after_erasure
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import delete
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Database, Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.facts import observations
from stilltrue.store.feature_tables import FEATURE_TABLES
from stilltrue.store.sync import outbox, serialize
from stilltrue.store.sync.apply import IncomingRowWriter
from stilltrue.store.tombstones import Tombstones
from stilltrue.text.erasable_parts import split_erasable_parts

RowIdsByKind = Mapping[str, Collection[int]]
"""By kind."""

_CORE_TABLES = ("documents", "chunks", "observations", "aliases", "chats", "messages")
SELECTED_TABLES = (*_CORE_TABLES, *FEATURE_TABLES.values())
_KINDS_ERASED_BY_ID = ("observations", "aliases", "messages", *FEATURE_TABLES.values())


def selection_of(rows: RowIdsByKind, erasers: list[Eraser]) -> ErasureSelection:
    """Select these rows for erasure. Those of tables that are not among `SELECTED_TABLES` are left out."""
    selection = ErasureSelection(erasers)
    for table in _CORE_TABLES:
        getattr(selection, table).update(rows.get(table, ()))
    for kind, table in FEATURE_TABLES.items():
        selection.feature_rows[kind].update(rows.get(table, ()))
    return selection


def find_rows_to_erase(tx: Transaction, tombstones: Tombstones, rows: RowIdsByKind) -> dict[str, set[int]]:
    """Those that must go, if any. What is left of a chunk is stored as a new one."""
    if not tombstones.exist:
        return {}
    going = {
        kind: {
            n
            for n, body in serialize.read_rows(tx, kind, rows.get(kind, ())).items()
            if tombstones.has_row(body["gid"])
        }
        for kind in _KINDS_ERASED_BY_ID
    }
    filter_of = cache(partial(ImportFilter, tombstones))
    changed, blocked = [], []
    for chunk in delete.load_chunks_to_erase(tx, rows.get("chunks", ())):
        own = filter_of(chunk.scope)
        if chunk.kind != "statement":
            changed += [left] if (left := own.filter_stored_chunk(chunk)) != chunk else []
        elif own.is_chunk_erased(chunk):
            changed.append(chunk._replace(text=""))
        elif own.blocklist.matching_parts(split_erasable_parts(chunk.text, chunk.kind)):
            blocked.append((chunk, own.blocklist))
    if not (changed or blocked or any(going.values())):
        return {}
    outbox.stage_changes(tx)
    arrivals = IncomingRowWriter(tx, build_index_entry, lambda *_: False)
    for left in changed:
        if left.text.strip():
            arrivals.copy_chunk(left.number, text=left.text, title=left.title, heading=left.heading)
    arrivals.save()
    statements = _cut_statements(tx, blocked)
    going["observations"] |= statements.observations
    return going | {"chunks": {left.number for left in changed} | statements.chunks}


def _cut_statements(tx: Transaction, blocked: list[tuple[ErasedChunk, Blocklist]]) -> ErasureSelection:
    """Their other sentences and facts stay."""
    going = ErasureSelection()
    for chunk, blocklist in blocked:
        going.observations |= {one.number for one in observations.by_chunk(tx, chunk.gid) if has_phrase(one, blocklist)}
        erase_sentences(tx, {chunk.number}, going, blocklist, set())
    return going


def reapply_after_restore(context: Context, replaced: Database, erasers: list[Eraser]) -> dict[str, int]:
    """After a restore, erase again what the replaced memory had erased. Returns what went, as `Erasure.counts`."""
    with fact_write_transaction(context) as fact_reader, replaced.read() as former:
        if not Tombstones(fact_reader.tx).merge_from(former):
            return {}
        counts = _erase_again(context, fact_reader, former, erasers)
    clean_up_after_erasure(context, counts["chunks"])
    return counts


def _erase_again(
    context: Context, fact_reader: FactReader, former: Transaction, erasers: list[Eraser]
) -> dict[str, int]:
    """What the replaced memory still had, the user meant to leave."""
    tx = fact_reader.tx
    unseen = {kind: serialize.rows_missing_from(tx, former, kind) for kind in ("chunks", *_KINDS_ERASED_BY_ID)}
    tombstones = Tombstones(tx)
    going = selection_of(find_rows_to_erase(tx, tombstones, unseen), erasers)
    going.is_marked = True
    # A statement's other facts stay, as they did when it was first erased.
    said = observations.by_numbers(tx, going.observations)
    erased = [number for number, one in said.items() if tombstones.has_row(one.gid)]
    stating = delete.filter_statement_chunks(tx, set(observations.chunk_numbers(tx, erased).values()))
    going.chunks -= stating
    erase_sentences(tx, stating, going, None, set())
    add_derived_rows(tx, going)
    return erase(context, fact_reader, going).counts
