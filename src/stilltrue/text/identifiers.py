"""Find the words inside identifiers and the phone numbers in a text, so that either is found however it is written."""

import re
from collections.abc import Iterator

from stilltrue.text.terms import stemmed_words

# The words of parseDate, XMLParser or ticket1003.
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ASCII_TOKEN = re.compile(r"[A-Za-z\d]{4,}", re.ASCII)
# A hash or a key falls into many short parts, which mean nothing.
_MAX_IDENTIFIER_LENGTH, _MIN_MEAN_PART_LENGTH = 64, 2.5

_DIGIT_GROUPS = re.compile(r"(?<![\w.,:])\d++(?:[^\S\n]?[()./\u2010-\u2015-]{0,2}[^\S\n]?\d++)*+(?![^\W\d]|:\d)")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{4} ?[-–] ?\d{4}|\d+\.\d+")
# The last digits are the same with or without the codes for the country and the area.
_PHONE_DIGITS, _MAX_RUN_DIGITS = 7, 30


def identifier_parts(word: str) -> list[str]:
    """Return the stems of the words in an identifier such as maxRetries, or nothing if it is a single word."""
    if len(word) > _MAX_IDENTIFIER_LENGTH or word.isdigit() or (word.isalpha() and word[1:].islower()):
        return []
    parts = _PART.findall(word)
    return stemmed_words(" ".join(parts)) if 1 < len(parts) <= len(word) / _MIN_MEAN_PART_LENGTH else []


def phone_numbers(text: str) -> Iterator[tuple[tuple[int, int], list[str]]]:
    """Yield the span of each run of digits that may be a phone number, and an index term for each possible end."""
    for match in _DIGIT_GROUPS.finditer(text):
        if len(match[0]) < _PHONE_DIGITS or _DATE.fullmatch(match[0]):
            continue
        groups = re.findall(r"\d+", match[0])
        if _PHONE_DIGITS <= sum(map(len, groups)) <= _MAX_RUN_DIGITS:
            starts = ("".join(groups[:end]) for end in range(1, len(groups) + 1))
            terms = [f"#{int(digits[-_PHONE_DIGITS:]):07}" for digits in starts if len(digits) >= _PHONE_DIGITS]
            yield match.span(), terms


def extra_terms(text: str) -> list[str]:
    """Return the terms under which a text is indexed besides its own words."""
    parts = [part for word in _ASCII_TOKEN.findall(text) for part in identifier_parts(word)]
    return parts + [term for _, terms in phone_numbers(text) for term in terms]
