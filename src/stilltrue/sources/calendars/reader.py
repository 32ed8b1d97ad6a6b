"""Read a calendar as one document for each occurrence of an event."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import takewhile
from typing import NamedTuple

from stilltrue.clock import localize, to_micros
from stilltrue.documents import CALENDAR_APP, ONGOING_EVENT_PREFIX, Document, digest, event_occurrence_thread
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.calendars import recurrence
from stilltrue.sources.calendars.components import CalendarComponent, PropertyValue, parse_components
from stilltrue.sources.calendars.zones import TimeZoneResolver, find_standard_zone
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.files import html
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.text.formatting import format_day

MONTHS_AHEAD = 12
MAX_REPEATS = 100_000
MAX_EVENT_DAYS = 62
# Some seconds of work.
_MAX_STEPS = 1_500_000
_MAX_ATTENDEES_SHOWN = 20
_DAY = timedelta(days=1)


class _EventTime(NamedTuple):
    wall: datetime
    """The time on the zone's wall clock, with no offset."""
    zone: tzinfo
    is_day: bool

    @property
    def instant(self) -> datetime:
        return localize(self.wall, self.zone)


_Occurrences = dict[datetime, tuple[CalendarComponent, _EventTime]]
"""By an occurrence's original wall time, the event that describes it and its actual start."""
_WallsByDay = dict[date, datetime]


def is_calendar(start: str) -> bool:
    return start.lstrip()[:15].upper() == "BEGIN:VCALENDAR"


def read_calendar(source: SourceInput) -> Iterator[Document]:
    calendar = _EventExpander(source)
    series: dict[str, list[CalendarComponent]] = defaultdict(list)
    for component in parse_components(source):
        if component.kind == "VEVENT":
            named = digest(component.get_text("SUMMARY"), component.get_text("DTSTART")).hex()
            series[component.get_text("UID") or named].append(component)
        elif component.kind == "VTIMEZONE":
            calendar.zones.define(component)
        else:
            calendar.calendar_zone = find_standard_zone(component.lines[0]) or UTC
    for name, events in series.items():
        try:
            yield from list(calendar.documents(name, events))
        except (ValueError, OverflowError) as error:
            label = _event_label(events[0])
            source.problem(f"{label}: Its time cannot be read ({str(error)[:100]}), so it was passed over.")


