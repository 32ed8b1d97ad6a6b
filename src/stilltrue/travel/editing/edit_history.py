"""Record each edit to a trip's legs, and merge the histories of two devices. Uses no database and no clock."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from stilltrue.store.travel.trips import EditKind, HexGid, LegEdit, LegHistory, LegKey, StoredLeg, StoredTrip

PLACE_CHOICE_KINDS: tuple[EditKind, ...] = ("see", "skip", "clear")
CHOICES: tuple[EditKind, ...] = ("start", "days", "base", *PLACE_CHOICE_KINDS)
"""The kinds of edit on which two devices can disagree."""
_REPLANNING_KINDS = ("start", "days", "base", "see", "clear")


def new_leg_id(trip: StoredTrip, destination: HexGid, start: date) -> str:
    """Derive an id from the date, so that two devices adding the same leg agree. Never reuse a dropped leg's id."""
    taken = {stay.key for stay in trip.stays} | {leg.last.key for leg in trip.history}
    id = start.isoformat()
    while (destination, id) in taken:
        id += "+"
    return id


def ensure_history(trip: StoredTrip, seq: int) -> StoredTrip:
    """Give a trip stored by 0.1.0 a history, in which it was made in one edit that is older than any recorded one."""
    if trip.history:
        return trip
    legs = [LegHistory(leg, (seq, seq, seq), _latest_edits(_diff_edits([], None, leg, seq)), []) for leg in trip.stays]
    return replace(trip, history=sorted(legs, key=lambda leg: leg.last.key), inherited=seq)


def next_edit_time(trip: StoredTrip, now: int) -> int:
    """Return a time later than every known edit, even if this device's clock is behind."""
    times = [time for leg in trip.history for time in (*leg.rank, *(edit.time for edit in leg.all_edits))]
    return max(now, max(times, default=0) + 1)


def record_edits(
    trip: StoredTrip,
    stays: list[StoredLeg],
    time: int,
    from_scratch: Collection[LegKey],
    fixes: Mapping[LegKey, list[LegEdit]],
) -> StoredTrip:
    """Return the trip with these legs, and their changes added to its history. `fixes` has repairs and dismissals."""
    before, legs = {stay.key: stay for stay in trip.stays}, {leg.last.key: leg for leg in trip.history}
    for key in before.keys() - {stay.key for stay in stays}:
        leg = mark_settled(legs[key], [*legs[key].all_edits, *legs[key].overruled])
        legs[key] = replace(leg, pending=_latest_edits([*leg.pending, LegEdit(time, "drop")]))
    for stay in stays:
        leg = legs.get(stay.key) or LegHistory(stay, (0, 0, 0), [], [])
        new = [*_diff_edits(leg.all_edits, before.get(stay.key), stay, time), *fixes.get(stay.key, ())]
        if new or leg.pending or stay != leg.last or stay.key in from_scratch:
            is_from_scratch = stay.key in from_scratch
            is_planned = is_from_scratch or any(edit.kind in _REPLANNING_KINDS for edit in new)
            rank = time if is_from_scratch else leg.rank[0], time if is_planned else leg.rank[1], time
            subjects = set(map(_edit_key, new))
            leg = mark_settled(leg, [edit for edit in (*leg.all_edits, *leg.overruled) if _edit_key(edit) in subjects])
            legs[stay.key] = replace(leg, last=stay, rank=rank, edits=_latest_edits([*leg.all_edits, *new]), pending=[])
    return replace(trip, stays=stays, history=[legs[key] for key in sorted(legs)])


def mark_settled(leg: LegHistory, edits: Iterable[LegEdit]) -> LegHistory:
    """Mark edits as knowingly replaced or given up by the user, so that no merge reports them as lost."""
    settled = {*leg.settled, *(edit.id for edit in edits if edit.kind in CHOICES)}
    return replace(leg, overruled=[edit for edit in leg.overruled if edit.id not in settled], settled=sorted(settled))


