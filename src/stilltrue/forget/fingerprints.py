"""The keyed hashes that erased chunks leave, by which their text is known when it comes again.

A sentence that is nowhere else in the memory is kept out of every source and scope. One that other text still has is
kept out only of the place that it was erased from, so that the other text is not cut when it is next read.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice

from stilltrue.documents import HISTORY_KINDS, MAIL_APP, SCREEN_KIND, WHATSAPP_APP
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
from stilltrue.text.terms import stemmed_terms

MINUTE_MICROS = 60 * 10**6
# A line this short, such as "}" or "Notes", tells nothing, and would be cut from all the rest of its file.
_MIN_SENTENCE_LENGTH = 6
# In a narrower row the other cells say too little, and a wider one would cost too many hashes.
_CELLS = range(3, 41)
_WORD = re.compile(r"[^\W\d]{2}")
_DATED_KINDS = ("record", "statement", SCREEN_KIND, "speech", "row", "event", "bookmark")

TimeAndAuthor = tuple[int, str | None]
"""A message's time and author."""


def identifying_time_and_author(
    kind: str, is_dated: bool, time: int, author: str | None, app: str | None
) -> TimeAndAuthor | None:
    """For text that is known by when it was said. WhatsApp's exports differ in their seconds and in people's names."""
    if app == WHATSAPP_APP and kind in HISTORY_KINDS:
        return time - time % MINUTE_MICROS, None
    return (time, author) if kind in HISTORY_KINDS or (is_dated and kind in _DATED_KINDS) else None


def fingerprint_locations(said: TimeAndAuthor | None, locations: list[str], document: bytes) -> list[str]:
    """What the marks of its sentences are bound to."""
    return [f"{said[0]} {said[1] or ''}"] if said else locations or [document.hex()]


def any_timezone_fingerprint(scope: str | None, text: str, time: int) -> Fingerprint:
    """Of a message whose time has no zone. Zones differ by quarters of an hour."""
    return text_fingerprint(scope, text, (time % (15 * MINUTE_MICROS), None), f"day {time // DAY_MICROS}")


def edited_row_fingerprints(scope: str | None, text: str, said: TimeAndAuthor | None) -> list[Fingerprint]:
    """One for each cell, of the row without that cell. So a row is known again when one of its cells has changed."""
    cells = text.split("\n")
    rests = (cells[:index] + cells[index + 1 :] for index in range(len(cells)) if len(cells) in _CELLS)
    return [text_fingerprint(scope, "\n".join(rest), said, "a row") for rest in rests]


class ChunkFingerprinter:
    """Use it once the chunks are deleted, since it looks at what is left."""

    def __init__(self, tx: Transaction, in_every_scope: bool) -> None:
        self._tx, self._in_every_scope = tx, in_every_scope
        self._holders = cache(
            lambda worded: set(keywords.search_phrase(tx, tuple(stemmed_terms(worded)), "body").tolist())
        )
        self._left_at = cache(lambda place: delete.chunks_at_location(tx, place))
        self._is_left_at = cache(lambda worded, place: not self._holders(worded).isdisjoint(self._left_at(place)))
        self._is_titled = cache(
            lambda title: len(keywords.search_phrase(tx, tuple(stemmed_terms(title)), "context")) > 0
        )

    def fingerprints(self, chunks: Iterable[ErasedChunk], cut: Collection[int]) -> Iterator[Fingerprint]:
        """Those that are `cut` have lost only some of their sentences."""
        for chunk in chunks:
            said = identifying_time_and_author(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
            if chunk.number not in cut or chunk.kind == "statement":
                yield from self._of_the_whole(chunk, said)
            if chunk.kind not in (*INDIVISIBLE_DOCUMENT_KINDS, SCREEN_KIND):
                sentences = {
                    normalize_sentence(chunk.text[start:end]) for start, end in possible_sentence_spans(chunk.text)
                }
                is_cut = chunk.number in cut
                yield from {mark for one in sentences for mark in self._of_a_sentence(chunk, said, one, is_cut)}
            if chunk.title and chunk.thread and not self._is_titled(chunk.title):
                yield title_fingerprint(chunk.thread, chunk.title)
                if chunk.app == MAIL_APP:  # A forward repeats the subject.
                    yield from self._of_a_sentence(chunk, said, normalize_sentence(chunk.title), False)

    def _of_the_whole(self, chunk: ErasedChunk, said: TimeAndAuthor | None) -> Iterator[Fingerprint]:
        yield chunk_fingerprint(chunk.gid)
        if chunk.kind in HISTORY_KINDS:  # Its title, or its time in another zone, may differ when it comes again.
            yield from (row_fingerprint(chunk.document), thread_fingerprint(chunk.scope, chunk.thread))
        worded = normalize_sentence(chunk.text)
        if not self._holders(worded):
            scope = None if self._in_every_scope else chunk.scope
            yield text_fingerprint(scope, chunk.text, said)
            if chunk.app == WHATSAPP_APP and said:
                yield any_timezone_fingerprint(scope, chunk.text, said[0])
            if chunk.kind == "row":
                yield from self._of_a_row(chunk.text, scope, said)
        elif said and chunk.kind != "row":
            yield text_fingerprint(chunk.scope, chunk.text, said)
        else:
            for place in fingerprint_locations(None, chunk.locations, chunk.document):
                if said or not self._is_left_at(worded, place):
                    yield source_fingerprint(chunk.scope, place)
                    yield text_fingerprint(chunk.scope, chunk.text, said, place)

    def _of_a_row(self, text: str, scope: str | None, said: TimeAndAuthor | None) -> Iterator[Fingerprint]:
        """The unchanged cells must have a name that no other row has. Figures and dates do not tell rows apart."""
        cells = text.split("\n")
        named = (index for index, cell in enumerate(cells) if _WORD.search(cell.partition(": ")[2] or cell))
        unique = list(islice((index for index in named if not self._holders(normalize_sentence(cells[index]))), 2))
        return (mark for index, mark in enumerate(edited_row_fingerprints(scope, text, said)) if set(unique) - {index})

    def _of_a_sentence(
        self, chunk: ErasedChunk, said: TimeAndAuthor | None, worded: str, is_cut: bool
    ) -> Iterator[Fingerprint]:
        is_elsewhere = bool(self._holders(worded))
        scope = None if self._in_every_scope and not is_elsewhere else chunk.scope
        is_known_anywhere = is_distinctive(worded) and not is_elsewhere
        if is_known_anywhere:
            yield copied_sentence_fingerprint(scope, worded)
        # A message is not searched for copied sentences, but one that went whole is known as a whole.
        needs_a_place = is_cut if said else not is_known_anywhere
        if needs_a_place and (len(worded) >= _MIN_SENTENCE_LENGTH or (worded and not is_elsewhere)):
            for place in fingerprint_locations(said, chunk.locations, chunk.document):
                if not (is_elsewhere and self._is_left_at(worded, chunk.document.hex() if said else place)):
                    yield from (source_fingerprint(scope, place), sentence_fingerprint(scope, place, worded))
