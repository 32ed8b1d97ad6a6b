"""Rules for PART, a part of a period or a period next to it, such as "late May" or "the week after Easter"."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from stilltrue.text.periods import spans
from stilltrue.text.periods.grammar import GRAMMAR as G
from stilltrue.text.periods.number_rules import pass_through
from stilltrue.text.periods.spans import DAY, UNIT_LENGTHS, LocalTimeSpan, PeriodExpression, UserCalendar, fixed_period

G.add_rule("WHOLE", pass_through, "PART")
G.add_rule("WHOLE", lambda c, unit: fixed_period(c.relative_span(unit, 0)), "the ONE_UNIT")
G.add_rule("PLACE", pass_through, "NTH")
G.add_rule("PLACE", lambda _: -1, "last|final")


def _derive_subperiod(
    expression: PeriodExpression, derive: Callable[[LocalTimeSpan], LocalTimeSpan]
) -> PeriodExpression:
    """Build a part that recurs as its parent does, so that "late May", asked on 2 May, is last year's."""

    def latest(limit: datetime) -> LocalTimeSpan:
        parent = expression.latest(limit)
        if expression.recurs and derive(parent).start > limit:
            parent = expression.latest(parent.start - DAY)
        return derive(parent)

    return PeriodExpression(latest, expression.recurs)


@G.rule("PART", "the? THIRD -? of|in? WHOLE")
def _third(c: UserCalendar, third: int, expression: PeriodExpression) -> PeriodExpression | None:
    def cut(span: LocalTimeSpan) -> LocalTimeSpan:
        unit = UNIT_LENGTHS["month"] * round(span.days / 30.4) if span.days > 80 else None
        count = unit.years * 12 + unit.months if unit else int(span.days)
        edges = (0, round(count / 3), round(count * 2 / 3) if unit else count * 2 // 3, count)
        step = UNIT_LENGTHS["month" if unit else "day"]
        return LocalTimeSpan(span.start + step * edges[third], span.start + step * edges[third + 1])

    if expression.latest(c.local_now).days < 3:
        return replace(expression, weak=False)
    return _derive_subperiod(expression, cut)


@G.rule("PART", "the? PLACE half of WHOLE")
def _half(c: UserCalendar, place: int, expression: PeriodExpression) -> PeriodExpression | None:
    def cut(span: LocalTimeSpan) -> LocalTimeSpan:
        is_year = 360 < span.days < 370
        middle = span.start + UNIT_LENGTHS["month"] * 6 if is_year else span.start + DAY * (span.days // 2)
        return LocalTimeSpan(span.start, middle) if place == 1 else LocalTimeSpan(middle, span.end)

    return _derive_subperiod(expression, cut) if place <= 2 and expression.latest(c.local_now).days > 1 else None


@G.rule("PART", "the? PLACE COUNT? UNIT of|in WHOLE")
def _nth_unit(
    c: UserCalendar, place: int, count: int | None, unit: str, expression: PeriodExpression
) -> PeriodExpression | None:
    length = UNIT_LENGTHS[unit] * (count or 1)

    def cut(span: LocalTimeSpan) -> LocalTimeSpan:
        if unit == "weekend":
            return spans.day_span(_nth_weekday(span, place, 5).start, 2)
        start = span.end - length if place < 0 else span.start + length * (place - 1)
        if not span.start <= start < span.end or count == 0:
            raise ValueError("no such part")
        return LocalTimeSpan(start, min(start + length, span.end))

    return _derive_subperiod(expression, cut)


G.add_rule(
    "PART",
    lambda _, n, day, whole: _derive_subperiod(whole, lambda span: _nth_weekday(span, n, day)),
    "the? PLACE WEEKDAY of|in WHOLE",
)
G.add_rule("PART", lambda c, day, whole: _nth_unit(c, day, None, "day", whole), "the? NTH of WHOLE")


def _nth_weekday(span: LocalTimeSpan, place: int, weekday: int) -> LocalTimeSpan:
    found = spans.weekly_period(weekday).latest(span.end - DAY if place < 0 else span.start + DAY * (7 * place - 1))
    if not span.start <= found.start < span.end:
        raise ValueError("no such day")
    return found


@G.rule("PART", "the? ONE_UNIT of|starting|beginning|commencing|ending on? PART")
def _containing_unit(c: UserCalendar, unit: str, expression: PeriodExpression) -> PeriodExpression | None:
    """Parse "the week of 4 May" or "the month of May"."""
    span = c.resolve(expression)
    # The weekend of a Friday is the one that it leads into.
    days_ahead = max(5 - span.start.weekday(), 0) if unit == "weekend" else 0
    containing = c.span_containing(unit, span.start + DAY * days_ahead)
    return fixed_period(containing) if containing.days >= span.days else None


@G.rule("PART", "the ONE_UNIT SIDE PART", "ONE_UNIT SIDE PART")
def _adjacent_unit(c: UserCalendar, unit: str, side: int, expression: PeriodExpression) -> PeriodExpression:
    span = c.resolve(expression)
    if unit == "weekend":
        return fixed_period(c.span_containing(unit, span.start - DAY * 2 if side < 0 else span.end + DAY * 6))
    if side < 0:
        return fixed_period(LocalTimeSpan(span.start - UNIT_LENGTHS[unit], span.start))
    return fixed_period(LocalTimeSpan(span.end, span.end + UNIT_LENGTHS[unit]))


@G.rule("PART", "COUNT UNIT SIDE PART")
def _offset(c: UserCalendar, count: int, unit: str, side: int, expression: PeriodExpression) -> PeriodExpression:
    return fixed_period(c.span_containing(unit, c.resolve(expression).start + UNIT_LENGTHS[unit] * (count * side)))


G.add_rule("PART", lambda c, count, unit: fixed_period(spans.day_span(c.time_ago(unit, count))), "COUNT UNIT ago today")
