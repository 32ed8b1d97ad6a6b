"""Apply earlier erasures to rows that they did not see, which came from another device or from a backup."""

from collections.abc import Collection, Mapping
from functools import cache, partial

from stilltrue.context import Context
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_write_transaction
from stilltrue.forget.cut_sentences import erase_sentences, has_phrase
from stilltrue.forget.derived_rows import add_derived_rows
from stilltrue.forget.erase import erase
from stilltrue.forget.eraser import Eraser
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.forget.requests import clean_up_after_erasure
from stilltrue.forget.selection import ErasureSelection
from stilltrue.results.erasures import ErasureReport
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

_CORE_TABLES = ("documents", "chunks", "observations", "aliases", "chats", "messages")
SELECTED_TABLES = (*_CORE_TABLES, *FEATURE_TABLES.values())
_KINDS_ERASED_BY_ID = ("observations", "aliases", "messages", *FEATURE_TABLES.values())


def selection_from_rows(rows: RowIdsByKind, erasers: list[Eraser]) -> ErasureSelection:
    """Select these rows for erasure. Those of tables that are not among `SELECTED_TABLES` are left out."""
    selection = ErasureSelection(erasers)
    for table in _CORE_TABLES:
        getattr(selection, table).update(rows.get(table, ()))
    for kind, table in FEATURE_TABLES.items():
        selection.feature_rows[kind].update(rows.get(table, ()))
    return selection


def find_rows_to_erase(tx: Transaction, tombstones: Tombstones, rows: RowIdsByKind) -> dict[str, set[int]]:
    """Return the rows that the tombstones cover. The rest of a partly erased chunk is stored as a new chunk."""
    if not tombstones.exist:
        return {}
    to_erase = {kind: _rows_with_tombstones(tx, tombstones, kind, rows.get(kind, ())) for kind in _KINDS_ERASED_BY_ID}
    filter_of = cache(partial(ImportFilter, tombstones))
    changed, blocked = [], []
    for chunk in delete.load_chunks_to_erase(tx, rows.get("chunks", ())):
        import_filter = filter_of(chunk.scope)
        if chunk.kind != "statement":
            if (filtered := import_filter.filter_stored_chunk(chunk)) != chunk:
                changed.append(filtered)
        elif import_filter.is_chunk_erased(chunk):
            changed.append(chunk._replace(text=""))
        elif import_filter.blocklist.matching_parts(split_erasable_parts(chunk.text, chunk.kind)):
            blocked.append((chunk, import_filter.blocklist))
    if not (changed or blocked or any(to_erase.values())):
        return {}
    outbox.stage_changes(tx)
    writer = IncomingRowWriter(tx, build_index_entry, lambda *_: False)
    for filtered in changed:
        if filtered.text.strip():
            writer.copy_chunk(filtered.number, text=filtered.text, title=filtered.title, heading=filtered.heading)
    writer.save()
    statements = _cut_statements(tx, blocked)
    to_erase["observations"] |= statements.observations
    return to_erase | {"chunks": {filtered.number for filtered in changed} | statements.chunks}


def _rows_with_tombstones(tx: Transaction, tombstones: Tombstones, kind: str, numbers: Collection[int]) -> set[int]:
    return {number for number, row in serialize.read_rows(tx, kind, numbers).items() if tombstones.has_row(row["gid"])}


def _cut_statements(tx: Transaction, blocked: list[tuple[ErasedChunk, Blocklist]]) -> ErasureSelection:
    """Cut the blocked sentences out of statements, and keep their other sentences and facts."""
    selection = ErasureSelection()
    for chunk, blocklist in blocked:
        selection.observations |= {
            one.number for one in observations.by_chunk(tx, chunk.gid) if has_phrase(one, blocklist)
        }
        erase_sentences(tx, {chunk.number}, selection, blocklist, set())
    return selection


def reapply_after_restore(context: Context, replaced: Database, erasers: list[Eraser]) -> str:
    """After a restore, erase again what the replaced memory had erased. Return a summary of what went."""
    with fact_write_transaction(context) as reader, replaced.read() as replaced_tx:
        if not Tombstones(reader.tx).merge_from(replaced_tx):
            return ""
        report = _erase_again(context, reader, replaced_tx, erasers)
    clean_up_after_erasure(context, report.counts["chunks"])
    return report.summary


def _erase_again(
    context: Context, reader: FactReader, replaced_tx: Transaction, erasers: list[Eraser]
) -> ErasureReport:
    """Check only the rows that the replaced memory lacked, since the user meant to keep the others."""
    tx = reader.tx
    unseen = {kind: serialize.rows_missing_from(tx, replaced_tx, kind) for kind in ("chunks", *_KINDS_ERASED_BY_ID)}
    tombstones = Tombstones(tx)
    selection = selection_from_rows(find_rows_to_erase(tx, tombstones, unseen), erasers)
    selection.is_reapplied = True
    # A statement's other facts stay, as they did when it was first erased.
    selected = observations.by_numbers(tx, selection.observations)
    erased = [number for number, one in selected.items() if tombstones.has_row(one.gid)]
    statement_chunks = delete.filter_statement_chunks(tx, set(observations.chunk_numbers(tx, erased).values()))
    selection.chunks -= statement_chunks
    erase_sentences(tx, statement_chunks, selection, None, set())
    add_derived_rows(tx, selection)
    return erase(context, reader, selection)
