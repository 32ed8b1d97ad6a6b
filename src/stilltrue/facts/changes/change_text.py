"""A change in words: "Rent: £825 → £870, from Harjit Dhillon's mail of 29 Jul 2025"."""

from stilltrue.observations import USER
from stilltrue.results.changes import Change, Side
from stilltrue.results.search import Source
from stilltrue.text.formatting import counted, written_day
from stilltrue.text.sentence_windows import speaker_of

_LONGEST = 80


def value_of(side: Side, *, is_new: bool) -> str:
    """A note has no value, so its words stand for one."""
    if side.value:
        return side.value
    quote = " ".join(side.source.quote.split())
    return f"{'ended: ' if is_new else ''}“{quote if len(quote) <= _LONGEST else quote[:_LONGEST] + '…'}”"


def origin_of(source: Source) -> str:
    kind = "mail" if (source.app or "").casefold() in ("mail", "email", "gmail") else "message"
    if source.author in (None, USER):
        return f"{source.title or 'your note'} of {written_day(source.time)}"
    return f"{speaker_of(source.author, False)}'s {kind} of {written_day(source.time)}"


def line_of(change: Change) -> str:
    old, new = value_of(change.old, is_new=False), value_of(change.new, is_new=True)
    return f"{change.topic}: {old} → {new}, from {origin_of(change.new.source)}"


def still_waiting(count: int) -> str:
    return f"About {counted(count, 'passage')} have not been looked through yet, so there may be more."
