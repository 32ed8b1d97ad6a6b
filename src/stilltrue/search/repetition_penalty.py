"""Penalise a reply that only repeats the message before it, such as "your camping trip sounds great"."""

from collections.abc import Mapping

import numpy as np

from stilltrue.search.bm25 import TermMatches
from stilltrue.search.fusion import keyword_score_scale
from stilltrue.search.successor_chunks import unit_vectors
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import ChunkIdArray, ColumnArrays
from stilltrue.store.index.vectors import FloatArray

# On the scale of `fusion`. The first is for query words that both messages have. The second is for how much nearer the
# earlier message is to the reply than to the query.
SHARED_WORDS_PENALTY = 1.0
SEMANTIC_OVERLAP_PENALTY = 1.3
# Only this many of the best chunks are rescored, since their vectors must be read.
MAX_RESCORED_CHUNKS = 40


def repetition_penalties(
    tx: Transaction,
    matches: list[TermMatches],
    question: FloatArray | None,
    best: ChunkIdArray,
    columns: ColumnArrays,
    masked_vectors: Mapping[int, FloatArray],
) -> FloatArray:
    """Return the penalty for each of `best`. An author who continues, perhaps with a correction, gets none."""
    before = columns["previous"][best]
    is_reply = (before > 0) & (columns["author"].take(before, mode="clip") != columns["author"][best])
    penalties = np.zeros(len(best), np.float32)
    if not is_reply.any():
        return penalties
    pairs = np.stack([best[is_reply], before[is_reply]])
    shared = sum(term.idf * term.strengths_for(pairs).all(axis=0) for term in matches if term.key.role == "word")
    penalties[is_reply] = SHARED_WORDS_PENALTY * keyword_score_scale(matches) * shared
    if question is not None:
        penalties[is_reply] += SEMANTIC_OVERLAP_PENALTY * _reply_similarity(tx, question, pairs, masked_vectors)
    return penalties


def _reply_similarity(
    tx: Transaction, question: FloatArray, pairs: ChunkIdArray, masked_vectors: Mapping[int, FloatArray]
) -> FloatArray:
    """Measure each pair against the average pair, so that replies as a whole neither gain nor lose."""
    found, rows = unit_vectors(tx, np.unique(pairs), len(question), masked_vectors)
    similarity, is_embedded = np.zeros(pairs.shape[1], np.float32), np.isin(pairs, found).all(axis=0)
    if is_embedded.any():
        replies, answered = rows[found.searchsorted(pairs[:, is_embedded])]
        nearer = np.einsum("ij,ij->i", replies - question, answered)
        similarity[is_embedded] = nearer - nearer.mean()
    return similarity
