"""Routes that search, count activity and open a citation."""

import os
from dataclasses import dataclass, replace
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response

from stilltrue.results.facts import ChunkDetails
from stilltrue.results.search import ActivityHistogram, SearchHit, SearchResult
from stilltrue.search.highlights import highlight_spans
from stilltrue.server.context import MemoryDep
from stilltrue.server.responses import json_response

router = APIRouter(tags=["Recall"])
# Searches have threads of their own, so that writers waiting for an import cannot use up every thread. More
# threads than cores would gain nothing.
_SEARCHES = CapacityLimiter((os.cpu_count() or 1) + 1)


@dataclass(frozen=True)
class HighlightedHit(SearchHit):
    highlights: list[tuple[int, int]]


@dataclass(frozen=True)
class HighlightedSearchResult(SearchResult):
    """The result of a search with `highlight`."""

    hits: list[HighlightedHit]  # type: ignore[assignment]


@router.get("/search", response_model=SearchResult | HighlightedSearchResult)
async def search(
    memory: MemoryDep,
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

    def run_search() -> Response:
        result = memory.search(q, limit, since, until, app, author=author, source=source, scope=scope)
        if not highlight:
            return json_response(result)
        words = q.replace(result.range.phrase, " ") if result.range else q
        hits = [HighlightedHit(**vars(hit), highlights=highlight_spans(words, hit.text)) for hit in result.hits]
        return json_response(replace(result, hits=[*hits]))

    return await to_thread.run_sync(run_search, limiter=_SEARCHES)


@router.get("/activity", response_model=ActivityHistogram)
def activity(
    memory: MemoryDep,
    since: str | None = None,
    until: str | None = None,
    app: str | None = None,
    author: str | None = None,
    scope: str | None = None,
) -> Response:
    """Count chunks over time."""
    return json_response(memory.activity(since, until, app, author=author, scope=scope))


@router.get("/show/{id}", response_model=ChunkDetails)
def show(memory: MemoryDep, id: str, neighbours: int = 2) -> Response:
    """Open a citation: a chunk with its neighbours, or a fact."""
    return json_response(memory.show(id, neighbours=neighbours))
