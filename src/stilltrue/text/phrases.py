"""Match a phrase in stored text, by whole words or by parts of words."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stilltrue.errors import UsageError
from stilltrue.text.terms import UNSPACED_SCRIPTS, fold_text

PhraseFinder = Callable[[list[str]], Iterator[range]]
"""Yields the index ranges at which a list of tokens has a phrase."""


def phrase_tokens(text: str, partial: bool) -> list[str]:
    """Split into folded words and punctuation marks or, with `partial`, into characters."""
    folded = fold_text(text)
    return list(" ".join(folded.split())) if partial else _token_pattern().findall(folded)


@cache
def _token_pattern() -> Any:
    """In a script without spaces each character is a token. Emphasis marks and hyphens inside a name are skipped."""
    import regex

    letter = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]"
    return regex.compile(rf"{letter}+(?:'t(?!{letter}))?|(?<!\w)-|-(?!\w)|[^\s_*~`-]", regex.V1)


def matching_part_indexes(parts: Sequence[str], find: PhraseFinder, partial: bool) -> set[int]:
    """Return the indexes of the parts that a match touches. A match may span several parts."""
    found: set[int] = set()
    for version in {tuple(parts), tuple(map(unquote, parts))}:
        tokens: list[str] = []
        owners: list[int] = []
        for index, part in enumerate(version):
            part_tokens = phrase_tokens(part, partial)
            if partial and part[-1:].isspace():
                part_tokens.append(" ")
            tokens += part_tokens
            owners += [index] * len(part_tokens)
        found.update(owners[place] for places in find(tokens) for place in places)
    return found


def strip_home_directory(path: str | None) -> str:
    """Strip the home folder, so that forgetting "Tom" does not erase every file under /home/tom."""
    home = Path.home()
    return (path or "").removeprefix(home.as_uri() + "/").removeprefix(str(home / "_")[:-1])


class PhraseMatcher:
    """Case, accents and spacing are ignored. "Tom" is in "Tom's", and is in "tomatoes" only with `partial`."""

    def __init__(self, text: str, partial: bool = False) -> None:
        self.partial, self.tokens = partial, phrase_tokens(text, partial)
        if not self.tokens:
            raise UsageError("That text would match everything. Give some letters or figures.")
        self._longest = max("".join(self.tokens).split() if partial else self.tokens, key=len)

    def __call__(self, stored: str) -> bool:
        could_match = self._longest in fold_text(stored) or (
            "%" in stored and self._longest in fold_text(unquote(stored))
        )
        return could_match and bool(self.matching_parts([stored]))

    def matching_parts(self, parts: Sequence[str]) -> set[int]:
        return matching_part_indexes(parts, self._find, self.partial)

    def _find(self, tokens: list[str]) -> Iterator[range]:
        wanted, size = self.tokens, len(self.tokens)
        for start, token in enumerate(tokens):
            if token == wanted[0] and tokens[start : start + size] == wanted:
                yield range(start, start + size)
