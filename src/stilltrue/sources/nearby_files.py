"""Find the files that lie near an input, in its folder or its ZIP. Some exports spread their data over several."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path, PurePath
from typing import TextIO

from stilltrue.sources.inputs import SourceInput, ZipMember


@dataclass(frozen=True)
class NearbyFile:
    """Equal for the same unchanged file, so what is read from it can be cached."""

    file: Path | ZipMember
    size: int
    changed: int = 0

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        stream = self.file.open("rb") if isinstance(self.file, Path) else self.file.open()
        with TextIOWrapper(stream, "utf-8-sig", "replace", newline="") as text:
            yield text


def input_path(source: SourceInput) -> PurePath | None:
    """Return the input's path in its ZIP or on the disk. An upload, a URL and a stream have none."""
    return source.zip_path or source.path


def find_file(source: SourceInput, path: PurePath) -> NearbyFile | None:
    if source.zip_path:
        member = source.zip_folders.get(path.parent, {}).get(path.name)
        return NearbyFile(member, member.size) if member else None
    if not (file := Path(path)).is_file():
        return None
    stat = file.stat()
    return NearbyFile(file, stat.st_size, stat.st_mtime_ns)


def names_in(source: SourceInput, folder: PurePath) -> list[str]:
    if source.zip_path:
        return list(source.zip_folders.get(folder, ()))
    return [path.name for path in Path(folder).iterdir()]
