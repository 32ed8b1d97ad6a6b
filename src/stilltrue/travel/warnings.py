"""Write the warnings for a whole trip. Each kind of doubt is reported once, however many stops it affects."""

from collections.abc import Iterator, Mapping

from stilltrue.clock import from_micros
from stilltrue.facts.reader import FactReader
from stilltrue.observations import ValuePeriod
from stilltrue.store.facts import feed_fetches, observations
from stilltrue.store.travel.trips import StoredTrip
from stilltrue.text.formatting import format_count, format_day
from stilltrue.travel import advice, countries
from stilltrue.travel.destinations import online_feed_id
from stilltrue.travel.editing import edit_history
from stilltrue.travel.legs import ResolvedLeg
from stilltrue.travel.messages import trip_message
from stilltrue.travel.places import HOURS_KEY, WHEELCHAIR_KEY, Place
from stilltrue.travel.plan import reasons
from stilltrue.travel.plan.planner import SIGHTS_PER_DAY
from stilltrue.travel.plan.traveller import TravellerProfile
from stilltrue.travel.sources.advisories import ALERT_ATTRIBUTE_PREFIX

_MAX_NAMED = 4


def trip_warnings(
    reader: FactReader, trip: str, legs: list[ResolvedLeg], advised: Mapping[str | None, list[ValuePeriod]]
) -> list[str]:
    found = list(_missing_data_warnings(reader, legs))
    for leg in legs:
        found += [*_unplanned_must_see_warnings(leg), *_schedule_gap_warnings(leg)]
    for code, periods in advised.items():
        leg = next(leg for leg in legs if leg.country == code)
        found += _advice_warnings(reader, trip, leg, [fact for fact in periods if reader.is_valid(fact)])
    found += fetch_failure_warnings(reader, legs)
    if not any(leg.is_upcoming for leg in legs):
        found.append("These dates have passed.")
    return list(dict.fromkeys(found))


def postponed_leg_warnings(stored: StoredTrip, legs: list[ResolvedLeg]) -> Iterator[str]:
    for leg in legs:
        if edit_history.is_postponed(stored, leg.stay):
            yield (
                f"{leg.name} now starts on {format_day(leg.stay.start)}, because edits on two devices made it "
                "overlap the leg before it. Check the dates."
            )


def fetch_failure_warnings(reader: FactReader, legs: list[ResolvedLeg]) -> Iterator[str]:
    for leg in legs:
        advice_feeds = advice.feeds_for_traveller(leg.traveller, leg.row.scope, leg.country)
        names = {feed.id: f"{feed.source} for {feed.country_name}" for feed in advice_feeds}
        names[online_feed_id(leg.row, leg.destination) or b""] = f"The places of {leg.name}"
        for feed, name in names.items():
            if (state := feed_fetches.get_fetch_state(reader.tx, feed)) and state.error:
                yield f"{name} could not be fetched, so nothing was confirmed. {state.error}"


def _missing_data_warnings(reader: FactReader, legs: list[ResolvedLeg]) -> Iterator[str]:
    traveller, zone = legs[0].traveller, reader.tx.clock.zone
    stops = [stop.place for leg in legs for stop in leg.stops]
    meals = [place for place in stops if place.category_group == "food"]
    if unknown := list(_unknown_details(traveller, stops, meals)):
        yield f"The map does not give {'; nor '.join(unknown)}. Check before you go."
    if stale := [hours for place in stops if (hours := place.facts.get(HOURS_KEY)) and hours.is_stale]:
        since = reasons.format_confirmed_date(max(stale, key=lambda fact: fact.confirmed), zone)
        fix = "Refresh the trip" if all(leg.destination.box for leg in legs) else "Add a newer file, or check them"
        yield f"The hours of {format_count(len(stale), 'stop')} are as of {since}, not confirmed since. {fix}."
    if traveller.allergies and meals:
        foods = " and ".join(fact.value for fact in traveller.allergies)
        yield f"No place is vouched for as safe with your allergy to {foods}. Tell the staff each time."


