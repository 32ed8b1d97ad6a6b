"""The tools that list, search, read, write and edit the workspace's files."""

import difflib
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent.workspace import MAX_FILE_BYTES, Workspace, read_bytes, write_atomically
from stilltrue.errors import StilltrueError
from stilltrue.sources.inputs import detect_encoding
from stilltrue.text.formatting import format_count
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER
from stilltrue.tools.contract import MAX_RESULT_CHARACTERS, BlockedError, PlannedAction, Tool, ToolResult

_MAX_LISTED, _MAX_MATCHES, _MAX_SEARCHED = 150, 40, 20_000
_LONGEST_MATCH = 140
# Diffing takes more than linear time, so a larger change is shown as all lines removed and all lines added.
_MAX_COMPARED = 3000
_MASKED = f"{SECRET_PLACEHOLDER} stands for a secret that the file must keep. Use edit_file on the text around it."

RecordFileChange = Callable[[Path, bytes | None, bytes], None]
"""Stores a file's old content and the content about to be written."""


class ListFilesArguments(BaseModel):
    """List the files in the workspace, or in one of its folders."""

    path: str = Field(".", max_length=1000)


class SearchFilesArguments(ListFilesArguments):
    """Find the lines that have a text, in any case."""

    query: str = Field(max_length=1000)
    names: str = Field("*", description="such as *.py", max_length=200)


class ReadFileArguments(BaseModel):
    """Read a text file."""

    path: str = Field(max_length=1000)
    start: int = Field(0, ge=0, description="the character to go on from")


