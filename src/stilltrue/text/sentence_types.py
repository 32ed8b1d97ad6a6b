"""Classify a sentence without a model: whether it is a question, is in the first person, or has names."""

import re

from stilltrue.observations import USER
from stilltrue.text.english import QUESTION_FILLER_WORDS
from stilltrue.text.terms import content_terms, split_words, stem

QUESTION_FILLER_TERMS = frozenset(map(stem, QUESTION_FILLER_WORDS))
_FIRST_PERSON = frozenset("i me my mine myself we us our".split())

_ASKING = frozenset("what where which who whom whose why how does did is are".split())


def ends_with_question_mark(text: str) -> bool:
    return text.rstrip().rstrip("!\"'”’) ").endswith(("?", "？", "؟"))


def is_pure_query(text: str) -> bool:
    """Return whether the text is one word or a one-clause question, and so needs no check for statements."""
    words = split_words(text)
    is_one_clause = not re.search(r"[,;:.!?\n]\s+\S| [-–—] ", text.strip())
    if len(words) < 2:
        return True
    return is_one_clause and (words[0] in _ASKING or (ends_with_question_mark(text) and not is_first_person(words[0])))


def is_first_person(text: str) -> bool:
    return not _FIRST_PERSON.isdisjoint(split_words(text))


def mentions_user(text: str) -> bool:
    """Return whether the text is in the first person, or says "user" as an assistant would."""
    return is_first_person(text) or USER in split_words(text)


def capitalised_terms(text: str) -> set[str]:
    """Return the capitalised terms that do not open a sentence."""
    return content_terms(" ".join(re.findall(r"(?<=\w )[A-Z]\w+", text)))
