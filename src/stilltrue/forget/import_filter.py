"""Keep erased text and blocked phrases out of an import."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from urllib.parse import urlsplit
from urllib.request import url2pathname

from stilltrue.clock import to_micros
from stilltrue.documents import (
    HISTORY_KINDS,
    MAIL_APP,
    SCREEN_KIND,
    WHATSAPP_APP,
    Document,
    Passage,
    digest,
    event_series_thread,
    remove_heading_levels,
)
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.forget.fingerprints import (
    TimeAndAuthor,
    any_timezone_fingerprint,
    edited_message_fingerprints,
    edited_row_fingerprints,
    fingerprint_locations,
    identifying_time_and_author,
)
from stilltrue.store.blocklist import Blocklist
from stilltrue.store.delete import ErasedChunk
from stilltrue.store.tombstones import (
    Fingerprint,
    Tombstones,
    copied_sentence_fingerprint,
    old_source_fingerprint,
    row_fingerprint,
    screen_line_fingerprint,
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
    possible_quoted_spans,
    possible_sentence_spans,
    remove_parts,
    split_erasable_parts,
)
from stilltrue.text.phrases import strip_home_directory

_SOURCE_MARKS = source_fingerprint, old_source_fingerprint

ScopedLocations = list[tuple[str | None, str]]
"""The scopes and locations that some tombstone is bound to."""


class ImportFilter:
    """Cuts erased text out of documents. With `again`, it cuts nothing, and removes the tombstones that match."""

    def __init__(self, tombstones: Tombstones, scope: str, again: bool = False) -> None:
        self.left_out = 0
        """How many passages were cut or dropped."""
        self.blocklist = Blocklist(tombstones, scope, again)
        self._tombstones, self._scope, self._scopes, self._again = tombstones, scope, (None, scope), again
        self._scopes_with_tombstones_at = cache(
            lambda location: [
                one
                for one in self._scopes
                if any(tombstones.has_from_any_device(mark(one, location)) for mark in _SOURCE_MARKS)
            ]
        )

    def filter_document(self, document: Document, location: str) -> Document | None:
        """Return the part of the document that may be stored, if any. Its passages are filtered as they are read."""
        gid, time, sent = self._identify(document)
        if (
            document.kind == "quoted"
            and not self._again
            and self.is_any_blocked(thread_fingerprint(self._scope, document.thread))
        ):
            return None
        if (
            (document.kind in HISTORY_KINDS and self.is_any_blocked(row_fingerprint(gid)))
            or self.is_any_blocked(*edited_message_fingerprints(self._scope, document, time))
            or (document.kind == "event" and self._is_of_erased_series(document.thread))
            or self._has_blocked_name(document, [location])
        ):
            self.left_out += 1
            return None
        scoped_locations = self._blocked_locations(sent, [location] if location else [], gid)
        rest = self._filter_passages(document, sent, scoped_locations)
        if (first := next(rest, None)) is None:
            return None
        title, thread = (
            self._filter_title(document.title, document.thread, scoped_locations),
            self._filter_thread(document.thread),
        )
        return replace(document, passages=chain([first], rest), title=title, thread=thread)

    def erased_sentences(self, document: Document, location: str) -> Iterator[str]:
        """Yield the sentences that were erased with their whole passage, from this location, or from everywhere."""
        gid, time, sent = self._identify(document)
        scoped_locations = self._blocked_locations(sent, [location] if location else [], gid)
        for text in (passage.text for passage in document.passages):
            is_whole = self.is_text_erased(text, sent, (time, document.author)) or self._is_erased_in_another_form(
                text, document.kind, document.app, sent, scoped_locations
            )
            for start, end in possible_sentence_spans(text):
                if is_whole or self._is_sentence_erased(text[start:end], scoped_locations, sent is None):
                    yield normalize_sentence(text[start:end])

    def filter_stored_chunk(self, chunk: ErasedChunk) -> ErasedChunk:
        """Return a stored chunk as an import would have let it in, which may be with no text."""
        # An old version that was kept for a citation has no origin left, but still links to its file.
        read_from = chunk.locations or (
            [url2pathname(urlsplit(url).path)] if (url := chunk.url or "").startswith("file:") else []
        )
        if (
            (chunk.kind in HISTORY_KINDS and self.is_any_blocked(row_fingerprint(chunk.document)))
            or self.is_any_blocked(*edited_message_fingerprints(chunk.scope, chunk, chunk.time))
            or (chunk.kind == "quoted" and self.is_any_blocked(thread_fingerprint(chunk.scope, chunk.thread)))
            or (chunk.kind == "event" and self._is_of_erased_series(chunk.thread))
            or (not self._again and any(self._tombstones.has_address(chunk.scope, one) for one in read_from))
            or any([self.is_chunk_erased(chunk), self._has_blocked_name(chunk, read_from)])
        ):
            return chunk._replace(text="")
        text = chunk.text
        if chunk.kind == SCREEN_KIND:
            text = "\n".join(
                line for line in text.split("\n") if not self.is_any_blocked(screen_line_fingerprint(line))
            )
        sent = identifying_time_and_author(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
        scoped_locations = self._blocked_locations(sent, chunk.locations, chunk.document)
        return chunk._replace(
            text=self._filter_text(text, chunk.kind, chunk.app, sent, scoped_locations),
            title=self._filter_title(chunk.title, chunk.thread, scoped_locations),
            heading=self._filter_heading(chunk.heading, scoped_locations),
        )

    def is_chunk_erased(self, chunk: ErasedChunk) -> bool:
        """Whether the chunk's whole text was erased."""
        sent = identifying_time_and_author(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
        return self.is_text_erased(chunk.text, sent, (chunk.time, chunk.author))

    def is_text_erased(self, text: str, *sent: TimeAndAuthor | None) -> bool:
        """Whether this whole text was erased, undated or as said at one of these times."""
        return self.is_any_blocked(
            *(text_fingerprint(scope, text, one) for scope in self._scopes for one in {None, *sent})
        )

    def is_any_blocked(self, *fingerprints: Fingerprint) -> bool:
        if not self._again:
            return any(map(self._tombstones.has, fingerprints))
        for fingerprint in fingerprints:
            self._tombstones.remove(fingerprint)
        return False

    def _identify(self, document: Document) -> tuple[bytes, int, TimeAndAuthor | None]:
        """Return the document's global id, its time, and what identifies its text besides the words."""
        time = to_micros(document.time)
        sent = identifying_time_and_author(document.kind, document.dated, time, document.author, document.app)
        return document.gid or digest(self._scope, document.content), time, sent

    def _is_of_erased_series(self, thread: str | None) -> bool:
        return self.is_any_blocked(
            *(thread_fingerprint(self._scope, one) for one in {thread, thread and event_series_thread(thread)})
        )

    def _filter_passages(
        self, document: Document, sent: TimeAndAuthor | None, scoped_locations: ScopedLocations
    ) -> Iterator[Passage]:
        exactly = to_micros(document.time), document.author
        for passage in document.passages:
            text = self._filter_text(passage.text, document.kind, document.app, sent, scoped_locations)
            if self.is_text_erased(passage.text, sent, exactly):
                text = ""
            self.left_out += text != passage.text
            if text:
                yield replace(passage, text=text, heading=self._filter_heading(passage.heading, scoped_locations))

    def _blocked_locations(self, sent: TimeAndAuthor | None, locations: list[str], document: bytes) -> ScopedLocations:
        every = {*fingerprint_locations(sent, locations, document), *locations}
        return [(scope, location) for location in every for scope in self._scopes_with_tombstones_at(location)]

    def _filter_text(
        self, text: str, kind: str, app: str | None, sent: TimeAndAuthor | None, scoped_locations: ScopedLocations
    ) -> str:
        if self._is_erased_in_another_form(text, kind, app, sent, scoped_locations):
            return ""
        # To say a thing again in a message is not to copy it. But a mail may be a forwarded one.
        may_be_a_copy = sent is None or app == MAIL_APP
        if kind not in INDIVISIBLE_DOCUMENT_KINDS and (scoped_locations or may_be_a_copy):
            spans = {*possible_sentence_spans(text), *(possible_quoted_spans(text) if app == MAIL_APP else ())}
            erased = [(a, b) for a, b in spans if self._is_sentence_erased(text[a:b], scoped_locations, may_be_a_copy)]
            text = _without_spans(text, erased) if erased else text
        if self.blocklist.may_match(text):
            parts = split_erasable_parts(text, kind)
            if blocked := self.blocklist.matching_parts(parts):
                return remove_parts(parts, blocked)
        return text

    def _is_erased_in_another_form(
        self, text: str, kind: str, app: str | None, sent: TimeAndAuthor | None, scoped_locations: ScopedLocations
    ) -> bool:
        """Whether the text was erased from this location, in another time zone, or as a row with one other cell."""
        fingerprints = [text_fingerprint(scope, text, sent, location) for scope, location in scoped_locations]
        if app == WHATSAPP_APP and sent and is_distinctive(normalize_sentence(text)):
            days = (sent[0] + DAY_MICROS * shift for shift in range(-2, 3))
            fingerprints += (any_timezone_fingerprint(scope, text, time) for time in days for scope in self._scopes)
        if kind == "row":
            fingerprints += (one for scope in self._scopes for one in edited_row_fingerprints(scope, text, sent))
        return self.is_any_blocked(*fingerprints)

    def _is_sentence_erased(self, sentence: str, scoped_locations: ScopedLocations, may_be_a_copy: bool) -> bool:
        normalized = normalize_sentence(sentence)
        # Format 1 hashed a sentence with its punctuation.
        fingerprints = [
            sentence_fingerprint(scope, location, form)
            for scope, location in scoped_locations
            for form in (normalized, sentence)
        ]
        if may_be_a_copy and is_distinctive(normalized):
            fingerprints += [copied_sentence_fingerprint(scope, normalized) for scope in self._scopes]
        return self.is_any_blocked(*fingerprints)

    def _filter_title(self, title: str | None, thread: str | None, scoped_locations: ScopedLocations) -> str | None:
        return (
            None
            if title and thread and self.is_any_blocked(title_fingerprint(thread, title))
            else self._filter_heading(title, scoped_locations)
        )

    def _filter_heading(self, label: str | None, scoped_locations: ScopedLocations) -> str | None:
        """A heading or a title repeats a line of the text, which may have been erased."""
        return remove_heading_levels(
            label, lambda part: self._is_sentence_erased(part, scoped_locations, True) or self.blocklist.has(part)
        )

    def _filter_thread(self, thread: str | None) -> str | None:
        return self._tombstones.pseudonym(thread) if thread and self.blocklist.has(thread) else thread

    def _has_blocked_name(self, item: Document | ErasedChunk, locations: list[str]) -> bool:
        """Check every name without stopping early, since with `again` each check adds an exemption."""
        if not self.blocklist.exists:
            return False
        names = item.author, item.app, item.ref, *map(strip_home_directory, (item.url, *locations))
        return any([*map(self.blocklist.has, names)])


def _without_spans(text: str, spans: list[tuple[int, int]]) -> str:
    edges = sorted({0, len(text), *chain(*spans)})
    gone = {index for index, edge in enumerate(edges) if any(start <= edge < end for start, end in spans)}
    return remove_parts([text[start:end] for start, end in pairwise(edges)], gone)
