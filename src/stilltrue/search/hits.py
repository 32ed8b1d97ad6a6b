"""Turn ranked chunk numbers into hits: exact matches first, duplicates merged, and no document dominating."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from stilltrue.results.search import Chunk, DuplicateChunk, SearchHit
from stilltrue.search.duplicates import ComparableChunk
from stilltrue.search.fusion import exact_match_weight
from stilltrue.search.query import ParsedQuery
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.index.vectors import FloatArray
from stilltrue.text.terms import fold_text

# Subtracted from a chunk's score once for each better chunk of the same document.
SAME_DOCUMENT_PENALTY = 1.5
# Among duplicates within this of the best score, show the one nearest to now, since a calendar has future copies.
_DUPLICATE_SCORE_TOLERANCE = 1.0
_EXTRA_ROWS = 5
_LITERAL_ROWS = 100
# Copies score alike, so a chunk is compared only with this many hits above it.
_MAX_COMPARED = 30


@dataclass
class _DuplicateGroup:
    matcher: ComparableChunk
    members: list[tuple[float, Chunk]]


def diversify_by_document(scores: FloatArray, documents: ChunkIdArray) -> FloatArray:
    """Penalise repeated documents. `scores` must be in descending order."""
    by_document = np.argsort(documents, kind="stable")
    grouped = documents[by_document]
    better = np.empty(len(scores), np.float32)
    better[by_document] = np.arange(len(scores)) - np.searchsorted(grouped, grouped)
    return scores - SAME_DOCUMENT_PENALTY * better


def build_hits(
    tx: Transaction,
    query: ParsedQuery,
    ranked: ChunkIdArray,
    scores: FloatArray,
    wanted: int,
    masked: Mapping[int, Chunk],
) -> tuple[list[SearchHit], bool]:
    """Return up to `wanted` hits, and whether the ranking ran out while more hits or duplicates were still coming.

    A chunk in `masked` is matched and compared by its masked text.
    """
    query_terms = frozenset(term for key in query.keys for term in key.terms)
    groups: list[_DuplicateGroup] = []
    start, size = 0, wanted + (_LITERAL_ROWS if query.literals else _EXTRA_ROWS)
    needs_more = True
    while needs_more and start < len(ranked):
        page = dict(zip(ranked[start : start + size].tolist(), scores[start : start + size].tolist(), strict=True))
        rows = chunks.fetch(tx, list(page))
        visible = {n: masked.get(n, chunk) for n, chunk in rows.items()}
        scored = [(score + _literal_bonus(query, visible[n]), n) for n, score in page.items() if n in rows]
        copies = 0
        for score, number in sorted(scored, key=lambda entry: -entry[0]):
            chunk, matcher = rows[number], ComparableChunk(visible[number])
            recent = reversed(groups[-_MAX_COMPARED:])
            if group := next((group for group in recent if matcher.is_duplicate_of(group.matcher, query_terms)), None):
                group.members.append((score, chunk))
                copies += 1
            elif len(groups) < wanted:
                groups.append(_DuplicateGroup(matcher, [(score, chunk)]))
        # While most of a page is duplicates, read on to count them all.
        needs_more = len(groups) < wanted or copies > len(page) // 2
        start, size = start + size, size * 2
    return [_hit_from_group(group, tx.clock.now()) for group in groups], needs_more


def _literal_bonus(query: ParsedQuery, chunk: Chunk) -> float:
    """Reward literals that appear letter for letter, since the index cannot tell "zoom.us" from "zoom us"."""
    if not query.literals:
        return 0.0
    text = " ".join(fold_text(f"{chunk.text} {chunk.title or ''} {chunk.url or ''}").split())
    return exact_match_weight(query) / 2 * sum(_contains_literal(text, literal) for literal in query.literals)


def _contains_literal(text: str, literal: str) -> bool:
    at = text.find(literal)
    while at >= 0:
        around = text[at - 1 : at] + text[at + len(literal) : at + len(literal) + 1]
        if not any(letter.isascii() and (letter.isalnum() or letter == "_") for letter in around):
            return True
        at = text.find(literal, at + 1)
    return False


def _hit_from_group(group: _DuplicateGroup, now: datetime) -> SearchHit:
    best = group.members[0][0]
    as_good = [chunk for score, chunk in group.members if score >= best - _DUPLICATE_SCORE_TOLERANCE]
    shown = min(as_good, key=lambda chunk: abs(chunk.time - now))
    others = sorted((chunk for _, chunk in group.members if chunk is not shown), key=lambda chunk: chunk.time)
    copies = [DuplicateChunk(chunk.id, chunk.time, chunk.ref) for chunk in others]
    return SearchHit(**vars(shown), score=round(best, 3), copies=copies)
