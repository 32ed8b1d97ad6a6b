"""Keep the keyword index, the catalog and the vectors in step with the chunks that a transaction changes."""

from collections.abc import Callable

from stilltrue.documents import Passage
from stilltrue.store.database import Transaction
from stilltrue.store.index import keywords, vectors
from stilltrue.store.index.catalog import CatalogEditor
from stilltrue.store.index.keywords import IndexEntry

IndexEntryBuilder = Callable[[Passage, str | None, str | None], IndexEntry]
"""Builds a chunk's index entry from its passage, title and URL."""

# FTS5 flushes a segment before each statement that fires a trigger, as writing a chunk does. So entries are batched.
_BATCH_SIZE = 2000


class Indexer:
    """Updates the indexes within one write transaction. Call `save` before the transaction ends."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._catalog = CatalogEditor(tx)
        self._entries: dict[int, IndexEntry] = {}
        self._removed: list[int] = []

    def put(self, chunk: int, entry: IndexEntry) -> None:
        self._catalog.set_text_features(chunk, entry.length, entry.traits)
        self._entries[chunk] = entry
        if len(self._entries) >= _BATCH_SIZE:
            self._write_entries()

    def mark_changed(self, chunk: int) -> None:
        """Note that a chunk's row changed, but not its words."""
        self._catalog.mark_changed(chunk)

    def remove(self, chunk: int) -> None:
        self._catalog.remove(chunk)
        self._entries.pop(chunk, None)
        self._removed.append(chunk)

    def save(self) -> None:
        if self._removed:
            keywords.remove(self._tx, self._removed)
            vectors.remove(self._tx, self._removed)
            self._removed.clear()
        self._write_entries()
        self._catalog.save()

    def _write_entries(self) -> None:
        keywords.put(self._tx, self._entries)
        self._entries.clear()
