"""Tell files that were deleted from those in a folder that is only absent, as on a disk that is not mounted."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath

from stilltrue.documents import digest, sanitize_text
from stilltrue.sources.folders import walk_files
from stilltrue.sources.formats import is_supported_name

FolderIdentities = Mapping[str, list[int]]
"""The disk and the inode of each folder that has files. It goes by a digest of the path, which `forget` could miss."""

# A new folder may get the inode of the one that it replaces. So a folder that loses this many files at once, and all
# that it had, counts as absent too.
_MANY = 3


def folder_identities(
    root: Path, files: Iterable[Path], absent: Collection[Path], before: FolderIdentities
) -> FolderIdentities:
    """What is known of the other folders is kept for as long as one is absent."""
    found = dict(before) if absent else {}
    for folder in {
        root,
        *(above for path in {path.parent for path in files} for above in _ancestors_up_to(root, path)),
    }:
        if folder not in absent and (identity := _identity(folder)):
            found[_key(folder)] = identity
    return found


def find_absent_folders(root: Path, gone: list[Path], before: FolderIdentities) -> set[Path]:
    """The highest folders above these files that an empty one has replaced, or that were a disk of their own."""
    lost = Counter(folder for path in gone for folder in _ancestors_up_to(root, path.parent))
    found = set()
    for folder, count in lost.items():
        was, now, above = before.get(_key(folder)), _identity(folder), before.get(_key(folder.parent))
        was_a_disk = bool(was and above and was[0] != above[0])
        if (_is_empty(folder) and (now != was or count >= _MANY)) if now else was_a_disk:
            found.add(folder)
    return {folder for folder in found if found.isdisjoint(folder.parents)}


def format_warning(absent: list[Path]) -> str:
    others = f" and {len(absent) - 1} more" if absent[1:] else ""
    return sanitize_text(
        f"The folder {absent[0]}{others} looks absent, as if its disk were not connected. Its text is kept. "
        "Bring it back. If you emptied it yourself, delete it or put a note in it, and the text goes."
    )


def _ancestors_up_to(root: Path, folder: Path) -> Iterable[Path]:
    return takewhile(lambda one: one.is_relative_to(root), (folder, *folder.parents))


def _identity(folder: Path) -> list[int] | None:
    with suppress(OSError):
        found = folder.stat()
        return [found.st_dev, found.st_ino]
    return None


def _is_empty(folder: Path) -> bool:
    """A mount point may hold `lost+found`, and a system's own files."""
    return not any(
        is_supported_name(PurePosixPath(path.name)) and path.suffix
        for path in walk_files(folder, Path(), lambda _: None)
    )


def _key(folder: Path) -> str:
    return digest(os.fsencode(folder)).hex()[:12]
