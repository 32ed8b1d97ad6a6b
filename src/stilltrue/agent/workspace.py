"""The workspace: the only folder that a task may touch."""

import glob
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.results.tasks import PermissionRule
from stilltrue.sources.folders import may_contain_keys
from stilltrue.tools import permissions
from stilltrue.tools.contract import BlockedError

MAX_FILE_BYTES = 5 * 2**20
_NOT_ENTERED = (".git", "node_modules", ".venv", "__pycache__")


def resolve_root(folder: str | os.PathLike[str], home: Path) -> Path:
    try:
        root = Path(folder).expanduser().resolve()
        is_folder = bool(os.fspath(folder)) and root.is_dir()
    except (OSError, ValueError, RuntimeError):
        is_folder = False
    if not is_folder:
        raise UsageError(f"The workspace {str(folder)[:200]!r} is no folder. Make it, or name another.")
    if root.is_relative_to(home):
        raise UsageError("The workspace cannot be stilltrue's own home, or lie in it. Name another folder.")
    if ".git" in root.parts:
        raise UsageError("The workspace cannot lie in .git. Name another folder.")
    if Path.home().resolve().is_relative_to(root):
        raise UsageError(
            f"The model could read all of {root} unasked, your keys too. Name a folder in it as the workspace."
        )
    return root


@contextmanager
def workspace_lock(home: Path, stop: threading.Event) -> Iterator[None]:
    """Serialise commands and file tools across processes, so that no link is swapped between a check and a write."""
    lock = FileLock(home / "workspace.lock")
    while not lock.is_locked:
        if stop.is_set():
            raise StilltrueError("The task was stopped.")
        with suppress(Timeout):
            lock.acquire(timeout=0.2, poll_interval=0.005)
    try:
        yield
    finally:
        lock.release()


class Workspace:
    def __init__(self, root: Path, home: Path, stop: threading.Event, rules: list[PermissionRule]) -> None:
        self.root, self.home, self.stop = root, home, stop
        self._rules = rules
        guards = list(filter(permissions.is_path_restriction, rules))
        self.through_links = list(self._through_links(guards))
        """Rules for the targets of restricted symlinks, since forbidding a link forbids its target."""
        self._hiding = [rule for rule in (*guards, *self.through_links) if rule.tool == "read_file"]
        self.has_hidden = bool(self._hiding)
        self.is_unreadable = permissions.evaluate_rules(rules, (), "read_file", "read", "") == "deny"

    def is_hidden(self, name: str) -> bool:
        """Return whether the user's rules forbid reading the path without asking."""
        return any(permissions.rule_matches(rule, "read_file", name) for rule in self._hiding)

    def is_protected_key_file(self, path: Path) -> bool:
        """Return whether the path is a file of keys, such as .env, that no rule allows by name."""
        if not (path.is_relative_to(self.root) and (may_contain_keys(path) or path in self._linked_key_files)):
            return False
        names = [self.relative_name(other) for other in (path, *self._linked_key_files.get(path, ()))]
        is_allowed = any(permissions.allows_key_file(rule, name) for rule in self._rules for name in names)
        return path.is_file() and not is_allowed

    @cached_property
    def _linked_key_files(self) -> dict[Path, list[Path]]:
        """The targets of symlinks named like .env, each with its links."""
        found: dict[Path, list[Path]] = {}
        for link in (path for path in self.walk(self.root) if may_contain_keys(path) and path.is_symlink()):
            found.setdefault(Path(os.path.realpath(link)), []).append(link)
        return found

    @contextmanager
    def lock(self) -> Iterator[None]:
        try:
            with workspace_lock(self.home, self.stop):
                yield
        except OSError as error:
            raise StilltrueError(f"{error.strerror or error}.") from error

    def resolve_path(self, name: str, *, is_written: bool = False) -> Path:
        """Resolve every symlink in a path, and raise if the result is not allowed."""
        try:
            path = Path(os.path.realpath(self.root / name))
            str(path).encode()
        except ValueError:
            raise StilltrueError("That is not a path.") from None
        if name.partition("/")[0] == "~" or not path.is_relative_to(self.root):
            raise BlockedError("That path leads outside the workspace.")
        if any(self._is_home(other) for other in (path, *path.parents)):
            raise BlockedError("That path leads into stilltrue's own home.")
        if is_written and name.endswith("/"):
            raise StilltrueError("That names a folder. Write a file in it, and it is made.")
        if is_written and ".git" in map(str.casefold, path.relative_to(self.root).parts):
            raise BlockedError("Nothing in .git is written, since git would later run it outside the sandbox.")
        return path

    def relative_name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def walk(self, folder: Path, *, wholly: bool = False) -> Iterator[Path]:
        """Yield files and folders breadth first, without following symlinks."""
        waiting = [folder]
        while waiting and not self.stop.is_set():
            deeper = []
            for parent in waiting:
                with suppress(OSError):
                    for path in sorted(parent.iterdir()):
                        is_folder = not path.is_symlink() and path.is_dir()
                        if not (is_folder and self._is_home(path)):
                            yield path
                            if is_folder and (wholly or path.name not in _NOT_ENTERED):
                                deeper.append(path)
            waiting = deeper

    def _through_links(self, guards: list[PermissionRule]) -> Iterator[PermissionRule]:
        if not guards:
            return
        for link in filter(Path.is_symlink, self.walk(self.root)):
            if (target := Path(os.path.realpath(link))).is_relative_to(self.root) and target != self.root:
                named = (rule for rule in guards if permissions.rule_matches(rule, rule.tool, self.relative_name(link)))
                yield from (replace(rule, pattern=glob.escape(self.relative_name(target))) for rule in named)

    def _is_home(self, path: Path) -> bool:
        """Compare with stilltrue's home by identity, since a disk may ignore the case of a name."""
        try:
            return path.samefile(self.home)
        except OSError:
            return False


def read_bytes(path: Path) -> bytes | None:
    """Return a regular file's content, or `None` if it does not exist."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(found.st_mode):
        raise StilltrueError("That is a folder." if stat.S_ISDIR(found.st_mode) else "That is not an ordinary file.")
    if found.st_size > MAX_FILE_BYTES:
        raise StilltrueError(f"That file is over {MAX_FILE_BYTES // 2**20} MB. Use the shell on it.")
    return path.read_bytes()


def write_atomically(path: Path, data: bytes, *, is_private: bool = False) -> None:
    """Write a file whole or not at all. A new file replaces it, so a hard link keeps the old content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.new")
    try:
        with draft.open("xb") as file:
            if path.exists() or is_private:
                draft.chmod(stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