def merge_histories(*histories: list[LegHistory]) -> list[LegHistory]:
    """Keep each leg's highest-ranked version, with the edits of all. Order and repetition make no difference."""
    versions: dict[LegKey, list[LegHistory]] = {}
    for leg in (leg for history in histories for leg in history):
        versions.setdefault(leg.last.key, []).append(leg)
    legs = []
    for key in sorted(versions):
        best = max(versions[key], key=lambda leg: (leg.rank, repr(leg.last), repr(leg.edits)))
        latest = _latest_edits(edit for leg in versions[key] for edit in leg.all_edits)
        settled = {id for leg in versions[key] for id in leg.settled}
        by_id = {edit.id: edit for leg in versions[key] for edit in (*leg.all_edits, *leg.overruled)}
        lost = [edit for id, edit in by_id.items() if edit.kind in CHOICES and id not in settled and edit not in latest]
        pending = [edit for edit in latest if edit not in best.edits]
        legs.append(replace(best, pending=pending, overruled=sorted(lost, key=edit_sort_key), settled=sorted(settled)))
    return legs


def surviving_legs(history: list[LegHistory]) -> list[LegHistory]:
    """Return the legs that are not dropped. If the devices dropped them all between them, keep the last dropped."""
    drops = [(last_edit(leg.all_edits, "add", "drop"), leg) for leg in history]
    kept = [leg for edit, leg in drops if not edit or edit.kind == "add"]
    return kept or [max(drops, key=lambda drop: drop[0].time if drop[0] else 0)[1]]


def last_edit(edits: Iterable[LegEdit], *kinds: EditKind) -> LegEdit | None:
    return max((edit for edit in edits if edit.kind in kinds), key=edit_sort_key, default=None)


def edit_sort_key(edit: LegEdit) -> tuple[int, bool, str]:
    """Order by time. One change may clear a place under one id and choose it under another, so "clear" goes first."""
    return edit.time, edit.kind != "clear", repr(edit)


def requested_start_date(leg: LegHistory) -> date:
    edit = last_edit(leg.all_edits, "start")
    return (edit and edit.day) or leg.last.start


def is_postponed(trip: StoredTrip, stay: StoredLeg) -> bool:
    """Return whether a merge moved the leg, because edits on two devices made it overlap the leg before."""
    return any(leg.last.key == stay.key and requested_start_date(leg) != stay.start for leg in trip.history)


def is_edited(trip: StoredTrip, stay: StoredLeg) -> bool:
    """Return whether the user has chosen more of the leg than its dates."""
    kinds = {edit.kind for leg in trip.history if leg.last.key == stay.key for edit in leg.all_edits}
    return bool(stay.base or stay.see or stay.skip or kinds & {*PLACE_CHOICE_KINDS, "repair"})


def _diff_edits(known: Sequence[LegEdit], old: StoredLeg | None, new: StoredLeg, time: int) -> Iterator[LegEdit]:
    """Yield the edits from `old` to `new`. Dates are compared with `known`, so an edit confirms a merge's dates."""
    presence, start, days = last_edit(known, "add", "drop"), last_edit(known, "start"), last_edit(known, "days")
    if presence and presence.kind == "drop":
        yield LegEdit(time, "add")
    if not start or start.day != new.start:
        yield LegEdit(time, "start", day=new.start)
    if not days or days.days != new.days:
        yield LegEdit(time, "days", days=new.days)
    if new.base != (old and old.base):
        base = new.base
        yield LegEdit(time, "base", [base]) if isinstance(base, str) else LegEdit(time, "base", point=base)
    old_choices, new_choices = _place_choices(old), _place_choices(new)
    for gid in old_choices | new_choices:
        if old_choices.get(gid) != new_choices.get(gid):
            yield LegEdit(time, new_choices.get(gid, "clear"), [gid])


def _place_choices(stay: StoredLeg | None) -> dict[HexGid, EditKind]:
    lists: dict[EditKind, list[HexGid]] = {"see": stay.see, "skip": stay.skip} if stay else {}
    return {gid: kind for kind, gids in lists.items() for gid in gids}


def _latest_edits(edits: Iterable[LegEdit]) -> list[LegEdit]:
    """Keep only the latest edit of each thing, so that a history does not grow with repeated changes."""
    return sorted({_edit_key(edit): edit for edit in sorted(edits, key=edit_sort_key)}.values(), key=edit_sort_key)


def _edit_key(edit: LegEdit) -> tuple[str, ...]:
    if edit.kind in PLACE_CHOICE_KINDS:
        return "choice", edit.gids[0]
    if edit.kind in ("repair", "dismiss"):
        return edit.kind, edit.gids[0]
    return ("presence",) if edit.kind in ("add", "drop") else (edit.kind,)
