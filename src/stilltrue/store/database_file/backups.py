"""Write and unpack backups.

A backup is the database encrypted with a new key, followed by a trailer that holds that key, encrypted with the
backup's passphrase.
"""

import json
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw

from stilltrue.documents import digest
from stilltrue.errors import OtherMemoryFileError, StilltrueError, UsageError
from stilltrue.results.upkeep import BackupOrExportReport
from stilltrue.settings import SETTINGS_FILE
from stilltrue.store import schema
from stilltrue.store.database import BRANCHED_AT, Database, connect, save_first_device_id
from stilltrue.store.database_file import identity, keys
from stilltrue.store.database_file.atomic_files import atomic_write

FROM_ANOTHER_STATE = "is from a later state of this memory, or from another copy of it."
_MAGIC = b"\nstilltrue backup 1\n"
_TRAILER_BYTES = 512
_COUNTS_SQL = "SELECT (SELECT count(*) FROM chunks), (SELECT count(*) FROM observations)"


def backup(database: Database, path: Path, passphrase: str | None, replace: bool = False) -> BackupOrExportReport:
    """Write a backup to `path`. Only with `replace` may it overwrite another memory's backup."""
    if path.exists() and not (path.is_file() and os.access(path, os.R_OK) and _read_trailer(path)):
        raise UsageError(f"{path} exists, and is not a backup. Name a new file.")
    key = keys.new_key()
    wrapped, settings = keys.wrap(key, passphrase), database.home / SETTINGS_FILE
    refuse_overwrite_if_memory_empty(database, path)
    with database.raw_read_connection() as source:
        memory_id = identity.memory_id(source)
        if path.exists() and not replace:
            if not _is_backup_of(source, path, passphrase or ""):
                raise OtherMemoryFileError(f"{path} seems to be the backup of another memory.")
            if not has_reached(source, (_read_trailer(path) or {}).get("state")):
                raise OtherMemoryFileError(f"{path} {FROM_ANOTHER_STATE}")
    with atomic_write(path, needs_name=True) as draft:
        with database.raw_read_connection() as source:
            try:
                with closing(connect(draft, key)) as copy:
                    _copy(source, copy)
                    copy.pragma("journal_mode", "delete")
                    if settings.exists():
                        copy.execute("REPLACE INTO meta VALUES ('settings', ?)", (settings.read_text("utf-8"),))
                    counts: tuple[int, int] = copy.execute(_COUNTS_SQL).get
                    trailer = wrapped | {"memory": memory_id, "state": state_of(copy)}
            except apsw.FullError as error:
                raise StilltrueError(f"There is no room for {path}. Name a file on another disk.") from error
        with draft.open("ab") as file:
            file.write(json.dumps(trailer).encode().ljust(_TRAILER_BYTES - len(_MAGIC)) + _MAGIC)
    return BackupOrExportReport(str(path), *counts, [])


def refuse_overwrite_if_memory_empty(database: Database, path: Path) -> None:
    """A mistyped home, or `backup` typed for `restore` on a new machine, must not destroy the only copy."""
    with database.read() as tx:
        has_chunks = tx.value("SELECT 1 FROM chunks WHERE ?1 IS NULL OR scope = ?1 LIMIT 1", tx.confined_to)
    if not has_chunks and path.exists() and path.stat().st_size:
        raise StilltrueError(f"This memory is empty, so {path} was left as it is. Check --home, or name a new file.")


def read_backup_key(path: Path, passphrase: str) -> str:
    if not (trailer := _read_trailer(path)):
        raise StilltrueError(f"{path} is not a whole backup. Use a file from `stilltrue backup`; `add` reads exports.")
    return keys.unwrap(trailer, passphrase, f"the backup {path}")


def unpack(path: Path, backup_key: str, draft: Path, key: str) -> tuple[tuple[int, int], str | None]:
    """Copy a backup into `draft`, encrypted with `key`. Return its chunk and observation counts, and its settings."""
    try:
        with closing(_open_read_only(path, backup_key)) as source, closing(connect(draft, key)) as copy:
            schema.pending_migrations(source)
            _copy(source, copy)
            if copy.pragma("quick_check") != "ok":
                raise apsw.CorruptError
            settings = copy.execute("DELETE FROM meta WHERE name = 'settings' RETURNING value").get
            save_first_device_id(copy)
            copy.execute("REPLACE INTO meta VALUES (?, ?)", (BRANCHED_AT, _meta(copy, "seq")))
            copy.execute("REPLACE INTO meta SELECT 'restored from', value FROM meta WHERE name = 'device'")
            # The original may still be in use, so the copy writes as another device.
            copy.execute("UPDATE meta SET value = randomblob(8) WHERE name = 'device'")
            copy.execute("DELETE FROM meta WHERE name LIKE 'recording %'")  # Do not record elsewhere unasked.
            copy.pragma("journal_mode", "wal")
            return copy.execute(_COUNTS_SQL).get, settings
    except apsw.FullError as error:
        raise StilltrueError(f"There is no room in {draft.parent}. Free some space and retry.") from error
    except apsw.Error as error:
        raise StilltrueError(f"{path} is damaged, and nothing was restored. Use another backup.") from error


def is_database_unused(path: Path, key: str) -> bool:
    """Return whether nothing was ever stored in this database. Never writes. A damaged file counts as used."""
    try:
        with closing(connect(path, key)) as sql:
            sql.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            return not sql.execute("SELECT value FROM meta WHERE name = 'seq'").get
    except apsw.Error:
        return False


def _is_backup_of(source: apsw.Connection, path: Path, passphrase: str) -> bool:
    if memory_id := (_read_trailer(path) or {}).get("memory"):
        return bool(memory_id == identity.memory_id(source))
    try:
        with closing(_open_read_only(path, read_backup_key(path, passphrase))) as earlier:
            return identity.is_same_memory(source, earlier)
    except (StilltrueError, apsw.Error):
        return False


def state_of(sql: apsw.Connection) -> tuple[str, int]:
    """Return the device id and its sequence number. The id is hashed, because a sync remote sees device ids."""
    return digest("state of", _meta(sql, "device")).hex()[:16], _meta(sql, "seq")


def has_reached(sql: apsw.Connection, state: object) -> bool:
    """Return whether the memory has reached the `state` recorded in a backup or export.

    A memory restored from an old backup lacks what a newer backup has. Files written by 0.1.0 have no state.
    """
    own_device, own_seq = state_of(sql)
    match state:
        case [str(device), int(seq)]:
            return seq <= (own_seq if device == own_device else _meta(sql, BRANCHED_AT) or 0)
    return True


def _meta(sql: apsw.Connection, name: str) -> Any:
    return sql.execute("SELECT value FROM meta WHERE name = ?", (name,)).get


def _open_read_only(path: Path, key: str) -> apsw.Connection:
    return connect(path, key, apsw.SQLITE_OPEN_READONLY)


def _copy(source: apsw.Connection, target: apsw.Connection) -> None:
    """Copy in one step, which gives a consistent snapshot while other processes keep writing."""
    with target.backup("main", source, "main") as copying:
        copying.step()


def _read_trailer(path: Path) -> dict[str, Any] | None:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TRAILER_BYTES, 0))
        end = file.read()
    try:
        return dict(json.loads(end.removesuffix(_MAGIC))) if end.endswith(_MAGIC) else None
    except (ValueError, TypeError):
        return None
