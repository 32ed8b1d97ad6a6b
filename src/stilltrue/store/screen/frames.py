"""Store screen frames, with their pictures and the positions of their words.

The `sightings` table says which chunks a frame shows. A picture with a `base` holds only what differs from that base.
"""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.results.screen import Frame, WordBox
from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json

_FRAMES = """
    SELECT f.id, f.time, monitor, width, height, app, title, url, f.id IN (SELECT frame FROM pictures)
    FROM frames f LEFT JOIN chunks c ON c.id = (SELECT min(id) FROM chunks WHERE document = f.document)
    WHERE (?1 IS NULL OR f.scope = ?1)"""
_IN_PERIOD = "(?1 IS NULL OR scope = ?1) AND time >= ?2 AND time < ?3"


def put(tx: Transaction, time: int, monitor: str, width: int, height: int, document: int | None) -> int:
    query = "INSERT INTO frames (scope, time, monitor, width, height, document) VALUES (?, ?, ?, ?, ?, ?) RETURNING id"
    return int(tx.value(query, tx.scope, time, monitor, width, height, document))


def put_picture(tx: Transaction, frame: int, base: int | None, data: bytes) -> None:
    tx.rows("INSERT INTO pictures VALUES (?, ?, ?)", frame, base, data)


def link_chunks(tx: Transaction, frame: int, chunks: Iterable[int]) -> None:
    tx.sql.executemany("INSERT INTO sightings VALUES (?, ?)", ((chunk, frame) for chunk in chunks))


def put_word_boxes(tx: Transaction, frame: int, chunk: int, lines: Sequence[Sequence[Sequence[object]]]) -> None:
    data = zlib.compress(json.dumps(lines, ensure_ascii=False, separators=(",", ":")).encode())
    tx.rows("INSERT INTO boxes VALUES (?, ?, ?)", chunk, frame, data)


def list_in_period(tx: Transaction, since: int, until: int, limit: int) -> list[Frame]:
    query = f"{_FRAMES} AND f.time >= ?2 AND f.time < ?3 ORDER BY f.time, f.id LIMIT ?4"
    return [_frame(tx, row) for row in tx.rows(query, tx.confined_to, since, until, limit)]


def by_number(tx: Transaction, number: int) -> Frame | None:
    return next((_frame(tx, row) for row in tx.rows(f"{_FRAMES} AND f.id = ?2", tx.confined_to, number)), None)


def chunks_in_frame(tx: Transaction, frame: int) -> list[int]:
    return tx.column("SELECT chunk FROM sightings WHERE frame = ? ORDER BY chunk", frame)


def word_boxes(tx: Transaction, *, chunk: int = 0, frame: int = 0) -> Iterator[tuple[int, list[WordBox]]]:
    """Yield the word boxes of each line, with the id of its frame."""
    query = "SELECT frame, lines FROM boxes WHERE chunk = ? OR frame = ? ORDER BY frame, chunk"
    for number, data in tx.rows(query, chunk, frame):
        for line in json.loads(zlib.decompress(data)):
            boxes = [WordBox(text, left, top, right - left, bottom - top) for text, left, top, right, bottom in line]
            yield number, boxes


def picture_layers(tx: Transaction, frame: int) -> list[bytes]:
    """Return a frame's picture and the pictures that it is based on, the base first."""
    return tx.column(
        "WITH RECURSIVE under (number) AS (SELECT ? UNION SELECT base FROM under JOIN pictures ON frame = number) "
        "SELECT data FROM under JOIN pictures ON frame = number ORDER BY frame",
        frame,
    )


def ids_with_pictures(tx: Transaction, frames: Collection[int]) -> set[int]:
    return tx.id_set(f"SELECT frame FROM pictures WHERE frame {IN_IDS_SQL}", ids_json(frames))


def existing_chunks(tx: Transaction, chunks: Collection[int]) -> set[int]:
    return tx.id_set(f"SELECT id FROM chunks WHERE id {IN_IDS_SQL}", ids_json(chunks))


