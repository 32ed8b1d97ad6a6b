"""Hooks that let chats, the watcher and `status` use trips. The rest of the package is imported only when needed."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from stilltrue.context import Context
from stilltrue.results.trips import TripNotice
from stilltrue.store.travel import trips

if TYPE_CHECKING:
    from stilltrue.answer.chat.turn import IncomingMessage
    from stilltrue.answer.draft import AnswerDraft
    from stilltrue.travel.trips import Trips

_TRAVEL_WORDS = re.compile(r"\b(?:(?:re)?plan|fetch|visas?|entry|enter|safe|travel)\b", re.IGNORECASE)


def answer_trip_message(
    context: Context, get_trips: "Callable[[], Trips]", message: "IncomingMessage"
) -> "AnswerDraft | None":
    if not (_TRAVEL_WORDS.search(message.message) or has_destinations(context)):
        return None
    from stilltrue.travel.chat.chat_commands import TripChatHandler

    return TripChatHandler(context, get_trips, message).answer()


def refresh_due_feeds(context: Context) -> None:
    if has_destinations(context):
        from stilltrue.travel.refresh import FeedRefresher

        FeedRefresher(context).refresh_due()


def notices_and_failures(context: Context) -> tuple[list[TripNotice], list[str]]:
    """Return the notices of the trips that lie ahead, and a line for each fetch that is failing."""
    if not has_destinations(context):
        return [], []
    from stilltrue.travel.trips import notices_and_fetch_errors

    return notices_and_fetch_errors(context)


def has_destinations(context: Context) -> bool:
    with context.database.read() as tx:
        return trips.has_destinations(tx)
