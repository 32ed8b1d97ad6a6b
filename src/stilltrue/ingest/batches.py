"""Group writes into transactions that are large enough to be quick, and short enough to let other writers in."""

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
from stilltrue.store.chunk_writer import ChunkCounts
from stilltrue.store.database import Database
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.tombstones import Tombstones

# A fraction of a second of writing.
MAX_BATCH_CHUNKS = 1000
# Files that are slow to read, such as PDFs, become searchable at least this often.
MAX_BATCH_SECONDS = 2

WriteStep = Callable[[DocumentWriter, ImportFilter | None], object]


class BatchWriter:
    def __init__(
        self, database: Database, report_problem: Callable[[str, str], None], on_write: Callable[[], None], again: bool
    ) -> None:
        self.tally = ChunkCounts()
        self._database = database
        self._report_problem = report_problem
        self._on_write = on_write
        self._again = again
        self._steps: list[tuple[SourceVersion, WriteStep]] = []
        self._size = 0
        self._flush_at = time.monotonic() + MAX_BATCH_SECONDS
        self._failed_sources: set[SourceVersion] = set()

    def begin_source(self, source_version: SourceVersion) -> None:
        self._queue(source_version, lambda writer, _: writer.begin_source(source_version), 1)

    def finish_source(self, source_version: SourceVersion) -> None:
        self._queue(source_version, lambda writer, _: writer.finish_source(source_version), 1)

    def remove_old_revisions(self, source_version: SourceVersion, threads: set[str]) -> None:
        self._queue(source_version, lambda writer, _: writer.keep_latest_revisions(threads), len(threads))

    def remove_message(self, source_version: SourceVersion, content: bytes) -> None:
        self._queue(source_version, lambda writer, _: writer.remove_message(content), 1)

    def remove_dropped_messages(self, source_version: SourceVersion, thread: str) -> None:
        self._queue(source_version, lambda writer, _: writer.remove_dropped_messages(source_version, thread), 1)

    def remove_source(self, location: str) -> None:
        self._queue(SourceVersion(location, b""), lambda writer, _: writer.remove_source(location), 10)

    def add_document(self, source_version: SourceVersion, document: Document) -> int:
        """Queue a document. Return how many chunks it has, counting no further than one batch."""
        rest = iter(document.passages)
        first = list(islice(rest, MAX_BATCH_CHUNKS))
        if len(first) == MAX_BATCH_CHUNKS:
            # The rest is read as it is written, in a transaction of its own: whole or not at all.
            self.flush()
        if first:
            ready = replace(document, passages=chain(first, rest))
            self._queue(source_version, partial(self._put, source_version, ready), len(first))
        return len(first)

    def flush(self) -> None:
        steps, self._steps, self._size = self._steps, [], 0
        if not steps:
            return
        with self._database.write() as tx:
            writer = DocumentWriter(tx, build_index_entry)
            tombstones = Tombstones(tx)
            own, filters = tx.scope, cache(partial(ImportFilter, tombstones, again=self._again))
            for source_version, step in steps:
                tx.scope = source_version.scope or own
                try:
                    step(writer, filters(tx.scope) if tombstones.exist else None)
                except UnreadableInputError as error:
                    if source_version not in self._failed_sources:
                        self._failed_sources.add(source_version)
                        self._report_problem(source_version.location, error.as_message())
            writer.save()
        self.tally.added += writer.tally.added
        self.tally.unchanged += writer.tally.unchanged
        self.tally.removed += writer.tally.removed
        self._flush_at = time.monotonic() + MAX_BATCH_SECONDS
        self._on_write()

    def _put(
        self,
        source_version: SourceVersion,
        document: Document,
        writer: DocumentWriter,
        import_filter: ImportFilter | None,
    ) -> None:
        if import_filter is None:
            writer.put(source_version, document, refill=self._again)
            return
        before, blocked, number = import_filter.left_out, import_filter.blocklist.count, 0
        if left := import_filter.filter_document(document, source_version.location):
            number = writer.put(source_version, left, refill=self._again)
            deque(left.passages, 0)  # An already stored document is not read, but its cuts must be counted.
        if count := import_filter.left_out - before:
            self.tally.erased += count
            writer.record_filtered_count(
                source_version, number if import_filter.blocklist.count > blocked else 0, count
            )

    def _queue(self, source_version: SourceVersion, step: WriteStep, size: int) -> None:
        self._steps.append((source_version, step))
        self._size += size
        if self._size >= MAX_BATCH_CHUNKS or time.monotonic() > self._flush_at:
            self.flush()
