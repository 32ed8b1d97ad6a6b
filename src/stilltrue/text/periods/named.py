"""NAMED: a period by itself, such as "yesterday", "3 weeks ago", "March 2024" or "Tuesday last week"."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from dateutil.easter import easter

from stilltrue.text.periods import tokens
from stilltrue.text.periods.grammar import GRAMMAR as G
from stilltrue.text.periods.numbers import past_year, same
from stilltrue.text.periods.spans import (
    DAY,
    LENGTHS,
    Calendar,
    Reading,
    Span,
    days,
    fixed,
    monthly,
    months,
    weekly,
    yearly,
)

# Also a verb, a person's name, or an abbreviation of something else.
_NEEDS_A_CUE = frozenset(
    "march april may june august jan feb mar apr jun jul aug sep oct nov dec mon tue wed weds thu sat sun".split()
)
_SEP = "-|/|.?"

G.words(
    "MONTH_NAME",
    {name: yearly(partial(months, first=month), weak=name in _NEEDS_A_CUE) for name, month in tokens.MONTHS.items()},
)
G.words("WEEKDAY_NAME", {name: weekly(day, weak=name in _NEEDS_A_CUE) for name, day in tokens.WEEKDAYS.items()})

# Counted from now

G.add("NAMED", lambda c: fixed(c.step("day", 0)), "today")
G.add("NAMED", lambda c: fixed(c.step("day", -1)), "yesterday")
G.add("NAMED", lambda c: fixed(c.step("day", 1)), "tomorrow")
G.add("NAMED", lambda c: fixed(Span(c.step("day", -6).start, c.step("day", -1).end)), "the other day")
G.add("NAMED", lambda c: fixed(c.step("weekend", 0)), "over|at|on|during the weekend", "this? past weekend")
G.add("NAMED", lambda c, unit: fixed(c.step(unit, -2)), "the? ONE_UNIT before last")
G.add(
    "NAMED", lambda c, unit: _so_far(c, unit), "ONE_UNIT -? to -? date", "so far this ONE_UNIT", "earlier this ONE_UNIT"
)
G.add("NAMED", lambda c: _so_far(c, "year"), "ytd")
G.add("FEW", lambda _: (2, 3), "a? couple of?")
G.add("FEW", lambda _: (2, 5), "a? few", "several")
G.add("FEW", lambda _, count: (count, count), "COUNT")
G.add("FEW", lambda _, least, most: (least, most) if least < most else None, "COUNT or|to|- COUNT")
G.add("NAMED", lambda c, few, unit: _latest(c, unit, few[1]), "the|these? last|past|previous FEW UNIT")
G.add(
    "NAMED",
    lambda c, unit: _latest(c, unit, 1),
    "the|this? past ONE_UNIT",
    "in|over|during|within|for the last ONE_UNIT",
)
G.add("NAMED", lambda c: _latest(c, "minute", 30), "the? last|past half an? hour")
G.add("NAMED", lambda c: _latest(c, "hour", 1), "the? last hour")


@G.rule("NAMED", "STEP calendar? ONE_UNIT")
def _stepped(c: Calendar, step: int, unit: str) -> Reading | None:
    return None if unit in ("minute", "hour") or (unit == "day" and step) else fixed(c.step(unit, step))


@G.rule("NAMED", "FEW UNIT ago|back")
def _ago(c: Calendar, few: tuple[int, int], unit: str) -> Reading:
    return fixed(Span(c.step(unit, -few[1]).start, c.step(unit, -few[0]).end))


@G.rule("NAMED", "COUNT UNIT and? COUNT UNIT ago")
def _ago_in_two_units(c: Calendar, count: int, unit: str, more: int, finer: str) -> Reading:
    return fixed(c.around(finer, c.back(unit, count) - LENGTHS[finer] * more))


G.add(
    "NAMED",
    lambda c, years: fixed(c.step("month", -12 * years - 6)),
    "COUNT year|years and a half ago",
    "COUNT and a half years ago",
)


def _latest(c: Calendar, unit: str, count: int) -> Reading:
    if unit in ("minute", "hour"):
        return fixed(Span(c.back(unit, count), c.now + timedelta(minutes=1)))
    return fixed(Span(days(c.back(unit, count)).start, days(c.now).end))


def _so_far(c: Calendar, unit: str) -> Reading:
    return fixed(Span(c.step(unit, 0).start, days(c.now).end))


# What comes round every year. A year beside it fixes it.

G.add("YEARLY", same, "MONTH_NAME")
G.add("YEARLY", lambda _, month: yearly(lambda y: months(y, month, 3), weak=True), "the? SEASON")
G.add("YEARLY", lambda _, n: _share_of_year(n, 4), "q SMALL", "the? NTH quarter")
G.add("YEARLY", lambda _, n: _share_of_year(n, 2), "the? NTH half of the year")
G.add("YEARLY", lambda _, n: (half := _share_of_year(n, 2)) and replace(half, weak=True), "h SMALL")
G.add("YEARLY", lambda _, n: yearly(lambda y: days(datetime.fromisocalendar(y, n, 1), 7)), "calendar? week SMALL")
G.add("YEARLY", lambda _, month, day: _date(month, day), f"MONTH {_SEP} the? DAY")
G.add("YEARLY", lambda _, day, month: _date(month, day), f"the? DAY {_SEP} of? MONTH")
G.add("YEARLY", lambda _: _date(12, 24), "christmas eve")
G.add("YEARLY", lambda _: _date(12, 25), "christmas day")
G.add("YEARLY", lambda _: _date(12, 31), "new year|years eve")
G.add("YEARLY", lambda _: _date(1, 1), "new year|years day")
G.add("YEARLY", lambda _: _date(2, 14), "valentine|valentines day")
G.add("YEARLY", lambda _: replace(_date(1, 1), weak=True), "new year")
G.add("YEARLY", lambda _: replace(_date(10, 31), weak=True), "halloween")
G.add("YEARLY", lambda _: yearly(lambda y: days(datetime(y, 12, 24), 3), weak=True), "christmas|xmas")
G.add(
    "YEARLY", lambda _: yearly(lambda y: days(datetime.fromordinal(easter(y).toordinal() - 2), 4), weak=True), "easter"
)
G.add("NAMED", same, "YEARLY")
G.add("WHICH_YEAR", same, "YEAR")
G.add("WHICH_YEAR", lambda c, step: c.now.year + step, "STEP year")
G.add("WHICH_YEAR", lambda c, count: c.now.year - count, "COUNT year|years ago")
G.add("NAMED", lambda _, year, reading: in_year(reading, year), f"YEAR {_SEP} YEARLY")
G.add("NAMED", lambda _, reading, year: in_year(reading, year), f"YEARLY {_SEP} of|in? WHICH_YEAR")
G.add("NAMED", lambda c, day, month, short: in_year(_date(month, day), past_year(c, short)), "DAY -|/ MONTH -|/ TWO")
G.add("NAMED", lambda c, year: fixed(months(year, 1, 12), weak=True) if year <= c.now.year + 1 else None, "YEAR")
G.add("NAMED", lambda _, year: fixed(months(year, 1, 12)), "the? year YEAR")
G.add("NAMED", lambda c, start: _decade(c, start), "the? DECADE_FIGURES", "the DECADE_WORD")
G.add("NAMED", lambda c, century, rest: _decade(c, century + rest), "the? CENTURY -? DECADE_WORD")


def _date(month: int, day: int) -> Reading:
    datetime(2000, month, day)  # A leap year: it raises only for a day that no year has.
    return yearly(lambda year: days(datetime(year, month, day)))


def _share_of_year(nth: int, shares: int) -> Reading | None:
    length = 12 // shares
    return yearly(lambda year: months(year, (nth - 1) * length + 1, length)) if 1 <= nth <= shares else None


def in_year(reading: Reading, year: int) -> Reading | None:
    span = reading.latest(datetime(year, 12, 31))
    return fixed(span) if (span.start + DAY * 3).year >= year else None


def _decade(c: Calendar, start: int) -> Reading:
    return fixed(months(start if start > 100 else past_year(c, start), 1, 120), weak=True)


@G.rule("NAMED", "STEP past? YEARLY", "STEP past? WEEKDAY_NAME")
def _last_or_next(c: Calendar, step: int, reading: Reading) -> Reading:
    span = reading.latest(c.now)
    if step < 0 and span.end > c.now:
        span = reading.latest(span.start - DAY)
    elif step > 0:
        span = next(later for ahead in (7, 372) if (later := reading.latest(span.start + DAY * ahead)) != span)
    return fixed(span)


# Dates in figures

G.add("NAMED", lambda _, y, m, d: fixed(days(datetime(y, m, d))), "FOUR -|/ SMALL -|/ SMALL", "FOUR . TWO . TWO")
G.add("NAMED", lambda _, y, m, d: fixed(days(datetime(y, m, d)), weak=True), "FOUR . SMALL . SMALL")  # Or a version.
G.add("NAMED", lambda _, year, month: fixed(months(year, month)), "FOUR -|/ TWO")
G.add("NAMED", lambda _, month, year: fixed(months(year, month)), "TWO -|/ FOUR")
G.add("NAMED", lambda _, year, month: fixed(months(year, month), weak=True), "FOUR -|/ SMALL")
G.add("NAMED", lambda _, month, year: fixed(months(year, month), weak=True), "SMALL -|/ FOUR")
G.add("NAMED", lambda c, a, mark, b, year: _figured(c, a, mark, b, year), "SMALL SEPARATOR SMALL -|/|. FOUR")


@G.rule("NAMED", "SMALL SEPARATOR SMALL -|/|. TWO")
def _with_short_year(c: Calendar, first: int, mark: str, second: int, short: int) -> Reading | None:
    reading = _figured(c, first, mark, second, past_year(c, short))
    return reading and replace(reading, weak=mark == ".")  # 3.11.10 is a version.


@G.rule("NAMED", "SMALL -|/ SMALL")
def _with_no_year(c: Calendar, first: int, second: int) -> Reading | None:
    return None if is_unclear(c, first, second) else replace(_date(*_month_and_day(c, first, "/", second)), weak=True)


def _figured(c: Calendar, first: int, mark: str, second: int, year: int) -> Reading | None:
    if mark != "." and is_unclear(c, first, second):
        return None
    return fixed(days(datetime(year, *_month_and_day(c, first, mark, second))))


def is_unclear(c: Calendar, first: int, second: int) -> bool:
    return c.date_order == "auto" and first != second and 1 <= min(first, second) <= max(first, second) <= 12


def _month_and_day(c: Calendar, first: int, mark: str, second: int) -> tuple[int, int]:
    day_first = c.date_order == "dmy" or (c.date_order == "auto" and mark == ".")
    return (second, first) if first > 12 or (day_first and second <= 12) else (first, second)


# Days of the week and of the month

G.add("NAMED", same, "WEEKDAY_NAME")
G.add("NAMED", lambda _, day: monthly(day) if day <= 31 else None, "the NTH")
G.add("PART", same, "NAMED")


@G.rule("PART", "WEEKDAY of|in? the? NAMED")
def _weekday_in(c: Calendar, weekday: int, reading: Reading) -> Reading | None:
    """Tuesday last week, or Tuesday 3 March."""
    span = reading.latest(c.now)
    if span.days == 7:
        return fixed(weekly(weekday).latest(span.end - DAY))
    if span.days != 1 or span.start - reading.latest(span.start - DAY).start == DAY * 7:
        return None
    # "Friday the 13th" is the last 13th that was a Friday. Beside a month, the date wins over a wrong weekday.
    while reading.weak and reading.recurs and span.start.weekday() != weekday:
        span = reading.latest(span.start - DAY)
    return fixed(span) if reading.weak else reading


G.add(
    "PART",
    lambda c, week, day: _weekday_in(c, day, week) if week.latest(c.now).days == 7 else None,
    "NAMED on? WEEKDAY",
)
G.add("PART", lambda c, weekday, day: _weekday_in(c, weekday, monthly(day)), "WEEKDAY the DAY")
G.add("PART", lambda c, count, day: fixed(weekly(day).latest(c.now - DAY * (7 * count - 6))), "COUNT WEEKDAYS ago")
G.add(
    "PART",
    lambda c, unit: fixed(c.around("week" if unit == "year" else "day", c.back(unit, 1))),
    "this time last ONE_UNIT",
)
G.add("PART", lambda c, day: fixed(weekly(day).latest(c.now - DAY * 8)), "the? WEEKDAY before last")
