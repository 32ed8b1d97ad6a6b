"""Store which scope each code project has, and find the transcripts in each scope."""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.documents import digest

if TYPE_CHECKING:  # Every command imports this module, and these are slow to load.
    from stilltrue.store.database import Transaction
    from stilltrue.store.delete import TextMatcher


class ProjectFolder(NamedTuple):
    """One folder of a project, with the project's scope. A clone, a worktree or a move adds another folder."""

    project: bytes
    """The id that all folders of one project share."""
    scope: str
    name: str
    folder: str
    is_repository: bool
    origin: bytes | None
    created: int | None
    is_chosen: bool
    """Whether the user chose the scope. That applies to this folder only, and other projects may share the scope."""
    time: int = 0
    number: int = 0


_COLUMNS = ", ".join(ProjectFolder._fields[:-1])
HASHED_PATH_PREFIX = "#"


def hash_folder_path(folder: str) -> str:
    """Return what is stored in place of a folder path that was erased."""
    return HASHED_PATH_PREFIX + digest(folder).hex()


def list_folders(tx: Transaction) -> list[ProjectFolder]:
    """Return the folders of every scope, oldest first, in the same order on every device."""
    return list(map(ProjectFolder._make, tx.rows(f"SELECT {_COLUMNS}, id FROM projects ORDER BY time, seq, gid")))


def add(tx: Transaction, project_folder: ProjectFolder) -> None:
    if project_folder.is_chosen:
        tx.rows("DELETE FROM projects WHERE is_chosen AND folder = ?", project_folder.folder)
    tx.rows(
        f"INSERT INTO projects (gid, device, seq, {_COLUMNS}) VALUES ({', '.join('?' * 12)})",
        *(secrets.token_bytes(16), *tx.next_device_seq(), *project_folder[:-2], tx.now),
    )


def reassign(tx: Transaction, project_folder: ProjectFolder) -> None:
    update = "UPDATE projects SET (project, scope) = (?, ?) WHERE id = ?"
    tx.rows(update, project_folder.project, project_folder.scope, project_folder.number)


def transcript_sources(tx: Transaction, scope: str, app: str) -> dict[int, str]:
    """Return the location of each local source that was put in `scope` because of the folder that it names.

    Such an import also leaves an empty source in the default scope. An import with an explicit scope does not.
    """
    query = (
        "SELECT id, location FROM sources s WHERE scope = ? AND NOT elsewhere AND location != '' "
        "AND (SELECT app FROM origins o JOIN chunks c ON c.document = o.document WHERE source = s.id LIMIT 1) = ? "
        "AND EXISTS (SELECT 1 FROM sources WHERE (location, version) = (s.location, s.version) "
        "AND scope != s.scope) ORDER BY id"
    )
    return dict(tx.rows(query, scope, app))


def erase(tx: Transaction, matches: TextMatcher) -> None:
    """Erase matching folder paths. A scope that has chunks keeps a hash, so that no other project can take it."""
    query = "SELECT id, scope, folder FROM projects WHERE ?1 IS NULL OR scope = ?1"
    for number, scope, folder in tx.rows(query, tx.confined_to):
        if folder.startswith(HASHED_PATH_PREFIX) or not matches(folder):
            continue
        if tx.value("SELECT 1 FROM chunks WHERE scope = ? LIMIT 1", scope):
            tx.rows("UPDATE projects SET folder = ? WHERE id = ?", hash_folder_path(folder), number)
        else:
            tx.rows("DELETE FROM projects WHERE id = ?", number)
