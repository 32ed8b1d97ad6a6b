"""Store screen text as documents that grow while their window is visible, and record when each had the focus."""

import json
from collections.abc import Collection
from typing import NamedTuple

from stilltrue.documents import SCREEN_KIND, Passage, digest
from stilltrue.store.chunk_writer import insert_chunk, thread_id
from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer

# A browser adds a page to its history when the page is opened, which may be long before it is read.
_VISIT_LOOKBACK_MICROS = 2 * 86_400 * 10**6


class WindowLabel(NamedTuple):
    app: str
    title: str | None
    url: str | None


class ScreenDocumentIds(NamedTuple):
    document: int
    title_chunk: int
    """The document's first chunk, which holds only the window title."""


class FocusSpan(NamedTuple):
    start: int
    end: int
    document: int
    chunk: int
    app: str
    title: str | None
    url: str | None


class ScreenDocumentWriter:
    """Writes screen documents within one write transaction. Call `save` before the transaction ends."""

    def __init__(self, tx: Transaction, build_entry: IndexEntryBuilder) -> None:
        self._tx, self._build_entry, self._indexer = tx, build_entry, Indexer(tx)

    def create_document(self, gid: bytes, window: WindowLabel, time: int) -> ScreenDocumentIds:
        tx = self._tx
        document = tx.insert_stamped("documents", gid=gid, scope=tx.scope, kind=SCREEN_KIND, dated=1, added=tx.now)
        # Like a record that was passed in directly, it has no location, so no file can replace it.
        tx.rows("INSERT OR IGNORE INTO sources (scope, location, version, whole) VALUES (?, '', x'', 0)", tx.scope)
        tx.rows(
            "INSERT INTO origins SELECT id, ?, ?, x'' FROM sources WHERE location = '' AND scope = ? AND NOT elsewhere",
            *(gid.hex(), document, tx.scope),
        )
        return ScreenDocumentIds(document, self.add_chunk(document, window, window.title or window.app, time))

    def add_chunk(self, document: int, window: WindowLabel, text: str, time: int) -> int:
        tx, (device, seq) = self._tx, self._tx.next_device_seq()
        position = tx.value("SELECT ifnull(max(position) + 1, 0) FROM chunks WHERE document = ?", document)
        columns = {"gid": digest(device, seq, time), "device": device, "seq": seq, "scope": tx.scope, "text": text}
        columns |= {"document": document, "position": position, "thread": thread_id(tx.scope, document, None)}
        columns |= {"turn": 0, "time": time, **window._asdict()}
        return insert_chunk(tx, self._indexer, self._build_entry, columns)

    def extend_chunk(self, chunk: int, window: WindowLabel, text: str) -> None:
        """Replace a chunk's text with a longer one. The chunk keeps its id, because the old text is still in it."""
        self._tx.update_stamped("chunks", chunk, text=text)
        vectors.enqueue(self._tx, chunk)
        self._indexer.put(chunk, self._build_entry(Passage(text), window.title, window.url))

    def save(self) -> None:
        self._indexer.save()


def find(tx: Transaction, gid: bytes) -> ScreenDocumentIds | None:
    query = "SELECT d.id, c.id FROM documents d JOIN chunks c ON document = d.id WHERE d.gid = ? ORDER BY c.id LIMIT 1"
    rows = tx.rows(query, gid)
    return ScreenDocumentIds(*rows[0]) if rows else None


def visited_urls_with_title(tx: Transaction, title: str, time: int) -> list[str]:
    """Return the URLs that had this title in a browser's history, the latest first."""
    return tx.column(
        "SELECT url FROM chunks c JOIN documents d ON d.id = document "
        "WHERE c.scope = ? AND time > ? AND title = ? AND kind = 'visit' ORDER BY time DESC LIMIT 20",
        *(tx.scope, time - _VISIT_LOOKBACK_MICROS, title),
    )


def put_focus_span(tx: Transaction, document: int, start: int, end: int) -> None:
    tx.rows("REPLACE INTO spans VALUES (?, ?, ?)", document, start, end)


def focus_spans(tx: Transaction, since: int, until: int, scope: str | None) -> list[FocusSpan]:
    """Return the focus spans in order of time, clipped to the period."""
    rows = tx.rows(
        "SELECT max(start, ?1), min(end, ?2), s.document, c.id, app, title, url FROM spans s "
        "JOIN chunks c ON c.id = (SELECT min(id) FROM chunks WHERE document = s.document) "
        "WHERE end > ?1 AND start < ?2 AND (?3 IS NULL OR scope = ?3) AND (?4 IS NULL OR scope = ?4) ORDER BY start",
        *(since, until, tx.confined_to, scope),
    )
    return list(map(FocusSpan._make, rows))


def has_focus_spans(tx: Transaction) -> bool:
    query = "SELECT 1 FROM spans CROSS JOIN documents d ON d.id = document WHERE ?1 IS NULL OR scope = ?1 LIMIT 1"
    return bool(tx.value(query, tx.confined_to))


def recorded_apps(tx: Transaction) -> list[str]:
    return tx.column(
        "SELECT DISTINCT app FROM chunks WHERE document IN (SELECT document FROM spans) AND position = 0 "
        "AND (?1 IS NULL OR scope = ?1)",
        tx.confined_to,
    )


def chunk_ids(tx: Transaction, since: int | None = None, until: int | None = None) -> set[int]:
    return tx.id_set(
        "SELECT c.id FROM documents d JOIN chunks c ON document = d.id WHERE kind = ? AND (?2 IS NULL OR d.scope = ?2) "
        "AND time >= ifnull(?3, time) AND time < ifnull(?4, time + 1)",
        *(SCREEN_KIND, tx.confined_to, since, until),
    )


def erase_focus_period(tx: Transaction, since: int, until: int, app: str | None) -> int:
    """Cut a period out of the focus spans, and return how many spans it overlapped."""
    rows = tx.rows(
        "SELECT s.document, start, end, app FROM spans s "
        "JOIN chunks c ON c.id = (SELECT min(id) FROM chunks WHERE document = s.document) "
        "WHERE end > ?1 AND start < ?2 AND (?3 IS NULL OR scope = ?3)",
        *(since, until, tx.confined_to),
    )
    overlapping = [span for *span, name in rows if app is None or name.casefold() == app.casefold()]
    for document, start, end in overlapping:
        tx.rows("DELETE FROM spans WHERE document = ? AND start = ?", document, start)
        for left, right in ((start, since), (until, end)):
            if left < right:
                put_focus_span(tx, document, left, right)
    return len(overlapping)


def titles_and_urls(tx: Transaction, numbers: Collection[int]) -> list[tuple[str | None, str | None]]:
    """Return the title and URL of each screen document whose first chunk is one of these."""
    return tx.rows(
        "SELECT title, url FROM chunks c JOIN documents d ON d.id = c.document "
        "WHERE c.id IN (SELECT value FROM json_each(?)) AND position = 0 AND kind = ?",
        *(json.dumps(list(numbers)), SCREEN_KIND),
    )
