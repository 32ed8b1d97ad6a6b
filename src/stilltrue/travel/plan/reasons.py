"""What is said of a stop: why it was chosen, what is in doubt, and whether it still works."""

from collections.abc import Iterable, Iterator
from datetime import date, tzinfo

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.results.trips import StopReason
from stilltrue.text.formatting import format_day
from stilltrue.travel import places
from stilltrue.travel.places import (
    COORDINATES_KEY,
    FEE_KEY,
    HOURS_KEY,
    WHEELCHAIR_KEY,
    FactValue,
    Place,
)
from stilltrue.travel.plan.opening_hours import MINUTES_PER_DAY, OpenInterval, format_clock_time
from stilltrue.travel.plan.planner import ScheduledStop
from stilltrue.travel.plan.schedule import CROWDED_TIME_RANGE, PlanningContext
from stilltrue.travel.plan.traveller import MIN_CROWDED_FAME_SCORE, PlaceReason

_MANY_LANGUAGES = 4


def to_cited_reasons(reasons: Iterable[PlaceReason]) -> list[StopReason]:
    return [StopReason(reason.text, [Id("fact", fact.number) for fact in reason.facts]) for reason in reasons]


def reasons_for_stop(
    context: PlanningContext, day: date, stop: ScheduledStop, station: Place | None
) -> Iterator[PlaceReason]:
    """Each rests only on facts that hold."""
    place, facts, traveller = stop.place, stop.place.fresh_facts, context.traveller
    signs = _signs_of_fame(facts) if stop.role == "sight" else []
    if signs:
        text = ", ".join(words for words, _ in signs)
        yield PlaceReason(f"{text[0].upper()}{text[1:]}.", [fact for _, fact in signs])
    if places.CUISINE_KEY in facts:
        yield PlaceReason(f"Cuisine: {facts[places.CUISINE_KEY].value}.", [facts[places.CUISINE_KEY]])
    window = _covering_open_interval(context, day, stop)
    if HOURS_KEY in facts and window and window.is_sure:
        hours = (
            "all day"
            if window[:2] == (0, MINUTES_PER_DAY)
            else f"{format_clock_time(window.start)} to {format_clock_time(window.end)} that day"
        )
        yield PlaceReason(f"Open {hours}.", [facts[HOURS_KEY]])
    if FEE_KEY in facts:
        yield PlaceReason(f"Entry: {facts[FEE_KEY].value}.", [facts[FEE_KEY]])
    yield from traveller.positive_reasons(place)
    if (
        signs
        and traveller.crowd_aversion_fact
        and place.fame_score >= MIN_CROWDED_FAME_SCORE
        and not CROWDED_TIME_RANGE[0] < stop.start < CROWDED_TIME_RANGE[1]
    ):
        when = "Early" if stop.start <= CROWDED_TIME_RANGE[0] else "Late"
        text = f"{when}, since you avoid crowds. That it is busy around noon is an estimate, from its fame."
        yield PlaceReason(text, [traveller.crowd_aversion_fact, *(fact for _, fact in signs)])
    if station:
        km = places.km_between(place.point, station.point)
        yield PlaceReason(
            f"{km:.1f} km from the station {station.name}.", [facts[COORDINATES_KEY], station.facts[COORDINATES_KEY]]
        )


def cautions_for_stop(context: PlanningContext, day: date, stop: ScheduledStop, zone: tzinfo) -> Iterator[PlaceReason]:
    place, traveller = stop.place, context.traveller
    hours, window = place.facts.get(HOURS_KEY), _covering_open_interval(context, day, stop)
    if remark := place.facts.get(places.CLOSURE_NOTE_KEY):
        yield PlaceReason(f"Check this, from {format_confirmed_date(remark, zone)}: “{remark.value[:300]}”", [remark])
    if hours and not context.hours.is_parsable(hours.value):
        dated = f" (as of {format_confirmed_date(hours, zone)}, not confirmed since)" if hours.is_stale else ""
        yield PlaceReason(f"Its hours could not be read{dated}, so check them: {hours.value}", [hours])
    elif hours and hours.is_stale:
        yield PlaceReason(
            f"Its hours as of {format_confirmed_date(hours, zone)}, not confirmed since: {hours.value}", [hours]
        )
    elif hours and window and not window.is_sure:
        yield PlaceReason(f"Its hours have a condition: {hours.value}", [hours])
    if (
        traveller.step_free_access_fact
        and WHEELCHAIR_KEY in place.fresh_facts
        and place.attribute_value(WHEELCHAIR_KEY).lower() == "limited"
    ):
        yield PlaceReason(
            "Its wheelchair access is limited.", [place.facts[WHEELCHAIR_KEY], traveller.step_free_access_fact]
        )
    if (
        traveller.crowd_aversion_fact
        and stop.role == "sight"
        and place.fame_score >= MIN_CROWDED_FAME_SCORE
        and CROWDED_TIME_RANGE[0] < stop.start < CROWDED_TIME_RANGE[1]
    ):
        yield PlaceReason(
            "It may be crowded at this hour. That is an estimate, from its fame.", [traveller.crowd_aversion_fact]
        )


def blocking_problem(context: PlanningContext, day: date, stop: ScheduledStop) -> PlaceReason | None:
    if objection := context.traveller.exclusion_reason(stop.place):
        return objection
    windows = context.open_intervals(stop.place, day)
    if windows is not None and not _covering_open_interval(context, day, stop):
        hours = " and ".join(f"{format_clock_time(start)} to {format_clock_time(end)}" for start, end, _ in windows)
        return PlaceReason(
            f"It is open only {hours} that day." if hours else "It is closed that day.", [stop.place.facts[HOURS_KEY]]
        )
    if any(start < stop.end and stop.start < end for start, end in context.booked.get(day, ())):
        return PlaceReason("An event in your calendar now takes up that time.", [])
    return None


def supporting_facts(context: PlanningContext, stop: ScheduledStop) -> list[FactValue]:
    """The place's own facts whose change is news. The first says where it is."""
    place, diets = stop.place, context.traveller.diets
    watched = [
        COORDINATES_KEY,
        HOURS_KEY,
        places.CLOSURE_KEY,
        FEE_KEY,
        places.CLOSURE_NOTE_KEY,
        *[WHEELCHAIR_KEY] * bool(context.traveller.step_free_access_fact),
    ]
    fits = (context.traveller.matching_diet_tag(place, diet) for diet in diets)
    return list(dict.fromkeys(filter(None, [*map(place.facts.get, watched), *fits])))


def _covering_open_interval(context: PlanningContext, day: date, stop: ScheduledStop) -> OpenInterval | None:
    windows = context.open_intervals(stop.place, day) or ()
    return next((window for window in windows if window.start <= stop.start and stop.end <= window.end), None)


def _signs_of_fame(facts: dict[str, FactValue]) -> list[tuple[str, FactValue]]:
    signs = []
    if heritage := facts.get(places.HERITAGE_KEY):
        signs.append(
            ("a World Heritage Site" if heritage.value == "World Heritage" else "listed as heritage", heritage)
        )
    if article := facts.get(places.WIKIPEDIA_KEY):
        signs.append(("in Wikipedia", article))
    if attraction := facts.get(places.ATTRACTION_KEY):
        signs.append(("mapped as an attraction", attraction))
    if (names := facts.get(places.NAME_LANGUAGES_KEY)) and (count := names.value.count(",") + 1) >= _MANY_LANGUAGES:
        signs.append((f"named in {count} languages", names))
    return signs


def format_confirmed_date(fact: FactValue, zone: tzinfo) -> str:
    return format_day(from_micros(fact.confirmed, zone))
