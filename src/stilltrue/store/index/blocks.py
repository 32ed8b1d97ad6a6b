"""Fixed-width rows indexed by chunk id: stored in blocks, and cached in RAM as columns.

A new process loads a million rows with two thousand reads. After that it rereads only the blocks that have changed.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stilltrue.store.database import Transaction

BLOCK_ROWS = 512

ColumnArrays = dict[str, NDArray[Any]]
ChunkIdArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


class BlockEditor:
    """Changes rows inside a write transaction. A row that was never set is all zeros."""

    def __init__(self, tx: Transaction, kind: str, dtype: np.dtype[Any]) -> None:
        self._tx, self._kind, self._dtype = tx, kind, dtype
        self._loaded: dict[int, NDArray[Any]] = {}

    def __getitem__(self, chunk: int) -> Any:
        """Return a view of the row: setting one of its fields changes the block."""
        return self._block(chunk)[chunk % BLOCK_ROWS]

    def __setitem__(self, chunk: int, row: Any) -> None:
        self._block(chunk)[chunk % BLOCK_ROWS] = row

    def clear(self, chunk: int) -> None:
        self[chunk] = np.zeros((), self._dtype)

    def save(self) -> None:
        replace = "REPLACE INTO blocks (kind, number, data) VALUES (?, ?, ?)"
        for number, block in self._loaded.items():
            self._tx.rows(replace, self._kind, number, block.tobytes())
        self._loaded.clear()

    def _block(self, chunk: int) -> NDArray[Any]:
        number = chunk // BLOCK_ROWS
        if number not in self._loaded:
            data = self._tx.value("SELECT data FROM blocks WHERE kind = ? AND number = ?", self._kind, number)
            self._loaded[number] = np.frombuffer(bytearray(data or BLOCK_ROWS * self._dtype.itemsize), self._dtype)
        return self._loaded[number]


class BlockCache:
    """The rows of one kind, in RAM. Threads share the cache, so it can be slightly ahead of a transaction."""

    def __init__(self, kind: str, dtype: np.dtype[Any]) -> None:
        self.kind, self._dtype = kind, dtype
        self._columns: ColumnArrays = {name: np.zeros(0, dtype[name]) for name in dtype.names or ()}
        self._size = self._version = 0
        self._lock = threading.Lock()

    def refresh(self, tx: Transaction) -> tuple[ColumnArrays, int]:
        """Return the columns, indexed by chunk id, and a version that changes whenever they do."""
        with self._lock:
            newest = tx.value("SELECT max(version) FROM blocks") or 0
            if newest > self._version:
                last = tx.value("SELECT max(number) FROM blocks WHERE kind = ?", self.kind)
                self._grow(0 if last is None else (last + 1) * BLOCK_ROWS)
                for number, data in tx.sql.execute(
                    "SELECT number, data FROM blocks WHERE version > ? AND +kind = ?", (self._version, self.kind)
                ):
                    block = np.frombuffer(data, self._dtype)
                    for name, column in self._columns.items():
                        column[number * BLOCK_ROWS : (number + 1) * BLOCK_ROWS] = block[name]
                self._version = newest
            return {name: column[: self._size] for name, column in self._columns.items()}, self._version

    def _grow(self, size: int) -> None:
        for name, column in self._columns.items():
            if size > len(column):
                self._columns[name] = np.zeros(size + size // 4, column.dtype)
                self._columns[name][: len(column)] = column
        self._size = max(self._size, size)
