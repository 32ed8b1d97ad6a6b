"""Store each chunk's vector twice: as int8 in its own row, and as sign bits in blocks for a fast scan."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stilltrue.store.database import IN_IDS_SQL, Transaction
from stilltrue.store.index import multilingual_vectors
from stilltrue.store.index.blocks import BlockCache, BlockEditor, ChunkIdArray

FloatArray = NDArray[np.floating[Any]]
SignBitColumns = list[NDArray[np.uint64]]


@dataclass(frozen=True)
class EmbeddingSpace:
    """The embedder that made the stored vectors. Vectors of two embedders are never mixed."""

    model: str
    fingerprint: str
    dimensions: int
    folder: str
    """Where the model was last found, so that a search need not import the hub's client. Empty for a provider."""

    @property
    def block_kind(self) -> str:
        return f"bits {self.fingerprint}"

    @property
    def row_dtype(self) -> np.dtype[Any]:
        return np.dtype([(f"word{n}", "<u8") for n in range(-(-self.dimensions // 64))])


@dataclass(frozen=True)
class QueuedChunk:
    ticket: int
    number: int
    title: str | None
    heading: str | None
    text: str


def get_embedding_space(tx: Transaction) -> EmbeddingSpace | None:
    stored = tx.meta("space")
    return EmbeddingSpace(**json.loads(stored)) if stored else None


def set_embedding_space(tx: Transaction, new: EmbeddingSpace) -> None:
    old = get_embedding_space(tx)
    if old and old.fingerprint != new.fingerprint:
        enqueue_all(tx)
        tx.rows("DELETE FROM vectors")
        # Zero the blocks instead of deleting them, so that a process that caches them sees the change.
        tx.rows(
            "REPLACE INTO blocks (kind, number, data) SELECT kind, number, zeroblob(length(data)) "
            "FROM blocks WHERE kind = ?",
            old.block_kind,
        )
    tx.set_meta("space", json.dumps(asdict(new)))


def sign_bits(vectors: FloatArray | NDArray[np.int8]) -> NDArray[np.uint64]:
    padded = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), bool)
    padded[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(padded, axis=1).view("<u8")


def enqueue(tx: Transaction, chunk: int) -> None:
    tx.rows("REPLACE INTO unembedded (chunk) SELECT id FROM embeddable WHERE id = ?", chunk)


def enqueue_all(tx: Transaction) -> None:
    tx.rows("REPLACE INTO unembedded (chunk) SELECT id FROM embeddable ORDER BY id")


def last_queued_ids(tx: Transaction, at_most: int) -> list[int]:
    return tx.column("SELECT chunk FROM unembedded ORDER BY ticket DESC LIMIT ?", at_most)


def first_queued_id(tx: Transaction) -> int:
    """Return the lowest queued chunk id, or one past the last chunk."""
    return int(tx.value("SELECT coalesce((SELECT min(chunk) FROM unembedded), (SELECT max(id) + 1 FROM chunks), 1)"))


def count_queued(tx: Transaction, at_most: int = -1) -> int:
    within = "WHERE ?1 IS NULL" if tx.confined_to is None else "CROSS JOIN chunks ON id = chunk WHERE scope = ?1"
    return int(tx.value(f"SELECT count(*) FROM (SELECT 1 FROM unembedded {within} LIMIT ?2)", tx.confined_to, at_most))


def queued_chunks(tx: Transaction, limit: int) -> list[QueuedChunk]:
    """Return queued chunks, newest first, so that a note added during a long import does not wait for its end."""
    rows = tx.rows(
        "SELECT ticket, chunk, title, heading, text FROM unembedded CROSS JOIN chunks ON id = chunk "
        "WHERE ?1 IS NULL OR scope = ?1 ORDER BY ticket DESC LIMIT ?2",
        *(tx.confined_to, limit),
    )
    return [QueuedChunk(*row) for row in rows]


def put(tx: Transaction, space: EmbeddingSpace, tickets: list[int], vectors: FloatArray) -> int:
    """Store the vectors whose tickets are still queued, and return how many. Queuing a chunk again voids its ticket."""
    blocks = BlockEditor(tx, space.block_kind, space.row_dtype)
    # Each vector gets the whole range of int8. Its scale is not kept, since a cosine does not need it.
    scaled = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))).astype(np.int8)
    stored = 0
    for ticket, vector, bits in zip(tickets, scaled, sign_bits(vectors).tolist(), strict=True):
        if chunk := tx.value("DELETE FROM unembedded WHERE ticket = ? RETURNING chunk", ticket):
            tx.rows("REPLACE INTO vectors VALUES (?, ?)", chunk, vector.tobytes())
            blocks[chunk] = tuple(bits)
            stored += 1
    blocks.save()
    return stored


