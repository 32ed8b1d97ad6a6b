"""Searching, the timeline, and opening a citation."""

import os
from dataclasses import dataclass
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response

from stilltrue.results.facts import Shown
from stilltrue.results.search import Activity, Hit, SearchResult
from stilltrue.search.highlights import highlights
from stilltrue.server.context import Opened
from stilltrue.server.responses import reply

router = APIRouter(tags=["Recall"])
# Searches have threads of their own, so that writers who wait for an import never take them all. More of them than
# cores would only take turns.
_SEARCHES = CapacityLimiter((os.cpu_count() or 1) + 1)


@dataclass(frozen=True)
class MarkedHit(Hit):
    highlights: list[tuple[int, int]]


@router.get("/search", response_model=SearchResult)
async def search(
    memory: Opened,
    q: str = "",
    limit: int = 10,
    since: str | None = None,
    until: str | None = None,
    app: str | None = None,
    author: str | None = None,
    source: str | None = None,
    scope: str | None = None,
    highlight: Annotated[bool, Query(description="Give each hit `highlights`: spans, in code points.")] = False,
) -> Response:
    """Find chunks by keyword and meaning. With filters and no words, list them, newest first."""

    def searching() -> Response:
        result = memory.search(q, limit, since, until, app, author=author, source=source, scope=scope)
        if not highlight:
            return reply(result)
        words = q.replace(result.range.phrase, " ") if result.range else q
        hits = [MarkedHit(**vars(hit), highlights=highlights(words, hit.text)) for hit in result.hits]
        return reply(vars(result) | {"hits": hits})

    return await to_thread.run_sync(searching, limiter=_SEARCHES)


@router.get("/activity", response_model=Activity)
def activity(
    memory: Opened,
    since: str | None = None,
    until: str | None = None,
    app: str | None = None,
    author: str | None = None,
    scope: str | None = None,
) -> Response:
    """Count chunks over time."""
    return reply(memory.activity(since, until, app, author=author, scope=scope))


@router.get("/show/{id}", response_model=Shown)
def show(memory: Opened, id: str, neighbours: int = 2) -> Response:
    """Open a citation: a chunk with its neighbours, or a fact."""
    return reply(memory.show(id, neighbours=neighbours))
