"""Find trip edits that lost to another device's edits in a merge, and write notices about them."""

from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from stilltrue.results.trips import TripNotice
from stilltrue.store.travel.trips import LegEdit, LegHistory
from stilltrue.text.formatting import format_count, format_day
from stilltrue.travel.editing import edit_history
from stilltrue.travel.legs import ResolvedLeg

_CHOICE_VERBS = {"see": "see", "skip": "skip", "clear": "have no wish about"}


class Conflict(NamedTuple):
    leg: ResolvedLeg
    lost: list[LegEdit]
    """The edits that made the losing choice. Several devices may have made the same one."""
    kept: LegEdit | None
    """`None` if the other device dropped the leg."""


def find_conflicts(leg: ResolvedLeg, history: LegHistory, *, is_dropped: bool) -> Iterator[Conflict]:
    """Yield the leg's unsettled conflicts. Two devices that made the same choice have none."""
    edits = [edit for edit in (*history.all_edits, *history.overruled) if edit.kind in edit_history.CHOICES]
    edits.sort(key=edit_history.edit_sort_key)
    latest = {_subject(leg, edit): edit for edit in edits}
    unsettled: dict[tuple[str, str], list[LegEdit]] = {}
    for edit in (edit for edit in edits if edit.id not in history.settled):
        unsettled.setdefault((_subject(leg, edit), _choice(leg, edit)), []).append(edit)
    for (subject, choice), alike in unsettled.items():
        kept = latest[subject]
        # A single change can clear a place under its old id and choose it under a new one.
        is_half_a_change = all(edit.kind == "clear" and edit.gids != kept.gids for edit in alike)
        if is_dropped or (choice != _choice(leg, kept) and not is_half_a_change):
            yield Conflict(leg, alike, None if is_dropped else kept)


def build_notice(trip: str, conflict: Conflict) -> TripNotice:
    leg, lost, kept = conflict.leg, conflict.lost[0], conflict.kept
    if kept:
        text = (
            f"Two devices changed {leg.name} in different ways. The later edit holds, to {_choice(leg, kept)}. "
            f"The other was to {_choice(leg, lost)}: `stilltrue trip {_command(trip, leg, lost, kept)}` does that."
        )
    else:
        text = (
            f"One device dropped {leg.name} from the trip while another changed it, to {_choice(leg, lost)}. "
            "Plan that leg again if you still want it."
        )
    return TripNotice(trip, text, None, None, None, None, None)


def _subject(leg: ResolvedLeg, edit: LegEdit) -> str:
    """Return what the edit is about. A place goes by its id, as two devices may hold different observations of it."""
    if edit.kind not in edit_history.PLACE_CHOICE_KINDS:
        return edit.kind
    return place.id if (place := leg.place_by_gid(edit.gids[0])) else edit.gids[0]


def _choice(leg: ResolvedLeg, edit: LegEdit) -> str:
    if edit.kind == "start" and edit.day:
        return f"start on {format_day(edit.day)}"
    if edit.kind == "days":
        return f"stay {format_count(edit.days or 0, 'day')}"
    if edit.kind == "base":
        return f"stay at {name}" if (name := _place_name(leg, edit)) else "have no base"
    return f"{_CHOICE_VERBS[edit.kind]} {_place_name(leg, edit) or 'a place'}"


def _command(trip: str, leg: ResolvedLeg, lost: LegEdit, kept: LegEdit) -> str:
    if lost.kind in ("start", "days"):
        dates = f"--start {lost.day or leg.stay.start} --days {lost.days or leg.stay.days}"
        return f"plan {quote(leg.name)} --name {trip} {dates} --replace"
    if name := _place_name(leg, lost):
        return f"change {trip} --{lost.kind} {quote(name)}"
    return f"change {trip} --clear {quote(_place_name(leg, kept))}"


def _place_name(leg: ResolvedLeg, edit: LegEdit) -> str:
    if edit.point:
        return f"{edit.point[0]}, {edit.point[1]}"
    return place.name if edit.gids and (place := leg.place_by_gid(edit.gids[0])) else ""
