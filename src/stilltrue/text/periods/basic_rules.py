"""Rules for NAMED, a period by itself, such as "yesterday", "3 weeks ago", "March 2024" or "Tuesday last week"."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from dateutil.easter import easter

from stilltrue.text.periods import tokens
from stilltrue.text.periods.grammar import GRAMMAR as G
from stilltrue.text.periods.number_rules import expand_two_digit_year, pass_through
from stilltrue.text.periods.spans import (
    DAY,
    UNIT_LENGTHS,
    LocalTimeSpan,
    PeriodExpression,
    UserCalendar,
    day_span,
    fixed_period,
    month_span,
    monthly_period,
    weekly_period,
    yearly_period,
)

# These are also verbs, names or other abbreviations, so they need a cue such as "in" or "on".
_NEEDS_A_CUE = frozenset(
    "march april may june august jan feb mar apr jun jul aug sep oct nov dec mon tue wed weds thu sat sun".split()
)
_SEP = "-|/|.?"

G.add_terminal(
    "MONTH_NAME",
    {
        name: yearly_period(partial(month_span, first=month), weak=name in _NEEDS_A_CUE)
        for name, month in tokens.MONTHS.items()
    },
)
G.add_terminal(
    "WEEKDAY_NAME", {name: weekly_period(day, weak=name in _NEEDS_A_CUE) for name, day in tokens.WEEKDAYS.items()}
)

# Counted from now

G.add_rule("NAMED", lambda c: fixed_period(c.relative_span("day", 0)), "today")
G.add_rule("NAMED", lambda c: fixed_period(c.relative_span("day", -1)), "yesterday")
G.add_rule("NAMED", lambda c: fixed_period(c.relative_span("day", 1)), "tomorrow")
G.add_rule(
    "NAMED",
    lambda c: fixed_period(LocalTimeSpan(c.relative_span("day", -6).start, c.relative_span("day", -1).end)),
    "the other day",
)
G.add_rule("NAMED", lambda c: fixed_period(c.relative_span("weekend", 0)), "over|at|on|during the weekend")
G.add_rule("NAMED", lambda c: fixed_period(c.relative_span("weekend", 0)), "this? past weekend")
G.add_rule("NAMED", lambda c, unit: fixed_period(c.relative_span(unit, -2)), "the? ONE_UNIT before last")
G.add_rule("NAMED", lambda c, unit: _unit_to_date(c, unit), "ONE_UNIT -? to -? date")
G.add_rule("NAMED", lambda c, unit: _unit_to_date(c, unit), "so far this ONE_UNIT", "earlier this ONE_UNIT")
G.add_rule("NAMED", lambda c: _unit_to_date(c, "year"), "ytd")
G.add_rule("FEW", lambda _: (2, 3), "a? couple of?")
G.add_rule("FEW", lambda _: (2, 5), "a? few", "several")
G.add_rule("FEW", lambda _, count: (count, count), "COUNT")
G.add_rule("FEW", lambda _, least, most: (least, most) if least < most else None, "COUNT or|to|- COUNT")
G.add_rule("NAMED", lambda c, few, unit: _last_n_units(c, unit, few[1]), "the|these? last|past|previous FEW UNIT")
G.add_rule("NAMED", lambda c, unit: _last_n_units(c, unit, 1), "the|this? past ONE_UNIT")
G.add_rule("NAMED", lambda c, unit: _last_n_units(c, unit, 1), "in|over|during|within|for the last ONE_UNIT")
G.add_rule("NAMED", lambda c: _last_n_units(c, "minute", 30), "the? last|past half an? hour")
G.add_rule("NAMED", lambda c: _last_n_units(c, "hour", 1), "the? last hour")


@G.rule("NAMED", "STEP calendar? ONE_UNIT")
def _relative_unit(c: UserCalendar, step: int, unit: str) -> PeriodExpression | None:
    return None if unit in ("minute", "hour") or (unit == "day" and step) else fixed_period(c.relative_span(unit, step))


@G.rule("NAMED", "FEW UNIT ago|back")
def _ago(c: UserCalendar, few: tuple[int, int], unit: str) -> PeriodExpression:
    return fixed_period(LocalTimeSpan(c.relative_span(unit, -few[1]).start, c.relative_span(unit, -few[0]).end))


@G.rule("NAMED", "COUNT UNIT and? COUNT UNIT ago")
def _ago_in_two_units(c: UserCalendar, count: int, unit: str, more: int, finer: str) -> PeriodExpression:
    return fixed_period(c.span_containing(finer, c.time_ago(unit, count) - UNIT_LENGTHS[finer] * more))


@G.rule("NAMED", "COUNT year|years and a half ago", "COUNT and a half years ago")
def _years_and_a_half_ago(c: UserCalendar, years: int) -> PeriodExpression:
    return fixed_period(c.relative_span("month", -12 * years - 6))


def _last_n_units(c: UserCalendar, unit: str, count: int) -> PeriodExpression:
    if unit in ("minute", "hour"):
        return fixed_period(LocalTimeSpan(c.time_ago(unit, count), c.local_now + timedelta(minutes=1)))
    return fixed_period(LocalTimeSpan(day_span(c.time_ago(unit, count)).start, day_span(c.local_now).end))


def _unit_to_date(c: UserCalendar, unit: str) -> PeriodExpression:
    return fixed_period(LocalTimeSpan(c.relative_span(unit, 0).start, day_span(c.local_now).end))


# Periods that recur every year, unless a year is given

G.add_rule("YEARLY", pass_through, "MONTH_NAME")
G.add_rule("YEARLY", lambda _, month: yearly_period(lambda y: month_span(y, month, 3), weak=True), "the? SEASON")
G.add_rule("YEARLY", lambda _, n: _share_of_year(n, 4), "q SMALL", "the? NTH quarter")
G.add_rule("YEARLY", lambda _, n: _share_of_year(n, 2), "the? NTH half of the year")
G.add_rule("YEARLY", lambda _, n: (half := _share_of_year(n, 2)) and replace(half, weak=True), "h SMALL")
G.add_rule(
    "YEARLY",
    lambda _, n: yearly_period(lambda y: day_span(datetime.fromisocalendar(y, n, 1), 7)),
    "calendar? week SMALL",
)
G.add_rule("YEARLY", lambda _, month, day: _date(month, day), f"MONTH {_SEP} the? DAY")
G.add_rule("YEARLY", lambda _, day, month: _date(month, day), f"the? DAY {_SEP} of? MONTH")
G.add_rule("YEARLY", lambda _: _date(12, 24), "christmas eve")
G.add_rule("YEARLY", lambda _: _date(12, 25), "christmas day")
G.add_rule("YEARLY", lambda _: _date(12, 31), "new year|years eve")
G.add_rule("YEARLY", lambda _: _date(1, 1), "new year|years day")
G.add_rule("YEARLY", lambda _: _date(2, 14), "valentine|valentines day")
G.add_rule("YEARLY", lambda _: replace(_date(1, 1), weak=True), "new year")
G.add_rule("YEARLY", lambda _: replace(_date(10, 31), weak=True), "halloween")
G.add_rule("YEARLY", lambda _: yearly_period(lambda y: day_span(datetime(y, 12, 24), 3), weak=True), "christmas|xmas")
G.add_rule(
    "YEARLY",
    lambda _: yearly_period(lambda y: day_span(datetime.fromordinal(easter(y).toordinal() - 2), 4), weak=True),
    "easter",
)
G.add_rule("NAMED", pass_through, "YEARLY")
G.add_rule("WHICH_YEAR", pass_through, "YEAR")
G.add_rule("WHICH_YEAR", lambda c, step: c.local_now.year + step, "STEP year")
G.add_rule("WHICH_YEAR", lambda c, count: c.local_now.year - count, "COUNT year|years ago")
G.add_rule("NAMED", lambda _, year, expression: pin_to_year(expression, year), f"YEAR {_SEP} YEARLY")
G.add_rule("NAMED", lambda _, expression, year: pin_to_year(expression, year), f"YEARLY {_SEP} of|in? WHICH_YEAR")
G.add_rule(
    "NAMED",
    lambda c, day, month, short: pin_to_year(_date(month, day), expand_two_digit_year(c, short)),
    "DAY -|/ MONTH -|/ TWO",
)
G.add_rule(
    "NAMED",
    lambda c, year: fixed_period(month_span(year, 1, 12), weak=True) if year <= c.local_now.year + 1 else None,
    "YEAR",
)
G.add_rule("NAMED", lambda _, year: fixed_period(month_span(year, 1, 12)), "the? year YEAR")
G.add_rule("NAMED", lambda c, start: _decade(c, start), "the? DECADE_FIGURES", "the DECADE_WORD")
G.add_rule("NAMED", lambda c, century, rest: _decade(c, century + rest), "the? CENTURY -? DECADE_WORD")


def _date(month: int, day: int) -> PeriodExpression:
    datetime(2000, month, day)  # A leap year: it raises only for a day that no year has.
    return yearly_period(lambda year: day_span(datetime(year, month, day)))


def _share_of_year(nth: int, shares: int) -> PeriodExpression | None:
    length = 12 // shares
    return yearly_period(lambda year: month_span(year, (nth - 1) * length + 1, length)) if 1 <= nth <= shares else None


def pin_to_year(expression: PeriodExpression, year: int) -> PeriodExpression | None:
    span = expression.latest(datetime(year, 12, 31))
    return fixed_period(span) if (span.start + DAY * 3).year >= year else None


def _decade(c: UserCalendar, start: int) -> PeriodExpression:
    return fixed_period(month_span(start if start > 100 else expand_two_digit_year(c, start), 1, 120), weak=True)


@G.rule("NAMED", "STEP past? YEARLY", "STEP past? WEEKDAY_NAME")
def _last_or_next(c: UserCalendar, step: int, expression: PeriodExpression) -> PeriodExpression:
    span = expression.latest(c.local_now)
    if step < 0 and span.end > c.local_now:
        span = expression.latest(span.start - DAY)
    elif step > 0:
        span = next(later for ahead in (7, 372) if (later := expression.latest(span.start + DAY * ahead)) != span)
    return fixed_period(span)


# Dates in figures

G.add_rule("NAMED", lambda _, y, m, d: fixed_period(day_span(datetime(y, m, d))), "FOUR -|/ SMALL -|/ SMALL")
G.add_rule("NAMED", lambda _, y, m, d: fixed_period(day_span(datetime(y, m, d))), "FOUR . TWO . TWO")
# This form may also be a version number.
G.add_rule("NAMED", lambda _, y, m, d: fixed_period(day_span(datetime(y, m, d)), weak=True), "FOUR . SMALL . SMALL")
G.add_rule("NAMED", lambda _, year, month: fixed_period(month_span(year, month)), "FOUR -|/ TWO")
G.add_rule("NAMED", lambda _, month, year: fixed_period(month_span(year, month)), "TWO -|/ FOUR")
G.add_rule("NAMED", lambda _, year, month: fixed_period(month_span(year, month), weak=True), "FOUR -|/ SMALL")
G.add_rule("NAMED", lambda _, month, year: fixed_period(month_span(year, month), weak=True), "SMALL -|/ FOUR")
G.add_rule("NAMED", lambda c, a, mark, b, year: _numeric_date(c, a, mark, b, year), "SMALL SEPARATOR SMALL -|/|. FOUR")


@G.rule("NAMED", "SMALL SEPARATOR SMALL -|/|. TWO")
def _with_short_year(c: UserCalendar, first: int, mark: str, second: int, short: int) -> PeriodExpression | None:
    expression = _numeric_date(c, first, mark, second, expand_two_digit_year(c, short))
    return expression and replace(expression, weak=mark == ".")  # 3.11.10 is a version.


@G.rule("NAMED", "SMALL -|/ SMALL")
def _with_no_year(c: UserCalendar, first: int, second: int) -> PeriodExpression | None:
    if is_day_month_ambiguous(c, first, second):
        return None
    return replace(_date(*_month_and_day(c, first, "/", second)), weak=True)


def _numeric_date(c: UserCalendar, first: int, mark: str, second: int, year: int) -> PeriodExpression | None:
    if mark != "." and is_day_month_ambiguous(c, first, second):
        return None
    return fixed_period(day_span(datetime(year, *_month_and_day(c, first, mark, second))))


def is_day_month_ambiguous(c: UserCalendar, first: int, second: int) -> bool:
    return c.date_order == "auto" and first != second and 1 <= min(first, second) <= max(first, second) <= 12


def _month_and_day(c: UserCalendar, first: int, mark: str, second: int) -> tuple[int, int]:
    day_first = c.date_order == "dmy" or (c.date_order == "auto" and mark == ".")
    return (second, first) if first > 12 or (day_first and second <= 12) else (first, second)


# Days of the week and of the month

G.add_rule("NAMED", pass_through, "WEEKDAY_NAME")
G.add_rule("NAMED", lambda _, day: monthly_period(day) if day <= 31 else None, "the NTH")
G.add_rule("PART", pass_through, "NAMED")


@G.rule("PART", "WEEKDAY of|in? the? NAMED")
def _weekday_in(c: UserCalendar, weekday: int, expression: PeriodExpression) -> PeriodExpression | None:
    """Parse "Tuesday last week" or "Tuesday 3 March"."""
    span = expression.latest(c.local_now)
    if span.days == 7:
        return fixed_period(weekly_period(weekday).latest(span.end - DAY))
    if span.days != 1 or span.start - expression.latest(span.start - DAY).start == DAY * 7:
        return None
    # "Friday the 13th" is the last 13th that was a Friday. Beside a month, the date wins over a wrong weekday.
    while expression.weak and expression.recurs and span.start.weekday() != weekday:
        span = expression.latest(span.start - DAY)
    return fixed_period(span) if expression.weak else expression


G.add_rule(
    "PART",
    lambda c, week, day: _weekday_in(c, day, week) if week.latest(c.local_now).days == 7 else None,
    "NAMED on? WEEKDAY",
)
G.add_rule("PART", lambda c, weekday, day: _weekday_in(c, weekday, monthly_period(day)), "WEEKDAY the DAY")
G.add_rule(
    "PART",
    lambda c, count, day: fixed_period(weekly_period(day).latest(c.local_now - DAY * (7 * count - 6))),
    "COUNT WEEKDAYS ago",
)
G.add_rule(
    "PART",
    lambda c, unit: fixed_period(c.span_containing("week" if unit == "year" else "day", c.time_ago(unit, 1))),
    "this time last ONE_UNIT",
)
G.add_rule(
    "PART", lambda c, day: fixed_period(weekly_period(day).latest(c.local_now - DAY * 8)), "the? WEEKDAY before last"
)
