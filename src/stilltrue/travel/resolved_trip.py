"""A stored trip joined with the current facts. Its reasons, flags and notices are computed on each read."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from stilltrue.errors import NotFoundError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id
from stilltrue.observations import ValuePeriod
from stilltrue.results import trips as results
from stilltrue.results.trips import StopAlert, Trip, TripDay, TripNotice, TripStop, TripSummary
from stilltrue.store.facts import facts
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import StoredLeg, StoredTrip, TravelRowRef
from stilltrue.text.terms import fold_text
from stilltrue.travel import advice, countries, warnings
from stilltrue.travel.editing import conflicts
from stilltrue.travel.editing.conflicts import Conflict
from stilltrue.travel.legs import ResolvedLeg, ResolvedStop, stop_keys
from stilltrue.travel.messages import trip_message
from stilltrue.travel.places import CATEGORY_KEY, CLOSURE_KEY, CLOSURE_NOTE_KEY, COORDINATES_KEY, HOURS_KEY, Place
from stilltrue.travel.plan import reasons, traveller
from stilltrue.travel.plan.opening_hours import format_clock_time
from stilltrue.travel.plan.planner import ScheduledStop


def require_trip(reader: FactReader, name: str | None) -> "ResolvedTrip":
    """Find a trip by id, name, number or destination. Without a name, return the last changed trip."""
    all_trips, wanted = load_trips(reader), fold_text(str(name or "")).strip()
    if trip := match_id_or_name(all_trips, wanted):
        return trip
    found = [trip for trip in all_trips if name is None or wanted == str(trip.row.number)]
    if found := found or [trip for trip in all_trips if any(leg.is_named(wanted) for leg in trip.legs)]:
        return found[0]
    if all_trips:
        raise NotFoundError(trip_message("unknown_trip", name=str(name)[:60]))
    raise NotFoundError("There is no trip yet. Plan one first.")


def match_id_or_name(all_trips: list["ResolvedTrip"], name: str) -> "ResolvedTrip | None":
    """Raise `UsageError` if the name is ambiguous, as when two devices each made a trip of that name."""
    wanted = fold_text(name)
    found = [trip for trip in all_trips if wanted == trip.id]
    found = found or [trip for trip in all_trips if wanted == fold_text(trip.stored.name)]
    if len(found) > 1:
        ids = " or ".join(trip.id for trip in sorted(found, key=lambda trip: trip.row.number))
        raise UsageError(f"{len(found)} trips are called “{found[0].stored.name}”. Give the id of one: {ids}.")
    return found[0] if found else None


def load_trips(reader: FactReader) -> list["ResolvedTrip"]:
    resolved = [ResolvedTrip(reader, row, stored) for row, stored in trips.list_trips(reader.tx).items()]
    return [trip for trip in resolved if trip.legs]


class ResolvedTrip:
    def __init__(
        self, reader: FactReader, row: TravelRowRef, stored: StoredTrip, legs: list[ResolvedLeg] | None = None
    ) -> None:
        self.reader, self.row, self.stored, self.id = reader, row, stored, Id("trip", row.number)
        self.traveller = traveller.load_profile(reader)
        self.legs = legs or self._resolve_legs(stored.stays)

    @property
    def dates(self) -> list[date]:
        return [day for leg in self.legs for day in leg.stay.dates]

    @property
    def country_codes(self) -> list[str]:
        return list(dict.fromkeys(leg.country for leg in self.legs if leg.country))

    @property
    def is_upcoming(self) -> bool:
        return any(leg.is_upcoming for leg in self.legs)

    @cached_property
    def advice_by_country(self) -> dict[str | None, list[ValuePeriod]]:
        codes = dict.fromkeys(leg.country for leg in self.legs)
        return {code: advice.country_advice(self.reader, self.traveller, code) for code in codes}

    @cached_property
    def conflicts(self) -> list[Conflict]:
        legs, found = {leg.stay.key: leg for leg in self.legs}, list[Conflict]()
        for history in self.stored.history:
            if leg := legs.get(history.last.key):
                found += conflicts.find_conflicts(leg, history, is_dropped=False)
            else:
                for dropped in self._resolve_legs([history.last]):
                    found += conflicts.find_conflicts(dropped, history, is_dropped=True)
        return found

    @cached_property
    def notices(self) -> list[TripNotice]:
        """Sync conflicts, and changes to the advice and the stops. A trip that is over has none."""
        if not self.is_upcoming:
            return []
        found = [conflicts.build_notice(self.id, conflict) for conflict in self.conflicts]
        for periods in self.advice_by_country.values():
            found += advice.change_notices(self.reader, self.id, periods, self.stored.seen)
        for leg in self.legs:
            for stop in leg.stops:
                changes = self.stop_change_notices(leg, stop)
                if problem := leg.stop_problem(stop):
                    day = stop.visit.date
                    text = f"{stop.place.name}, {day:%a} {day.day} {day:%b}: {problem}"
                    first = changes[0] if changes else TripNotice(self.id, "", None, None, None, None, stop.place.id)
                    changes = [replace(first, text=text), *changes[1:]]
                found += changes
        return found

    def summary(self) -> TripSummary:
        names = list(dict.fromkeys(leg.name for leg in self.legs))
        return TripSummary(self.id, self.stored.name, *self._first_and_last_day(), names, len(self.notices))

    def build_trip_result(self, notes: list[str]) -> Trip:
        reader, offered = self.reader, stop_keys(self.legs)
        days = [self._build_day(leg, day, offered) for leg in self.legs for day in leg.stay.dates]
        created = trips.created_time(reader.tx, self.row)
        periods = [fact for periods in self.advice_by_country.values() for fact in periods]
        legs = [_build_leg_result(leg) for leg in self.legs]
        return Trip(
            *(self.id, self.stored.name, *self._first_and_last_day(), legs, days),
            warnings=[
                *warnings.postponed_leg_warnings(self.stored, self.legs),
                *warnings.trip_warnings(reader, self.id, self.legs, self.advice_by_country),
            ],
            preferences=reader.facts_by_numbers(fact.number for fact in self.traveller.applied_preferences),
            advice=reader.build_facts([fact for fact in periods if not fact.has_ended(created - 1)]),
            notices=self.notices,
            credit=results.OSM_ATTRIBUTION,
            notes=notes,
        )

    def stop_change_notices(self, leg: ResolvedLeg, stop: ResolvedStop) -> list[TripNotice]:
        """Report the place's facts that changed since the stop was planned, other than a moved position."""
        reader, place = self.reader, stop.place
        note = place.facts.get(CLOSURE_NOTE_KEY)
        planned_on = {}
        for fact in filter(None, map(leg.fact_by_gid, stop.visit.on)):
            is_note = not fact.slot.subject or (note and note.number == fact.number)
            planned_on[CLOSURE_NOTE_KEY if is_note else fact.slot.attribute] = fact
        if stop.is_gone:
            [position] = reader.build_facts([planned_on[COORDINATES_KEY]])
            text = f"{place.name} is no longer on the map."
            return [TripNotice(self.id, text, position, None, place.name, None, place.id)]
        found = []
        for attribute in dict.fromkeys([HOURS_KEY, CLOSURE_KEY, CLOSURE_NOTE_KEY, *planned_on]):
            versions = planned_on.get(attribute), place.facts.get(attribute)
            old, new = (reader.facts_by_numbers([fact.number])[0] if fact else None for fact in versions)
            if attribute != COORDINATES_KEY and (old and (old.value or old.text)) != (new and (new.value or new.text)):
                found.append(advice.build_notice(self.id, old, new, place.id, place.name))
        return found

    def _resolve_legs(self, stays: list[StoredLeg]) -> list[ResolvedLeg]:
        located = trips.legs_with_destinations(self.reader.tx, stays)
        return [ResolvedLeg(self.reader, self.traveller, *leg) for leg in located]

    def _first_and_last_day(self) -> tuple[str, str]:
        return self.dates[0].isoformat(), self.dates[-1].isoformat()

    def _build_day(self, leg: ResolvedLeg, day: date, offered: set[str]) -> TripDay:
        """`offered` has the dedup keys of places that are planned, or already offered as a replacement."""
        stops, previous = [], None
        for stop in (stop for stop in leg.stops if stop.visit.date == day):
            result = _build_stop(leg, day, stop.scheduled, previous, leg.place_by_gid(stop.visit.station))
            if stop.is_gone:
                result = replace(result, facts=[], reasons=[])
            problem, changes = leg.stop_problem(stop), self.stop_change_notices(leg, stop)
            if problem or changes:
                other = leg.find_replacement_stop(stop, offered)
                replacement = other and _build_stop(leg, day, other, previous, None)
                result = replace(result, flag=StopAlert(problem, changes, replacement))
            stops.append(result)
            previous = stop.place
        events = [
            results.TripCalendarEvent(title, format_clock_time(start), format_clock_time(end), chunk)
            for start, end, title, chunk in leg.bookings.get(day, ())
        ]
        walked = sum(stop.travel.km for stop in stops if stop.travel and stop.travel.mode == "walk")
        return TripDay(day.isoformat(), leg.name, stops, events, round(walked, 1))