class WriteFileArguments(BaseModel):
    """Create a file, or replace all that it holds."""

    path: str = Field(min_length=1, max_length=1000)
    content: str = Field(max_length=MAX_FILE_BYTES // 4)


class EditFileArguments(BaseModel):
    """Replace one piece of a file."""

    path: str = Field(min_length=1, max_length=1000)
    old: str = Field(min_length=1, description="exact text that the file has once")
    new: str = Field(max_length=MAX_FILE_BYTES // 4)


class FileTools:
    def __init__(self, workspace: Workspace, record_change: RecordFileChange, mask: Callable[[str], str]) -> None:
        """`mask` hides the secrets that the model may not see."""
        self._workspace, self._record_change, self._mask = workspace, record_change, mask
        self._writers: dict[Path, str | None] = {}
        self._lock = threading.Lock()

    def tools(self, part: str | None) -> list[Tool[Any]]:
        def search(arguments: SearchFilesArguments) -> PlannedAction:
            return self._plan_read(arguments.path, lambda folder: self._search(folder, arguments))

        def read(arguments: ReadFileArguments) -> PlannedAction:
            return self._plan_read(arguments.path, lambda path: self._read(path, arguments.start))

        def write(arguments: WriteFileArguments) -> PlannedAction:
            return self._plan_write(arguments.path, part, lambda old: self._replace(old, arguments))

        def edit(arguments: EditFileArguments) -> PlannedAction:
            return self._plan_write(arguments.path, part, lambda old: self._edit(old, arguments))

        return [
            Tool("list_files", ListFilesArguments, lambda arguments: self._plan_read(arguments.path, self._list)),
            Tool("search_files", SearchFilesArguments, search),
            Tool("read_file", ReadFileArguments, read),
            Tool("write_file", WriteFileArguments, write, "write"),
            Tool("edit_file", EditFileArguments, edit, "write"),
        ]

    def release_write_locks(self, part: str) -> None:
        """Release a subtask's files. A subtask that has written a file is its only writer until it ends."""
        with self._lock:
            self._writers = {path: writer for path, writer in self._writers.items() if writer != part}

    def plan_change(
        self, locate: Callable[[], Path], part: str | None, make: Callable[[bytes | None], bytes]
    ) -> PlannedAction:
        """Plan a write with its diff. The action writes exactly what the diff shows, or nothing."""
        with self._workspace.lock():
            path = locate()
            name = self._workspace.relative_name(path) if path.is_relative_to(self._workspace.root) else str(path)
            # Whether a piece of text is in a hidden file must not show in an error.
            if self._workspace.is_hidden(name):
                raise BlockedError("The user's rules keep that file from being read, and so from being changed.")
            if self._workspace.is_protected_key_file(path):
                raise BlockedError(f"It is a file of keys. The user can allow it with --allow read_file:{name}.")
            new = make(old := read_bytes(path))

        def write() -> ToolResult:
            with self._workspace.lock(), self._lock:
                if locate() != path or read_bytes(path) != old:
                    raise StilltrueError("The file has changed meanwhile, so it was not written. Read it again.")
                if (writer := self._writers.setdefault(path, part)) != part:
                    raise StilltrueError(f"Part {writer} is writing that file. Use another, and say so in your reply.")
                self._record_change(path, old, new)
                write_atomically(path, new)
            return ToolResult(f"{'Created' if old is None else 'Changed'} {name}: {format_count(len(new), 'byte')}.")

        return PlannedAction(name, write, "\n".join(_diff(name, old, new)))

    def _plan_write(self, name: str, part: str | None, make: Callable[[bytes | None], bytes]) -> PlannedAction:
        return self.plan_change(lambda: self._workspace.resolve_path(name, is_written=True), part, make)

    def _edit(self, old: bytes | None, arguments: EditFileArguments) -> bytes:
        if self._workspace.is_unreadable:
            raise BlockedError("The user's rules deny reading files, and an edit must read one.")
        if SECRET_PLACEHOLDER in arguments.old and _bytes(arguments.old) not in (old or b""):
            raise StilltrueError(_MASKED)
        return _apply_edit(old, arguments)

    def _replace(self, old: bytes | None, arguments: WriteFileArguments) -> bytes:
        """Return a file's new content, refusing a rewrite that would replace a secret with its placeholder."""
        text = old.decode(detect_encoding(old), "replace") if old and SECRET_PLACEHOLDER in arguments.content else ""
        if arguments.content.count(SECRET_PLACEHOLDER) > text.count(SECRET_PLACEHOLDER) and self._mask(text) != text:
            raise StilltrueError(_MASKED)
        return _bytes(arguments.content)

    def _read(self, path: Path, start: int) -> str:
        return paginate(self._mask(_text(read_bytes(path) or b"")), start) or "(There is no text there.)"

    def _plan_read(self, name: str, read: Callable[[Path], str]) -> PlannedAction:
        path = self._workspace.resolve_path(name)

        def do() -> ToolResult:
            with self._workspace.lock():
                if self._workspace.resolve_path(name) != path:
                    raise StilltrueError("That path has changed meanwhile. Try again.")
                if not path.exists():
                    raise StilltrueError("There is no such file or folder. list_files shows what there is.")
                return ToolResult(read(path))

        reads_keys = self._workspace.is_protected_key_file(path)
        detail = "It looks like a file of keys." if reads_keys else ""
        return PlannedAction(self._workspace.relative_name(path), do, detail, reads_keys)

    def _visible_paths(self, folder: Path) -> Iterator[Path]:
        paths = self._workspace.walk(folder) if folder.is_dir() else [folder]
        return (path for path in paths if not self._workspace.is_hidden(self._workspace.relative_name(path)))

    def _list(self, folder: Path) -> str:
        found = list(islice(self._visible_paths(folder), _MAX_LISTED + 1))
        lines = sorted(
            self._workspace.relative_name(path) + (" (a link)" if path.is_symlink() else "/" if path.is_dir() else "")
            for path in found[:_MAX_LISTED]
        )
        if len(found) > _MAX_LISTED:
            lines.append("(There are more. List one folder.)")
        return "\n".join(lines) or "It is empty."

    def _search(self, folder: Path, arguments: SearchFilesArguments) -> str:
        paths = (path for path in self._visible_paths(folder) if fnmatch(path.name, arguments.names))
        skipped = []

        def matches(path: Path) -> Iterator[str]:
            if path != folder and self._workspace.is_protected_key_file(path):
                skipped.append(self._workspace.relative_name(path))
            else:
                yield from self._matches(path, arguments.query.casefold())

        found = (line for path in islice(paths, _MAX_SEARCHED) for line in matches(path))
        lines = list(islice(found, _MAX_MATCHES)) or ["Nothing was found."]
        if next(found, None) or next(paths, None):
            lines.append("(There may be more. Narrow the search.)")
        if skipped:
            lines.append(f"(Files of keys were not searched: {', '.join(skipped[:5])}{', …' if skipped[5:] else ''}.)")
        return "\n".join(lines)

    def _matches(self, path: Path, wanted: str) -> Iterator[str]:
        with suppress(StilltrueError, OSError):  # A folder, a link, or no text.
            text = _text(read_bytes(path) or b"")
            if wanted not in text.casefold():
                return
            for number, line in enumerate(self._mask(text).splitlines(), 1):
                if (at := line.casefold().find(wanted)) >= 0:
                    excerpt = line[max(at - _LONGEST_MATCH // 3, 0) :][:_LONGEST_MATCH].strip()
                    yield f"{self._workspace.relative_name(path)}:{number}: {excerpt}"


def paginate(text: str, start: int) -> str:
    end = start + MAX_RESULT_CHARACTERS - 100
    cut = f"\n(Cut here, of {len(text):,} characters. Go on with start={end}.)" if len(text) > end else ""
    return text[start:end] + cut


def _text(data: bytes) -> str:
    text = data.decode(detect_encoding(data), "replace")
    if "\0" in text:
        raise StilltrueError("That file is not text.")
    return text


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _apply_edit(data: bytes | None, arguments: EditFileArguments) -> bytes:
    """Apply an edit to the raw bytes, so that the rest of the file stays exactly as it is."""
    if data is None:
        raise StilltrueError("There is no such file. write_file makes one.")
    old, new = _bytes(arguments.old), _bytes(arguments.new)
    if b"\0" in data or data.decode(errors="ignore").encode() != data:
        raise StilltrueError("That file is not UTF-8, and an edit would damage it. Convert it first.")
    if b"\r\n" in data and (old not in data or data.count(b"\n") == data.count(b"\r\n")):
        old, new = (part.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for part in (old, new))
    if (count := data.count(old)) != 1:
        fix = "Give more of the text around it." if count else "Read the file, and copy the text exactly."
        raise StilltrueError(f"The file has that text {format_count(count, 'time')}. {fix}")
    return data.replace(old, new)


def _diff(name: str, old: bytes | None, new: bytes) -> Iterator[str]:
    """Yield a diff. Carriage returns are hidden only if both versions use them, and invalid bytes are escaped."""
    ending = "\r\n" if all(data.count(b"\n") == data.count(b"\r\n") for data in (old or b"", new)) else "\n"
    before, after = (data.decode(errors="backslashreplace").split(ending) if data else [] for data in (old, new))
    if all(lines[-1:] in ([], [""]) for lines in (before, after)):
        before, after = before[:-1], after[:-1]
    if len(set(before) ^ set(after)) + abs(len(before) - len(after)) > _MAX_COMPARED:
        return iter([f"--- {name}", f"+++ {name}", *(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    return difflib.unified_diff(before, after, "(no file)" if old is None else name, name, lineterm="")
