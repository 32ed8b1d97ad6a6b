"""When a passage's value holds: from its writing, or from a day that it names."""

import re
from datetime import datetime, timedelta

from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.results.search import Period
from stilltrue.text.formatting import written_period
from stilltrue.text.mentioned_dates import DEICTIC, Spoken, spoken_in
from stilltrue.text.periods import Calendar

_STARTS = r"\b(?:from|starting|starts|effective|as of|as from|beginning)(?: on| in| from)?(?: the)? "
# What happened in a period is often told in the days after it.
_TOLD_LATER = timedelta(days=7)


def takes_effect(candidate: Candidate, calendar: Calendar) -> datetime:
    """ "From 1 September it will be £870" holds from September, and not from when it was written."""
    text, span, written = candidate.passage.text, candidate.span, candidate.chunk.time
    for spoken in _spoken(candidate, calendar):
        phrase = spoken.period.phrase
        start = re.search(f"(?:{_STARTS}|(?={_STARTS})){re.escape(phrase)}", text, re.IGNORECASE)
        if start and not (start.start() < span.end and span.start < start.end()):
            # Of the day before the writing and the day after, the nearer is meant.
            days = (period.start for period in (spoken.period, spoken.other) if period)
            return max(min(days, key=lambda day: abs(day - written)), written)
    return written


def is_of_period(candidate: Candidate, period: Period, calendar: Calendar) -> bool:
    """Whether it was written in the period or just after it, or speaks of it."""
    if period.start <= candidate.chunk.time < period.end + _TOLD_LATER:
        return True
    spoken = spoken_in(candidate.passage.text, candidate.chunk.time, calendar)
    return any(one.period.start < period.end and period.start < one.period.end for one in spoken)


def with_its_date(value: str, candidate: Candidate, calendar: Calendar) -> str:
    """ "Yesterday" meant another day when it was written, so the answer says which."""
    for spoken in _spoken(candidate, calendar) if DEICTIC.search(value) else ():
        if spoken.period.phrase.lower() in value.lower() or value.lower() in spoken.period.phrase.lower():
            return f"{value} ({written_period(spoken.period)})"
    return value


def _spoken(candidate: Candidate, calendar: Calendar) -> list[Spoken]:
    """The periods in the sentence of the value."""
    every = spoken_in(candidate.passage.text, candidate.chunk.time, calendar)
    return [spoken for spoken in every if spoken.sentence[0] <= candidate.span.start < spoken.sentence[1]]
