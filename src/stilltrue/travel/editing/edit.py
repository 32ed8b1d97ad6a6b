"""Create and change trips. Each change is planned, stored and counted as a use of its facts in one transaction."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import chain, count, pairwise

from stilltrue.errors import UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id
from stilltrue.results.trips import Trip
from stilltrue.store.facts import observations
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import HexGid, LegEdit, LegKey, StoredDestination, StoredLeg, StoredTrip, TravelRowRef
from stilltrue.text.formatting import format_count, format_day
from stilltrue.text.terms import fold_text
from stilltrue.travel import advice, places, resolved_trip
from stilltrue.travel.editing import edit_history
from stilltrue.travel.errors import TripExistsError
from stilltrue.travel.legs import ResolvedLeg, stop_keys
from stilltrue.travel.messages import trip_message
from stilltrue.travel.places import Place
from stilltrue.travel.resolved_trip import ResolvedTrip

DEFAULT_DAYS, MAX_DAYS, MAX_LEGS, MAX_PLACE_CHOICES = 3, 60, 30, 200
_MAX_BASE_KM = 100


@dataclass(frozen=True)
class PlaceChoices:
    """Places that the user chose, by name or id. `base`, where they stay, may also be "latitude, longitude"."""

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
    """Plan a leg of the named trip. It replaces a leg to that destination, unless another leg lies between the two."""
    name = name or default_trip_name(destination, start or _tomorrow(reader))
    old = resolved_trip.match_id_or_name(resolved_trip.load_trips(reader), name)
    if old is None:
        stored = StoredTrip(name, [], advice.latest_change_seq(reader, [destination.country]))
        old = ResolvedTrip(reader, TravelRowRef(0, secrets.token_bytes(16), row.scope), stored)
    replaced = next((leg for leg in old.legs if leg.row == row and not _has_leg_between(old.legs, leg, start)), None)
    if replaced:
        stay = replace(replaced.stay, start=start or replaced.stay.start, days=days or replaced.stay.days)
    else:
        start = start or (old.dates[-1] + timedelta(days=1) if old.legs else _tomorrow(reader))
        id = edit_history.new_leg_id(old.stored, row.gid.hex(), start)
        stay = StoredLeg(row.gid.hex(), start, days or DEFAULT_DAYS, None, [], [], [], id)
    [leg] = _apply_place_choices([ResolvedLeg(reader, old.traveller, row, destination, stay)], choices)
    others = [other for other in old.legs if other is not replaced]
    legs = sorted([*others, leg], key=lambda leg: leg.stay.start)
    _validate_legs(legs)
    if replaced and not may_replace:
        _refuse_to_replace(old, replaced, stay.start, is_named_by_id=fold_text(name) == old.id)
    legs[legs.index(leg)] = leg.plan_stops(stop_keys(others), from_scratch=True)
    return _save_trip(old, legs, from_scratch=[stay.key])


def _validate_legs(legs: list[ResolvedLeg]) -> None:
    for leg, following in pairwise(legs):
        if leg.stay.dates[-1] >= following.stay.start:
            raise UsageError(
                f"{leg.name} lasts until {format_day(leg.stay.dates[-1])}, and {following.name} would start "
                f"on {format_day(following.stay.start)}. Give other dates."
            )
    if len(legs) > MAX_LEGS:
        raise UsageError(f"A trip has {MAX_LEGS} legs at most. Start another.")


def unique_trip_name(reader: FactReader, destination: StoredDestination, start: date | None) -> str:
    """Return a name for a new trip, numbered if another trip goes there on that day."""
    usual = default_trip_name(destination, start or _tomorrow(reader))
    taken = {fold_text(stored.name) for stored in trips.list_trips(reader.tx).values()}
    return next(name for name in chain([usual], (f"{usual} ({n})" for n in count(2))) if fold_text(name) not in taken)


def change_trip(old: ResolvedTrip, choices: PlaceChoices, without: str | None) -> ResolvedTrip:
    """Apply the choices and drop the leg `without`. Plan the affected legs again, or all if nothing was asked."""
    legs = _drop_leg(old, without) if without else old.legs
    new_legs = _apply_place_choices(legs, choices)
    is_replan = not (without or choices)
    for index, (old_leg, leg) in enumerate(zip(legs, new_legs, strict=True)):
        if leg is old_leg and not is_replan:
            continue
        elsewhere = stop_keys(other for other in new_legs if other is not leg)
        if choices.skip and not (choices.see or choices.clear) and leg.stay.base == old_leg.stay.base:
            # Replace only the skipped stops, so that the rest of the plan stays as the user knows it.
            skipped = {place.id for place in leg.places_by_gids(leg.stay.skip)}
            new_legs[index] = replace_stops(leg, skipped, elsewhere | stop_keys([leg]))
        else:
            new_legs[index] = leg.plan_stops(elsewhere, from_scratch=leg is old_leg)
    return _save_trip(old, new_legs, from_scratch=[leg.stay.key for leg in new_legs] if is_replan else [])


def _drop_leg(trip: ResolvedTrip, name: str) -> list[ResolvedLeg]:
    legs = [leg for leg in trip.legs if not leg.is_named(name)]
    if not legs:
        raise UsageError(trip_message("last_leg", name=trip.stored.name, trip=trip.id))
    if legs == trip.legs:
        names = ", ".join(leg.name for leg in legs)
        raise UsageError(f"{trip.stored.name} has no leg {name!r}. Its legs are: {names}.")
    return legs


def replace_flagged_stops(old: ResolvedTrip, place: str | None) -> ResolvedTrip:
    """Replace the stop at `place`, or every stop that no longer works. A stop with no replacement is dropped."""
    stops = [(leg, stop) for leg in old.legs for stop in leg.stops]
    flagged = [(leg, stop) for leg, stop in stops if leg.stop_problem(stop) or old.stop_change_notices(leg, stop)]
    if place is None:
        chosen = {stop.place.id for leg, stop in flagged if leg.stop_problem(stop)}
    elif flagged:
        chosen = {places.resolve_name([stop.place for _, stop in flagged], place).id}
    else:
        raise UsageError("No stop is flagged. To leave one out, skip it.")
    if not chosen:
        return old
    used, time, fixes = stop_keys(old.legs), _next_time(old), {}
    legs = [replace_stops(leg, chosen, used) for leg in old.legs]
    for old_leg, leg in zip(old.legs, legs, strict=True):
        kept = stop_keys([leg])
        fixes[leg.stay.key] = [
            LegEdit(time, "repair", stop.visit.on[:1], day=None if stop.place.id in kept else stop.visit.date)
            for stop in old_leg.stops
            if stop.place.id in chosen
        ]
    return _save_trip(old, legs, fixes=fixes)


def dismiss_notices(old: ResolvedTrip) -> ResolvedTrip:
    legs, time, fixes = [], _next_time(old), {}
    for leg in old.legs:
        visits = [
            stop.visit if leg.stop_problem(stop) else replace(stop.visit, on=leg.supporting_fact_gids(stop.scheduled))
            for stop in leg.stops
        ]
        fixes[leg.stay.key] = [LegEdit(time, "dismiss", visit.on) for visit in visits if visit not in leg.stay.visits]
        legs.append(leg.with_stay(replace(leg.stay, visits=visits)))
    history = []
    for past in old.stored.history:
        lost = [edit for conflict in old.conflicts if conflict.leg.stay.key == past.last.key for edit in conflict.lost]
        history.append(edit_history.mark_settled(past, lost))
    settled = ResolvedTrip(old.reader, old.row, replace(old.stored, history=history), old.legs)
    return _save_trip(settled, legs, fixes=fixes, seen=advice.latest_change_seq(old.reader, old.advice_by_country))


def record_fact_uses(reader: FactReader, trip: Trip, before: Iterable[Id] = ()) -> None:
    """Count a use of each fact that the plan cites and did not cite `before` the change."""
    for id in cited_fact_ids(trip) - set(before):
        observations.add_use(reader.tx, observations.by_number(reader.tx, id.number).gid, reader.tx.now)


def cited_fact_ids(trip: Trip) -> set[Id]:
    return {id for day in trip.days for stop in day.stops for id in stop.facts}


def default_trip_name(destination: StoredDestination, start: date) -> str:
    return f"{destination.name}, {format_day(start)}"


def _refuse_to_replace(old: ResolvedTrip, leg: ResolvedLeg, start: date, *, is_named_by_id: bool) -> None:
    """Protect an edited leg. A name with a new first day may mean a new trip, so only an id moves a leg unasked."""
    is_edited = edit_history.is_edited(old.stored, leg.stay)
    if is_edited or (start != leg.stay.start and not is_named_by_id):
        days = f"{format_count(leg.stay.days, 'day')} in {leg.name} from {format_day(leg.stay.start)}"
        edited = ", which you have edited" if is_edited else ""
        raise TripExistsError(f"“{old.stored.name}” already has {days}{edited}.", old.id)


def _save_trip(
    old: ResolvedTrip,
    legs: list[ResolvedLeg],
    *,
    from_scratch: Collection[LegKey] = (),
    fixes: Mapping[LegKey, list[LegEdit]] | None = None,
    seen: int = 0,
) -> ResolvedTrip:
    """Store the legs and record the edits. A default name follows the trip's new first day."""
    tx = old.reader.tx
    name = old.stored.name
    if old.legs and name == default_trip_name(old.legs[0].destination, old.legs[0].stay.start):
        name = default_trip_name(legs[0].destination, legs[0].stay.start)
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


