"""Parse a sentence as a request about a trip. It is one only if none of its words is about something else."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date, timedelta
from typing import Literal, NamedTuple

from stilltrue.errors import UsageError
from stilltrue.results.search import TimeRange
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.terms import content_terms, split_words

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()
_COUNTS = {"a": 1, **{word: number for number, word in enumerate(_NUMBERS, 1)}}
_LEAD_IN = r"(?:(?:ok(?:ay)?|and|now|also|then|please|can you|could you|help me|let's|I want to|I'd like to),? )*"
_PLAN = re.compile(rf"{_LEAD_IN}(?P<again>re-?)?plan\b(?P<rest>.*)", re.IGNORECASE)
_LENGTH = re.compile(rf"\b(\d{{1,3}}|{'|'.join(_COUNTS)})[ -](day|week)s?\b|\b(weekend)\b", re.IGNORECASE)
_TRAVEL = re.compile(r"\b(?:trip|itinerary|holiday|vacation|sightseeing)\b", re.IGNORECASE)
_WHERE = re.compile(r"\b(?:in|to|around) ((?:[A-ZÀ-Þ][\w'’.-]*,? ?)+)")
_FETCH = re.compile(rf"{_LEAD_IN}fetch (?:the )?places (?:for|of|in) (.+)", re.IGNORECASE)
_IN_THE_PLAN = (
    r"( (?:from|to|on|in) (?:the|my|our) (?:\w+ )?(?:trip|itinerary)| (?:from|to|in) the plan)?(?:,? please)?"
)
_CHOICE_VERBS: dict[Literal["skip", "see", "base"], str] = {
    "skip": r"skip|drop|remove|leave out|(?:I|we) (?:don't|do not) want to (?:see|visit|go to)",
    "see": r"add|include|keep|(?:don't|do not) skip|(?:(?:I|we) (?:want to|must|have to) )?(?:see|visit|eat at)",
    "base": r"(?:(?:I|we)(?:'m|'re| am| are|'ll| will)? (?:be )?)?stay(?:ing)? (?:at|near)|(?:my|our) hotel is",
}
_REPAIR = re.compile(
    rf"{_LEAD_IN}(?:(?:repair|fix|mend) (?:it|(?:the|my|our) (?:trip|plan))|take the replacements?)", re.I
)
_CHANGES = re.compile(r"\b(?:what|anything)(?:'s| has| have)? changed\b|\bany (?:changes|notices|updates)\b", re.I)
_SHOW = re.compile(r"\b(?:show|what|where|remind)\b.*\b(?:plan|trip|itinerary|day \d|we)\b", re.IGNORECASE)
_DAY = re.compile(r"\bday (\d{1,2})\b", re.IGNORECASE)
_ENTRY = re.compile(r"\b(?:e-?)?visas?\b|\bentry (?:rule|requirement)s?\b|\bto (?:enter|get in)\b", re.IGNORECASE)
_SAFETY = re.compile(r"\bsafe\b|\btravel (?:advice|advisor\w+|warnings?)\b", re.IGNORECASE)
_PAST = re.compile(r"\b(?:did|was|were|used to|said|wrote|my (?:e-?)?visa)\b", re.IGNORECASE)
_REFINE = re.compile(
    rf"{_LEAD_IN}(?:make|swap|replace|change|more|fewer|less|no more|add|skip|drop|remove|"
    r"(?:I|we)(?:'d| would)? (?:rather|want|like (?:more|fewer|less|to)))\b",
    re.IGNORECASE,
)
_TRIP_WORDS = "trip itinerary plan holiday vacation sightseeing travel please again now still currently today"
_PLAN_TERMS = content_terms(f"{_TRIP_WORDS} visit stay another new second separate starting leg long short")
_SHOW_TERMS = content_terms(
    f"{_TRIP_WORDS} show remind day eat go going see planned changed anything notices updates since"
)
_ADVICE_TERMS = content_terms(
    f"{_TRIP_WORDS} need visa evisa e entry rule requirement enter get go visit tourist safe advice advisory warning "
    "right latest current official required holder passport tell"
)
# A longer period, such as "in April", says when a trip starts and not how long it lasts.
_MAX_SPAN_DAYS = 21


class PlanRequest(NamedTuple):
    place: str
    is_known: bool
    start: date | None
    days: int | None
    is_new_trip: bool
    is_replan: bool
    unknown_words: list[str]


class PlaceRequest(NamedTuple):
    kind: Literal["skip", "see", "base"]
    place: str
    names_the_trip: bool


class ShowItineraryRequest(NamedTuple):
    number: int | None
    day: date | None


def mentions_name(text: str, name: str) -> bool:
    return f" {' '.join(split_words(name))} " in f" {' '.join(split_words(text))} "


def mentions_travel(text: str) -> bool:
    return bool(_TRAVEL.search(text))


def parse_fetch_request(text: str) -> str | None:
    return match[1] if (match := _FETCH.fullmatch(text)) else None


def parse_plan_request(text: str, known: Collection[str], calendar: UserCalendar) -> PlanRequest | None:
    """`known` has the destinations' names. Raise `UsageError` if the place or the dates could be misread."""
    if not (match := _PLAN.fullmatch(text)):
        return None
    lengths, rest = list(_LENGTH.finditer(match["rest"])), _LENGTH.sub(" ", match["rest"])
    period, is_trip = _future_period(rest, calendar), bool(lengths) or mentions_travel(rest) or " days " in rest
    rest = rest.replace(re.sub(r"^on ", "", period.phrase), " ") if period else rest
    place, named = _find_place(rest, known)
    unknown_words = _unrecognized_words(rest, _PLAN_TERMS, [place])
    if not place or (unknown_words and not (named and is_trip)) or not (is_trip or named):
        return None
    could_matter = any(word[0].isupper() or word[0].isdigit() or word in ("days", "weeks") for word in unknown_words)
    if len(named) > 1 or len(lengths) > 1 or could_matter:
        example = f"plan 3 days in {place} from 14 April"
        raise UsageError(f"I could misread that. Give one place at a time, as in “{example}”.")
    start, days = _start_and_days(period, _days(lengths[0]) if lengths else None, calendar.present.date())
    is_new_trip = bool(re.search(r"(?i)\b(?:another|new|second|separate) trip", rest))
    return PlanRequest(place, bool(named), start, days, is_new_trip, bool(match["again"]), unknown_words)


