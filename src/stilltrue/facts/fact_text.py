"""Format a fact as text, always with its status."""

import re
from datetime import datetime

from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.facts.slots import FIRST_PERSON_SUBJECTS
from stilltrue.observations import USER, subject_display_name
from stilltrue.results.facts import Fact
from stilltrue.text.formatting import format_count, format_day
from stilltrue.text.terms import stemmed_words


def format_fact_status(fact: Fact, now: datetime) -> str | None:
    """Return the caveat that must accompany a fact, or `None` if the fact holds and does not age."""
    if fact.valid_until and fact.status in ("superseded", "retracted"):
        how = "replaced" if fact.status == "superseded" else "ended"
        return f"No longer true, {how} on {format_day(fact.valid_until)}"
    if fact.status == "stale":
        return f"As of {format_day(fact.confirmed)}, not confirmed since"
    days = (now.date() - fact.confirmed.date()).days
    age = f"confirmed {format_count(days, 'day') + ' ago' if days > 0 else 'today'}" if fact.stale_from else ""
    dispute = ("in doubt" if fact.doubts else "contested") if fact.status == "contested" else ""
    return ", ".join(filter(None, [dispute, age])).capitalize() or None


def format_slot_and_value(fact: Fact) -> str | None:
    """Return "subject, attribute: value", unless the fact's sentence already has the subject and the value."""
    subject = subject_display_name(fact.subject)
    needed = f"{'' if fact.subject in FIRST_PERSON_SUBJECTS else subject} {fact.value}".replace("user's", "")
    if fact.subject is None or set(stemmed_words(needed)) <= set(stemmed_words(fact.text)):
        return None
    return f"{'' if fact.subject == USER else subject + ', '}{fact.attribute}: {fact.value}"


def format_fact_sources(fact: Fact) -> str:
    names = ["you" if source == USER else source for source in fact.sources]
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def format_fact_scope(fact: Fact) -> str | None:
    return None if fact.scope == DEFAULT_SCOPE else f"scope {fact.scope}"


def format_fact_line(fact: Fact, now: datetime) -> str:
    """Format a fact as one line of a brief."""
    doubts = [f"may have been changed by: {note.text}" for note in fact.doubts]
    origin = f"{', '.join(fact.sources[:3])}, {format_day(fact.confirmed)}"
    details = [format_slot_and_value(fact), origin, format_fact_status(fact, now), format_fact_scope(fact), *doubts]
    line = f"- {fact.text} ({'; '.join(filter(None, details))})"
    return escape_citations(" ".join(line.split())) + f" [[{fact.id}]]"


def escape_citations(text: str) -> str:
    """Defuse stored text that looks like a citation."""
    return re.sub(r"\[{2,}((?:chunk_|fact_|web_|query_)\d+)\]{2,}", r"[\1]", text)
