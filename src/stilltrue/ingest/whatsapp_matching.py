"""Recognise a WhatsApp chat after a contact has been renamed, or the phone is in another time zone.

An export has no ids, and gives each message the name and the local time of that day. So a run of messages is matched
with a stored chat by its words, and by the one shift in time under which they agree.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from stilltrue.clock import to_micros
from stilltrue.documents import WHATSAPP_APP, Document, digest
from stilltrue.forget.fingerprints import MINUTE_MICROS, fingerprint_locations
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import chunks
from stilltrue.store.chunks import ImportedMessage
from stilltrue.store.database import Database, Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.tombstones import Tombstones, source_fingerprint, text_fingerprint
from stilltrue.text.erasable_parts import split_erasable_parts

# Zones are up to 26 hours apart, in quarters of an hour.
_SHIFTS = sorted(range(-26 * 60 * MINUTE_MICROS, 26 * 60 * MINUTE_MICROS + 1, 15 * MINUTE_MICROS), key=abs)
_RUN, _PROBES = 500, 10
# Summer time can give one run two shifts.
_MAX_SHIFTS = 3
_time = attrgetter("time")


class _MessageMatch(NamedTuple):
    shift: int
    stored: ImportedMessage | None
    """`None` if the message was erased."""


def match_stored_messages(database: Database, documents: Iterator[Document]) -> Iterator[Document]:
    """Give each message the id of its stored copy, or the time under which its copy was erased."""
    for chat, own in groupby(
        documents, lambda one: one.thread if one.app == WHATSAPP_APP and one.kind == "message" else None
    ):
        if chat is None:
            yield from own
            continue
        thread = chat
        while run := list(islice(own, _RUN)):
            with database.read() as tx:
                is_stored = all(chunks.has_document(tx, digest(tx.scope, one.content)) for one in run)
                said = [(to_micros(one.time), next(iter(one.passages)).text) for one in run]
                matches = {} if is_stored else _MessageMatcher(tx, said).matches()
            thread = next((one.stored.thread for one in matches.values() if one.stored), thread)
            for index, message in enumerate(run):
                shift, stored = matches.get(index, _MessageMatch(0, None))
                time = message.time - timedelta(microseconds=shift)
                yield replace(message, thread=thread, time=time, gid=stored and stored.gid)


def merge_with_other_devices(database: Database, periods: Mapping[str, tuple[int, int]]) -> None:
    """Where a chat that came by sync was imported here too, under another name or zone, keep one of each message.

    `periods` has, by scope, the first and last time of the messages that came. The copy that goes is the one that has
    not been sent yet. If both have, it is that of the device whose id sorts last, so that one of them always stays.
    """
    with database.write() as tx:
        writer, own_scope = DocumentWriter(tx, build_index_entry), tx.scope
        for tx.scope, (first, last) in periods.items():
            every = chunks.messages_of_app(tx, WHATSAPP_APP, first + min(_SHIFTS), last + max(_SHIFTS) + MINUTE_MICROS)
            theirs = [one for one in every if not one.is_local]
            own = sorted(
                (one for one in every if one.is_local and not one.is_on_other_device), key=attrgetter("thread")
            )
            for _, chat in groupby(own, attrgetter("thread")):
                while run := list(islice(chat, _RUN)):
                    _merge_run(tx, writer, run, theirs)
        tx.scope = own_scope
        writer.save()


def _merge_run(
    tx: Transaction, writer: DocumentWriter, run: list[ImportedMessage], theirs: list[ImportedMessage]
) -> None:
    for index, (_, kept) in _MessageMatcher(tx, [(one.time, one.text) for one in run]).matches(theirs).items():
        if kept and (not run[index].is_sent or run[index].device > kept.device):
            writer.merge_duplicate(run[index].document, kept.document)


class _MessageMatcher:
    def __init__(self, tx: Transaction, run: list[tuple[int, str]]) -> None:
        self._tx, self._run, self._tombstones = tx, run, Tombstones(tx)
        self._texts = [text for _, text in run]
        self._minutes = [time // MINUTE_MICROS * MINUTE_MICROS for time, _ in run]
        self._stored: dict[int, list[ImportedMessage]] = {}

    def matches(self, among: list[ImportedMessage] | None = None) -> dict[int, _MessageMatch]:
        """Return matches by index in the run, or none unless the run as a whole agrees with one chat."""
        tx, run = self._tx, self._run
        period = min(self._minutes) + min(_SHIFTS), max(self._minutes) + max(_SHIFTS) + MINUTE_MICROS
        if among is None:
            among = chunks.messages_of_app(tx, WHATSAPP_APP, *period)
        for one in among[bisect_left(among, period[0], key=_time) : bisect_left(among, period[1], key=_time)]:
            self._stored.setdefault(one.time // MINUTE_MICROS * MINUTE_MICROS, []).append(one)
        if not (self._stored or self._tombstones.exist):
            return {}
        step = -(-len(run) // _PROBES)
        probes = [
            max(range(start, min(start + step, len(run))), key=self._length) for start in range(0, len(run), step)
        ]
        votes = Counter(shift for index in {0, *probes} for shift in _SHIFTS if self._match(index, shift, None, set()))
        shifts = [shift for shift, _ in votes.most_common(_MAX_SHIFTS)]
        threads = Counter(match.stored.thread for match in self._all(shifts[:1], None).values() if match.stored)
        thread = max(threads, key=threads.__getitem__, default="")
        found = self._all(shifts, thread)
        # A message that was forwarded is in two chats at one time, among others that differ.
        first, last = chunks.period_of_thread(tx, thread) if thread else (0, 0)
        overlap = sum(first - MINUTE_MICROS < minute - shifts[0] <= last for minute in self._minutes) if shifts else 0
        return found if len(found) >= max(2, overlap / 2) else {}

    def _all(self, shifts: list[int], thread: str | None) -> dict[int, _MessageMatch]:
        found: dict[int, _MessageMatch] = {}
        taken: set[bytes] = set()
        for shift in shifts:
            for index in (index for index in range(len(self._run)) if index not in found):
                if match := self._match(index, shift, thread, taken):
                    found[index] = match
                    taken.update([match.stored.gid] if match.stored else [])
        return found

    def _match(self, index: int, shift: int, thread: str | None, taken: set[bytes]) -> _MessageMatch | None:
        minute, text, scopes = self._minutes[index] - shift, self._texts[index], (None, self._tx.scope)
        own = [one for one in self._stored.get(minute, ()) if one.gid not in taken and thread in (None, one.thread)]
        if same := next((one for one in own if one.text == text), None):
            return _MessageMatch(shift, same)
        [place] = fingerprint_locations((minute, None), [], b"")
        if own and any(
            self._tombstones.has(source_fingerprint(scope, place)) for scope in scopes
        ):  # It lost a sentence.
            for one in own:
                if all(part.strip() in text for part in split_erasable_parts(one.text, "message")):
                    return _MessageMatch(shift, one)
        is_erased = any(self._tombstones.has(text_fingerprint(scope, text, (minute, None))) for scope in scopes)
        return _MessageMatch(shift, None) if is_erased else None

    def _length(self, index: int) -> int:
        return len(self._texts[index])
