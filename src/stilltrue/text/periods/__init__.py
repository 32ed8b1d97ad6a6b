"""Find the period that a text names, such as "last week". An ambiguous phrase is read toward the past."""

import re
from dataclasses import dataclass, replace

from stilltrue.clock import localize
from stilltrue.results.search import TimeRange
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods import basic_rules, range_rules, subperiod_rules  # noqa: F401 (each adds its rules)
from stilltrue.text.periods.context import is_period_in_context
from stilltrue.text.periods.foreign.locale_data import candidate_languages
from stilltrue.text.periods.grammar import GRAMMAR
from stilltrue.text.periods.parser import GrammarParser
from stilltrue.text.periods.spans import PeriodExpression, UserCalendar
from stilltrue.text.periods.tokens import PeriodToken, tokenize

__all__ = ["PeriodMatch", "UserCalendar", "find_ambiguous_date", "find_english_period", "find_period"]

# No phrase is longer, which keeps the work linear in the length of the question.
_LONGEST_PHRASE = 24
# "What was I up to yesterday?" is about that day alone.
_UP_TO = re.compile(r"(\bwhat(?: (?:was|were|is|are|am)|'s) \w+ |\b(?:been|get|got|getting) )up to", re.IGNORECASE)
# Several languages may be tried, so a pasted page is read only as English.
_MAX_FOREIGN_CHARACTERS = 500
_FIGURED_DATE = re.compile(
    r"(?<![\w/.-])(?=\d\d?[/-]\d\d?[/-]|(?<=\bon ))(\d\d?)([/-])(\d\d?)(?:\2(?:\d{4}|\d\d))?(?![\w/-])"
)


@dataclass(frozen=True)
class PeriodMatch:
    period: TimeRange
    start: int
    end: int
    """With `start`, the phrase's offsets in the text."""


def find_period(text: str, calendar: UserCalendar, *, certain: bool = False) -> PeriodMatch | None:
    """Return the longest phrase that names a period. With `certain`, the phrase must be the whole text."""
    english = find_english_period(text, calendar, certain=certain)
    if (english and certain) or len(text) > _MAX_FOREIGN_CHARACTERS or not (languages := candidate_languages(text)):
        return english
    # Imported here, so that an English search does not wait for it.
    from stilltrue.text.periods.foreign.detection import find_foreign_phrases

    matches = [english] if english else []
    for phrase in find_foreign_phrases(text, languages, certain=certain):
        start = phrase.words[0].start
        end = start + len(text[start : phrase.words[-1].end].rstrip("."))
        # English reads only a part of "seit September".
        matches = [m for m in matches if m.end <= start or end <= m.start or m.end - m.start > end - start]
        is_whole = not any(map(str.isalnum, text[:start] + text[end:]))
        if (is_whole or not certain) and (match := find_english_period(phrase.english, calendar, certain=True)):
            matches.append(PeriodMatch(replace(match.period, phrase=text[start:end]), start, end))
    return max(matches, key=lambda match: match.end - match.start, default=None)


def find_english_period(text: str, calendar: UserCalendar, *, certain: bool = False) -> PeriodMatch | None:
    """Like `find_period`, for English alone."""
    text = _UP_TO.sub(r"\1____ ", text)
    tokens = list(tokenize(text, GRAMMAR.vocabulary))
    best: PeriodMatch | None = None
    longest = 0
    for run_start, run in _known_word_runs(tokens):
        parser = GrammarParser(GRAMMAR, [token.text for token in run], calendar)
        for index in range(len(run)):
            for end, expression in parser.parse_at("PERIOD", index).items():
                first, last = run_start + index, run_start + end
                if certain:
                    fits = last - first == len(tokens)
                else:
                    fits = is_period_in_context(text, tokens, first, last, expression)
                if fits and last - first > longest:
                    where = tokens[first].start, tokens[last - 1].end
                    if period := _to_period(expression, calendar, text[slice(*where)]):
                        best, longest = PeriodMatch(period, *where), last - first
    return best


def find_ambiguous_date(text: str, calendar: UserCalendar) -> str | None:
    """Return a numeric date that was not parsed because either its day or its month could come first."""
    for match in _FIGURED_DATE.finditer(text):
        if basic_rules.is_day_month_ambiguous(calendar, int(match[1]), int(match[3])):
            return match[0]
    return None


def _known_word_runs(tokens: list[PeriodToken]) -> list[tuple[int, list[PeriodToken]]]:
    """Return the runs of words that the grammar knows, with their starts. Most queries have none worth parsing."""
    runs, start = [], 0
    for index in range(len(tokens) + 1):
        word = tokens[index].text if index < len(tokens) else ""
        if not (word in GRAMMAR.vocabulary or word.lstrip("'")[:1].isdigit()) or index - start == _LONGEST_PHRASE:
            if any(token.text not in STOP_WORDS or token.text in ("may", "other") for token in tokens[start:index]):
                runs.append((start, tokens[start:index]))
            start = index + (index - start < _LONGEST_PHRASE)
    return runs


def _to_period(expression: PeriodExpression, calendar: UserCalendar, phrase: str) -> TimeRange | None:
    try:
        span = calendar.resolve(expression)
        start, end = localize(span.start, calendar.zone), localize(span.end, calendar.zone)
    except (ValueError, OverflowError):
        return None
    return TimeRange(start, end, phrase) if start < end else None
