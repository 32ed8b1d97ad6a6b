"""The tools that list events and free time, and that add an event to a calendar file of the user's."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent.file_tools import FileTools
from stilltrue.agent.workspace import Workspace, read_bytes
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.llm.evidence_set import EvidenceSet
from stilltrue.answer.quotes.answer_text import source_from_chunk
from stilltrue.clock import localize, parse_time, to_micros
from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id
from stilltrue.search import calendar_queries
from stilltrue.search.filters import parse_time_bound
from stilltrue.sources.inputs import clean_field
from stilltrue.store import chunks
from stilltrue.tools.contract import PlannedAction, Tool, ToolResult

_MAX_DAYS = 62
_WAKING = time(8), time(20)
BusyPeriod = tuple[datetime, datetime, str]


class ListEventsArguments(BaseModel):
    """List the calendar's events."""

    period: str = Field(description='in words or as a date, such as "next week" or 2026-03-02', max_length=200)


class FreeTimeArguments(ListEventsArguments):
    """List the stretches between 08:00 and 20:00 that no event takes up."""

    minutes: int = Field(30, ge=1, le=720, description="the shortest to list")


class CreateEventArguments(BaseModel):
    """Add an event to the user's calendar."""

    title: str = Field(min_length=1, max_length=200)
    start: str = Field(description="local time, such as 2026-03-02T09:30", max_length=100)
    minutes: int = Field(60, ge=1, le=60 * 24 * 31)
    place: str = Field("", max_length=200)


class CalendarTools:
    def __init__(self, context: Context, evidence: EvidenceSet, workspace: Workspace, files: FileTools) -> None:
        self._context, self._evidence, self._workspace, self._files = context, evidence, workspace, files
        self._zone = context.database.clock.zone

    def tools(self, part: str | None) -> list[Tool[Any]]:
        return [
            Tool(
                "list_events",
                ListEventsArguments,
                lambda arguments: PlannedAction(arguments.period, lambda: self._list(arguments)),
            ),
            Tool(
                "free_time",
                FreeTimeArguments,
                lambda arguments: PlannedAction(arguments.period, lambda: self._free(arguments)),
            ),
            Tool("create_event", CreateEventArguments, lambda arguments: self._create(arguments, part), "write"),
        ]

    def _path(self) -> Path:
        """Return the calendar file's path. The user's own setting may name a file outside the workspace."""
        named = Path(self._context.settings.get("agent.calendar")).expanduser()
        return named.resolve() if named.is_absolute() else self._workspace.resolve_path(str(named), is_written=True)

    def _create(self, arguments: CreateEventArguments, part: str | None) -> PlannedAction:
        from icalendar import Event

        start, event = parse_time(arguments.start, self._zone).astimezone(UTC), Event()
        event.add("uid", secrets.token_hex(16))
        event.add("dtstamp", self._context.database.clock.now().astimezone(UTC))
        event.add("dtstart", start)
        event.add("dtend", start + timedelta(minutes=arguments.minutes))
        event.add("summary", clean_field(arguments.title) or "Event")
        if arguments.place:
            event.add("location", clean_field(arguments.place) or "")

        def with_event(old: bytes | None) -> bytes:
            empty = b"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//stilltrue//tasks//EN\r\nX-WR-CALNAME:stilltrue\r\n"
            head, end, tail = (old or empty + b"END:VCALENDAR\r\n").rpartition(b"END:VCALENDAR")
            if not end:
                raise StilltrueError("The file that agent.calendar names is not a calendar.")
            return head + bytes(event.to_ical()) + end + tail

        action = self._files.plan_change(self._path, part, with_event)
        when = f"{localize(start, self._zone):%a %Y-%m-%d %H:%M}"
        return action._replace(subject=f"{arguments.title}, {when}, {arguments.minutes} minutes")

    def _bounds(self, period: str) -> tuple[datetime, datetime]:
        calendar = replace(self._context.calendar(), looks_ahead=True)
        first, last = (parse_time_bound(period, calendar, end=end) for end in (False, True))
        if last - first > timedelta(_MAX_DAYS):
            raise StilltrueError(f"Ask for {_MAX_DAYS} days at most.")
        return first, last if last > first else first + timedelta(1)

    def _events(self, first: datetime, last: datetime) -> tuple[list[BusyPeriod], list[Id]]:
        """Return the period's events in order, and their chunks' ids. An all-day event has zero length here."""
        with fact_read_transaction(self._context) as fact_reader:
            stored = chunks.events_in_period(fact_reader.tx, to_micros(first - timedelta(1)), to_micros(last))
        lengths = {event: timedelta(minutes=calendar_queries.event_duration_minutes(event) or 0) for event in stored}
        stored = [event for event in stored if event.time >= first or event.time + lengths[event] > first]
        self._evidence.add(EvidenceItem(source_from_chunk(event, event.text)) for event in stored)
        busy_periods = [
            (event.time, event.time + lengths[event], f"{escape_citations(event.text.splitlines()[0])} [[{event.id}]]")
            for event in stored
        ]
        imported = {event.ref for event in stored}
        own_events = [
            (start, end, text) for start, end, text in self._own_events(imported) if start < last and end > first
        ]
        return sorted([*busy_periods, *own_events]), [event.id for event in stored]

    def _own_events(self, known: set[str | None]) -> Iterator[BusyPeriod]:
        """Yield the events in the agent's own calendar file, except those already imported from it."""
        from icalendar import Calendar

        with self._workspace.lock():
            is_hidden = self._workspace.is_hidden(self._context.settings.get("agent.calendar"))
            if is_hidden or not (data := read_bytes(self._path())):
                return
        with suppress(ValueError):
            for event in Calendar.from_ical(data).events:
                start, end = event.start, event.end
                if isinstance(start, datetime) and isinstance(end, datetime) and event.get("uid") not in known:
                    start, end = localize(start, self._zone), localize(end, self._zone)
                    title = clean_field(str(event.get("summary")))
                    yield start, end, escape_citations(f"{title}, {start:%H:%M} to {end:%H:%M}")

    def _list(self, arguments: ListEventsArguments) -> ToolResult:
        busy_periods, found = self._events(*self._bounds(arguments.period))
        lines = [f"{start:%a %Y-%m-%d}: {text}" for start, _, text in busy_periods]
        return ToolResult("\n".join(lines) or "There is none.", found)

    def _free(self, arguments: FreeTimeArguments) -> ToolResult:
        first, last = self._bounds(arguments.period)
        (busy_periods, found), lines = self._events(first, last), []
        for day in (first.date() + timedelta(number) for number in range((last - first).days + 1)):
            opens, closes = (localize(datetime.combine(day, hour), self._zone) for hour in _WAKING)
            at, closes, gaps = max(opens, first, self._context.database.clock.now()), min(closes, last), []
            busy = [(start, end) for start, end, _ in busy_periods if start < end and start < closes]
            for start, end in (*busy, (closes, closes)):
                if start - at >= timedelta(minutes=arguments.minutes):
                    gaps.append(f"{at:%H:%M} to {start:%H:%M}")
                at = max(at, end)
            all_day = "".join(
                f" (also: {text})" for start, end, text in busy_periods if start == end and start.date() == day
            )
            if gaps:
                lines.append(f"{day:%a %Y-%m-%d}: {', '.join(gaps)}{all_day}")
        return ToolResult("\n".join(lines) or "There is none.", found)
