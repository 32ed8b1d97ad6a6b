"""For a passage that is worded as a change, the earlier passages that it is likeliest to change.

This is following in reverse: it has the same signs, but no question to go by.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stilltrue.models.scorers import scorer
from stilltrue.models.statements.encoding import Text
from stilltrue.results.search import Chunk
from stilltrue.search import follow_forward
from stilltrue.search.follow_forward import Anchor, Pairs, unit_vectors, worded_as_change
from stilltrue.search.named_filters import Names
from stilltrue.search.vector_search import Scan
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import Columns, Ids, Mask
from stilltrue.store.index.vectors import Words
from stilltrue.text.sentence_windows import heading_of, speaker_of, windows
from stilltrue.text.terms import telling, words
from stilltrue.text.value_kinds import kinds_in

# In log odds. Chosen on the calibration lives, where it lets nine changes in ten through.
WORDED_AS_CHANGE = -1.9
_MOST_WINDOWS = 2
_NEAREST, _NEAREST_IN_THREAD = 14, 4
_DAY = 86_400 * 10**6


@dataclass(frozen=True)
class Index:
    columns: Columns
    bits: Words
    dimensions: int


@dataclass(frozen=True)
class Passage:
    chunk: Chunk
    start: int
    text: Text


def worded_as_changes(chunk: Chunk) -> list[tuple[int, int]]:
    """The places of its windows that are, the likeliest first. An assistant only repeats or suggests."""
    if chunk.author == "assistant" or chunk.outdated:
        return []
    scored = sorted((worded_as_change(words(chunk.text[slice(*span)])), span) for span in windows(chunk.text))
    return [span for logit, span in reversed(scored[-_MOST_WINDOWS:]) if logit >= WORDED_AS_CHANGE]


def neighbours(tx: Transaction, index: Index, number: int, among: Mask) -> tuple[Ids, ArrayLike]:
    """The chunks of its scope and of other documents that are nearest to it in meaning, and their cosines."""
    columns = index.columns
    _, own = unit_vectors(tx, np.array([number], np.int64), index.dimensions)
    among = (
        among & (columns["scope"] == columns["scope"][number]) & (columns["document"] != columns["document"][number])
    )
    if not (len(own) and among.any()):
        return np.zeros(0, np.int64), []
    scan = Scan(index.bits, own[0], among)
    in_thread = among & (columns["thread"] == columns["thread"][number])
    nearest = scan.shortlist(among, _NEAREST), scan.shortlist(in_thread, _NEAREST_IN_THREAD)
    return scan.cosines(tx, np.unique(np.concatenate(nearest)))


def earlier_than(index: Index, number: int) -> Mask:
    """Chunks with one time follow each other only in a thread."""
    time, thread = index.columns["time"], index.columns["thread"]
    is_earlier: Mask = (time < time[number]) | (
        (time == time[number]) & (thread == thread[number]) & (np.arange(len(time)) < number)
    )
    return is_earlier


def antecedent_features(tx: Transaction, index: Index, chunk: Chunk) -> tuple[list[Chunk], dict[str, ArrayLike]]:
    number, columns = chunk.id.number, index.columns
    pool, cosines = neighbours(tx, index, number, earlier_than(index, number))
    rows = chunks.fetch(tx, pool.tolist())
    is_kept = np.array([one in rows and rows[one].author != "assistant" for one in pool.tolist()], bool)
    pool, cosines = pool[is_kept], np.asarray(cosines)[is_kept]
    if not len(pool):
        return [], {}
    olds = [rows[one] for one in pool.tolist()]
    pairs = Pairs(np.arange(len(pool)), np.full(len(pool), number), {})
    return olds, {
        "cosine": cosines,
        "below_best": cosines.max() - cosines,
        "log_days": np.log1p((columns["time"][number] - columns["time"][pool]) / _DAY),
        **{f"same_{name}": columns[name][pool] == columns[name][number] for name in ("thread", "author", "app")},
        **follow_forward.text_features(pairs, list(map(Anchor, olds)), {number: chunk}),
    }


def antecedents(tx: Transaction, index: Index, chunk: Chunk, count: int) -> list[tuple[Chunk, float]]:
    """With the log odds of each, the likeliest first."""
    olds, features = antecedent_features(tx, index, chunk)
    logits = scorer("antecedent").logits(features).tolist() if olds else []
    return sorted(zip(olds, logits, strict=True), key=lambda pair: -pair[1])[:count]


def passages(
    tx: Transaction, later: Chunk, span: tuple[int, int], olds: Sequence[Chunk], own_names: str
) -> tuple[Passage, list[Passage]]:
    """The later chunk's window, and of each earlier chunk, the window that is most like it."""
    threads = chunks.record_threads(tx, [one.id.number for one in (later, *olds)])

    def passage(chunk: Chunk, span: tuple[int, int]) -> Passage:
        title = (chunk.heading or "").rpartition(" › ")[2] or chunk.title or threads.get(chunk.id.number)
        is_users = bool(chunk.author and Names({chunk.author: 1}).user(own_names))
        return Passage(
            chunk, span[0], Text(chunk.text[slice(*span)], heading_of(speaker_of(chunk.author, is_users), title))
        )

    new = passage(later, span)
    terms, kinds = telling(new.text.text), kinds_in(new.text.text)

    def likest(text: str) -> tuple[int, int]:
        parts = {span: text[slice(*span)] for span in windows(text)}
        return max(parts, key=lambda its: len(terms & telling(parts[its])) + 1.5 * bool(kinds & kinds_in(parts[its])))

    return new, [passage(old, likest(old.text)) for old in olds]
