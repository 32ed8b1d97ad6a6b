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
from stilltrue.store.travel.trips import HexGid, LegEdit, LegKey, StoredDestination, StoredLeg, StoredTrip, TravelRowRef
from stilltrue.text.formatting import format_count, format_day
from stilltrue.text.terms import fold_text
from stilltrue.travel import advice, edit_history, places, resolved_trip
from stilltrue.travel.legs import ResolvedLeg
from stilltrue.travel.plan import traveller
from stilltrue.travel.resolved_trip import ResolvedTrip

DEFAULT_DAYS, MAX_DAYS, MAX_LEGS, MAX_PLACE_CHOICES = 3, 60, 30, 200
_MAX_BASE_KM = 100


@dataclass(frozen=True)
class PlaceChoices:
    """Each is a place's name or id. A base may be "latitude, longitude" too."""

    base: str | None = None
    see: Sequence[str] = ()
    skip: Sequence[str] = ()
    clear: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.base or self.see or self.skip or self.clear)


def plan_leg(
    fact_reader: FactReader,
    row: TravelRowRef,
    area: StoredDestination,
    start: date | None,
    days: int | None,
    name: str | None,
    wishes: PlaceChoices,
    *,
    may_replace: bool,
) -> ResolvedTrip:
    """A trip with that name gets the leg, in place of one to the same destination unless another lies between."""
    called = name or default_trip_name(area, start or _tomorrow(fact_reader))
    old = resolved_trip.match_id_or_name(resolved_trip.load_trips(fact_reader), called)
    journey = old.journey if old else StoredTrip(called, [], advice.latest_change_seq(fact_reader, [area.country]))
    legs = old.legs if old else []
    same = [leg for leg in legs if leg.row == row and not _has_leg_between(legs, leg, start)][:1]
    if same:
        stay = replace(same[0].stay, start=start or same[0].stay.start, days=days or same[0].stay.days)
    else:
        start = start or (legs[-1].stay.dates[-1] + timedelta(days=1) if legs else _tomorrow(fact_reader))
        id = edit_history.new_leg_id(journey, row.gid.hex(), start)
        stay = StoredLeg(row.gid.hex(), start, days or DEFAULT_DAYS, None, [], [], [], id)
    [leg] = _apply_place_choices(
        [ResolvedLeg(fact_reader, traveller.load_profile(fact_reader), row, area, stay)], wishes
    )
    others = [other for other in legs if other not in same]
    legs = sorted([*others, leg], key=lambda one: one.stay.start)
    for one, following in pairwise(legs):
        if one.stay.dates[-1] >= following.stay.start:
            raise UsageError(
                f"{one.area.name} lasts until {format_day(one.stay.dates[-1])}, and {following.area.name} would start "
                f"on {format_day(following.stay.start)}. Give other dates."
            )
    if legs[MAX_LEGS:]:
        raise UsageError(f"A trip has {MAX_LEGS} legs at most. Start another.")
    if old and same and not may_replace:
        _refuse_to_replace(old, same[0], stay.start, is_named_by_id=fold_text(called) == old.id)
    legs[legs.index(leg)] = leg.plan_stops({mark for other in others for mark in other.stop_dedup_keys()}, afresh=True)
    return _save_trip(
        old or ResolvedTrip(fact_reader, TravelRowRef(0, secrets.token_bytes(16), row.scope), journey),
        legs,
        afresh=[stay.key],
    )


def unique_trip_name(fact_reader: FactReader, area: StoredDestination, start: date | None) -> str:
    """For a new trip, even if another goes there on that day."""
    usual = default_trip_name(area, start or _tomorrow(fact_reader))
    taken = {fold_text(journey.name) for journey in trips.list_trips(fact_reader.tx).values()}
    return next(name for name in chain([usual], (f"{usual} ({n})" for n in count(2))) if fold_text(name) not in taken)


def change_trip(old: ResolvedTrip, wishes: PlaceChoices, without: str | None) -> ResolvedTrip:
    """Only the legs that a wish is about are planned again. With no wish, all are."""
    legs = [
        leg for leg in old.legs if not without or fold_text(without) not in (fold_text(leg.area.name), *leg.area.asked)
    ]
    if not legs:
        raise UsageError(f"{old.journey.name} has no other leg. `stilltrue forget {old.id}` erases it.")
    if without and legs == old.legs:
        names = ", ".join(leg.area.name for leg in legs)
        raise UsageError(f"{old.journey.name} has no leg {without!r}. Its legs are: {names}.")
    wished = _apply_place_choices(legs, wishes)
    for at, (was, leg) in enumerate(zip(legs, wished, strict=True)):
        if leg is was and (without or wishes):
            continue
        elsewhere = {mark for other in wished if other is not leg for mark in other.stop_dedup_keys()}
        if wishes.skip and not (wishes.see or wishes.clear) and leg.stay.base == was.stay.base:
            wished[at] = _replace_skipped_stops(old, leg, elsewhere)
        else:
            wished[at] = leg.plan_stops(elsewhere, afresh=leg is was)
    return _save_trip(old, wished, afresh=[] if without or wishes else [leg.stay.key for leg in wished])


