"""Making and changing trips. Each change is planned, stored and counted as a use in one transaction."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import chain, count, pairwise

from stilltrue.errors import TripExistsError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id
from stilltrue.results.trips import Trip
from stilltrue.store.facts import observations
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Area, Edit, Gid, Journey, LegKey, Row, Stay
from stilltrue.text.formatting import counted, written_day
from stilltrue.text.terms import fold
from stilltrue.travel import advice, edit_history, places, review
from stilltrue.travel.legs import Leg
from stilltrue.travel.plan import traveller
from stilltrue.travel.review import Review

USUAL_DAYS, MOST_DAYS, MOST_LEGS, MOST_WISHES = 3, 60, 30, 200
_FURTHEST_BASE_KM = 100


@dataclass(frozen=True)
class Wishes:
    """Each is a place's name or id. A base may be "latitude, longitude" too."""

    base: str | None = None
    see: Sequence[str] = ()
    skip: Sequence[str] = ()
    clear: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.base or self.see or self.skip or self.clear)


def plan(
    fact_reader: FactReader,
    row: Row,
    area: Area,
    start: date | None,
    days: int | None,
    name: str | None,
    wishes: Wishes,
    *,
    may_replace: bool,
) -> Review:
    """A trip with that name gets the leg, in place of one to the same destination unless another lies between."""
    called = name or usual_name(area, start or _tomorrow(fact_reader))
    old = review.named(review.all_of(fact_reader), called)
    journey = old.journey if old else Journey(called, [], advice.last_heard(fact_reader, [area.country]))
    legs = old.legs if old else []
    same = [leg for leg in legs if leg.row == row and not _lies_between(legs, leg, start)][:1]
    if same:
        stay = replace(same[0].stay, start=start or same[0].stay.start, days=days or same[0].stay.days)
    else:
        start = start or (legs[-1].stay.dates[-1] + timedelta(days=1) if legs else _tomorrow(fact_reader))
        id = edit_history.new_leg_id(journey, row.gid.hex(), start)
        stay = Stay(row.gid.hex(), start, days or USUAL_DAYS, None, [], [], [], id)
    [leg] = _wishing([Leg(fact_reader, traveller.of(fact_reader), row, area, stay)], wishes)
    others = [other for other in legs if other not in same]
    legs = sorted([*others, leg], key=lambda one: one.stay.start)
    for one, following in pairwise(legs):
        if one.stay.dates[-1] >= following.stay.start:
            raise UsageError(
                f"{one.area.name} lasts until {written_day(one.stay.dates[-1])}, and {following.area.name} would start "
                f"on {written_day(following.stay.start)}. Give other dates."
            )
    if legs[MOST_LEGS:]:
        raise UsageError(f"A trip has {MOST_LEGS} legs at most. Start another.")
    if old and same and not may_replace:
        _refuse_to_replace(old, same[0], stay.start, is_named_by_id=fold(called) == old.id)
    legs[legs.index(leg)] = leg.planned({mark for other in others for mark in other.marks()}, afresh=True)
    return _stored(
        old or Review(fact_reader, Row(0, secrets.token_bytes(16), row.scope), journey), legs, afresh=[stay.key]
    )


def unused_name(fact_reader: FactReader, area: Area, start: date | None) -> str:
    """For a new trip, even if another goes there on that day."""
    usual = usual_name(area, start or _tomorrow(fact_reader))
    taken = {fold(journey.name) for journey in trips.journeys(fact_reader.tx).values()}
    return next(name for name in chain([usual], (f"{usual} ({n})" for n in count(2))) if fold(name) not in taken)


def change(old: Review, wishes: Wishes, without: str | None) -> Review:
    """Only the legs that a wish is about are planned again. With no wish, all are."""
    legs = [leg for leg in old.legs if not without or fold(without) not in (fold(leg.area.name), *leg.area.asked)]
    if not legs:
        raise UsageError(f"{old.journey.name} has no other leg. `stilltrue forget {old.id}` erases it.")
    if without and legs == old.legs:
        names = ", ".join(leg.area.name for leg in legs)
        raise UsageError(f"{old.journey.name} has no leg {without!r}. Its legs are: {names}.")
    wished = _wishing(legs, wishes)
    for at, (was, leg) in enumerate(zip(legs, wished, strict=True)):
        if leg is was and (without or wishes):
            continue
        elsewhere = {mark for other in wished if other is not leg for mark in other.marks()}
        if wishes.skip and not (wishes.see or wishes.clear) and leg.stay.base == was.stay.base:
            wished[at] = _without_skipped(old, leg, elsewhere)
        else:
            wished[at] = leg.planned(elsewhere, afresh=leg is was)
    return _stored(old, wished, afresh=[] if without or wishes else [leg.stay.key for leg in wished])


