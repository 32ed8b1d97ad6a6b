"""Find the periods that a stored text mentions, relative to when it was written.

Only English is read, since the words that tell a past date from a coming one are English.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from stilltrue.results.search import TimeRange
from stilltrue.text.periods import PeriodMatch, UserCalendar, find_english_period
from stilltrue.text.periods.tokens import MONTHS, WEEKDAYS
from stilltrue.text.sentences import sentence_spans

MAX_MENTIONS_PER_SENTENCE = 8
# These mean something else on another day.
RELATIVE_DATE_PATTERN = re.compile(r"\b(?:ago|last|next|this|past|today|tonight|tomorrow|yesterday)\b", re.IGNORECASE)
# Most sentences have none of these words, and skip the slower grammar.
_MAY_NAME_A_PERIOD = re.compile(
    r"\d|day|night|week|month|year|hour|minute|morn|noon|eve\b|evening|morrow|summer|winter|spring|autumn|fall|quarter"
    rf"|decade|christmas|xmas|easter|halloween|\b(?:{'|'.join([*MONTHS, *WEEKDAYS])})\b|\bthe \w+(?:st|nd|rd|th)\b",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)", re.IGNORECASE)
_FUTURE_CUE = re.compile(
    r"\b(?:will|shall|going to|gonna|let'?s|is|are|due|plan\w*|schedul\w+|book\w+|see you|upcoming|(?:moved|set) \w* ?"
    r"(?:\w+ )?(?:to|for))\b|'(?:ll|s|re|m)\b",
    re.IGNORECASE,
)
_PAST_CUE = re.compile(r"\b(?:was|were|had|did|went|met|saw|took|got|made|came|\w{3,}ed)\b", re.IGNORECASE)
_MOVED = re.compile(r"\b(?:will|going to|(?:moved|postponed|scheduled|booked|planned)\b.*\b(?:to|for))\b", re.I)


class MentionedPeriod(NamedTuple):
    period: TimeRange
    other: TimeRange | None
    """The other reading of a phrase such as "on Sunday": the past Sunday if `period` is the next, and vice versa."""
    sentence: tuple[int, int]


def find_period_phrases(sentence: str, calendar: UserCalendar) -> Iterator[PeriodMatch]:
    """Yield each phrase that names a period, longest first."""
    for _ in range(MAX_MENTIONS_PER_SENTENCE):
        if not (_MAY_NAME_A_PERIOD.search(sentence) and (mention := find_english_period(sentence, calendar))):
            return
        yield mention
        sentence = sentence[: mention.start] + "§" * (mention.end - mention.start) + sentence[mention.end :]


def find_mentioned_periods(text: str, written: datetime, calendar: UserCalendar) -> list[MentionedPeriod]:
    at_writing, found = replace(calendar, present=written), []
    for start, end in sentence_spans(text):
        sentence = text[start:end].replace("’", "'")
        for mention in sorted(find_period_phrases(sentence, at_writing), key=lambda mention: mention.start):
            past, future = mention.period, _next_occurrence(mention.period, at_writing)
            if future and _refers_to_future(sentence, past, future, written):
                found.append(MentionedPeriod(future, past, (start, end)))
            else:
                found.append(MentionedPeriod(past, future, (start, end)))
    return found


def _next_occurrence(past: TimeRange, calendar: UserCalendar) -> TimeRange | None:
    is_weekday = bool(_WEEKDAY.search(past.phrase)) and not re.search(r"\d(?:st|nd|rd|th)|\d [A-Z]", past.phrase)
    is_relative = RELATIVE_DATE_PATTERN.search(re.sub(r"(?i)^this (?=\w+day)", "", past.phrase))
    if is_relative or re.search(r"\d{4}", past.phrase):
        return None
    # The grammar reads toward the past, so find the next occurrence by parsing from a later date.
    for days in (7,) if is_weekday else (31, 365):
        later = replace(calendar, present=calendar.present + timedelta(days=days))
        mention = find_english_period(past.phrase, later, certain=True)
        if mention and mention.period.start > past.start:
            return mention.period
    return None


def _refers_to_future(sentence: str, past: TimeRange, future: TimeRange, written: datetime) -> bool:
    if past.start <= written < past.end:
        return False
    if _MOVED.search(sentence):
        return True
    if _PAST_CUE.search(sentence):
        return future.start <= written
    return bool(_FUTURE_CUE.search(sentence)) or future.start - written < max(written - past.start, timedelta(days=7))
