"""Compare a query with each chunk by whichever embedder understands both."""

import numpy as np
from numpy.typing import NDArray

from stilltrue.models.embedders.protocol import Embedder
from stilltrue.search.vector_search import VectorScan
from stilltrue.store.database import Transaction
from stilltrue.store.index import multilingual_vectors
from stilltrue.store.index.blocks import BoolArray, ChunkIdArray, ColumnArrays
from stilltrue.store.index.multilingual_vectors import WORD_COLUMNS, ChunkLanguage
from stilltrue.store.index.vectors import FloatArray

# Across languages no keyword can match, so similarity above this level counts again in place of the keywords.
_RELATED_SIMILARITY, _CROSS_LANGUAGE_GAIN = 0.25, 2.0


class MultilingualScan:
    """Has the methods of `VectorScan`. An English query and an English chunk are left to the `usual` scan."""

    def __init__(
        self,
        usual: VectorScan | None,
        embedder: Embedder,
        query: FloatArray,
        columns: ColumnArrays,
        size: int,
        *,
        is_query_foreign: bool,
        is_memory_foreign: bool,
    ) -> None:
        self.embedder, self.query, self.is_query_foreign = embedder, query, is_query_foreign
        self._usual, self._scan = usual, VectorScan([columns[name] for name in WORD_COLUMNS], query)
        self._words = [columns[name] for name in WORD_COLUMNS]
        languages = np.zeros(size, np.uint8)
        languages[: len(columns["language"])] = columns["language"][:size]
        self._is_embedded: BoolArray = languages != ChunkLanguage.NOT_EMBEDDED
        self.is_foreign: BoolArray = languages >= (
            ChunkLanguage.UNCLEAR if is_memory_foreign else ChunkLanguage.FOREIGN
        )
        self.handles: BoolArray = self._is_embedded if is_query_foreign or not usual else self.is_foreign
        """The chunks that are compared by the multilingual embedder."""
        self._is_across: BoolArray = languages == ChunkLanguage.ENGLISH if is_query_foreign else self.is_foreign

    def handles_chunk(self, number: int) -> bool:
        return number < len(self.handles) and bool(self.handles[number])

    def shortlist(self, allowed: BoolArray, depth: int) -> ChunkIdArray:
        found = self._scan.shortlist(allowed & self.handles, depth)
        return np.concatenate([found, self._usual.shortlist(allowed & ~self.handles, depth)]) if self._usual else found

    def cosines(self, tx: Transaction, chunks: ChunkIdArray) -> tuple[ChunkIdArray, FloatArray]:
        rows = multilingual_vectors.fetch(tx, chunks[self.handles[chunks]])
        found, values = np.fromiter(rows, np.int64), self.scores(rows)
        if self._usual:
            others, usual_values = self._usual.cosines(tx, chunks[~self.handles[chunks]])
            return np.concatenate([found, others]), np.concatenate([values, usual_values])
        return found, values

    def scores(self, rows: dict[int, NDArray[np.int8]]) -> FloatArray:
        """Score chunks by their vectors, on the scale of a cosine."""
        values = np.array([similarity(matrix, self.query) for matrix in rows.values()], np.float32)
        gains = _CROSS_LANGUAGE_GAIN * np.maximum(values - _RELATED_SIMILARITY, 0)
        scores: FloatArray = values + gains * self._is_across[list(rows)]
        return scores

    def resembling(self, tx: Transaction, chunk: int, among: BoolArray, count: int) -> dict[int, float]:
        """Return the chunks nearest to both a chunk and the query, with their similarity to the chunk.

        If the query and that chunk are English, only chunks in other languages are considered.
        """
        if not (matrices := multilingual_vectors.fetch(tx, np.array([chunk]))):
            return {}
        anchor = matrices[chunk][0] / np.linalg.norm(matrices[chunk][0].astype(np.float32))
        eligible = self._is_embedded if self.handles_chunk(chunk) else self.handles
        size = min(len(among), len(eligible))
        nearest = VectorScan(self._words, anchor + self.query).shortlist(among[:size] & eligible[:size], count * 8)
        rows = multilingual_vectors.fetch(tx, nearest)
        best = sorted(rows, key=lambda number: -similarity(rows[number], anchor + self.query))[:count]
        return {number: similarity(rows[number], anchor) for number in best}


def similarity(matrix: NDArray[np.int8], query: FloatArray) -> float:
    """Average the cosines of the whole chunk and of its best sentence. On XQuAD that gains 6 points over the first."""
    rows = matrix.astype(np.float32)
    cosines = np.einsum("ij,j->i", rows, query) / np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return float(cosines[0] + cosines.max()) / 2
