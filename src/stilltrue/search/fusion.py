"""Fuse each candidate's keywords, meaning, neighbours, author and time into one score.

Scores are on a fixed scale, whatever the size of the store: one point is a factor of e in the odds of being the
evidence. The weights come from one logistic fit over chats, assistant logs and articles, rounded. THREAD_START_BONUS
and WEEK_AFTER_PERIOD_BONUS are set below their fitted values.
"""

import math
from dataclasses import dataclass

import numpy as np

from stilltrue.clock import to_micros
from stilltrue.search.bm25 import TermMatches, values_for_chunks
from stilltrue.search.chunk_flags import ChunkFlag
from stilltrue.search.query import ParsedQuery, TermRole
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray, ColumnArrays
from stilltrue.store.index.vectors import FloatArray

SEMANTIC_WEIGHT = 5.5
TERM_ROLE_WEIGHTS: dict[TermRole, float] = {
    "word": 1.4,
    "pair": 0.5,
    "framing": 1.0,
    "date": 2.0,
    "name": 0.2,
    "common": 0.3,
    "exact": 0.0,
}
# For the question's words in the chunk or near it: a reply seldom repeats the words that it replies to.
NEIGHBOUR_TERMS_WEIGHT = 3.4
NEIGHBOUR_WEIGHTS_BY_OFFSET = {-2: 0.8, -1: 1.0, 1: 0.7, 2: 0.6}
AFTER_QUESTION_WEIGHT = 1.7
TWO_CHUNKS_BACK_WEIGHT = 0.5
THREAD_WEIGHT = 2.2
NAMED_AUTHOR_OR_APP_BONUS = 2.5
# What an assistant wrote is seldom evidence about the user, and it is long enough to match anything.
ASSISTANT_AUTHOR_PENALTY = -2.2
IN_PERIOD_BONUS = 4.7
# "I went there on Friday" is written in the week after.
WEEK_AFTER_PERIOD_BONUS = 3.0
EXPECTED_FLAG_BONUS = 1.5
CHUNK_FLAG_WEIGHTS = {ChunkFlag.ASKS: -0.45, ChunkFlag.FIRST_PERSON: 0.6, ChunkFlag.TIME: 0.3}
LOG_LENGTH_WEIGHT = 0.3
THREAD_START_BONUS = 0.6

# The remaining constants are set by hand, each to enforce a rule.
EXACT_MATCH_WEIGHT = 2.0
OUTDATED_PENALTY = -8.0
# A town has thousands of places, and the user's own word on a café should come before them.
OSM_PLACE_PENALTY = -4.0
# With a few keywords the user wants the chunks that have them, so context counts less and exactness more.
KEYWORD_QUERY_CONTEXT_FACTOR = 0.3
KEYWORD_QUERY_EXACT_FACTOR = 3.0
# A chunk in the named period ranks above all others if it has at least this share of the best relevance.
MIN_RELEVANCE_FOR_PERIOD_BOOST = 0.7
# With no word in common, a chunk is unrelated below these cosines.
MIN_SENTENCE_QUERY_COSINE = 0.1
MIN_KEYWORD_QUERY_COSINE = 0.3

_WEEK = 7 * 86_400 * 10**6
# The total IDF of a query with one common word, and of a typical query.
_MIN_IDF, _TYPICAL_IDF = 3.0, 10.0
# Having all of a question's words is as good as this cosine.
_ALL_WORDS = 0.5


@dataclass(frozen=True)
class CandidateChunks:
    chunks: ChunkIdArray
    """Sorted by number."""
    cosines: FloatArray
    """0 where a chunk has no vector."""
    has_meaning: BoolArray


def total_idf(matches: list[TermMatches]) -> float:
    return max(sum(term.idf for term in matches if term.key.role == "word" and len(term.chunks)), _MIN_IDF)


def keyword_score_scale(matches: list[TermMatches]) -> float:
    return 1 / math.sqrt(total_idf(matches) * _TYPICAL_IDF)


def keyword_coverage(matches: list[TermMatches], chunks: ChunkIdArray) -> FloatArray:
    """Return how much of the query's words each chunk has, on the scale of a cosine."""
    scores = (term.idf * term.strengths_for(chunks) for term in matches if term.key.role == "word")
    return sum(scores, np.zeros(len(chunks), np.float32)) * (_ALL_WORDS / total_idf(matches))


def in_period_mask(query: ParsedQuery, times: ChunkIdArray) -> BoolArray:
    if query.period is None:
        return np.zeros(len(times), bool)
    return (times >= to_micros(query.period.start)) & (times < to_micros(query.period.end))


def exact_match_weight(query: ParsedQuery) -> float:
    return EXACT_MATCH_WEIGHT * (1 if query.is_sentence else KEYWORD_QUERY_EXACT_FACTOR) / max(len(query.literals), 1)