def _find_place(text: str, known: Collection[str]) -> tuple[str, list[str]]:
    """Return the place that the text names, or "", and all the `known` names that it mentions."""
    named = [name for name in known if mentions_name(text, name)]
    named = [name for name in named if not any(other != name and mentions_name(other, name) for other in named)]
    where = _WHERE.search(text)
    return named[0] if named else where[1].strip(", ") if where else "", named


def _start_and_days(period: TimeRange | None, days: int | None, today: date) -> tuple[date | None, int | None]:
    if not period:
        return None, days
    start = max(period.start.date(), today) if period.end.date() > today else period.start.date()
    spanned = (period.end.date() - start).days
    return start, days or (spanned if 1 < spanned <= _MAX_SPAN_DAYS else None)


def parse_place_choice(text: str) -> PlaceRequest | None:
    for kind, verbs in _CHOICE_VERBS.items():
        if match := re.fullmatch(rf"{_LEAD_IN}(?:{verbs}) (.+?){_IN_THE_PLAN}", text, re.IGNORECASE):
            return PlaceRequest(kind, match[1], mentions_travel(match[2] or ""))
    return None


def is_repair_request(text: str) -> bool:
    return bool(_REPAIR.fullmatch(text))


def is_refine_request(text: str) -> bool:
    return bool(_REFINE.match(text))


def is_changes_question(text: str, names: Collection[str]) -> bool:
    """`names` has the names of the trip and its destinations."""
    return bool(_CHANGES.search(text)) and not _unrecognized_words(text, _SHOW_TERMS, names)


def parse_show_request(text: str, names: Collection[str], dates: Collection[date]) -> ShowItineraryRequest | None:
    numbered = _DAY.search(text)
    day = next((day for day in dates if mentions_name(text, f"{day:%A}")), None)
    names = [*names, f"{day:%A}"] if day else names
    if not _SHOW.search(text) or _unrecognized_words(_DAY.sub(" ", text), _SHOW_TERMS, names):
        return None
    return ShowItineraryRequest(int(numbered[1]) if numbered else None, day)


def parse_advice_topic(text: str, names: Collection[str]) -> Literal["entry", "safety"] | None:
    """`names` has the countries and destinations that the question may be about."""
    if _PAST.search(text) or _unrecognized_words(text, _ADVICE_TERMS, names):
        return None
    return "entry" if _ENTRY.search(text) else "safety" if _SAFETY.search(text) else None


def _unrecognized_words(text: str, expected: set[str], names: Collection[str]) -> list[str]:
    recognized = expected | content_terms(" ".join(names))
    return [word for word in re.findall(r"\w+", re.sub(r"'\w+", "", text)) if content_terms(word) - recognized]


def _future_period(text: str, calendar: UserCalendar) -> TimeRange | None:
    """Find the period that the text names. A range is parsed as a past one, so try it a year later too."""
    # "From 14 April" is that day, and not all the time since.
    text = re.sub(r"(?i)\b(?:from|starting(?: on)?)\b(?!.*\b(?:to|until) \w*\s?\d)", "on", text)
    for days in (0, 365):
        found = find_period(text, replace(calendar, present=calendar.present + timedelta(days), looks_ahead=not days))
        if not found or found.period.end > calendar.present:
            break
    return found.period if found else None


def _days(length: re.Match[str]) -> int:
    if length[3]:
        return 2
    return (_COUNTS.get(length[1].lower()) or int(length[1])) * (7 if length[2].lower() == "week" else 1)
