"""Find the nearest vectors in three steps, each more exact and over fewer chunks.

The sign bits of every vector are compared with the query's. The closest of those are scored against the
query's real values, still in RAM. Only the best few hundred have their int8 vectors read from the file.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from stilltrue.models.embedders.protocol import CPU_CORES
from stilltrue.store.database import Transaction
from stilltrue.store.index import vectors
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray
from stilltrue.store.index.vectors import FloatArray, SignBitColumns

# A block's temporary arrays fit in the processor's cache.
_BLOCK_SIZE = 65536
# One chunk in so many reaches the second and the third step. Chosen for a recall of 0.97 at a million.
_SECOND_STEP_RATIO = 160
_THIRD_STEP_RATIO = 3000
_SAMPLE_STEP = 61
_MAX_DISTANCE = np.uint16(0xFFFF)
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


class VectorScan:
    """One query's distance to every chunk. It needs no connection, so it can run beside the keyword search."""

    def __init__(self, words: SignBitColumns, query: FloatArray, within: BoolArray | None = None) -> None:
        """With `within`, blocks wholly outside that mask are skipped, and later calls must stay inside it."""
        self.query = query
        self.words = words
        self._bits = vectors.sign_bits(query[None])[0]
        padded = np.zeros(len(words) * 64, np.float32)
        padded[: len(query)] = query
        # For each byte of a vector's bits, and each value of that byte, its product with the query.
        self._table = np.einsum("pb,vb->pv", padded.reshape(-1, 8), _BITS_OF_BYTE)
        self._distances = np.zeros(len(words[0]), np.uint16)
        blocks = range(0, len(words[0]), _BLOCK_SIZE)
        starts = [at for at in blocks if within is None or within[at : at + _BLOCK_SIZE].any()]
        if len(starts) > 2:
            with ThreadPoolExecutor(CPU_CORES) as pool:
                list(pool.map(self._compare, starts))
        else:
            list(map(self._compare, starts))

    def shortlist(self, allowed: BoolArray, depth: int) -> ChunkIdArray:
        """Return allowed chunks that very likely include the nearest `depth`."""
        size = min(len(allowed), len(self._distances))
        third = max(2 * depth, size // _THIRD_STEP_RATIO)
        close = _closest(self._distances[:size], allowed[:size], max(8 * third, size // _SECOND_STEP_RATIO))
        if len(close) <= third:
            return close
        octets = np.stack([word[close] for word in self.words], axis=1).view(np.uint8)
        scores = self._table.take(octets + np.arange(0, self._table.size, 256, dtype=np.int32)).sum(axis=1)
        return close[np.argpartition(-scores, third)[:third]]

    def cosines(self, tx: Transaction, chunks: ChunkIdArray) -> tuple[ChunkIdArray, FloatArray]:
        found, matrix = vectors.fetch(tx, chunks, len(self.query))
        rows = matrix.astype(np.float32)
        # einsum and not `@`, whose library starts threads that spin and slow the next query's embedding.
        return found, np.einsum("ij,j->i", rows, self.query) / np.sqrt(np.einsum("ij,ij->i", rows, rows))

    def _compare(self, start: int) -> None:
        distances = self._distances[start : start + _BLOCK_SIZE]
        differing, count = np.empty(len(distances), np.uint64), np.empty(len(distances), np.uint8)
        for word, bits in zip(self.words, self._bits, strict=True):
            np.bitwise_xor(word[start : start + _BLOCK_SIZE], bits, out=differing)
            distances += np.bitwise_count(differing, out=count)


def _closest(distances: NDArray[np.uint16], allowed: BoolArray, count: int) -> ChunkIdArray:
    """Return about `count` of the closest allowed chunks. A sample gives the cut-off, which avoids a full selection."""
    sample = np.sort(distances[::_SAMPLE_STEP][allowed[::_SAMPLE_STEP]])
    cut = sample[count // _SAMPLE_STEP] if count // _SAMPLE_STEP < len(sample) else _MAX_DISTANCE
    found = np.flatnonzero((distances <= cut) & allowed)
    if len(found) < count // 2:
        found = np.flatnonzero(allowed)
    return found[np.argpartition(distances[found], count)[:count]] if len(found) > 2 * count else found