def fuse_scores(
    query: ParsedQuery, matches: list[TermMatches], candidates: CandidateChunks, columns: ColumnArrays
) -> FloatArray:
    """Return each candidate's score, or minus infinity if it is unrelated."""
    chunks, cosines = candidates.chunks, candidates.cosines
    around = _neighbours_by_offset(chunks, columns)
    context_share = 1 if query.is_sentence else KEYWORD_QUERY_CONTEXT_FACTOR
    neighbours = np.array([around[step] for step in NEIGHBOUR_WEIGHTS_BY_OFFSET], np.int64)
    shares = context_share * np.array([[share] for share in NEIGHBOUR_WEIGHTS_BY_OFFSET.values()], np.float32)
    in_chunk, window, exact = np.zeros((3, len(chunks)), np.float32)
    for term in matches:
        strength = term.strengths_for(chunks)
        in_chunk += TERM_ROLE_WEIGHTS[term.key.role] * term.idf * strength
        if term.key.role == "exact":
            exact += strength > 0
        elif term.key.role == "word":
            nearby = (shares * np.minimum(term.strengths_for(neighbours), 1)).max(axis=0)
            window += term.idf * np.maximum(np.minimum(strength, 1), nearby)
    words = keyword_coverage(matches, chunks)
    # Where there is no vector yet, the words stand in for it.
    meaning = np.where(candidates.has_meaning, cosines, words)
    relevance = meaning + words
    context = _context_scores(chunks, around, relevance, columns) + _priors(query, chunks, columns)
    scores: FloatArray = (
        SEMANTIC_WEIGHT * meaning
        + (in_chunk + NEIGHBOUR_TERMS_WEIGHT * window) * keyword_score_scale(matches)
        + exact_match_weight(query) * exact
        + context * context_share
        + _author_app_period_scores(query, chunks, columns)
        + OUTDATED_PENALTY * columns["outdated"][chunks]
    ).astype(np.float32)
    min_cosine = MIN_SENTENCE_QUERY_COSINE if query.is_sentence else MIN_KEYWORD_QUERY_COSINE
    related = (in_chunk > 0) | (exact > 0) | (cosines >= min_cosine)
    if query.is_sentence:
        related |= window > 0
    scores[~related] = -np.inf
    return _boost_period_matches(query, scores, relevance, chunks, columns)


def _neighbours_by_offset(chunks: ChunkIdArray, columns: ColumnArrays) -> dict[int, ChunkIdArray]:
    """Return each chunk's neighbour at each offset. Chunk 0 means no neighbour, and has none itself."""
    previous, following = columns["previous"][chunks], columns["next"][chunks]
    # Another thread may have linked in a chunk that is past this search's view of the catalog.
    return {
        -2: columns["previous"].take(previous, mode="clip"),
        -1: previous,
        1: following,
        2: columns["next"].take(following, mode="clip"),
    }


def _context_scores(
    chunks: ChunkIdArray, around: dict[int, ChunkIdArray], relevance: FloatArray, columns: ColumnArrays
) -> FloatArray:
    """Return what each chunk gains from following, or sharing a thread with, a very relevant chunk."""
    floor = np.sort(relevance)[-100] if len(relevance) >= 100 else max(float(relevance.min()), 0.0)
    excess = np.maximum(relevance - floor, 0)

    threads = np.unique(columns["thread"][chunks], return_inverse=True)[1]
    best = np.zeros(len(chunks), np.float32)
    np.maximum.at(best, threads, excess)
    follows_question = columns["traits"].take(around[-1], mode="clip") & ChunkFlag.ASKS.value > 0
    one_back, two_back = values_for_chunks(chunks, excess, np.stack([around[-1], around[-2]]))
    from_previous: FloatArray = AFTER_QUESTION_WEIGHT * follows_question * one_back + TWO_CHUNKS_BACK_WEIGHT * two_back
    return from_previous + THREAD_WEIGHT * best[threads]


def _priors(query: ParsedQuery, chunks: ChunkIdArray, columns: ColumnArrays) -> FloatArray:
    flags = columns["traits"][chunks]
    priors: FloatArray = LOG_LENGTH_WEIGHT * np.log(np.clip(columns["length"][chunks], 3, 80) / np.float32(80))
    for flag, weight in CHUNK_FLAG_WEIGHTS.items():
        priors += weight * (flags & flag.value > 0)
    starts_thread = columns["previous"][chunks] == 0
    priors += EXPECTED_FLAG_BONUS * np.bitwise_count(flags & query.expected_flags) + THREAD_START_BONUS * starts_thread
    return priors


def _author_app_period_scores(query: ParsedQuery, chunks: ChunkIdArray, columns: ColumnArrays) -> FloatArray:
    authors, times = columns["author"][chunks], columns["time"][chunks]
    scores = np.zeros(len(chunks), np.float32)
    if query.authors:
        scores += NAMED_AUTHOR_OR_APP_BONUS * np.isin(authors, list(query.authors))
    if query.user:
        # A note or a page has no author, and is as much the user's own.
        scores += NAMED_AUTHOR_OR_APP_BONUS * np.isin(authors, [0, *query.user])
        scores += ASSISTANT_AUTHOR_PENALTY * np.isin(authors, list(query.assistants))
    if query.apps:
        scores += NAMED_AUTHOR_OR_APP_BONUS * np.isin(columns["app"][chunks], list(query.apps))
    if query.period:
        end = to_micros(query.period.end)
        told_later = (times >= end) & (times < end + _WEEK) & (columns["traits"][chunks] & ChunkFlag.TIME.value > 0)
        scores += IN_PERIOD_BONUS * in_period_mask(query, times) + WEEK_AFTER_PERIOD_BONUS * told_later
    return scores


def _boost_period_matches(
    query: ParsedQuery, scores: FloatArray, relevance: FloatArray, chunks: ChunkIdArray, columns: ColumnArrays
) -> FloatArray:
    inside = in_period_mask(query, columns["time"][chunks])
    promoted = inside & (relevance >= MIN_RELEVANCE_FOR_PERIOD_BOOST * relevance.max()) & ~columns["outdated"][chunks]
    promoted &= np.isfinite(scores)
    if promoted.any() and not inside.all():
        scores[promoted] += max(scores[~inside].max() - scores[promoted].min() + 0.01, 0)
    return scores
