"""A stored leg, with the places and the bookings that it names as they are now."""

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from stilltrue.facts.reader import FactReader
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import NamedLocation
from stilltrue.store.facts import facts, observations
from stilltrue.store.travel.trips import HexGid, StoredDestination, StoredLeg, StoredStop, TravelRowRef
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
    """Its place is then as it last was."""


class ResolvedLeg:
    def __init__(
        self,
        reader: FactReader,
        traveller: TravellerProfile,
        row: TravelRowRef,
        destination: StoredDestination,
        stay: StoredLeg,
    ) -> None:
        self.reader, self.traveller, self.row, self.destination, self.stay = reader, traveller, row, destination, stay
        self.bookings = bookings.bookings_by_date(reader.tx, stay.dates, destination.zone)

    @cached_property
    def all_places(self) -> dict[str, Place]:
        """Reading them all is the slow part, so a plan that is only shown does without."""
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
        destination, base = self.destination, (self.lodging.lat, self.lodging.lon) if self.lodging else None
        bookings = {day: [(one.start, one.end) for one in its] for day, its in self.bookings.items()}
        return PlanningContext(
            self.traveller,
            OpeningHoursEvaluator(destination.zone, destination.country, destination.point),
            destination.point,
            base,
            bookings,
        )

    @cached_property
    def stops(self) -> list[ResolvedStop]:
        found = []
        for visit in self.stay.visits:
            if place := self.place_by_gid(visit.on[0]):
                stop = ScheduledStop(place, visit.role, visit.start, visit.end)
                found.append(ResolvedStop(visit, stop, place.id not in self._referenced_places))
        return found

    def fact_by_gid(self, gid: HexGid) -> ValuePeriod | None:
        return facts.by_number(self.reader.tx, facts.fact_id_for_observation(self.reader.tx, bytes.fromhex(gid)))

    def place_by_gid(self, gid: HexGid | None) -> Place | None:
        """One that has left the map is given by its last position."""
        if gid is None or (fact := self.fact_by_gid(gid)) is None:
            return None
        return self._referenced_places.get(fact.slot.subject) or places.build_from_facts(self.reader, [fact]).get(
            fact.slot.subject
        )

    def observation_gid(self, number: int) -> HexGid:
        return observations.by_number(self.reader.tx, number).gid.hex()

    def place_gid(self, place: Place) -> HexGid:
        return self.observation_gid(place.facts[COORDINATES_KEY].number)

    def places_by_gids(self, gids: list[HexGid]) -> list[Place]:
        return [place for gid in gids if (place := self.place_by_gid(gid))]

    def stop_dedup_keys(self) -> set[str]:
        return {key for stop in self.stops for key in stop.scheduled.place.dedup_keys}

    def excluded_place_keys(self, elsewhere: set[str]) -> set[str]:
        return elsewhere | {key for place in self.places_by_gids(self.stay.skip) for key in place.dedup_keys}

    def with_stay(self, stay: StoredLeg) -> "ResolvedLeg":
        leg = ResolvedLeg(self.reader, self.traveller, self.row, self.destination, stay)
        if "all_places" in vars(self):
            leg.all_places = self.all_places
        return leg

    def plan_stops(self, elsewhere: set[str], *, from_scratch: bool) -> "ResolvedLeg":
        """`elsewhere` has the marks of the other legs' stops."""
        places_by_id = self.all_places
        see = [places_by_id[place.id] for place in self.places_by_gids(self.stay.see) if place.id in places_by_id]
        kept = [] if from_scratch else [stop for stop in self.stops if stop.scheduled.place.id in places_by_id]
        before = {places_by_id[stop.scheduled.place.id]: stop.visit.date for stop in kept}
        days = planner.plan_days(
            self.planning_context,
            places_by_id.values(),
            self.stay.dates,
            see,
            self.excluded_place_keys(elsewhere),
            before,
        )
        return self.with_stay(
            replace(self.stay, visits=[one for day in days for one in self.build_visits(day, days[day])])
        )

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
        stay = self.stay
        gids = [stay.base, *stay.see, *stay.skip, *(gid for one in stay.visits for gid in (one.on[0], one.station))]
        held = filter(None, (self.fact_by_gid(gid) for gid in gids if isinstance(gid, str)))
        return places.load_by_ids(self.reader, {fact.slot.subject for fact in held})
