"""Resolve the time zone names that calendars use."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from stilltrue.sources.calendars.components import CalendarComponent

_DISPLAYED = re.compile(r"\(?(?:UTC|GMT) ?(?:([+-])(\d\d?)(?:[:.]?(\d\d))?)?\)?(.*)")
# A real zone changes its clocks by one rule of this kind. Any other could keep the reader busy for hours.
_YEARLY = re.compile(r"RRULE:(?=.*FREQ=YEARLY)(?:(?:FREQ|INTERVAL|UNTIL|COUNT|WKST|BYDAY|BYMONTH)=[\w+-]+;?)+\s*", re.I)
_MAX_RULES = 100


class TimeZoneResolver:
    def __init__(self, local: tzinfo, note: Callable[[str], None]) -> None:
        self.local = local
        self._note = note
        self._defined: dict[str, CalendarComponent] = {}
        self._found: dict[str, tzinfo] = {}

    def define(self, zone: CalendarComponent) -> None:
        self._defined[zone.get_text("TZID")] = zone

    def resolve(self, name: str) -> tzinfo:
        if name not in self._found:
            zone = find_standard_zone(name) or self._as_defined(name) or _parse_display_name(name)
            if zone is None:
                self._note(f"The time zone {name[:80]!r} is unknown, so its times were read as yours.")
            self._found[name] = zone or self.local
        return self._found[name]

    def _as_defined(self, name: str) -> tzinfo | None:
        from icalendar import Timezone

        lines = self._defined[name].lines if name in self._defined else []
        rules = [line for line in lines if line.upper().startswith("RRULE")]
        if not lines or len(rules) > _MAX_RULES or not all(map(_YEARLY.fullmatch, rules)):
            return None
        try:
            zone: tzinfo = Timezone.from_ical("\r\n".join(lines)).to_tz(lookup_tzid=False)  # type: ignore[attr-defined]
            zone.utcoffset(datetime(2000, 1, 1))
        except (ValueError, KeyError, TypeError, AssertionError):
            return None
        return zone


def find_standard_zone(name: str) -> tzinfo | None:
    """Find a zone by its IANA name, which may follow a vendor's prefix, or by its Windows name."""
    from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

    parts = WINDOWS_TO_OLSON.get(name.strip(), name).strip().lower().split("/")
    tails = ("/".join(parts[-count:]) for count in (3, 2, 1))
    return next((ZoneInfo(_standard_zone_names()[tail]) for tail in tails if tail in _standard_zone_names()), None)


@cache
def _standard_zone_names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def _parse_display_name(name: str) -> tzinfo | None:
    """Parse "(UTC+10:00) Canberra, Sydney". The offset is winter's, so it is used only if no place is known."""
    if not (match := _DISPLAYED.fullmatch(name.strip())) or int(match[2] or 0) > 14:
        return None
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    for place in (part.strip() for part in re.split(r"[,(/:]", match[4])[:10]):
        city = "/" + place.lower().replace(" ", "_")
        cities = (ZoneInfo(standard) for lower, standard in _standard_zone_names().items() if lower.endswith(city))
        for zone in filter(None, (find_standard_zone(place.replace(" Time", " Standard Time")), *cities)):
            if offset == min(zone.utcoffset(datetime(2020, month, 1)) or timedelta() for month in (1, 7)):
                return zone
    return timezone(offset)
