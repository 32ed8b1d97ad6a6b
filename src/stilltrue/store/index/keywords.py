"""The keyword index. It says where terms occur; `recall` does the scoring."""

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
    """What is derived from one chunk's words. Terms are separated by spaces."""

    body: str
    context: str
    length: int
    traits: int


def put(tx: Transaction, entries: Mapping[int, IndexEntry]) -> None:
    stored = set(tx.rows(f"SELECT rowid, body, context FROM keywords WHERE rowid {IN_IDS_SQL}", ids_json(entries)))
    wanted = {(chunk, entry.body, entry.context) for chunk, entry in entries.items()}
    remove(tx, (chunk for chunk, *_ in stored - wanted))
    # FTS5 begins a new segment whenever a row's number is lower than the last.
    tx.sql.executemany("INSERT INTO keywords (rowid, body, context) VALUES (?, ?, ?)", sorted(wanted - stored))


def remove(tx: Transaction, chunks: Iterable[int]) -> None:
    """FTS5's secure delete slows with each row of a run. Many are deleted plainly, and the index is merged anew."""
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
    """Make the inverted lists again from the stored terms, whatever state they are in."""
    tx.rows("INSERT INTO keywords (keywords) VALUES ('rebuild')")
    tx.rows("DELETE FROM keywords WHERE rowid NOT IN (SELECT id FROM chunks)")


def occurrences(tx: Transaction, term: str) -> tuple[ChunkIdArray, BoolArray]:
    """A chunk's number, in order, for each time that it has the term; and whether that was in its context."""
    found = _chunk_ids(
        tx, "SELECT group_concat(doc * 2 + (col = 'context')) FROM keyword_instances WHERE term = ?", term
    )
    return found >> 1, (found & 1).astype(bool)


def search_phrase(
    tx: Transaction, terms: tuple[str, ...], column: Literal["body", "context"] | None = None
) -> ChunkIdArray:
    """The chunks that have these terms side by side. Terms hold no quotation marks."""
    phrase = (f"{column} : " if column else "") + '"' + " ".join(terms) + '"'
    return _chunk_ids(tx, "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", phrase)


def search_prefix(tx: Transaction, prefix: str) -> ChunkIdArray:
    return _chunk_ids(tx, "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", f'"{prefix}" *')


def _chunk_ids(tx: Transaction, query: str, term: str) -> ChunkIdArray:
    # One string instead of a row each: five times as fast, and other threads run meanwhile.
    return np.fromstring(tx.value(query, term) or "", np.int64, sep=",")
