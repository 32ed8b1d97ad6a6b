"""Checks that a sentence's numbers, dates, names and addresses appear in its sources or follow from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import chain, combinations
from typing import Literal

from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.verify import numbers
from stilltrue.answer.verify.numbers import CLOCK_TIME_PATTERN, NUMBER_WORDS, ParsedNumber, parse_numbers
from stilltrue.answer.verify.stance import is_german
from stilltrue.results.search import CitedSource, TimeRange
from stilltrue.text.english import QUESTION_FILLER_WORDS, STOP_WORDS
from stilltrue.text.mentioned_dates import RELATIVE_DATE_PATTERN, find_mentioned_periods, find_period_phrases
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.periods.tokens import MONTHS, WEEKDAYS
from stilltrue.text.terms import fold_text, stemmed_words

UnsupportedDetail = Literal["address", "date", "number", "name"]

_UNIT_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "night": 1, "week": 7, "month": 30.44, "year": 365.25}
_ADDRESS = re.compile(
    r"(?:https?://|www\.)[^\s<>\"“”)\]]+|[\w.+-]+@[\w.-]+\w|\b[a-z][\w-]+(?:\.[a-z][\w-]+)+(?:/[^\s)]*)?"
    r"|\b[A-Za-z]+[-_]?\d[\w-]*"
)
_RANGE_WORDS = re.compile(r"\b(?:since|from|between|until|till|before|after|through|to|by|and)\b|\s[-–—]\s", re.I)
_SUMS = re.compile(
    r"\b(?:total\w*|together|altogether|in all|sum|combined|overall|average|each|how (?:much|many))\b", re.IGNORECASE
)
_DIFFERENCES = re.compile(
    r"\b(?:more|less|fewer|difference|cheaper|dearer|higher|lower|left|sav\w+|extra|by|increase|rise|\w+er than)\b|%",
    re.I,
)
_SPANS = re.compile(r"\b(?:ago|since|been|later|earlier|apart|between|after|before|long|now|from|in \w+ \w+s)\b", re.I)
# With one of these, a date or a time may be that of the writing.
_OF_WRITING = re.compile(
    r"\b(?:sa(?:id|ys?)|wr[oi]te|written|sent|told|asked|messag|mail|text|mention|note|record|read|post|dated|repl|suggest"
    r"|propos|confirm|shar|report|announc|as of)",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"\b\d\d?([./])\d\d?\1\d{4}\b")
_MAX_MESSAGE_CHARACTERS = 200
_NOT_NAMES = frozenset("AM PM OK EUR USD GBP JPY CHF CAD AUD CNY INR UTC".split())
_COMMON_ENDING = re.compile(
    r"\w{3,}(?:ing|ably|ally|ntly|ely|ously|tion|sion|ment|[ae]nce|ity|ness|ure|age|ive|ous|ful)s?"
)
# With more numbers than this, nearly any other could be made from two of them.
_MAX_SUMMED = 12
_ORDINARY_WORDS = frozenset(
    """
    yes no sure overall however instead later earlier first second third finally next last today yesterday tomorrow
    tonight currently previously recently originally apparently unfortunately additionally specifically actually
    initially eventually probably possibly usually mainly mostly lastly based according given note nothing none neither
    everyone nobody someone several various one ones although though despite unless therefore thus hence meanwhile
    moreover furthermore besides plus otherwise together altogether total still yet even around roughly approximately
    along alongside across among beyond near without like regarding sorry maybe perhaps every often always never
    avoid keep try use check consider remember bring take make go look stay skip choose ask expect beware afterwards
    beforehand evidence records notes messages sources answer summary ok okay well thanks date time place location
    cost price amount name title topic subject status reason result step option tip update good great
    important day week month year fare fee rent
    """.split()
) | {*NUMBER_WORDS, *STOP_WORDS, *QUESTION_FILLER_WORDS}


def find_proper_names(text: str, *, with_openers: bool = True) -> Iterator[str]:
    """Yield capitalised words. A sentence's first word counts too, unless it looks like an ordinary word."""
    for match in re.finditer(r"[^\W\d_]+", text):
        word, after = match[0], text[match.end() : match.end() + 24]
        if word[0].isupper() and len(word) > 1 and word.upper() not in _NOT_NAMES:
            before = text[max(match.start() - 8, 0) : match.start()]
            opens = not re.search(r"[\w,;&]\W{0,3}$", re.sub(r".*[.!?:“\"(|\n]", "", before))
            is_usual = fold_text(word) in _ORDINARY_WORDS or _COMMON_ENDING.fullmatch(word)
            # A name does not start a label, and is not followed by an article as the verb in "Renewed the lease" is.
            is_usual = is_usual or re.match(r"(?: [a-z]+){1,2}:| (?:the|a|an|your|it|on|to|for)\b", after)
            if not (opens and (is_usual or not with_openers)):
                yield word


