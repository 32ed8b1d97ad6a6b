"""Marks the chunks behind stale facts. Staleness depends on the clock, so the index cannot hold it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from stilltrue.facts.freshness import STALE, HalfLives, freshness, half_lives
from stilltrue.recall.fusion import OUTDATED
from stilltrue.results import Chunk, SearchResult
from stilltrue.settings import Settings
from stilltrue.store import facts
from stilltrue.store.chunks import number_of
from stilltrue.store.database import Database, Transaction

AnyChunk = TypeVar("AnyChunk", bound=Chunk)


def marked(tx: Transaction, lives: HalfLives, chunks: Sequence[AnyChunk]) -> list[AnyChunk]:
    behind = facts.on_chunks(tx, [number_of(chunk.id, "chunk") for chunk in chunks])
    stale = {
        f"chunk_{number}"
        for number, held in behind.items()
        if any(fact.end is None and freshness(fact, lives, tx.now) < STALE for fact in held)
    }
    return [replace(chunk, outdated=True) if chunk.id in stale else chunk for chunk in chunks]


def in_search(database: Database, settings: Settings, result: SearchResult) -> SearchResult:
    with database.read() as tx:
        if not facts.exist(tx):
            return result
        pairs = list(zip(result.hits, marked(tx, half_lives(settings.list()), result.hits), strict=True))
    if all(old.outdated == new.outdated for old, new in pairs):
        return result
    hits = [
        new if old.outdated == new.outdated else replace(new, score=round(new.score + OUTDATED, 3))
        for old, new in pairs
    ]
    return replace(result, hits=sorted(hits, key=lambda hit: -hit.score))
