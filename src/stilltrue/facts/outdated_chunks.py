"""Correct chunks' `outdated` flags by the clock, for facts that are stale or that start or end in the future."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from stilltrue.facts.freshness import STALE_THRESHOLD, HalfLives, freshness_score, read_half_lives
from stilltrue.observations import ValuePeriod
from stilltrue.results.search import Chunk, SearchResult
from stilltrue.search.fusion import OUTDATED_PENALTY
from stilltrue.settings import Settings
from stilltrue.store.database import Database, Transaction
from stilltrue.store.facts import facts

AnyChunk = TypeVar("AnyChunk", bound=Chunk)


def facts_by_chunk(tx: Transaction, chunks: Iterable[Chunk]) -> dict[str, list[ValuePeriod]]:
    """Map each chunk's id to the facts that it states or ends. A chunk whose statement was undone maps to []."""
    names = {chunk.id.number: chunk.id for chunk in chunks}
    return {names[number]: periods for number, periods in facts.by_chunks(tx, names).items()}


def refresh_outdated_flags(tx: Transaction, half_lives: HalfLives, chunks: Sequence[AnyChunk]) -> list[AnyChunk]:
    stating = facts_by_chunk(tx, chunks)
    return [
        replace(chunk, outdated=_is_outdated(chunk, stating[chunk.id], half_lives, tx.now))
        if stating.get(chunk.id)
        else chunk
        for chunk in chunks
    ]


def rerank_outdated_hits(database: Database, settings: Settings, result: SearchResult) -> SearchResult:
    with database.read() as tx:
        if not facts.has_facts(tx):
            return result
        refreshed = refresh_outdated_flags(tx, read_half_lives(settings.list()), result.hits)
    pairs = list(zip(result.hits, refreshed, strict=True))
    if all(old.outdated == new.outdated for old, new in pairs):
        return result
    hits = [
        replace(new, score=round(new.score + OUTDATED_PENALTY * (new.outdated - old.outdated), 3)) for old, new in pairs
    ]
    return replace(result, hits=sorted(hits, key=lambda hit: -hit.score))


def _is_outdated(chunk: Chunk, periods: list[ValuePeriod], half_lives: HalfLives, now: int) -> bool:
    unended = [fact for fact in periods if not fact.has_ended(now)]
    if any(fact.start > now or freshness_score(fact, half_lives, now) < STALE_THRESHOLD for fact in unended):
        return True
    ends_later = len(unended) == len(periods) and any(fact.end for fact in periods)
    return chunk.outdated and not ends_later