def replace_stops(leg: ResolvedLeg, ids: set[str], used: set[str]) -> ResolvedLeg:
    """Replace the stops at the places `ids` one at a time, since each must fit beside the previous replacement."""
    for visit in [stop.visit for stop in leg.stops if stop.place.id in ids]:
        stop = next(stop for stop in leg.stops if stop.visit == visit)
        other = leg.find_replacement_stop(stop, used)
        index, visits = leg.stay.visits.index(visit), leg.stay.visits
        new = [replace(added, station=None) for added in leg.build_visits(visit.date, [other] if other else [])]
        leg = leg.with_stay(replace(leg.stay, visits=[*visits[:index], *new, *visits[index + 1 :]]))
    return leg


def _apply_place_choices(legs: list[ResolvedLeg], choices: PlaceChoices) -> list[ResolvedLeg]:
    if len([*choices.see, *choices.skip, *choices.clear]) > MAX_PLACE_CHOICES:
        raise UsageError(f"Name {MAX_PLACE_CHOICES} places at most.")
    stays = [leg.stay for leg in legs]

    def locate(name: str) -> tuple[int, HexGid, list[HexGid], list[HexGid]]:
        """Return the place's leg index and gid, and that leg's `see` and `skip` lists without the place."""
        planned = [leg.planned_and_chosen_places() for leg in legs]
        candidates: dict[str, Place] = {}
        for leg, leg_places in zip(legs, planned, strict=True):
            candidates |= leg_places | leg.all_places
        place = places.resolve_name(candidates.values(), name, set(chain(*planned)))
        index = max(range(len(legs)), key=lambda i: (place.id in planned[i], place.id in legs[i].all_places))
        see, skip = (
            [gid for gid in gids if (fact := legs[index].fact_by_gid(gid)) and fact.slot.subject != place.id]
            for gids in (stays[index].see, stays[index].skip)
        )
        return index, legs[index].place_gid(place), see, skip

    for name in choices.clear:
        index, gid, see, skip = locate(name)
        base = None if stays[index].base == gid else stays[index].base
        stays[index] = replace(stays[index], base=base, see=see, skip=skip)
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
