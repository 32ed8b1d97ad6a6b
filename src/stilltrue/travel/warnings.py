"""What a whole trip leaves open. Each kind of doubt is told once, however many stops it touches."""

from collections.abc import Iterator, Mapping

from stilltrue.clock import from_micros
from stilltrue.facts.reader import FactReader
from stilltrue.observations import ValuePeriod
from stilltrue.store.facts import feed_fetches, observations
from stilltrue.store.travel.trips import StoredTrip
from stilltrue.text.formatting import format_count, format_day
from stilltrue.travel import advice, countries, edit_history
from stilltrue.travel.destinations import online_feed_id
from stilltrue.travel.legs import ResolvedLeg
from stilltrue.travel.places import HOURS_KEY, WHEELCHAIR_KEY
from stilltrue.travel.plan import reasons
from stilltrue.travel.plan.planner import SIGHTS_PER_DAY
from stilltrue.travel.sources.advisories import ALERT_ATTRIBUTE_PREFIX

_MAX_NAMED = 4


def trip_warnings(
    reader: FactReader, trip: str, legs: list[ResolvedLeg], advised: Mapping[str | None, list[ValuePeriod]]
) -> list[str]:
    found = [
        *_missing_data_warnings(reader, legs),
        *(line for leg in legs for line in _schedule_gap_warnings(leg)),
    ]
    for code, periods in advised.items():
        leg = next(leg for leg in legs if leg.destination.country == code)
        found += _advice_warnings(reader, trip, leg, [fact for fact in periods if reader.is_valid(fact)])
    found += fetch_failure_warnings(reader, legs)
    if not any(leg.is_upcoming for leg in legs):
        found.append("These dates have passed.")
    return list(dict.fromkeys(found))


def postponed_leg_warnings(stored: StoredTrip, legs: list[ResolvedLeg]) -> Iterator[str]:
    for leg in legs:
        if edit_history.is_postponed(stored, leg.stay):
            yield (
                f"{leg.destination.name} now starts on {format_day(leg.stay.start)}, because edits on two devices made it "
                "overlap the leg before it. Check the dates."
            )


def fetch_failure_warnings(reader: FactReader, legs: list[ResolvedLeg]) -> Iterator[str]:
    for leg in legs:
        feeds = {
            feed.id: f"{feed.source} for {feed.country_name}"
            for feed in advice.feeds_for_traveller(leg.traveller, leg.row.scope, leg.destination.country)
        }
        for feed, name in (
            feeds | {online_feed_id(leg.row, leg.destination) or b"": f"The places of {leg.destination.name}"}
        ).items():
            if (state := feed_fetches.get_fetch_state(reader.tx, feed)) and state.error:
                yield f"{name} could not be fetched, so nothing was confirmed. {state.error}"


def _missing_data_warnings(reader: FactReader, legs: list[ResolvedLeg]) -> Iterator[str]:
    traveller, zone = legs[0].traveller, reader.tx.clock.zone
    stops = [stop.scheduled.place for leg in legs for stop in leg.stops]
    meals = [place for place in stops if place.category_group == "food"]
    parts = []
    if unknown := [place for place in stops if HOURS_KEY not in place.facts]:
        parts.append(f"the hours of {len(unknown)} of {format_count(len(stops), 'stop')}")
    for diet in traveller.diets:
        if unsure := [
            place for place in meals if not (tag := traveller.matching_diet_tag(place, diet)) or tag.is_stale
        ]:
            parts.append(f"whether {len(unsure)} of {format_count(len(meals), 'place')} to eat serve {diet.value} food")
    if traveller.step_free_access_fact and (
        unsure := [place for place in stops if WHEELCHAIR_KEY not in place.fresh_facts]
    ):
        parts.append(f"the wheelchair access of {format_count(len(unsure), 'stop')}")
    if parts:
        yield f"The map does not give {'; nor '.join(parts)}. Check before you go."
    if stale := [
        place.facts[HOURS_KEY] for place in stops if HOURS_KEY in place.facts and HOURS_KEY not in place.fresh_facts
    ]:
        since = reasons.format_confirmed_date(max(stale, key=lambda fact: fact.confirmed), zone)
        fix = "Refresh the trip" if all(leg.destination.box for leg in legs) else "Add a newer file, or check them"
        yield f"The hours of {format_count(len(stale), 'stop')} are as of {since}, not confirmed since. {fix}."
    if traveller.allergies and meals:
        foods = " and ".join(fact.value for fact in traveller.allergies)
        yield f"No place is vouched for as safe with your allergy to {foods}. Tell the staff each time."


