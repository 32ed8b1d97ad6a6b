"""Where an export is written."""

import os
import secrets
from pathlib import Path
from typing import TextIO

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.intake import exports
from stilltrue.results import Saved
from stilltrue.settings import put_in_place
from stilltrue.store.database import Database

_PLAIN = "An export is not encrypted, and `forget` does not reach it."


def export(database: Database, to: str | os.PathLike[str] | TextIO) -> Saved:
    if not isinstance(to, str | os.PathLike):
        return exports.export(database, to)
    path = Path(to).expanduser()
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}"
    try:
        if path.exists() and not _is_export(path):
            raise UsageError(f"{path} exists, and is not an export. Name a new file.")
        draft.touch(mode=0o600)
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            saved = exports.export(database, file)
            file.flush()
            os.fsync(file.fileno())
        put_in_place(draft, path)
    except OSError as error:
        raise StilltrueError(f"Cannot write {path}: {error.strerror}. Name another place.") from error
    finally:
        if draft.exists():
            draft.unlink()
    return Saved(str(path), saved.chunks, saved.observations, [_PLAIN])


def _is_export(path: Path) -> bool:
    start = f'{{"{exports.MARK}"'.encode()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) in (start, b"")
