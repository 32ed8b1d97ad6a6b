"""Calendar arithmetic on the wall clock, so that a day is a day across a change of the clocks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

DAY = timedelta(days=1)
LENGTHS = {
    "minute": relativedelta(minutes=1),
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "weekend": relativedelta(weeks=1),
    "week": relativedelta(weeks=1),
    "fortnight": relativedelta(weeks=2),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}


@dataclass(frozen=True)
class Span:
    """Half open, in local time with no zone."""

    start: datetime
    end: datetime

    @property
    def days(self) -> float:
        return (self.end - self.start) / DAY


@dataclass(frozen=True)
class Reading:
    """What a phrase could mean. "March" comes round every year, and "March 2024" is fixed."""

    latest: Callable[[datetime], Span]
    """Its last occurrence that starts by a given time. A fixed one ignores the time."""
    recurs: bool = False
    weak: bool = False
    """It is a period only after a word such as "in" or "on"."""


def fixed(span: Span, *, weak: bool = False) -> Reading:
    return Reading(lambda _: span, weak=weak)


def yearly(in_year: Callable[[int], Span], *, weak: bool = False) -> Reading:
    return _recurring(lambda limit, back: in_year(limit.year - back), weak)


def monthly(day: int) -> Reading:
    return _recurring(lambda limit, back: days((limit - relativedelta(months=back, day=1)).replace(day=day)), True)


def weekly(weekday: int, *, weak: bool = False) -> Reading:
    return Reading(lambda limit: days(limit - DAY * ((limit.weekday() - weekday) % 7)), True, weak)


def _recurring(nth: Callable[[datetime, int], Span], weak: bool) -> Reading:
    def latest(limit: datetime) -> Span:
        for back in range(10):  # 29 February can be eight years back.
            try:
                span = nth(limit, back)
            except ValueError:
                continue
            if span.start <= limit:
                return span
        raise ValueError("no such date")

    return Reading(latest, True, weak)


def days(first: datetime, count: int = 1) -> Span:
    start = datetime(first.year, first.month, first.day)
    return Span(start, start + DAY * count)


def months(year: int, first: int, count: int = 1) -> Span:
    start = datetime(year, first, 1)
    return Span(start, start + relativedelta(months=count))


@dataclass(frozen=True)
class Calendar:
    """The present, and the user's habits."""

    present: datetime
    zone: tzinfo
    week_start: int = 0
    date_order: str = "auto"
    looks_ahead: bool = False
    """Whether "Monday" is the coming one."""

    @property
    def now(self) -> datetime:
        return self.back("minute", 0)

    def back(self, unit: str, count: int) -> datetime:
        """Hours and minutes are time that has passed. Longer units follow the wall clock."""
        elapsed = timedelta(minutes=count * {"minute": 1, "hour": 60}.get(unit, 0))
        local = (self.present - elapsed).astimezone(self.zone).replace(tzinfo=None)
        return local if unit in ("minute", "hour") else local - LENGTHS[unit] * count

    def around(self, unit: str, moment: datetime) -> Span:
        """The day, week, month and so on that holds a moment. For a weekend, the last that has begun."""
        match unit:
            case "minute" | "hour":
                return Span(moment - timedelta(minutes=30), moment + timedelta(minutes=30))
            case "day":
                return days(moment)
            case "weekend":
                return days(weekly(5).latest(moment).start, 2)
            case "week" | "fortnight":
                return days(weekly(self.week_start).latest(moment).start, 7)
            case "month":
                return months(moment.year, moment.month)
            case "quarter":
                return months(moment.year, (moment.month - 1) // 3 * 3 + 1, 3)
            case "year":
                return months(moment.year, 1, 12)
        return months(moment.year // 10 * 10, 1, 120)

    def step(self, unit: str, count: int) -> Span:
        """This one for 0, the last for -1, the next for 1."""
        if unit == "weekend" and (count < 0 or (count == 0 and self.looks_ahead)) and self.now.weekday() < 5:
            count += 1
        return self.around(unit, self.back(unit, -count))

    def settle(self, reading: Reading) -> Span:
        """Toward the past. Nobody calls today "Tuesday", so a weekday is an earlier one."""
        span = reading.latest(self.now)
        if self.looks_ahead:
            coming = (reading.latest(self.now + DAY * later) for later in (0, 7, 31, 366))
            return next((one for one in coming if one.end > days(self.now).start), span)
        if reading.recurs and span.days <= 1 and span.start >= days(self.now).start:
            earlier = reading.latest(span.start - DAY)
            if span.start - earlier.start == DAY * 7:
                return earlier
        return span

    def between(self, first: Reading, last: Reading) -> Span:
        """The latest and shortest span from one to the other that has begun. Each may lend the other a month."""
        end = last.latest(self.now + DAY * 366)
        while last.recurs and first.recurs and first.latest(end.start).start > self.now:
            end = last.latest(end.start - DAY)
        start = first.latest(end.start)
        end = min(end, last.latest(start.start + DAY * 372), key=lambda span: span.start)
        while last.recurs and (earlier := last.latest(end.start - DAY)).start >= start.start:
            end = earlier
        if end.end <= start.start:
            raise ValueError("it ends before it starts")
        return Span(start.start, end.end)
