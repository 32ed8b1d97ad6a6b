"""Records each edit to a trip's legs, and joins the records of two devices. It reads no store and no clock."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from stilltrue.store.travel.trips import Edit, EditKind, Gid, Journey, LegHistory, LegKey, Stay

WISHES: tuple[EditKind, ...] = ("see", "skip", "clear")
CHOICES: tuple[EditKind, ...] = ("start", "days", "base", *WISHES)
"""The kinds in which two devices can disagree."""
_PLANS_AGAIN = ("start", "days", "base", "see", "clear")


def new_leg_id(journey: Journey, destination: Gid, start: date) -> str:
    """Two devices that add one destination from the same day add one leg. A dropped leg's id is not used again."""
    taken = {stay.key for stay in journey.stays} | {leg.last.key for leg in journey.history}
    id = start.isoformat()
    while (destination, id) in taken:
        id += "+"
    return id


def with_history(journey: Journey, seq: int) -> Journey:
    """A trip that 0.1.0 stored has no history. It counts as made in one edit, older than any recorded one."""
    if journey.history:
        return journey
    legs = [LegHistory(stay, (seq, seq, seq), _latest(_differences([], None, stay, seq)), []) for stay in journey.stays]
    return replace(journey, history=sorted(legs, key=lambda leg: leg.last.key), inherited=seq)


def next_time(journey: Journey, now: int) -> int:
    """Later than every edit that this device knows of, even if its clock is behind."""
    times = [time for leg in journey.history for time in (*leg.rank, *(edit.time for edit in leg.all_edits))]
    return max(now, max(times, default=0) + 1)


def recorded(
    journey: Journey, stays: list[Stay], time: int, afresh: Collection[LegKey], fixes: Mapping[LegKey, list[Edit]]
) -> Journey:
    """The trip with these legs. `afresh` names those planned from nothing, and `fixes` has repairs and dismissals."""
    before, legs = {stay.key: stay for stay in journey.stays}, {leg.last.key: leg for leg in journey.history}
    for key in before.keys() - {stay.key for stay in stays}:
        leg = settling(legs[key], [*legs[key].all_edits, *legs[key].overruled])
        legs[key] = replace(leg, pending=_latest([*leg.pending, Edit(time, "drop")]))
    for stay in stays:
        leg = legs.get(stay.key) or LegHistory(stay, (0, 0, 0), [], [])
        new = [*_differences(leg.all_edits, before.get(stay.key), stay, time), *fixes.get(stay.key, ())]
        if new or leg.pending or stay != leg.last or stay.key in afresh:
            is_afresh = stay.key in afresh
            is_planned = is_afresh or any(edit.kind in _PLANS_AGAIN for edit in new)
            rank = time if is_afresh else leg.rank[0], time if is_planned else leg.rank[1], time
            subjects = set(map(_subject, new))
            leg = settling(leg, [edit for edit in (*leg.all_edits, *leg.overruled) if _subject(edit) in subjects])
            legs[stay.key] = replace(leg, last=stay, rank=rank, edits=_latest([*leg.all_edits, *new]), pending=[])
    return replace(journey, stays=stays, history=[legs[key] for key in sorted(legs)])


def settling(leg: LegHistory, edits: Iterable[Edit]) -> LegHistory:
    """The user has seen these edits and replaced them or given them up, so no merge reports them as lost."""
    settled = {*leg.settled, *(edit.id for edit in edits if edit.kind in CHOICES)}
    return replace(leg, overruled=[edit for edit in leg.overruled if edit.id not in settled], settled=sorted(settled))


