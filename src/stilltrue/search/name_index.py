"""Find the authors and apps that a query names."""

import re
from collections import defaultdict
from dataclasses import dataclass

from stilltrue.observations import USER
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import fold_text, script_ngram_size, split_words

_FIRST_PERSON = frozenset({"i", "my", "mine", "myself"})
_DETERMINERS = frozenset("the a an my our your this that".split())
_BEFORE_AN_APP = frozenset("in on from via over through using".split())
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class NameMatches:
    labels: frozenset[int] = frozenset()
    spans: tuple[tuple[int, int], ...] = ()
    """Where the query certainly has a name, and not a common word that is spelt like one."""


class NameIndex:
    """The store's authors or apps, found by any word of their names: "Ana" finds "Ana Costa <ana@…>"."""

    def __init__(self, labels: dict[str, int]) -> None:
        self._names = {label: name for name, label in labels.items()}
        self._whole: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._by_word: dict[str, set[int]] = defaultdict(set)
        self._unspaced: dict[str, int] = {}
        for name, label in labels.items():
            parts = split_words(re.sub(r"@[\w.-]+", "", name) or name)
            self._whole[tuple(split_words(name))].add(label)
            if len(parts) > 1 and all(map(script_ngram_size, parts)):
                self._unspaced["".join(parts)] = label
            for part in parts:
                self._by_word[part].add(label)

    def name_for_label(self, label: int) -> str:
        return self._names[label]

    def exact_labels(self, name: str) -> set[int]:
        return set(self._whole.get(tuple(split_words(name)), ()))

    def matching_labels(self, name: str) -> set[int]:
        """Return the labels with exactly this name or, failing that, with all of its words."""
        parts = [self._by_word.get(word, set()) for word in split_words(re.sub(r"@[\w.-]+", "", name))]
        return self.exact_labels(name) or (set.intersection(*parts) if parts else set())

    def find_mentions(self, question: str, *, apps: bool = False) -> NameMatches:
        found: list[tuple[set[int], int, int, bool]] = []
        before = "", ""
        for match in _WORD.finditer(question):
            word = fold_text(match[0])
            labels = self._by_word.get(word)
            if labels and len(word) > 1 and not word.isdigit():
                is_name, sure = _looks_like_app(match, before) if apps else _looks_like_author(match, before)
                if is_name and found and question[found[-1][2] : match.start()].isspace() and found[-1][0] & labels:
                    earlier, start, _, was_sure = found.pop()  # A first and a last name are one person.
                    found.append((earlier & labels, start, match.end(), sure or was_sure))
                elif is_name:
                    found.append((labels, match.start(), match.end(), sure))
            before = before[-1], word
        unspaced = {label for name, label in self._unspaced.items() if name in question}
        return NameMatches(
            frozenset(unspaced.union(*(labels for labels, *_ in found))),
            tuple((start, end) for _, start, end, sure in found if sure),
        )

    def user_labels(self, own_names: str) -> set[int]:
        return self.exact_labels(USER).union(*(self.matching_labels(name) for name in own_names.split(",")))


def _looks_like_app(match: re.Match[str], before: tuple[str, str]) -> tuple[bool, bool]:
    """Return whether the word may name an app, and whether it certainly does, given the two words before it."""
    sure = before[-1] in _BEFORE_AN_APP or (before[-1] in _DETERMINERS and before[-2] in _BEFORE_AN_APP)
    return _is_capitalised(match) or fold_text(match[0]) not in STOP_WORDS, sure


def _looks_like_author(match: re.Match[str], before: tuple[str, str]) -> tuple[bool, bool]:
    """Return whether the word may name an author, and whether it certainly does."""
    word = fold_text(match[0])
    sure = _is_capitalised(match) or word == "assistant"
    return sure or not (word in STOP_WORDS or word == USER or before[-1] in _DETERMINERS), sure


def _is_capitalised(match: re.Match[str]) -> bool:
    """A capital tells "Will" from "will", except at the start of a longer query."""
    word = match[0]
    return word[0].isupper() and (match.start() > 0 or fold_text(word) not in STOP_WORDS or word == match.string)


def has_first_person_singular(question: str) -> bool:
    return not _FIRST_PERSON.isdisjoint(split_words(question))
