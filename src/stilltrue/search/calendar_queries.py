"""Recognise questions about the calendar, which are the only queries whose period is read toward the future."""

import re

from stilltrue.documents import ONGOING_EVENT_PREFIX
from stilltrue.results.search import Chunk

_HOURS = re.compile(r", (\d\d):(\d\d)(?: to (\d\d):(\d\d))?(?:, at |$)")
_USUAL_MINUTES = 60
_AGENDA = re.compile(
    r"\b(?:(?:on|in) )?(?:my|our) (?:calendar|agenda|schedule|diary)\b|\bwhat (?:am i|are we) doing\b"
    r"|\bwhat (?:do (?:i|we) have|have (?:i|we) got)(?: (?:planned|scheduled|coming up))?\b"
    r"|\b(?:am i|are we) (?:free|busy)\b|\bwhat(?:['’]s| is) (?:planned|scheduled|coming up)\b"
    r"|\b(?:(?:what|which) (?:meetings|appointments|events|plans) (?:do|did) (?:i|we) have"
    r"|(?:do|did) (?:i|we) have any(?:thing| (?:meetings|appointments|events|plans)))\b",
    re.IGNORECASE,
)
_PAST = re.compile(r"\b(?:was|were|did|had|last|past|ago|since|so far)\b", re.IGNORECASE)


def event_duration_minutes(event: Chunk) -> int | None:
    """Return the event's length, or `None` if it is cancelled or lasts a day or more, as a hotel stay does."""
    hours = _HOURS.search(event.text.partition("\n")[0])
    if not hours or event.text.startswith(("Cancelled: ", ONGOING_EVENT_PREFIX)):
        return None
    opens, closes = (60 * int(hours[at] or 0) + int(hours[at + 1] or 0) for at in (1, 3))
    return (closes - opens) % (24 * 60) if hours[3] else _USUAL_MINUTES


def is_about_upcoming_events(question: str) -> bool:
    return bool(_AGENDA.search(question)) and not _PAST.search(question)


def strip_calendar_phrases(question: str) -> str | None:
    """Remove phrases such as "on my calendar". Return `None` if the question has none."""
    rest, count = _AGENDA.subn(" ", question)
    return rest if count else None
