"""Select the few hundred chunks that are worth scoring."""

import re
from functools import reduce

import numpy as np

from stilltrue.observations import OSM_SOURCE
from stilltrue.search.bm25 import TermMatches, find_term_matches
from stilltrue.search.fusion import TERM_ROLE_WEIGHTS, CandidateChunks, in_period_mask, keyword_coverage
from stilltrue.search.multilingual_scan import MultilingualScan
from stilltrue.search.query import ParsedQuery, TermRole
from stilltrue.search.vector_search import VectorScan
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.store.index.vectors import FloatArray

# The neighbours of this many of the best candidates become candidates too.
_WITH_NEIGHBOURS = 30


def select_candidates(
    tx: Transaction,
    query: ParsedQuery,
    matches: list[TermMatches],
    scan: VectorScan | MultilingualScan | None,
    catalog: ChunkCatalog,
    allowed: BoolArray,
    depth: int,
) -> tuple[CandidateChunks, bool]:
    """Return the best chunks by keyword and by meaning with their neighbours, and whether `depth` cut any off."""
    columns = catalog.columns
    matched, strengths = _keyword_scores(matches, len(allowed))
    chosen = np.zeros(len(allowed), bool)

    def choose_within(mask: BoolArray) -> None:
        passing = mask[matched]
        chosen[_top(matched[passing], strengths[passing], depth)] = True
        if scan:
            chosen[scan.shortlist(mask, depth)] = True

    # A named period, author or app gets its own quota, or its chunks could be cut before their bonus counts.
    for mask in (allowed, *_preferred_masks(query, catalog, allowed)):
        choose_within(mask)
    if places := catalog.labels_of_apps([OSM_SOURCE]):  # A town's cafés would fill the depth by themselves.
        choose_within(allowed & ~catalog.label_mask("app", places))
    chunks = np.flatnonzero(chosen)
    documents, counts = np.unique(columns["document"][chunks], return_counts=True)
    if len(chunks) >= depth and counts.max() > depth // 2:
        choose_within(allowed & (columns["document"] != documents[counts.argmax()]))
        chunks = np.flatnonzero(chosen)

    cosines = _cosines(tx, scan, chunks)
    best = _top(chunks, np.nan_to_num(cosines) + keyword_coverage(matches, chunks), _WITH_NEIGHBOURS)
    following = columns["next"][best]
    neighbours = np.concatenate([columns["previous"][best], following, columns["next"].take(following, mode="clip")])
    neighbours = neighbours[neighbours < len(allowed)]
    neighbours = np.unique(neighbours[allowed[neighbours] & ~chosen[neighbours]])
    combined, cosines = np.concatenate([chunks, neighbours]), np.concatenate([cosines, _cosines(tx, scan, neighbours)])
    order = np.argsort(combined)
    pool = CandidateChunks(combined[order], np.nan_to_num(cosines[order]), ~np.isnan(cosines[order]))
    return pool, depth <= len(chunks) < int(np.count_nonzero(allowed))


def list_without_subject(
    tx: Transaction, query: ParsedQuery, catalog: ChunkCatalog, allowed: BoolArray, is_filtered: bool
) -> ChunkIdArray | None:
    """List the chunks for a query with no subject ("Ana yesterday"), newest first. Return `None` if there are none."""
    preferred = _preferred_masks(query, catalog, allowed)
    if not preferred and (query.keys or not is_filtered):
        return None
    columns = catalog.columns

    def mentioning(role: TermRole) -> BoolArray:
        mask = np.zeros(len(allowed), bool)
        if found := [find_term_matches(tx, catalog, key).chunks for key in query.keys if key.role == role]:
            mask[reduce(np.intersect1d, found)] = True
        return mask & allowed

    def newest_first(mask: BoolArray) -> ChunkIdArray:
        """Sort newest first, with outdated chunks last."""
        chunks = np.flatnonzero(mask)
        newest = chunks, -columns["document"][chunks].astype(np.int64), -columns["time"][chunks]
        return chunks[np.lexsort((*newest, columns["outdated"][chunks]))]

    mentions_name = mentioning("name") & (preferred[0] if query.period else allowed)
    wanted = (preferred[-1] if preferred else allowed) | mentions_name
    listed = newest_first(wanted)
    # "May 2022" means the same whenever it is written, unlike "yesterday", so also list chunks that mention it.
    if len(listed) and query.period and re.search(r"\d{4}", query.period.phrase):
        listed = np.concatenate([listed, newest_first(mentioning("date") & ~wanted)])
    return listed if len(listed) else None


def _preferred_masks(query: ParsedQuery, catalog: ChunkCatalog, allowed: BoolArray) -> list[BoolArray]:
    """Return a mask for the named period, and then a mask narrowed further to the named author and app."""
    masks = [allowed & in_period_mask(query, catalog.columns["time"])] if query.period else []
    authors = query.authors or (query.user and {0, *query.user})
    if authors or query.apps:
        mask = masks[0] if masks else allowed
        if authors:
            mask = mask & catalog.label_mask("author", authors)
        if query.apps:
            mask = mask & catalog.label_mask("app", query.apps)
        masks.append(mask)
    return masks


def _keyword_scores(matches: list[TermMatches], size: int) -> tuple[ChunkIdArray, FloatArray]:
    scores = np.zeros(size, np.float32)
    for term in matches:
        # An exact match must be a candidate, however the rest of the question scores.
        weight = 100.0 if term.key.role == "exact" else TERM_ROLE_WEIGHTS[term.key.role]
        scores[term.chunks] += weight * term.idf * term.strengths
    matched = np.flatnonzero(scores > 0)
    return matched, scores[matched]


def _top(chunks: ChunkIdArray, scores: FloatArray, count: int) -> ChunkIdArray:
    return chunks if len(chunks) <= count else chunks[np.argpartition(-scores, count)[:count]]


def _cosines(tx: Transaction, scan: VectorScan | MultilingualScan | None, chunks: ChunkIdArray) -> FloatArray:
    """Return the query's cosine to each of the sorted chunks, or NaN where a chunk has no vector."""
    cosines = np.full(len(chunks), np.nan, np.float32)
    if scan and len(chunks):
        found, values = scan.cosines(tx, chunks)
        cosines[np.searchsorted(chunks, found)] = values
    return cosines
