"""A stored leg, with the places and the bookings that it names as they are now."""

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from stilltrue.facts.reader import FactReader
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import Spot
from stilltrue.store.facts import facts, observations
from stilltrue.store.travel.trips import Area, Gid, Row, Stay, Visit
from stilltrue.travel import places
from stilltrue.travel.places import WHERE, Place
from stilltrue.travel.plan import bookings, planner, reasons
from stilltrue.travel.plan.opening_hours import Hours
from stilltrue.travel.plan.planner import Planned
from stilltrue.travel.plan.schedule import Setting
from stilltrue.travel.plan.traveller import Traveller

_NEAR_A_STATION_KM = 1.2


class Halt(NamedTuple):
    visit: Visit
    stop: Planned
    is_gone: bool
    """Its place is then as it last was."""


class Leg:
    def __init__(self, fact_reader: FactReader, traveller: Traveller, row: Row, area: Area, stay: Stay) -> None:
        self.fact_reader, self.traveller, self.row, self.area, self.stay = fact_reader, traveller, row, area, stay
        self.booked = bookings.on(fact_reader.tx, stay.dates, area.zone)

    @cached_property
    def all_places(self) -> dict[str, Place]:
        """Reading them all is the slow part, so a plan that is only shown does without."""
        return places.of_area(self.fact_reader, self.area)

    @property
    def is_ahead(self) -> bool:
        return self.stay.is_ahead(self.area, self.fact_reader.tx.clock.now())

    @cached_property
    def base(self) -> Spot | None:
        base = self.stay.base
        if isinstance(base, tuple):
            return Spot(f"{base[0]}, {base[1]}", None, *base)
        return place.spot if (place := self.place(base)) else None

    @cached_property
    def setting(self) -> Setting:
        area, base = self.area, (self.base.lat, self.base.lon) if self.base else None
        booked = {day: [(one.start, one.end) for one in its] for day, its in self.booked.items()}
        return Setting(self.traveller, Hours(area.zone, area.country, area.point), area.point, base, booked)

    @cached_property
    def halts(self) -> list[Halt]:
        found = []
        for visit in self.stay.visits:
            if place := self.place(visit.on[0]):
                stop = Planned(place, visit.role, visit.start, visit.end)
                found.append(Halt(visit, stop, place.id not in self._named))
        return found

    def fact(self, gid: Gid) -> ValuePeriod | None:
        return facts.by_number(self.fact_reader.tx, facts.stated_by(self.fact_reader.tx, bytes.fromhex(gid)))

    def place(self, gid: Gid | None) -> Place | None:
        """One that has left the map is given by its last position."""
        if gid is None or (fact := self.fact(gid)) is None:
            return None
        return self._named.get(fact.slot.subject) or places.assembled(self.fact_reader, [fact]).get(fact.slot.subject)

    def gid(self, number: int) -> Gid:
        return observations.by_number(self.fact_reader.tx, number).gid.hex()

    def gid_of(self, place: Place) -> Gid:
        return self.gid(place.known[WHERE].number)

    def listed(self, gids: list[Gid]) -> list[Place]:
        return [place for gid in gids if (place := self.place(gid))]

    def marks(self) -> set[str]:
        return {mark for halt in self.halts for mark in halt.stop.place.marks}

    def left_out(self, elsewhere: set[str]) -> set[str]:
        return elsewhere | {mark for place in self.listed(self.stay.skip) for mark in place.marks}

    def with_stay(self, stay: Stay) -> "Leg":
        leg = Leg(self.fact_reader, self.traveller, self.row, self.area, stay)
        if "all_places" in vars(self):
            leg.all_places = self.all_places
        return leg

    def planned(self, elsewhere: set[str], *, afresh: bool) -> "Leg":
        """`elsewhere` has the marks of the other legs' stops."""
        every = self.all_places
        see = [every[place.id] for place in self.listed(self.stay.see) if place.id in every]
        kept = [] if afresh else [halt for halt in self.halts if halt.stop.place.id in every]
        before = {every[halt.stop.place.id]: halt.visit.date for halt in kept}
        days = planner.plan(self.setting, every.values(), self.stay.dates, see, self.left_out(elsewhere), before)
        return self.with_stay(replace(self.stay, visits=[one for day in days for one in self.visits(day, days[day])]))

    def visits(self, day: date, stops: list[Planned]) -> list[Visit]:
        made, at = [], self.setting.base
        for stop in stops:
            is_far = at is None or self.setting.way(at, stop.place.point).mode == "ride"
            station = self._station(stop.place) if is_far else None
            made.append(Visit(day, stop.start, stop.end, stop.role, self.resting(stop), station))
            at = stop.place.point
        return made

    def resting(self, stop: Planned) -> list[Gid]:
        return [self.gid(known.number) for known in reasons.rests_on(self.setting, stop)]

    def _station(self, place: Place) -> Gid | None:
        km = {one: places.km_between(one.point, place.point) for one in self._stations}
        nearest = min(km, key=km.__getitem__, default=None)
        return self.gid_of(nearest) if nearest and km[nearest] <= _NEAR_A_STATION_KM else None

    @cached_property
    def _stations(self) -> list[Place]:
        return [place for place in self.all_places.values() if place.group == "station"]

    @cached_property
    def _named(self) -> dict[str, Place]:
        stay = self.stay
        gids = [stay.base, *stay.see, *stay.skip, *(gid for one in stay.visits for gid in (one.on[0], one.station))]
        held = filter(None, (self.fact(gid) for gid in gids if isinstance(gid, str)))
        return places.with_ids(self.fact_reader, {fact.slot.subject for fact in held})
