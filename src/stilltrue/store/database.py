"""Database connections and transactions. Any number of threads and processes may share one file."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import apsw

from stilltrue.clock import Clock, to_micros
from stilltrue.disk import durable_rename
from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.errors import StilltrueError
from stilltrue.messages import user_message
from stilltrue.store import schema
from stilltrue.store.database_file import keys, read_only

DATABASE_FILE = "memory.db"
WAL_FILE = f"{DATABASE_FILE}-wal"
# Longer than the longest write, which is the import of one text file at the size limit.
BUSY_TIMEOUT_SECONDS = 600
# Short, so that a waiting writer gets in between two batches of an import.
BUSY_RETRY_SECONDS = 0.002
CACHE_KIB = 16 * 1024
BRANCHED_AT = "branched at"
"""The `meta` key for the sequence number at which this database was restored, or found out that it is a copy."""
# The first device's id identifies the memory. It is the current id until that first changes.
FIRST_DEVICE_SQL = "SELECT value FROM meta WHERE name IN ('first device', 'device') ORDER BY name DESC LIMIT 1"
IN_IDS_SQL = "IN (SELECT value FROM json_each(?1))"
"""Matches the ids that are passed, with `ids_json`, as a query's first parameter."""


def ids_json(numbers: Iterable[int]) -> str:
    return json.dumps(sorted(numbers))


class Transaction:
    def __init__(self, sql: apsw.Connection, scope: str | None, clock: Clock) -> None:
        self.sql = sql
        self.clock = clock
        self.confined_to = scope
        """The one scope that the caller may see, or `None` for the owner."""
        self.scope = scope or DEFAULT_SCOPE
        """The scope of new rows."""
        self.seq: int | None = None

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.sql.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        """Return the first column of the first row, or `None`."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def column(self, query: str, *values: Any) -> list[Any]:
        """Return the values of a query that selects one column."""
        return [value for (value,) in self.rows(query, *values)]

    def id_set(self, query: str, *values: Any) -> set[int]:
        return set(self.column(query, *values))

    def insert_stamped(self, table: str, **columns: Any) -> int:
        """Insert a synced row, stamped with this device and its next sequence number. Return the row's id."""
        query = f"INSERT INTO {table} (device, seq, {', '.join(columns)}) VALUES (?, ?{', ?' * len(columns)})"
        self.rows(query, *self.next_device_seq(), *columns.values())
        return self.sql.last_insert_rowid()

    def update_stamped(self, table: str, row_id: int, **columns: Any) -> None:
        """Update a synced row, and stamp it with this device and its next sequence number."""
        query = f"UPDATE {table} SET (device, seq, {', '.join(columns)}) = (?, ?{', ?' * len(columns)}) WHERE id = ?"
        self.rows(query, *self.next_device_seq(), *columns.values(), row_id)

    def meta(self, name: str) -> Any:
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set_meta(self, name: str, value: bytes | str | int) -> None:
        self.rows("REPLACE INTO meta VALUES (?, ?)", name, value)

    @cached_property
    def now(self) -> int:
        return to_micros(self.clock.now())

    @cached_property
    def _device(self) -> bytes:
        return bytes(self.meta("device"))

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        """Lift the scope limit, to maintain derived data across scopes. Nothing read here may reach the caller."""
        confined_to, self.confined_to = self.confined_to, None
        try:
            yield
        finally:
            self.confined_to = confined_to

    @contextmanager
    def savepoint(self, *, undo: bool) -> Iterator[None]:
        self.rows("SAVEPOINT tentative")
        yield
        if undo:
            self.rows("ROLLBACK TO tentative")
            self.seq = None

    def next_device_seq(self) -> tuple[bytes, int]:
        """Return this device's id and its next sequence number (a Lamport clock), to stamp a synced row."""
        self.seq = (self.seq or self.meta("seq")) + 1
        return self._device, self.seq

    def advance_seq(self, seq: int) -> None:
        """Make later writes sort after everything that another device had written up to `seq`."""
        self.seq = max(self.next_device_seq()[1], seq)

    def set_device_id(self, device: bytes) -> None:
        save_first_device_id(self.sql)
        self.set_meta(BRANCHED_AT, self.meta("seq"))
        self.set_meta("device", device)
        self._device = device


