"""Split text into the words, numbers and marks that the grammar of periods reads."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass


def _numbered(names: str, first: int, step: int = 1) -> dict[str, int]:
    return {name: first + n * step for n, group in enumerate(names.split()) for name in group.split("|")}


MONTHS = _numbered(
    "january|jan february|feb march|mar april|apr may june|jun july|jul august|aug september|sep|sept "
    "october|oct november|nov december|dec",
    1,
)
WEEKDAYS = _numbered(
    "monday|mon tuesday|tue|tues wednesday|wed|weds thursday|thu|thur|thurs friday|fri saturday|sat sunday|sun", 0
)
TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
CARDINALS = TENS | _numbered(
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    1,
)
ORDINALS = {"thirtieth": 30} | _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
)
DECADES = _numbered("noughties tens twenties thirties forties fifties sixties seventies eighties nineties", 0, 10)

_RUN = re.compile(r"[^\s,;()\[\]\"“”|]+")
_EDGES = re.compile(r"['‘]?(.*?)(?:(?<!\d)['’]s)?[.?!:'’]*")
_SHORT_YEAR = re.compile(r"['‘’]([0-9]{2})[.?!]*")
_PART = re.compile(r"[0-9]++(?:st|nd|rd|th|['’]?s)?(?![a-z])|[0-9]+|[ap]\.m|[^\W\d_]+|\S")


@dataclass(frozen=True, slots=True)
class PeriodToken:
    text: str
    start: int
    end: int
    opens: bool = True
    closes: bool = True
    """A phrase may open and close only at a space, so that "10.0.0.1" and "build-2024" contain no date."""


def tokenize(text: str, vocabulary: Container[str]) -> Iterator[PeriodToken]:
    for run in _RUN.finditer(text):
        inner = _EDGES.fullmatch(run[0]) if len(run[0]) <= 40 else None
        word = inner[1].lower() if inner else ""
        if short_year := _SHORT_YEAR.fullmatch(run[0]):
            yield PeriodToken("'" + short_year[1], run.start(), run.start() + 3)
            continue
        start = run.start() + (inner.start(1) if inner else 0)
        parts = list(_PART.finditer(word))
        if len(parts) > 1 and any(part[0].isalpha() and part[0] not in vocabulary for part in parts):
            parts = []
        if not parts:
            yield PeriodToken(word, start, run.end())
        for part in parts:
            plain = re.sub("[–—]", "-", re.sub("(?<=.)['’.]", "", part[0]))
            yield PeriodToken(plain, start + part.start(), start + part.end(), part is parts[0], part is parts[-1])
