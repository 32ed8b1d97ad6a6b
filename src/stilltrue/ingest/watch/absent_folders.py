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
"""The disk and the inode of each folder that has files. Paths are hashed, so `forget` need not find them."""

# A new folder may get the inode of the one that it replaces. So a folder that loses this many files at once, and all
# that it had, counts as absent too.
_MIN_FILES_LOST = 3


def folder_identities(
    root: Path, files: Iterable[Path], absent: Collection[Path], before: FolderIdentities
) -> FolderIdentities:
    """Return each folder's identity. While any folder is absent, the earlier identities are kept too."""
    found = dict(before) if absent else {}
    for folder in {
        root,
        *(above for path in {path.parent for path in files} for above in _ancestors_up_to(root, path)),
    }:
        if folder not in absent and (identity := _identity(folder)):
            found[_key(folder)] = identity
    return found


def find_absent_folders(root: Path, missing: list[Path], before: FolderIdentities) -> set[Path]:
    """Return the topmost folders of the missing files that were replaced by an empty one, or were a mount point."""
    lost = Counter(folder for path in missing for folder in _ancestors_up_to(root, path.parent))
    found = set()
    for folder, count in lost.items():
        was, now, above = before.get(_key(folder)), _identity(folder), before.get(_key(folder.parent))
        was_a_disk = bool(was and above and was[0] != above[0])
        if (_is_empty(folder) and (now != was or count >= _MIN_FILES_LOST)) if now else was_a_disk:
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
    """Count only readable documents, since an empty mount point may hold `lost+found` and system files."""
    return not any(
        is_supported_name(PurePosixPath(path.name)) and path.suffix
        for path in walk_files(folder, Path(), lambda _: None)
    )


def _key(folder: Path) -> str:
    return digest(os.fsencode(folder)).hex()[:12]