class Database:
    def __init__(
        self, home: Path, scope: str | None, clock: Clock, passphrase: str | None = None, *, key: str | None = None
    ) -> None:
        """Open the database, creating or migrating it if needed. With `key`, the key file is not read."""
        self.home = home
        self.path = home / DATABASE_FILE
        self.scope = scope
        self.clock = clock
        self._idle: list[apsw.Connection] = []
        self._closed = False
        self._migrated_copy: read_only.MigratedCopy | None = None
        self._postponed_updates: list[Callable[[Transaction], None]] = []
        try:
            with self._translate_errors():
                self._open(passphrase, key)
        except OSError as error:
            raise StilltrueError(
                f"Cannot use {home} as the home folder: {error.strerror}. Mend that, or choose another with --home."
            ) from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Yield a consistent snapshot. It never waits for a writer, and works on a full disk."""
        with self._translate_errors(), ExitStack() as opened:
            if (migrated := self._migrated_copy) and self._is_copy_current(migrated):
                tx = Transaction(opened.enter_context(migrated.connection()), self.scope, self.clock)
            else:
                try:
                    sql = self._connection()
                except read_only.DISK_FULL_ERRORS:
                    sql = opened.enter_context(self._read_only())
                    sql.execute("BEGIN")
                    tx = Transaction(sql, self.scope, self.clock)
                else:
                    tx = opened.enter_context(self._transaction(sql, "BEGIN"))
            yield tx

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Yield a write transaction, which is on disk by the time the block ends, or rolled back on an error."""
        with self._translate_errors():
            if self._migrated_copy:
                self._migrate()
            with self._transaction(self._connection(), "BEGIN IMMEDIATE") as tx:
                yield tx

    def update_derived(self, update: Callable[[Transaction], None]) -> None:
        """Run `update` on derived rows. On a full disk, run it in RAM now and on the file before the next write."""
        try:
            with self.write() as tx:
                update(tx)
        except StilltrueError as error:
            if not isinstance(error.__cause__, read_only.DISK_FULL_ERRORS):
                raise
            with self._translate_errors():
                migrated = self._migrated_copy or self._copy_to_ram()
                with migrated.updating() as sql:
                    update(Transaction(sql, self.scope, self.clock))
            self._migrated_copy, self._postponed_updates = migrated, [*self._postponed_updates, update]

    @contextmanager
    def raw_connection(self) -> Iterator[apsw.Connection]:
        """Yield a separate connection, for work on the whole file that cannot run in a transaction."""
        self._check_not_replaced()
        with self._translate_errors(), closing(connect(self.path, self.key)) as sql:
            yield sql

    @contextmanager
    def raw_read_connection(self) -> Iterator[apsw.Connection]:
        """Like `raw_connection`, but works on a full disk. Closing writes nothing, so it suits an unchecked file."""
        with self._translate_errors(), self._read_connection() as sql:
            yield sql

    def with_scope(self, scope: str | None) -> "Database":
        """Return a view that shares the file and connections, but is confined to `scope`."""
        view = copy(self)
        view.scope = scope
        return view

    def size(self) -> int:
        with self.read() as tx:
            return int(tx.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def _open(self, passphrase: str | None, key: str | None) -> None:
        if not self.path.exists():
            self._create(passphrase)
        self.key = key or keys.read(self.home, passphrase)
        self._inode = self.path.stat().st_ino
        if self._needs_migration():
            try:
                self._migrate()
            except read_only.DISK_FULL_ERRORS:
                self._migrated_copy = self._copy_to_ram()

    def _copy_to_ram(self) -> read_only.MigratedCopy:
        with self._read_connection() as sql:
            return read_only.MigratedCopy(sql)

    def _is_copy_current(self, migrated: read_only.MigratedCopy) -> bool:
        with self._read_connection() as sql:
            return migrated.is_current(sql)

    def _needs_migration(self) -> bool:
        with self._read_connection() as sql:
            return bool(schema.pending_migrations(sql))

    def _migrate(self) -> None:
        with self._transaction(self._connection(), "BEGIN IMMEDIATE") as tx:
            schema.migrate(tx.sql)
            for update in self._postponed_updates:
                update(tx)
        self._migrated_copy, self._postponed_updates = None, []

    @contextmanager
    def _read_connection(self) -> Iterator[apsw.Connection]:
        self._check_not_replaced()
        with ExitStack() as opened:
            try:
                sql = opened.enter_context(closing(connect(self.path, self.key)))
                sql.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
                sql.pragma("schema_version")
            except read_only.DISK_FULL_ERRORS:
                opened.close()
                sql = opened.enter_context(self._read_only())
            yield sql

    def _read_only(self) -> AbstractContextManager[apsw.Connection]:
        return read_only.connection(self.path, lambda uri, flags: connect(uri, self.key, flags))

    def _check_not_replaced(self) -> None:
        """An open connection would keep writing to the file that `restore --replace` has moved aside."""
        with suppress(OSError):
            if self.path.stat().st_ino != self._inode:
                raise StilltrueError(f"{self.path} was replaced, as by a restore. Start this program again.")

    def _create(self, passphrase: str | None) -> None:
        """Build the file under another name, so that no process ever opens a partial database."""
        from filelock import FileLock

        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.home / "lock"):
            if self.path.exists():
                return
            keys.create(self.home)
            # A killed restore may have left the write-ahead log of the database that it moved aside.
            for leftover in (WAL_FILE, f"{DATABASE_FILE}-shm"):
                (self.home / leftover).unlink(missing_ok=True)
            draft = create_draft_file(self.home)
            with closing(connect(draft, keys.read(self.home, passphrase))) as sql:
                with sql:
                    schema.migrate(sql)
                sql.pragma("journal_mode", "wal")
            durable_rename(draft, self.path)

    def _connection(self) -> apsw.Connection:
        if self._closed:
            raise StilltrueError("This Memory is closed. Open a new one.")
        self._check_not_replaced()
        with suppress(IndexError):
            return self._idle.pop()
        sql = connect(self.path, self.key)
        try:
            sql.execute(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
                "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
                f"PRAGMA cache_size = -{CACHE_KIB}; PRAGMA journal_size_limit = {32 * 2**20}; PRAGMA schema_version"
            ).fetchall()
        except BaseException:
            sql.close(force=True)
            raise
        return sql

    @contextmanager
    def _transaction(self, sql: apsw.Connection, begin: str) -> Iterator[Transaction]:
        try:
            sql.execute(begin)
            tx = Transaction(sql, self.scope, self.clock)
            yield tx
            if tx.seq is not None:
                tx.set_meta("seq", tx.seq)
            sql.execute("COMMIT")
        except BaseException:
            # Closing rolls back, and ends the statements that the failure left half read.
            sql.close(force=True)
            raise
        self._idle.append(sql)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (apsw.NotADBError, apsw.CorruptError) as error:
            raise StilltrueError(user_message("database_damaged", path=str(self.path))) from error
        except apsw.BusyError as error:
            raise StilltrueError(
                f"Another process has kept {self.path} locked for {BUSY_TIMEOUT_SECONDS // 60} minutes. "
                "Let it finish, or stop it, and retry."
            ) from error
        except (apsw.FullError, apsw.IOError) as error:
            raise StilltrueError(
                f"Cannot write to {self.path}: the disk is full or failing ({error}). What was stored "
                "before is safe. Free some space and retry."
            ) from error
        except (apsw.CantOpenError, apsw.ReadOnlyError, apsw.PermissionsError) as error:
            raise StilltrueError(
                f"Cannot open {self.path} for writing. Check the permissions of the file and its folder."
            ) from error
        except apsw.Error as error:
            raise StilltrueError(user_message("database_failed", cause=str(error))) from error