def replace_flagged_stops(old: ResolvedTrip, place: str | None) -> ResolvedTrip:
    """A stop with no replacement is dropped."""
    flagged = [
        (leg, halt)
        for leg in old.legs
        for halt in leg.stops
        if old.stop_problem(leg, halt) or old.stop_change_notices(leg, halt)
    ]
    if place is None:
        chosen = {halt.stop.place.id for leg, halt in flagged if old.stop_problem(leg, halt)}
    elif flagged:
        chosen = {places.resolve_name([halt.stop.place for _, halt in flagged], place).id}
    else:
        raise UsageError("No stop is flagged. To leave one out, skip it.")
    if not chosen:
        return old
    used, time, fixes = old.stop_dedup_keys(), _next_time(old), {}
    legs = [replace_stops(old, leg, chosen, used) for leg in old.legs]
    for was, leg in zip(old.legs, legs, strict=True):
        left = leg.stop_dedup_keys()
        fixes[leg.stay.key] = [
            LegEdit(time, "repair", halt.visit.on[:1], day=None if halt.stop.place.id in left else halt.visit.date)
            for halt in was.stops
            if halt.stop.place.id in chosen
        ]
    return _save_trip(old, legs, fixes=fixes)


def dismiss_notices(old: ResolvedTrip) -> ResolvedTrip:
    legs, time, fixes = [], _next_time(old), {}
    for leg in old.legs:
        visits = [
            halt.visit if old.stop_problem(leg, halt) else replace(halt.visit, on=leg.supporting_fact_gids(halt.stop))
            for halt in leg.stops
        ]
        fixes[leg.stay.key] = [LegEdit(time, "dismiss", visit.on) for visit in visits if visit not in leg.stay.visits]
        legs.append(leg.with_stay(replace(leg.stay, visits=visits)))
    past = [
        edit_history.settling(
            leg, [edit for one in old.conflicts if one.leg.stay.key == leg.last.key for edit in one.lost]
        )
        for leg in old.journey.history
    ]
    told = ResolvedTrip(old.fact_reader, old.row, replace(old.journey, history=past), old.legs)
    return _save_trip(told, legs, fixes=fixes, seen=advice.latest_change_seq(old.fact_reader, old.advice_by_country))


def record_fact_uses(fact_reader: FactReader, trip: Trip, before: Iterable[Id] = ()) -> None:
    """Of the facts that a plan cites, apart from those that it cited `before` the change."""
    for name in cited_fact_ids(trip) - set(before):
        observations.add_use(
            fact_reader.tx, observations.by_number(fact_reader.tx, name.number).gid, fact_reader.tx.now
        )


def cited_fact_ids(trip: Trip) -> set[Id]:
    return {name for day in trip.days for stop in day.stops for name in stop.facts}


def default_trip_name(area: StoredDestination, start: date) -> str:
    return f"{area.name}, {format_day(start)}"


def _refuse_to_replace(old: ResolvedTrip, leg: ResolvedLeg, start: date, *, is_named_by_id: bool) -> None:
    """A name with another first day may well mean a new trip, so only an id moves a leg without asking."""
    is_edited = edit_history.is_edited(old.journey, leg.stay)
    if is_edited or (start != leg.stay.start and not is_named_by_id):
        raise TripExistsError(
            f"“{old.journey.name}” already has {format_count(leg.stay.days, 'day')} in {leg.area.name} from "
            f"{format_day(leg.stay.start)}{', which you have edited' * is_edited}.",
            old.id,
        )


