"""The keyed hashes that erased chunks leave, by which their text is known when it comes again.

A sentence that is nowhere else in the memory is kept out of every source and scope. One that other text still has is
kept out only of the place that it was erased from, so that the other text is not cut when it is next read.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice

from stilltrue.documents import HISTORY, MAIL, SCREEN, WHATSAPP
from stilltrue.facts.freshness import DAY
from stilltrue.store import delete
from stilltrue.store.database import Transaction
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.index import keywords
from stilltrue.store.tombstones import (
    Mark,
    chunk_mark,
    row_mark,
    sentence_mark,
    source_mark,
    text_mark,
    thread_mark,
    title_mark,
    wording_mark,
)
from stilltrue.text.erasable_parts import INDIVISIBLE, is_distinctive, layouts, wording
from stilltrue.text.terms import terms

MINUTE = 60 * 10**6
# A line this short, such as "}" or "Notes", tells nothing, and would be cut from all the rest of its file.
_LEAST_MARKED = 6
# In a narrower row the other cells say too little, and a wider one would cost too many hashes.
_CELLS = range(3, 41)
_WORD = re.compile(r"[^\W\d]{2}")
_DATED_KINDS = ("record", "statement", SCREEN, "speech", "row", "event", "bookmark")

Said = tuple[int, str | None]
"""A message's time and author."""


def said_of(kind: str, is_dated: bool, time: int, author: str | None, app: str | None) -> Said | None:
    """For text that is known by when it was said. WhatsApp's exports differ in their seconds and in people's names."""
    if app == WHATSAPP and kind in HISTORY:
        return time - time % MINUTE, None
    return (time, author) if kind in HISTORY or (is_dated and kind in _DATED_KINDS) else None


def places_of(said: Said | None, locations: list[str], document: bytes) -> list[str]:
    """What the marks of its sentences are bound to."""
    return [f"{said[0]} {said[1] or ''}"] if said else locations or [document.hex()]


def any_zone_mark(scope: str | None, text: str, time: int) -> Mark:
    """Of a message whose time has no zone. Zones differ by quarters of an hour."""
    return text_mark(scope, text, (time % (15 * MINUTE), None), f"day {time // DAY}")


def edited_row_marks(scope: str | None, text: str, said: Said | None) -> list[Mark]:
    """One for each cell, of the row without that cell. So a row is known again when one of its cells has changed."""
    cells = text.split("\n")
    rests = (cells[:index] + cells[index + 1 :] for index in range(len(cells)) if len(cells) in _CELLS)
    return [text_mark(scope, "\n".join(rest), said, "a row") for rest in rests]


class Marker:
    """Use it once the chunks are deleted, since it looks at what is left."""

    def __init__(self, tx: Transaction, in_every_scope: bool) -> None:
        self._tx, self._in_every_scope = tx, in_every_scope
        self._holders = cache(lambda worded: set(keywords.with_phrase(tx, tuple(terms(worded)), "body").tolist()))
        self._left_at = cache(lambda place: delete.chunks_at(tx, place))
        self._is_left_at = cache(lambda worded, place: not self._holders(worded).isdisjoint(self._left_at(place)))
        self._is_titled = cache(lambda title: len(keywords.with_phrase(tx, tuple(terms(title)), "context")) > 0)

    def marks(self, chunks: Iterable[ErasedChunk], cut: Collection[int]) -> Iterator[Mark]:
        """Those that are `cut` have lost only some of their sentences."""
        for chunk in chunks:
            said = said_of(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
            if chunk.number not in cut or chunk.kind == "statement":
                yield from self._of_the_whole(chunk, said)
            if chunk.kind not in (*INDIVISIBLE, SCREEN):
                sentences = {wording(chunk.text[start:end]) for start, end in layouts(chunk.text)}
                is_cut = chunk.number in cut
                yield from {mark for one in sentences for mark in self._of_a_sentence(chunk, said, one, is_cut)}
            if chunk.title and chunk.thread and not self._is_titled(chunk.title):
                yield title_mark(chunk.thread, chunk.title)
                if chunk.app == MAIL:  # A forward repeats the subject.
                    yield from self._of_a_sentence(chunk, said, wording(chunk.title), False)

    def _of_the_whole(self, chunk: ErasedChunk, said: Said | None) -> Iterator[Mark]:
        yield chunk_mark(chunk.gid)
        if chunk.kind in HISTORY:  # Its title, or its time in another zone, may differ when it comes again.
            yield from (row_mark(chunk.document), thread_mark(chunk.scope, chunk.thread))
        worded = wording(chunk.text)
        if not self._holders(worded):
            scope = None if self._in_every_scope else chunk.scope
            yield text_mark(scope, chunk.text, said)
            if chunk.app == WHATSAPP and said:
                yield any_zone_mark(scope, chunk.text, said[0])
            if chunk.kind == "row":
                yield from self._of_a_row(chunk.text, scope, said)
        elif said and chunk.kind != "row":
            yield text_mark(chunk.scope, chunk.text, said)
        else:
            for place in places_of(None, chunk.locations, chunk.document):
                if said or not self._is_left_at(worded, place):
                    yield source_mark(chunk.scope, place)
                    yield text_mark(chunk.scope, chunk.text, said, place)

    def _of_a_row(self, text: str, scope: str | None, said: Said | None) -> Iterator[Mark]:
        """The unchanged cells must have a name that no other row has. Figures and dates do not tell rows apart."""
        cells = text.split("\n")
        named = (index for index, cell in enumerate(cells) if _WORD.search(cell.partition(": ")[2] or cell))
        unique = list(islice((index for index in named if not self._holders(wording(cells[index]))), 2))
        return (mark for index, mark in enumerate(edited_row_marks(scope, text, said)) if set(unique) - {index})

    def _of_a_sentence(self, chunk: ErasedChunk, said: Said | None, worded: str, is_cut: bool) -> Iterator[Mark]:
        is_elsewhere = bool(self._holders(worded))
        scope = None if self._in_every_scope and not is_elsewhere else chunk.scope
        is_known_anywhere = is_distinctive(worded) and not is_elsewhere
        if is_known_anywhere:
            yield wording_mark(scope, worded)
        # A message is not searched for copied sentences, but one that went whole is known as a whole.
        needs_a_place = is_cut if said else not is_known_anywhere
        if needs_a_place and (len(worded) >= _LEAST_MARKED or (worded and not is_elsewhere)):
            for place in places_of(said, chunk.locations, chunk.document):
                if not (is_elsewhere and self._is_left_at(worded, chunk.document.hex() if said else place)):
                    yield from (source_mark(scope, place), sentence_mark(scope, place, worded))
