"""Join lines, and decide whether a hyphen at a line's end belongs to the word or only made it fit."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import regex

from stilltrue.documents import Passage
from stilltrue.text.dictionary import is_english_word, is_mostly_english

# Stands for a hyphen at a line's end until the whole document is known. PDFium uses the same mark.
_BREAK = "\ufffe"
_LETTERS = re.compile(r"[^\W\d_]*")
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u3000-\u303f\uff00-\uff60ー]{2}")
# These are no words, so the dictionary cannot tell that "non-smoker" has two parts.
_PREFIXES = frozenset("anti multi non semi".split())
# As in "pre- and post-war" and "Ein- und Ausgang".
_CONJUNCTIONS = frozenset("and or und oder bzw sowie och og eller".split())
# A program that hyphenates does so more than three times in this many characters.
_LONG_TEXT = 6000


def join_lines(lines: list[str]) -> str:
    parts = []
    for line, below in pairwise(lines):
        is_attached = len(line) > 1 and not line[-2].isspace()
        if line[-1] in f"-‐\xad{_BREAK}":  # Some fonts map every hyphen to the soft one.
            parts.append(line[:-1] + (_BREAK if is_attached else "- "))
        elif (line[-1] in "–—" and is_attached) or (line[-1] > "\u0e00" and _UNSPACED_SCRIPT.match(line[-1] + below)):
            parts.append(line)
        else:
            parts.append(line + " ")
    return "".join(parts) + lines[-1]


def resolve_hyphens(passages: list[Passage]) -> list[Passage]:
    spelling = _Spelling([passage.text for passage in passages])
    return [replace(one, text=spelling.resolve(one.text)) if _BREAK in one.text else one for one in passages]


def _breaks(text: str) -> list[tuple[str, str]]:
    """Return what stands before and after each break, up to a space."""
    parts = text.split(_BREAK)
    return [(before[-80:].rpartition(" ")[2], after[:80].partition(" ")[0]) for before, after in pairwise(parts)]


def _halves(before: str, after: str) -> tuple[str, str]:
    left, right = _LETTERS.match(before[::-1]), _LETTERS.match(after)
    return (left[0][::-1], right[0]) if left and right else ("", "")


class _Spelling:
    """Judges first by how the document spells the word elsewhere, which works in any language."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    def resolve(self, text: str) -> str:
        hyphens = [*(self._hyphen(before, after) for before, after in _breaks(text)), ""]
        return "".join(part + hyphen for part, hyphen in zip(text.split(_BREAK), hyphens, strict=True))

    def _hyphen(self, before: str, after: str) -> str:
        left, right = _halves(before, after)
        # No program breaks a word beside a figure or after one letter, and none adds a hyphen to an address.
        if len(left) < 2 or len(right) < 2 or re.search(r"@|://|www\.", before + after):
            return "-"
        if f"{left}-{right}".lower() in self._words:
            return "-"
        if (left[-1].isupper() or right[0].isupper()) and not (left + right).isupper():
            return "-"
        if (left + right).lower() in self._words:
            return ""
        if self._is_english and is_english_word(left + right):
            return "-" if self._could_be_compound(left, right) and self._never_hyphenates else ""
        if right in _CONJUNCTIONS and right == after:
            return "- "
        is_compound = self._is_english and (self._could_be_compound(left, right) or "-" in before + after)
        return "-" if is_compound or self._never_hyphenates else ""

    @staticmethod
    def _could_be_compound(left: str, right: str) -> bool:
        return (left.lower() in _PREFIXES or is_english_word(left)) and is_english_word(right)

    @cached_property
    def _words(self) -> set[str]:
        """The words, and each pair of them that a hyphen joins."""
        words: set[str] = set()
        for token in {token for text in self._texts for token in text.lower().split() if _BREAK not in token}:
            words.update(re.findall(r"\w+", token), re.findall(r"\b(?=(\w+-\w+))", token.replace("‐", "-")))
        return words

    @cached_property
    def _is_english(self) -> bool:
        return is_mostly_english(" ".join(text[:200] for text in self._texts[:: len(self._texts) // 200 + 1]))

    @cached_property
    def _never_hyphenates(self) -> bool:
        """Word and browsers do not unless told to, and then every hyphen is a real one."""
        halves = [_halves(*pair) for text in self._texts for pair in _breaks(text)]
        doubtful = [(left, right) for left, right in halves if left[-1:].islower() and right[:1].islower()]
        if sum(map(len, self._texts)) < _LONG_TEXT * max(len(doubtful) / 3, 1):
            return False
        return not any(
            left + right in self._words or (is_english_word(left + right) and not self._could_be_compound(left, right))
            for left, right in doubtful
        )
