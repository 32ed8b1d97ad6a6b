"""Restore a backup into a home, keeping the home's lock and the erasures made since the backup."""

import secrets
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from stilltrue.context import Context
from stilltrue.disk import durable_rename, write_private_file
from stilltrue.errors import KeychainError, LockedError, RecoveryKeyNeededError, StilltrueError
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.forget.eraser import Eraser
from stilltrue.forget.reapply import reapply_after_restore
from stilltrue.results.upkeep import BackupOrExportReport
from stilltrue.settings import SETTINGS_FILE
from stilltrue.store.database import DATABASE_FILE, WAL_FILE, Database, create_draft_file
from stilltrue.store.database_file import backups, keys

OpenContext = Callable[[Path, str | None], AbstractContextManager[Context]]
"""A function that opens a home with a passphrase."""

_KEY_FILE_NOTE = "Its key is in a file beside it. Run `stilltrue lock` to protect that."


@dataclass(frozen=True)
class _ExistingKeyLock:
    """The lock that the home has before the restore."""

    storage_mode: keys.KeyStorageMode
    key: str | None = None
    """The database key, or `None` if the home has none or its lock could not be opened."""
    secret: str | None = None
    """The passphrase or the recovery key that was used."""


@dataclass
class _SwapResult:
    counts: tuple[int, int]
    """The numbers of chunks and observations restored."""
    secret: str | None
    """The passphrase or recovery key that opens the restored memory."""
    replaced_folder: Path | None
    notes: list[str]


def restore(
    path: Path,
    passphrase: str,
    home: Path,
    replace: bool,
    current_passphrase: str | None,
    open_context: OpenContext,
    erasers: list[Eraser],
) -> BackupOrExportReport:
    """Restore the backup at `path`. `passphrase` opens the backup, and `current_passphrase` the memory it replaces."""
    from filelock import FileLock

    try:
        backup_key = backups.read_backup_key(path, passphrase)
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            lock = _current_lock(home, current_passphrase, passphrase)
            swap = _swap_in_backup(path, backup_key, passphrase, home, lock, replace)
    except OSError as error:
        raise StilltrueError(f"Cannot restore {path} into {home}: {error.strerror}. Mend that and retry.") from error
    with open_context(home, swap.secret) as restored:
        if swap.replaced_folder:
            swap.notes += _carry_over_erasures(restored, swap.replaced_folder, lock.key, erasers)
            swap.notes.append(
                f"The previous memory is now in {swap.replaced_folder}. "
                "`forget` does not reach it: delete it when you are sure."
            )
        # The backup may hold statements that were stored but not yet judged.
        ClaimExtractor(restored).judge_pending()
    return BackupOrExportReport(str(home), *swap.counts, swap.notes)


def required_secret_name(home: Path) -> str | None:
    """Return "passphrase" or "recovery key" if the home needs one to open, and otherwise `None`."""
    try:
        keys.read(home, None)
    except RecoveryKeyNeededError:
        return "recovery key"
    except LockedError:
        return "passphrase"
    except (StilltrueError, OSError):
        return None  # The restore continues without the old key.
    return None


def _carry_over_erasures(restored: Context, replaced_folder: Path, key: str | None, erasers: list[Eraser]) -> list[str]:
    """Apply the replaced memory's erasures to the restored one, and return notes for the user."""
    with suppress(StilltrueError):
        if key and (replaced_folder / DATABASE_FILE).exists():
            with closing(Database(replaced_folder, None, restored.database.clock, key=key)) as replaced:
                erased = reapply_after_restore(restored, replaced, erasers)
                note = f"What you had forgotten since the backup was erased again: {erased}."
                return [note] if erased else []
    return [
        "The memory that was replaced could not be opened, so its erasures could not be kept. "
        "Run `stilltrue forget` again for whatever you erased after the backup was made."
    ]


