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

ScopedLocations = list[tuple[str | None, str]]
"""The scopes and places under which some sentence is marked."""


class ImportFilter:
    """With `again`, it lets everything in, and takes back the marks of what it lets in."""

    def __init__(self, tombstones: Tombstones, scope: str, again: bool = False) -> None:
        self.left_out = 0
        """How many passages it has cut or dropped."""
        self.blocklist = Blocklist(tombstones, scope, again)
        self._tombstones, self._scope, self._scopes, self._again = tombstones, scope, (None, scope), again
        self._marked_scopes = cache(
            lambda place: [
                one for one in self._scopes if tombstones.has_from_any_device(source_fingerprint(one, place))
            ]
        )

    def filter_document(self, document: Document, location: str) -> Document | None:
        """What may be stored of it. Its passages are filtered as they are read."""
        gid = document.gid or digest(self._scope, document.content)
        time = to_micros(document.time)
        said = identifying_time_and_author(document.kind, document.dated, time, document.author, document.app)
        if (
            document.kind == "quoted"
            and not self._again
            and self.is_any_blocked(thread_fingerprint(self._scope, document.thread))
        ):
            return None
        if (
            (document.kind in HISTORY_KINDS and self.is_any_blocked(row_fingerprint(gid)))
            or (document.kind == "event" and self._is_of_erased_series(document.thread))
            or self._has_blocked_name(document, [location])
        ):
            self.left_out += 1
            return None
        places = self._places(said, [location] * bool(location), gid)
        rest = self._passages(document, said, places)
        if (first := next(rest, None)) is None:
            return None
        title, thread = self._title(document.title, document.thread, places), self._thread(document.thread)
        return replace(document, passages=chain([first], rest), title=title, thread=thread)

    def filter_stored_chunk(self, chunk: ErasedChunk) -> ErasedChunk:
        """What an import, or the recorder, would let in of a chunk that has been stored. That may be no text at all."""
        # An old version that was kept for a citation has no origin left, but still links to its file.
        read_from = chunk.locations or (
            [url2pathname(urlsplit(url).path)] if (url := chunk.url or "").startswith("file:") else []
        )
        if (
            (chunk.kind in HISTORY_KINDS and self.is_any_blocked(row_fingerprint(chunk.document)))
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
        said = identifying_time_and_author(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
        places = self._places(said, chunk.locations, chunk.document)
        return chunk._replace(
            text=self._text(text, chunk.kind, chunk.app, said, places),
            title=self._title(chunk.title, chunk.thread, places),
            heading=self._label(chunk.heading, places),
        )

    def is_chunk_erased(self, chunk: ErasedChunk) -> bool:
        """Whether its whole text was erased."""
        said = identifying_time_and_author(chunk.kind, chunk.is_dated, chunk.time, chunk.author, chunk.app)
        return self.is_text_erased(chunk.text, said, (chunk.time, chunk.author))

    def is_text_erased(self, text: str, *said: TimeAndAuthor | None) -> bool:
        """Whether this whole text was erased, undated or as said at one of these times."""
        return self.is_any_blocked(
            *(text_fingerprint(scope, text, one) for scope in self._scopes for one in {None, *said})
        )

    def is_any_blocked(self, *marks: Fingerprint) -> bool:
        for mark in marks if self._again else ():
            self._tombstones.remove(mark)
        return not self._again and any(map(self._tombstones.has, marks))

    def _is_of_erased_series(self, thread: str | None) -> bool:
        return self.is_any_blocked(
            *(thread_fingerprint(self._scope, one) for one in {thread, thread and event_series_thread(thread)})
        )

    def _passages(self, document: Document, said: TimeAndAuthor | None, places: ScopedLocations) -> Iterator[Passage]:
        exactly = to_micros(document.time), document.author
        for passage in document.passages:
            text = self._text(passage.text, document.kind, document.app, said, places)
            if self.is_text_erased(passage.text, said, exactly):
                text = ""
            self.left_out += text != passage.text
            if text:
                yield replace(passage, text=text, heading=self._label(passage.heading, places))

    def _places(self, said: TimeAndAuthor | None, locations: list[str], document: bytes) -> ScopedLocations:
        every = {*fingerprint_locations(said, locations, document), *locations}
        return [(scope, place) for place in every for scope in self._marked_scopes(place)]

    def _text(self, text: str, kind: str, app: str | None, said: TimeAndAuthor | None, places: ScopedLocations) -> str:
        if self.is_any_blocked(*(text_fingerprint(scope, text, said, place) for scope, place in places)):
            return ""
        if app == WHATSAPP_APP and said and is_distinctive(normalize_sentence(text)):
            days = (said[0] + DAY_MICROS * shift for shift in range(-2, 3))
            if self.is_any_blocked(
                *(any_timezone_fingerprint(scope, text, time) for time in days for scope in self._scopes)
            ):
                return ""
        if kind == "row" and self.is_any_blocked(
            *(m for scope in self._scopes for m in edited_row_fingerprints(scope, text, said))
        ):
            return ""
        # To say a thing again in a message is not to copy it. But a mail may be a forwarded one.
        is_copied = said is None or app == MAIL_APP
        if kind not in INDIVISIBLE_DOCUMENT_KINDS and (places or is_copied):
            every = {*possible_sentence_spans(text), *(possible_quoted_spans(text) if app == MAIL_APP else ())}
            spans = [span for span in every if self._is_erased(text[slice(*span)], places, is_copied)]
            text = _without_spans(text, spans) if spans else text
        if self.blocklist.may_match(text) and (
            blocked := self.blocklist.matching_parts(parts := split_erasable_parts(text, kind))
        ):
            return remove_parts(parts, blocked)
        return text

    def _is_erased(self, sentence: str, places: ScopedLocations, is_copied: bool) -> bool:
        worded = normalize_sentence(sentence)
        # Format 1 marked a sentence with its punctuation.
        marks = [sentence_fingerprint(scope, place, form) for scope, place in places for form in (worded, sentence)]
        if is_copied and is_distinctive(worded):
            marks += [copied_sentence_fingerprint(scope, worded) for scope in self._scopes]
        return self.is_any_blocked(*marks)

    def _title(self, title: str | None, thread: str | None, places: ScopedLocations) -> str | None:
        return (
            None
            if title and thread and self.is_any_blocked(title_fingerprint(thread, title))
            else self._label(title, places)
        )

    def _label(self, label: str | None, places: ScopedLocations) -> str | None:
        """A heading or a title repeats a line of the text, which may have been erased."""
        return remove_heading_levels(
            label, lambda part: self._is_erased(part, places, True) or self.blocklist.has(part)
        )

    def _thread(self, thread: str | None) -> str | None:
        return self._tombstones.pseudonym(thread) if thread and self.blocklist.has(thread) else thread

    def _has_blocked_name(self, item: Document | ErasedChunk, locations: list[str]) -> bool:
        """Each name is tried, since with `again` that marks it as kept."""
        if not self.blocklist.exists:
            return False
        names = item.author, item.app, item.ref, *map(strip_home_directory, (item.url, *locations))
        return any([*map(self.blocklist.has, names)])


def _without_spans(text: str, spans: list[tuple[int, int]]) -> str:
    edges = sorted({0, len(text), *chain(*spans)})
    gone = {index for index, edge in enumerate(edges) if any(start <= edge < end for start, end in spans)}
    return remove_parts([text[start:end] for start, end in pairwise(edges)], gone)
