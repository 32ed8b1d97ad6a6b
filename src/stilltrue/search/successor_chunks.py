"""Find a chunk's successors: the later chunks that may change what it says.

A change seldom repeats the question's words ("From September it will be £870"). It does resemble the passage that it
changes, often shares its thread or author, holds a value of the same kind, and is worded as a change. Two fitted
scorers weigh that: one from vectors and the catalog, for every pair, and one that also has the text, for the best few.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stilltrue.models.embedders.query_shift import compute_shift
from stilltrue.models.scorers import load_scorer, load_word_scorer
from stilltrue.results.search import Chunk
from stilltrue.search.bm25 import TermMatches
from stilltrue.search.chunk_flags import ChunkFlag
from stilltrue.search.fusion import keyword_coverage
from stilltrue.search.vector_search import VectorScan
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.store.index.vectors import FloatArray, SignBitColumns
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import split_words
from stilltrue.text.value_kinds import NUMERIC_KINDS, ValueKind, find_values, magnitude_similarity

# Shortlist depths, for all later chunks and for those in the same thread or by the same author. A scan returns double.
_NEAREST, _NEAREST_RELATED = 24, 10
_MIN_COMPARED, _UNRELATED_COSINE = 30, 0.1
# Sharing a thread means more the smaller the thread is, down to this share of the memory.
_MIN_THREAD_SHARE = 0.01
_DAY = 86_400 * 10**6
# A long chunk is judged by its start, which bounds the time.
_MAX_CHARACTERS, _MAX_NUMBERS = 500, 4


@dataclass(frozen=True)
class SearchState:
    """The parts of a finished search that are reused to find successors."""

    catalog: ChunkCatalog
    allowed: BoolArray
    bits: SignBitColumns
    question: FloatArray
    matches: list[TermMatches]
    masked_vectors: Mapping[int, FloatArray]


@dataclass(frozen=True)
class AnchorChunk:
    """A chunk whose successors are wanted."""

    chunk: Chunk
    shortfall: float = 0.0
    """How far the chunk's score is below the best hit's."""


@dataclass(frozen=True)
class SuccessorChunk:
    chunk: Chunk
    anchor: Chunk
    probability: float
    """The probability that the chunk changes what the anchor says about the query."""


@dataclass(frozen=True)
class AnchorSuccessorPairs:
    anchors: ChunkIdArray
    """Indexes into the list of anchors."""
    chunks: ChunkIdArray
    features: dict[str, NDArray[np.floating]]

    def keep_best(self, count: int) -> "AnchorSuccessorPairs":
        """Keep the pairs of the `count` chunks that score best without their text."""
        logits = load_scorer("successor_by_vectors").logits(self.features)
        chosen = list(dict.fromkeys(self.chunks[np.argsort(-logits)].tolist()))[:count]
        kept = np.isin(self.chunks, chosen)
        features = {name: column[kept] for name, column in self.features.items()}
        return AnchorSuccessorPairs(self.anchors[kept], self.chunks[kept], features | {"by_vectors": logits[kept]})


def find_successors(
    tx: Transaction, state: SearchState, anchors: Sequence[AnchorChunk], known: Sequence[int], count: int
) -> list[SuccessorChunk]:
    """Score up to `count` later chunks, likeliest first. `known` chunks are considered however dissimilar."""
    if not (pairs := candidate_pairs(tx, state, anchors, known)):
        return []
    pairs = pairs.keep_best(count)
    rows = chunks.fetch(tx, np.unique(pairs.chunks).tolist())
    if len(rows) < len(set(pairs.chunks.tolist())):  # Another thread's catalog was ahead of this transaction.
        return []
    probabilities = load_scorer("successor")({**pairs.features, **text_features(pairs, anchors, rows)})
    scored = zip(pairs.anchors.tolist(), pairs.chunks.tolist(), probabilities.tolist(), strict=True)
    found = [SuccessorChunk(rows[number], anchors[place].chunk, probability) for place, number, probability in scored]
    return sorted(found, key=lambda successor: -successor.probability)


def candidate_pairs(
    tx: Transaction, state: SearchState, anchors: Sequence[AnchorChunk], known: Sequence[int]
) -> AnchorSuccessorPairs | None:
    """Pair each anchor with the later chunks of its scope that are near it in meaning."""
    columns, size = state.catalog.columns, len(state.question)
    numbers = np.array([anchor.chunk.id.number for anchor in anchors], np.int64)
    embedded, anchor_vectors = unit_vectors(tx, numbers, size, state.masked_vectors)
    places = np.flatnonzero(np.isin(numbers, embedded))
    if not len(places):
        return None
    numbers, anchor_vectors = numbers[places], anchor_vectors[embedded.searchsorted(numbers[places])]
    shortfalls = np.array([anchors[place].shortfall for place in places.tolist()], np.float32)

    later = state.allowed & (columns["time"] >= columns["time"][numbers].min()) & ~columns["outdated"]
    related = later & ((columns["thread"] == columns["thread"][numbers[0]]) | _same_rare_author_mask(state, numbers[0]))
    space = vectors.get_embedding_space(tx)
    shifts = compute_shift(np.add(state.question, anchor_vectors), space.model if space else "")
    target = state.question + np.average(anchor_vectors + shifts, axis=0, weights=np.exp(-shortfalls))
    scan = VectorScan(state.bits, target, later)
    known_later = np.array([number for number in known if number < len(later) and later[number]], np.int64)
    nearest = scan.shortlist(later, _NEAREST), scan.shortlist(related, _NEAREST_RELATED)
    pool, rows = unit_vectors(tx, np.unique(np.concatenate([*nearest, known_later])), size, state.masked_vectors)

    gaps = (columns["time"][pool][None] - columns["time"][numbers][:, None]) / _DAY
    same = {name: columns[name][pool][None] == columns[name][numbers][:, None] for name in _COMPARED_COLUMNS}
    # Equal times are ordered only within a thread, and chunks of one document never change each other.
    follows = (gaps > 0) | ((gaps == 0) & same["thread"] & (pool[None] > numbers[:, None]))
    first, second = np.nonzero(follows & same["scope"] & ~same["document"])
    if not len(first):
        return None
    to_anchor, to_question = np.einsum("aj,ij->ai", anchor_vectors, rows), np.einsum("ij,j->i", rows, state.question)
    to_shift = np.einsum("aj,ij->ai", shifts, rows)
    flags, is_frequent = columns["traits"], is_frequent_author(state, numbers)
    thread_rarity = -np.log(np.maximum(_share_with_same_value(state, "thread", numbers), _MIN_THREAD_SHARE))
    features = {
        "shortfall": shortfalls[first],
        "anchor_to_question": np.einsum("aj,j->a", anchor_vectors, state.question)[first],
        "anchor_words": keyword_coverage(state.matches, numbers)[first],
        "to_anchor": to_anchor[first, second],
        "to_anchor_above_mean": (to_anchor - _smoothed_row_means(to_anchor)[:, None])[first, second],
        "to_question": to_question[second],
        "to_question_above_mean": (to_question - _smoothed_row_means(to_question[None]))[second],
        "to_shift": (to_shift - to_shift.mean(axis=1, keepdims=True))[first, second],
        "words": keyword_coverage(state.matches, pool)[second],
        "log_days": np.log1p(gaps[first, second]),
        "same_thread": same["thread"][first, second],
        "same_rare_thread": same["thread"][first, second] * thread_rarity[first],
        "same_app": same["app"][first, second],
        "same_author": same["author"][first, second],
        "same_rare_author": same["author"][first, second] & ~is_frequent[first],
        "log_length": np.log1p(columns["length"][pool[second]].astype(np.float32)),
        "asks": flags[pool[second]] & ChunkFlag.ASKS.value > 0,
        "has_number": flags[pool[second]] & ChunkFlag.NUMBER.value > 0,
        "both_have_numbers": flags[pool[second]] & flags[numbers[first]] & ChunkFlag.NUMBER.value > 0,
    }
    as_floats = {name: value.astype(np.float32) for name, value in features.items()}
    return AnchorSuccessorPairs(places[first], pool[second], as_floats)


def text_features(
    pairs: AnchorSuccessorPairs, anchors: Sequence[AnchorChunk], rows: dict[int, Chunk]
) -> dict[str, ArrayLike]:
    olds = [_ChunkTextFeatures(anchor.chunk) for anchor in anchors]
    news = {number: _ChunkTextFeatures(chunk) for number, chunk in rows.items()}
    indexes = zip(pairs.anchors.tolist(), pairs.chunks.tolist(), strict=True)
    table = [_pair_text_features(olds[place], news[number]) for place, number in indexes]
    return dict(zip(_TEXT_FEATURES, np.array(table, np.float32).T, strict=True))


def change_wording_logit(words: Sequence[str]) -> float:
    """Return the log odds, from its words alone, that a text reports a change."""
    return load_word_scorer("change_wording").logits(unigrams_and_bigrams(words))[0]


def unigrams_and_bigrams(words: Sequence[str]) -> list[str]:
    """Return the features of the scorer `change_wording`."""
    return [*words, *map(" ".join, pairwise(words))]


_COMPARED_COLUMNS = ("scope", "document", "thread", "author", "app")
_TEXT_FEATURES = (
    *("worded_as_change", "anchor_worded_as_change", "shared_words", "shared_names", "shared_figures"),
    *("new_figure_of_same_kind", "new_day_or_time", "new_number", "new_name", "anchor_has_figure"),
    "size_likeness",
)
_MARKED_FIGURES = ValueKind.MONEY.value | ValueKind.PERCENT.value | ValueKind.CODE.value
_DAYS_AND_TIMES = ValueKind.CLOCK.value | ValueKind.WEEKDAY.value
_NAME, _NUMBER = ValueKind.NAME.value, ValueKind.NUMBER.value


class _ChunkTextFeatures:
    def __init__(self, chunk: Chunk) -> None:
        text = chunk.text[:_MAX_CHARACTERS]
        self._word_list = split_words(text)
        self.words = set(self._word_list).union(split_words(chunk.author or "")[:2]) - STOP_WORDS - {"user"}
        self.values = find_values(text)
        self.kinds = sum(set(self.values.values()))
        self.figures = [(value, kind) for value, kind in self.values.items() if kind & NUMERIC_KINDS][:_MAX_NUMBERS]
        self.names = {value for value, kind in self.values.items() if kind == _NAME}

    @cached_property
    def change_wording_logit(self) -> float:
        return change_wording_logit(self._word_list)


def _pair_text_features(old: _ChunkTextFeatures, new: _ChunkTextFeatures) -> tuple[float, ...]:
    shared = old.words & new.words
    replaced = old.kinds & sum({kind for value, kind in new.values.items() if value not in old.values})
    comparable = [(a, b) for a, kind in old.figures for b, other in new.figures if kind == other and a != b]
    return (
        new.change_wording_logit,
        old.change_wording_logit,
        len(shared) / (len(old.words) * len(new.words) + 1) ** 0.25,
        len(shared & (old.names | new.names)),
        sum(word[0].isdigit() for word in shared if len(word) > 1),
        *(bool(replaced & kinds) for kinds in (_MARKED_FIGURES, _DAYS_AND_TIMES, _NUMBER, _NAME)),
        bool(old.kinds & (_MARKED_FIGURES | _NUMBER)),
        max((magnitude_similarity(a, b) for a, b in comparable), default=0),
    )


def unit_vectors(
    tx: Transaction, numbers: ChunkIdArray, size: int, overrides: Mapping[int, FloatArray] | None = None
) -> tuple[ChunkIdArray, FloatArray]:
    """Return the chunks that have a vector, and their normalised vectors. `overrides` replace stored vectors."""
    found, matrix = vectors.fetch(tx, numbers, size)
    rows = matrix.astype(np.float32)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    for number, vector in (overrides or {}).items():
        rows[found == number] = vector
    return found, rows


def _smoothed_row_means(cosines: FloatArray) -> FloatArray:
    """Return each row's mean. A small memory has too few chunks for a good mean, so pad it with unrelated ones."""
    missing = max(_MIN_COMPARED - cosines.shape[1], 0)
    means: FloatArray = (cosines.sum(axis=1) + missing * _UNRELATED_COSINE) / (cosines.shape[1] + missing)
    return means


def _same_rare_author_mask(state: SearchState, number: int) -> BoolArray:
    authors = state.catalog.columns["author"]
    is_same: BoolArray = authors == authors[number]
    return is_same if not is_frequent_author(state, np.array([number]))[0] else np.zeros(len(authors), bool)


def is_frequent_author(state: SearchState, numbers: ChunkIdArray) -> BoolArray:
    """Return whether each chunk's author wrote over a fifth of all chunks. Sharing such an author means little."""
    has_no_author = state.catalog.columns["author"][numbers] == 0
    is_frequent: BoolArray = (_share_with_same_value(state, "author", numbers) > 0.2) | has_no_author
    return is_frequent


def _share_with_same_value(state: SearchState, column: str, numbers: ChunkIdArray) -> NDArray[np.float64]:
    """Estimate, from a sample, the share of the memory that has each chunk's value in the column."""
    values = state.catalog.columns[column]
    step = max(len(values) // 2000, 1)
    sample = values[::step][state.catalog.visible[::step]]
    shares: NDArray[np.float64] = (sample[None] == values[numbers][:, None]).sum(axis=1) / max(len(sample), 1)
    return shares
