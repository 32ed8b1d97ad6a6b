"""Write an export to a file, without overwriting another kind of file or another memory's export."""

import io
import json
import os
from collections import Counter
from pathlib import Path
from typing import TextIO

from stilltrue.errors import OtherMemoryFileError, UsageError
from stilltrue.ingest import exports
from stilltrue.results.upkeep import BackupOrExportReport
from stilltrue.store.database import Database, Transaction
from stilltrue.store.database_file import identity
from stilltrue.store.database_file.atomic_files import atomic_write
from stilltrue.store.database_file.backups import (
    FROM_ANOTHER_STATE,
    has_reached,
    refuse_overwrite_if_memory_empty,
    state_of,
)

_UNENCRYPTED_NOTE = "An export is not encrypted, and `forget` does not reach it."
_MEMORY_ID_FIELD, _STATE_FIELD = "memory", "state"


class _LabelledExportFile(io.TextIOWrapper):
    """Adds the memory's id and state to the first line. Readers ignore an unknown field, but not an unknown line."""

    def __init__(self, path: Path, fields: dict[str, object]) -> None:
        super().__init__(path.open("wb"), encoding="utf-8", newline="\n")
        self._fields = fields

    def write(self, line: str) -> int:
        if self._fields:
            line, self._fields = json.dumps(json.loads(line) | self._fields, ensure_ascii=False) + "\n", {}
        return super().write(line)


def export(database: Database, to: Path | TextIO, replace: bool = False) -> BackupOrExportReport:
    """Export to a path or an open text file. `replace` allows overwriting another memory's export."""
    if not isinstance(to, Path):
        if not hasattr(to, "write") or isinstance(to, io.RawIOBase | io.BufferedIOBase):
            raise UsageError("Give a path, or a file that is open for writing text.")
        return exports.export(database, to)
    if to.exists() and not _is_export(to):
        raise UsageError(f"{to} exists, and is not an export. Name a new file.")
    refuse_overwrite_if_memory_empty(database, to)
    with database.read() as tx:
        memory_id = identity.memory_id(tx.sql, tx.confined_to)
        if to.exists() and not replace:
            _refuse_if_foreign(tx, to, memory_id)
        fields: dict[str, object] = {_MEMORY_ID_FIELD: memory_id, _STATE_FIELD: state_of(tx.sql)}
    with atomic_write(to) as draft, _LabelledExportFile(draft, fields) as file:
        saved = exports.export(database, file)
    return BackupOrExportReport(str(to), saved.chunks, saved.observations, [_UNENCRYPTED_NOTE])


def _is_export(path: Path) -> bool:
    start = f'{{"{exports.RECORD_TYPE_KEY}"'.encode()
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(start)) in (start, b"")


def _refuse_if_foreign(tx: Transaction, path: Path, memory_id: str) -> None:
    """Raise if the export at `path` may hold data that this memory lacks.

    A file with another memory's id, or from a later state, passes if this memory has all of its rows, as after `add`.
    A file with no id (from 0.1.0, or from standard output) passes if this memory has most rows of each kind.
    """
    file_id, total, missing = None, Counter[str](), Counter[str]()
    with path.open("rb") as file:
        for line in file:
            try:
                row = dict(json.loads(line))
                file_id = file_id or row.get(_MEMORY_ID_FIELD)
                if row.get(_MEMORY_ID_FIELD) == memory_id and has_reached(tx.sql, row.get(_STATE_FIELD)):
                    return
                if (kind := row[exports.RECORD_TYPE_KEY]) in identity.ROW_KINDS:
                    total[kind] += 1
                    missing[kind] += not identity.has_row(tx.sql, kind, bytes.fromhex(row["id"]), tx.confined_to)
            except (ValueError, TypeError, KeyError):
                continue  # Such as the last line of an export that was cut short.
    if any(missing[kind] if file_id else missing[kind] * 2 >= total[kind] for kind in total):
        why = FROM_ANOTHER_STATE if file_id == memory_id else "seems to be the export of another memory or scope."
        raise OtherMemoryFileError(f"{path} {why}")
