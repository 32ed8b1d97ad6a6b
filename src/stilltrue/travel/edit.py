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
    reader: FactReader,
    row: TravelRowRef,
    destination: StoredDestination,
    start: date | None,
    days: int | None,
    name: str | None,
    choices: PlaceChoices,
    *,
    may_replace: bool,
) -> ResolvedTrip:
    """A trip with that name gets the leg, in place of one to the same destination unless another lies between."""
    called = name or default_trip_name(destination, start or _tomorrow(reader))
    old = resolved_trip.match_id_or_name(resolved_trip.load_trips(reader), called)
    stored = old.stored if old else StoredTrip(called, [], advice.latest_change_seq(reader, [destination.country]))
    legs = old.legs if old else []
    same = [leg for leg in legs if leg.row == row and not _has_leg_between(legs, leg, start)][:1]
    if same:
        stay = replace(same[0].stay, start=start or same[0].stay.start, days=days or same[0].stay.days)
    else:
        start = start or (legs[-1].stay.dates[-1] + timedelta(days=1) if legs else _tomorrow(reader))
        id = edit_history.new_leg_id(stored, row.gid.hex(), start)
        stay = StoredLeg(row.gid.hex(), start, days or DEFAULT_DAYS, None, [], [], [], id)
    [leg] = _apply_place_choices([ResolvedLeg(reader, traveller.load_profile(reader), row, destination, stay)], choices)
    others = [other for other in legs if other not in same]
    legs = sorted([*others, leg], key=lambda one: one.stay.start)
    for one, following in pairwise(legs):
        if one.stay.dates[-1] >= following.stay.start:
            raise UsageError(
                f"{one.destination.name} lasts until {format_day(one.stay.dates[-1])}, and {following.destination.name} would start "
                f"on {format_day(following.stay.start)}. Give other dates."
            )
    if legs[MAX_LEGS:]:
        raise UsageError(f"A trip has {MAX_LEGS} legs at most. Start another.")
    if old and same and not may_replace:
        _refuse_to_replace(old, same[0], stay.start, is_named_by_id=fold_text(called) == old.id)
    legs[legs.index(leg)] = leg.plan_stops(
        {key for other in others for key in other.stop_dedup_keys()}, from_scratch=True
    )
    return _save_trip(
        old or ResolvedTrip(reader, TravelRowRef(0, secrets.token_bytes(16), row.scope), stored),
        legs,
        from_scratch=[stay.key],
    )


def unique_trip_name(reader: FactReader, destination: StoredDestination, start: date | None) -> str:
    """For a new trip, even if another goes there on that day."""
    usual = default_trip_name(destination, start or _tomorrow(reader))
    taken = {fold_text(stored.name) for stored in trips.list_trips(reader.tx).values()}
    return next(name for name in chain([usual], (f"{usual} ({n})" for n in count(2))) if fold_text(name) not in taken)


def change_trip(old: ResolvedTrip, choices: PlaceChoices, without: str | None) -> ResolvedTrip:
    """Only the legs that a wish is about are planned again. With no wish, all are."""
    legs = [
        leg
        for leg in old.legs
        if not without or fold_text(without) not in (fold_text(leg.destination.name), *leg.destination.asked)
    ]
    if not legs:
        raise UsageError(f"{old.stored.name} has no other leg. `stilltrue forget {old.id}` erases it.")
    if without and legs == old.legs:
        names = ", ".join(leg.destination.name for leg in legs)
        raise UsageError(f"{old.stored.name} has no leg {without!r}. Its legs are: {names}.")
    wished = _apply_place_choices(legs, choices)
    for at, (was, leg) in enumerate(zip(legs, wished, strict=True)):
        if leg is was and (without or choices):
            continue
        elsewhere = {key for other in wished if other is not leg for key in other.stop_dedup_keys()}
        if choices.skip and not (choices.see or choices.clear) and leg.stay.base == was.stay.base:
            wished[at] = _replace_skipped_stops(old, leg, elsewhere)
        else:
            wished[at] = leg.plan_stops(elsewhere, from_scratch=leg is was)
    return _save_trip(old, wished, from_scratch=[] if without or choices else [leg.stay.key for leg in wished])


