"""Gives a passage the context that the reader needs."""

from stilltrue.models.reader.encoding import ReaderPassage
from stilltrue.text.sentence_windows import window_heading

# A message this short, and sent this soon after another, is probably a reply to it.
MAX_SHORT_REPLY_CHARACTERS, MAX_REPLY_DELAY_SECONDS = 70, 3 * 3600
_CONTEXT_REPLY = 110


def is_reply(text: str, previous: str, seconds_after: float) -> bool:
    """Return whether a message needs the previous message of its thread to be understood."""
    needs_context = len(text) <= MAX_SHORT_REPLY_CHARACTERS or "?" in previous[-_CONTEXT_REPLY:]
    return needs_context and 0 <= seconds_after <= MAX_REPLY_DELAY_SECONDS


def build_passage(text: str, speaker: str, title: str | None, previous: tuple[str, str] | None = None) -> ReaderPassage:
    """Build a passage. `previous` is the speaker and text of the message that it replies to."""
    context = window_heading(speaker, title)
    if previous:
        replied = " ".join(previous[1].split())
        replied = replied if len(replied) <= _CONTEXT_REPLY else replied[-_CONTEXT_REPLY:].partition(" ")[2]
        context = f"{previous[0]}: {replied}\n{context}"
    return ReaderPassage(context, text)
