"""A trip in words, for the terminal, a chat and the exports alike."""

from datetime import date

from stilltrue.facts.fact_text import sources_of
from stilltrue.results.facts import HOLDING, Fact
from stilltrue.results.trips import Day, Stop, Travel, Trip, TripLine
from stilltrue.text.formatting import written_day
from stilltrue.travel.sources.advisories import ALERT


def dates_of(trip: Trip | TripLine) -> str:
    first, last = (written_day(date.fromisoformat(day)) for day in (trip.start, trip.end))
    return first if first == last else f"{first} to {last}"


def heading(day: Day) -> str:
    when = date.fromisoformat(day.date)
    return f"{when:%A} {when.day} {when:%B}, {day.destination}" + (
        f" ({day.walk_km} km on foot)" if day.walk_km else ""
    )


def title(stop: Stop) -> str:
    named = f"{stop.name} ({stop.local_name})" if stop.local_name else stop.name
    return named if stop.role == "sight" else f"{stop.role.capitalize()}: {named}"


def way(travel: Travel) -> str:
    return f"{'Walk' if travel.mode == 'walk' else 'Ride'} about {max(travel.minutes, 1)} min, {travel.km:.1f} km"


def flag(stop: Stop) -> str | None:
    if stop.flag is None:
        return None
    what = stop.flag.problem or " ".join([*(change.text for change in stop.flag.changes), "The stop still fits."])
    if not stop.flag.problem:
        return what
    other = stop.flag.replacement
    return (
        f"{what} Instead: {other.name}, {other.start} to {other.end}." if other else f"{what} Nothing else fits there."
    )


def essential(advice: list[Fact]) -> list[Fact]:
    """The alerts and the entry rules, of those that have not ended."""
    current = [fact for fact in advice if fact.status in (*HOLDING, "stale")]
    return [fact for fact in current if fact.kind == "visa" or (fact.attribute or "").startswith(ALERT)]


def provenance(fact: Fact) -> str:
    checked = written_day(fact.confirmed)
    parts = [
        sources_of(fact),
        f"published {written_day(fact.published)}" if fact.published else "",
        f"as of {checked}, not confirmed since" if fact.status == "stale" else f"confirmed {checked}",
        "contested" if fact.status == "contested" else "",
    ]
    return ", ".join(filter(None, parts))
