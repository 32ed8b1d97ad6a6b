"""Telling a copy of a chunk from a chunk that only looks like it.

Folding two different statements hides one, so a copy may differ only in what says nothing: a clock, a
counter, or a few words more or less. A word or an amount in the place of another is always news.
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
# A counter has this many figures at most, and stands this near the end. Further up, a number names the thing.
_COUNTER_FIGURES, _END_WORDS = 3, 3

_CLOCK_OR_COUNTER = re.compile(
    r"(\b(?:at|by|from|to|until|till|before|after|is|and|for) )?"
    r"(?:\b\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?\b|\(\d+\)|\b\d+ ?(?:s|m|h|sec|min|second|minute|hour)s? ago\b)",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[$€£¥] ?\d[\d.,]*|\d+[.,]\d+")
_NEGATIONS = frozenset({"no", "not", "never", "t", "cannot", "without", "cancelled", "canceled"})
_BEFORE_A_VALUE = frozenset("is are was were to at by for room number no".split())


class DuplicateMatcher:
    def __init__(self, chunk: Chunk) -> None:
        self._chunk = chunk

    def is_duplicate_of(self, other: "DuplicateMatcher", query_terms: frozenset[str]) -> bool:
        """Chunks that differ in or beside a term that was asked for are never copies."""
        one, two = self._chunk, other._chunk
        sizes = len(one.text), len(two.text)
        if (one.author, one.outdated) != (two.author, two.outdated) or min(sizes) < 0.85 * max(sizes):
            return False
        if self._file_name - other._file_name and other._file_name - self._file_name:
            return False  # "Ana's allergies" and "Ivan's allergies" are of two people.
        # A quick look that settles nearly every pair. Only spaces are needed for it.
        if one.text.isascii() and len(self._tokens & other._tokens) < len(self._tokens) // 2:
            return False
        if not query_terms.isdisjoint(
            map(stem, split_words(" ".join(self._clocks_and_counters ^ other._clocks_and_counters)))
        ):
            return False
        if _AMOUNT.findall(one.text) != _AMOUNT.findall(two.text):
            return False
        ours, theirs = self._words, other._words
        if ours == theirs or min(sizes) < _SHORT_TEXT_LENGTH:
            return ours == theirs
        budget = MAX_DIFFERENT_WORD_SHARE * len(ours)
        if len(set(ours) ^ set(theirs)) > 2 * budget:
            return False
        for change, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
            if change != "equal":
                differing = ours[start:end] + theirs[their_start:their_end]
                budget -= max(end - start, their_end - their_start)
                at_end = end > len(ours) - _END_WORDS
                if budget < 0 or not _is_trivial_difference(
                    change, differing, ours[max(start - 1, 0) : start], at_end, query_terms
                ):
                    return False
        return True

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


def _is_trivial_difference(
    change: str, differing: list[str], before: list[str], at_end: bool, query_terms: frozenset[str]
) -> bool:
    if not (_NEGATIONS.isdisjoint(differing) and query_terms.isdisjoint(map(stem, differing))):
        return False
    if change != "replace":
        return True
    is_counter = at_end and all(word.isdigit() and len(word) <= _COUNTER_FIGURES for word in differing)
    return is_counter and _BEFORE_A_VALUE.isdisjoint(before) and query_terms.isdisjoint(map(stem, before))
