"""When a place is open on a day, by its `opening_hours`, in the destination's zone and with its public holidays."""

from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from stilltrue.travel.sources.osm import Point

if TYPE_CHECKING:
    from opening_hours import OpeningHours

DAY = 24 * 60
_LONGEST = 500  # The map allows 255 characters.


class Window(NamedTuple):
    """In minutes after midnight."""

    start: int
    end: int
    is_sure: bool = True


class Hours:
    def __init__(self, zone: str, country: str | None, point: Point) -> None:
        self._zone, self._country, self._point = ZoneInfo(zone), country, point
        self._read: dict[str, OpeningHours | None] = {}
        self._days: dict[tuple[str, date], list[Window]] = {}

    @cached_property
    def knows_holidays(self) -> bool:
        from opening_hours import OpeningHours, UnknownCountryError  # type: ignore[attr-defined]

        try:
            return bool(self._country and OpeningHours("24/7", country=self._country))
        except UnknownCountryError:
            return False

    def can_read(self, value: str) -> bool:
        return self._parsed(value) is not None

    def on(self, value: str, day: date) -> list[Window] | None:
        """When it is not closed. `None` if the value cannot be read."""
        from opening_hours import State

        if (hours := self._parsed(value)) is None:
            return None
        if (value, day) not in self._days:
            first, last = (datetime.combine(day + timedelta(days=n), time(), self._zone) for n in (0, 1))
            windows: list[Window] = []
            for start, end, state, comment in hours.intervals(first, last):
                opens, closes = _minutes(start, day), DAY if end is None else _minutes(end, day)
                is_sure = state == State.OPEN and not comment
                if state != State.CLOSED and windows and windows[-1].end == opens:
                    windows[-1] = Window(windows[-1].start, closes, windows[-1].is_sure and is_sure)
                elif state != State.CLOSED:
                    windows.append(Window(opens, closes, is_sure))
            self._days[value, day] = windows
        return self._days[value, day]

    def _parsed(self, value: str) -> "OpeningHours | None":
        from opening_hours import OpeningHours, ParserError  # type: ignore[attr-defined]

        if value not in self._read:
            country = self._country if self.knows_holidays else None
            try:
                self._read[value] = (
                    OpeningHours(value, self._zone, country, self._point, auto_country=False, auto_timezone=False)
                    if 0 < len(value) <= _LONGEST
                    else None
                )
            except ParserError:
                self._read[value] = None
        return self._read[value]


def can_be_read(value: str) -> bool:
    from opening_hours import validate

    return 0 < len(value) <= _LONGEST and validate(value)


def written(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _minutes(moment: datetime, day: date) -> int:
    return min(max((moment.date() - day).days * DAY + moment.hour * 60 + moment.minute, 0), DAY)
