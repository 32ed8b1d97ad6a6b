"""Works out when a passage's value takes effect: when it was written, or on a day that it names."""

import re
from datetime import datetime, timedelta

from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.results.search import TimeRange
from stilltrue.text.formatting import format_period
from stilltrue.text.mentioned_dates import RELATIVE_DATE_PATTERN, MentionedPeriod, find_mentioned_periods
from stilltrue.text.periods import UserCalendar

_STARTS = r"\b(?:from|starting|starts|effective|as of|as from|beginning)(?: on| in| from)?(?: the)? "
# What happened in a period is often told in the days after it.
_TOLD_LATER = timedelta(days=7)


def effective_date(candidate: AnswerCandidate, calendar: UserCalendar) -> datetime:
    """Return when the value takes effect. "From 1 September it will be £870" holds from September."""
    text, span, written = candidate.passage.text, candidate.best_span, candidate.chunk.time
    for mention in _mentioned_periods(candidate, calendar):
        phrase = mention.period.phrase
        start = re.search(f"(?:{_STARTS}|(?={_STARTS})){re.escape(phrase)}", text, re.IGNORECASE)
        if start and not (start.start() < span.end and span.start < start.end()):
            # Of the day before the writing and the day after, the nearer is meant.
            days = (period.start for period in (mention.period, mention.other) if period)
            return max(min(days, key=lambda day: abs(day - written)), written)
    return written


def is_in_period(candidate: AnswerCandidate, period: TimeRange, calendar: UserCalendar) -> bool:
    """Return whether the passage was written in the period or just after it, or mentions it."""
    if period.start <= candidate.chunk.time < period.end + _TOLD_LATER:
        return True
    mention = find_mentioned_periods(candidate.passage.text, candidate.chunk.time, calendar)
    return any(other.period.start < period.end and period.start < other.period.end for other in mention)


def with_absolute_date(value: str, candidate: AnswerCandidate, calendar: UserCalendar) -> str:
    """Add the date to a relative value such as "yesterday", which meant another day when it was written."""
    if not RELATIVE_DATE_PATTERN.search(value):
        return value
    for mention in _mentioned_periods(candidate, calendar):
        if mention.period.phrase.lower() in value.lower() or value.lower() in mention.period.phrase.lower():
            return f"{value} ({format_period(mention.period)})"
    return value


def _mentioned_periods(candidate: AnswerCandidate, calendar: UserCalendar) -> list[MentionedPeriod]:
    """Return the periods mentioned in the sentence that has the value."""
    every = find_mentioned_periods(candidate.passage.text, candidate.chunk.time, calendar)
    return [mention for mention in every if mention.sentence[0] <= candidate.best_span.start < mention.sentence[1]]
