"""Hooks that let chats, the watcher and sync use trips. With no trip, they load none of the rest of this package."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from stilltrue.context import Context
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Journey, Row, TripVersion

if TYPE_CHECKING:
    from stilltrue.answer.chat.turn import Remark
    from stilltrue.answer.draft import Draft
    from stilltrue.facts.reader import FactReader
    from stilltrue.travel.trips import Trips

_WITH_NO_TRIP = re.compile(r"\b(?:(?:re)?plan|fetch|visas?|entry|enter|safe|travel)\b", re.IGNORECASE)


def answer(context: Context, get_trips: "Callable[[], Trips]", remark: "Remark") -> "Draft | None":
    if not (_WITH_NO_TRIP.search(remark.message) or has_destinations(context)):
        return None
    from stilltrue.travel.chat.chat_commands import Talk

    return Talk(context, get_trips, remark).answer()


def keep_fresh(context: Context) -> None:
    if has_destinations(context):
        from stilltrue.travel.refresh import Refresher

        Refresher(context).scheduled()


def merge_trips(
    fact_reader: "FactReader", row: Row, newer: TripVersion, older: TripVersion, are_concurrent: bool
) -> Journey:
    from stilltrue.travel.merge import merged

    return merged(fact_reader, row, newer, older, are_concurrent)


def has_destinations(context: Context) -> bool:
    with context.database.read() as tx:
        return trips.exist(tx)
