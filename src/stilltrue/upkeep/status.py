"""Build the report of `status`: what is stored, how it is protected, and what needs attention."""

from importlib.metadata import version
from typing import Any

from stilltrue.clock import from_micros
from stilltrue.context import Context
from stilltrue.errors import EmbedderError
from stilltrue.messages import user_message
from stilltrue.models.chat import ModelError
from stilltrue.models.providers import catalog
from stilltrue.results.answers import TokenUsage
from stilltrue.results.ingest import Watch
from stilltrue.results.upkeep import MemoryStatus
from stilltrue.search.multilingual_index import backlog_notes
from stilltrue.store import chats, vacuum, watches
from stilltrue.store.database_file import health, keys
from stilltrue.store.facts import facts
from stilltrue.store.index import vectors
from stilltrue.store.logs import token_usage
from stilltrue.store.watches import WatchRow
from stilltrue.text.formatting import format_count

_OVERDUE_MICROS = 600 * 10**6


def build_status(context: Context, feature_fields: dict[str, Any], feature_notes: list[str]) -> MemoryStatus:
    """Report on the core, and add the fields and notes that features such as sync supply."""
    database, settings = context.database, context.settings
    notes, model = list(feature_notes), None
    try:
        if choice := catalog.configured_model(settings):
            model = f"{choice.provider}:{choice.name}"
    except ModelError as error:
        notes.append(str(error))
    with database.read() as tx:
        contents = health.database_stats(tx)
        space, unembedded = vectors.get_embedding_space(tx), vectors.count_queued(tx)
        fact_count, hit_rate = facts.count_open(tx), chats.prefetch_hit_rate(tx)
        usage = sum(token_usage.by_model(tx).values(), TokenUsage())
        watch_rows = watches.list_watches(tx)
        watch_results = [watches.to_watch_result(tx, watch) for watch in watch_rows]
        notes += _watch_warnings(watch_rows, watch_results, tx.now)
        if vacuum.is_due(tx):
            notes.append("An erasure was cut short, and may have left traces. Run `stilltrue reindex --missing`.")
        try:
            if contents.chunks_by_scope:
                context.embedding.query_embedder(tx)
            if unembedded:
                problem = f"{format_count(unembedded, 'passage')} cannot be searched by meaning yet."
                notes.append(user_message("embedding_pending", problem=problem))
            if context.embedding.has_multilingual_vectors(tx):
                notes += backlog_notes(tx)
        except EmbedderError as error:
            notes.append(f"Search is by keyword only. {error}")
    zone, storage_mode = database.clock.zone, keys.storage_mode(database.home)
    return MemoryStatus(
        version=version("stilltrue"),
        home=str(database.home),
        scope=database.scope,
        documents=contents.documents,
        chunks=sum(contents.chunks_by_scope.values()),
        facts=fact_count,
        prefetch_hit_rate=hit_rate,
        unembedded=unembedded,
        scopes=contents.chunks_by_scope,
        earliest=None if contents.earliest is None else from_micros(contents.earliest, zone),
        latest=None if contents.latest is None else from_micros(contents.latest, zone),
        bytes=database.size(),
        embedder=space.model if space else None,
        model=model,
        usage=usage,
        key=storage_mode,
        protection=keys.describe_protection(storage_mode),
        outbound_requests=contents.outbound_requests,
        watches=watch_results,
        notes=notes,
        **feature_fields,
    )


def _watch_warnings(watch_rows: list[WatchRow], watch_results: list[Watch], now: int) -> list[str]:
    notes = []
    for row, watch in zip(watch_rows, watch_results, strict=True):
        if watch.error:
            times = format_count(watch.failures, "time")
            notes.append(f"The watch on {watch.location} is failing, {times} so far. {watch.error}")
        elif faults := row.seen.get("faults"):
            parts = format_count(faults, "part")
            notes.append(f"The watch on {watch.location} skips {parts} of it. `stilltrue watch --once` says why.")
    if any(row.due < now - _OVERDUE_MICROS for row in watch_rows):
        notes.append(
            "Watches are overdue, so nothing seems to be running them. Run `stilltrue watch` or `stilltrue serve`."
        )
    return notes
