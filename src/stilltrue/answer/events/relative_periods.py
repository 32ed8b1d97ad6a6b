"""Parses a period that is counted from an event, as in "the week before the Acme meeting". It does no I/O."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

from stilltrue.text.periods import PeriodMatch, UserCalendar, find_period
from stilltrue.text.periods.spans import DAY, UNIT_LENGTHS, LocalTimeSpan, day_span
from stilltrue.text.periods.tokens import CARDINALS

TimeRelation = Literal["before", "after", "since", "of", "around", "between"]

EARLIEST_TIME = datetime(1900, 1, 1)
# An event is named in a few words, and longer questions are not searched for one.
_LONGEST_QUESTION, _LONGEST_EVENT = 400, 12
_HOURS = {"morning": (5, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
_SIDES: dict[str, TimeRelation] = {
    **dict.fromkeys(("before", "prior to", "leading up to", "ahead of", "until", "up to"), "before"),
    **dict.fromkeys(("after", "following"), "after"),
    **dict.fromkeys(("of", "during", "that", "when"), "of"),
    "around the time of": "around",
    "around the time": "around",
    "since": "since",
}
_COUNTS = {**CARDINALS, "a": 1, "an": 1, "couple of": 2, "a couple of": 2, "few": 3, "a few": 3}
_MEASURE = (
    r"(?:(?:in|on|during|over|for|from|within) )?(?P<the>the (?:same )?)?"
    rf"(?:(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) )?"
    rf"(?P<unit>minute|hour|day|weekend|week|fortnight|month|year|{'|'.join(_HOURS)})(?P<plural>s)?"
)
# An event's words end where a question begins, as in "the week before the meeting what did I read".
_EVENT = (
    r"(?!wh(?:en|ich|ose|at|om?)\b)"
    r"(?:(?! (?:what|where|who|which|how) (?:was|were|did|had|have)\b| and the \w+ (?:after|before))[^,;?!])+"
)
_COUNTED = re.compile(
    rf"\b(?:{_MEASURE} |(?P<near>just|right|shortly|immediately|straight) )?(?P<side>{'|'.join(_SIDES)}) "
    rf"(?P<event>{_EVENT})",
    re.IGNORECASE,
)
_BETWEEN = re.compile(rf"\b(?:between ({_EVENT}?) and|from (the {_EVENT}?) (?:to|until)) ({_EVENT})", re.IGNORECASE)
_TIME = re.compile(rf"\b(?:the )?(?:last|first|most recent) time (?:that )?(?:I|we)\b{_EVENT}", re.IGNORECASE)
_ORDER = r"(?:last|latest|most recent|first|next)"
_DID_LAST = re.compile(
    rf"\b(?:when|how long ago) (?:did|was|were) "
    rf"((?:\w+ ){{1,3}}(?<!the )(?<!his )(?<!her )(?<!their )(?:last|first) {_EVENT})",
    re.IGNORECASE,
)
_THE_LAST = re.compile(
    rf"^(?:when (?:was|is)|when['’]s|how long ago was) ((?:my|our|the) {_ORDER} {_EVENT})"
    rf"|^((?:the |my )?(?:last|latest) {_EVENT})\W*$",
    re.IGNORECASE,
)
_AT_THE_LAST = re.compile(rf"\b(?:at|in|during) ((?:the|my|our) (?:last|latest|most recent) {_EVENT})", re.IGNORECASE)
_PAST = re.compile(
    r"\b(?:did|was|were|had|ha(?:ve|s)|happened|came|come|went|said|got|any\w*|\w{3,}ed|"
    r"how (?:long|many)(?!.*\bdo(?:es)? )|summar\w+|recap|show|list)\b",
    re.IGNORECASE,
)
_NOT_OF_TIME = re.compile(r"(?:differences?|relation(?:ship)?|choice|link|connection|named?|look(?:ed|ing|s)?) $", re.I)


@dataclass(frozen=True)
class RelativePeriod:
    side: TimeRelation
    events: tuple[str, ...]
    phrase: str
    rest: str
    """The question without the phrase."""
    unit: str | None = None
    count: int = 1
    is_stretch: bool = True
    """True for "the two days before", which is a range, and false for "two days before", which is one day."""
    is_sure: bool = True
    """Whether the phrase surely names an event. A bare "after" often does not, as in "after dinner"."""
    is_past: bool = True
    is_inside: bool = False
    """Whether the question is about the event itself, as with "at the last meeting"."""


def parse(question: str, calendar: UserCalendar) -> RelativePeriod | None:
    text = " ".join(question.split()).rstrip(".")
    if len(text) > _LONGEST_QUESTION:
        return None
    dated, is_past = find_period(text, calendar), bool(_PAST.search(text))
    build = partial(_build_period, calendar, dated)
    if is_past and (match := _BETWEEN.search(text)) and not re.search(r"(?:choose|decid\w+) between", text):
        return build(match, "between", (match[1] or match[2], match[3]), is_sure=False)
    at = 0
    while match := _COUNTED.search(text, at):
        at, fields = match.start("event"), _counted_fields(match, is_past)
        if fields and (period := build(match, _SIDES[match["side"].lower()], (match["event"],), **fields)):
            return period
    if match := _TIME.search(text):
        return build(match, "of", (match[0],), unit="day", is_inside=True)
    if dated:
        return None
    if match := _THE_LAST.search(text) or _DID_LAST.search(text):
        event = match[match.lastindex or 0]
        is_own = bool(re.match(r"(?i)(?:I|we|my|our) ", event))
        return RelativePeriod("of", (event,), event, "when?", "day", is_sure=is_own, is_inside=True)
    if is_past and (match := _AT_THE_LAST.search(text)):
        return build(match, "of", (match[1],), unit="day", is_sure=False, is_inside=True)
    return None


def _is_counted_from_event(match: re.Match[str], is_past: bool) -> bool:
    word, unit = match["side"].lower(), match["unit"]
    if word in ("of", "that", "when"):
        return bool(unit and match["the"] and not match["count"])
    if word == "during" and _AT_THE_LAST.match(match[0]):
        return False
    return bool(unit) or (word not in ("up to", "following") and (is_past or word == "since"))


def _counted_fields(match: re.Match[str], is_past: bool) -> dict[str, Any] | None:
    """Return the `RelativePeriod` fields for a match such as "two days before", unless it is not about time."""
    if not _is_counted_from_event(match, is_past):
        return None
    unit, count = (match["unit"] or "").lower(), (match["count"] or "").lower()
    return {
        "unit": unit or ("near" if match["near"] else None),
        "count": _COUNTS.get(count) or int(count or 0) or ((7 if unit == "day" else 3) if match["plural"] else 1),
        "is_stretch": bool(match["the"]) or not count or "few" in count,
        "is_sure": is_past and bool(unit or match["near"] or _TIME.match(match["event"])),
        "is_past": is_past or match["side"].lower() == "since",
    }


def _build_period(
    calendar: UserCalendar,
    dated: PeriodMatch | None,
    match: re.Match[str],
    side: TimeRelation,
    events: tuple[str, ...],
    **fields: Any,
) -> RelativePeriod | None:
    """Return `None` for a phrase that is a period by itself, such as "the week before Christmas", or is no period."""
    text = match.string
    if side == "between":  # One end may be a date.
        is_dated = all(find_period(event, calendar, certain=True) for event in events)
        is_dated = is_dated or (dated is not None and dated.start <= match.start() < dated.end)
    else:
        is_dated = dated is not None and dated.start <= match.end() - len(events[-1]) < dated.end
    is_dated = is_dated and not re.match(r"(?i)the (?:first|second|third) (?!of\b)\w", events[-1])
    if is_dated or (side != "of" and _NOT_OF_TIME.search(text[: match.start()])):
        return None
    if any(len(event.split()) > _LONGEST_EVENT for event in events):
        return None
    after = re.sub(r"^ and the \w+ (?:after|before)\b", "", text[match.end() :]).lstrip(", ")
    rest = f"{text[: match.start()].rstrip()} {after}".strip().replace(" ?", "?")
    return RelativePeriod(side, tuple(event.strip() for event in events), match[0].strip(), rest, **fields)


def resolve_span(relative: RelativePeriod, events: list[LocalTimeSpan], calendar: UserCalendar) -> LocalTimeSpan:
    """Return the span that a phrase means. An event known to the minute has the same start and end."""
    event, unit, side = events[0], relative.unit, relative.side
    if side == "between":
        first, last = sorted(events, key=lambda span: span.start)
        return LocalTimeSpan(first.end, max(last.start, first.end))
    if side == "around":
        return LocalTimeSpan(day_span(event.start).start - 3 * DAY, _day_after(event) + 3 * DAY)
    if side == "of":
        return _enclosing_span(event, unit, calendar)
    is_before = side == "before"
    if unit is None:
        tomorrow = day_span(calendar.local_now).end
        start, end = (EARLIEST_TIME, event.start) if is_before else (event.end, max(tomorrow, event.end))
        return LocalTimeSpan(start, end)
    if unit in ("near", "minute", "hour"):
        reach = UNIT_LENGTHS["day"] if unit == "near" else UNIT_LENGTHS[unit] * relative.count
        start, end = (event.start - reach, event.start) if is_before else (event.end, event.end + reach)
        return LocalTimeSpan(start, end)
    return _span_in_days(relative, unit, event, calendar)


def _span_in_days(relative: RelativePeriod, unit: str, event: LocalTimeSpan, calendar: UserCalendar) -> LocalTimeSpan:
    """Resolve a phrase that is counted from the edge of the event's day, such as "the evening after"."""
    is_before = relative.side == "before"
    edge = day_span(event.start).start if is_before else _day_after(event)
    if unit in _HOURS:
        # The evening after a morning meeting is on the same day.
        parts = [_part_of_day(day_span(event.start).start + DAY * shift, unit) for shift in (-2, -1, 0, 1)]
        is_timed = event.start == event.end
        earlier = [part for part in parts if part.start < (event.start if is_timed else edge)]
        later = [part for part in parts if part.start >= event.end] or [_part_of_day(edge, unit)]
        return LocalTimeSpan(earlier[-1].start, min(earlier[-1].end, event.start)) if is_before else later[0]
    if unit == "weekend" and is_before:
        return day_span(calendar.span_containing("weekend", edge - 2 * DAY).start, 2)
    if unit == "weekend":
        return day_span(edge + DAY * ((5 - edge.weekday()) % 7), 2)
    reach = UNIT_LENGTHS[unit] * relative.count
    if relative.is_stretch:
        return LocalTimeSpan(edge - reach, edge) if is_before else LocalTimeSpan(edge, edge + reach)
    middle = edge - reach if is_before else edge - DAY + reach
    half = DAY * (((middle + UNIT_LENGTHS[unit]) - middle).days // 2)
    return LocalTimeSpan(middle - half, middle + half + DAY)


def _enclosing_span(event: LocalTimeSpan, unit: str | None, calendar: UserCalendar) -> LocalTimeSpan:
    if unit in (None, "minute", "hour"):
        return event if event.start < event.end else LocalTimeSpan(event.start, event.start + timedelta(hours=1))
    if unit in _HOURS:
        return _part_of_day(day_span(event.start).start, unit)
    enclosing = calendar.span_containing(unit, event.start)
    return LocalTimeSpan(enclosing.start, max(enclosing.end, event.end))


def _day_after(event: LocalTimeSpan) -> datetime:
    return day_span(max(event.start, event.end - timedelta(microseconds=1))).end


def _part_of_day(day: datetime, name: str) -> LocalTimeSpan:
    return LocalTimeSpan(*(day + timedelta(hours=hour) for hour in _HOURS[name]))
