"""Evaluate OpenStreetMap `opening_hours` for a day, in the destination's time zone and with its public holidays."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from stilltrue.travel.sources.osm import LatLon

if TYPE_CHECKING:
    from opening_hours import OpeningHours

MINUTES_PER_DAY = 24 * 60
_MAX_CHARS = 500  # The map allows 255 characters.


class OpenInterval(NamedTuple):
    """An opening period, in minutes after midnight."""

    start: int
    end: int
    is_sure: bool = True


class OpeningHoursEvaluator:
    def __init__(self, zone: str, country: str | None, point: LatLon) -> None:
        self._zone, self._country, self._point = ZoneInfo(zone), country, point
        self._parsed_cache: dict[str, OpeningHours | None] = {}
        self._intervals_cache: dict[tuple[str, date], list[OpenInterval]] = {}

    @cached_property
    def has_holiday_data(self) -> bool:
        from opening_hours import OpeningHours, UnknownCountryError  # type: ignore[attr-defined]

        try:
            return bool(self._country and OpeningHours("24/7", country=self._country))
        except UnknownCountryError:
            return False

    def is_parsable(self, value: str) -> bool:
        return self._parse(value) is not None

    def open_intervals(self, value: str, day: date) -> list[OpenInterval] | None:
        """Return the periods in which the place is not closed, or `None` if the value cannot be parsed."""
        from opening_hours import State

        if (hours := self._parse(value)) is None:
            return None
        if (value, day) not in self._intervals_cache:
            first, last = (datetime.combine(day + timedelta(days=n), time(), self._zone) for n in (0, 1))
            windows: list[OpenInterval] = []
            for start, end, state, comment in hours.intervals(first, last):
                opens, closes = _minutes(start, day), MINUTES_PER_DAY if end is None else _minutes(end, day)
                is_sure = state == State.OPEN and not comment
                if state != State.CLOSED and windows and windows[-1].end == opens:
                    windows[-1] = OpenInterval(windows[-1].start, closes, windows[-1].is_sure and is_sure)
                elif state != State.CLOSED:
                    windows.append(OpenInterval(opens, closes, is_sure))
            self._intervals_cache[value, day] = windows
        return self._intervals_cache[value, day]

    def _parse(self, value: str) -> "OpeningHours | None":
        from opening_hours import OpeningHours, ParserError  # type: ignore[attr-defined]

        if value not in self._parsed_cache:
            country = self._country if self.has_holiday_data else None
            self._parsed_cache[value] = None
            if 0 < len(value) <= _MAX_CHARS:
                with suppress(ParserError):
                    self._parsed_cache[value] = OpeningHours(
                        value, self._zone, country, self._point, auto_country=False, auto_timezone=False
                    )
        return self._parsed_cache[value]


def is_valid_hours(value: str) -> bool:
    from opening_hours import validate

    return 0 < len(value) <= _MAX_CHARS and validate(value)


def format_clock_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _minutes(moment: datetime, day: date) -> int:
    return min(max((moment.date() - day).days * MINUTES_PER_DAY + moment.hour * 60 + moment.minute, 0), MINUTES_PER_DAY)
