"""Read a database on a disk that has no room left, not even for SQLite's index of its write-ahead log."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from stilltrue.errors import StilltrueError
from stilltrue.store import schema

DISK_FULL_ERRORS = (apsw.FullError, apsw.IOError, apsw.CantOpenError)
"""How SQLite fails when it cannot create or extend a file."""


@contextmanager
def connection(path: Path, connect: Callable[[str, int], apsw.Connection]) -> Iterator[apsw.Connection]:
    """Yield a connection that writes nothing. Close it soon: until then, this process cannot write to the file."""
    log, index = (path.with_name(path.name + ending) for ending in ("-wal", "-shm"))
    # With both files, SQLite builds the index in RAM and takes its usual locks. With no log, it can take no locks.
    is_unlocked = not log.exists() or (not index.exists() and not log.stat().st_size)
    option, before = "immutable" if is_unlocked else "readonly_shm", path.stat().st_mtime_ns
    with closing(connect(f"{path.as_uri()}?{option}=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as sql:
        sql.pragma("temp_store", "memory")
        yield sql
    if is_unlocked and path.stat().st_mtime_ns != before:
        raise StilltrueError(f"Another process changed {path} while it was being read. Retry.")


class MigratedCopy:
    """A database with an older schema, copied to RAM and migrated there. One thread reads it at a time."""

    def __init__(self, source: apsw.Connection) -> None:
        self._source_meta = _meta(source)
        pages = bytearray(source.serialize("main") or b"")
        pages[18:20] = b"\1\1"  # These bytes of the header choose a write-ahead log, which needs a file.
        self._sql, self._lock = apsw.Connection(":memory:"), threading.RLock()
        self._sql.deserialize("main", pages)
        self._sql.pragma("temp_store", "memory")
        self._sql.pragma("foreign_keys", True)
        with self._sql:
            schema.migrate(self._sql)
        self._sql.pragma("query_only", True)

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        with self._lock:
            yield self._sql

    @contextmanager
    def updating(self) -> Iterator[apsw.Connection]:
        with self._lock:
            self._sql.pragma("query_only", False)
            try:
                with self._sql:
                    yield self._sql
            finally:
                self._sql.pragma("query_only", True)

    def is_current(self, source: apsw.Connection) -> bool:
        """Return whether this copy still matches the file. It stops matching once another process writes there."""
        return bool(schema.pending_migrations(source)) or _meta(source) == self._source_meta


def _meta(sql: apsw.Connection) -> list[object]:
    """Return the `meta` table. It includes the sequence number, which grows with every change."""
    return list(sql.execute("SELECT name, value FROM meta ORDER BY name"))
