"""Insert, update and drop chunks, and keep their indexes up to date."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stilltrue.clock import to_micros
from stilltrue.documents import Document, Passage, digest
from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer


@dataclass
class ChunkCounts:
    added: int = 0
    unchanged: int = 0
    removed: int = 0
    erased: int = 0
    """Chunks that were not imported, because they were erased before."""


def thread_id(scope: str, document: int, thread: str | None) -> int:
    """Return the number that neighbouring chunks share. A document that has no thread is a thread by itself."""
    return -document if thread is None else int.from_bytes(digest(scope, thread)[:7])


def unused_chunk_gid(tx: Transaction, gid: bytes) -> bytes:
    """Rehash `gid` until it is free. A chunk that survived an edit of another copy of the file may have taken it."""
    while tx.value("SELECT 1 FROM chunks WHERE gid = ?", gid):
        gid = digest(gid)
    return gid


def insert_chunk(
    tx: Transaction,
    indexer: Indexer,
    build_entry: IndexEntryBuilder,
    columns: dict[str, Any],
    *,
    needs_vector: bool = True,
) -> int:
    """Insert and index a chunk, and return its id. Every chunk is inserted here, wherever it comes from."""
    if "device" not in columns:
        columns = columns | dict(zip(("device", "seq"), tx.next_device_seq(), strict=True))
    tx.rows(f"INSERT INTO chunks ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", *columns.values())
    number = tx.sql.last_insert_rowid()
    indexer.put(number, build_entry(Passage(columns["text"], columns.get("heading")), columns["title"], columns["url"]))
    if needs_vector:
        vectors.enqueue(tx, number)
    return number


class ChunkWriter:
    """Writes the chunks of documents for a `DocumentWriter`, and counts them."""

    def __init__(self, tx: Transaction, indexer: Indexer, build_entry: IndexEntryBuilder, counts: ChunkCounts) -> None:
        self._tx, self._indexer, self._build_entry, self._counts = tx, indexer, build_entry, counts

    def write(self, number: int, gid: bytes, document: Document, *, is_new: bool) -> None:
        """Make a stored document's chunks match its passages. Chunks whose text is unchanged keep their ids."""
        tx, time = self._tx, to_micros(document.time)
        old = {} if is_new else self._chunks_by_text(number)
        shared = {name: getattr(document, name) for name in ("author", "app", "title", "url", "ref")}
        shared |= {"thread": thread_id(tx.scope, number, document.thread), "time": time, "outdated": 0}
        shared["turn"] = 0 if document.thread is None else time  # Orders the documents of a thread.
        repeats = Counter[bytes]()
        for position, passage in enumerate(document.passages):
            metadata = shared | {"position": position, "heading": passage.heading, "page": passage.page}
            text_digest = digest(passage.text)
            repeats[text_digest] += 1
            if not (same_text := old.get(text_digest)):
                chunk_gid = unused_chunk_gid(tx, digest(gid, text_digest, repeats[text_digest]))
                columns = metadata | {"gid": chunk_gid, "scope": tx.scope, "document": number, "text": passage.text}
                insert_chunk(tx, self._indexer, self._build_entry, columns)
                self._counts.added += 1
            elif self._update_metadata(chunk := same_text.popleft(), metadata, is_dated=document.dated):
                self._indexer.put(chunk, self._build_entry(passage, document.title, document.url))
        self.drop(chunk for unused in old.values() for chunk in unused)

    def drop(self, chunks: Iterable[int]) -> None:
        """Delete chunks. Those that a citation, observation or review refers to are marked outdated instead."""
        tx = self._tx
        for chunk in chunks:
            [(outdated, is_needed)] = tx.rows(
                "SELECT outdated, EXISTS (SELECT 1 FROM links WHERE read = gid AND citation IS NOT NULL) "
                "OR EXISTS (SELECT 1 FROM reviews WHERE old = chunks.gid OR new = chunks.gid) "
                "OR EXISTS (SELECT 1 FROM observations WHERE chunk = chunks.gid) FROM chunks WHERE id = ?",
                chunk,
            )
            if not outdated:
                self._counts.removed += 1
            if not is_needed:
                tx.rows("DELETE FROM chunks WHERE id = ?", chunk)
                self._indexer.remove(chunk)
            elif not outdated:
                tx.update_stamped("chunks", chunk, outdated=1)
                self._indexer.mark_changed(chunk)

    def relink(self, document: int, locations: list[str]) -> None:
        """Point a document's chunks at one of `locations`, the files that still have it, unless they do already."""
        urls = [Path(location).as_uri() if Path(location).is_absolute() else location for location in locations]
        query = "SELECT id, url, title, heading, text FROM chunks WHERE document = ? AND NOT outdated"
        for chunk, url, title, heading, text in self._tx.rows(query, document):
            if url not in urls:
                new_title = Path(locations[0]).stem if title == Path(unquote(url or "")).stem else title
                self._tx.update_stamped("chunks", chunk, url=urls[0], title=new_title)
                self._indexer.put(chunk, self._build_entry(Passage(text, heading), new_title, urls[0]))
                if new_title != title:
                    vectors.enqueue(self._tx, chunk)

    def _chunks_by_text(self, document: int) -> dict[bytes, deque[int]]:
        chunks: dict[bytes, deque[int]] = defaultdict(deque)
        query = "SELECT id, text FROM chunks WHERE document = ? ORDER BY id"
        for chunk, text in self._tx.sql.execute(query, (document,)):
            chunks[digest(text)].append(chunk)
        return chunks

    def _update_metadata(self, chunk: int, new: dict[str, Any], *, is_dated: bool) -> bool:
        """Update a chunk whose text is unchanged. Return whether its row changed."""
        [row] = self._tx.rows(f"SELECT {', '.join(new)} FROM chunks WHERE id = ?", chunk)
        old = dict(zip(new, row, strict=True))
        if old["outdated"]:
            self._counts.added += 1
        else:
            self._counts.unchanged += 1
            if not is_dated:
                new = new | {"time": old["time"], "turn": old["turn"]}
        if new == old:
            return False
        self._tx.update_stamped("chunks", chunk, **new)
        if (old["title"], old["heading"]) != (new["title"], new["heading"]):
            vectors.enqueue(self._tx, chunk)
        return True