class _EventExpander:
    def __init__(self, source: SourceInput) -> None:
        self.zones = TimeZoneResolver(source.zone, source.note)
        self.calendar_zone: tzinfo = UTC
        self._source = source
        self._repeats = self._steps = 0

    def documents(self, name: str, events: list[CalendarComponent]) -> Iterator[Document]:
        events = sorted(events, key=lambda event: (_sequence(event), _last_modified(event)))
        mains = [event for event in events if not event.get_all("RECURRENCE-ID")]
        # Some programs number their events from 1 in every file, or give all of them one id.
        is_shared = len({_sequence(event) for event in mains}) < len({event.get_text("DTSTART") for event in mains})
        revision = None if name.isdigit() or is_shared else max(map(_last_modified, events)) + _sequence(events[-1])
        changes = [event for event in events if event.get_all("RECURRENCE-ID")]
        # An invitation to one day of a series comes without the series.
        series: list[CalendarComponent | None] = [*(mains if is_shared else mains[-1:])] or [None]
        for main in series:
            series_details = None
            for slot, event, start in self._occurrences(main, changes):
                # A series' description and attendees are stored once, and not with each occurrence.
                details = _details(event)
                text = self._text(event, start) + (details if details != series_details else "")
                series_details = details if event is main or series_details is None else series_details
                key, line = digest(name, slot).hex(), ONGOING_EVENT_PREFIX + text.partition("\n")[0]
                later = [(f"{key} {day.wall:%F}", day, line) for day in self._later_days(event, start)]
                for day_key, day, day_text in [(key, start, text), *later]:
                    document = self._document(name, day_key, event, day, day_text, revision)
                    yield document if main else _as_standalone_occurrence(document, key)
            changes = []

    def _occurrences(
        self, main: CalendarComponent | None, changes: list[CalendarComponent]
    ) -> list[tuple[str, CalendarComponent, _EventTime]]:
        """Return each occurrence's key in the series, the event that describes it, and its start."""
        first = self._start(main) if main else None
        occurrences: _Occurrences = {}
        if main and first:
            occurrences = {wall: (main, first._replace(wall=wall)) for wall in self._series_starts(main, first)}
        by_day, originals = {wall.date(): wall for wall in occurrences}, {}
        for change in sorted(changes, key=lambda change: change.get_text("RECURRENCE-ID")):
            if main and not change.get_all("SUMMARY"):
                change.values["SUMMARY"] = main.get_all("SUMMARY") or [PropertyValue("", {})]
            wall, original = self._apply_change(change, first, occurrences, by_day)
            originals[wall] = original
        if main and first:
            self._remove_excluded(main, first, occurrences, by_day)
        is_single = len(occurrences) == 1 and not changes and not (main and main.get_all("RRULE"))
        return [
            ("" if is_single else _occurrence_key(first or originals[wall], wall), *occurrences[wall])
            for wall in sorted(occurrences)
        ]

    def _apply_change(
        self, change: CalendarComponent, first: _EventTime | None, occurrences: _Occurrences, by_day: _WallsByDay
    ) -> tuple[datetime, _EventTime]:
        """Apply an event that has a RECURRENCE-ID. Return the wall time that it replaces, and that id as a time."""
        recurrence_id = change.get_all("RECURRENCE-ID")[0]
        original = self._parse_time(recurrence_id.text, recurrence_id)
        wall = _match_occurrence(original, first or original, occurrences, by_day)
        start = self._start(change) if change.get_all("DTSTART") else original
        if first and str(recurrence_id.parameters.get("RANGE")).upper() == "THISANDFUTURE":
            moved = _in_series_zone(start, first) - wall
            for later in [later for later in occurrences if later > wall]:
                occurrences[later] = change, first._replace(wall=later + moved)
        occurrences[wall] = change, start
        return wall, original

    def _remove_excluded(
        self, main: CalendarComponent, first: _EventTime, occurrences: _Occurrences, by_day: _WallsByDay
    ) -> None:
        for value in main.get_all("EXDATE"):
            for written in filter(str.strip, value.text.split(",")):
                wall = _match_occurrence(self._parse_time(written, value), first, occurrences, by_day)
                if wall in occurrences and occurrences[wall][0] is main:
                    del occurrences[wall]

    def _series_starts(self, main: CalendarComponent, first: _EventTime) -> list[datetime]:
        walls, now = [first.wall], self._source.now
        # By whole months, so that reading it again tomorrow changes nothing.
        year, month = divmod(12 * now.year + now.month + MONTHS_AHEAD, 12)
        horizon = max(datetime(year, month + 1, 1), first.wall + 366 * _DAY)
        for rule in main.get_all("RRULE")[:1] if not _is_cancelled(main) else ():
            try:
                starts, is_cut, steps = recurrence.expand_rule(rule.text, first.wall, first.zone, horizon)
            except (ValueError, TypeError, IndexError, KeyError) as error:
                self._source.note(f"{_event_label(main)}: Only its first day was read, since {error}.")
                continue
            if is_cut:
                self._source.note(
                    f"{_event_label(main)} repeats so often that only {len(starts):,} of its times were kept."
                )
            walls += starts
            self._count(main, len(starts), steps)
        for value in main.get_all("RDATE"):
            for when in (self._parse_time(written, value) for written in value.text.split(",") if written.strip()):
                wall = datetime.combine(when.wall, first.wall.time()) if when.is_day else _in_series_zone(when, first)
                walls.append(wall)
        return walls

    def _count(self, event: CalendarComponent, repeats: int, steps: int) -> None:
        self._repeats, self._steps = self._repeats + repeats, self._steps + steps
        if self._repeats > MAX_REPEATS or self._steps > _MAX_STEPS:
            raise UnreadableInputError(
                f"Its events repeat over {MAX_REPEATS:,} times, or search for days that never come. Those before "
                f"{_event_label(event)} were read. Give its series an end, or split it."
            )

    def _start(self, event: CalendarComponent) -> _EventTime:
        if not event.get_all("DTSTART"):
            raise ValueError("it has no start")
        start = self._parse_time(event.get_text("DTSTART"), event.get_all("DTSTART")[0])
        # Google writes a series in UTC, and repeats it on the clock of the calendar.
        if start.zone is UTC and event.get_all("RRULE"):
            wall = start.instant.astimezone(self.calendar_zone).replace(tzinfo=None)
            return _EventTime(wall, self.calendar_zone, False)
        return start

    def _parse_time(self, written: str, value: PropertyValue) -> _EventTime:
        written = written.partition("/")[0].strip().upper()
        moment, name = datetime.fromisoformat(written), value.parameters.get("TZID")
        if not 1000 < moment.year < 9000:
            raise ValueError(f"the year {moment.year}")
        if "T" not in written:
            return _EventTime(moment, self.zones.local, True)
        zone = UTC if written.endswith("Z") else self.zones.resolve(str(name)) if name else self.zones.local
        return _EventTime(moment.replace(tzinfo=None), moment.tzinfo or zone, False)

    def _length(self, event: CalendarComponent) -> timedelta:
        from icalendar import vDuration

        try:
            if not event.get_all("DTEND"):
                return vDuration.from_ical(event.get_text("DURATION"))  # type: ignore[no-any-return, no-untyped-call]
            start, end = self._start(event), self._parse_time(event.get_text("DTEND"), event.get_all("DTEND")[0])
        except ValueError:
            return timedelta()
        return end.wall - start.wall if start.is_day else end.instant - start.instant

    def _later_days(self, event: CalendarComponent, start: _EventTime) -> list[_EventTime]:
        """Return the further days of an event that lasts over 24 hours, such as a trip."""
        length, zone = self._length(event), self.zones.local
        if length <= _DAY or _is_cancelled(event):
            return []
        opens = localize(start.instant, zone).replace(tzinfo=None)
        days = (datetime.combine(opens, time()) + later * _DAY for later in range(1, MAX_EVENT_DAYS))
        later_days = [_EventTime(day, zone, True) for day in takewhile(lambda day: day - opens < length, days)]
        self._count(event, len(later_days), 0)
        return later_days

    def _text(self, event: CalendarComponent, start: _EventTime) -> str:
        """Describe an occurrence without its date, so that a search folds a series into one hit."""
        length = self._length(event)
        if start.is_day:
            hours = "all day" if length.days < 2 else f"until {format_day(start.wall + length - _DAY)}"
        else:
            opens, closes = (localize(start.instant + after, self.zones.local) for after in (timedelta(), length))
            until = f"{format_day(closes)} {closes:%H:%M}" if length >= _DAY else f"{closes:%H:%M}"
            hours = f"{opens:%H:%M}" + (f" to {until}" if length > timedelta() else "")
        status = {"CANCELLED": "Cancelled: ", "TENTATIVE": "Tentative: "}.get(event.get_text("STATUS").upper(), "")
        place = clean_field(event.get_text("LOCATION"))
        return f"{status}{clean_field(event.get_text('SUMMARY')) or 'Event'}, {hours}{f', at {place}' if place else ''}"

    def _document(
        self, name: str, key: str, event: CalendarComponent, start: _EventTime, text: str, revision: int | None
    ) -> Document:
        when, passages = localize(start.instant, self.zones.local), chunk_record(text)
        content = digest(CALENDAR_APP, name, to_micros(when), *(passage.text for passage in passages))
        title = clean_field(("Cancelled: " if _is_cancelled(event) else "") + event.get_text("SUMMARY"))
        url = clean_field(event.get_text("URL")) if event.get_text("URL").startswith(("http://", "https://")) else None
        return Document(
            content,
            "event",
            passages,
            when,
            dated=True,
            key=key,
            title=title,
            url=url,
            app=CALENDAR_APP,
            thread=f"{CALENDAR_APP} {digest(name).hex()}",
            ref=clean_field(event.get_text("UID")),
            revision=revision,
        )