def _build_stop(
    leg: ResolvedLeg, day: date, stop: ScheduledStop, previous: Place | None, station: Place | None
) -> TripStop:
    place, context, tx = stop.place, leg.planning_context, leg.reader.tx
    station_position = station and facts.by_number(tx, station.facts[COORDINATES_KEY].number)
    station = station if station_position and station_position.end is None else None
    is_located = COORDINATES_KEY in place.fresh_facts
    why = list(reasons.reasons_for_stop(context, day, stop, station if is_located else None))
    cited = [place.facts.get(CATEGORY_KEY), *reasons.supporting_facts(context, stop)]
    cited += [fact for reason in why for fact in reason.facts]
    origin = previous.point if previous else context.base
    return TripStop(
        *(place.name, format_clock_time(stop.start), format_clock_time(stop.end)),
        facts=list(dict.fromkeys(Id("fact", fact.number) for fact in cited if fact and not fact.is_stale)),
        place=place.id,
        local_name=place.local_name,
        role=stop.role,
        category=place.category,
        lat=place.point[0],
        lon=place.point[1],
        url=f"https://www.openstreetmap.org/{place.id}",
        travel=origin and context.estimate_travel(origin, place.point),
        reasons=reasons.to_cited_reasons(why),
        cautions=reasons.to_cited_reasons(reasons.cautions_for_stop(context, day, stop, tx.clock.zone)),
        flag=None,
    )


def _build_leg_result(leg: ResolvedLeg) -> results.TripLeg:
    stay = leg.stay
    see, skip = ([place.named_location for place in leg.places_by_gids(gids)] for gids in (stay.see, stay.skip))
    about = leg.name, countries.country_name(leg.country), leg.destination.zone, stay.start.isoformat(), stay.days
    return results.TripLeg(*about, leg.lodging, see, skip)
