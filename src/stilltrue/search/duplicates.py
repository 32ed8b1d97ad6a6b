"""Detect near-duplicate chunks.

Merging two different statements would hide one, so duplicates may differ only trivially: by a clock, a counter, or a
few added words. A word or an amount that replaces another always makes the chunks distinct.
"""

import re
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from stilltrue.documents import undated_file_name
from stilltrue.results.search import Chunk
from stilltrue.text.terms import split_words, stem

# In a text shorter than this many characters, every word counts, and so does the title.
_SHORT_TEXT_LENGTH = 80
# The share of words that may differ.
MAX_DIFFERENT_WORD_SHARE = 0.1
# A counter has at most this many digits, and stands this near the end. An earlier number identifies something.
_COUNTER_FIGURES, _END_WORDS = 3, 3

_CLOCK_OR_COUNTER = re.compile(
    r"(\b(?:at|by|from|to|until|till|before|after|is|and|for) )?"
    r"(?:\b\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?\b|\(\d+\)|\b\d+ ?(?:s|m|h|sec|min|second|minute|hour)s? ago\b)",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[$€£¥] ?\d[\d.,]*|\d+[.,]\d+")
_NEGATIONS = frozenset({"no", "not", "never", "t", "cannot", "without", "cancelled", "canceled"})
_BEFORE_A_VALUE = frozenset("is are was were to at by for room number no".split())


class ComparableChunk:
    def __init__(self, chunk: Chunk) -> None:
        self._chunk = chunk

    def is_duplicate_of(self, other: "ComparableChunk", query_terms: frozenset[str]) -> bool:
        """Chunks that differ in or beside a query term are never duplicates."""
        first, second = self._chunk, other._chunk
        sizes = len(first.text), len(second.text)
        if (first.author, first.outdated) != (second.author, second.outdated) or min(sizes) < 0.85 * max(sizes):
            return False
        if self._file_name - other._file_name and other._file_name - self._file_name:
            return False  # "Ana's allergies" and "Ivan's allergies" are about two people.
        # This cheap check, which only splits at spaces, settles nearly every pair.
        if first.text.isascii() and len(self._tokens & other._tokens) < len(self._tokens) // 2:
            return False
        differing_clocks = " ".join(self._clocks_and_counters ^ other._clocks_and_counters)
        if not query_terms.isdisjoint(map(stem, split_words(differing_clocks))):
            return False
        if _AMOUNT.findall(first.text) != _AMOUNT.findall(second.text):
            return False
        if self._words == other._words:
            return True
        return min(sizes) >= _SHORT_TEXT_LENGTH and _differ_trivially(self._words, other._words, query_terms)

    @cached_property
    def _file_name(self) -> set[str]:
        url = self._chunk.url or ""
        return set(undated_file_name(PurePosixPath(unquote(url)).stem).split()) if url.startswith("file:") else set()

    @cached_property
    def _tokens(self) -> set[str]:
        return set(self._chunk.text.lower().split())

    @cached_property
    def _clocks_and_counters(self) -> set[str]:
        return {match[0] for match in _CLOCK_OR_COUNTER.finditer(self._chunk.text)}

    @cached_property
    def _words(self) -> list[str]:
        text = self._chunk.text
        if len(text) < _SHORT_TEXT_LENGTH:
            return split_words(f"{self._chunk.title or ''} {text}")
        # "At 9:15" is part of what is said. A time that stands alone is a clock.
        return split_words(_CLOCK_OR_COUNTER.sub(lambda match: match[0] if match[1] else "", text))


def _differ_trivially(ours: list[str], theirs: list[str], query_terms: frozenset[str]) -> bool:
    budget = MAX_DIFFERENT_WORD_SHARE * len(ours)
    if len(set(ours) ^ set(theirs)) > 2 * budget:
        return False
    for change, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if change != "equal":
            differing, before = ours[start:end] + theirs[their_start:their_end], ours[max(start - 1, 0) : start]
            budget -= max(end - start, their_end - their_start)
            at_end = end > len(ours) - _END_WORDS
            if budget < 0 or not _is_trivial_difference(change, differing, before, at_end, query_terms):
                return False
    return True


def _is_trivial_difference(
    change: str, differing: list[str], before: list[str], at_end: bool, query_terms: frozenset[str]
) -> bool:
    if not (_NEGATIONS.isdisjoint(differing) and query_terms.isdisjoint(map(stem, differing))):
        return False
    if change != "replace":
        return True
    is_counter = at_end and all(word.isdigit() and len(word) <= _COUNTER_FIGURES for word in differing)
    return is_counter and _BEFORE_A_VALUE.isdisjoint(before) and query_terms.isdisjoint(map(stem, before))
