"""Where an export is written."""

import io
import os
from pathlib import Path
from typing import TextIO

from stilltrue.errors import UsageError
from stilltrue.intake import exports
from stilltrue.results.upkeep import Saved
from stilltrue.store.backups import refuse_if_emptier, replacing
from stilltrue.store.database import Database

_PLAIN = "An export is not encrypted, and `forget` does not reach it."


def export(database: Database, to: Path | TextIO) -> Saved:
    if not isinstance(to, Path):
        if not hasattr(to, "write") or isinstance(to, io.RawIOBase | io.BufferedIOBase):
            raise UsageError("Give a path, or a file that is open for writing text.")
        return exports.export(database, to)
    if to.exists() and not _is_export(to):
        raise UsageError(f"{to} exists, and is not an export. Name a new file.")
    with replacing(to) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        saved = exports.export(database, file)
        refuse_if_emptier(to, saved.chunks)
    return Saved(str(to), saved.chunks, saved.observations, [_PLAIN])


def _is_export(path: Path) -> bool:
    start = f'{{"{exports.MARK}"'.encode()
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(start)) in (start, b"")