def replace_flagged_stops(old: ResolvedTrip, place: str | None) -> ResolvedTrip:
    """A stop with no replacement is dropped."""
    flagged = [
        (leg, stop)
        for leg in old.legs
        for stop in leg.stops
        if old.stop_problem(leg, stop) or old.stop_change_notices(leg, stop)
    ]
    if place is None:
        chosen = {stop.scheduled.place.id for leg, stop in flagged if old.stop_problem(leg, stop)}
    elif flagged:
        chosen = {places.resolve_name([stop.scheduled.place for _, stop in flagged], place).id}
    else:
        raise UsageError("No stop is flagged. To leave one out, skip it.")
    if not chosen:
        return old
    used, time, fixes = old.stop_dedup_keys(), _next_time(old), {}
    legs = [replace_stops(old, leg, chosen, used) for leg in old.legs]
    for old_leg, leg in zip(old.legs, legs, strict=True):
        kept = leg.stop_dedup_keys()
        fixes[leg.stay.key] = [
            LegEdit(time, "repair", stop.visit.on[:1], day=None if stop.scheduled.place.id in kept else stop.visit.date)
            for stop in old_leg.stops
            if stop.scheduled.place.id in chosen
        ]
    return _save_trip(old, legs, fixes=fixes)


def dismiss_notices(old: ResolvedTrip) -> ResolvedTrip:
    legs, time, fixes = [], _next_time(old), {}
    for leg in old.legs:
        visits = [
            stop.visit
            if old.stop_problem(leg, stop)
            else replace(stop.visit, on=leg.supporting_fact_gids(stop.scheduled))
            for stop in leg.stops
        ]
        fixes[leg.stay.key] = [LegEdit(time, "dismiss", visit.on) for visit in visits if visit not in leg.stay.visits]
        legs.append(leg.with_stay(replace(leg.stay, visits=visits)))
    past = [
        edit_history.mark_settled(
            leg, [edit for one in old.conflicts if one.leg.stay.key == leg.last.key for edit in one.lost]
        )
        for leg in old.stored.history
    ]
    settled = ResolvedTrip(old.reader, old.row, replace(old.stored, history=past), old.legs)
    return _save_trip(settled, legs, fixes=fixes, seen=advice.latest_change_seq(old.reader, old.advice_by_country))


def record_fact_uses(reader: FactReader, trip: Trip, before: Iterable[Id] = ()) -> None:
    """Of the facts that a plan cites, apart from those that it cited `before` the change."""
    for name in cited_fact_ids(trip) - set(before):
        observations.add_use(reader.tx, observations.by_number(reader.tx, name.number).gid, reader.tx.now)


def cited_fact_ids(trip: Trip) -> set[Id]:
    return {id for day in trip.days for stop in day.stops for id in stop.facts}


def default_trip_name(destination: StoredDestination, start: date) -> str:
    return f"{destination.name}, {format_day(start)}"


def _refuse_to_replace(old: ResolvedTrip, leg: ResolvedLeg, start: date, *, is_named_by_id: bool) -> None:
    """A name with another first day may well mean a new trip, so only an id moves a leg without asking."""
    is_edited = edit_history.is_edited(old.stored, leg.stay)
    if is_edited or (start != leg.stay.start and not is_named_by_id):
        raise TripExistsError(
            f"{old.id}, “{old.stored.name}”, already has {format_count(leg.stay.days, 'day')} in {leg.destination.name} from "
            f"{format_day(leg.stay.start)}{', which you have edited' * is_edited}.",
            old.id,
        )


