"""A document to each time that an event takes place."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import takewhile
from typing import NamedTuple

from stilltrue.clock import localize, to_micros
from stilltrue.documents import CALENDAR, ONGOING, Document, digest, occurrence_thread
from stilltrue.errors import UnreadableError
from stilltrue.sources.calendars import recurrence
from stilltrue.sources.calendars.components import Component, Value, components
from stilltrue.sources.calendars.zones import Zones, known
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.files import html
from stilltrue.sources.inputs import Input, field
from stilltrue.text.formatting import written_day

MONTHS_AHEAD = 12
MAX_REPEATS = 100_000
MAX_DAYS = 62
# Some seconds of work.
_MOST_STEPS = 1_500_000
_MOST_NAMED = 20
_DAY = timedelta(days=1)


class _When(NamedTuple):
    wall: datetime
    zone: tzinfo
    is_day: bool

    @property
    def instant(self) -> datetime:
        return localize(self.wall, self.zone)


def is_calendar(start: str) -> bool:
    return start.lstrip()[:15].upper() == "BEGIN:VCALENDAR"


def read_calendar(given: Input) -> Iterator[Document]:
    calendar = _Calendar(given)
    series: dict[str, list[Component]] = defaultdict(list)
    for component in components(given):
        if component.kind == "VEVENT":
            named = digest(component.text("SUMMARY"), component.text("DTSTART")).hex()
            series[component.text("UID") or named].append(component)
        elif component.kind == "VTIMEZONE":
            calendar.zones.define(component)
        else:
            calendar.kept_in = known(component.lines[0]) or UTC
    for name, events in series.items():
        try:
            yield from list(calendar.documents(name, events))
        except (ValueError, OverflowError) as error:
            given.problem(f"{_named(events[0])}: Its time cannot be read ({str(error)[:100]}), so it was passed over.")


class _Calendar:
    def __init__(self, given: Input) -> None:
        self.zones = Zones(given.zone, given.note)
        self.kept_in: tzinfo = UTC
        self._given = given
        self._repeats = self._steps = 0

    def documents(self, name: str, events: list[Component]) -> Iterator[Document]:
        events = sorted(events, key=lambda event: (_sequence(event), _changed(event)))
        mains = [event for event in events if not event.all("RECURRENCE-ID")]
        # Some programs number their events from 1 in every file, or give all of them one id.
        is_shared = len({_sequence(event) for event in mains}) < len({event.text("DTSTART") for event in mains})
        revision = None if name.isdigit() or is_shared else max(map(_changed, events)) + _sequence(events[-1])
        changes = [event for event in events if event.all("RECURRENCE-ID")]
        # An invitation to one day of a series comes without the series.
        series: list[Component | None] = [*(mains if is_shared else mains[-1:])] or [None]
        for main in series:
            told = None
            for slot, event, start in self._occurrences(main, changes):
                # What a series says of itself is told once, and not on each of its days.
                details = _details(event)
                text = self._text(event, start) + (details if details != told else "")
                told = details if event is main or told is None else told
                key, line = digest(name, slot).hex(), ONGOING + text.partition("\n")[0]
                later = [(f"{key} {day.wall:%F}", day, line) for day in self._later_days(event, start)]
                for own_key, day, own_text in [(key, start, text), *later]:
                    document = self._document(name, own_key, event, day, own_text, revision)
                    yield document if main else _apart_from_its_series(document, key)
            changes = []

    def _occurrences(self, main: Component | None, changes: list[Component]) -> list[tuple[str, Component, _When]]:
        """Each with its place in the series, the event that says what it is, and its start."""
        first = self._start(main) if main else None
        found = {wall: (main, first._replace(wall=wall)) for wall in self._walls(main, first)} if main and first else {}
        by_day, zoned = {wall.date(): wall for wall in found}, {}
        for change in sorted(changes, key=lambda change: change.text("RECURRENCE-ID")):
            [instead, *_] = change.all("RECURRENCE-ID")
            when = self._when(instead.text, instead)
            wall, start = (
                _place(when, first or when, found, by_day),
                self._start(change) if change.all("DTSTART") else when,
            )
            if first and str(instead.parameters.get("RANGE")).upper() == "THISANDFUTURE":
                moved = _on_clock(start, first) - wall
                found |= {later: (change, first._replace(wall=later + moved)) for later in found if later > wall}
            if main and not change.all("SUMMARY"):
                change.values["SUMMARY"] = main.all("SUMMARY") or [Value("", {})]
            found[wall], zoned[wall] = (change, start), when
        for value in main.all("EXDATE") if main and first else ():
            for written in filter(str.strip, value.text.split(",")):
                wall = _place(self._when(written, value), first, found, by_day)  # type: ignore[arg-type]
                if wall in found and found[wall][0] is main:
                    del found[wall]
        is_single = len(found) == 1 and not changes and not (main and main.all("RRULE"))
        return [("" if is_single else _instant_of(first or zoned[wall], wall), *found[wall]) for wall in sorted(found)]

    def _walls(self, main: Component, first: _When) -> list[datetime]:
        walls, now = [first.wall], self._given.now
        # By whole months, so that reading it again tomorrow changes nothing.
        year, month = divmod(12 * now.year + now.month + MONTHS_AHEAD, 12)
        horizon = max(datetime(year, month + 1, 1), first.wall + 366 * _DAY)
        for rule in main.all("RRULE")[:1] if not _is_cancelled(main) else ():
            try:
                starts, is_cut, steps = recurrence.repeats(rule.text, first.wall, first.zone, horizon)
            except (ValueError, TypeError, IndexError, KeyError) as error:
                self._given.note(f"{_named(main)}: Only its first day was read, since {error}.")
                continue
            if is_cut:
                self._given.note(f"{_named(main)} repeats so often that only {len(starts):,} of its times were kept.")
            walls += starts
            self._count(main, len(starts), steps)
        for value in main.all("RDATE"):
            for when in (self._when(written, value) for written in value.text.split(",") if written.strip()):
                walls.append(datetime.combine(when.wall, first.wall.time()) if when.is_day else _on_clock(when, first))
        return walls

    def _count(self, event: Component, repeats: int, steps: int) -> None:
        self._repeats, self._steps = self._repeats + repeats, self._steps + steps
        if self._repeats > MAX_REPEATS or self._steps > _MOST_STEPS:
            raise UnreadableError(
                f"Its events repeat over {MAX_REPEATS:,} times, or search for days that never come. Those before "
                f"{_named(event)} were read. Give its series an end, or split it."
            )

    def _start(self, event: Component) -> _When:
        if not event.all("DTSTART"):
            raise ValueError("it has no start")
        start = self._when(event.text("DTSTART"), event.all("DTSTART")[0])
        # Google writes a series in UTC, and repeats it on the clock of the calendar.
        if start.zone is UTC and event.all("RRULE"):
            return _When(start.instant.astimezone(self.kept_in).replace(tzinfo=None), self.kept_in, False)
        return start

    def _when(self, written: str, value: Value) -> _When:
        written = written.partition("/")[0].strip().upper()
        moment, name = datetime.fromisoformat(written), value.parameters.get("TZID")
        if not 1000 < moment.year < 9000:
            raise ValueError(f"the year {moment.year}")
        if "T" not in written:
            return _When(moment, self.zones.local, True)
        zone = UTC if written.endswith("Z") else self.zones.named(str(name)) if name else self.zones.local
        return _When(moment.replace(tzinfo=None), moment.tzinfo or zone, False)

    def _length(self, event: Component) -> timedelta:
        from icalendar import vDuration

        try:
            if not event.all("DTEND"):
                return vDuration.from_ical(event.text("DURATION"))  # type: ignore[no-any-return, no-untyped-call]
            start, end = self._start(event), self._when(event.text("DTEND"), event.all("DTEND")[0])
        except ValueError:
            return timedelta()
        return end.wall - start.wall if start.is_day else end.instant - start.instant

    def _later_days(self, event: Component, start: _When) -> list[_When]:
        """A trip is in the calendar on each of its days. A night out is not."""
        length, zone = self._length(event), self.zones.local
        if length <= _DAY or _is_cancelled(event):
            return []
        opens = localize(start.instant, zone).replace(tzinfo=None)
        days = (datetime.combine(opens, time()) + later * _DAY for later in range(1, MAX_DAYS))
        found = [_When(day, zone, True) for day in takewhile(lambda day: day - opens < length, days)]
        self._count(event, len(found), 0)
        return found

    def _text(self, event: Component, start: _When) -> str:
        """It has no date, so that a search folds the days of a series into one hit."""
        length = self._length(event)
        if start.is_day:
            hours = "all day" if length.days < 2 else f"until {written_day(start.wall + length - _DAY)}"
        else:
            opens, closes = (localize(start.instant + after, self.zones.local) for after in (timedelta(), length))
            until = f"{written_day(closes)} {closes:%H:%M}" if length >= _DAY else f"{closes:%H:%M}"
            hours = f"{opens:%H:%M}" + (f" to {until}" if length > timedelta() else "")
        status = (
            "Cancelled: " if _is_cancelled(event) else "Tentative: " * (event.text("STATUS").upper() == "TENTATIVE")
        )
        place = field(event.text("LOCATION"))
        return f"{status}{field(event.text('SUMMARY')) or 'Event'}, {hours}{f', at {place}' if place else ''}"

    def _document(
        self, name: str, key: str, event: Component, start: _When, text: str, revision: int | None
    ) -> Document:
        when, passages = localize(start.instant, self.zones.local), chunk_record(text)
        content = digest(CALENDAR, name, to_micros(when), *(passage.text for passage in passages))
        title = field("Cancelled: " * _is_cancelled(event) + event.text("SUMMARY"))
        url = field(event.text("URL")) if event.text("URL").startswith(("http://", "https://")) else None
        return Document(
            content,
            "event",
            passages,
            when,
            dated=True,
            key=key,
            title=title,
            url=url,
            app=CALENDAR,
            thread=f"{CALENDAR} {digest(name).hex()}",
            ref=field(event.text("UID")),
            revision=revision,
        )


def _apart_from_its_series(document: Document, key: str) -> Document:
    thread = occurrence_thread(document.thread or "", key)
    return replace(document, content=digest(document.content, thread), thread=thread)


def _instant_of(series: _When, wall: datetime) -> str:
    """The same for a day of a series, whichever zone a file gives it in."""
    return str(to_micros(series._replace(wall=wall).instant))


def _on_clock(when: _When, first: _When) -> datetime:
    is_same = first.is_day or when.is_day or when.zone is first.zone
    return when.wall if is_same else when.instant.astimezone(first.zone).replace(tzinfo=None)


def _place(when: _When, first: _When, found: Container[datetime], by_day: dict[date, datetime]) -> datetime:
    """The time of a series that an exception means. Programs often get its hour wrong, but not its day."""
    wall = _on_clock(when, first)
    if first.is_day:  # Midnight, in a zone that is not named.
        return datetime.combine(wall + _DAY / 2 * (when.zone is UTC), time())
    return wall if wall in found else by_day.get(wall.date(), wall)


def _details(event: Component) -> str:
    people = (
        str(one.parameters.get("CN") or re.sub("(?i)^mailto:", "", one.text))
        for one in (*event.all("ORGANIZER"), *event.all("ATTENDEE"))
        if str(one.parameters.get("CUTYPE")).upper() not in ("ROOM", "RESOURCE")
    )
    names = list(dict.fromkeys(filter(None, map(field, people))))
    about = event.text("DESCRIPTION")
    if re.search(r"<(?:br|p|a|div|ul|b|span|html)[ >/]", about):
        about = html.all_text(html.parsed(about.replace("\n", "<br>")))
    who = f"With {', '.join(names[:_MOST_NAMED])}{', …' * (len(names) > _MOST_NAMED)}" if names else ""
    return "".join(f"\n\n{part}" for part in (who, about) if part)


def _is_cancelled(event: Component) -> bool:
    return event.text("STATUS").upper() == "CANCELLED"


def _sequence(event: Component) -> int:
    written = event.text("SEQUENCE")
    return int(written) if re.fullmatch("[0-9]{1,6}", written) else 0


def _changed(event: Component) -> int:
    try:
        changed = datetime.fromisoformat(event.text("LAST-MODIFIED") or event.text("DTSTAMP"))
        return max(to_micros(localize(changed, UTC)), 0)
    except (ValueError, OverflowError):
        return 0


def _named(event: Component) -> str:
    return f"Event {event.number} ({event.text('SUMMARY')[:60]})"