def connect(path: Path | str, key: str, flags: int = apsw.SQLITE_OPEN_READWRITE) -> apsw.Connection:
    sql = apsw.Connection(str(path), flags=flags)
    sql.set_busy_handler(_busy_handler)
    # AEGIS-256 is authenticated, and with AES instructions reads pages twice as fast as ChaCha20.
    sql.pragma("cipher", "aegis")
    sql.pragma("key", f"raw:{key}")
    return sql


def save_first_device_id(sql: apsw.Connection) -> None:
    """Record the id that identifies the memory. Call this before the device id changes."""
    sql.execute(f"REPLACE INTO meta VALUES ('first device', ({FIRST_DEVICE_SQL}))")


def create_draft_file(home: Path) -> Path:
    """Create an empty file in which to build a database. The caller must hold the home's lock."""
    for leftover in home.glob("draft.db*"):
        leftover.unlink()
    draft = home / "draft.db"
    draft.touch(mode=0o600)
    return draft


def truncate_wal(sql: apsw.Connection) -> None:
    """Empty the write-ahead log. Retry, because SQLite gives up at once if another process is checkpointing."""
    deadline = time.monotonic() + BUSY_TIMEOUT_SECONDS
    while sql.pragma("wal_checkpoint", "truncate")[0]:
        if time.monotonic() > deadline:
            raise apsw.BusyError
        time.sleep(BUSY_RETRY_SECONDS)


def _busy_handler(tries: int) -> bool:
    time.sleep(BUSY_RETRY_SECONDS)
    return tries * BUSY_RETRY_SECONDS < BUSY_TIMEOUT_SECONDS
