"""A trip as it stands now. Its reasons, flags and notices are worked out at each reading."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from stilltrue.errors import MissingError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import CREDIT, Booked, Day, Flag, Notice, Stop, Trip, TripLine
from stilltrue.results.trips import Leg as ShownLeg
from stilltrue.store.facts import facts
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Journey, Row
from stilltrue.text.terms import fold
from stilltrue.travel import advice, conflicts, countries, warnings
from stilltrue.travel.conflicts import Conflict
from stilltrue.travel.legs import Halt, Leg
from stilltrue.travel.places import CATEGORY, CLOSURE, HOURS, LOCAL_NAME, REMARK, WHERE, Place
from stilltrue.travel.plan import planner, reasons, traveller
from stilltrue.travel.plan.opening_hours import written
from stilltrue.travel.plan.planner import Planned


def find(fact_reader: FactReader, name: str | None) -> "Review":
    """By id, name or destination. With none, the one that was last changed."""
    every, wanted = all_of(fact_reader), fold(str(name or "")).strip()
    found = [one for one in [named(every, wanted)] if one] or [one for one in every if wanted == str(one.row.number)]
    found = found or [one for one in every if any(wanted in (fold(leg.area.name), *leg.area.asked) for leg in one.legs)]
    if not (found := every if name is None else found):
        what = (
            f"no trip {str(name)[:60]!r}. `stilltrue trip list` shows them" if every else "no trip yet. Plan one first"
        )
        raise MissingError(f"There is {what}.")
    return found[0]


def named(every: list["Review"], name: str) -> "Review | None":
    """By id or name. Two devices can each make a trip of one name, and then only the id tells them apart."""
    wanted = fold(name)
    found = [one for one in every if wanted == one.id] or [one for one in every if wanted == fold(one.journey.name)]
    if len(found) > 1:
        ids = " or ".join(one.id for one in sorted(found, key=lambda one: one.row.number))
        raise UsageError(f"{len(found)} trips are called “{found[0].journey.name}”. Give the id of one: {ids}.")
    return found[0] if found else None


def all_of(fact_reader: FactReader) -> list["Review"]:
    reviews = [Review(fact_reader, row, journey) for row, journey in trips.journeys(fact_reader.tx).items()]
    return [review for review in reviews if review.legs]


class Review:
    def __init__(self, fact_reader: FactReader, row: Row, journey: Journey, legs: list[Leg] | None = None) -> None:
        self.fact_reader, self.row, self.journey, self.id = fact_reader, row, journey, Id("trip", row.number)
        self.traveller = traveller.of(fact_reader)
        self.legs = legs or [
            Leg(fact_reader, self.traveller, *one) for one in trips.located(fact_reader.tx, journey.stays)
        ]

    @property
    def is_ahead(self) -> bool:
        return any(leg.is_ahead for leg in self.legs)

    @cached_property
    def advice(self) -> dict[str | None, list[ValuePeriod]]:
        codes = dict.fromkeys(leg.area.country for leg in self.legs)
        return {code: advice.about(self.fact_reader, self.traveller, code) for code in codes}

    @cached_property
    def conflicts(self) -> list[Conflict]:
        legs, found = {leg.stay.key: leg for leg in self.legs}, list[Conflict]()
        for past in self.journey.history:
            if leg := legs.get(past.last.key):
                found += conflicts.in_leg(leg, past, is_dropped=False)
            else:
                for located in trips.located(self.fact_reader.tx, [past.last]):
                    found += conflicts.in_leg(Leg(self.fact_reader, self.traveller, *located), past, is_dropped=True)
        return found

    @cached_property
    def notices(self) -> list[Notice]:
        """A trip that is over has none."""
        found = [conflicts.notice(self.id, one) for one in self.conflicts] if self.is_ahead else []
        for held in self.advice.values() if self.is_ahead else ():
            found += advice.notices(self.fact_reader, self.id, held, self.journey.seen)
        for leg in self.legs if self.is_ahead else ():
            for halt in leg.halts:
                problem, changes = self.problem(leg, halt), self.changes(leg, halt)
                if problem:
                    day = halt.visit.date
                    text = f"{halt.stop.place.name}, {day:%a} {day.day} {day:%b}: {problem}"
                    first = changes[0] if changes else Notice(self.id, "", None, None, None, None, halt.stop.place.id)
                    changes = [replace(first, text=text), *changes[1:]]
                found += changes
        return found

    def line(self) -> TripLine:
        names = list(dict.fromkeys(leg.area.name for leg in self.legs))
        return TripLine(self.id, self.journey.name, *self._dates(), names, len(self.notices))

    def trip(self, notes: list[str]) -> Trip:
        fact_reader, offered = self.fact_reader, self.marks()
        days = [self._day(leg, day, offered) for leg in self.legs for day in leg.stay.dates]
        made = trips.made(fact_reader.tx, self.row)
        advised = [fact for held in self.advice.values() for fact in held if not fact.has_ended(made - 1)]
        return Trip(
            *(self.id, self.journey.name, *self._dates(), [_shown(leg) for leg in self.legs], days),
            warnings=[
                *warnings.postponed(self.journey, self.legs),
                *warnings.of(fact_reader, self.id, self.legs, self.advice),
            ],
            preferences=fact_reader.numbered(known.number for known in self.traveller.honoured),
            advice=fact_reader.read(advised),
            notices=self.notices,
            credit=CREDIT,
            notes=notes,
        )

    def marks(self) -> set[str]:
        return {mark for leg in self.legs for mark in leg.marks()}

    def problem(self, leg: Leg, halt: Halt) -> str | None:
        if halt.is_gone:
            return "It is no longer on the map."
        found = reasons.problem(leg.setting, halt.visit.date, halt.stop)
        if found and (stale := [known for known in found.facts if known.is_stale]):
            since = reasons.day_of(stale[0], self.fact_reader.tx.clock.zone)
            return f"{found.text} That is as of {since}, not confirmed since."
        return found and found.text

    def changes(self, leg: Leg, halt: Halt) -> list[Notice]:
        """A place that has only been moved a little on the map is no news."""
        fact_reader, place = self.fact_reader, halt.stop.place
        remark = place.known.get(REMARK)
        rested = list(filter(None, map(leg.fact, halt.visit.on)))
        then = {
            REMARK if not one.slot.subject or (remark and remark.number == one.number) else one.slot.attribute: one
            for one in rested
        }
        if halt.is_gone:
            [was_at] = fact_reader.read([then[WHERE]])
            return [Notice(self.id, f"{place.name} is no longer on the map.", was_at, None, place.name, None, place.id)]
        found = []
        for attribute in dict.fromkeys([HOURS, CLOSURE, REMARK, *then]):
            was, known = then.get(attribute), place.known.get(attribute)
            old, new = (fact_reader.numbered([one.number])[0] if one else None for one in (was, known))
            if attribute != WHERE and (old and (old.value or old.text)) != (new and (new.value or new.text)):
                found.append(advice.notice(self.id, old, new, place.id, place.name))
        return found

    def replacement(self, leg: Leg, halt: Halt, used: set[str]) -> Planned | None:
        """The same place at another time, if it fits and is not skipped, or else another. `used` gets its marks."""
        day, own = halt.visit.date, halt.stop.place
        stops = [other.stop for other in leg.halts if other.visit.date == day]
        at, every = stops.index(halt.stop), leg.all_places
        found = None
        if own.id in every and own.id not in leg.left_out(set()) and self.problem(leg, halt):
            found = planner.replacement(leg.setting, [every[own.id]], day, stops, at, ())
        found = found or planner.replacement(leg.setting, every.values(), day, stops, at, leg.left_out(used))
        used.update(found.place.marks if found else ())
        return found

    def _dates(self) -> tuple[str, str]:
        return self.legs[0].stay.start.isoformat(), self.legs[-1].stay.dates[-1].isoformat()

    def _day(self, leg: Leg, day: date, offered: set[str]) -> Day:
        stops, before = [], None
        for halt in (halt for halt in leg.halts if halt.visit.date == day):
            problem, changes, flag = self.problem(leg, halt), self.changes(leg, halt), None
            if problem or changes:
                other = self.replacement(leg, halt, offered)
                flag = Flag(problem, changes, other and self._stop(leg, day, other, before, None, None))
            stops.append(self._stop(leg, day, halt.stop, before, leg.place(halt.visit.station), flag, halt.is_gone))
            before = halt.stop.place
        events = [Booked(one.title, written(one.start), written(one.end), one.chunk) for one in leg.booked.get(day, ())]
        walked = sum(stop.travel.km for stop in stops if stop.travel and stop.travel.mode == "walk")
        return Day(day.isoformat(), leg.area.name, stops, events, round(walked, 1))

    def _stop(
        self,
        leg: Leg,
        day: date,
        stop: Planned,
        before: Place | None,
        station: Place | None,
        flag: Flag | None,
        is_gone: bool = False,
    ) -> Stop:
        place, setting = stop.place, leg.setting
        is_there = station and facts.by_number(self.fact_reader.tx, station.known[WHERE].number)
        station = station if is_there and is_there.end is None else None
        grounds = [] if is_gone else list(reasons.for_stop(setting, day, stop, station))
        own = [place.known.get(CATEGORY), *reasons.rests_on(setting, stop)]
        rests = filter(None, [] if is_gone else [*own, *(known for ground in grounds for known in ground.facts)])
        origin = before.point if before else setting.base
        return Stop(
            *(place.name, written(stop.start), written(stop.end)),
            facts=list(dict.fromkeys(Id("fact", known.number) for known in rests if not known.is_stale)),
            place=place.id,
            local_name=place.value(LOCAL_NAME) or None,
            role=stop.role,
            category=place.category,
            lat=place.point[0],
            lon=place.point[1],
            url=f"https://www.openstreetmap.org/{place.id}",
            travel=origin and setting.way(origin, place.point),
            reasons=reasons.cited(grounds),
            cautions=reasons.cited(reasons.cautions(setting, day, stop, self.fact_reader.tx.clock.zone)),
            flag=flag,
        )


def _shown(leg: Leg) -> ShownLeg:
    area, stay = leg.area, leg.stay
    see, skip = ([place.spot for place in leg.listed(gids)] for gids in (stay.see, stay.skip))
    about = area.name, countries.name_of(area.country), area.zone, stay.start.isoformat(), stay.days
    return ShownLeg(*about, leg.base, see, skip)
