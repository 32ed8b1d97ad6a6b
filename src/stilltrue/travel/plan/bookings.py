"""Find the calendar events that take up time on the days of a leg."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stilltrue.clock import to_micros
from stilltrue.ids import Id
from stilltrue.search import calendar_queries
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.travel.plan.opening_hours import MINUTES_PER_DAY

EXPORTED_UID_SUFFIX = "@stilltrue"
"""Ends the UIDs of an exported plan's events, which must not block that plan when the calendar is imported."""


class BusyPeriod(NamedTuple):
    start: int
    end: int
    title: str
    chunk: Id


def bookings_by_date(tx: Transaction, dates: list[date], zone: str) -> dict[date, list[BusyPeriod]]:
    tz, found = ZoneInfo(zone), dict[date, list[BusyPeriod]]()
    first, last = (datetime.combine(day, time(), tz) for day in (dates[0] - timedelta(1), dates[-1] + timedelta(1)))
    for event in chunks.events_in_period(tx, to_micros(first), to_micros(last)):
        minutes = calendar_queries.event_duration_minutes(event)
        if not minutes or (event.ref or "").endswith(EXPORTED_UID_SUFFIX):
            continue
        local = event.time.astimezone(tz)
        start = 60 * local.hour + local.minute
        for day, offset in ((local.date(), 0), (local.date() + timedelta(1), MINUTES_PER_DAY)):
            if day in dates and start + minutes > offset:
                span = max(start - offset, 0), min(start + minutes - offset, MINUTES_PER_DAY)
                found.setdefault(day, []).append(BusyPeriod(*span, event.title or "Event", event.id))
    return found