def _as_standalone_occurrence(document: Document, key: str) -> Document:
    thread = event_occurrence_thread(document.thread or "", key)
    return replace(document, content=digest(document.content, thread), thread=thread)


def _occurrence_key(series: _EventTime, wall: datetime) -> str:
    """Identify an occurrence, whichever zone a file gives it in."""
    return str(to_micros(series._replace(wall=wall).instant))


def _in_series_zone(when: _EventTime, first: _EventTime) -> datetime:
    is_same = first.is_day or when.is_day or when.zone is first.zone
    return when.wall if is_same else when.instant.astimezone(first.zone).replace(tzinfo=None)


def _match_occurrence(
    when: _EventTime, first: _EventTime, occurrences: Container[datetime], by_day: _WallsByDay
) -> datetime:
    """Find the occurrence that an exception refers to. Programs often get its hour wrong, but not its day."""
    wall = _in_series_zone(when, first)
    if first.is_day:  # Midnight, in a zone that is not named.
        return datetime.combine(wall + _DAY / 2 * (when.zone is UTC), time())
    return wall if wall in occurrences else by_day.get(wall.date(), wall)


def _details(event: CalendarComponent) -> str:
    people = (
        str(person.parameters.get("CN") or re.sub("(?i)^mailto:", "", person.text))
        for person in (*event.get_all("ORGANIZER"), *event.get_all("ATTENDEE"))
        if str(person.parameters.get("CUTYPE")).upper() not in ("ROOM", "RESOURCE")
    )
    names = list(dict.fromkeys(filter(None, map(clean_field, people))))
    about = event.get_text("DESCRIPTION")
    if re.search(r"<(?:br|p|a|div|ul|b|span|html)[ >/]", about):
        about = html.visible_text(html.parse_html(about.replace("\n", "<br>")))
    more = ", …" if len(names) > _MAX_ATTENDEES_SHOWN else ""
    who = f"With {', '.join(names[:_MAX_ATTENDEES_SHOWN])}{more}" if names else ""
    return "".join(f"\n\n{part}" for part in (who, about) if part)


def _is_cancelled(event: CalendarComponent) -> bool:
    return event.get_text("STATUS").upper() == "CANCELLED"


def _sequence(event: CalendarComponent) -> int:
    written = event.get_text("SEQUENCE")
    return int(written) if re.fullmatch("[0-9]{1,6}", written) else 0


def _last_modified(event: CalendarComponent) -> int:
    try:
        changed = datetime.fromisoformat(event.get_text("LAST-MODIFIED") or event.get_text("DTSTAMP"))
        return max(to_micros(localize(changed, UTC)), 0)
    except (ValueError, OverflowError):
        return 0


def _event_label(event: CalendarComponent) -> str:
    return f"Event {event.number} ({event.get_text('SUMMARY')[:60]})"
