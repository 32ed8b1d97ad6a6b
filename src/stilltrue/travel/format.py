"""Format parts of a trip as text, for the terminal, chats and exports."""

from datetime import date

from stilltrue.facts.fact_text import format_fact_sources
from stilltrue.results.facts import CURRENT_STATUSES, Fact
from stilltrue.results.trips import TravelEstimate, Trip, TripDay, TripStop, TripSummary
from stilltrue.text.formatting import format_day
from stilltrue.travel.sources.advisories import ALERT_ATTRIBUTE_PREFIX


def date_range(trip: Trip | TripSummary) -> str:
    first, last = (format_day(date.fromisoformat(day)) for day in (trip.start, trip.end))
    return first if first == last else f"{first} to {last}"


def day_heading(day: TripDay) -> str:
    when = date.fromisoformat(day.date)
    walked = f" ({day.walk_km} km on foot)" if day.walk_km else ""
    return f"{when:%A} {when.day} {when:%B}, {day.destination}{walked}"


def stop_title(stop: TripStop) -> str:
    named = f"{stop.name} ({stop.local_name})" if stop.local_name else stop.name
    return named if stop.role == "sight" else f"{stop.role.capitalize()}: {named}"


def travel_time(travel: TravelEstimate) -> str:
    return f"{'Walk' if travel.mode == 'walk' else 'Ride'} about {max(travel.minutes, 1)} min, {travel.km:.1f} km"


def stop_warning(stop: TripStop) -> str | None:
    if stop.flag is None:
        return None
    if not stop.flag.problem:
        return " ".join([*(change.text for change in stop.flag.changes), "The stop still fits."])
    if other := stop.flag.replacement:
        return f"{stop.flag.problem} Instead: {other.name}, {other.start} to {other.end}."
    return f"{stop.flag.problem} Nothing else fits there."


def alerts_and_entry_rules(advice: list[Fact]) -> list[Fact]:
    """Return the alerts and entry rules that have not ended."""
    current = [fact for fact in advice if fact.status in (*CURRENT_STATUSES, "stale")]
    return [
        fact for fact in current if fact.kind == "visa" or (fact.attribute or "").startswith(ALERT_ATTRIBUTE_PREFIX)
    ]


def provenance(fact: Fact) -> str:
    checked = format_day(fact.confirmed)
    parts = [
        format_fact_sources(fact),
        f"published {format_day(fact.published)}" if fact.published else "",
        f"as of {checked}, not confirmed since" if fact.status == "stale" else f"confirmed {checked}",
        "contested" if fact.status == "contested" else "",
    ]
    return ", ".join(filter(None, parts))
