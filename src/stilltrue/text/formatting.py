"""Format counts, durations and dates as a person would write them."""

from datetime import date, time, timedelta

from stilltrue.results.search import TimeRange


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60:,} h" + (f" {minutes % 60} min" if minutes % 60 else "")


def format_day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def format_period(period: TimeRange) -> str:
    """Format a period with its last day included, as people say it."""
    start, end = period.start, period.end
    if start.year <= 1900 and end.time() != time():
        return f"up to {format_day(end)} {end:%H:%M}"
    if start.time() != time() or end.time() != time():
        until = f"{end:%H:%M}" if end.date() == start.date() else f"{format_day(end)} {end:%H:%M}"
        return f"{format_day(start)} {start:%H:%M} to {until}"
    last = end - timedelta(days=1)
    if start.date() == last.date():
        return f"{start:%a} {format_day(start)}"
    return f"up to {format_day(last)}" if start.year <= 1900 else f"{format_day(start)} to {format_day(last)}"
