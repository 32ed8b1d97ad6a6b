"""The one way by which a chunk is inserted, whether it comes from a file, the screen, an export or another device."""

from typing import Any

from stilltrue.documents import Passage
from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.index.indexer import IndexEntryBuilder, Indexer


def insert_chunk(
    tx: Transaction,
    indexer: Indexer,
    build_entry: IndexEntryBuilder,
    columns: dict[str, Any],
    *,
    needs_vector: bool = True,
) -> int:
    """Insert and index a chunk, and return its number. Without a device in `columns`, it is this device's write."""
    if "device" not in columns:
        columns = columns | dict(zip(("device", "seq"), tx.next_device_seq(), strict=True))
    tx.rows(f"INSERT INTO chunks ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", *columns.values())
    number = tx.sql.last_insert_rowid()
    indexer.put(number, build_entry(Passage(columns["text"], columns.get("heading")), columns["title"], columns["url"]))
    if needs_vector:
        vectors.enqueue(tx, number)
    return number
