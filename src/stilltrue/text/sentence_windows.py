"""Cut a text into windows of a few sentences for a small model, and label each with its author and title."""

import re
from collections.abc import Iterator

from stilltrue.text.sentences import sentence_spans

# In characters. A model's time grows with what it reads, and most answers lie within two or three sentences.
MAX_WINDOW_CHARACTERS, MAX_SENTENCE_CHARACTERS = 300, 480
_CONTEXT_TITLE = 40


def window_spans(text: str) -> list[tuple[int, int]]:
    """Cover the text with runs of whole sentences. A short sentence that ends a window also opens the next."""
    spans = [part for span in sentence_spans(text) for part in _split_long_sentence(text, *span)]
    found, first = [], 0
    while first < len(spans):
        last = first
        while last + 1 < len(spans) and spans[last + 1][1] - spans[first][0] <= MAX_WINDOW_CHARACTERS:
            last += 1
        found.append((spans[first][0], spans[last][1]))
        overlaps = first < last < len(spans) - 1 and spans[last + 1][1] - spans[last][0] <= MAX_WINDOW_CHARACTERS
        first = last if overlaps else last + 1
    return found


def speaker_label(author: str | None, is_user: bool) -> str:
    if is_user:
        return "Me"
    return (re.sub(r"\s*<.*", "", author)[:_CONTEXT_TITLE] or author) if author else "Note"


def window_heading(speaker: str, title: str | None) -> str:
    return f"{speaker} ({title[:_CONTEXT_TITLE]}):" if title and title != speaker else f"{speaker}:"


def _split_long_sentence(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the sentence whole or, if it is very long, in parts that end at a space."""
    while end - start > MAX_SENTENCE_CHARACTERS:
        limit = start + MAX_WINDOW_CHARACTERS
        cut = text.rfind(" ", start + MAX_WINDOW_CHARACTERS // 2, limit) + 1 or limit
        yield start, cut
        start = cut
    yield start, end
