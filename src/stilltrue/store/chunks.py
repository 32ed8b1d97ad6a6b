"""Read chunks, within the caller's scope.

Neighbouring chunks share a `thread` and are ordered by `turn` (their time, or 0 if the document is not part of a
conversation), then by document and position.
"""

import json
import os
from typing import Any, NamedTuple

import numpy as np

from stilltrue.clock import from_micros
from stilltrue.documents import SCREEN_KIND
from stilltrue.errors import NotFoundError, UsageError
from stilltrue.ids import Id
from stilltrue.results.facts import ChunkDetails
from stilltrue.results.search import Chunk
from stilltrue.store.chunk_writer import thread_id
from stilltrue.store.database import IN_IDS_SQL, Transaction
from stilltrue.store.index.blocks import ChunkIdArray
from stilltrue.store.index.catalog import chunks_of_deleted_files
from stilltrue.store.screen import screen_documents

MAX_NEIGHBOURS = 1000
_COLUMNS = "id, text, time, author, app, title, url, ref, heading, page, scope, outdated OR id IN retired"


class ImportedMessage(NamedTuple):
    gid: bytes
    """The global id of the message's document."""
    thread: str
    time: int
    text: str
    """The text of the message's first chunk."""
    document: int
    device: bytes
    is_local: bool
    """Whether this device imported it."""
    is_on_other_device: bool
    """Whether another device imported it."""
    is_sent: bool


def fetch(tx: Transaction, numbers: list[int]) -> dict[int, Chunk]:
    query = f"SELECT {_COLUMNS} FROM chunks WHERE id {IN_IDS_SQL} AND (?2 IS NULL OR scope = ?2)"
    return {row[0]: _chunk(tx, row) for row in tx.rows(query, json.dumps(numbers), tx.confined_to)}


def thread_names_of_records(tx: Transaction, numbers: list[int]) -> dict[int, str]:
    """Return the thread name of each chunk of a record. Other kinds store an id there, and the name as the title."""
    query = (
        "SELECT c.id, d.thread FROM json_each(?) CROSS JOIN chunks c ON c.id = value "
        "JOIN documents d ON d.id = document WHERE kind = 'record' AND d.thread IS NOT NULL"
    )
    return dict(tx.rows(query, json.dumps(numbers)))


def preceding_texts(tx: Transaction, number: int, nearest: int, opening: int) -> list[str]:
    """Return the texts before a chunk, in order: the `nearest` ones, and the first `opening` of its document."""
    return tx.column(
        "SELECT text FROM (SELECT document AS own, position AS place FROM chunks WHERE id = ?1) JOIN chunks "
        "ON document = own AND (position BETWEEN place - ?2 AND place - 1 OR position < min(?3, place)) "
        "WHERE NOT outdated ORDER BY position",
        *(number, nearest, opening),
    )


def fetch_with_neighbours(tx: Transaction, number: int, neighbours: int, *, is_for_owner: bool = True) -> ChunkDetails:
    if not 0 <= neighbours <= MAX_NEIGHBOURS:
        raise UsageError(f"The number of neighbours is from 0 to {MAX_NEIGHBOURS:,}.")
    chunk = fetch(tx, [number]).get(number)
    if chunk is None or (chunk.outdated and not is_for_owner and number in chunks_of_deleted_files(tx)):
        raise NotFoundError(f"There is no chunk_{number} here. It was erased, or its file has changed: search again.")
    origins = tx.column(
        "SELECT DISTINCT location FROM chunks JOIN origins USING (document) JOIN sources ON sources.id = source "
        "WHERE chunks.id = ? AND location != '' ORDER BY location",
        number,
    )
    return ChunkDetails(
        **vars(chunk),
        before=_neighbours(tx, number, "<", "DESC", neighbours)[::-1],
        after=_neighbours(tx, number, ">", "ASC", neighbours),
        origins=origins,
        facts=[],
        frame=Id("frame", frame) if (frame := _first_frame(tx, number)) else None,
    )


def nearby_event_occurrences(tx: Transaction, number: int, moments: list[int], count: int) -> list[Chunk]:
    """Return the `count` occurrences of a chunk's calendar event before and after each moment, if it is an event."""
    query = "SELECT c.thread FROM chunks c JOIN documents d ON d.id = document WHERE c.id = ? AND kind = 'event'"
    thread = tx.value(query, number)
    if not thread:
        return []
    rows = {
        row[0]: row
        for moment in moments
        for side, order in (("<=", "DESC"), (">", "ASC"))
        for row in tx.rows(
            f"SELECT {_COLUMNS} FROM chunks WHERE thread = ? AND NOT outdated AND turn {side} ? AND position = 0 "
            f"ORDER BY turn {order} LIMIT ?",
            *(thread, moment, count),
        )
    }
    return [_chunk(tx, row) for row in rows.values()]


