"""Find the chunks that have each of a query's terms, as typed or in another form."""

from dataclasses import replace

import numpy as np

from stilltrue.search import bm25, word_forms
from stilltrue.search.bm25 import TermMatches
from stilltrue.search.query import ParsedQuery, QueryTerm
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index import keywords
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.text.identifiers import identifier_parts

# Relative to the word as typed.
_INFLECTED_STRENGTH, _MISREAD_STRENGTH = 0.9, 0.7
# A word in more chunks than this was mostly read rightly, and its few misreadings would not change the ranking.
_MAX_MATCHES_IF_MISREAD = 50


def match_terms(tx: Transaction, catalog: ChunkCatalog, query: ParsedQuery) -> list[TermMatches]:
    return [_with_other_forms(tx, catalog, key, query.languages) for key in query.keys]


def _with_other_forms(
    tx: Transaction, catalog: ChunkCatalog, key: QueryTerm, languages: tuple[str, ...]
) -> TermMatches:
    matches = bm25.find_term_matches(tx, catalog, key)
    if not key.typed or (key.role == "exact" and len(matches.chunks)):
        return matches
    forms = {form for language in languages for form in word_forms.inflections(tx, key.typed.lower(), language)}
    forms = (forms | {" ".join(identifier_parts(key.typed))}) - {"", *key.terms}
    if forms:
        matches = _merge(matches, catalog, forms, keywords.search_any(tx, forms), _INFLECTED_STRENGTH)
    misread = word_forms.misreadings(key.typed) if len(matches.chunks) <= _MAX_MATCHES_IF_MISREAD else set()
    if misread and len(found := keywords.search_any(tx, misread)):
        matches = _merge(matches, catalog, misread, chunks.filter_read_by_ocr(tx, found), _MISREAD_STRENGTH)
    return matches


def _merge(
    matches: TermMatches, catalog: ChunkCatalog, forms: set[str], found: ChunkIdArray, strength: float
) -> TermMatches:
    """Add the chunks that have the term only in one of these forms."""
    added = np.setdiff1d(found[catalog.visible[found]], matches.chunks)
    if not len(added):
        return matches
    numbers = np.concatenate([matches.chunks, added])
    strengths = np.concatenate([matches.strengths, strength * bm25.strengths(catalog, added, np.float32(1))])
    order, idf = np.argsort(numbers), bm25.rarity_of(len(numbers), catalog.count)
    return replace(matches, idf=idf, chunks=numbers[order], strengths=strengths[order], forms=(*matches.forms, *forms))