def repair(old: Review, place: str | None) -> Review:
    """A stop with no replacement is dropped."""
    flagged = [
        (leg, halt) for leg in old.legs for halt in leg.halts if old.problem(leg, halt) or old.changes(leg, halt)
    ]
    if place is None:
        chosen = {halt.stop.place.id for leg, halt in flagged if old.problem(leg, halt)}
    elif flagged:
        chosen = {places.the_one([halt.stop.place for _, halt in flagged], place).id}
    else:
        raise UsageError("No stop is flagged. To leave one out, skip it.")
    if not chosen:
        return old
    used, time, fixes = old.marks(), _next_time(old), {}
    legs = [with_replacements(old, leg, chosen, used) for leg in old.legs]
    for was, leg in zip(old.legs, legs, strict=True):
        left = leg.marks()
        fixes[leg.stay.key] = [
            Edit(time, "repair", halt.visit.on[:1], day=None if halt.stop.place.id in left else halt.visit.date)
            for halt in was.halts
            if halt.stop.place.id in chosen
        ]
    return _stored(old, legs, fixes=fixes)


def dismiss(old: Review) -> Review:
    legs, time, fixes = [], _next_time(old), {}
    for leg in old.legs:
        visits = [
            halt.visit if old.problem(leg, halt) else replace(halt.visit, on=leg.resting(halt.stop))
            for halt in leg.halts
        ]
        fixes[leg.stay.key] = [Edit(time, "dismiss", visit.on) for visit in visits if visit not in leg.stay.visits]
        legs.append(leg.with_stay(replace(leg.stay, visits=visits)))
    past = [
        edit_history.settling(
            leg, [edit for one in old.conflicts if one.leg.stay.key == leg.last.key for edit in one.lost]
        )
        for leg in old.journey.history
    ]
    told = Review(old.fact_reader, old.row, replace(old.journey, history=past), old.legs)
    return _stored(told, legs, fixes=fixes, seen=advice.last_heard(old.fact_reader, old.advice))


def count_uses(fact_reader: FactReader, trip: Trip, before: Iterable[Id] = ()) -> None:
    """Of the facts that a plan cites, apart from those that it cited `before` the change."""
    for name in cited_by(trip) - set(before):
        observations.add_use(
            fact_reader.tx, observations.by_number(fact_reader.tx, name.number).gid, fact_reader.tx.now
        )


def cited_by(trip: Trip) -> set[Id]:
    return {name for day in trip.days for stop in day.stops for name in stop.facts}


def usual_name(area: Area, start: date) -> str:
    return f"{area.name}, {written_day(start)}"


def _refuse_to_replace(old: Review, leg: Leg, start: date, *, is_named_by_id: bool) -> None:
    """A name with another first day may well mean a new trip, so only an id moves a leg without asking."""
    is_edited = edit_history.is_edited(old.journey, leg.stay)
    if is_edited or (start != leg.stay.start and not is_named_by_id):
        raise TripExistsError(
            f"{old.id}, “{old.journey.name}”, already has {counted(leg.stay.days, 'day')} in {leg.area.name} from "
            f"{written_day(leg.stay.start)}{', which you have edited' * is_edited}.",
            old.id,
        )


def _stored(
    old: Review,
    legs: list[Leg],
    *,
    afresh: Collection[LegKey] = (),
    fixes: Mapping[LegKey, list[Edit]] | None = None,
    seen: int = 0,
) -> Review:
    """A name that was made from its first day follows that."""
    tx = old.fact_reader.tx
    is_usual = old.legs and old.journey.name == usual_name(old.legs[0].area, old.legs[0].stay.start)
    name = usual_name(legs[0].area, legs[0].stay.start) if is_usual else old.journey.name
    journey = replace(old.journey, name=name, seen=max(old.journey.seen, seen))
    journey = edit_history.with_history(journey, trips.seq_of(tx, old.row))
    journey = edit_history.recorded(journey, [leg.stay for leg in legs], _next_time(old), afresh, fixes or {})
    return Review(old.fact_reader, trips.put(tx, old.row.gid, old.row.scope, journey), journey, legs)