def events_in_period(tx: Transaction, since: int, until: int) -> list[Chunk]:
    """Return the first chunk of each calendar event that starts in a period."""
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM chunks WHERE scope IN (SELECT name FROM labels WHERE kind = 'scope' "
        "AND (?1 IS NULL OR name = ?1)) AND time >= ?2 AND time < ?3 AND position = 0 AND NOT outdated "
        "AND (SELECT kind FROM documents WHERE id = document) = 'event' ORDER BY time",
        *(tx.confined_to, since, until),
    )
    return [_chunk(tx, row) for row in rows]


def has_document(tx: Transaction, gid: bytes) -> bool:
    return bool(tx.value("SELECT 1 FROM documents WHERE gid = ?", gid))


def messages_of_app(tx: Transaction, app: str, since: int, until: int) -> list[ImportedMessage]:
    if not tx.value("SELECT 1 FROM labels WHERE kind = 'app' AND name = ?", app):
        return []
    origin = "EXISTS (SELECT 1 FROM origins o JOIN sources s ON s.id = o.source WHERE o.document = d.id"
    rows = tx.rows(
        f"SELECT d.gid, d.thread, time, text, d.id, d.device, {origin} AND NOT elsewhere), {origin} AND elsewhere), "
        "EXISTS (SELECT 1 FROM records WHERE kind = 'documents' AND number = d.id AND shared) "
        "FROM chunks c JOIN documents d ON d.id = document WHERE c.scope = ? AND NOT c.outdated "
        "AND time >= ? AND time < ? AND app = ? AND position = 0 AND kind = 'message' ORDER BY time, d.id",
        *(tx.scope, since, until, app),
    )
    return list(map(ImportedMessage._make, rows))


def period_of_thread(tx: Transaction, thread: str) -> tuple[int, int]:
    ends = "SELECT turn FROM chunks WHERE thread = ? AND NOT outdated ORDER BY turn {} LIMIT 1"
    first, last = (tx.value(ends.format(order), thread_id(tx.scope, 0, thread)) or 0 for order in ("ASC", "DESC"))
    return first, last


def ids_from_source(tx: Transaction, location: str) -> ChunkIdArray:
    """Return the ids of the chunks added from a file or URL, or from anywhere under a folder or URL."""
    if location == SCREEN_KIND:
        return np.fromiter(screen_documents.chunk_ids(tx), np.int64)
    separator = "/" if "://" in location else os.sep
    prefix = location.rstrip(separator) + separator
    joined = tx.value(
        "SELECT group_concat(c.id) FROM sources s JOIN origins o ON o.source = s.id "
        "JOIN chunks c ON c.document = o.document "
        "WHERE (s.location = ?1 OR s.location BETWEEN ?2 AND ?2 || char(0x10FFFF)) AND (?3 IS NULL OR s.scope = ?3)",
        *(location, prefix, tx.confined_to),
    )
    return np.fromstring(joined or "", np.int64, sep=",")


def _neighbours(tx: Transaction, number: int, side: str, order: str, limit: int) -> list[Chunk]:
    # A thread lies within one scope, so the neighbours of a visible chunk are visible.
    [position] = tx.rows("SELECT thread, turn, document, position FROM chunks WHERE id = ?", number)
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM chunks WHERE thread = ? AND NOT outdated "
        f"AND (turn, document, position) {side} (?, ?, ?) "
        f"ORDER BY turn {order}, document {order}, position {order} LIMIT ?",
        *(*position, limit),
    )
    return [_chunk(tx, row) for row in rows]


def _chunk(tx: Transaction, row: Any) -> Chunk:
    number, text, time, author, app, title, url, ref, heading, page, scope, outdated = row
    when = from_micros(time, tx.clock.zone)
    return Chunk(Id("chunk", number), text, when, author, app, title, url, ref, heading, page, scope, bool(outdated))


def _first_frame(tx: Transaction, chunk: int) -> int | None:
    """Return the first frame that shows the chunk, preferring frames that still have their picture."""
    has_no_picture = "frame NOT IN (SELECT frame FROM pictures)"
    query = f"SELECT frame FROM sightings WHERE chunk = ? ORDER BY {has_no_picture}, frame LIMIT 1"
    number: int | None = tx.value(query, chunk)
    return number


def filter_read_by_ocr(tx: Transaction, numbers: ChunkIdArray) -> ChunkIdArray:
    """Return those of the chunks that may have come from OCR. A PDF may be a scan."""
    found = tx.column(
        "SELECT c.id FROM json_each(?) CROSS JOIN chunks c ON c.id = value JOIN documents d ON d.id = document "
        "WHERE kind IN ('picture', 'pdf', ?)",
        *(json.dumps(numbers.tolist()), SCREEN_KIND),
    )
    return np.array(found, np.int64)
