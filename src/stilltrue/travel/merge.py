"""Merges two versions of a trip. Each leg keeps one device's stops, and gets the other devices' edits."""

from dataclasses import replace
from datetime import timedelta

from stilltrue.facts.reader import FactReader
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Edit, Gid, Journey, LegHistory, Row, Stay, TripVersion
from stilltrue.travel import edit, edit_history
from stilltrue.travel.legs import Leg
from stilltrue.travel.review import Review


def merged(fact_reader: FactReader, row: Row, newer: TripVersion, older: TripVersion, are_concurrent: bool) -> Journey:
    """`newer` is the one that last-write-wins would keep. It is returned as it is if it has all of `older`'s edits."""
    first, second = (edit_history.with_history(*version) for version in (newer, older))
    if not are_concurrent:
        # A version from 0.1.0 has no history to compare, so its sequence number says whether it has been replaced.
        if not older.journey.history and (not newer.journey.history or older.seq <= first.inherited):
            return newer.journey
        if not newer.journey.history and newer.seq <= second.inherited:
            return older.journey
    legs = edit_history.joined(first.history, second.history)
    whole = next((one for one in (first, second) if one.history == legs), None)
    if whole is None:
        stays = _replayed(Review(fact_reader, row, replace(first, stays=_dated(legs), history=legs)))
        whole = replace(first, name=_name(fact_reader, [first, second], stays), stays=stays, history=legs)
    return replace(whole, seen=max(first.seen, second.seen), inherited=max(first.inherited, second.inherited))


def _dated(legs: list[LegHistory]) -> list[Stay]:
    """In order. A leg that would overlap the one before it starts later, and keeps its length."""
    stays: list[Stay] = []
    for leg in sorted(edit_history.remaining(legs), key=edit_history.asked_start):
        start, length = edit_history.asked_start(leg), edit_history.last_edit(leg.all_edits, "days")
        start = max(start, stays[-1].dates[-1] + timedelta(days=1)) if stays else start
        stays.append(replace(leg.last, start=start, days=(length and length.days) or leg.last.days))
    return stays


def _replayed(trip: Review) -> list[Stay]:
    histories, legs = {leg.last.key: leg for leg in trip.journey.history}, list(trip.legs)
    for at, leg in enumerate(legs):
        earlier, later = ({mark for other in part for mark in other.marks()} for part in (legs[:at], legs[at + 1 :]))
        legs[at] = _with_edits(trip, leg, histories[leg.stay.key], earlier, earlier | later)
    return [leg.stay for leg in legs]


def _with_edits(trip: Review, leg: Leg, past: LegHistory, earlier: set[str], elsewhere: set[str]) -> Leg:
    """`earlier` has the marks of the stops of the legs before this one, and `elsewhere` those of all other legs."""
    if past.pending:
        leg = leg.with_stay(_with_wishes(leg, past.all_edits))
    if _needs_planning(leg, past.last):
        leg = leg.planned(elsewhere, afresh=False)
    repairs, dismissals = (_by_place(leg, past.pending, kind) for kind in ("repair", "dismiss"))
    going = _places(leg, leg.stay.skip) | {halt.stop.place.id for halt in leg.halts if halt.stop.place.id in earlier}
    wanted, repaired = _places(leg, leg.stay.see), set()
    for halt in leg.halts:
        place = halt.stop.place
        if (repair := repairs.get(place.id)) and (
            trip.problem(leg, halt)
            or (place.id not in wanted and (trip.changes(leg, halt) or repair.day == halt.visit.date))
        ):
            going.add(place.id)
            repaired.update(place.marks)
    leg = edit.with_replacements(trip, leg, going, elsewhere | leg.marks() | repaired)
    seen = {
        halt.visit.on[0]: dismissals[halt.stop.place.id].gids
        for halt in leg.halts
        if halt.stop.place.id in dismissals and trip.changes(leg, halt) and not trip.problem(leg, halt)
    }
    visits = [replace(visit, on=seen.get(visit.on[0], visit.on)) for visit in leg.stay.visits]
    return leg.with_stay(replace(leg.stay, visits=visits))


def _with_wishes(leg: Leg, edits: list[Edit]) -> Stay:
    wishes, base = _by_place(leg, edits, *edit_history.WISHES).values(), edit_history.last_edit(edits, "base")
    see, skip = ([edit.gids[0] for edit in wishes if edit.kind == kind] for kind in ("see", "skip"))
    return replace(leg.stay, base=(base.gids[0] if base.gids else base.point) if base else None, see=see, skip=skip)


def _needs_planning(leg: Leg, last: Stay) -> bool:
    """A further skip only replaces its stop, as it does on one device."""
    stay = leg.stay
    return (
        (stay.start, stay.days, stay.base) != (last.start, last.days, last.base)
        or _places(leg, stay.see) != _places(leg, last.see) - _places(leg, stay.skip)
        or not _places(leg, last.skip) <= _places(leg, stay.skip)
    )


def _by_place(leg: Leg, edits: list[Edit], *kinds: str) -> dict[str, Edit]:
    """The latest edit of each place."""
    ordered = sorted((edit for edit in edits if edit.kind in kinds), key=edit_history.edit_order)
    return {_place(leg, edit.gids[0]): edit for edit in ordered}


def _places(leg: Leg, gids: list[Gid]) -> set[str]:
    return {_place(leg, gid) for gid in gids}


def _place(leg: Leg, gid: Gid) -> str:
    """Two devices may know one place by different observations, as when it has moved on the map."""
    return fact.slot.subject if (fact := leg.fact(gid)) else gid


def _name(fact_reader: FactReader, versions: list[Journey], stays: list[Stay]) -> str:
    """A name that the user gave stays. One that was made from the first day follows that day."""

    def usual(stays: list[Stay]) -> str | None:
        return next((edit.usual_name(area, stay.start) for _, area, stay in trips.located(fact_reader.tx, stays)), None)

    given = [one.name for one in versions if one.name != usual(one.stays)]
    return max(given) if given else usual(stays) or versions[0].name
