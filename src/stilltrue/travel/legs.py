"""A stored leg of a trip, joined with the current state of its places and of the calendar."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from stilltrue.facts.reader import FactReader
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import NamedLocation
from stilltrue.store.facts import facts, observations
from stilltrue.store.travel.trips import HexGid, StoredDestination, StoredLeg, StoredStop, TravelRowRef
from stilltrue.text.terms import fold_text
from stilltrue.travel import places
from stilltrue.travel.places import COORDINATES_KEY, Place
from stilltrue.travel.plan import bookings, planner, reasons
from stilltrue.travel.plan.opening_hours import OpeningHoursEvaluator
from stilltrue.travel.plan.planner import ScheduledStop
from stilltrue.travel.plan.schedule import PlanningContext
from stilltrue.travel.plan.traveller import TravellerProfile

_MAX_STATION_KM = 1.2


class ResolvedStop(NamedTuple):
    visit: StoredStop
    scheduled: ScheduledStop
    is_gone: bool
    """Whether the place has left the map. If so, `place` has only its last position."""

    @property
    def place(self) -> Place:
        return self.scheduled.place


class ResolvedLeg:
    """Consecutive days at one destination. `stay` is the leg as stored, and `row` is the destination's row."""

    def __init__(
        self,
        reader: FactReader,
        traveller: TravellerProfile,
        row: TravelRowRef,
        destination: StoredDestination,
        stay: StoredLeg,
    ) -> None:
        self.reader, self.traveller, self.row, self.destination, self.stay = reader, traveller, row, destination, stay
        self.name, self.country = destination.name, destination.country
        self.bookings = bookings.bookings_by_date(reader.tx, stay.dates, destination.zone)

    @cached_property
    def all_places(self) -> dict[str, Place]:
        """Every place at the destination. Loading them is slow, so showing a plan avoids it."""
        return places.load_for_destination(self.reader, self.destination)

    @property
    def is_upcoming(self) -> bool:
        return self.stay.is_current_or_upcoming(self.destination, self.reader.tx.clock.now())

    @cached_property
    def lodging(self) -> NamedLocation | None:
        base = self.stay.base
        if isinstance(base, tuple):
            return NamedLocation(f"{base[0]}, {base[1]}", None, *base)
        return place.named_location if (place := self.place_by_gid(base)) else None

    @cached_property
    def planning_context(self) -> PlanningContext:
        zone, centre = self.destination.zone, self.destination.point
        base = (self.lodging.lat, self.lodging.lon) if self.lodging else None
        booked = {day: [(event.start, event.end) for event in events] for day, events in self.bookings.items()}
        return PlanningContext(self.traveller, OpeningHoursEvaluator(zone, self.country, centre), centre, base, booked)

    @cached_property
    def stops(self) -> list[ResolvedStop]:
        found = []
        for visit in self.stay.visits:
            if place := self.place_by_gid(visit.on[0]):
                stop = ScheduledStop(place, visit.role, visit.start, visit.end)
                found.append(ResolvedStop(visit, stop, place.id not in self._referenced_places))
        return found

    def is_named(self, name: str) -> bool:
        return fold_text(name) in (fold_text(self.name), *self.destination.asked)

    def fact_by_gid(self, gid: HexGid) -> ValuePeriod | None:
        return facts.by_number(self.reader.tx, facts.fact_id_for_observation(self.reader.tx, bytes.fromhex(gid)))

    def place_by_gid(self, gid: HexGid | None) -> Place | None:
        """Return the place that an observation locates. A place that has left the map has its last position."""
        if gid is None or (fact := self.fact_by_gid(gid)) is None:
            return None
        id = fact.slot.subject
        return self._referenced_places.get(id) or places.build_from_facts(self.reader, [fact]).get(id)

    def observation_gid(self, number: int) -> HexGid:
        return observations.by_number(self.reader.tx, number).gid.hex()

    def place_gid(self, place: Place) -> HexGid:
        return self.observation_gid(place.facts[COORDINATES_KEY].number)

    def places_by_gids(self, gids: list[HexGid]) -> list[Place]:
        return [place for gid in gids if (place := self.place_by_gid(gid))]

    def planned_and_chosen_places(self) -> dict[str, Place]:
        chosen = self.places_by_gids([*self.stay.see, *self.stay.skip])
        return {place.id: place for place in (*chosen, *(stop.place for stop in self.stops))}

    def excluded_place_keys(self, elsewhere: set[str]) -> set[str]:
        return elsewhere | {key for place in self.places_by_gids(self.stay.skip) for key in place.dedup_keys}

    def with_stay(self, stay: StoredLeg) -> "ResolvedLeg":
        leg = ResolvedLeg(self.reader, self.traveller, self.row, self.destination, stay)
        if "all_places" in vars(self):
            leg.all_places = self.all_places
        return leg

    def plan_stops(self, elsewhere: set[str], *, from_scratch: bool) -> "ResolvedLeg":
        """Return the leg with new stops. `elsewhere` has the dedup keys of the other legs' stops."""
        by_id = self.all_places
        see = [by_id[place.id] for place in self.places_by_gids(self.stay.see) if place.id in by_id]
        kept = [] if from_scratch else [stop for stop in self.stops if stop.place.id in by_id]
        previous = {by_id[stop.place.id]: stop.visit.date for stop in kept}
        excluded = self.excluded_place_keys(elsewhere)
        days = planner.plan_days(self.planning_context, by_id.values(), self.stay.dates, see, excluded, previous)
        visits = [visit for day, stops in days.items() for visit in self.build_visits(day, stops)]
        return self.with_stay(replace(self.stay, visits=visits))

    def stop_problem(self, stop: ResolvedStop) -> str | None:
        """Say why the stop no longer works, or return `None` if it does."""
        if stop.is_gone:
            return "It is no longer on the map."
        problem = reasons.blocking_problem(self.planning_context, stop.visit.date, stop.scheduled)
        if problem and (stale := [fact for fact in problem.facts if fact.is_stale]):
            since = reasons.format_confirmed_date(stale[0], self.reader.tx.clock.zone)
            return f"{problem.text} That is as of {since}, not confirmed since."
        return problem and problem.text

    def find_replacement_stop(self, stop: ResolvedStop, used: set[str]) -> ScheduledStop | None:
        """Find the same place at another time, unless it is skipped, or else another place. Add its keys to `used`."""
        context, day, by_id, id = self.planning_context, stop.visit.date, self.all_places, stop.place.id
        stops = [other.scheduled for other in self.stops if other.visit.date == day]
        index, found = stops.index(stop.scheduled), None
        if id in by_id and id not in self.excluded_place_keys(set()) and self.stop_problem(stop):
            found = planner.find_replacement_stop(context, [by_id[id]], day, stops, index, ())
        excluded = self.excluded_place_keys(used)
        found = found or planner.find_replacement_stop(context, by_id.values(), day, stops, index, excluded)
        used.update(found.place.dedup_keys if found else ())
        return found

    def build_visits(self, day: date, stops: list[ScheduledStop]) -> list[StoredStop]:
        visits, origin = [], self.planning_context.base
        for stop in stops:
            is_far = origin is None or self.planning_context.estimate_travel(origin, stop.place.point).mode == "ride"
            station = self._nearest_station_gid(stop.place) if is_far else None
            visits.append(StoredStop(day, stop.start, stop.end, stop.role, self.supporting_fact_gids(stop), station))
            origin = stop.place.point
        return visits

    def supporting_fact_gids(self, stop: ScheduledStop) -> list[HexGid]:
        return [self.observation_gid(fact.number) for fact in reasons.supporting_facts(self.planning_context, stop)]

    def _nearest_station_gid(self, place: Place) -> HexGid | None:
        km = {station: places.km_between(station.point, place.point) for station in self._stations}
        nearest = min(km, key=km.__getitem__, default=None)
        return self.place_gid(nearest) if nearest and km[nearest] <= _MAX_STATION_KM else None

    @cached_property
    def _stations(self) -> list[Place]:
        return [place for place in self.all_places.values() if place.category_group == "station"]

    @cached_property
    def _referenced_places(self) -> dict[str, Place]:
        gids = [self.stay.base, *self.stay.see, *self.stay.skip]
        gids += [gid for visit in self.stay.visits for gid in (visit.on[0], visit.station)]
        periods = filter(None, (self.fact_by_gid(gid) for gid in gids if isinstance(gid, str)))
        return places.load_by_ids(self.reader, {fact.slot.subject for fact in periods})


def stop_keys(legs: Iterable[ResolvedLeg]) -> set[str]:
    """Return the dedup keys of every place that these legs stop at."""
    return {key for leg in legs for stop in leg.stops for key in stop.place.dedup_keys}
