"""For a passage that is worded as a change, find the earlier passages that it most likely changes.

This is `search/successor_chunks.py` in reverse: the features are alike, but there is no query.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stilltrue.models.scorers import load_scorer
from stilltrue.models.statements.encoding import InputText
from stilltrue.results.search import Chunk
from stilltrue.search import successor_chunks
from stilltrue.search.name_index import NameIndex
from stilltrue.search.successor_chunks import AnchorChunk, AnchorSuccessorPairs, change_wording_logit, unit_vectors
from stilltrue.search.vector_search import VectorScan
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray, ColumnArrays
from stilltrue.store.index.vectors import SignBitColumns
from stilltrue.text.sentence_windows import speaker_label, window_heading, window_spans
from stilltrue.text.terms import content_terms, split_words
from stilltrue.text.value_kinds import value_kind_flags

# In log odds. Chosen on the calibration data, where nine changes in ten pass.
MIN_CHANGE_WORDING_LOGIT = -1.9
_MAX_WINDOWS = 2
_NEAREST, _NEAREST_IN_THREAD = 14, 4
_DAY = 86_400 * 10**6


@dataclass(frozen=True)
class ChunkScanArrays:
    columns: ColumnArrays
    bits: SignBitColumns
    dimensions: int


@dataclass(frozen=True)
class ChunkWindow:
    chunk: Chunk
    start: int
    text: InputText


def change_worded_spans(chunk: Chunk) -> list[tuple[int, int]]:
    """Return the windows worded as a change, likeliest first. An assistant only repeats or suggests, so has none."""
    if chunk.author == "assistant" or chunk.outdated:
        return []
    spans = window_spans(chunk.text)
    scored = sorted((change_wording_logit(split_words(chunk.text[slice(*span)])), span) for span in spans)
    return [span for logit, span in reversed(scored[-_MAX_WINDOWS:]) if logit >= MIN_CHANGE_WORDING_LOGIT]


def nearest_chunks(
    tx: Transaction, index: ChunkScanArrays, number: int, among: BoolArray
) -> tuple[ChunkIdArray, ArrayLike]:
    """Return the chunks nearest in meaning, from other documents of the same scope, with their cosines."""
    columns = index.columns
    _, query = unit_vectors(tx, np.array([number], np.int64), index.dimensions)
    among = among & (columns["scope"] == columns["scope"][number])
    among &= columns["document"] != columns["document"][number]
    if not (len(query) and among.any()):
        return np.zeros(0, np.int64), []
    scan = VectorScan(index.bits, query[0], among)
    in_thread = among & (columns["thread"] == columns["thread"][number])
    nearest = scan.shortlist(among, _NEAREST), scan.shortlist(in_thread, _NEAREST_IN_THREAD)
    return scan.cosines(tx, np.unique(np.concatenate(nearest)))


def earlier_chunks_mask(index: ChunkScanArrays, number: int) -> BoolArray:
    """Mark the chunks that precede this chunk. Equal times are ordered only within a thread."""
    time, thread = index.columns["time"], index.columns["thread"]
    precedes_in_thread = (thread == thread[number]) & (np.arange(len(time)) < number)
    is_earlier: BoolArray = (time < time[number]) | ((time == time[number]) & precedes_in_thread)
    return is_earlier


def earlier_chunk_features(
    tx: Transaction, index: ChunkScanArrays, chunk: Chunk
) -> tuple[list[Chunk], dict[str, ArrayLike]]:
    number, columns = chunk.id.number, index.columns
    pool, cosines = nearest_chunks(tx, index, number, earlier_chunks_mask(index, number))
    rows = chunks.fetch(tx, pool.tolist())
    is_kept = np.array([old in rows and rows[old].author != "assistant" for old in pool.tolist()], bool)
    pool, cosines = pool[is_kept], np.asarray(cosines)[is_kept]
    if not len(pool):
        return [], {}
    olds = [rows[old] for old in pool.tolist()]
    pairs = AnchorSuccessorPairs(np.arange(len(pool)), np.full(len(pool), number), {})
    return olds, {
        "cosine": cosines,
        "below_best": cosines.max() - cosines,
        "log_days": np.log1p((columns["time"][number] - columns["time"][pool]) / _DAY),
        **{f"same_{name}": columns[name][pool] == columns[name][number] for name in ("thread", "author", "app")},
        **successor_chunks.text_features(pairs, list(map(AnchorChunk, olds)), {number: chunk}),
    }


def rank_earlier_chunks(tx: Transaction, index: ChunkScanArrays, chunk: Chunk, count: int) -> list[tuple[Chunk, float]]:
    """Return up to `count` earlier chunks with their log odds, likeliest first."""
    olds, features = earlier_chunk_features(tx, index, chunk)
    logits = load_scorer("antecedent").logits(features).tolist() if olds else []
    return sorted(zip(olds, logits, strict=True), key=lambda pair: -pair[1])[:count]


def windows_to_compare(
    tx: Transaction, later: Chunk, span: tuple[int, int], olds: Sequence[Chunk], own_names: str
) -> tuple[ChunkWindow, list[ChunkWindow]]:
    """Return the later chunk's window, and the most similar window of each earlier chunk."""
    threads = chunks.thread_names_of_records(tx, [chunk.id.number for chunk in (later, *olds)])

    def window(chunk: Chunk, span: tuple[int, int]) -> ChunkWindow:
        title = (chunk.heading or "").rpartition(" › ")[2] or chunk.title or threads.get(chunk.id.number)
        is_users = bool(chunk.author and NameIndex({chunk.author: 1}).user_labels(own_names))
        heading = window_heading(speaker_label(chunk.author, is_users), title)
        return ChunkWindow(chunk, span[0], InputText(chunk.text[slice(*span)], heading))

    new = window(later, span)
    terms, kinds = content_terms(new.text.text), value_kind_flags(new.text.text)

    def similarity(old: ChunkWindow) -> float:
        return len(terms & content_terms(old.text.text)) + 1.5 * bool(kinds & value_kind_flags(old.text.text))

    return new, [max((window(old, span) for span in window_spans(old.text)), key=similarity) for old in olds]