def totals(tx: Transaction) -> tuple[int, int | None, int]:
    """Return the number of frames, the time of the last frame, and the size of the pictures in bytes."""
    count = tx.value("SELECT sum(frames) FROM frame_counts WHERE ?1 IS NULL OR scope = ?1", tx.confined_to)
    if not count:
        return 0, None, 0
    last = tx.value("SELECT time FROM frames WHERE ?1 IS NULL OR scope = ?1 ORDER BY time DESC LIMIT 1", tx.confined_to)
    return count, last, picture_bytes(tx)


def picture_bytes(tx: Transaction) -> int:
    return int(tx.meta("picture bytes"))


def expire_pictures(tx: Transaction, before: int | None, max_bytes: int, at_once: int) -> bool:
    """Delete some of the oldest pictures, if they are too old or take too much room. Return whether more may be due."""
    excess = picture_bytes(tx) - max_bytes
    query = "SELECT frame, time FROM pictures JOIN frames ON id = frame WHERE base IS NULL ORDER BY frame LIMIT ?"
    roots = tx.rows(query, at_once)
    for frame, time in roots:
        if excess <= 0 and (before is None or time >= before):
            return False
        sizes = f"SELECT total(length(data)) FROM pictures WHERE frame {IN_IDS_SQL}"
        excess -= tx.value(sizes, ids_json(_with_dependants(tx, [frame])))
        tx.rows("DELETE FROM pictures WHERE frame = ?", frame)
    return len(roots) == at_once


def ids_in_period(tx: Transaction, since: int, until: int) -> set[int]:
    return tx.id_set(f"SELECT id FROM frames WHERE {_IN_PERIOD}", tx.confined_to, since, until)


def chunks_read_from_frames(tx: Transaction, frames: Collection[int]) -> set[int]:
    """Return the chunks that have a line which was read from these frames."""
    return tx.id_set(f"SELECT chunk FROM boxes WHERE frame {IN_IDS_SQL}", ids_json(frames))


def frames_showing_chunks(tx: Transaction, chunks: Collection[int]) -> set[int]:
    return tx.id_set(f"SELECT DISTINCT frame FROM sightings WHERE chunk {IN_IDS_SQL}", ids_json(chunks))


def frames_showing_app(tx: Transaction, frames: Collection[int], app: str) -> set[int]:
    query = f"SELECT DISTINCT frame, app FROM sightings JOIN chunks ON id = chunk WHERE frame {IN_IDS_SQL}"
    return {frame for frame, name in tx.rows(query, ids_json(frames)) if name.casefold() == app.casefold()}


def dependent_pictures(tx: Transaction, frames: Collection[int]) -> set[int]:
    return _with_dependants(tx, ids_with_pictures(tx, frames))


def erase(tx: Transaction, frames: Collection[int], pictures: Collection[int]) -> None:
    tx.rows(f"DELETE FROM pictures WHERE frame {IN_IDS_SQL}", ids_json(pictures))
    tx.rows(f"DELETE FROM frames WHERE id {IN_IDS_SQL}", ids_json(frames))


def delete_empty(tx: Transaction) -> None:
    """Delete the frames that have neither text nor a picture."""
    tx.rows("DELETE FROM frames WHERE id NOT IN (SELECT frame FROM sightings UNION SELECT frame FROM pictures)")


def _with_dependants(tx: Transaction, frames: Collection[int]) -> set[int]:
    return tx.id_set(
        "WITH RECURSIVE over (number) AS (SELECT value FROM json_each(?) "
        "UNION SELECT frame FROM over JOIN pictures ON base = number) SELECT number FROM over",
        ids_json(frames),
    )


def _frame(tx: Transaction, row: Any) -> Frame:
    number, time, monitor, width, height, app, title, url, has_picture = row
    when = from_micros(time, tx.clock.zone)
    return Frame(Id("frame", number), when, monitor, width, height, app, title, url, bool(has_picture))
