"""Rules for TIMED, a period with a time of day, and for PERIOD, a range such as "between 4 and 9 May"."""

from datetime import datetime, timedelta

from stilltrue.text.periods import spans
from stilltrue.text.periods.basic_rules import pin_to_year
from stilltrue.text.periods.grammar import GRAMMAR as G
from stilltrue.text.periods.number_rules import pass_through
from stilltrue.text.periods.spans import LocalTimeSpan, PeriodExpression, UserCalendar, day_span, fixed_period

# Where "before March" starts.
EARLIEST_DATE = datetime(1900, 1, 1)
_TO = "to|until|till|til|through|thru|-"

# Times of day

G.add_rule("TIME", pass_through, "in? the? HOURS", "at HOURS")
G.add_rule("TIME", lambda _, start, end: (start, end) if start < end else None, f"between|from? CLOCK and|{_TO} CLOCK")
G.add_rule("TIME", lambda _, hour: (hour - 0.5, hour + 1), "at|around|about|t CLOCK")
G.add_rule("TIME", lambda _, hour: (0, hour) if hour else None, "before CLOCK")
G.add_rule("TIME", lambda _, hour: (hour, 24), "after|since CLOCK")


@G.rule("TIME", f"between|from SMALL and|{_TO} CLOCK")
def _hours_sharing_am_pm(_: UserCalendar, start: int, end: float) -> tuple[float, float] | None:
    hour = start + 12 if start + 12 < end else start
    return (hour, end) if hour < end else None


def _at_time_of_day(
    c: UserCalendar, expression: PeriodExpression, hours: tuple[float, float]
) -> PeriodExpression | None:
    day = c.resolve(expression)
    start, end = (day.start + timedelta(minutes=round(hour * 60)) for hour in hours)
    return fixed_period(LocalTimeSpan(start, end)) if day.days == 1 else None


def _night(c: UserCalendar, days_ago: int) -> PeriodExpression | None:
    return _at_time_of_day(c, fixed_period(c.relative_span("day", -days_ago)), (18, 30))


G.add_rule("TIMED", _at_time_of_day, "PART TIME")
G.add_rule("TIMED", pass_through, "PART")
G.add_rule("TIMED", lambda c, hours, expression: _at_time_of_day(c, expression, hours), "TIME of|on? PART")
G.add_rule("TIMED", lambda c, hours: _at_time_of_day(c, fixed_period(day_span(c.local_now)), hours), "this HOURS")
G.add_rule("TIMED", lambda c: _night(c, 0), "tonight")
G.add_rule("TIMED", lambda c: _night(c, 1), "last night")
G.add_rule("TIMED", lambda c: _night(c, 2), "the? night before last")
G.add_rule("TIMED", _night, "COUNT night|nights ago")

# Ranges


def _between(c: UserCalendar, first: PeriodExpression, last: PeriodExpression) -> PeriodExpression:
    return fixed_period(c.span_between(first, last))


def _up_to(end: datetime) -> PeriodExpression:
    return fixed_period(LocalTimeSpan(EARLIEST_DATE, end))


G.add_rule("END", pass_through, "TIMED")
G.add_rule("END", lambda c: fixed_period(day_span(c.local_now)), "now")
G.add_rule("PERIOD", pass_through, "TIMED")
# This rule comes first, or "from 2025-01-13" would be read as from 2025 to 13 January.
G.add_rule("PERIOD", lambda _, expression: None if expression.weak else expression, "from TIMED")
G.add_rule("PERIOD", _between, "between TIMED and END", f"between|from TIMED {_TO} END")
G.add_rule("PERIOD", _between, "MONTH_NAME to|- MONTH_NAME", "WEEKDAY_NAME to|- WEEKDAY_NAME")
G.add_rule(
    "PERIOD",
    lambda _, a, b: fixed_period(spans.month_span(a, 1, 12 * (b - a + 1))) if 0 < b - a <= 10 else None,
    "FOUR - FOUR",
)
G.add_rule("PERIOD", lambda c, a, b: fixed_period(c.span_between(a, b), weak=a.weak and b.weak), f"TIMED {_TO} END")
G.add_rule("PERIOD", lambda c, a: _until_today(c, c.resolve(a).start), "since TIMED", "from TIMED on|onward|onwards")
G.add_rule("PERIOD", lambda c, expression: _until_today(c, c.resolve(expression).end), "after TIMED")
G.add_rule("PERIOD", lambda c, a: _up_to(c.resolve(a).start), "before TIMED", "prior to TIMED")
G.add_rule("PERIOD", lambda c, a: _up_to(c.resolve(a).end), "until|till TIMED", "up to|until TIMED")


@G.rule("PERIOD", "TIMED or|and in|on? TIMED")
def _join_adjacent_periods(c: UserCalendar, first: PeriodExpression, last: PeriodExpression) -> PeriodExpression | None:
    earlier, later = sorted((c.resolve(first), c.resolve(last)), key=lambda span: span.start)
    is_adjacent = earlier.end == later.start
    return fixed_period(LocalTimeSpan(earlier.start, later.end), weak=first.weak) if is_adjacent else None


def _until_today(c: UserCalendar, start: datetime) -> PeriodExpression:
    return fixed_period(LocalTimeSpan(start, day_span(c.local_now).end))


@G.rule("PERIOD", "between the? DAY and TIMED", f"between|from? the? DAY {_TO} TIMED")
def _from_a_bare_day(c: UserCalendar, day: int, last: PeriodExpression) -> PeriodExpression | None:
    if last.weak or c.resolve(last).days != 1:
        return None
    return fixed_period(c.span_between(spans.monthly_period(day), last))


@G.rule(
    "PERIOD",
    "between YEARLY and the? DAY of|in? WHICH_YEAR?",
    f"between|from? YEARLY {_TO} the? DAY of|in? WHICH_YEAR?",
)
def _to_a_bare_day(c: UserCalendar, first: PeriodExpression, day: int, year: int | None) -> PeriodExpression | None:
    start = pin_to_year(first, year) if year else first
    if start is None or start.weak or c.resolve(start).days != 1:
        return None
    return fixed_period(c.span_between(start, spans.monthly_period(day)))


@G.rule("PERIOD", "between COUNT and COUNT UNIT ago")
def _between_agos(c: UserCalendar, first: int, second: int, unit: str) -> PeriodExpression:
    fewer, more = sorted((first, second))
    return fixed_period(LocalTimeSpan(c.relative_span(unit, -more).start, c.relative_span(unit, -fewer).end))
