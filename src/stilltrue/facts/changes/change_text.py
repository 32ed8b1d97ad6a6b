"""Format a change for display: "Rent: £825 → £870, from Harjit Dhillon's mail of 29 Jul 2025"."""

from stilltrue.observations import USER
from stilltrue.results.changes import SourcedValue, ValueChange
from stilltrue.results.search import CitedSource
from stilltrue.text.formatting import format_count, format_day
from stilltrue.text.sentence_windows import speaker_label

_MAX_QUOTE_CHARACTERS = 80


def format_change_value(side: SourcedValue, *, is_new: bool) -> str:
    """Return the value, or a short quotation for a note or an ending, which have no value."""
    if side.value:
        return side.value
    quote = " ".join(side.source.quote.split())
    shortened = quote if len(quote) <= _MAX_QUOTE_CHARACTERS else quote[:_MAX_QUOTE_CHARACTERS] + "…"
    return f"{'ended: ' if is_new else ''}“{shortened}”"


def format_change_source(source: CitedSource) -> str:
    kind = "mail" if (source.app or "").casefold() in ("mail", "email", "gmail") else "message"
    if source.author in (None, USER):
        return f"{source.title or 'your note'} of {format_day(source.time)}"
    return f"{speaker_label(source.author, False)}'s {kind} of {format_day(source.time)}"


def format_change(change: ValueChange) -> str:
    old, new = format_change_value(change.old, is_new=False), format_change_value(change.new, is_new=True)
    return f"{change.topic}: {old} → {new}, from {format_change_source(change.new.source)}"


def format_backlog_note(count: int) -> str:
    return f"About {format_count(count, 'passage')} have not been looked through yet, so there may be more."
