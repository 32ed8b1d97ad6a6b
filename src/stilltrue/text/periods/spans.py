"""Calendar arithmetic on the wall clock, so that a day is a day across a change of the clocks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

DAY = timedelta(days=1)
UNIT_LENGTHS = {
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
class LocalTimeSpan:
    """Half open, in local time with no zone."""

    start: datetime
    end: datetime

    @property
    def days(self) -> float:
        return (self.end - self.start) / DAY


@dataclass(frozen=True)
class PeriodExpression:
    """A parsed phrase, before it is tied to a date. "March" recurs every year, and "March 2024" is fixed."""

    latest: Callable[[datetime], LocalTimeSpan]
    """Returns the last occurrence that starts by the given time. A fixed period ignores the time."""
    recurs: bool = False
    weak: bool = False
    """Whether the phrase counts as a period only after a word such as "in" or "on"."""


def fixed_period(span: LocalTimeSpan, *, weak: bool = False) -> PeriodExpression:
    return PeriodExpression(lambda _: span, weak=weak)


def yearly_period(in_year: Callable[[int], LocalTimeSpan], *, weak: bool = False) -> PeriodExpression:
    return _recurring(lambda limit, back: in_year(limit.year - back), weak)


def monthly_period(day: int) -> PeriodExpression:
    return _recurring(lambda limit, back: day_span((limit - relativedelta(months=back, day=1)).replace(day=day)), True)


def weekly_period(weekday: int, *, weak: bool = False) -> PeriodExpression:
    return PeriodExpression(lambda limit: day_span(limit - DAY * ((limit.weekday() - weekday) % 7)), True, weak)


def _recurring(nth: Callable[[datetime, int], LocalTimeSpan], weak: bool) -> PeriodExpression:
    def latest(limit: datetime) -> LocalTimeSpan:
        for back in range(10):  # 29 February can be eight years back.
            try:
                span = nth(limit, back)
            except ValueError:
                continue
            if span.start <= limit:
                return span
        raise ValueError("no such date")

    return PeriodExpression(latest, True, weak)


def day_span(first: datetime, count: int = 1) -> LocalTimeSpan:
    start = datetime(first.year, first.month, first.day)
    return LocalTimeSpan(start, start + DAY * count)


def month_span(year: int, first: int, count: int = 1) -> LocalTimeSpan:
    start = datetime(year, first, 1)
    return LocalTimeSpan(start, start + relativedelta(months=count))


@dataclass(frozen=True)
class UserCalendar:
    """The current time, and the user's zone and date conventions."""

    present: datetime
    zone: tzinfo
    week_start: int = 0
    date_order: str = "auto"
    looks_ahead: bool = False
    """Whether "Monday" means the coming Monday."""

    @property
    def local_now(self) -> datetime:
        return self.time_ago("minute", 0)

    def time_ago(self, unit: str, count: int) -> datetime:
        """Go back in elapsed time for hours and minutes, and by the wall clock for longer units."""
        elapsed = timedelta(minutes=count * {"minute": 1, "hour": 60}.get(unit, 0))
        local = (self.present - elapsed).astimezone(self.zone).replace(tzinfo=None)
        return local if unit in ("minute", "hour") else local - UNIT_LENGTHS[unit] * count

    def span_containing(self, unit: str, moment: datetime) -> LocalTimeSpan:
        """Return the day, week, month and so on that contains a moment. For a weekend, the last that has begun."""
        match unit:
            case "minute" | "hour":
                return LocalTimeSpan(moment - timedelta(minutes=30), moment + timedelta(minutes=30))
            case "day":
                return day_span(moment)
            case "weekend":
                return day_span(weekly_period(5).latest(moment).start, 2)
            case "week" | "fortnight":
                return day_span(weekly_period(self.week_start).latest(moment).start, 7)
            case "month":
                return month_span(moment.year, moment.month)
            case "quarter":
                return month_span(moment.year, (moment.month - 1) // 3 * 3 + 1, 3)
            case "year":
                return month_span(moment.year, 1, 12)
        return month_span(moment.year // 10 * 10, 1, 120)

    def relative_span(self, unit: str, count: int) -> LocalTimeSpan:
        """Return the current day, week and so on for 0, the previous for -1, and the next for 1."""
        if unit == "weekend" and (count < 0 or (count == 0 and self.looks_ahead)) and self.local_now.weekday() < 5:
            count += 1
        return self.span_containing(unit, self.time_ago(unit, -count))

    def resolve(self, expression: PeriodExpression) -> LocalTimeSpan:
        """Pick the occurrence that is meant, by default the last. Today's weekday means a week ago, not today."""
        span = expression.latest(self.local_now)
        if self.looks_ahead:
            coming = (expression.latest(self.local_now + DAY * later) for later in (0, 7, 31, 366))
            return next((occurrence for occurrence in coming if occurrence.end > day_span(self.local_now).start), span)
        if expression.recurs and span.days <= 1 and span.start >= day_span(self.local_now).start:
            earlier = expression.latest(span.start - DAY)
            if span.start - earlier.start == DAY * 7:
                return earlier
        return span

    def span_between(self, first: PeriodExpression, last: PeriodExpression) -> LocalTimeSpan:
        """Return the latest, shortest range from `first` to `last` that has begun. Either may supply the month."""
        end = last.latest(self.local_now + DAY * 366)
        while last.recurs and first.recurs and first.latest(end.start).start > self.local_now:
            end = last.latest(end.start - DAY)
        start = first.latest(end.start)
        end = min(end, last.latest(start.start + DAY * 372), key=lambda span: span.start)
        while last.recurs and (earlier := last.latest(end.start - DAY)).start >= start.start:
            end = earlier
        if end.end <= start.start:
            raise ValueError("it ends before it starts")
        return LocalTimeSpan(start.start, end.end)