def joined(*histories: list[LegHistory]) -> list[LegHistory]:
    """For each leg, the version of the highest rank and the edits of all. Order and repetition make no difference."""
    versions: dict[LegKey, list[LegHistory]] = {}
    for leg in (leg for history in histories for leg in history):
        versions.setdefault(leg.last.key, []).append(leg)
    legs = []
    for key in sorted(versions):
        best = max(versions[key], key=lambda leg: (leg.rank, repr(leg.last), repr(leg.edits)))
        every = _latest(edit for leg in versions[key] for edit in leg.all_edits)
        settled = {id for leg in versions[key] for id in leg.settled}
        made = {edit.id: edit for leg in versions[key] for edit in (*leg.all_edits, *leg.overruled)}
        lost = [edit for id, edit in made.items() if edit.kind in CHOICES and id not in settled and edit not in every]
        pending = [edit for edit in every if edit not in best.edits]
        legs.append(replace(best, pending=pending, overruled=sorted(lost, key=edit_order), settled=sorted(settled)))
    return legs


def remaining(history: list[LegHistory]) -> list[LegHistory]:
    """The legs that are not dropped. If the devices dropped them all between them, the one dropped last stays."""
    drops = [(last_edit(leg.all_edits, "add", "drop"), leg) for leg in history]
    kept = [leg for edit, leg in drops if not edit or edit.kind == "add"]
    return kept or [max(drops, key=lambda drop: drop[0].time if drop[0] else 0)[1]]


def last_edit(edits: Iterable[Edit], *kinds: EditKind) -> Edit | None:
    return max((edit for edit in edits if edit.kind in kinds), key=edit_order, default=None)


def edit_order(edit: Edit) -> tuple[int, bool, str]:
    """One change may clear a place under one id and wish for it under another, so a clearing comes first."""
    return edit.time, edit.kind != "clear", repr(edit)


def asked_start(leg: LegHistory) -> date:
    edit = last_edit(leg.all_edits, "start")
    return (edit and edit.day) or leg.last.start


def is_postponed(journey: Journey, stay: Stay) -> bool:
    """Whether a merge moved the leg, because edits on two devices made it overlap the leg before."""
    return any(leg.last.key == stay.key and asked_start(leg) != stay.start for leg in journey.history)


def is_edited(journey: Journey, stay: Stay) -> bool:
    """Whether the user has chosen more of the leg than its dates."""
    kinds = {edit.kind for leg in journey.history if leg.last.key == stay.key for edit in leg.all_edits}
    return bool(stay.base or stay.see or stay.skip or kinds & {*WISHES, "repair"})


def _differences(known: Sequence[Edit], old: Stay | None, new: Stay, time: int) -> Iterator[Edit]:
    """Dates are compared with the `known` edits, so that the next edit confirms what a merge decided."""
    presence, start, days = last_edit(known, "add", "drop"), last_edit(known, "start"), last_edit(known, "days")
    if presence and presence.kind == "drop":
        yield Edit(time, "add")
    if not start or start.day != new.start:
        yield Edit(time, "start", day=new.start)
    if not days or days.days != new.days:
        yield Edit(time, "days", days=new.days)
    if new.base != (old and old.base):
        base = new.base
        yield Edit(time, "base", [base]) if isinstance(base, str) else Edit(time, "base", point=base)
    had, has = _wishes(old), _wishes(new)
    for gid in had | has:
        if had.get(gid) != has.get(gid):
            yield Edit(time, has.get(gid, "clear"), [gid])


def _wishes(stay: Stay | None) -> dict[Gid, EditKind]:
    lists: dict[EditKind, list[Gid]] = {"see": stay.see, "skip": stay.skip} if stay else {}
    return {gid: kind for kind, gids in lists.items() for gid in gids}


def _latest(edits: Iterable[Edit]) -> list[Edit]:
    """The latest edit of each thing, so that a history does not grow with repeated changes."""
    return sorted({_subject(edit): edit for edit in sorted(edits, key=edit_order)}.values(), key=edit_order)


def _subject(edit: Edit) -> tuple[str, ...]:
    if edit.kind in WISHES:
        return "wish", edit.gids[0]
    if edit.kind in ("repair", "dismiss"):
        return edit.kind, edit.gids[0]
    return ("presence",) if edit.kind in ("add", "drop") else (edit.kind,)
