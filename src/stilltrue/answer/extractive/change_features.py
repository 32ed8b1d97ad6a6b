"""Features that measure how closely a later passage is related to the passage that it may change.

The reader is good at telling that a passage changes something, and poor at telling what. These features say whether the
topic is the same: by meaning, by rare words, by the kind and size of the value, and by whether another passage fits
better.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.search import bm25
from stilltrue.search.query import QueryTerm
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.search.successor_chunks import SearchState, unit_vectors
from stilltrue.search.vector_search import VectorScan
from stilltrue.store.database import Transaction
from stilltrue.store.index.vectors import FloatArray
from stilltrue.text import value_kinds
from stilltrue.text.terms import content_terms
from stilltrue.text.value_kinds import NUMERIC_KINDS, ValueKind, value_kind_flags, value_words

DEFAULT_FEATURES = dict.fromkeys(
    (
        *("is_measured", "to_anchor", "same_thread", "rarest_shared", "shared_rarity", "value_likeness"),
        *("same_form", "other_form", "size_likeness", "names_old_value", "log_better_anchors", "anchor_lead"),
        *("has_value_beside", "fits_value_beside"),
    ),
    0.0,
)
# Below both of these a passage is not a change however related it is, and measuring costs a scan of all vectors.
_MIN_EVIDENCE, _MIN_SUCCESSION = -5.0, 0.03
_MAX_SHARED, _RIVALS = 4, 6
_DAY = 86_400 * 10**6


def add_features(tx: Transaction, found: DetailedSearchResult, candidates: Sequence[AnswerCandidate]) -> None:
    """Set `link_features` on each candidate that could be a change of its anchor."""
    scene, embedder = found.state, found.embedder
    pairs = [
        (c, c.anchor)
        for c in candidates
        if c.anchor and (c.best_reading.evidence >= _MIN_EVIDENCE or c.p_successor >= _MIN_SUCCESSION)
    ]
    if not (pairs and scene and embedder):
        return
    numbers = {candidate: candidate.chunk.id.number for pair in pairs for candidate in pair}
    embedded, rows = unit_vectors(tx, np.unique(list(numbers.values())), len(scene.question), scene.masked_vectors)
    vectors = dict(zip(embedded.tolist(), rows, strict=True))
    # A provider's embedder would be sent the values, and would take a request to answer.
    values = list(dict.fromkeys(candidate.value for candidate in numbers)) if embedder.folder else []
    meanings = dict(zip(values, embedder.embed(values), strict=True)) if values else {}
    threads, asked = scene.catalog.columns["thread"], {term for key in found.query.keys for term in key.terms}

    @cache
    def rarity(term: str) -> float:
        """Return from 0 for a term that is everywhere, to 1 for a term that only two chunks have."""
        matches = bm25.find_term_matches(tx, scene.catalog, QueryTerm((term,), "word"))
        return matches.idf / math.log1p(scene.catalog.count / 2)

    for later, anchor in pairs:
        if numbers[later] not in vectors or numbers[anchor] not in vectors:
            continue
        vector, to_anchor = vectors[numbers[later]], float(vectors[numbers[later]] @ vectors[numbers[anchor]])
        shared = content_terms(later.passage.text) & (content_terms(anchor.passage.text) | asked)
        rarities = [rarity(term) for term in sorted(shared, key=lambda term: (-len(term), term))[:_MAX_SHARED]]
        rivals = _rival_anchors(tx, scene, vector, numbers[later], numbers[anchor])
        later.link_features = {
            "is_measured": 1,
            "to_anchor": to_anchor,
            "same_thread": threads[numbers[later]] == threads[numbers[anchor]],
            "rarest_shared": max(rarities, default=0),
            "shared_rarity": sum(rarities),
            "value_likeness": float(meanings[later.value] @ meanings[anchor.value]) if meanings else 0.4,
            **_value_features(later, anchor),
            "log_better_anchors": math.log1p(int((rivals > to_anchor).sum())),
            "anchor_lead": to_anchor - float(rivals.max(initial=0)),
        }


def _rival_anchors(tx: Transaction, scene: SearchState, vector: FloatArray, later: int, anchor: int) -> FloatArray:
    """Return the cosines of the nearest other earlier chunks, which the later chunk might change instead."""
    times = scene.catalog.columns["time"]
    earlier = scene.allowed & (times < times[later] - _DAY)
    earlier[anchor] = False
    scan = VectorScan(scene.bits, vector, earlier)
    return scan.cosines(tx, scan.shortlist(earlier, _RIVALS))[1]


def _value_features(later: AnswerCandidate, anchor: AnswerCandidate) -> dict[str, float]:
    old, new = (value_kind_flags(f"is {candidate.value}") for candidate in (anchor, later))
    others = value_kinds.find_values(_without_value(anchor))
    same_kind = [value for value, kind in others.items() if kind & new & ~ValueKind.NAME]
    likeness = value_kinds.magnitude_similarity(anchor.value, later.value)
    fits = (value_kinds.magnitude_similarity(value, later.value) - likeness for value in same_kind)
    old_words = value_words(anchor.value)
    telling_words = {word for word in old_words if word[0].isdigit()} or old_words
    return {
        "same_form": bool(old and old == new),
        "other_form": bool(old & ~ValueKind.NAME and not (old & new or (old & NUMERIC_KINDS and new & NUMERIC_KINDS))),
        "size_likeness": likeness,
        # The anchor may state a deposit beside the rent, and the change may be of that.
        "has_value_beside": bool(same_kind),
        "fits_value_beside": max(fits, default=0),
        "names_old_value": len(telling_words & value_words(_without_value(later))) / (len(telling_words) or 1),
    }


def _without_value(candidate: AnswerCandidate) -> str:
    return f"{candidate.passage.text[: candidate.best_span.start]} {candidate.passage.text[candidate.best_span.end :]}"
