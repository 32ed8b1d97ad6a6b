"""A backup is the database under a key of its own, followed by that key, wrapped under the backup's passphrase."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from stilltrue.disk import put_in_place, write_private
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.results.upkeep import Saved
from stilltrue.settings import SETTINGS_FILE
from stilltrue.store import keys, schema
from stilltrue.store.database import DATABASE_FILE, Database, connect, new_draft

_MAGIC = b"\nstilltrue backup 1\n"
_TRAILER = 512
_COUNTS = "SELECT (SELECT count(*) FROM chunks), (SELECT count(*) FROM observations)"


def backup(database: Database, path: Path, passphrase: str | None) -> Saved:
    if path.is_dir() or (path.exists() and not (os.access(path, os.R_OK) and _trailer(path))):
        raise UsageError(f"{path} exists, and is not a backup. Name a new file.")
    key = keys.new_key()
    trailer = json.dumps(keys.wrap(key, passphrase)).encode().ljust(_TRAILER - len(_MAGIC)) + _MAGIC
    settings = database.home / SETTINGS_FILE
    with replacing(path) as draft:
        with database.apart() as source, closing(connect(draft, key)) as copy:
            _copy(source, copy)
            copy.pragma("journal_mode", "delete")
            if settings.exists():
                copy.execute("REPLACE INTO meta VALUES ('settings', ?)", (settings.read_text(encoding="utf-8"),))
            counts: tuple[int, int] = copy.execute(_COUNTS).get
        refuse_if_emptier(path, counts[0])
        with draft.open("ab") as file:
            file.write(trailer)
    return Saved(str(path), *counts, [])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private file to write, which then takes the place of `path`: whole, or not at all."""
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}"
    try:
        draft.touch(mode=0o600)
        try:
            yield draft
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            put_in_place(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StilltrueError(f"Cannot write {path}: {error.strerror}. Name another place.") from error


def refuse_if_emptier(path: Path, chunks: int) -> None:
    """A mistyped home, or `backup` typed for `restore` on a new machine, must not destroy the only copy."""
    if not chunks and path.exists() and path.stat().st_size:
        raise StilltrueError(f"This memory is empty, so {path} was left as it is. Check --home, or name a new file.")


def restore(path: Path, home: Path, passphrase: str, replace: bool) -> Saved:
    """The copy is made and checked before anything in the home is touched, and nothing there is deleted."""
    from filelock import FileLock

    try:
        if not (trailer := _trailer(path)):
            raise StilltrueError(
                f"{path} is not a whole backup. Use a file from `stilltrue backup`; `add` reads exports."
            )
        old_key, key = keys.unwrap(json.loads(trailer), passphrase, f"the backup {path}"), keys.new_key()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if not (replace or _is_empty(home)):
                raise StilltrueError(
                    f"{home} holds a memory already. Restore into another folder with --home, "
                    "or add --replace to move that memory aside."
                )
            draft = new_draft(home)
            try:
                counts, settings = _unpack(path, old_key, draft, key)
                aside = _move_aside(home)
                write_private(home / keys.KEY_FILE, key + "\n")
                if settings:
                    write_private(home / SETTINGS_FILE, settings)
                put_in_place(draft, home / DATABASE_FILE)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise StilltrueError(f"Cannot restore {path} into {home}: {error.strerror}. Mend that and retry.") from error
    except apsw.FullError as error:
        raise StilltrueError(f"There is no room in {home}. Free some space and retry.") from error
    except (apsw.Error, ValueError) as error:
        raise StilltrueError(f"{path} is damaged, and nothing was restored. Use another backup.") from error
    notes = ["Its key is in a file beside it. Run `stilltrue lock` to protect that."]
    notes += (
        [f"What was there is now in {aside}. `forget` does not reach it: delete it when you are sure."] if aside else []
    )
    return Saved(str(home), *counts, notes)


def _unpack(path: Path, old_key: str, draft: Path, key: str) -> tuple[tuple[int, int], str | None]:
    with closing(connect(path, old_key, apsw.SQLITE_OPEN_READONLY)) as source, closing(connect(draft, key)) as copy:
        schema.pending(source)
        _copy(source, copy)
        if copy.pragma("quick_check") != "ok":
            raise ValueError(path)
        settings = copy.execute("DELETE FROM meta WHERE name = 'settings' RETURNING value").get
        copy.execute("REPLACE INTO meta SELECT 'restored from', value FROM meta WHERE name = 'device'")
        # The original may live on, so the copy writes as another device.
        copy.execute("UPDATE meta SET value = randomblob(8) WHERE name = 'device'")
        copy.execute("DELETE FROM meta WHERE name LIKE 'recording %'")  # It must not start on another machine unasked.
        copy.pragma("journal_mode", "wal")
        return copy.execute(_COUNTS).get, settings


def _copy(source: apsw.Connection, target: apsw.Connection) -> None:
    """In one step, and so of one moment, while others go on writing."""
    with target.backup("main", source, "main") as copying:
        copying.step()


def _trailer(path: Path) -> bytes | None:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TRAILER, 0))
        end = file.read()
    return end.removesuffix(_MAGIC) if end.endswith(_MAGIC) else None


def _is_empty(home: Path) -> bool:
    """Any command makes an empty memory, and that need not stand in the way."""
    if not (home / DATABASE_FILE).exists():
        return True
    try:
        with closing(connect(home / DATABASE_FILE, keys.read(home, None))) as sql:
            sql.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            return not sql.execute("SELECT value FROM meta WHERE name = 'seq'").get
    except (StilltrueError, apsw.Error):
        return False


def _move_aside(home: Path) -> Path | None:
    """The database goes first and its key last, so that a kill never leaves it here beside another key."""
    files = [file for file in (*sorted(home.glob(DATABASE_FILE + "*")), home / keys.KEY_FILE) if file.exists()]
    if (home / DATABASE_FILE) in files and _is_empty(home):
        for file in files:
            file.unlink(missing_ok=True)
        return None
    if not files:
        return None
    aside = home / f"replaced-{secrets.token_hex(3)}"
    aside.mkdir(mode=0o700)
    if (home / SETTINGS_FILE).exists():
        shutil.copy(home / SETTINGS_FILE, aside)
    for file in files:
        file.replace(aside / file.name)
    return aside
