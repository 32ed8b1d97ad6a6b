"""PART: a part of a period or one beside it, such as "late May" or "the week after Easter"."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from stilltrue.text.periods.grammar import GRAMMAR as G
from stilltrue.text.periods.numbers import same
from stilltrue.text.periods.spans import DAY, LENGTHS, Calendar, Reading, Span, days, fixed, weekly

G.add("WHOLE", same, "PART")
G.add("WHOLE", lambda c, unit: fixed(c.step(unit, 0)), "the ONE_UNIT")
G.add("PLACE", same, "NTH")
G.add("PLACE", lambda _: -1, "last|final")


def _derived(reading: Reading, derive: Callable[[Span], Span]) -> Reading:
    """It recurs as its parent does, so "late May", asked on 2 May, is last year's."""

    def latest(limit: datetime) -> Span:
        parent = reading.latest(limit)
        if reading.recurs and derive(parent).start > limit:
            parent = reading.latest(parent.start - DAY)
        return derive(parent)

    return Reading(latest, reading.recurs)


@G.rule("PART", "the? THIRD -? of|in? WHOLE")
def _third(c: Calendar, third: int, reading: Reading) -> Reading | None:
    def cut(span: Span) -> Span:
        unit = LENGTHS["month"] * round(span.days / 30.4) if span.days > 80 else None
        count = unit.years * 12 + unit.months if unit else int(span.days)
        edges = (0, round(count / 3), round(count * 2 / 3) if unit else count * 2 // 3, count)
        step = LENGTHS["month" if unit else "day"]
        return Span(span.start + step * edges[third], span.start + step * edges[third + 1])

    if reading.latest(c.now).days < 3:
        return replace(reading, weak=False)
    return _derived(reading, cut)


@G.rule("PART", "the? PLACE half of WHOLE")
def _half(c: Calendar, place: int, reading: Reading) -> Reading | None:
    def cut(span: Span) -> Span:
        is_year = 360 < span.days < 370
        middle = span.start + LENGTHS["month"] * 6 if is_year else span.start + DAY * (span.days // 2)
        return Span(span.start, middle) if place == 1 else Span(middle, span.end)

    return _derived(reading, cut) if place <= 2 and reading.latest(c.now).days > 1 else None


@G.rule("PART", "the? PLACE COUNT? UNIT of|in WHOLE")
def _nth_unit(c: Calendar, place: int, count: int | None, unit: str, reading: Reading) -> Reading | None:
    length = LENGTHS[unit] * (count or 1)

    def cut(span: Span) -> Span:
        if unit == "weekend":
            return days(_nth_weekday(span, place, 5).start, 2)
        start = span.end - length if place < 0 else span.start + length * (place - 1)
        if not span.start <= start < span.end or count == 0:
            raise ValueError("no such part")
        return Span(start, min(start + length, span.end))

    return _derived(reading, cut)


G.add(
    "PART",
    lambda _, n, day, whole: _derived(whole, lambda span: _nth_weekday(span, n, day)),
    "the? PLACE WEEKDAY of|in WHOLE",
)
G.add("PART", lambda c, day, whole: _nth_unit(c, day, None, "day", whole), "the? NTH of WHOLE")


def _nth_weekday(span: Span, place: int, weekday: int) -> Span:
    found = weekly(weekday).latest(span.end - DAY if place < 0 else span.start + DAY * (7 * place - 1))
    if not span.start <= found.start < span.end:
        raise ValueError("no such day")
    return found


@G.rule("PART", "the? ONE_UNIT of|starting|beginning|commencing|ending on? PART")
def _holding(c: Calendar, unit: str, reading: Reading) -> Reading | None:
    """The week of 4 May, or the month of May."""
    span = c.settle(reading)
    # The weekend of a Friday is the one that it leads into.
    holder = c.around(
        unit, span.start + DAY * (5 - span.start.weekday()) * (unit == "weekend" and span.start.weekday() < 5)
    )
    return fixed(holder) if holder.days >= span.days else None


@G.rule("PART", "the ONE_UNIT SIDE PART", "ONE_UNIT SIDE PART")
def _beside(c: Calendar, unit: str, side: int, reading: Reading) -> Reading:
    span = c.settle(reading)
    if unit == "weekend":
        return fixed(c.around(unit, span.start - DAY * 2 if side < 0 else span.end + DAY * 6))
    return fixed(Span(span.start - LENGTHS[unit], span.start) if side < 0 else Span(span.end, span.end + LENGTHS[unit]))


@G.rule("PART", "COUNT UNIT SIDE PART")
def _offset(c: Calendar, count: int, unit: str, side: int, reading: Reading) -> Reading:
    return fixed(c.around(unit, c.settle(reading).start + LENGTHS[unit] * (count * side)))


G.add("PART", lambda c, count, unit: fixed(days(c.back(unit, count))), "COUNT UNIT ago today")
