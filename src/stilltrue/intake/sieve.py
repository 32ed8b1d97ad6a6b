"""Keeps erased text out of an import, and makes the marks by which it is known."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit
from urllib.request import url2pathname

from stilltrue.clock import to_micros
from stilltrue.documents import HISTORY, SCREEN, Document, Passage, digest
from stilltrue.sources.sentences import sentence_spans
from stilltrue.store.documents import Tally
from stilltrue.store.erasing import Doomed
from stilltrue.store.erasures import (
    Erasures,
    Mark,
    line_mark,
    row_mark,
    sentence_mark,
    source_mark,
    text_mark,
    thread_mark,
)

# A line this short, such as "}" or "Notes", tells nothing, and would be cut from all the rest of its file.
_LEAST_MARKED = 6
# A file has many of these, and they repeat each other's lines.
_PARTS = ("row", "speech", "event", "bookmark")


def marks_of(chunk: Doomed) -> Iterator[Mark]:
    if chunk.kind in HISTORY:  # Its title, or its time in another zone, may differ when it comes again.
        yield from (row_mark(chunk.document), thread_mark(chunk.scope, chunk.thread))
    if chunk.kind in HISTORY or (chunk.is_dated and chunk.kind in ("record", "statement", SCREEN, *_PARTS)):
        yield text_mark(chunk.scope, chunk.text, (chunk.time, chunk.author))
        return
    yield text_mark(chunk.scope, chunk.text)
    for location in chunk.locations if chunk.kind not in _PARTS else ():
        yield source_mark(chunk.scope, location)
        for start, end in sentence_spans(chunk.text):
            sentence = chunk.text[start:end]
            for piece in {sentence, *sentence.splitlines()}:
                if len(piece.strip()) >= _LEAST_MARKED:
                    yield sentence_mark(chunk.scope, location, piece)


def is_marked(erasures: Erasures, chunk: Doomed) -> bool:
    return Sieve(erasures, chunk.scope, False, Tally()).keeps_out(chunk.text, (chunk.time, chunk.author))


def remainder(erasures: Erasures, chunk: Doomed) -> Doomed:
    """What an import, or the recorder, would let in of a chunk. That may be no text at all."""
    is_known = chunk.kind in HISTORY and erasures.has_row(chunk.document)
    is_of_thread = chunk.kind in ("quoted", "event") and erasures.has(thread_mark(chunk.scope, chunk.thread))
    # An old version that was kept for a citation has no origin left, but still links to its file.
    read_from = chunk.locations or (
        [url2pathname(urlsplit(url).path)] if (url := chunk.url or "").startswith("file:") else []
    )
    is_of_source = any(erasures.has_address(chunk.scope, one) for one in read_from)
    if is_known or is_of_thread or is_of_source or is_marked(erasures, chunk):
        return chunk._replace(text="")
    if chunk.kind == SCREEN:
        lines = chunk.text.split("\n")
        return chunk._replace(text="\n".join(line for line in lines if not erasures.has(line_mark(line))))
    sieve = Sieve(erasures, chunk.scope, False, Tally())
    for location in chunk.locations:
        if erasures.has(source_mark(chunk.scope, location)):
            text = sieve.without_erased(chunk.text, location)
            chunk = chunk._replace(
                text=chunk.text if text.split() == chunk.text.split() else text,
                title=sieve.title(chunk.title, location),
                heading=sieve.title(chunk.heading, location),
            )
    return chunk


class Sieve:
    """With `again`, it lets everything in, and takes back the marks of what it lets in."""

    def __init__(self, erasures: Erasures, scope: str, again: bool, tally: Tally) -> None:
        self._erasures, self._scope, self._again, self._tally = erasures, scope, again, tally

    def passages(self, document: Document, location: str) -> Iterator[Passage]:
        said = to_micros(document.time), document.author
        if (
            document.kind == "quoted"
            and not self._again
            and self._erasures.has(thread_mark(self._scope, document.thread))
        ):
            return
        is_known = document.kind in HISTORY and self.stops(row_mark(digest(self._scope, document.content)))
        if is_known or (document.kind == "event" and self.stops(thread_mark(self._scope, document.thread))):
            self._tally.erased += 1
            return
        by_sentence = self._erasures.has(source_mark(self._scope, location))
        for passage in document.passages:
            text = self.without_erased(passage.text, location) if by_sentence else passage.text
            if self.keeps_out(passage.text, said):
                text = ""
            self._tally.erased += text != passage.text
            if text:
                heading = passage.heading and self._label(passage.heading, location) if by_sentence else passage.heading
                yield replace(passage, text=text, heading=heading)

    def title(self, title: str | None, location: str) -> str | None:
        return self._label(title, location) if title else title

    def keeps_out(self, text: str, said: tuple[int, str | None]) -> bool:
        return any([self.stops(text_mark(self._scope, text)), self.stops(text_mark(self._scope, text, said))])

    def stops(self, mark: Mark) -> bool:
        if self._again:
            self._erasures.lift(mark)
        return not self._again and self._erasures.has(mark)

    def _label(self, label: str, location: str) -> str | None:
        """A heading or a title repeats a line of the text, which may have been erased."""
        kept = [part for part in label.split(" › ") if not self.stops(sentence_mark(self._scope, location, part))]
        return " › ".join(kept) or None

    def without_erased(self, text: str, location: str) -> str:
        kept = []
        for start, end in sentence_spans(text):
            lines = text[start:end].splitlines(keepends=True)
            if not self.stops(sentence_mark(self._scope, location, text[start:end])):
                kept += [line for line in lines if not self.stops(sentence_mark(self._scope, location, line))]
        return "".join(kept).strip()