def put_quantized(tx: Transaction, space: EmbeddingSpace, vectors: dict[int, bytes]) -> None:
    """Store the int8 vectors that another device computed, by chunk id."""
    blocks = BlockEditor(tx, space.block_kind, space.row_dtype)
    matrix = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(len(vectors), space.dimensions)
    for chunk, bits in zip(vectors, sign_bits(matrix).tolist(), strict=True):
        blocks[chunk] = tuple(bits)
    blocks.save()
    tx.sql.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors.items())
    tx.rows("DELETE FROM unembedded WHERE chunk IN (SELECT value FROM json_each(?))", json.dumps(list(vectors)))


def quantized_by_chunk(tx: Transaction, chunks: list[int]) -> dict[int, bytes | None]:
    """Return the int8 vectors by chunk id, with `None` for each chunk that is still queued."""
    stored = tx.rows(f"SELECT chunk, vector FROM vectors WHERE chunk {IN_IDS_SQL}", json.dumps(chunks))
    queued = tx.rows(f"SELECT chunk, NULL FROM unembedded WHERE chunk {IN_IDS_SQL}", json.dumps(chunks))
    return dict(stored + queued)


def remove(tx: Transaction, chunks: list[int]) -> None:
    multilingual_vectors.remove(tx, chunks)
    ids = json.dumps(chunks)
    tx.rows("DELETE FROM unembedded WHERE chunk IN (SELECT value FROM json_each(?))", ids)
    deleted = tx.rows("DELETE FROM vectors WHERE chunk IN (SELECT value FROM json_each(?)) RETURNING chunk", ids)
    if deleted and (space := get_embedding_space(tx)):
        blocks = BlockEditor(tx, space.block_kind, space.row_dtype)
        for (chunk,) in deleted:
            blocks.clear(chunk)
        blocks.save()


def fetch(tx: Transaction, chunks: ChunkIdArray, dimensions: int) -> tuple[ChunkIdArray, NDArray[np.int8]]:
    """Return the ids of the chunks that have a vector, in order, and their vectors."""
    # Fetch all in one row: SQLite then works without the GIL, and threads scale.
    [(found, joined)] = tx.rows(
        "SELECT group_concat(chunk), CAST(group_concat(vector, '') AS BLOB) "
        "FROM json_each(?) CROSS JOIN vectors ON chunk = value",
        json.dumps(np.sort(chunks).tolist()),
    )
    matrix = np.frombuffer(joined or b"", np.int8).reshape(-1, dimensions)
    return np.fromstring(found or "", np.int64, sep=","), matrix


class SignBitsReader:
    def __init__(self) -> None:
        self._cache: BlockCache | None = None

    def read(self, tx: Transaction, space: EmbeddingSpace) -> SignBitColumns:
        """Return one array per 64 bits of the vector, indexed by chunk id. A chunk with no vector is all zeros."""
        cache = self._cache
        if cache is None or cache.kind != space.block_kind:
            cache = self._cache = BlockCache(space.block_kind, space.row_dtype)
        return list(cache.refresh(tx)[0].values())