def _save_trip(
    old: ResolvedTrip,
    legs: list[ResolvedLeg],
    *,
    afresh: Collection[LegKey] = (),
    fixes: Mapping[LegKey, list[LegEdit]] | None = None,
    seen: int = 0,
) -> ResolvedTrip:
    """A name that was made from its first day follows that."""
    tx = old.fact_reader.tx
    is_usual = old.legs and old.journey.name == default_trip_name(old.legs[0].area, old.legs[0].stay.start)
    name = default_trip_name(legs[0].area, legs[0].stay.start) if is_usual else old.journey.name
    journey = replace(old.journey, name=name, seen=max(old.journey.seen, seen))
    journey = edit_history.ensure_history(journey, trips.trip_seq(tx, old.row))
    journey = edit_history.record_edits(journey, [leg.stay for leg in legs], _next_time(old), afresh, fixes or {})
    return ResolvedTrip(old.fact_reader, trips.put(tx, old.row.gid, old.row.scope, journey), journey, legs)


def _next_time(old: ResolvedTrip) -> int:
    return edit_history.next_edit_time(old.journey, old.fact_reader.tx.now)


def _tomorrow(fact_reader: FactReader) -> date:
    return fact_reader.tx.clock.now().date() + timedelta(days=1)


def _has_leg_between(legs: list[ResolvedLeg], leg: ResolvedLeg, start: date | None) -> bool:
    first, last = sorted([leg.stay.start, start or leg.stay.start])
    return any(first < other.stay.start < last for other in legs)


def _replace_skipped_stops(old: ResolvedTrip, leg: ResolvedLeg, elsewhere: set[str]) -> ResolvedLeg:
    """The rest of the plan stays as the user knows it."""
    return replace_stops(
        old, leg, {place.id for place in leg.places_by_gids(leg.stay.skip)}, elsewhere | leg.stop_dedup_keys()
    )


def replace_stops(old: ResolvedTrip, leg: ResolvedLeg, ids: set[str], used: set[str]) -> ResolvedLeg:
    """One at a time, since each must fit beside the one before."""
    for visit in [halt.visit for halt in leg.stops if halt.stop.place.id in ids]:
        halt = next(halt for halt in leg.stops if halt.visit == visit)
        other = old.find_replacement_stop(leg, halt, used)
        at, visits = leg.stay.visits.index(visit), leg.stay.visits
        new = [replace(one, station=None) for one in leg.build_visits(visit.date, [other] if other else [])]
        leg = leg.with_stay(replace(leg.stay, visits=[*visits[:at], *new, *visits[at + 1 :]]))
    return leg


def _apply_place_choices(legs: list[ResolvedLeg], wishes: PlaceChoices) -> list[ResolvedLeg]:
    if len([*wishes.see, *wishes.skip, *wishes.clear]) > MAX_PLACE_CHOICES:
        raise UsageError(f"Name {MAX_PLACE_CHOICES} places at most.")
    stays = [leg.stay for leg in legs]

    def found(name: str) -> tuple[int, HexGid, list[HexGid], list[HexGid]]:
        """Its leg, its id, and that leg's lists without it."""
        listed = [{one.id: one for one in leg.places_by_gids([*leg.stay.see, *leg.stay.skip])} for leg in legs]
        known = [
            own | {halt.stop.place.id: halt.stop.place for halt in leg.stops}
            for leg, own in zip(legs, listed, strict=True)
        ]
        every = {key: one for leg, own in zip(legs, known, strict=True) for key, one in (own | leg.all_places).items()}
        place = places.resolve_name(every.values(), name, {key for own in known for key in own})
        at = max(range(len(legs)), key=lambda at: (place.id in known[at], place.id in legs[at].all_places))
        see, skip = (
            [gid for gid in gids if (fact := legs[at].fact_by_gid(gid)) and fact.slot.subject != place.id]
            for gids in (stays[at].see, stays[at].skip)
        )
        return at, legs[at].place_gid(place), see, skip

    for name in wishes.clear:
        at, gid, see, skip = found(name)
        stays[at] = replace(stays[at], base=None if stays[at].base == gid else stays[at].base, see=see, skip=skip)
    for name in wishes.skip:
        at, gid, see, skip = found(name)
        stays[at] = replace(stays[at], see=see, skip=[*skip, gid])
    for name in wishes.see:
        at, gid, see, skip = found(name)
        stays[at] = replace(stays[at], see=[*see, gid], skip=skip)
    if wishes.base and (point := places.parse_coordinates(wishes.base)):
        km, at = min((places.km_between(point, leg.area.point), at) for at, leg in enumerate(legs))
        if km > _MAX_BASE_KM:
            raise UsageError(f"That base is {km:,.0f} km from {legs[at].area.name}. Give the latitude first.")
        stays[at] = replace(stays[at], base=point)
    elif wishes.base:
        at, gid, _, _ = found(wishes.base)
        stays[at] = replace(stays[at], base=gid)
    return [leg if stay == leg.stay else leg.with_stay(stay) for leg, stay in zip(legs, stays, strict=True)]
