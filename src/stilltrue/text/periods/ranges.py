"""TIMED adds a time of day to a period. PERIOD adds spans, such as "since Monday" or "between 4 and 9 May"."""

from datetime import datetime, timedelta

from stilltrue.text.periods.grammar import GRAMMAR as G
from stilltrue.text.periods.named import in_year
from stilltrue.text.periods.numbers import same
from stilltrue.text.periods.spans import Calendar, Reading, Span, days, fixed, monthly, months

# Where "before March" starts.
EARLIEST = datetime(1900, 1, 1)
_TO = "to|until|till|til|through|thru|-"

# Times of day

G.add("TIME", same, "in? the? HOURS", "at HOURS")
G.add("TIME", lambda _, start, end: (start, end) if start < end else None, f"between|from? CLOCK and|{_TO} CLOCK")
G.add("TIME", lambda _, hour: (hour - 0.5, hour + 1), "at|around|about|t CLOCK")
G.add("TIME", lambda _, hour: (0, hour) if hour else None, "before CLOCK")
G.add("TIME", lambda _, hour: (hour, 24), "after|since CLOCK")


@G.rule("TIME", f"between|from SMALL and|{_TO} CLOCK")
def _hours_sharing_a_half(_: Calendar, start: int, end: float) -> tuple[float, float] | None:
    hour = start + 12 if start + 12 < end else start
    return (hour, end) if hour < end else None


@G.rule("TIMED", "PART TIME")
def _at(c: Calendar, reading: Reading, hours: tuple[float, float]) -> Reading | None:
    day = c.settle(reading)
    start, end = (day.start + timedelta(minutes=round(hour * 60)) for hour in hours)
    return fixed(Span(start, end)) if day.days == 1 else None


G.add("TIMED", same, "PART")
G.add("TIMED", lambda c, hours, reading: _at(c, reading, hours), "TIME of|on? PART")
G.add("TIMED", lambda c, hours: _at(c, fixed(days(c.now)), hours), "this HOURS")
G.add("TIMED", lambda c: _at(c, fixed(days(c.now)), (18, 30)), "tonight")
G.add("TIMED", lambda c: _at(c, fixed(c.step("day", -1)), (18, 30)), "last night")
G.add("TIMED", lambda c: _at(c, fixed(c.step("day", -2)), (18, 30)), "the? night before last")
G.add("TIMED", lambda c, count: _at(c, fixed(c.step("day", -count)), (18, 30)), "COUNT night|nights ago")

# Spans

G.add("END", same, "TIMED")
G.add("END", lambda c: fixed(days(c.now)), "now")
G.add("PERIOD", same, "TIMED")
# First, or "from 2025-01-13" would be read as from 2025 to 13 January.
G.add("PERIOD", lambda _, reading: None if reading.weak else reading, "from TIMED")
G.add("PERIOD", lambda c, a, b: fixed(c.between(a, b)), "between TIMED and END", f"between|from TIMED {_TO} END")
G.add("PERIOD", lambda c, a, b: fixed(c.between(a, b)), "MONTH_NAME to|- MONTH_NAME", "WEEKDAY_NAME to|- WEEKDAY_NAME")
G.add("PERIOD", lambda _, a, b: fixed(months(a, 1, 12 * (b - a + 1))) if 0 < b - a <= 10 else None, "FOUR - FOUR")
G.add("PERIOD", lambda c, a, b: fixed(c.between(a, b), weak=a.weak and b.weak), f"TIMED {_TO} END")
G.add("PERIOD", lambda c, reading: _onward(c, c.settle(reading).start), "since TIMED", "from TIMED on|onward|onwards")
G.add("PERIOD", lambda c, reading: _onward(c, c.settle(reading).end), "after TIMED")
G.add("PERIOD", lambda c, reading: fixed(Span(EARLIEST, c.settle(reading).start)), "before TIMED", "prior to TIMED")
G.add(
    "PERIOD", lambda c, reading: fixed(Span(EARLIEST, c.settle(reading).end)), "until|till TIMED", "up to|until TIMED"
)


@G.rule("PERIOD", "TIMED or|and in|on? TIMED")
def _two_that_touch(c: Calendar, first: Reading, last: Reading) -> Reading | None:
    earlier, later = sorted((c.settle(first), c.settle(last)), key=lambda span: span.start)
    return fixed(Span(earlier.start, later.end), weak=first.weak) if earlier.end == later.start else None


def _onward(c: Calendar, start: datetime) -> Reading:
    return fixed(Span(start, days(c.now).end))


@G.rule("PERIOD", "between the? DAY and TIMED", f"between|from? the? DAY {_TO} TIMED")
def _from_a_bare_day(c: Calendar, day: int, last: Reading) -> Reading | None:
    return fixed(c.between(monthly(day), last)) if not last.weak and c.settle(last).days == 1 else None


@G.rule(
    "PERIOD",
    "between YEARLY and the? DAY of|in? WHICH_YEAR?",
    f"between|from? YEARLY {_TO} the? DAY of|in? WHICH_YEAR?",
)
def _to_a_bare_day(c: Calendar, first: Reading, day: int, year: int | None) -> Reading | None:
    start = in_year(first, year) if year else first
    if start is None or start.weak or c.settle(start).days != 1:
        return None
    return fixed(c.between(start, monthly(day)))


@G.rule("PERIOD", "between COUNT and COUNT UNIT ago")
def _between_agos(c: Calendar, one: int, other: int, unit: str) -> Reading:
    return fixed(Span(c.step(unit, -max(one, other)).start, c.step(unit, -min(one, other)).end))
