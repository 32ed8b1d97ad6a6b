"""The truth as plain rows, and back. Global ids are kept, so links survive and a second import adds nothing."""

import json
from collections.abc import Iterator
from typing import Any

from stilltrue.documents import Passage
from stilltrue.store import chats, vectors
from stilltrue.store.catalog import CatalogEditor
from stilltrue.store.database import Transaction
from stilltrue.store.documents import Describe, index, thread_of

Row = dict[str, Any]

_CHUNK = {
    **{name: f"c.{name}" for name in "text time author app title url ref heading page scope outdated position".split()},
    "thread": "d.thread",
    "kind": "d.kind",
    "dated": "d.dated",
    "id": "c.gid",
    "document": "d.gid",
    "origins": "(SELECT json_group_array(json_array(location, key)) FROM origins "
    "JOIN sources s ON s.id = source WHERE document = d.id)",
}
_MESSAGE = "gid role time intent cited warm text".split()


def chunk_rows(tx: Transaction) -> Iterator[Row]:
    for values in tx.sql.execute(
        f"SELECT {', '.join(_CHUNK.values())} FROM chunks c JOIN documents d ON d.id = c.document "
        "WHERE ?1 IS NULL OR c.scope = ?1 ORDER BY c.id",
        (tx.confined_to,),
    ):
        row = dict(zip(_CHUNK, values, strict=True))
        yield row | {
            "origins": json.loads(row["origins"]),
            "outdated": bool(row["outdated"]),
            "dated": bool(row["dated"]),
        }


def message_rows(tx: Transaction) -> Iterator[Row]:
    for *values, chat, scope, confined in tx.sql.execute(
        f"SELECT {', '.join(f'm.{name}' for name in _MESSAGE)}, c.gid, c.scope, c.confined "
        f"FROM {chats.VISIBLE_MESSAGES} ORDER BY m.id",
        (tx.confined_to,),
    ):
        row = dict(zip(["id", *_MESSAGE[1:]], values, strict=True))
        read = tx.rows("SELECT read, citation FROM links WHERE reader = ?", row["id"])
        yield row | {"chat": chat, "scope": scope, "confined": bool(confined), "read": read}


def alias_rows(tx: Transaction) -> Iterator[Row]:
    for values in tx.rows(
        "SELECT gid, scope, part, name, means FROM aliases WHERE ?1 IS NULL OR scope = ?1 ORDER BY seq", tx.confined_to
    ):
        yield dict(zip(("id", "scope", "part", "name", "means"), values, strict=True))


def has_chunk(tx: Transaction, gid: bytes) -> bool:
    return bool(tx.value("SELECT 1 FROM chunks WHERE gid = ?", gid))


def put_chunk(tx: Transaction, row: Row, catalog: CatalogEditor, describe: Describe) -> None:
    scope = row["scope"]
    tx.rows(
        "INSERT OR IGNORE INTO documents (gid, device, seq, scope, kind, thread, dated, added) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        *(row["document"], *tx.stamp(), scope, row["kind"], row["thread"], row["dated"], tx.now),
    )
    document = tx.value("SELECT id FROM documents WHERE gid = ?", row["document"])
    for location, key in row["origins"]:
        # With no version, the file is read again when it is next added, and its edits then count.
        tx.rows(
            "INSERT OR IGNORE INTO sources (scope, location, version, whole) VALUES (?, ?, x'', 0)", scope, location
        )
        tx.rows(
            "INSERT OR IGNORE INTO origins SELECT id, ?, ?, x'' FROM sources WHERE location = ? AND scope = ?",
            *(key, document, location, scope),
        )
    # Where the file is held in another version, this one is the outdated one.
    is_loose = not tx.value("SELECT 1 FROM origins WHERE document = ?", document)
    tx.rows("UPDATE documents SET outdated = ? WHERE id = ?", is_loose, document)
    names = "text time author app title url ref heading page position".split()
    place = thread_of(scope, document, row["thread"]), 0 if row["thread"] is None else row["time"]
    tx.rows(
        f"INSERT INTO chunks (gid, device, seq, scope, document, thread, turn, outdated, {', '.join(names)}) "
        f"VALUES ({', '.join('?' * (8 + len(names)))})",
        *(row["id"], *tx.stamp(), scope, document, *place, row["outdated"] or is_loose, *(row[n] for n in names)),
    )
    chunk = tx.sql.last_insert_rowid()
    vectors.queue(tx, chunk)
    index(tx, catalog, chunk, describe(Passage(row["text"], row["heading"]), row["title"], row["url"]))


def put_message(tx: Transaction, row: Row) -> None:
    """Unless something that it read is not here, since it could then never be erased along with that."""
    is_here = "SELECT 1 FROM chunks WHERE gid = ?1 UNION ALL SELECT 1 FROM observations WHERE gid = ?1"
    if tx.value("SELECT 1 FROM messages WHERE gid = ?", row["id"]) or not all(
        tx.value(is_here, g) for g, _ in row["read"]
    ):
        return
    tx.rows(
        "INSERT OR IGNORE INTO chats (gid, device, seq, scope, confined, time) VALUES (?, ?, ?, ?, ?, ?)",
        *(row["chat"], *tx.stamp(), row["scope"], row["confined"], row["time"]),
    )
    tx.rows(
        f"INSERT INTO messages (device, seq, chat, {', '.join(_MESSAGE)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(*tx.stamp(), row["chat"], row["id"], *(row[name] for name in _MESSAGE[1:])),
    )
    for read, citation in row["read"]:
        chats.link(tx, row["id"], read, citation)
