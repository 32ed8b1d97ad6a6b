"""What a text's own words tell of it: that it asks, that it speaks of its speaker, and whom it names."""

import re

from stilltrue.observations import USER
from stilltrue.text.english import FRAMING_WORDS
from stilltrue.text.terms import stem, telling, words

FRAMING = frozenset(map(stem, FRAMING_WORDS))
_FIRST_PERSON = frozenset("i me my mine myself we us our".split())

_ASKING = frozenset("what where which who whom whose why how does did is are".split())


def is_question(text: str) -> bool:
    return text.rstrip().rstrip("!\"'”’) ").endswith(("?", "？"))


def only_asks(text: str) -> bool:
    """It is one word, or one clause that opens as only a question does or ends with the mark. It needs no model."""
    said = words(text)
    is_one_clause = not re.search(r"[,;:.!?\n]\s+\S| [-–—] ", text.strip())
    return len(said) < 2 or (is_one_clause and (said[0] in _ASKING or (is_question(text) and not is_of_self(said[0]))))


def is_of_self(text: str) -> bool:
    return not _FIRST_PERSON.isdisjoint(words(text))


def is_of_user(text: str) -> bool:
    """In the first person, or as an assistant speaks of them."""
    return is_of_self(text) or USER in words(text)


def capitalised(text: str) -> set[str]:
    """The terms that have a capital, and do not open a sentence."""
    return telling(" ".join(re.findall(r"(?<=\w )[A-Z]\w+", text)))