def _next_time(old: Review) -> int:
    return edit_history.next_time(old.journey, old.fact_reader.tx.now)


def _tomorrow(fact_reader: FactReader) -> date:
    return fact_reader.tx.clock.now().date() + timedelta(days=1)


def _lies_between(legs: list[Leg], leg: Leg, start: date | None) -> bool:
    first, last = sorted([leg.stay.start, start or leg.stay.start])
    return any(first < other.stay.start < last for other in legs)


def _without_skipped(old: Review, leg: Leg, elsewhere: set[str]) -> Leg:
    """The rest of the plan stays as the user knows it."""
    return with_replacements(old, leg, {place.id for place in leg.listed(leg.stay.skip)}, elsewhere | leg.marks())


def with_replacements(old: Review, leg: Leg, ids: set[str], used: set[str]) -> Leg:
    """One at a time, since each must fit beside the one before."""
    for visit in [halt.visit for halt in leg.halts if halt.stop.place.id in ids]:
        halt = next(halt for halt in leg.halts if halt.visit == visit)
        other = old.replacement(leg, halt, used)
        at, visits = leg.stay.visits.index(visit), leg.stay.visits
        new = [replace(one, station=None) for one in leg.visits(visit.date, [other] if other else [])]
        leg = leg.with_stay(replace(leg.stay, visits=[*visits[:at], *new, *visits[at + 1 :]]))
    return leg


def _wishing(legs: list[Leg], wishes: Wishes) -> list[Leg]:
    if len([*wishes.see, *wishes.skip, *wishes.clear]) > MOST_WISHES:
        raise UsageError(f"Name {MOST_WISHES} places at most.")
    stays = [leg.stay for leg in legs]

    def found(name: str) -> tuple[int, Gid, list[Gid], list[Gid]]:
        """Its leg, its id, and that leg's lists without it."""
        listed = [{one.id: one for one in leg.listed([*leg.stay.see, *leg.stay.skip])} for leg in legs]
        known = [
            own | {halt.stop.place.id: halt.stop.place for halt in leg.halts}
            for leg, own in zip(legs, listed, strict=True)
        ]
        every = {key: one for leg, own in zip(legs, known, strict=True) for key, one in (own | leg.all_places).items()}
        place = places.the_one(every.values(), name, {key for own in known for key in own})
        at = max(range(len(legs)), key=lambda at: (place.id in known[at], place.id in legs[at].all_places))
        see, skip = (
            [gid for gid in gids if (fact := legs[at].fact(gid)) and fact.slot.subject != place.id]
            for gids in (stays[at].see, stays[at].skip)
        )
        return at, legs[at].gid_of(place), see, skip

    for name in wishes.clear:
        at, gid, see, skip = found(name)
        stays[at] = replace(stays[at], base=None if stays[at].base == gid else stays[at].base, see=see, skip=skip)
    for name in wishes.skip:
        at, gid, see, skip = found(name)
        stays[at] = replace(stays[at], see=see, skip=[*skip, gid])
    for name in wishes.see:
        at, gid, see, skip = found(name)
        stays[at] = replace(stays[at], see=[*see, gid], skip=skip)
    if wishes.base and (point := places.point_in(wishes.base)):
        km, at = min((places.km_between(point, leg.area.point), at) for at, leg in enumerate(legs))
        if km > _FURTHEST_BASE_KM:
            raise UsageError(f"That base is {km:,.0f} km from {legs[at].area.name}. Give the latitude first.")
        stays[at] = replace(stays[at], base=point)
    elif wishes.base:
        at, gid, _, _ = found(wishes.base)
        stays[at] = replace(stays[at], base=gid)
    return [leg if stay == leg.stay else leg.with_stay(stay) for leg, stay in zip(legs, stays, strict=True)]
