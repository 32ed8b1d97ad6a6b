"""Telling a copy of a chunk from a chunk that only looks like it."""

import re
from functools import cached_property
from itertools import pairwise

from stilltrue.recall.terms import stem, words
from stilltrue.results import Chunk

# The share of word pairs that may differ: one changed word in sixteen. In a shorter text, one word
# ("room 4", "room 5") is the news.
MOST_DIFFERENT = 0.125
# In a text of this many characters, a time of day that differs is a clock in the corner.
_HAS_A_CLOCK = 80
_CLOCK = re.compile(r"\b\d\d?:\d\d(?::\d\d)?\b")
_NEGATIONS = frozenset({"no", "not", "never", "t", "cannot", "without"})


class Likeness:
    def __init__(self, chunk: Chunk) -> None:
        self._chunk = chunk

    def is_copy_of(self, other: "Likeness", asked: frozenset[str]) -> bool:
        """Chunks that differ in a term that was asked for are never copies."""
        one, two = self._chunk, other._chunk
        sizes = len(one.text), len(two.text)
        if (one.author, one.outdated) != (two.author, two.outdated) or min(sizes) < 0.85 * max(sizes):
            return False
        # A quick look that settles nearly every pair. Only spaces are needed for it.
        if one.text.isascii() and len(self._clumps & other._clumps) < len(self._clumps) // 2:
            return False
        if len(self._pairs ^ other._pairs) > MOST_DIFFERENT * (len(self._pairs) + len(other._pairs)):
            return False
        differing = set(words(one.text)) ^ set(words(two.text))
        return _NEGATIONS.isdisjoint(differing) and asked.isdisjoint(map(stem, differing))

    @cached_property
    def _clumps(self) -> set[str]:
        return set(self._chunk.text.lower().split())

    @cached_property
    def _pairs(self) -> set[tuple[str, str]]:
        text = self._chunk.text
        # Under another title, the same few words say something else.
        short = len(text) < _HAS_A_CLOCK
        compared = f"{self._chunk.title or ''} {text}" if short else _CLOCK.sub("", text)
        return set(pairwise(["", *words(compared), ""]))
