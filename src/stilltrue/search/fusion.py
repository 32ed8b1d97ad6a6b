"""One score for each candidate, from its words, its meaning, its neighbours, and whom and when it is from.

Scores are on a fixed scale, whatever the size of the store: a point is a factor of e in the odds of being
the evidence. The weights come from one logistic fit over chats, assistant logs and articles, rounded.
OPENS_THREAD and TOLD_LATER are set below their fitted values.
"""

import math
from dataclasses import dataclass

import numpy as np

from stilltrue.clock import to_micros
from stilltrue.search.bm25 import Matches, values_at
from stilltrue.search.chunk_flags import Trait
from stilltrue.search.query import Query, Role
from stilltrue.store.index.blocks import Columns, Ids, Mask
from stilltrue.store.index.vectors import Floats

MEANING = 5.5
KEYS: dict[Role, float] = {"word": 1.4, "pair": 0.5, "framing": 1.0, "date": 2.0, "name": 0.2, "exact": 0.0}
# For the question's words in the chunk or near it: a reply seldom repeats the words that it replies to.
WINDOW = 3.4
WINDOW_SHARES = {-2: 0.8, -1: 1.0, 1: 0.7, 2: 0.6}
AFTER_A_QUESTION = 1.7
TWO_AFTER = 0.5
THREAD = 2.2
NAMED = 2.5
# What an assistant wrote is seldom evidence about the user, and it is long enough to match anything.
ASSISTANT_ON_USER = -2.2
IN_PERIOD = 4.7
# "I went there on Friday" is written in the week after.
TOLD_LATER = 3.0
WANTED_TRAIT = 1.5
TRAITS = {Trait.ASKS: -0.45, Trait.FIRST_PERSON: 0.6, Trait.TIME: 0.3}
LOG_LENGTH = 0.3
OPENS_THREAD = 0.6

# The rest is set by hand, to hold a rule.
EXACT = 2.0
OUTDATED = -8.0
# A town has thousands of places, and the user's own word on a café should come before them.
A_PLACE = -4.0
# With a few keywords the user wants the chunks that have them, so context counts less and exactness more.
KEYWORDS_CONTEXT = 0.3
KEYWORDS_EXACT = 3.0
# A chunk of the named period that is at least this relevant, against the best, comes before all others.
PERIOD_RELEVANCE = 0.7
# With no word in common, a chunk is unrelated below these cosines.
SENTENCE_FLOOR = 0.1
KEYWORDS_FLOOR = 0.3

_WEEK = 7 * 86_400 * 10**6
# The rarity of a question with one common word, and of a typical one.
_LEAST_RARITY, _TYPICAL_RARITY = 3.0, 10.0
# Having all of a question's words is as good as this cosine.
_ALL_WORDS = 0.5


@dataclass(frozen=True)
class Candidates:
    chunks: Ids
    """In order of number."""
    cosines: Floats
    """0 where a chunk has no vector."""
    has_meaning: Mask


def total_rarity(matches: list[Matches]) -> float:
    return max(sum(m.rarity for m in matches if m.key.role == "word" and len(m.chunks)), _LEAST_RARITY)


def words_scale(matches: list[Matches]) -> float:
    return 1 / math.sqrt(total_rarity(matches) * _TYPICAL_RARITY)


def words_share(matches: list[Matches], chunks: Ids) -> Floats:
    """How much of the question's words each chunk has, on the scale of a cosine."""
    found = (m.rarity * m.of(chunks) for m in matches if m.key.role == "word")
    return sum(found, np.zeros(len(chunks), np.float32)) * (_ALL_WORDS / total_rarity(matches))


def in_period(query: Query, times: Ids) -> Mask:
    if query.period is None:
        return np.zeros(len(times), bool)
    return (times >= to_micros(query.period.start)) & (times < to_micros(query.period.end))


def exact_weight(query: Query) -> float:
    return EXACT * (1 if query.is_sentence else KEYWORDS_EXACT) / max(len(query.literals), 1)


