"""From ranked chunk numbers to the hits that are shown: exact matches first, copies folded, no crowding."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from stilltrue.results.search import Chunk, Copy, Hit
from stilltrue.search.duplicates import Likeness
from stilltrue.search.fusion import exact_weight
from stilltrue.search.query import Query
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import Ids
from stilltrue.store.index.vectors import Floats
from stilltrue.text.terms import fold

# What a chunk loses for each better one of its document.
CROWDING = 1.5
# Of copies that score within this of the best, the one nearest to now is shown: a calendar has future ones.
_AS_GOOD = 1.0
_EXTRA_ROWS = 5
_LITERAL_ROWS = 100
# Copies score alike, so a chunk is compared only with this many hits above it.
_COMPARED = 30


@dataclass
class _Group:
    likeness: Likeness
    members: list[tuple[float, Chunk]]


def spread(scores: Floats, documents: Ids) -> Floats:
    """For scores in descending order."""
    by_document = np.argsort(documents, kind="stable")
    grouped = documents[by_document]
    better = np.empty(len(scores), np.float32)
    better[by_document] = np.arange(len(scores)) - np.searchsorted(grouped, grouped)
    return scores - CROWDING * better


def gather(
    tx: Transaction, query: Query, ranked: Ids, scores: Floats, wanted: int, masked: Mapping[int, Chunk]
) -> tuple[list[Hit], bool]:
    """Up to `wanted` hits, and whether the ranking ran out while more hits or copies were still coming.

    A chunk that is in `masked` is matched and compared by the text that it has there.
    """
    asked = frozenset(term for key in query.keys for term in key.terms)
    groups: list[_Group] = []
    start, size = 0, wanted + (_LITERAL_ROWS if query.literals else _EXTRA_ROWS)
    hungry = True
    while hungry and start < len(ranked):
        page = dict(zip(ranked[start : start + size].tolist(), scores[start : start + size].tolist(), strict=True))
        rows = chunks.fetch(tx, list(page))
        seen = {n: masked.get(n, chunk) for n, chunk in rows.items()}
        scored = [(score + _literal_bonus(query, seen[n]), n) for n, score in page.items() if n in rows]
        copies = 0
        for score, number in sorted(scored, key=lambda entry: -entry[0]):
            chunk, likeness = rows[number], Likeness(seen[number])
            if group := next(
                (g for g in groups[: -_COMPARED - 1 : -1] if likeness.is_copy_of(g.likeness, asked)), None
            ):
                group.members.append((score, chunk))
                copies += 1
            elif len(groups) < wanted:
                groups.append(_Group(likeness, [(score, chunk)]))
        # While most of a page is copies, the count of them is not yet known.
        hungry = len(groups) < wanted or copies > len(page) // 2
        start, size = start + size, size * 2
    return [_hit(group, tx.clock.now()) for group in groups], hungry


def _literal_bonus(query: Query, chunk: Chunk) -> float:
    """The index does not tell "zoom.us" from "zoom us". The text does."""
    if not query.literals:
        return 0.0
    text = " ".join(fold(f"{chunk.text} {chunk.title or ''} {chunk.url or ''}").split())
    return exact_weight(query) / 2 * sum(_has(text, literal) for literal in query.literals)


def _has(text: str, literal: str) -> bool:
    at = text.find(literal)
    while at >= 0:
        around = text[at - 1 : at] + text[at + len(literal) : at + len(literal) + 1]
        if not any(letter.isascii() and (letter.isalnum() or letter == "_") for letter in around):
            return True
        at = text.find(literal, at + 1)
    return False


def _hit(group: _Group, now: datetime) -> Hit:
    best = group.members[0][0]
    as_good = [chunk for score, chunk in group.members if score >= best - _AS_GOOD]
    shown = min(as_good, key=lambda chunk: abs(chunk.time - now))
    others = sorted((chunk for _, chunk in group.members if chunk is not shown), key=lambda chunk: chunk.time)
    return Hit(**vars(shown), score=round(best, 3), copies=[Copy(chunk.id, chunk.time, chunk.ref) for chunk in others])
