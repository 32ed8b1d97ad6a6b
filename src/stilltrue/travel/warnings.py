"""What a whole trip leaves open. Each kind of doubt is told once, however many stops it touches."""

from collections.abc import Iterator, Mapping

from stilltrue.clock import from_micros
from stilltrue.facts.reader import FactReader
from stilltrue.observations import ValuePeriod
from stilltrue.store.facts import fetches, observations
from stilltrue.store.travel.trips import Journey
from stilltrue.text.formatting import counted, written_day
from stilltrue.travel import advice, countries, edit_history
from stilltrue.travel.destinations import feed_of
from stilltrue.travel.legs import Leg
from stilltrue.travel.places import HOURS, WHEELCHAIR
from stilltrue.travel.plan import reasons
from stilltrue.travel.plan.planner import SIGHTS_A_DAY
from stilltrue.travel.sources.advisories import ALERT

_MOST_NAMED = 4


def of(
    fact_reader: FactReader, trip: str, legs: list[Leg], advised: Mapping[str | None, list[ValuePeriod]]
) -> list[str]:
    found = [*_unknowns(fact_reader, legs), *(line for leg in legs for line in _gaps(leg))]
    for code, held in advised.items():
        leg = next(leg for leg in legs if leg.area.country == code)
        found += _of_advice(fact_reader, trip, leg, [fact for fact in held if fact_reader.is_open(fact)])
    found += failures(fact_reader, legs)
    if not any(leg.is_ahead for leg in legs):
        found.append("These dates have passed.")
    return list(dict.fromkeys(found))


def postponed(journey: Journey, legs: list[Leg]) -> Iterator[str]:
    for leg in legs:
        if edit_history.is_postponed(journey, leg.stay):
            yield (
                f"{leg.area.name} now starts on {written_day(leg.stay.start)}, because edits on two devices made it "
                "overlap the leg before it. Check the dates."
            )


def failures(fact_reader: FactReader, legs: list[Leg]) -> Iterator[str]:
    for leg in legs:
        feeds = {
            feed.id: f"{feed.source} for {feed.about}"
            for feed in advice.feeds(leg.traveller, leg.row.scope, leg.area.country)
        }
        for feed, name in (feeds | {feed_of(leg.row, leg.area) or b"": f"The places of {leg.area.name}"}).items():
            if (tried := fetches.standing(fact_reader.tx, feed)) and tried.error:
                yield f"{name} could not be fetched, so nothing was confirmed. {tried.error}"


def _unknowns(fact_reader: FactReader, legs: list[Leg]) -> Iterator[str]:
    traveller, zone = legs[0].traveller, fact_reader.tx.clock.zone
    stops = [halt.stop.place for leg in legs for halt in leg.halts]
    meals = [place for place in stops if place.group == "food"]
    parts = []
    if unknown := [place for place in stops if HOURS not in place.known]:
        parts.append(f"the hours of {len(unknown)} of {counted(len(stops), 'stop')}")
    for diet in traveller.diets:
        if unsure := [place for place in meals if not (tag := traveller.fit(place, diet)) or tag.is_stale]:
            parts.append(f"whether {len(unsure)} of {counted(len(meals), 'place')} to eat serve {diet.value} food")
    if traveller.needs_level_access and (unsure := [place for place in stops if WHEELCHAIR not in place.fresh]):
        parts.append(f"the wheelchair access of {counted(len(unsure), 'stop')}")
    if parts:
        yield f"The map does not give {'; nor '.join(parts)}. Check before you go."
    if stale := [place.known[HOURS] for place in stops if HOURS in place.known and HOURS not in place.fresh]:
        since = reasons.day_of(max(stale, key=lambda known: known.confirmed), zone)
        fix = "Refresh the trip" if all(leg.area.box for leg in legs) else "Add a newer file, or check them"
        yield f"The hours of {counted(len(stale), 'stop')} are as of {since}, not confirmed since. {fix}."
    if traveller.allergies and meals:
        foods = " and ".join(known.value for known in traveller.allergies)
        yield f"No place is vouched for as safe with your allergy to {foods}. Tell the staff each time."


def _gaps(leg: Leg) -> Iterator[str]:
    halts, name = leg.halts, leg.area.name
    for place in leg.listed(leg.stay.see):
        if all(halt.stop.place.id != place.id for halt in halts):
            objection = leg.traveller.objection(place)
            is_closed = all(leg.setting.open_on(place, day) == [] for day in leg.stay.dates)
            why = objection.text if objection else "It is closed on those days." if is_closed else "It does not fit in."
            yield f"{place.name} is not in the plan. {why}"
    days = {day: [halt.stop.role for halt in halts if halt.visit.date == day] for day in leg.stay.dates}
    free = {day: roles for day, roles in days.items() if day not in leg.booked}
    if light := [roles for roles in free.values() if roles.count("sight") < min(3, SIGHTS_A_DAY[leg.traveller.tempo])]:
        yield f"{name} has {counted(len(light), 'light day')}: no more of its known sights are open and within reach."
    missed = [
        f"{meal} on {day.day} {day:%b}"
        for day, roles in free.items()
        for meal in ("lunch", "dinner")
        if meal not in roles
    ]
    if missed:
        more = f", and {len(missed) - _MOST_NAMED} more" if missed[_MOST_NAMED:] else ""
        yield f"No fitting place is known for {', '.join(missed[:_MOST_NAMED])}{more}."
    if not leg.setting.hours.knows_holidays and any("PH" in halt.stop.place.value(HOURS) for halt in halts):
        yield f"The public holidays of {name} are not known, and some stops keep other hours on them."


def _of_advice(fact_reader: FactReader, trip: str, leg: Leg, held: list[ValuePeriod]) -> Iterator[str]:
    country, own = countries.name_of(leg.area.country), advice.passports(leg.traveller)
    said, zone = observations.wordings(fact_reader.tx, [fact.wording for fact in held]), fact_reader.tx.clock.zone
    fresh = [fact for fact in held if not fact_reader.is_stale(fact)]
    for fact in fresh:
        _, attribute, value = said[fact.wording]
        if attribute.startswith(ALERT) and not value.startswith("Level 1"):
            yield f"{country}: “{value}” ({fact.sources[0]}, fact_{fact.number})"
    if stale := [fact.confirmed for fact in held if fact not in fresh]:
        since = written_day(from_micros(min(stale), zone))
        yield f"Some advice for {country} is as of {since}, not confirmed since. Refresh the trip."
    if country is None or leg.area.country in own.values() or any(fact.kind == "visa" for fact in held):
        return
    watch = f"Watch an official page with `stilltrue trip watch {trip} URL`."
    if not own:
        yield "Entry rules depend on your passport. Say which you hold, as in “I have a British passport.”"
    elif "British" in own:
        yield f"The entry rules for {country} have not been fetched. Refresh the trip."
    elif "US" in own:
        yield f"The State Department's feed has no entry rules for {country}. {watch}"
    else:
        yield f"There is no source of entry rules or warnings for your {' or '.join(own)} passport. {watch}"
