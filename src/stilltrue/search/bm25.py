"""Look up a query's terms in the keyword index, and score the matches with BM25."""

import math
from dataclasses import dataclass

import numpy as np

from stilltrue.search.query import QueryTerm
from stilltrue.store.database import Transaction
from stilltrue.store.index import keywords
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.store.index.vectors import FloatArray

K1 = 0.9
B = 0.4
# The weight of a word in the title, heading or URL, relative to a word in the text.
TITLE_MATCH_WEIGHT = 0.5
# Counting a word's occurrences takes three times as long as listing its chunks. A word that is in more
# chunks than this weighs little, and counts once in each.
_MAX_COUNTED = 5000


@dataclass(frozen=True)
class TermMatches:
    """The chunks that contain one query term. `idf` is the term's inverse document frequency."""

    key: QueryTerm
    idf: float
    chunks: ChunkIdArray
    """Sorted by number."""
    strengths: FloatArray
    """1 for one occurrence in a chunk of average length."""
    forms: tuple[str, ...] = ()
    """The other forms of the term that count as it, such as its inflections."""

    def is_among(self, terms: str) -> bool:
        """Return whether the term is among these index terms, which have spaces between and around them."""
        return any(f" {form} " in terms for form in (" ".join(self.key.terms), *self.forms))

    def strengths_for(self, chunks: ChunkIdArray) -> FloatArray:
        return values_for_chunks(self.chunks, self.strengths, chunks)


def values_for_chunks(chunks: ChunkIdArray, values: FloatArray, wanted: ChunkIdArray) -> FloatArray:
    """Look up each `wanted` chunk's value, or 0 if it is absent. `chunks` must be sorted."""
    if not len(chunks):
        return np.zeros(wanted.shape, np.float32)
    at = chunks.searchsorted(wanted)
    found: FloatArray = values.take(at, mode="clip") * (chunks.take(at, mode="clip") == wanted)
    return found


def rarity_of(matched: int, total: int) -> float:
    return math.log1p((total - matched + 0.5) / (matched + 0.5))


def find_term_matches(tx: Transaction, catalog: ChunkCatalog, key: QueryTerm) -> TermMatches:
    is_word, is_small = len(key.terms) == 1, catalog.count <= _MAX_COUNTED
    if not (is_word and is_small):
        found = keywords.search_phrase(tx, key.terms)
        in_context = np.zeros(len(found), bool)
    if is_word and (is_small or len(found) <= _MAX_COUNTED):
        found, in_context = keywords.occurrences(tx, key.terms[0])
    is_visible = catalog.visible[found]
    found, amounts = found[is_visible], np.where(in_context[is_visible], np.float32(TITLE_MATCH_WEIGHT), np.float32(1))
    is_first = np.ones(len(found), bool)
    np.not_equal(found[1:], found[:-1], out=is_first[1:])
    firsts = np.flatnonzero(is_first)
    chunks, counts = found[firsts], np.add.reduceat(amounts, firsts) if len(found) else amounts
    return TermMatches(key, rarity_of(len(chunks), catalog.count), chunks, strengths(catalog, chunks, counts))


def strengths(catalog: ChunkCatalog, chunks: ChunkIdArray, counts: FloatArray | np.float32) -> FloatArray:
    lengths = catalog.columns["length"][chunks].astype(np.float32) / np.float32(catalog.mean_length)
    found: FloatArray = counts * (K1 + 1) / (counts + K1 * (1 - B + B * lengths))
    return found
