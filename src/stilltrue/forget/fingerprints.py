"""Choose the fingerprints of erased chunks, by which their text is recognised in later imports.

A sentence that is nowhere else in the memory is kept out of every source and scope. A sentence that other text still
has is kept out only of the location that it was erased from, so that the other text is not cut when it is next read.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice

from stilltrue.documents import (
    APPS_WITH_EDITS,
    HISTORY_KINDS,
    MAIL_APP,
    SCREEN_KIND,
    WHATSAPP_APP,
    Document,
    digest,
    editable_message_id,
)
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.store import delete
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.index import keywords
from stilltrue.store.tombstones import (
    Fingerprint,
    chunk_fingerprint,
    copied_sentence_fingerprint,
    row_fingerprint,
    sentence_fingerprint,
    source_fingerprint,
    text_fingerprint,
    thread_fingerprint,
    title_fingerprint,
)
from stilltrue.text.erasable_parts import (
    INDIVISIBLE_DOCUMENT_KINDS,
    is_distinctive,
    normalize_sentence,
    possible_sentence_spans,
)
from stilltrue.text.terms import stemmed_words

MINUTE_MICROS = 60 * 10**6
# A line this short, such as "}" or "Notes", tells nothing, and would be cut from all the rest of its file.
_MIN_SENTENCE_LENGTH = 6
# In a narrower row the other cells say too little, and a wider one would cost too many hashes.
_ROW_WIDTHS = range(3, 41)
_WORD = re.compile(r"[^\W\d]{2}")
_DATED_KINDS = ("record", "statement", SCREEN_KIND, "speech", "row", "event", "bookmark")

TimeAndAuthor = tuple[int, str | None]


def identifying_time_and_author(
    kind: str, is_dated: bool, time: int, author: str | None, app: str | None
) -> TimeAndAuthor | None:
    """Return what identifies a dated text besides its words. WhatsApp's exports differ in seconds and in names."""
    if app == WHATSAPP_APP and kind in HISTORY_KINDS:
        return time - time % MINUTE_MICROS, None
    if app in APPS_WITH_EDITS and kind == "message":  # Their exports give each author's latest name.
        return time, None
    return (time, author) if kind in HISTORY_KINDS or (is_dated and kind in _DATED_KINDS) else None


def fingerprint_locations(sent: TimeAndAuthor | None, locations: list[str], document: bytes) -> list[str]:
    """Return the locations that a chunk's sentence fingerprints are bound to."""
    return [f"{sent[0]} {sent[1] or ''}"] if sent else locations or [document.hex()]


def any_timezone_fingerprint(scope: str | None, text: str, time: int) -> Fingerprint:
    """Fingerprint a message so that it matches in any time zone. Zones differ by quarters of an hour."""
    return text_fingerprint(scope, text, (time % (15 * MINUTE_MICROS), None), f"day {time // DAY_MICROS}")


def edited_message_fingerprints(scope: str, message: Document | ErasedChunk, time: int) -> list[Fingerprint]:
    """Fingerprint a message by its id, so that it still matches after an edit."""
    message_id = editable_message_id(message.kind, message.app, message.ref)
    return [row_fingerprint(digest(scope, message.app, message_id, time))] if message_id else []


def edited_row_fingerprints(scope: str | None, text: str, sent: TimeAndAuthor | None) -> list[Fingerprint]:
    """Fingerprint a row once without each of its cells, so that it still matches when one cell has changed."""
    cells = text.split("\n")
    rests = (cells[:index] + cells[index + 1 :] for index in range(len(cells)) if len(cells) in _ROW_WIDTHS)
    return [text_fingerprint(scope, "\n".join(rest), sent, "a row") for rest in rests]