def _schedule_gap_warnings(leg: ResolvedLeg) -> Iterator[str]:
    stops, name = leg.stops, leg.destination.name
    for place in leg.places_by_gids(leg.stay.see):
        if all(stop.scheduled.place.id != place.id for stop in stops):
            objection = leg.traveller.exclusion_reason(place)
            is_closed = all(leg.planning_context.open_intervals(place, day) == [] for day in leg.stay.dates)
            why = objection.text if objection else "It is closed on those days." if is_closed else "It does not fit in."
            yield f"{place.name} is not in the plan. {why}"
    days = {day: [stop.scheduled.role for stop in stops if stop.visit.date == day] for day in leg.stay.dates}
    free = {day: roles for day, roles in days.items() if day not in leg.bookings}
    if light := [
        roles for roles in free.values() if roles.count("sight") < min(3, SIGHTS_PER_DAY[leg.traveller.pace_level])
    ]:
        yield (
            f"{name} has {format_count(len(light), 'light day')}: no more of its known sights are open "
            f"and within reach."
        )
    missed = [
        f"{meal} on {day.day} {day:%b}"
        for day, roles in free.items()
        for meal in ("lunch", "dinner")
        if meal not in roles
    ]
    if missed:
        more = f", and {len(missed) - _MAX_NAMED} more" if missed[_MAX_NAMED:] else ""
        yield f"No fitting place is known for {', '.join(missed[:_MAX_NAMED])}{more}."
    if not leg.planning_context.hours.has_holiday_data and any(
        "PH" in stop.scheduled.place.attribute_value(HOURS_KEY) for stop in stops
    ):
        yield f"The public holidays of {name} are not known, and some stops keep other hours on them."


def _advice_warnings(reader: FactReader, trip: str, leg: ResolvedLeg, periods: list[ValuePeriod]) -> Iterator[str]:
    country, passports = countries.country_name(leg.destination.country), advice.passport_countries(leg.traveller)
    wordings, zone = (
        observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods]),
        reader.tx.clock.zone,
    )
    fresh = [fact for fact in periods if not reader.is_stale(fact)]
    for fact in fresh:
        _, attribute, value = wordings[fact.wording]
        if attribute.startswith(ALERT_ATTRIBUTE_PREFIX) and not value.startswith("Level 1"):
            yield f"{country}: “{value}” ({fact.sources[0]}, fact_{fact.number})"
    if stale := [fact.confirmed for fact in periods if fact not in fresh]:
        since = format_day(from_micros(min(stale), reader.tx.clock.zone))
        yield f"Some advice for {country} is as of {since}, not confirmed since. Refresh the trip."
    if country is None or leg.destination.country in passports.values() or any(fact.kind == "visa" for fact in periods):
        return
    watch = f"Watch an official page with `stilltrue trip watch {trip} URL`."
    if not passports:
        yield "Entry rules depend on your passport. Say which you hold, as in “I have a British passport.”"
    elif "British" in passports:
        yield f"The entry rules for {country} have not been fetched. Refresh the trip."
    elif "US" in passports:
        yield f"The State Department's feed has no entry rules for {country}. {watch}"
    else:
        yield f"There is no source of entry rules or warnings for your {' or '.join(passports)} passport. {watch}"
