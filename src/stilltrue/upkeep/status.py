"""`status`: what is stored, and how it is protected."""

from importlib.metadata import version
from typing import Any

from stilltrue.clock import from_micros
from stilltrue.context import Context
from stilltrue.errors import EmbedderError
from stilltrue.models.chat import ModelError
from stilltrue.models.providers import catalog
from stilltrue.results.adding import Watch
from stilltrue.results.answers import Usage
from stilltrue.results.upkeep import Status
from stilltrue.store import chats, health, keys, vacuum, watches
from stilltrue.store.facts import facts
from stilltrue.store.index import vectors
from stilltrue.store.logs import token_usage
from stilltrue.store.watches import Stored
from stilltrue.text.formatting import counted

_OVERDUE = 600 * 10**6


def status(context: Context, feature_fields: dict[str, Any], feature_notes: list[str]) -> Status:
    """Report on the core, and add what the features report of themselves."""
    database, settings = context.database, context.settings
    notes, model = list(feature_notes), None
    try:
        if choice := catalog.chosen(settings):
            model = f"{choice.provider}:{choice.name}"
    except ModelError as error:
        notes.append(str(error))
    with database.read() as tx:
        contents, space, waiting = health.contents(tx), vectors.space(tx), vectors.count_waiting(tx)
        held, hit_rate = facts.count_open(tx), chats.hit_rate(tx)
        spent = sum(token_usage.by_model(tx).values(), Usage())
        stored = watches.listing(tx)
        watched = [watches.shown(tx, watch) for watch in stored]
        notes += _of_watches(stored, watched, tx.now)
        if vacuum.is_due(tx):
            notes.append("An erasure was cut short, and may have left traces. Run `stilltrue reindex --missing`.")
        try:
            if contents.chunks_by_scope:
                context.embedding.for_search(tx)
            if waiting:
                notes.append(
                    f"{counted(waiting, 'chunk')} to embed. If no import is running, run `stilltrue reindex --missing`."
                )
        except EmbedderError as error:
            notes.append(f"Search is by keyword only. {error}")
    zone, keeping = database.clock.zone, keys.keeping(database.home)
    return Status(
        version=version("stilltrue"),
        home=str(database.home),
        scope=database.scope,
        documents=contents.documents,
        chunks=sum(contents.chunks_by_scope.values()),
        facts=held,
        prefetch_hit_rate=hit_rate,
        unembedded=waiting,
        scopes=contents.chunks_by_scope,
        earliest=None if contents.earliest is None else from_micros(contents.earliest, zone),
        latest=None if contents.latest is None else from_micros(contents.latest, zone),
        bytes=database.size(),
        embedder=space.model if space else None,
        model=model,
        usage=spent,
        key=keeping,
        protection=keys.PROTECTION[keeping],
        outbound_requests=contents.outbound_requests,
        watches=watched,
        notes=notes,
        **feature_fields,
    )


def _of_watches(stored: list[Stored], watched: list[Watch], now: int) -> list[str]:
    notes = []
    for row, watch in zip(stored, watched, strict=True):
        if watch.error:
            notes.append(
                f"{watch.id} is failing, {counted(watch.failures, 'time')} so far. {watch.location}: {watch.error}"
            )
        elif faults := row.seen.get("faults"):
            notes.append(
                f"{watch.id} skips {counted(faults, 'part')} of {watch.location}. `stilltrue watch --once` says why."
            )
    if any(row.due < now - _OVERDUE for row in stored):
        notes.append(
            "Watches are overdue, so nothing seems to be running them. Run `stilltrue watch` or `stilltrue serve`."
        )
    return notes
