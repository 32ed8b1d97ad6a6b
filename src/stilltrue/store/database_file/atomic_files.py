"""Write a file outside the home atomically, so that a killed process leaves no hidden partial copy."""

import os
import re
import secrets
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stilltrue.disk import durable_rename
from stilltrue.errors import StilltrueError

_SUFFIX = ".stilltrue-partial"
_DRAFT = re.compile(rf"(.*)\.[0-9a-f]{{8}}{re.escape(_SUFFIX)}(-journal|-wal|-shm)?", re.DOTALL)
_DRAFT_OF_0_1_0 = re.compile(r"\.(.*)\.[0-9a-f]{8}(-journal|-wal|-shm)?", re.DOTALL)
_START_OF_EXPORT = b'{"stilltrue": "'
# Another file's draft may belong to a running process, which would have written to it within this time.
_ABANDONED_SECONDS = 600
# In characters. With four bytes to each, the draft's name stays under the usual limit of 255 bytes.
_MAX_STEM_LENGTH = 50
_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def atomic_write(path: Path, *, needs_name: bool = False) -> Iterator[Path]:
    """Yield a private file to write, which then replaces `path` completely or not at all.

    On Linux the file has no name until it is complete, so even SIGKILL leaves nothing. Elsewhere, and with `needs_name`
    (SQLite needs a name), it is a visible file, which SIGTERM or the next write removes.
    """
    draft = path.parent / f"{path.name[:_MAX_STEM_LENGTH]}.{secrets.token_hex(4)}{_SUFFIX}"
    try:
        _clear_leftovers(path)
        with ExitStack() as cleanup:
            cleanup.enter_context(_remove_on_exit(draft))
            unnamed = None if needs_name else _open_unnamed(path.parent)
            file = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600) if unnamed is None else unnamed
            try:
                yield draft if unnamed is None else _OPEN_FILES / str(file)
                os.fsync(file)
                if unnamed is not None:
                    # Python follows the symlink only when it is given a folder's descriptor.
                    cleanup.callback(os.close, open_files := os.open(_OPEN_FILES, os.O_RDONLY))
                    os.link(str(file), draft, src_dir_fd=open_files)
                elif not os.path.samestat(os.fstat(file), draft.stat()):
                    raise StilltrueError(f"Another process is writing {path}. Let it finish, and retry.")
            finally:
                os.close(file)
            durable_rename(draft, path)
    except OSError as error:
        raise StilltrueError(f"Cannot write {path}: {error.strerror}. Name another place.") from error


def _open_unnamed(folder: Path) -> int | None:
    """Open an unnamed file, or return `None` if the operating system or file system does not support that."""
    if (flag := getattr(os, "O_TMPFILE", None)) is None or not _OPEN_FILES.is_dir():
        return None
    try:
        return os.open(folder, flag | os.O_WRONLY, 0o600)
    except OSError:
        return None


@contextmanager
def _remove_on_exit(draft: Path) -> Iterator[None]:
    """Delete the draft on leaving the block, and also on a fatal signal, which would skip every `finally`."""

    def remove() -> None:
        for ending in ("", "-journal", "-wal", "-shm"):
            with suppress(OSError):
                draft.with_name(draft.name + ending).unlink()

    def remove_and_end(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        remove()
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _clear_leftovers(path: Path) -> None:
    with suppress(PermissionError):  # A folder may be writable and not readable.
        for file in path.parent.iterdir():
            with suppress(OSError):
                if _is_leftover(file, path.name):
                    file.unlink()


def _is_leftover(file: Path, target: str) -> bool:
    if match := _DRAFT.fullmatch(file.name):
        return match[1] == target[:_MAX_STEM_LENGTH] or time.time() - file.stat().st_mtime > _ABANDONED_SECONDS
    if not ((match := _DRAFT_OF_0_1_0.fullmatch(file.name)) and file.is_file()):
        return False
    with file.open("rb") as opened:
        return match[1] == target or opened.read(len(_START_OF_EXPORT)) == _START_OF_EXPORT
