"""Store the multilingual embedder's vectors, which a memory has beside its usual ones once it needs them.

A chunk's row holds the vector of the whole chunk, and then one for each of its sentences. They are not synced.
A trigger queues every chunk that gets a usual vector. Older chunks, the backlog, have negative tickets.
"""

import json
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from stilltrue.store.database import IN_IDS_SQL, Transaction
from stilltrue.store.index.blocks import BlockCache, BlockEditor, ChunkIdArray

DIMENSIONS = 384
_BLOCK_KIND = "multilingual bits"
WORD_COLUMNS = [f"word{n}" for n in range(DIMENSIONS // 64)]
_ROW_DTYPE = np.dtype([*((name, "<u8") for name in WORD_COLUMNS), ("language", "u1")])
_BACKLOG_OFFSET = 2**40


class ChunkLanguage(IntEnum):
    NOT_EMBEDDED = 0
    ENGLISH = 1
    UNCLEAR = 2
    FOREIGN = 3


def is_enabled(tx: Transaction) -> bool:
    return bool(tx.meta("multilingual"))


def enable(tx: Transaction, first_new_chunk: int) -> None:
    """Queue every chunk. Those before `first_new_chunk` are the backlog."""
    tx.set_meta("multilingual", 1)
    tx.rows(
        "INSERT OR IGNORE INTO multilingual_queue SELECT iif(chunk < ?, chunk - ?, NULL), chunk FROM vectors "
        "ORDER BY chunk DESC",
        *(first_new_chunk, _BACKLOG_OFFSET),
    )


def count_queued(tx: Transaction, *, with_backlog: bool = True, at_most: int = -1) -> int:
    return int(tx.value(f"SELECT count(*) FROM (SELECT 1 {_QUEUED} LIMIT ?3)", tx.confined_to, with_backlog, at_most))


def queued_chunks(tx: Transaction, limit: int, *, with_backlog: bool) -> list[tuple[int, str | None, str | None, str]]:
    """Return the ticket, title, heading and text of queued chunks, the last queued first."""
    query = f"SELECT ticket, title, heading, text {_QUEUED} ORDER BY ticket DESC LIMIT ?3"
    return tx.rows(query, tx.confined_to, with_backlog, limit)


_QUEUED = (
    "FROM multilingual_queue CROSS JOIN chunks ON id = chunk "
    f"WHERE (?1 IS NULL OR scope = ?1) AND ticket > iif(?2, -{_BACKLOG_OFFSET}, 0)"
)


def put(tx: Transaction, rows: list[tuple[int, NDArray[np.int8], ChunkLanguage]]) -> None:
    """Store each ticket's vectors and language, if the ticket is still queued."""
    blocks = BlockEditor(tx, _BLOCK_KIND, _ROW_DTYPE)
    for ticket, matrix, language in rows:
        if chunk := tx.value("DELETE FROM multilingual_queue WHERE ticket = ? RETURNING chunk", ticket):
            tx.rows("REPLACE INTO multilingual_vectors VALUES (?, ?)", chunk, matrix.tobytes())
            blocks[chunk] = (*np.packbits(matrix[0] > 0).view("<u8").tolist(), language)
    blocks.save()


def remove(tx: Transaction, chunks: list[int]) -> None:
    if not is_enabled(tx):
        return
    ids, blocks = json.dumps(chunks), BlockEditor(tx, _BLOCK_KIND, _ROW_DTYPE)
    tx.rows(f"DELETE FROM multilingual_queue WHERE chunk {IN_IDS_SQL}", ids)
    for chunk in tx.column(f"DELETE FROM multilingual_vectors WHERE chunk {IN_IDS_SQL} RETURNING chunk", ids):
        blocks.clear(chunk)
    blocks.save()


def fetch(tx: Transaction, chunks: ChunkIdArray) -> dict[int, NDArray[np.int8]]:
    query = f"SELECT chunk, vectors FROM multilingual_vectors WHERE chunk {IN_IDS_SQL} ORDER BY chunk"
    rows = tx.rows(query, json.dumps(chunks.tolist()))
    return {chunk: np.frombuffer(data, np.int8).reshape(-1, DIMENSIONS) for chunk, data in rows}


def new_block_cache() -> BlockCache:
    """Its columns are `WORD_COLUMNS`, with the sign bits of each chunk's vector, and `language`."""
    return BlockCache(_BLOCK_KIND, _ROW_DTYPE)
