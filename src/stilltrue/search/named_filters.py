"""The authors and apps that a question names."""

import re
from collections import defaultdict
from dataclasses import dataclass

from stilltrue.observations import USER
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import fold, run_length, words

_FIRST_PERSON = frozenset({"i", "my", "mine", "myself"})
_DETERMINERS = frozenset("the a an my our your this that".split())
_BEFORE_AN_APP = frozenset("in on from via over through using".split())
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Named:
    labels: frozenset[int] = frozenset()
    spans: tuple[tuple[int, int], ...] = ()
    """Where the question surely has a name, and not a common word that is spelt like one."""


class Names:
    """The names of one kind in a store, found by any of their words: "Ana" finds "Ana Costa <ana@…>"."""

    def __init__(self, labels: dict[str, int]) -> None:
        self._names = {label: name for name, label in labels.items()}
        self._whole: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._by_word: dict[str, set[int]] = defaultdict(set)
        self._unspaced: dict[str, int] = {}
        for name, label in labels.items():
            parts = words(re.sub(r"@[\w.-]+", "", name) or name)
            self._whole[tuple(words(name))].add(label)
            if len(parts) > 1 and all(map(run_length, parts)):
                self._unspaced["".join(parts)] = label
            for part in parts:
                self._by_word[part].add(label)

    def name_of(self, label: int) -> str:
        return self._names[label]

    def exactly(self, name: str) -> set[int]:
        return set(self._whole.get(tuple(words(name)), ()))

    def matching(self, name: str) -> set[int]:
        """For a filter: those with that whole name, or failing that, with all its words."""
        parts = [self._by_word.get(word, set()) for word in words(re.sub(r"@[\w.-]+", "", name))]
        return self.exactly(name) or (set.intersection(*parts) if parts else set())

    def named_in(self, question: str, *, apps: bool = False) -> Named:
        found: list[tuple[set[int], int, int, bool]] = []
        before = ["", ""]
        for match in _WORD.finditer(question):
            word = fold(match[0])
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
        return Named(
            frozenset(unspaced.union(*(labels for labels, *_ in found))),
            tuple((start, end) for _, start, end, sure in found if sure),
        )

    def user(self, own_names: str) -> set[int]:
        return self.exactly(USER).union(*(self.matching(name) for name in own_names.split(",")))


def speaks_of_self(question: str) -> bool:
    return not _FIRST_PERSON.isdisjoint(words(question))
