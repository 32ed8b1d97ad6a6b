"""Apply erasures to rows that whoever erased had not seen: those from another device, or from a backup."""

from collections.abc import Collection, Mapping
from functools import cache, partial

from stilltrue.context import Context
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import write_facts
from stilltrue.forget.cut_sentences import cut, has_phrase
from stilltrue.forget.erase import Selection, add_derived, erase
from stilltrue.forget.handlers import Eraser
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.forget.requests import finish
from stilltrue.search.indexing import describe
from stilltrue.store import delete
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.database import Database, Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.facts import observations
from stilltrue.store.feature_tables import FEATURE_TABLES
from stilltrue.store.sync import outbox, serialize
from stilltrue.store.sync.apply import Arrivals
from stilltrue.store.tombstones import Tombstones
from stilltrue.text.erasable_parts import split

Rows = Mapping[str, Collection[int]]
"""By kind."""

_CORE_TABLES = ("documents", "chunks", "observations", "aliases", "chats", "messages")
SELECTED_TABLES = (*_CORE_TABLES, *FEATURE_TABLES.values())
_MARKED_BY_ID = ("observations", "aliases", "messages", *FEATURE_TABLES.values())


def selection_of(rows: Rows, erasers: list[Eraser]) -> Selection:
    """Select these rows for erasure. Those of tables that are not among `SELECTED_TABLES` are left out."""
    selection = Selection(erasers)
    for table in _CORE_TABLES:
        getattr(selection, table).update(rows.get(table, ()))
    for kind, table in FEATURE_TABLES.items():
        selection.feature_rows[kind].update(rows.get(table, ()))
    return selection


def erased_among(tx: Transaction, tombstones: Tombstones, rows: Rows) -> dict[str, set[int]]:
    """Those that must go, if any. What is left of a chunk is stored as a new one."""
    if not tombstones.exist:
        return {}
    going = {
        kind: {n for n, body in serialize.read(tx, kind, rows.get(kind, ())).items() if tombstones.has_row(body["gid"])}
        for kind in _MARKED_BY_ID
    }
    filter_of = cache(partial(ImportFilter, tombstones))
    changed, blocked = [], []
    for chunk in delete.chunks_to_erase(tx, rows.get("chunks", ())):
        own = filter_of(chunk.scope)
        if chunk.kind != "statement":
            changed += [left] if (left := own.stored(chunk)) != chunk else []
        elif own.is_marked(chunk):
            changed.append(chunk._replace(text=""))
        elif own.blocklist.among(split(chunk.text, chunk.kind)):
            blocked.append((chunk, own.blocklist))
    if not (changed or blocked or any(going.values())):
        return {}
    outbox.stage(tx)
    arrivals = Arrivals(tx, describe, lambda *_: False)
    for left in changed:
        if left.text.strip():
            arrivals.copy_chunk(left.number, text=left.text, title=left.title, heading=left.heading)
    arrivals.save()
    statements = _cut_statements(tx, blocked)
    going["observations"] |= statements.observations
    return going | {"chunks": {left.number for left in changed} | statements.chunks}


def _cut_statements(tx: Transaction, blocked: list[tuple[ErasedChunk, Blocklist]]) -> Selection:
    """Their other sentences and facts stay."""
    going = Selection()
    for chunk, blocklist in blocked:
        going.observations |= {one.number for one in observations.on_chunk(tx, chunk.gid) if has_phrase(one, blocklist)}
        cut(tx, {chunk.number}, going, blocklist, set())
    return going


def keep_erasures(context: Context, replaced: Database, erasers: list[Eraser]) -> dict[str, int]:
    """After a restore, erase again what the replaced memory had erased. Returns what went, as `Erasure.counts`."""
    with write_facts(context) as fact_reader, replaced.read() as former:
        if not Tombstones(fact_reader.tx).take_over(former):
            return {}
        counts = _erase_again(context, fact_reader, former, erasers)
    finish(context, counts["chunks"])
    return counts


def _erase_again(
    context: Context, fact_reader: FactReader, former: Transaction, erasers: list[Eraser]
) -> dict[str, int]:
    """What the replaced memory still had, the user meant to leave."""
    tx = fact_reader.tx
    unseen = {kind: serialize.not_in(tx, former, kind) for kind in ("chunks", *_MARKED_BY_ID)}
    tombstones = Tombstones(tx)
    going = selection_of(erased_among(tx, tombstones, unseen), erasers)
    going.is_marked = True
    # A statement's other facts stay, as they did when it was first erased.
    said = observations.by_numbers(tx, going.observations)
    erased = [number for number, one in said.items() if tombstones.has_row(one.gid)]
    stating = delete.statements_among(tx, set(observations.chunk_numbers(tx, erased).values()))
    going.chunks -= stating
    cut(tx, stating, going, None, set())
    add_derived(tx, going)
    return erase(context, fact_reader, going).counts