class ChunkFingerprinter:
    """Use after the chunks are deleted, since the fingerprints depend on which text remains."""

    def __init__(self, tx: Transaction, in_every_scope: bool) -> None:
        self._tx, self._in_every_scope = tx, in_every_scope
        self._chunks_with = cache(
            lambda normalized: set(keywords.search_phrase(tx, tuple(stemmed_words(normalized)), "body").tolist())
        )
        self._chunks_at = cache(lambda location: delete.chunks_at_location(tx, location))
        self._remains_at = cache(
            lambda normalized, location: not self._chunks_with(normalized).isdisjoint(self._chunks_at(location))
        )
        self._title_remains = cache(
            lambda title: len(keywords.search_phrase(tx, tuple(stemmed_words(title)), "context")) > 0
        )

    def fingerprints(self, chunks: Iterable[ErasedChunk], cut: Collection[int]) -> Iterator[Fingerprint]:
        """The chunks in `cut` have lost only some of their sentences."""
        for chunk in chunks:
            sent = identifying_time_and_author(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
            if chunk.number not in cut or chunk.kind == "statement":
                yield from self._whole_chunk_fingerprints(chunk, sent)
            if chunk.kind not in (*INDIVISIBLE_DOCUMENT_KINDS, SCREEN_KIND):
                sentences = {
                    normalize_sentence(chunk.text[start:end]) for start, end in possible_sentence_spans(chunk.text)
                }
                is_cut = chunk.number in cut
                yield from {
                    fingerprint
                    for one in sentences
                    for fingerprint in self._sentence_fingerprints(chunk, sent, one, is_cut)
                }
            if chunk.title and chunk.thread and not self._title_remains(chunk.title):
                yield title_fingerprint(chunk.thread, chunk.title)
                if chunk.app == MAIL_APP:  # A forward repeats the subject.
                    yield from self._sentence_fingerprints(chunk, sent, normalize_sentence(chunk.title), False)

    def _whole_chunk_fingerprints(self, chunk: ErasedChunk, sent: TimeAndAuthor | None) -> Iterator[Fingerprint]:
        yield chunk_fingerprint(chunk.gid)
        if chunk.kind in HISTORY_KINDS:  # Its title, or its time in another zone, may differ when it comes again.
            yield from (row_fingerprint(chunk.document), thread_fingerprint(chunk.scope, chunk.thread))
            yield from edited_message_fingerprints(chunk.scope, chunk, chunk.time)
        normalized = normalize_sentence(chunk.text)
        if not self._chunks_with(normalized):
            scope = None if self._in_every_scope else chunk.scope
            yield text_fingerprint(scope, chunk.text, sent)
            if chunk.app == WHATSAPP_APP and sent:
                yield any_timezone_fingerprint(scope, chunk.text, sent[0])
            if chunk.kind == "row":
                yield from self._row_fingerprints(chunk.text, scope, sent)
        elif sent and chunk.kind != "row":
            yield text_fingerprint(chunk.scope, chunk.text, sent)
        else:
            for location in fingerprint_locations(None, chunk.locations, chunk.document):
                if sent or not self._remains_at(normalized, location):
                    yield source_fingerprint(chunk.scope, location)
                    yield text_fingerprint(chunk.scope, chunk.text, sent, location)

    def _row_fingerprints(self, text: str, scope: str | None, sent: TimeAndAuthor | None) -> Iterator[Fingerprint]:
        """The unchanged cells must have a name that no other row has. Figures and dates do not tell rows apart."""
        cells = text.split("\n")
        named = (index for index, cell in enumerate(cells) if _WORD.search(cell.partition(": ")[2] or cell))
        unique = list(islice((index for index in named if not self._chunks_with(normalize_sentence(cells[index]))), 2))
        return (
            fingerprint
            for index, fingerprint in enumerate(edited_row_fingerprints(scope, text, sent))
            if set(unique) - {index}
        )

    def _sentence_fingerprints(
        self, chunk: ErasedChunk, sent: TimeAndAuthor | None, normalized: str, is_cut: bool
    ) -> Iterator[Fingerprint]:
        is_elsewhere = bool(self._chunks_with(normalized))
        scope = None if self._in_every_scope and not is_elsewhere else chunk.scope
        is_known_anywhere = is_distinctive(normalized) and not is_elsewhere
        if is_known_anywhere:
            yield copied_sentence_fingerprint(scope, normalized)
        # A message is not searched for copied sentences, so it needs these only if it was cut.
        needs_a_location = is_cut if sent else not is_known_anywhere
        if needs_a_location and (len(normalized) >= _MIN_SENTENCE_LENGTH or (normalized and not is_elsewhere)):
            for location in fingerprint_locations(sent, chunk.locations, chunk.document):
                if not (is_elsewhere and self._remains_at(normalized, chunk.document.hex() if sent else location)):
                    yield from (source_fingerprint(scope, location), sentence_fingerprint(scope, location, normalized))
