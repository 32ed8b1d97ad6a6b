"""Corrects the `outdated` mark of chunks by the clock: for facts that are stale, or that start or end later."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from stilltrue.facts.freshness import STALE, HalfLives, freshness, half_lives
from stilltrue.observations import ValuePeriod
from stilltrue.results.search import Chunk, SearchResult
from stilltrue.search.fusion import OUTDATED
from stilltrue.settings import Settings
from stilltrue.store.database import Database, Transaction
from stilltrue.store.facts import facts

AnyChunk = TypeVar("AnyChunk", bound=Chunk)


def behind(tx: Transaction, chunks: Iterable[Chunk]) -> dict[str, list[ValuePeriod]]:
    """By a chunk's id, the facts that it states or ends. One that was undone is listed with none."""
    names = {chunk.id.number: chunk.id for chunk in chunks}
    return {names[number]: held for number, held in facts.on_chunks(tx, names).items()}


def marked(tx: Transaction, lives: HalfLives, chunks: Sequence[AnyChunk]) -> list[AnyChunk]:
    stating = behind(tx, chunks)
    return [
        replace(chunk, outdated=_is_outdated(chunk, held, lives, tx.now)) if (held := stating.get(chunk.id)) else chunk
        for chunk in chunks
    ]


def in_search(database: Database, settings: Settings, result: SearchResult) -> SearchResult:
    with database.read() as tx:
        if not facts.exist(tx):
            return result
        pairs = list(zip(result.hits, marked(tx, half_lives(settings.list()), result.hits), strict=True))
    if all(old.outdated == new.outdated for old, new in pairs):
        return result
    hits = [replace(new, score=round(new.score + OUTDATED * (new.outdated - old.outdated), 3)) for old, new in pairs]
    return replace(result, hits=sorted(hits, key=lambda hit: -hit.score))


def _is_outdated(chunk: Chunk, held: list[ValuePeriod], lives: HalfLives, now: int) -> bool:
    unended = [fact for fact in held if not fact.has_ended(now)]
    if any(fact.start > now or freshness(fact, lives, now) < STALE for fact in unended):
        return True
    ends_later = len(unended) == len(held) and any(fact.end for fact in held)
    return chunk.outdated and not ends_later
