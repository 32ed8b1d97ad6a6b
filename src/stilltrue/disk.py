"""Writes that outlast a crash or a power cut, and locks between processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_private_file(path: Path, content: str) -> None:
    """Replace a file whole or not at all, readable by its owner alone. The caller holds the home's lock."""
    draft = path.with_name(path.name + ".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    durable_rename(draft, path)


def durable_rename(draft: Path, path: Path) -> None:
    """Rename a file so that the new name survives a power cut."""
    draft.replace(path)
    fsync_folder(path.parent)


def fsync_folder(path: Path) -> None:
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def try_lock(path: Path, timeout: float, poll_interval: float = 0.05) -> Iterator[bool]:
    """Yield whether the lock was taken within `timeout` seconds. With -1, wait for it."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, timeout=timeout)
    try:
        with suppress(Timeout):
            lock.acquire(poll_interval=poll_interval)
        yield lock.is_locked
    finally:
        lock.release()


def is_file_missing(location: str) -> bool:
    """Whether a file is known to be gone. A file in an unreadable folder does not count."""
    try:
        os.lstat(location)
    except OSError as error:
        # A name that is not UTF-8 is stored with escapes, under which it cannot be found.
        is_missing = isinstance(error, FileNotFoundError | NotADirectoryError) and "\\x" not in location
        return is_missing and Path(location).is_absolute()
    return False
