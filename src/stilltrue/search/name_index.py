"""The authors and apps that a question names."""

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
    """Where the question surely has a name, and not a common word that is spelt like one."""


class NameIndex:
    """The names of one kind in a store, found by any of their words: "Ana" finds "Ana Costa <ana@…>"."""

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
        """For a filter: those with that whole name, or failing that, with all its words."""
        parts = [self._by_word.get(word, set()) for word in split_words(re.sub(r"@[\w.-]+", "", name))]
        return self.exact_labels(name) or (set.intersection(*parts) if parts else set())

    def find_mentions(self, question: str, *, apps: bool = False) -> NameMatches:
        found: list[tuple[set[int], int, int, bool]] = []
        before = ["", ""]
        for match in _WORD.finditer(question):
            word = fold_text(match[0])
            labels = self._by_word.get(word, set())
            # In the middle of a sentence, a capital tells "Will" from "will".
            capital = match[0][0].isupper() and (match.start() > 0 or word not in STOP_WORDS or match[0] == question)
            if apps:
                sure = before[-1] in _BEFORE_AN_APP or (before[-1] in _DETERMINERS and before[-2] in _BEFORE_AN_APP)
                likely = capital or word not in STOP_WORDS
            else:
                sure = capital or word == "assistant"
                likely = capital or not (word in STOP_WORDS or word == USER or _DETERMINERS.intersection(before[-1:]))
            if labels and len(word) > 1 and not word.isdigit() and (likely or (sure and word not in STOP_WORDS)):
                if found and question[found[-1][2] : match.start()].isspace() and found[-1][0] & labels:
                    earlier, start, _, was_sure = found.pop()  # A first and a last name are one person.
                    found.append((earlier & labels, start, match.end(), sure or was_sure))
                else:
                    found.append((labels, match.start(), match.end(), sure))
            before = [before[-1], word]
        unspaced = {label for name, label in self._unspaced.items() if name in question}
        return NameMatches(
            frozenset(unspaced.union(*(labels for labels, *_ in found))),
            tuple((start, end) for _, start, end, sure in found if sure),
        )

    def user_labels(self, own_names: str) -> set[int]:
        return self.exact_labels(USER).union(*(self.matching_labels(name) for name in own_names.split(",")))


def has_first_person_singular(question: str) -> bool:
    return not _FIRST_PERSON.isdisjoint(split_words(question))
