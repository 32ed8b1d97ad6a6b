"""Merge two versions of a trip. Each leg keeps one device's stops, and replays the other devices' edits."""

from dataclasses import replace
from datetime import timedelta

from stilltrue.facts.reader import FactReader
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import HexGid, LegEdit, LegHistory, StoredLeg, StoredTrip, TravelRowRef, TripVersion
from stilltrue.travel.editing import edit, edit_history
from stilltrue.travel.legs import ResolvedLeg, stop_keys
from stilltrue.travel.resolved_trip import ResolvedTrip


def merge_versions(
    reader: FactReader, row: TravelRowRef, newer: TripVersion, older: TripVersion, are_concurrent: bool
) -> StoredTrip:
    """`newer` is the version that last-write-wins would keep. It is unchanged if it has all of `older`'s edits."""
    first, second = (edit_history.ensure_history(*version) for version in (newer, older))
    if not are_concurrent:
        # A version from 0.1.0 has no history to compare, so its sequence number says whether it has been replaced.
        if not older.journey.history and (not newer.journey.history or older.seq <= first.inherited):
            return newer.journey
        if not newer.journey.history and newer.seq <= second.inherited:
            return older.journey
    legs = edit_history.merge_histories(first.history, second.history)
    merged = next((version for version in (first, second) if version.history == legs), None)
    if merged is None:
        stays = _replay_edits(ResolvedTrip(reader, row, replace(first, stays=_assign_dates(legs), history=legs)))
        merged = replace(first, name=_merged_name(reader, [first, second], stays), stays=stays, history=legs)
    return replace(merged, seen=max(first.seen, second.seen), inherited=max(first.inherited, second.inherited))


def _assign_dates(legs: list[LegHistory]) -> list[StoredLeg]:
    """Put the legs in order. A leg that would overlap the one before it starts later, and keeps its length."""
    stays: list[StoredLeg] = []
    for leg in sorted(edit_history.surviving_legs(legs), key=edit_history.requested_start_date):
        start, length = edit_history.requested_start_date(leg), edit_history.last_edit(leg.all_edits, "days")
        start = max(start, stays[-1].dates[-1] + timedelta(days=1)) if stays else start
        stays.append(replace(leg.last, start=start, days=(length and length.days) or leg.last.days))
    return stays


def _replay_edits(trip: ResolvedTrip) -> list[StoredLeg]:
    histories, legs = {leg.last.key: leg for leg in trip.stored.history}, list(trip.legs)
    for index, leg in enumerate(legs):
        earlier, later = stop_keys(legs[:index]), stop_keys(legs[index + 1 :])
        legs[index] = _apply_edits(trip, leg, histories[leg.stay.key], earlier, earlier | later)
    return [leg.stay for leg in legs]


def _apply_edits(
    trip: ResolvedTrip, leg: ResolvedLeg, history: LegHistory, earlier: set[str], elsewhere: set[str]
) -> ResolvedLeg:
    """`earlier` has the dedup keys of the stops in earlier legs, and `elsewhere` those in all other legs."""
    if history.pending:
        leg = leg.with_stay(_apply_place_choices(leg, history.all_edits))
    if _needs_planning(leg, history.last):
        leg = leg.plan_stops(elsewhere, from_scratch=False)
    repairs, dismissals = (_latest_edit_by_place(leg, history.pending, kind) for kind in ("repair", "dismiss"))
    to_replace = _place_ids(leg, leg.stay.skip) | {stop.place.id for stop in leg.stops if stop.place.id in earlier}
    must_see, repaired = _place_ids(leg, leg.stay.see), set()
    for stop in leg.stops:
        place = stop.place
        if (repair := repairs.get(place.id)) is None:
            continue
        if leg.stop_problem(stop) or (
            place.id not in must_see and (trip.stop_change_notices(leg, stop) or repair.day == stop.visit.date)
        ):
            to_replace.add(place.id)
            repaired.update(place.dedup_keys)
    leg = edit.replace_stops(leg, to_replace, elsewhere | stop_keys([leg]) | repaired)
    seen = {
        stop.visit.on[0]: dismissals[stop.place.id].gids
        for stop in leg.stops
        if stop.place.id in dismissals and trip.stop_change_notices(leg, stop) and not leg.stop_problem(stop)
    }
    visits = [replace(visit, on=seen.get(visit.on[0], visit.on)) for visit in leg.stay.visits]
    return leg.with_stay(replace(leg.stay, visits=visits))


def _apply_place_choices(leg: ResolvedLeg, edits: list[LegEdit]) -> StoredLeg:
    choices = _latest_edit_by_place(leg, edits, *edit_history.PLACE_CHOICE_KINDS).values()
    base = edit_history.last_edit(edits, "base")
    see, skip = ([edit.gids[0] for edit in choices if edit.kind == kind] for kind in ("see", "skip"))
    return replace(leg.stay, base=(base.gids[0] if base.gids else base.point) if base else None, see=see, skip=skip)


def _needs_planning(leg: ResolvedLeg, last: StoredLeg) -> bool:
    """Return whether the leg must be planned again. An added skip only replaces its stop, as on a single device."""
    stay = leg.stay
    return (
        (stay.start, stay.days, stay.base) != (last.start, last.days, last.base)
        or _place_ids(leg, stay.see) != _place_ids(leg, last.see) - _place_ids(leg, stay.skip)
        or not _place_ids(leg, last.skip) <= _place_ids(leg, stay.skip)
    )


def _latest_edit_by_place(leg: ResolvedLeg, edits: list[LegEdit], *kinds: str) -> dict[str, LegEdit]:
    ordered = sorted((edit for edit in edits if edit.kind in kinds), key=edit_history.edit_sort_key)
    return {_place_id(leg, edit.gids[0]): edit for edit in ordered}


def _place_ids(leg: ResolvedLeg, gids: list[HexGid]) -> set[str]:
    return {_place_id(leg, gid) for gid in gids}


def _place_id(leg: ResolvedLeg, gid: HexGid) -> str:
    """Two devices may hold different observations of one place, as when it has moved on the map. Its id is the same."""
    return fact.slot.subject if (fact := leg.fact_by_gid(gid)) else gid


def _merged_name(reader: FactReader, versions: list[StoredTrip], stays: list[StoredLeg]) -> str:
    """Keep a name that the user gave. A default name follows the trip's first day."""

    def default_name(stays: list[StoredLeg]) -> str | None:
        legs = trips.legs_with_destinations(reader.tx, stays)
        return edit.default_trip_name(legs[0][1], legs[0][2].start) if legs else None

    custom = [version.name for version in versions if version.name != default_name(version.stays)]
    return max(custom) if custom else default_name(stays) or versions[0].name
