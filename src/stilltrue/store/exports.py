"""Export chunks, messages and aliases as plain rows, and import them again.

Global ids are kept, so links survive and a second import adds nothing.
"""

import json
from collections.abc import Iterator
from typing import Any

from stilltrue.store import chats
from stilltrue.store.chunk_writer import insert_chunk, thread_id
from stilltrue.store.database import Transaction
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer

ExportRow = dict[str, Any]

_CHUNK_COLUMNS = {
    **{name: f"c.{name}" for name in "text time author app title url ref heading page scope outdated position".split()},
    "thread": "d.thread",
    "kind": "d.kind",
    "dated": "d.dated",
    "revision": "d.revision",
    "id": "c.gid",
    "document": "d.gid",
    "origins": "(SELECT json_group_array(json_array(location, key)) FROM origins "
    "JOIN sources s ON s.id = source WHERE document = d.id)",
}
_MESSAGE_COLUMNS = "gid role time intent cited warm text outside blocks".split()
_IS_STORED = " OR ".join(f"{{0}} IN (SELECT gid FROM {table})" for table in chats.SOURCE_TABLES)


def chunk_rows(tx: Transaction) -> Iterator[ExportRow]:
    for values in tx.sql.execute(
        f"SELECT {', '.join(_CHUNK_COLUMNS.values())} FROM chunks c JOIN documents d ON d.id = c.document "
        "WHERE ?1 IS NULL OR c.scope = ?1 ORDER BY c.id",
        (tx.confined_to,),
    ):
        row = dict(zip(_CHUNK_COLUMNS, values, strict=True))
        row["origins"] = json.loads(row["origins"])
        yield row | {"outdated": bool(row["outdated"]), "dated": bool(row["dated"])}


def message_rows(tx: Transaction) -> Iterator[ExportRow]:
    for *values, chat, scope, confined, title in tx.sql.execute(
        f"SELECT {', '.join(f'm.{name}' for name in _MESSAGE_COLUMNS)}, c.gid, c.scope, c.confined, c.title "
        f"FROM {chats.VISIBLE_MESSAGES_SQL} ORDER BY m.turn, m.device, m.seq",
        (tx.confined_to,),
    ):
        row = dict(zip(["id", *_MESSAGE_COLUMNS[1:]], values, strict=True))
        row["outside"] = json.loads(row["outside"] or "[]")
        row["blocks"] = json.loads(row["blocks"] or "[]")
        # A chunk that was read but not cited is deleted when its file changes.
        read = tx.rows(
            f"SELECT read, citation FROM links WHERE reader = ? AND (read = ? OR {_IS_STORED.format('read')})",
            *(row["id"], chats.UNKNOWN_SOURCES_GID),
        )
        found = tx.rows("SELECT gid, shown FROM found WHERE message = ? ORDER BY place", row["id"])
        chat_fields = {"chat": chat, "scope": scope, "confined": bool(confined), "title": title}
        yield row | chat_fields | {"read": read, "found": found}


def alias_rows(tx: Transaction) -> Iterator[ExportRow]:
    for values in tx.rows(
        "SELECT gid, scope, part, name, means FROM aliases WHERE ?1 IS NULL OR scope = ?1 ORDER BY seq", tx.confined_to
    ):
        yield dict(zip(("id", "scope", "part", "name", "means"), values, strict=True))


def has_chunk(tx: Transaction, gid: bytes) -> bool:
    return bool(tx.value("SELECT 1 FROM chunks WHERE gid = ?", gid))


def import_chunk(tx: Transaction, row: ExportRow, indexer: Indexer, build_entry: IndexEntryBuilder) -> None:
    scope = row["scope"]
    tx.rows(
        "INSERT OR IGNORE INTO documents (gid, device, seq, scope, kind, thread, dated, revision, added) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(row["document"], *tx.next_device_seq(), scope),
        *(row["kind"], row["thread"], row["dated"], row["revision"], tx.now),
    )
    document = tx.value("SELECT id FROM documents WHERE gid = ?", row["document"])
    for location, key in row["origins"]:
        # The empty version makes the next `add` read the file again and pick up its edits.
        insert = "INSERT OR IGNORE INTO sources (scope, location, version, whole) VALUES (?, ?, x'', 0)"
        tx.rows(insert, scope, location)
        tx.rows(
            "INSERT OR IGNORE INTO origins SELECT id, ?, ?, x'' FROM sources "
            "WHERE location = ? AND scope = ? AND NOT elsewhere",
            *(key, document, location, scope),
        )
    # If another version of the file is stored already, the imported version is the outdated one.
    has_no_origin = not tx.value("SELECT 1 FROM origins WHERE document = ?", document)
    tx.rows("UPDATE documents SET outdated = ? WHERE id = ?", has_no_origin, document)
    columns = {name: row[name] for name in "scope text time author app title url ref heading page position".split()}
    columns |= {"gid": row["id"], "document": document, "outdated": row["outdated"] or has_no_origin}
    columns |= {"thread": thread_id(scope, document, row["thread"]), "turn": row["time"] if row["thread"] else 0}
    insert_chunk(tx, indexer, build_entry, columns)


def import_message(tx: Transaction, row: ExportRow) -> None:
    """Import a message, unless a row that it read is missing: erasing that row could then never erase the message."""

    def is_stored(gid: bytes) -> bool:
        return gid == chats.UNKNOWN_SOURCES_GID or bool(tx.value(f"SELECT {_IS_STORED.format('?1')}", gid))

    if chats.has_message(tx, row["id"]) or not all(is_stored(gid) for gid, _ in row["read"]):
        return
    tx.rows(
        "INSERT OR IGNORE INTO chats (gid, device, seq, scope, confined, time, title) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(row["chat"], *tx.next_device_seq(), row["scope"], row["confined"], row["time"], row["title"]),
    )
    tx.rows(
        f"INSERT INTO messages (turn, device, seq, chat, {', '.join(_MESSAGE_COLUMNS)}) "
        f"VALUES (?, ?, ?, ?{', ?' * len(_MESSAGE_COLUMNS)})",
        *chats.next_message_position(tx, row["chat"], row["role"]),
        *(row["chat"], row["id"], *(row[name] for name in _MESSAGE_COLUMNS[1:])),
    )
    for read, citation in row["read"]:
        chats.add_source_link(tx, row["id"], read, citation)
    chats.add_search_results(tx, row["id"], [(gid, is_shown) for gid, is_shown in row["found"] if is_stored(gid)])
