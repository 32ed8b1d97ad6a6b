"""Explain a stop: why it was chosen, what is in doubt, and whether it still works."""

from collections.abc import Iterable, Iterator
from datetime import date, tzinfo

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.results.trips import StopReason
from stilltrue.text.formatting import format_day
from stilltrue.travel import places
from stilltrue.travel.places import COORDINATES_KEY, FEE_KEY, HOURS_KEY, WHEELCHAIR_KEY, FactValue, Place
from stilltrue.travel.plan.opening_hours import MINUTES_PER_DAY, OpenInterval, format_clock_time
from stilltrue.travel.plan.planner import ScheduledStop
from stilltrue.travel.plan.schedule import CROWDED_TIME_RANGE, PlanningContext
from stilltrue.travel.plan.traveller import PlaceReason

_MANY_LANGUAGES = 4


def to_cited_reasons(reasons: Iterable[PlaceReason]) -> list[StopReason]:
    return [StopReason(reason.text, [Id("fact", fact.number) for fact in reason.facts]) for reason in reasons]


def reasons_for_stop(
    context: PlanningContext, day: date, stop: ScheduledStop, station: Place | None
) -> Iterator[PlaceReason]:
    """Yield the reasons for choosing a stop. They cite no stale facts."""
    place, facts, traveller = stop.place, stop.place.fresh_facts, context.traveller
    signs = _signs_of_fame(facts) if stop.role == "sight" else []
    if signs:
        text = ", ".join(words for words, _ in signs)
        yield PlaceReason(f"{text[0].upper()}{text[1:]}.", [fact for _, fact in signs])
    if places.CUISINE_KEY in facts:
        yield PlaceReason(f"Cuisine: {facts[places.CUISINE_KEY].value}.", [facts[places.CUISINE_KEY]])
    window = _covering_open_interval(context, day, stop)
    if HOURS_KEY in facts and window and window.is_sure:
        hours = f"{format_clock_time(window.start)} to {format_clock_time(window.end)} that day"
        text = "Open all day." if window[:2] == (0, MINUTES_PER_DAY) else f"Open {hours}."
        yield PlaceReason(text, [facts[HOURS_KEY]])
    if FEE_KEY in facts:
        yield PlaceReason(f"Entry: {facts[FEE_KEY].value}.", [facts[FEE_KEY]])
    yield from traveller.positive_reasons(place)
    if signs and (aversion := traveller.crowd_aversion_at(place)) and not _is_at_crowded_time(stop):
        when = "Early" if stop.start <= CROWDED_TIME_RANGE[0] else "Late"
        text = f"{when}, since you avoid crowds. That it is busy around noon is an estimate, from its fame."
        yield PlaceReason(text, [aversion, *(fact for _, fact in signs)])
    if station:
        km = places.km_between(place.point, station.point)
        text = f"{km:.1f} km from the station {station.name}."
        yield PlaceReason(text, [facts[COORDINATES_KEY], station.facts[COORDINATES_KEY]])


def cautions_for_stop(context: PlanningContext, day: date, stop: ScheduledStop, zone: tzinfo) -> Iterator[PlaceReason]:
    place, traveller = stop.place, context.traveller
    hours, window = place.facts.get(HOURS_KEY), _covering_open_interval(context, day, stop)
    if remark := place.facts.get(places.CLOSURE_NOTE_KEY):
        yield PlaceReason(f"Check this, from {format_confirmed_date(remark, zone)}: “{remark.value[:300]}”", [remark])
    if hours and not context.hours.is_parsable(hours.value):
        dated = f" (as of {format_confirmed_date(hours, zone)}, not confirmed since)" if hours.is_stale else ""
        yield PlaceReason(f"Its hours could not be read{dated}, so check them: {hours.value}", [hours])
    elif hours and hours.is_stale:
        since = format_confirmed_date(hours, zone)
        yield PlaceReason(f"Its hours as of {since}, not confirmed since: {hours.value}", [hours])
    elif hours and window and not window.is_sure:
        yield PlaceReason(f"Its hours have a condition: {hours.value}", [hours])
    access = place.fresh_facts.get(WHEELCHAIR_KEY)
    if traveller.step_free_access_fact and access and access.value.lower() == "limited":
        yield PlaceReason("Its wheelchair access is limited.", [access, traveller.step_free_access_fact])
    if stop.role == "sight" and (aversion := traveller.crowd_aversion_at(place)) and _is_at_crowded_time(stop):
        yield PlaceReason("It may be crowded at this hour. That is an estimate, from its fame.", [aversion])


def blocking_problem(context: PlanningContext, day: date, stop: ScheduledStop) -> PlaceReason | None:
    if objection := context.traveller.exclusion_reason(stop.place):
        return objection
    windows = context.open_intervals(stop.place, day)
    if windows is not None and not _covering_open_interval(context, day, stop):
        hours = " and ".join(f"{format_clock_time(start)} to {format_clock_time(end)}" for start, end, _ in windows)
        text = f"It is open only {hours} that day." if hours else "It is closed that day."
        return PlaceReason(text, [stop.place.facts[HOURS_KEY]])
    if any(start < stop.end and stop.start < end for start, end in context.booked.get(day, ())):
        return PlaceReason("An event in your calendar now takes up that time.", [])
    return None


def supporting_facts(context: PlanningContext, stop: ScheduledStop) -> list[FactValue]:
    """Return the place's facts whose change the user should be told of. The first is its position."""
    place, traveller = stop.place, context.traveller
    watched = [COORDINATES_KEY, HOURS_KEY, places.CLOSURE_KEY, FEE_KEY, places.CLOSURE_NOTE_KEY]
    if traveller.step_free_access_fact:
        watched.append(WHEELCHAIR_KEY)
    diet_tags = (traveller.matching_diet_tag(place, diet) for diet in traveller.diets)
    return list(dict.fromkeys(filter(None, [*map(place.facts.get, watched), *diet_tags])))


def _is_at_crowded_time(stop: ScheduledStop) -> bool:
    return CROWDED_TIME_RANGE[0] < stop.start < CROWDED_TIME_RANGE[1]


def _covering_open_interval(context: PlanningContext, day: date, stop: ScheduledStop) -> OpenInterval | None:
    windows = context.open_intervals(stop.place, day) or ()
    return next((window for window in windows if window.start <= stop.start and stop.end <= window.end), None)


def _signs_of_fame(facts: dict[str, FactValue]) -> list[tuple[str, FactValue]]:
    signs = []
    if heritage := facts.get(places.HERITAGE_KEY):
        words = "a World Heritage Site" if heritage.value == "World Heritage" else "listed as heritage"
        signs.append((words, heritage))
    if article := facts.get(places.WIKIPEDIA_KEY):
        signs.append(("in Wikipedia", article))
    if attraction := facts.get(places.ATTRACTION_KEY):
        signs.append(("mapped as an attraction", attraction))
    if (names := facts.get(places.NAME_LANGUAGES_KEY)) and (count := names.value.count(",") + 1) >= _MANY_LANGUAGES:
        signs.append((f"named in {count} languages", names))
    return signs


def format_confirmed_date(fact: FactValue, zone: tzinfo) -> str:
    return format_day(from_micros(fact.confirmed, zone))
