"""Gathers documents into transactions: few enough to be quick, short enough to let other writers in."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice

from stilltrue.documents import Document, SourceVersion
from stilltrue.errors import UnreadableInputError
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.search.indexing import build_index_entry
from stilltrue.store.database import Database
from stilltrue.store.documents import ChunkCounts, DocumentWriter
from stilltrue.store.tombstones import Tombstones

# A fraction of a second of writing.
MAX_BATCH_CHUNKS = 1000
# Files that are slow to read, such as PDFs, become searchable at least this often.
MAX_BATCH_SECONDS = 2

WriteStep = Callable[[DocumentWriter, ImportFilter | None], object]


class BatchWriter:
    def __init__(
        self, database: Database, problem: Callable[[str, str], None], wrote: Callable[[], None], again: bool
    ) -> None:
        self.tally = ChunkCounts()
        self._database = database
        self._problem = problem
        self._wrote = wrote
        self._again = again
        self._steps: list[tuple[SourceVersion, WriteStep]] = []
        self._size = 0
        self._due = time.monotonic() + MAX_BATCH_SECONDS
        self._overtaken: set[SourceVersion] = set()

    def begin_source(self, reading: SourceVersion) -> None:
        self._queue(reading, lambda writer, _: writer.begin_source(reading), 1)

    def finish_source(self, reading: SourceVersion) -> None:
        self._queue(reading, lambda writer, _: writer.finish_source(reading), 1)

    def remove_old_revisions(self, reading: SourceVersion, threads: set[str]) -> None:
        self._queue(reading, lambda writer, _: writer.keep_latest_revisions(threads), len(threads))

    def remove_source(self, location: str) -> None:
        self._queue(SourceVersion(location, b""), lambda writer, _: writer.remove_source(location), 10)

    def add_document(self, reading: SourceVersion, document: Document) -> int:
        """Returns how many chunks it has, counting no further than one batch."""
        rest = iter(document.passages)
        first = list(islice(rest, MAX_BATCH_CHUNKS))
        if len(first) == MAX_BATCH_CHUNKS:
            # The rest is read as it is written, in a transaction of its own: whole or not at all.
            self.flush()
        if first:
            ready = replace(document, passages=chain(first, rest))
            self._queue(reading, partial(self._put, reading, ready), len(first))
        return len(first)

    def flush(self) -> None:
        steps, self._steps, self._size = self._steps, [], 0
        if not steps:
            return
        with self._database.write() as tx:
            writer = DocumentWriter(tx, build_index_entry)
            tombstones = Tombstones(tx)
            own, filters = tx.scope, cache(partial(ImportFilter, tombstones, again=self._again))
            for reading, step in steps:
                tx.scope = reading.scope or own
                try:
                    step(writer, filters(tx.scope) if tombstones.exist else None)
                except UnreadableInputError as error:
                    if reading not in self._overtaken:
                        self._overtaken.add(reading)
                        self._problem(reading.location, str(error))
            writer.save()
        self.tally.added += writer.tally.added
        self.tally.unchanged += writer.tally.unchanged
        self.tally.removed += writer.tally.removed
        self._due = time.monotonic() + MAX_BATCH_SECONDS
        self._wrote()

    def _put(
        self, reading: SourceVersion, document: Document, writer: DocumentWriter, erased: ImportFilter | None
    ) -> None:
        if erased is None:
            writer.put(reading, document, refill=self._again)
            return
        before, blocked, number = erased.left_out, erased.blocklist.count, 0
        if left := erased.filter_document(document, reading.location):
            number = writer.put(reading, left, refill=self._again)
            deque(left.passages, 0)  # Of a document that is stored already, they are still to be counted.
        if count := erased.left_out - before:
            self.tally.erased += count
            writer.record_filtered_count(reading, number * (erased.blocklist.count > blocked), count)

    def _queue(self, reading: SourceVersion, step: WriteStep, size: int) -> None:
        self._steps.append((reading, step))
        self._size += size
        if self._size >= MAX_BATCH_CHUNKS or time.monotonic() > self._due:
            self.flush()
