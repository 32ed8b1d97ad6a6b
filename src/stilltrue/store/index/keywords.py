"""The FTS5 keyword index. It reports where terms occur, and the `search` package does the scoring."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray

# Merging the index costs about as much as securely deleting this many rows, or one in this many.
_BULK_DELETE_ROWS = 200


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """The index data for one chunk's words. Terms are separated by spaces."""

    body: str
    context: str
    length: int
    traits: int


def put(tx: Transaction, entries: Mapping[int, IndexEntry]) -> None:
    stored = set(tx.rows(f"SELECT rowid, body, context FROM keywords WHERE rowid {IN_IDS_SQL}", ids_json(entries)))
    wanted = {(chunk, entry.body, entry.context) for chunk, entry in entries.items()}
    remove(tx, (chunk for chunk, *_ in stored - wanted))
    # FTS5 starts a new segment whenever a row's id is lower than the previous one.
    tx.sql.executemany("INSERT INTO keywords (rowid, body, context) VALUES (?, ?, ?)", sorted(wanted - stored))


def remove(tx: Transaction, chunks: Iterable[int]) -> None:
    """Delete entries. FTS5's secure delete slows with each row, so delete many plainly and then merge the index."""
    numbers = sorted(chunks)
    is_bulk = len(numbers) >= _BULK_DELETE_ROWS and _BULK_DELETE_ROWS * len(numbers) >= tx.value(
        "SELECT count(*) FROM keywords_content"
    )
    secure_delete = "INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', ?)"
    if is_bulk:
        tx.rows(secure_delete, 0)
    tx.sql.executemany("DELETE FROM keywords WHERE rowid = ?", zip(numbers))
    if is_bulk:
        tx.rows("INSERT INTO keywords (keywords) VALUES ('optimize')")
        tx.rows(secure_delete, 1)


def rebuild(tx: Transaction) -> None:
    """Rebuild the inverted lists from the stored terms, even if they are damaged."""
    tx.rows("INSERT INTO keywords (keywords) VALUES ('rebuild')")
    tx.rows("DELETE FROM keywords WHERE rowid NOT IN (SELECT id FROM chunks)")


def occurrences(tx: Transaction, term: str) -> tuple[ChunkIdArray, BoolArray]:
    """Return the chunk id of each occurrence of a term, in order, and whether it was in the chunk's context."""
    found = _chunk_ids(
        tx, "SELECT group_concat(doc * 2 + (col = 'context')) FROM keyword_instances WHERE term = ?", term
    )
    return found >> 1, (found & 1).astype(bool)


def search_phrase(
    tx: Transaction, terms: tuple[str, ...], column: Literal["body", "context"] | None = None
) -> ChunkIdArray:
    """Return the chunks that have these terms next to each other. Terms must not contain quotation marks."""
    phrase = (f"{column} : " if column else "") + '"' + " ".join(terms) + '"'
    return _chunk_ids(tx, "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", phrase)


def search_any(tx: Transaction, phrases: Iterable[str]) -> ChunkIdArray:
    """Return the chunks that have any of these terms, or runs of terms with spaces between them."""
    query = " OR ".join(f'"{phrase}"' for phrase in phrases)
    return _chunk_ids(tx, "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", query)


def terms_with_prefix(tx: Transaction, prefix: str, limit: int) -> list[str]:
    query = "SELECT term FROM keyword_terms WHERE term >= ?1 AND term < ?1 || char(1114111) LIMIT ?2"
    return tx.column(query, prefix, limit)


def search_prefix(tx: Transaction, prefix: str) -> ChunkIdArray:
    return _chunk_ids(tx, "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", f'"{prefix}" *')


def _chunk_ids(tx: Transaction, query: str, term: str) -> ChunkIdArray:
    # One string is five times as fast as a row per id, and lets other threads run meanwhile.
    return np.fromstring(tx.value(query, term) or "", np.int64, sep=",")