def _save_trip(
    old: ResolvedTrip,
    legs: list[ResolvedLeg],
    *,
    from_scratch: Collection[LegKey] = (),
    fixes: Mapping[LegKey, list[LegEdit]] | None = None,
    seen: int = 0,
) -> ResolvedTrip:
    """A name that was made from its first day follows that."""
    tx = old.reader.tx
    has_default_name = old.legs and old.stored.name == default_trip_name(
        old.legs[0].destination, old.legs[0].stay.start
    )
    name = default_trip_name(legs[0].destination, legs[0].stay.start) if has_default_name else old.stored.name
    stored = replace(old.stored, name=name, seen=max(old.stored.seen, seen))
    stored = edit_history.ensure_history(stored, trips.trip_seq(tx, old.row))
    stored = edit_history.record_edits(stored, [leg.stay for leg in legs], _next_time(old), from_scratch, fixes or {})
    return ResolvedTrip(old.reader, trips.put(tx, old.row.gid, old.row.scope, stored), stored, legs)


def _next_time(old: ResolvedTrip) -> int:
    return edit_history.next_edit_time(old.stored, old.reader.tx.now)


def _tomorrow(reader: FactReader) -> date:
    return reader.tx.clock.now().date() + timedelta(days=1)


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
    for visit in [stop.visit for stop in leg.stops if stop.scheduled.place.id in ids]:
        stop = next(stop for stop in leg.stops if stop.visit == visit)
        other = old.find_replacement_stop(leg, stop, used)
        index, visits = leg.stay.visits.index(visit), leg.stay.visits
        new = [replace(added, station=None) for added in leg.build_visits(visit.date, [other] if other else [])]
        leg = leg.with_stay(replace(leg.stay, visits=[*visits[:index], *new, *visits[index + 1 :]]))
    return leg


def _apply_place_choices(legs: list[ResolvedLeg], choices: PlaceChoices) -> list[ResolvedLeg]:
    if len([*choices.see, *choices.skip, *choices.clear]) > MAX_PLACE_CHOICES:
        raise UsageError(f"Name {MAX_PLACE_CHOICES} places at most.")
    stays = [leg.stay for leg in legs]

    def locate(name: str) -> tuple[int, HexGid, list[HexGid], list[HexGid]]:
        """Its leg, its id, and that leg's lists without it."""
        listed = [{one.id: one for one in leg.places_by_gids([*leg.stay.see, *leg.stay.skip])} for leg in legs]
        facts = [
            own | {stop.scheduled.place.id: stop.scheduled.place for stop in leg.stops}
            for leg, own in zip(legs, listed, strict=True)
        ]
        all_trips = {
            key: one for leg, own in zip(legs, facts, strict=True) for key, one in (own | leg.all_places).items()
        }
        place = places.resolve_name(all_trips.values(), name, {key for own in facts for key in own})
        index = max(range(len(legs)), key=lambda index: (place.id in facts[index], place.id in legs[index].all_places))
        see, skip = (
            [gid for gid in gids if (fact := legs[index].fact_by_gid(gid)) and fact.slot.subject != place.id]
            for gids in (stays[index].see, stays[index].skip)
        )
        return index, legs[index].place_gid(place), see, skip

    for name in choices.clear:
        index, gid, see, skip = locate(name)
        stays[index] = replace(
            stays[index], base=None if stays[index].base == gid else stays[index].base, see=see, skip=skip
        )
    for name in choices.skip:
        index, gid, see, skip = locate(name)
        stays[index] = replace(stays[index], see=see, skip=[*skip, gid])
    for name in choices.see:
        index, gid, see, skip = locate(name)
        stays[index] = replace(stays[index], see=[*see, gid], skip=skip)
    if choices.base and (point := places.parse_coordinates(choices.base)):
        km, index = min((places.km_between(point, leg.destination.point), index) for index, leg in enumerate(legs))
        if km > _MAX_BASE_KM:
            raise UsageError(f"That base is {km:,.0f} km from {legs[index].destination.name}. Give the latitude first.")
        stays[index] = replace(stays[index], base=point)
    elif choices.base:
        index, gid, _, _ = locate(choices.base)
        stays[index] = replace(stays[index], base=gid)
    return [leg if stay == leg.stay else leg.with_stay(stay) for leg, stay in zip(legs, stays, strict=True)]