def fuse(query: Query, matches: list[Matches], candidates: Candidates, columns: Columns) -> Floats:
    """Each candidate's score, or minus infinity if it is unrelated."""
    chunks, cosines = candidates.chunks, candidates.cosines
    around = _around(chunks, columns)
    context_share = 1 if query.is_sentence else KEYWORDS_CONTEXT
    neighbours = np.array([around[step] for step in WINDOW_SHARES], np.int64)
    shares = context_share * np.array([[share] for share in WINDOW_SHARES.values()], np.float32)
    own, window, exact = np.zeros((3, len(chunks)), np.float32)
    for found in matches:
        strength = found.of(chunks)
        own += KEYS[found.key.role] * found.rarity * strength
        if found.key.role == "exact":
            exact += strength > 0
        elif found.key.role == "word":
            nearby = (shares * np.minimum(found.of(neighbours), 1)).max(axis=0)
            window += found.rarity * np.maximum(np.minimum(strength, 1), nearby)
    words = words_share(matches, chunks)
    # Where there is no vector yet, the words stand in for it.
    meaning = np.where(candidates.has_meaning, cosines, words)
    relevance = meaning + words
    context = _context(chunks, around, relevance, columns) + _priors(query, chunks, columns)
    scores: Floats = (
        MEANING * meaning
        + (own + WINDOW * window) * words_scale(matches)
        + exact_weight(query) * exact
        + context * context_share
        + _named(query, chunks, columns)
        + OUTDATED * columns["outdated"][chunks]
    ).astype(np.float32)
    related = (own > 0) | (exact > 0) | (cosines >= (SENTENCE_FLOOR if query.is_sentence else KEYWORDS_FLOOR))
    if query.is_sentence:
        related |= window > 0
    scores[~related] = -np.inf
    return _period_first(query, scores, relevance, chunks, columns)


def _around(chunks: Ids, columns: Columns) -> dict[int, Ids]:
    """The neighbours at each distance. Row 0 stands for none, and leads to none."""
    previous, following = columns["previous"][chunks], columns["next"][chunks]
    # Another thread may have linked in a chunk that is past this search's view of the catalog.
    return {
        -2: columns["previous"].take(previous, mode="clip"),
        -1: previous,
        1: following,
        2: columns["next"].take(following, mode="clip"),
    }


def _context(chunks: Ids, around: dict[int, Ids], relevance: Floats, columns: Columns) -> Floats:
    """What a chunk gains from standing after, or in a thread with, one that stands out."""
    floor = np.sort(relevance)[-100] if len(relevance) >= 100 else max(float(relevance.min()), 0.0)
    excess = np.maximum(relevance - floor, 0)

    threads = np.unique(columns["thread"][chunks], return_inverse=True)[1]
    best = np.zeros(len(chunks), np.float32)
    np.maximum.at(best, threads, excess)
    asked = columns["traits"].take(around[-1], mode="clip") & Trait.ASKS.value > 0
    one_back, two_back = values_at(chunks, excess, np.stack([around[-1], around[-2]]))
    lent: Floats = AFTER_A_QUESTION * asked * one_back + TWO_AFTER * two_back
    return lent + THREAD * best[threads]


def _priors(query: Query, chunks: Ids, columns: Columns) -> Floats:
    traits = columns["traits"][chunks]
    priors: Floats = LOG_LENGTH * np.log(np.clip(columns["length"][chunks], 3, 80) / np.float32(80))
    for trait, weight in TRAITS.items():
        priors += weight * (traits & trait.value > 0)
    priors += WANTED_TRAIT * np.bitwise_count(traits & query.wants) + OPENS_THREAD * (columns["previous"][chunks] == 0)
    return priors


def _named(query: Query, chunks: Ids, columns: Columns) -> Floats:
    authors, times = columns["author"][chunks], columns["time"][chunks]
    scores = np.zeros(len(chunks), np.float32)
    if query.authors:
        scores += NAMED * np.isin(authors, list(query.authors))
    if query.user:
        # A note or a page has no author, and is as much the user's own.
        scores += NAMED * np.isin(authors, [0, *query.user])
        scores += ASSISTANT_ON_USER * np.isin(authors, list(query.assistants))
    if query.apps:
        scores += NAMED * np.isin(columns["app"][chunks], list(query.apps))
    if query.period:
        end = to_micros(query.period.end)
        told_later = (times >= end) & (times < end + _WEEK) & (columns["traits"][chunks] & Trait.TIME.value > 0)
        scores += IN_PERIOD * in_period(query, times) + TOLD_LATER * told_later
    return scores


def _period_first(query: Query, scores: Floats, relevance: Floats, chunks: Ids, columns: Columns) -> Floats:
    inside = in_period(query, columns["time"][chunks])
    first = inside & (relevance >= PERIOD_RELEVANCE * relevance.max()) & ~columns["outdated"][chunks]
    first &= np.isfinite(scores)
    if first.any() and not inside.all():
        scores[first] += max(scores[~inside].max() - scores[first].min() + 0.01, 0)
    return scores