def _current_lock(home: Path, passphrase: str | None, backup_passphrase: str) -> _ExistingKeyLock:
    """Open the home's lock. Raise if `passphrase` is wrong. Without it, try the environment's and the backup's."""
    try:
        storage_mode = keys.storage_mode(home)
    except StilltrueError:
        return _ExistingKeyLock("file")
    if passphrase:
        return _ExistingKeyLock(storage_mode, keys.read(home, passphrase), passphrase)
    with suppress(StilltrueError):
        return _ExistingKeyLock(storage_mode, keys.read(home, None))
    with suppress(StilltrueError):
        return _ExistingKeyLock(storage_mode, keys.unlock(home, backup_passphrase), backup_passphrase)
    return _ExistingKeyLock(storage_mode)


def _swap_in_backup(
    path: Path, backup_key: str, passphrase: str, home: Path, lock: _ExistingKeyLock, replace: bool
) -> _SwapResult:
    """Unpack and check the backup, and only then move the old memory aside and the new one into place.

    If the home's key is known, the restored database uses it, so the key file and its lock stay as they are.
    """
    database = home / DATABASE_FILE
    is_unused = bool(lock.key and database.exists() and backups.is_database_unused(database, lock.key))
    if database.exists() and not (replace or is_unused):
        raise StilltrueError(
            f"{home} holds a memory already. Restore into another folder with --home, "
            "or add --replace to move that memory aside."
        )
    key, draft = lock.key or keys.new_key(), create_draft_file(home)
    try:
        counts, settings = backups.unpack(path, backup_key, draft, key)
        key_text, note = (None, None) if lock.key else _new_lock(home, key, lock.storage_mode, passphrase)
        replaced_folder = _clear_home(home, is_unused, keeps_key=key_text is None)
        if key_text:
            write_private_file(home / keys.KEY_FILE, key_text)
        if settings:
            write_private_file(home / SETTINGS_FILE, settings)
        durable_rename(draft, database)
    finally:
        draft.unlink(missing_ok=True)
    if lock.storage_mode == "file":
        note = _KEY_FILE_NOTE
    return _SwapResult(counts, lock.secret if lock.key else passphrase, replaced_folder, [note] if note else [])


def _new_lock(home: Path, key: str, storage_mode: keys.KeyStorageMode, passphrase: str) -> tuple[str, str | None]:
    """Replace a lock that cannot be opened, using the backup's passphrase. Return the key file's text and a note."""
    if storage_mode == "file":
        return keys.prepare_lock(home, key, "file", None), None
    if storage_mode == "keychain":
        with suppress(KeychainError):
            return keys.prepare_lock(home, key, "keychain", passphrase), (
                "Its new key is in the system's keychain, and the backup's passphrase is now its recovery key. "
                "`stilltrue lock --keychain` makes another."
            )
    return keys.prepare_lock(home, key, "passphrase", passphrase), (
        "The lock that was here could not be opened, so the memory is now locked with the backup's passphrase. "
        "`stilltrue lock` changes that."
    )


def _clear_home(home: Path, is_unused: bool, *, keeps_key: bool) -> Path | None:
    """Move the database and a copy of its key file to a new folder, and return that. Delete an unused database."""
    files, key_file = sorted(home.glob(DATABASE_FILE + "*")), home / keys.KEY_FILE
    if is_unused:
        for file in files:
            file.unlink(missing_ok=True)
        return None
    if not files and (keeps_key or not key_file.exists()):
        return None
    replaced_folder = home / f"{keys.REPLACED_FOLDER_PREFIX}{secrets.token_hex(3)}"
    replaced_folder.mkdir(mode=0o700)
    if key_file.exists():
        write_private_file(replaced_folder / keys.KEY_FILE, key_file.read_text(encoding="ascii", errors="replace"))
    # Copy the write-ahead log first, so that a crash never leaves the moved database without it.
    for name in (SETTINGS_FILE, WAL_FILE):
        if (home / name).exists():
            shutil.copy(home / name, replaced_folder)
    for file in files:
        file.replace(replaced_folder / file.name)
    return replaced_folder