def _unknown_details(traveller: TravellerProfile, stops: list[Place], meals: list[Place]) -> Iterator[str]:
    if count := sum(HOURS_KEY not in place.facts for place in stops):
        yield f"the hours of {count} of {format_count(len(stops), 'stop')}"
    for diet in traveller.diets:
        tags = [traveller.matching_diet_tag(place, diet) for place in meals]
        if count := sum(tag is None or tag.is_stale for tag in tags):
            yield f"whether {count} of {format_count(len(meals), 'place')} to eat serve {diet.value} food"
    if traveller.step_free_access_fact and (count := sum(WHEELCHAIR_KEY not in place.fresh_facts for place in stops)):
        yield f"the wheelchair access of {format_count(count, 'stop')}"


def _unplanned_must_see_warnings(leg: ResolvedLeg) -> Iterator[str]:
    for place in leg.places_by_gids(leg.stay.see):
        if all(stop.place.id != place.id for stop in leg.stops):
            objection = leg.traveller.exclusion_reason(place)
            is_closed = all(leg.planning_context.open_intervals(place, day) == [] for day in leg.stay.dates)
            why = objection.text if objection else "It is closed on those days." if is_closed else "It does not fit in."
            yield f"{place.name} is not in the plan. {why}"


def _schedule_gap_warnings(leg: ResolvedLeg) -> Iterator[str]:
    free_days = [day for day in leg.stay.dates if day not in leg.bookings]
    roles = {day: [stop.visit.role for stop in leg.stops if stop.visit.date == day] for day in free_days}
    min_sights = min(3, SIGHTS_PER_DAY[leg.traveller.pace_level])
    if light := sum(roles[day].count("sight") < min_sights for day in free_days):
        days = format_count(light, "light day")
        yield f"{leg.name} has {days}: no more of its known sights are open and within reach."
    meals = ("lunch", "dinner")
    if missed := [f"{meal} on {day.day} {day:%b}" for day in free_days for meal in meals if meal not in roles[day]]:
        more = f", and {len(missed) - _MAX_NAMED} more" if len(missed) > _MAX_NAMED else ""
        yield f"No fitting place is known for {', '.join(missed[:_MAX_NAMED])}{more}."
    has_holiday_hours = any("PH" in stop.place.attribute_value(HOURS_KEY) for stop in leg.stops)
    if has_holiday_hours and not leg.planning_context.hours.has_holiday_data:
        yield f"The public holidays of {leg.name} are not known, and some stops keep other hours on them."


def _advice_warnings(reader: FactReader, trip: str, leg: ResolvedLeg, periods: list[ValuePeriod]) -> Iterator[str]:
    country, passports = countries.country_name(leg.country), advice.passport_countries(leg.traveller)
    wordings = observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods])
    fresh = [fact for fact in periods if not reader.is_stale(fact)]
    for fact in fresh:
        _, attribute, value = wordings[fact.wording]
        if attribute.startswith(ALERT_ATTRIBUTE_PREFIX) and not value.startswith("Level 1"):
            yield f"{country}: “{value}” ({fact.sources[0]})"
    if stale := [fact.confirmed for fact in periods if fact not in fresh]:
        since = format_day(from_micros(min(stale), reader.tx.clock.zone))
        yield f"Some advice for {country} is as of {since}, not confirmed since. Refresh the trip."
    if country is None or leg.country in passports.values() or any(fact.kind == "visa" for fact in periods):
        return
    watch = trip_message("watch_official_page", trip=trip)
    if not passports:
        yield "Entry rules depend on your passport. Say which you hold, as in “I have a British passport.”"
    elif "British" in passports:
        yield f"The entry rules for {country} have not been fetched. Refresh the trip."
    elif "US" in passports:
        yield f"The State Department's feed has no entry rules for {country}. {watch}"
    else:
        yield f"There is no source of entry rules or warnings for your {' or '.join(passports)} passport. {watch}"
