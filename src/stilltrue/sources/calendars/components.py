"""Parse an iCalendar file's events and zones one by one, so that an error in one does not lose the others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.inputs import SourceInput

MAX_MB = 128
_KEPT_COMPONENTS = ("VEVENT", "VTIMEZONE")
_FOLD = re.compile(r"\n[ \t]")
_NAME = re.compile(r"[A-Za-z-]*")
_KEPT_PROPERTIES = frozenset(
    "UID SUMMARY DESCRIPTION LOCATION STATUS URL ORGANIZER ATTENDEE SEQUENCE DTSTAMP LAST-MODIFIED "
    "DTSTART DTEND DURATION RRULE RDATE EXDATE RECURRENCE-ID TZID".split()
)
_TIMES = ("DTSTART", "DTEND", "RDATE", "EXDATE", "RECURRENCE-ID")
# Exchange leaves the quotes off a zone such as (UTC+01:00), or closes them after the time.
_ZONED = re.compile(r'[^:]*?TZID="?(.+?)"?(?:;VALUE=[\w-]+)?:(\d{8}[^":]*)"?\s*', re.IGNORECASE)


class PropertyValue(NamedTuple):
    text: str
    parameters: dict[str, Any]


@dataclass
class CalendarComponent:
    kind: str
    number: int
    lines: list[str] = field(default_factory=list)
    """The raw lines, kept only for a time zone."""
    values: dict[str, list[PropertyValue]] = field(default_factory=dict)
    _depth: int = 0

    def add_line(self, line: str, name: str, kind: str | None) -> None:
        """Take in a line. `kind` is the component that the line begins or ends, if any."""
        if self.kind == "VTIMEZONE":
            self.lines.append(line)
        if kind not in (None, self.kind):  # A nested component, such as an alarm, has its own description.
            self._depth += 1 if name == "BEGIN" else -1
        elif name in _KEPT_PROPERTIES and not self._depth:
            self.values.setdefault(name, []).append(_value(name, line))

    def get_all(self, name: str) -> list[PropertyValue]:
        return self.values.get(name, [])

    def get_text(self, name: str) -> str:
        return self.values[name][0].text.strip() if name in self.values else ""


def parse_components(source: SourceInput) -> Iterator[CalendarComponent]:
    """Yield events and zones, and a component for each X-WR-TIMEZONE, which is the calendar's own zone."""
    source.check_size_limit(MAX_MB)
    text = _FOLD.sub("", source.open_text().read())
    if not re.search("BEGIN:V(?:CALENDAR|EVENT)", text, re.IGNORECASE):
        raise UnreadableInputError("It is no calendar: it has no line BEGIN:VCALENDAR. Export it as iCalendar (.ics).")
    current, events, is_open = None, 0, False
    for match in re.finditer(r".+", text):
        line = match[0]
        name = _NAME.match(line)[0].upper()  # type: ignore[index]
        kind = line[len(name) + 1 :].strip().upper() if name in ("BEGIN", "END") else None
        is_open = name == "BEGIN" if kind == "VCALENDAR" else is_open
        if name == "BEGIN" and kind in _KEPT_COMPONENTS:
            if current:
                source.problem(f"Event {events} has no end, and was passed over. Export it again.")
            events += kind == "VEVENT"
            current = CalendarComponent(kind, events)
        elif name == "X-WR-TIMEZONE":
            yield CalendarComponent(name, events, [line.partition(":")[2].strip()])
        if current:
            current.add_line(line, name, kind)
            if name == "END" and kind == current.kind:
                yield current
                current = None
    if current or is_open:
        read = events - bool(current and current.kind == "VEVENT")
        source.problem(f"It is cut short after event {read}. Those before were read. Download or export it again.")


def _value(name: str, line: str) -> PropertyValue:
    from icalendar.parser import Contentline

    if name in _TIMES and (match := _ZONED.fullmatch(line[:100_000])):
        return PropertyValue(match[2], {"TZID": match[1].replace("\\", "")})
    try:
        _, parameters, text = Contentline(line).parts()  # type: ignore[no-untyped-call]
    except ValueError:
        return PropertyValue(line.partition(":")[2], {})
    return PropertyValue(text, dict(parameters))