class GroundingChecker:
    """The details that some sources contain, or that follow from them by arithmetic or the calendar."""

    def __init__(self, cited: Sequence[EvidenceItem], calendar: UserCalendar, own_names: str = "") -> None:
        self._cited, self._calendar = cited, calendar
        self._bodies = [
            " ".join(filter(None, [item.source.text, item.source.standing, item.source.heading]))
            + ("" if item.id.kind == "query" else f" {item.source.title or ''}")
            for item in cited
        ]
        labels = [f"{s.title} {s.author} {s.app} {s.url} {s.scope}".replace("None", "") for s in self._sources]
        self._text = " ".join(fold_text(" ".join([*self._bodies, *labels, own_names])).split())
        self.terms = set(stemmed_words(self._text))

    def find_unsupported_detail(
        self, sentence: str, question: str, *, is_foreign: bool = False
    ) -> UnsupportedDetail | None:
        """Return the first kind of detail that the sources lack. In another language, dates are checked as numbers."""
        joined = re.sub(r"[ -]", "", self._text)
        addresses = (fold_text(address.rstrip(".,;:!?'’")).replace("-", "") for address in _ADDRESS.findall(sentence))
        if any(address not in joined for address in addresses):
            return "address"
        rest, is_of_writing = _ADDRESS.sub(" ", sentence), bool(_OF_WRITING.search(f"{sentence} {question}"))
        times = map(numbers.minutes_since_midnight, CLOCK_TIME_PATTERN.findall(rest))
        if not all(self._has_clock(minutes, is_of_writing) for minutes in times):
            return "date"
        is_dated = is_foreign or bool(_NUMERIC_DATE.search(rest))
        # Each end of a range is checked alone, or "since 2019" would pass for any later date.
        rest = _RANGE_WORDS.sub("; on", CLOCK_TIME_PATTERN.sub(" ", rest))
        for mention in find_period_phrases(rest, self._calendar):
            if not self._has_period(mention.period):
                return "date"
            if not (is_of_writing or _SPANS.search(sentence)) and self._is_only_when_written(mention.period):
                return "date"
            rest, is_dated = rest[: mention.start] + " " * (mention.end - mention.start) + rest[mention.end :], True
        if not all(self._has_number(number, sentence, question, is_dated) for number in parse_numbers(rest)):
            return "number"
        if is_foreign and is_german(sentence):
            return None
        names = find_proper_names(_ADDRESS.sub("x", sentence), with_openers=not is_foreign)
        return None if all(map(self._has_name, names)) else "name"

    def relative_date_anchor(self, sentence: str) -> datetime | None:
        """If the sentence repeats a source's "yesterday", return the day that the word is counted from."""
        for mention in find_period_phrases(_RANGE_WORDS.sub("; on", sentence), self._calendar):
            if RELATIVE_DATE_PATTERN.search(mention.period.phrase) and not self._covers(mention.period):
                phrase = fold_text(mention.period.phrase)
                return next((source.time for source in self._sources if phrase in fold_text(source.text)), None)
        return None

    @property
    def _sources(self) -> list[CitedSource]:
        return [item.source for item in self._cited]

    @cached_property
    def _days(self) -> list[tuple[date, date]]:
        """The first and last day of each period that a source is dated in or mentions."""
        spans = []
        for item, body in zip(self._cited, self._bodies, strict=True):
            moments = [item.source.time]
            moments += filter(None, [item.fact.valid_from, item.fact.valid_until]) if item.fact else ()
            spans += [(moment.date(), moment.date()) for moment in moments]
            text = f"{body}\n\n{item.source.title}" if item.id.kind == "query" else body
            separated = re.sub(r"(?<=\d{4}-\d\d-\d\d)|\|", ".\n\n", text)
            for mentioned in find_mentioned_periods(separated, item.source.time, self._calendar):
                spans += [_whole_days(period) for period in (mentioned.period, mentioned.other) if period]
            # "For seven years now" yields the year in which it began.
            ages = [int(number.value) for number in parse_numbers(body) if number.unit == "year" and number.value < 120]
            years = [item.source.time.year - age for age in ages]
            spans += [(date(year, 1, 1), date(year, 12, 31)) for year in years]
        return spans

    @cached_property
    def _numbers(self) -> list[ParsedNumber]:
        return [number for body in self._bodies for number in parse_numbers(body, generously=True)]

    def _covers(self, period: TimeRange) -> bool:
        """Return whether a period overlaps a known one without being much narrower, except as its first or last day."""
        first, last = _whole_days(period)
        overlapping = ((start, end) for start, end in self._days if first <= end and start <= last)
        length = (last - first).days + 1
        return any(2 * length > (end - start).days or first in (start, end) for start, end in overlapping)

    def _has_period(self, period: TimeRange) -> bool:
        if self._covers(period) or re.search(rf"(?<!\w){re.escape(fold_text(period.phrase))}(?!\w)", self._text):
            return True
        if RELATIVE_DATE_PATTERN.search(period.phrase):
            return False
        # "7 May" is read toward the past, so it is read again from the end of each known period.
        ends = {datetime.combine(end + timedelta(days=1), self._calendar.present.timetz()) for _, end in self._days}
        again = (find_period(period.phrase, replace(self._calendar, present=end), certain=True) for end in ends)
        return any(self._covers(mention.period) for mention in again if mention)

    def _is_only_when_written(self, period: TimeRange) -> bool:
        """Detect the mere date of writing: "Let's meet on Sunday", written on Tuesday, is not on Tuesday."""
        [source, *others], (first, last) = self._sources, _whole_days(period)
        is_one_message = not (others or self._cited[0].fact) and len(source.text) <= _MAX_MESSAGE_CHARACTERS
        if not (is_one_message and first == last == source.time.date()):
            return False
        mentions = find_mentioned_periods(source.text, source.time, self._calendar)
        mentioned = [_whole_days(mention.period) for mention in mentions]
        return bool(mentioned) and all(start == end != first for start, end in mentioned)

    def _has_clock(self, claimed: set[int], is_of_writing: bool) -> bool:
        body = " ".join(self._bodies)
        known = set[int]().union(*map(numbers.minutes_since_midnight, CLOCK_TIME_PATTERN.findall(body)))
        if self.terms & {"noon", "midday"}:
            known.add(12 * 60)
        rest = CLOCK_TIME_PATTERN.sub(" ", body)
        for word in re.findall(r"(?i)\b(?:at|by|from|until|to|around|um|à|las) (\S+)", rest):
            for value in filter(lambda value: value <= 24, numbers.number_values(word)):  # "At ten", "at 9.30".
                known |= numbers.minutes_since_midnight((str(int(value)), str(round(value % 1 * 100)), "", ""))
        if is_of_writing or not known or len(self._cited) > 1:
            known |= {source.time.hour * 60 + source.time.minute for source in self._sources}
        return not claimed.isdisjoint(known)

    def _has_number(self, number: ParsedNumber, sentence: str, question: str, is_dated: bool) -> bool:
        def fits(known: float) -> bool:
            return abs(number.value - known) <= (0.05 * known if number.is_rough else 0) + 0.006

        units = {known.unit for known in self._numbers if fits(known.value)}
        if units and (number.unit in units or not number.unit or units == {None}):
            return True
        if number.unit:
            return self._has_length(number, number.unit, f"{sentence} {question}")
        ends = [day for span in self._days for day in span]
        if any(number.value == day.year or (is_dated and number.value in (day.day, day.month)) for day in ends):
            return True
        is_derived = any(map(fits, self._derived_values(sentence, question)))
        return is_derived or self._is_count_or_page(number.value, sentence)

    def _is_count_or_page(self, value: float, sentence: str) -> bool:
        """Return whether a number counts the cited sources or the sentence's own list, or is a source's page."""
        listed = len(re.split(r",? and |, ", sentence.rpartition(":")[2])) if ":" in sentence else None
        is_counted = not any(source.id.kind == "query" for source in self._sources)
        return is_counted and value in (len(self._cited), listed, *(source.page for source in self._sources))

    def _derived_values(self, sentence: str, question: str) -> set[float]:
        """Return the sums, products and differences of the sources' numbers that the wording calls for."""
        values, derived = [known.value for known in self._numbers], set[float]()
        if not 2 <= len(values) <= _MAX_SUMMED:
            return derived
        pairs = list(combinations(values, 2))
        if len(self._cited) > 1:
            derived |= {sum(values), *(a + b for a, b in pairs)}
        if _SUMS.search(f"{sentence} {question}"):
            derived |= {sum(values), sum(values) / len(values)}
            derived |= {result for a, b in pairs for result in (a + b, a * b, abs(a - b))}
        if _DIFFERENCES.search(sentence):
            derived |= {abs(a - b) for a, b in pairs}
            derived |= {round(100 * abs(a - b) / base) for a, b in pairs for base in (a, b) if base and "%" in sentence}
        return derived

    def _has_length(self, number: ParsedNumber, unit: str, words: str) -> bool:
        days = _UNIT_DAYS[unit]
        if number.value == 1 and re.search(rf"\b(?:an?|per|each|last|next) {unit}\b", self._text):
            return True
        lengths = [n.value * _UNIT_DAYS[n.unit] / days for n in self._numbers if n.unit]
        if any(abs(number.value - length) <= 0.04 * length for length in (*lengths, sum(lengths))):
            return True
        moments = {source.time.replace(tzinfo=None) for source in self._sources}
        if days >= 1:
            today = [self._calendar.local_now] if _SPANS.search(words) else []
            moments = {datetime(day.year, day.month, day.day) for day in (*chain(*self._days), *today)}
        gaps = (abs(a - b) / timedelta(days=days) for a, b in combinations(moments, 2))
        return any(int(gap) <= number.value <= round(gap) and number.value for gap in gaps)

    def _has_name(self, name: str) -> bool:
        word = fold_text(name)
        if self.terms.issuperset(stemmed_words(name)):
            return True
        if any(len(term) > 5 and word.startswith(term) for term in self.terms):  # "PostgreSQL" for "Postgres".
            return True
        for first, last in self._days:
            if word in WEEKDAYS and WEEKDAYS[word] in (first.weekday(), last.weekday()):
                return True
            if word in MONTHS and MONTHS[word] in (first.month, last.month):
                return True
        return False


def _whole_days(period: TimeRange) -> tuple[date, date]:
    return period.start.date(), (period.end - timedelta(microseconds=1)).date()
