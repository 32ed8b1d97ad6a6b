"""The few hundred chunks that are worth a score."""

import re
from functools import reduce

import numpy as np

from stilltrue.observations import OSM
from stilltrue.search.bm25 import Matches, find
from stilltrue.search.fusion import KEYS, Candidates, in_period, words_share
from stilltrue.search.query import Query, Role
from stilltrue.search.vector_search import Scan
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import Ids, Mask
from stilltrue.store.index.catalog import Catalog
from stilltrue.store.index.vectors import Floats

# How many of the best bring their neighbours along.
_WITH_NEIGHBOURS = 30


def gather(
    tx: Transaction,
    query: Query,
    matches: list[Matches],
    scan: Scan | None,
    catalog: Catalog,
    allowed: Mask,
    depth: int,
) -> tuple[Candidates, bool]:
    """The best by keyword and by meaning, with their neighbours; and whether there are more behind them."""
    columns = catalog.columns
    matched, strengths = _keyword_scores(matches, len(allowed))
    chosen = np.zeros(len(allowed), bool)

    def choose_within(mask: Mask) -> None:
        passing = mask[matched]
        chosen[_top(matched[passing], strengths[passing], depth)] = True
        if scan:
            chosen[scan.shortlist(mask, depth)] = True

    # What the question names gets its own share, or it could be cut before its bonus counts.
    for mask in (allowed, *_preferred(query, catalog, allowed)):
        choose_within(mask)
    if places := catalog.labels_of_apps([OSM]):  # A town's cafés would fill the depth by themselves.
        choose_within(allowed & ~catalog.labelled("app", places))
    chunks = np.flatnonzero(chosen)
    documents, counts = np.unique(columns["document"][chunks], return_counts=True)
    if len(chunks) >= depth and counts.max() > depth // 2:
        choose_within(allowed & (columns["document"] != documents[counts.argmax()]))
        chunks = np.flatnonzero(chosen)

    cosines = _cosines(tx, scan, chunks)
    near = _top(chunks, np.nan_to_num(cosines) + words_share(matches, chunks), _WITH_NEIGHBOURS)
    following = columns["next"][near]
    beside = np.concatenate([columns["previous"][near], following, columns["next"].take(following, mode="clip")])
    beside = beside[beside < len(allowed)]
    beside = np.unique(beside[allowed[beside] & ~chosen[beside]])
    every, cosines = np.concatenate([chunks, beside]), np.concatenate([cosines, _cosines(tx, scan, beside)])
    order = np.argsort(every)
    pool = Candidates(every[order], np.nan_to_num(cosines[order]), ~np.isnan(cosines[order]))
    return pool, depth <= len(chunks) < int(np.count_nonzero(allowed))


def listing(tx: Transaction, query: Query, catalog: Catalog, allowed: Mask, is_filtered: bool) -> Ids | None:
    """For a query with no subject ("Ana yesterday"), what it names, newest first. `None` if that is nothing."""
    named = _preferred(query, catalog, allowed)
    if not named and (query.keys or not is_filtered):
        return None
    columns = catalog.columns

    def mentioning(role: Role) -> Mask:
        mask = np.zeros(len(allowed), bool)
        if found := [find(tx, catalog, key).chunks for key in query.keys if key.role == role]:
            mask[reduce(np.intersect1d, found)] = True
        return mask & allowed

    def newest_first(mask: Mask) -> Ids:
        """What is outdated comes last."""
        chunks = np.flatnonzero(mask)
        newest = chunks, -columns["document"][chunks].astype(np.int64), -columns["time"][chunks]
        return chunks[np.lexsort((*newest, columns["outdated"][chunks]))]

    wanted = (named[-1] if named else allowed) | (mentioning("name") & (named[0] if query.period else allowed))
    listed = newest_first(wanted)
    # "May 2022" is the same month whoever writes it, so what speaks of it follows. "Yesterday" is not.
    if len(listed) and query.period and re.search(r"\d{4}", query.period.phrase):
        listed = np.concatenate([listed, newest_first(mentioning("date") & ~wanted)])
    return listed if len(listed) else None


def _preferred(query: Query, catalog: Catalog, allowed: Mask) -> list[Mask]:
    """The chunks of the named period, then those of them by the named author in the named app."""
    masks = [allowed & in_period(query, catalog.columns["time"])] if query.period else []
    authors = query.authors or (query.user and {0, *query.user})
    if authors or query.apps:
        mask = masks[0] if masks else allowed
        if authors:
            mask = mask & catalog.labelled("author", authors)
        if query.apps:
            mask = mask & catalog.labelled("app", query.apps)
        masks.append(mask)
    return masks


def _keyword_scores(matches: list[Matches], size: int) -> tuple[Ids, Floats]:
    scores = np.zeros(size, np.float32)
    for found in matches:
        # An exact match must be a candidate, however the rest of the question scores.
        weight = 100.0 if found.key.role == "exact" else KEYS[found.key.role]
        scores[found.chunks] += weight * found.rarity * found.strengths
    matched = np.flatnonzero(scores > 0)
    return matched, scores[matched]


def _top(chunks: Ids, scores: Floats, count: int) -> Ids:
    return chunks if len(chunks) <= count else chunks[np.argpartition(-scores, count)[:count]]


def _cosines(tx: Transaction, scan: Scan | None, chunks: Ids) -> Floats:
    """For chunks in order of number. Not a number where a chunk has no vector."""
    cosines = np.full(len(chunks), np.nan, np.float32)
    if scan and len(chunks):
        found, values = scan.cosines(tx, chunks)
        cosines[np.searchsorted(chunks, found)] = values
    return cosines
