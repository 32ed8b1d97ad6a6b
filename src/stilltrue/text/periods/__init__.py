"""Reads the period that a question names, toward the past."""

import re
from dataclasses import dataclass

from stilltrue.clock import localize
from stilltrue.results.search import Period
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods import (  # noqa: F401 (each adds its rules to the grammar)
    named,
    parts,
    ranges,
)
from stilltrue.text.periods.context import stands
from stilltrue.text.periods.grammar import GRAMMAR
from stilltrue.text.periods.parser import Parse
from stilltrue.text.periods.spans import Calendar, Reading
from stilltrue.text.periods.tokens import Token, tokenize

__all__ = ["Calendar", "Mention", "find_period", "unclear_date"]

# No phrase is longer, which keeps the work linear in the length of the question.
_LONGEST_PHRASE = 24
# "What was I up to yesterday?" is about that day alone.
_UP_TO = re.compile(r"(\bwhat(?: (?:was|were|is|are|am)|'s) \w+ |\b(?:been|get|got|getting) )up to", re.IGNORECASE)
_FIGURED_DATE = re.compile(
    r"(?<![\w/.-])(?=\d\d?[/-]\d\d?[/-]|(?<=\bon ))(\d\d?)([/-])(\d\d?)(?:\2(?:\d{4}|\d\d))?(?![\w/-])"
)


@dataclass(frozen=True)
class Mention:
    period: Period
    start: int
    end: int
    """Where the phrase is in the text."""


def find_period(text: str, calendar: Calendar, *, certain: bool = False) -> Mention | None:
    """The longest phrase that names a period. With `certain`, the whole text is known to be one."""
    text = _UP_TO.sub(r"\1____ ", text)
    tokens = list(tokenize(text, GRAMMAR.vocabulary))
    best: Mention | None = None
    longest = 0
    for run_start, run in _runs(tokens):
        parse = Parse(GRAMMAR, [token.text for token in run], calendar)
        for index in range(len(run)):
            for end, reading in parse.at("PERIOD", index).items():
                first, last = run_start + index, run_start + end
                fits = last - first == len(tokens) if certain else stands(text, tokens, first, last, reading)
                if fits and last - first > longest:
                    where = tokens[first].start, tokens[last - 1].end
                    if period := _period(reading, calendar, text[slice(*where)]):
                        best, longest = Mention(period, *where), last - first
    return best


def unclear_date(text: str, calendar: Calendar) -> str | None:
    """A date in figures that was not read, because its day or its month could be first."""
    unclear = (
        match[0] for match in _FIGURED_DATE.finditer(text) if named.is_unclear(calendar, int(match[1]), int(match[3]))
    )
    return next(unclear, None)


def _runs(tokens: list[Token]) -> list[tuple[int, list[Token]]]:
    """The stretches of words that the grammar knows. Most questions have none worth parsing."""
    runs, start = [], 0
    for index in range(len(tokens) + 1):
        word = tokens[index].text if index < len(tokens) else ""
        if not (word in GRAMMAR.vocabulary or word.lstrip("'")[:1].isdigit()) or index - start == _LONGEST_PHRASE:
            if any(token.text not in STOP_WORDS or token.text in ("may", "other") for token in tokens[start:index]):
                runs.append((start, tokens[start:index]))
            start = index + (index - start < _LONGEST_PHRASE)
    return runs


def _period(reading: Reading, calendar: Calendar, phrase: str) -> Period | None:
    try:
        span = calendar.settle(reading)
        start, end = localize(span.start, calendar.zone), localize(span.end, calendar.zone)
    except (ValueError, OverflowError):
        return None
    return Period(start, end, phrase) if start < end else None
