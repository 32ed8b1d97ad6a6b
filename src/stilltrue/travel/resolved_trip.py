"""A trip as it stands now. Its reasons, flags and notices are worked out at each reading."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from stilltrue.errors import NotFoundError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import (
    OSM_ATTRIBUTION,
    StopAlert,
    Trip,
    TripCalendarEvent,
    TripDay,
    TripNotice,
    TripStop,
    TripSummary,
)
from stilltrue.results.trips import TripLeg as ShownLeg
from stilltrue.store.facts import facts
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import StoredTrip, TravelRowRef
from stilltrue.text.terms import fold_text
from stilltrue.travel import advice, conflicts, countries, warnings
from stilltrue.travel.conflicts import Conflict
from stilltrue.travel.legs import ResolvedLeg, ResolvedStop
from stilltrue.travel.places import (
    CATEGORY_KEY,
    CLOSURE_KEY,
    CLOSURE_NOTE_KEY,
    COORDINATES_KEY,
    HOURS_KEY,
    LOCAL_NAME_KEY,
    Place,
)
from stilltrue.travel.plan import planner, reasons, traveller
from stilltrue.travel.plan.opening_hours import format_clock_time
from stilltrue.travel.plan.planner import ScheduledStop


def find_trip(reader: FactReader, name: str | None) -> "ResolvedTrip":
    """By id, name or destination. With none, the one that was last changed."""
    every, wanted = load_trips(reader), fold_text(str(name or "")).strip()
    found = [one for one in [match_id_or_name(every, wanted)] if one] or [
        one for one in every if wanted == str(one.row.number)
    ]
    found = found or [
        one
        for one in every
        if any(wanted in (fold_text(leg.destination.name), *leg.destination.asked) for leg in one.legs)
    ]
    if not (found := every if name is None else found):
        what = (
            f"no trip {str(name)[:60]!r}. `stilltrue trip list` shows them" if every else "no trip yet. Plan one first"
        )
        raise NotFoundError(f"There is {what}.")
    return found[0]


def match_id_or_name(every: list["ResolvedTrip"], name: str) -> "ResolvedTrip | None":
    """By id or name. Two devices can each make a trip of one name, and then only the id tells them apart."""
    wanted = fold_text(name)
    found = [one for one in every if wanted == one.id] or [one for one in every if wanted == fold_text(one.stored.name)]
    if len(found) > 1:
        ids = " or ".join(one.id for one in sorted(found, key=lambda one: one.row.number))
        raise UsageError(f"{len(found)} trips are called “{found[0].stored.name}”. Give the id of one: {ids}.")
    return found[0] if found else None


def load_trips(reader: FactReader) -> list["ResolvedTrip"]:
    reviews = [ResolvedTrip(reader, row, stored) for row, stored in trips.list_trips(reader.tx).items()]
    return [review for review in reviews if review.legs]


class ResolvedTrip:
    def __init__(
        self, reader: FactReader, row: TravelRowRef, stored: StoredTrip, legs: list[ResolvedLeg] | None = None
    ) -> None:
        self.reader, self.row, self.stored, self.id = reader, row, stored, Id("trip", row.number)
        self.traveller = traveller.load_profile(reader)
        self.legs = legs or [
            ResolvedLeg(reader, self.traveller, *one) for one in trips.legs_with_destinations(reader.tx, stored.stays)
        ]

    @property
    def is_upcoming(self) -> bool:
        return any(leg.is_upcoming for leg in self.legs)

    @cached_property
    def advice_by_country(self) -> dict[str | None, list[ValuePeriod]]:
        codes = dict.fromkeys(leg.destination.country for leg in self.legs)
        return {code: advice.country_advice(self.reader, self.traveller, code) for code in codes}

    @cached_property
    def conflicts(self) -> list[Conflict]:
        legs, found = {leg.stay.key: leg for leg in self.legs}, list[Conflict]()
        for history in self.stored.history:
            if leg := legs.get(history.last.key):
                found += conflicts.find_conflicts(leg, history, is_dropped=False)
            else:
                for located in trips.legs_with_destinations(self.reader.tx, [history.last]):
                    found += conflicts.find_conflicts(
                        ResolvedLeg(self.reader, self.traveller, *located), history, is_dropped=True
                    )
        return found

    @cached_property
    def notices(self) -> list[TripNotice]:
        """A trip that is over has none."""
        found = [conflicts.build_notice(self.id, one) for one in self.conflicts] if self.is_upcoming else []
        for periods in self.advice_by_country.values() if self.is_upcoming else ():
            found += advice.change_notices(self.reader, self.id, periods, self.stored.seen)
        for leg in self.legs if self.is_upcoming else ():
            for stop in leg.stops:
                problem, changes = self.stop_problem(leg, stop), self.stop_change_notices(leg, stop)
                if problem:
                    day = stop.visit.date
                    text = f"{stop.scheduled.place.name}, {day:%a} {day.day} {day:%b}: {problem}"
                    first = (
                        changes[0]
                        if changes
                        else TripNotice(self.id, "", None, None, None, None, stop.scheduled.place.id)
                    )
                    changes = [replace(first, text=text), *changes[1:]]
                found += changes
        return found

    def summary(self) -> TripSummary:
        names = list(dict.fromkeys(leg.destination.name for leg in self.legs))
        return TripSummary(self.id, self.stored.name, *self._dates(), names, len(self.notices))

    def build_trip_result(self, notes: list[str]) -> Trip:
        reader, offered = self.reader, self.stop_dedup_keys()
        days = [self._day(leg, day, offered) for leg in self.legs for day in leg.stay.dates]
        created = trips.created_time(reader.tx, self.row)
        advised = [
            fact for periods in self.advice_by_country.values() for fact in periods if not fact.has_ended(created - 1)
        ]
        return Trip(
            *(self.id, self.stored.name, *self._dates(), [_build_leg_result(leg) for leg in self.legs], days),
            warnings=[
                *warnings.postponed_leg_warnings(self.stored, self.legs),
                *warnings.trip_warnings(reader, self.id, self.legs, self.advice_by_country),
            ],
            preferences=reader.facts_by_numbers(fact.number for fact in self.traveller.applied_preferences),
            advice=reader.build_facts(advised),
            notices=self.notices,
            credit=OSM_ATTRIBUTION,
            notes=notes,
        )

    def stop_dedup_keys(self) -> set[str]:
        return {key for leg in self.legs for key in leg.stop_dedup_keys()}

    def stop_problem(self, leg: ResolvedLeg, stop: ResolvedStop) -> str | None:
        if stop.is_gone:
            return "It is no longer on the map."
        found = reasons.blocking_problem(leg.planning_context, stop.visit.date, stop.scheduled)
        if found and (stale := [facts for facts in found.facts if facts.is_stale]):
            since = reasons.format_confirmed_date(stale[0], self.reader.tx.clock.zone)
            return f"{found.text} That is as of {since}, not confirmed since."
        return found and found.text

    def stop_change_notices(self, leg: ResolvedLeg, stop: ResolvedStop) -> list[TripNotice]:
        """A place that has only been moved a little on the map is no news."""
        reader, place = self.reader, stop.scheduled.place
        remark = place.facts.get(CLOSURE_NOTE_KEY)
        rested = list(filter(None, map(leg.fact_by_gid, stop.visit.on)))
        then = {
            CLOSURE_NOTE_KEY
            if not one.slot.subject or (remark and remark.number == one.number)
            else one.slot.attribute: one
            for one in rested
        }
        if stop.is_gone:
            [was_at] = reader.build_facts([then[COORDINATES_KEY]])
            return [
                TripNotice(self.id, f"{place.name} is no longer on the map.", was_at, None, place.name, None, place.id)
            ]
        found = []
        for attribute in dict.fromkeys([HOURS_KEY, CLOSURE_KEY, CLOSURE_NOTE_KEY, *then]):
            was, facts = then.get(attribute), place.facts.get(attribute)
            old, new = (reader.facts_by_numbers([one.number])[0] if one else None for one in (was, facts))
            if attribute != COORDINATES_KEY and (old and (old.value or old.text)) != (new and (new.value or new.text)):
                found.append(advice.build_notice(self.id, old, new, place.id, place.name))
        return found

    def find_replacement_stop(self, leg: ResolvedLeg, stop: ResolvedStop, used: set[str]) -> ScheduledStop | None:
        """The same place at another time, if it fits and is not skipped, or else another. `used` gets its marks."""
        day, own = stop.visit.date, stop.scheduled.place
        stops = [other.scheduled for other in leg.stops if other.visit.date == day]
        at, every = stops.index(stop.scheduled), leg.all_places
        found = None
        if own.id in every and own.id not in leg.excluded_place_keys(set()) and self.stop_problem(leg, stop):
            found = planner.find_replacement_stop(leg.planning_context, [every[own.id]], day, stops, at, ())
        found = found or planner.find_replacement_stop(
            leg.planning_context, every.values(), day, stops, at, leg.excluded_place_keys(used)
        )
        used.update(found.place.dedup_keys if found else ())
        return found

    def _dates(self) -> tuple[str, str]:
        return self.legs[0].stay.start.isoformat(), self.legs[-1].stay.dates[-1].isoformat()

    def _day(self, leg: ResolvedLeg, day: date, offered: set[str]) -> TripDay:
        stops, before = [], None
        for halt in (halt for halt in leg.stops if halt.visit.date == day):
            problem, changes, flag = self.stop_problem(leg, halt), self.stop_change_notices(leg, halt), None
            if problem or changes:
                other = self.find_replacement_stop(leg, halt, offered)
                flag = StopAlert(problem, changes, other and self._stop(leg, day, other, before, None, None))
            stops.append(
                self._stop(leg, day, halt.scheduled, before, leg.place_by_gid(halt.visit.station), flag, halt.is_gone)
            )
            before = halt.scheduled.place
        events = [
            TripCalendarEvent(one.title, format_clock_time(one.start), format_clock_time(one.end), one.chunk)
            for one in leg.bookings.get(day, ())
        ]
        walked = sum(stop.travel.km for stop in stops if stop.travel and stop.travel.mode == "walk")
        return TripDay(day.isoformat(), leg.destination.name, stops, events, round(walked, 1))

    def _stop(
        self,
        leg: ResolvedLeg,
        day: date,
        stop: ScheduledStop,
        before: Place | None,
        station: Place | None,
        flag: StopAlert | None,
        is_gone: bool = False,
    ) -> TripStop:
        place, context = stop.place, leg.planning_context
        is_there = station and facts.by_number(self.reader.tx, station.facts[COORDINATES_KEY].number)
        station = station if is_there and is_there.end is None else None
        grounds = [] if is_gone else list(reasons.reasons_for_stop(context, day, stop, station))
        own = [place.facts.get(CATEGORY_KEY), *reasons.supporting_facts(context, stop)]
        rests = filter(None, [] if is_gone else [*own, *(fact for ground in grounds for fact in ground.facts)])
        origin = before.point if before else context.base
        return TripStop(
            *(place.name, format_clock_time(stop.start), format_clock_time(stop.end)),
            facts=list(dict.fromkeys(Id("fact", fact.number) for fact in rests if not fact.is_stale)),
            place=place.id,
            local_name=place.attribute_value(LOCAL_NAME_KEY) or None,
            role=stop.role,
            category=place.category,
            lat=place.point[0],
            lon=place.point[1],
            url=f"https://www.openstreetmap.org/{place.id}",
            travel=origin and context.estimate_travel(origin, place.point),
            reasons=reasons.to_cited_reasons(grounds),
            cautions=reasons.to_cited_reasons(reasons.cautions_for_stop(context, day, stop, self.reader.tx.clock.zone)),
            flag=flag,
        )


def _build_leg_result(leg: ResolvedLeg) -> ShownLeg:
    destination, stay = leg.destination, leg.stay
    see, skip = ([place.named_location for place in leg.places_by_gids(gids)] for gids in (stay.see, stay.skip))
    about = (
        destination.name,
        countries.country_name(destination.country),
        destination.zone,
        stay.start.isoformat(),
        stay.days,
    )
    return ShownLeg(*about, leg.lodging, see, skip)
