"""A folder as a remote.

This does not use obstore's local store, which neither flushes a file to disk nor removes the draft of a killed write.
Erased text would stay in that draft.
"""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stilltrue.disk import fsync_folder
from stilltrue.errors import StilltrueError
from stilltrue.sync.batches import MAX_BATCH_BYTES
from stilltrue.sync.remotes.protocol import RequestLogger


class FolderRemote:
    def __init__(self, root: Path, log: RequestLogger) -> None:
        self._root, self._log = root, log

    def get(self, name: str) -> bytes | None:
        with self._translate_errors():
            try:
                with (self._root / name).open("rb") as file:
                    return file.read(min(os.fstat(file.fileno()).st_size, MAX_BATCH_BYTES))
            except (FileNotFoundError, IsADirectoryError):
                return None

    def put(self, name: str, data: bytes, *, replace: bool) -> bool:
        self._log(str(self._root))
        path = self._root / name
        draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
        with self._translate_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                was_stored = bool(draft.replace(path)) if replace else _link_if_absent(draft, path)
            except FileNotFoundError:  # Another writer of this name has finished and removed the draft.
                return replace and self.put(name, data, replace=True)
            finally:
                draft.unlink(missing_ok=True)
            for leftover in self._names(path.parent, is_folder=False):
                if leftover.startswith(f".{path.name}.") and leftover.endswith(".tmp"):
                    path.with_name(leftover).unlink(missing_ok=True)
            fsync_folder(path.parent)
            return was_stored

    def folders(self, under: str) -> list[str]:
        return self._names(self._root / under, is_folder=True)

    def files(self, under: str, after: str = "") -> list[str]:
        names = self._names(self._root / under, is_folder=False)
        return [name for name in names if not name.startswith(".") and (name > after or len(name) > len(after))]

    def close(self) -> None:
        pass

    def _names(self, folder: Path, *, is_folder: bool) -> list[str]:
        with self._translate_errors():
            try:
                with os.scandir(folder) as entries:
                    return sorted(entry.name for entry in entries if (entry.is_dir() if is_folder else entry.is_file()))
            except FileNotFoundError:
                return []

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StilltrueError(
                f"Cannot use the folder {self._root}: {error.strerror}. Mend that and retry."
            ) from error


def _link_if_absent(draft: Path, path: Path) -> bool:
    try:
        path.hardlink_to(draft)
    except FileExistsError:
        return False
    except OSError as error:
        # A USB stick or network drive may not support hard links.
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL):
            raise
        return not path.exists() and bool(draft.replace(path))
    return True
