"""Render a trip as a calendar, as Markdown, or as one HTML page that works offline on a phone."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from html import escape
from importlib.resources import files
from zoneinfo import ZoneInfo

from stilltrue.documents import digest
from stilltrue.results.trips import Trip, TripCalendarEvent, TripDay, TripStop
from stilltrue.text.formatting import format_day
from stilltrue.travel import format
from stilltrue.travel.plan.bookings import EXPORTED_UID_SUFFIX


def to_ics(trip: Trip, gid: bytes, now: datetime) -> str:
    from icalendar import Calendar, Event

    calendar = Calendar()
    calendar.add("prodid", "-//stilltrue//trip//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", trip.name)
    for day in trip.days:
        zone = ZoneInfo(next(leg.zone for leg in trip.legs if leg.destination == day.destination))
        for stop in day.stops:
            start, end = (
                datetime.combine(date.fromisoformat(day.date), time.fromisoformat(hour), zone).astimezone(UTC)
                for hour in (stop.start, stop.end)
            )
            event = Event()
            prefix = "Check first: " if stop.flag and stop.flag.problem else ""
            fields = {
                "uid": digest(gid, stop.place).hex() + EXPORTED_UID_SUFFIX,
                "dtstamp": now.astimezone(UTC),
                "dtstart": start,
                "dtend": end,
                "summary": prefix + format.stop_title(stop),
                "location": stop.local_name or stop.name,
                "geo": (stop.lat, stop.lon),
                "url": stop.url,
                "description": "\n".join([*_stop_notes(stop), _snapshot_note(now), trip.credit]),
            }
            for name, value in fields.items():
                event.add(name, value)
            calendar.add_component(event)
    return str(calendar.to_ical().decode())


def to_markdown(trip: Trip, now: datetime) -> str:
    lines = [f"# {_markdown(trip.name)}", "", f"{format.date_range(trip)}. {_snapshot_note(now)}", ""]
    lines += [f"- {_markdown(warning)}" for warning in trip.warnings]
    for day in trip.days:
        lines += ["", f"## {_markdown(format.day_heading(day))}", ""]
        for entry in _day_entries(day):
            if isinstance(entry, TripCalendarEvent):
                lines.append(f"- **{entry.start}–{entry.end}** {_markdown(entry.title)} (from your calendar)")
                continue
            title = f"[{_markdown(format.stop_title(entry))}]({entry.url})"
            lines.append(f"- **{entry.start}–{entry.end}** {title}, {_markdown(entry.category)}")
            travel = [format.travel_time(entry.travel)] if entry.travel else []
            lines += [f"  - {_markdown(line)}" for line in (*travel, *_stop_notes(entry))]
    for fact in format.alerts_and_entry_rules(trip.advice):
        link = f" <{url}>" if (url := _safe_url(fact.url)) else ""
        lines += ["", f"## {_markdown(f'{fact.subject}, {fact.attribute}')}", ""]
        lines += [f"> {_markdown(fact.value or '')}", "", f"{_markdown(format.provenance(fact))}.{link}"]
    return "\n".join([*lines, "", trip.credit, ""])


def to_html(trip: Trip, now: datetime) -> str:
    parts = [f"<h1>{escape(trip.name)}</h1><p class=soft>{format.date_range(trip)}. {_snapshot_note(now)}</p>"]
    parts += [f"<p class=warn>{escape(warning)}</p>" for warning in trip.warnings]
    for day in trip.days:
        parts += [f"<h2>{escape(format.day_heading(day))}</h2>", *map(_html_card, _day_entries(day))]
    for fact in format.alerts_and_entry_rules(trip.advice):
        link = f' <a href="{escape(url)}">Official page</a>' if (url := _safe_url(fact.url)) else ""
        parts.append(
            f"<details><summary>{escape(f'{fact.subject}, {fact.attribute}')}</summary>"
            f"<blockquote>{escape(fact.value or '')}</blockquote>"
            f"<p class=soft>{escape(format.provenance(fact))}.{link}</p></details>"
        )
    parts.append(f"<p class=soft>{escape(trip.credit)}</p>")
    head, _, tail = files(__package__).joinpath("page.html").read_text(encoding="utf-8").partition("{body}")
    return head.replace("{title}", escape(trip.name)) + "\n".join(parts) + tail


def _html_card(entry: TripStop | TripCalendarEvent) -> str:
    hours = f"<time>{entry.start}–{entry.end}</time>"
    if isinstance(entry, TripCalendarEvent):
        return f"<article>{hours}<h3>{escape(entry.title)}</h3><p class=soft>From your calendar</p></article>"
    travel = f"<p class=way>{format.travel_time(entry.travel)}</p>" if entry.travel else ""
    local = f"<p class=local>{escape(entry.local_name)}</p>" if entry.local_name else ""
    warnings = [*filter(None, [format.stop_warning(entry)]), *(caution.text for caution in entry.cautions)]
    what = entry.category if entry.role == "sight" else f"{entry.role}, {entry.category}"
    return (
        f"{travel}<article>{hours} <span class=soft>{escape(what)}</span><h3>{escape(entry.name)}</h3>{local}"
        + "".join(f"<p class=warn>{escape(warning)}</p>" for warning in warnings)
        + f"<p>{escape(' '.join(reason.text for reason in entry.reasons))}</p>"
        + f'<p class=links><a href="geo:{entry.lat},{entry.lon}?q={entry.lat},{entry.lon}">Map app</a> '
        + f'<a href="https://maps.apple.com/?q={entry.lat},{entry.lon}">Apple Maps</a> '
        + f'<a href="{escape(entry.url)}">OpenStreetMap</a></p></article>'
    )


def _day_entries(day: TripDay) -> list[TripStop | TripCalendarEvent]:
    entries: list[TripStop | TripCalendarEvent] = [*day.stops, *day.events]
    return sorted(entries, key=lambda entry: entry.start)


def _stop_notes(stop: TripStop) -> Iterator[str]:
    yield from filter(None, [format.stop_warning(stop)])
    yield from (f"{reason.text} ({', '.join(reason.facts)})" for reason in (*stop.reasons, *stop.cautions))


def _snapshot_note(now: datetime) -> str:
    return f"This copy is as of {format_day(now)}, and does not update."


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>#|~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _safe_url(url: str | None) -> str | None:
    return url if url and re.fullmatch(r"https?://[^\s<>\"]+", url) else None
