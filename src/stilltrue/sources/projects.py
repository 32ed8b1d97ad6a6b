"""Validate scope names, and identify the code project that a folder belongs to."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from stilltrue.documents import DEFAULT_SCOPE, digest, sanitize_text
from stilltrue.errors import UsageError
from stilltrue.store.projects import HASHED_PATH_PREFIX, hash_folder_path

SCOPE_NAME_FILE = "stilltrue-scope"
"""A file in a repository's git folder that names its scope. Cloning does not copy it."""

_WORKTREE = re.compile(r"[\\/]\.(?:git|claude)[\\/]worktrees[\\/].*", re.DOTALL)
_ORIGIN = re.compile(r'^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*(.*\S)', re.MULTILINE)
_SCHEME_AND_LOGIN = re.compile(r"^(?:[a-z+]+://)?(?:[^/@]*@)?")
# Separates a flattened path from the project's name. No real path has it.
_FLAT_NAME = "://"


class Project(NamedTuple):
    name: str
    """The name of the project's scope, unless another project has taken that name."""
    folder: str
    """As `normalize_folder` returns it. For a repository, the folder of its main checkout."""
    is_repository: bool = False
    origin: bytes | None = None
    created: int | None = None
    worktree: str | None = None
    configured_scope: str | None = None
    """The scope that the repository's `SCOPE_NAME_FILE` names."""


class GitRepository(NamedTuple):
    git: Path
    """The git folder that all its worktrees share."""
    checkout: Path

    @property
    def folder(self) -> Path:
        return self.git.parent if self.git.name.startswith(".") else self.git

    def configured_scope_name(self) -> str:
        return _read_text(self.git / SCOPE_NAME_FILE).partition("\n")[0]

    def origin_digest(self) -> bytes | None:
        """Hash the address that the repository was cloned from, the same for SSH and HTTPS."""
        found = _ORIGIN.search(_read_text(self.git / "config"))
        address = _SCHEME_AND_LOGIN.sub("", found[1].casefold()) if found else ""
        return digest(address.replace(":", "/").rstrip("/").removesuffix(".git")) if address else None

    def creation_time(self) -> int | None:
        """Return the time of a file that git writes only once. It identifies a repository that was moved."""
        try:
            return (self.git / "description").stat().st_mtime_ns
        except OSError:
            return None


def validate_scope(name: str | None) -> str | None:
    """Normalize a scope's name. `None` stands for all scopes."""
    if name is None:
        return None
    scope = str(name).strip().casefold()
    if not re.fullmatch(r"\w[\w .:/@+-]{0,199}", scope):
        raise UsageError(f"{name!r} cannot name a scope. Use letters, digits and hyphens, as in `web-shop`.")
    return None if scope == "all" else scope


def identify_project(folder: str) -> Project:
    """Identify the repository that the folder is in, or else the folder itself, which need not exist."""
    folder = folder[:4096]
    if not (repository := find_repository(folder)):
        path = normalize_folder(_WORKTREE.sub("", folder))
        name = path.rpartition(_FLAT_NAME)[2] if _FLAT_NAME in path else PureWindowsPath(path).name
        return Project(_as_scope(Path.home().name if path == "~" else name), path)
    is_bare = repository.folder == repository.git
    configured = repository.configured_scope_name()
    return Project(
        _as_scope(repository.folder.name.removesuffix(".git" if is_bare else "")),
        normalize_folder(str(repository.folder)),
        True,
        repository.origin_digest(),
        repository.creation_time(),
        None if repository.checkout == repository.folder else normalize_folder(str(repository.checkout)),
        _as_scope(configured) if configured else None,
    )


def normalize_folder(folder: str) -> str:
    """Resolve links, and use forward slashes and `~` for the home folder, so that devices can compare paths."""
    if _FLAT_NAME in folder:
        return folder
    path = Path(sanitize_text(folder[:4096]))
    if path.is_absolute():
        path, home = Path(os.path.realpath(path)), Path.home().resolve()
        path = "~" / path.relative_to(home) if path.is_relative_to(home) else path
    return str(path).replace("\\", "/").rstrip("/") or "/"


def flatten_path(folder: str) -> str:
    """Flatten a path as Claude Code does for its transcripts: `/code/web shop` is `-code-web-shop`."""
    return re.sub(r"[^a-z0-9]", "-", _expand_home(folder.partition(_FLAT_NAME)[0]).lower())


def folder_from_flattened_path(flat: str, name: str) -> str | None:
    """Make a placeholder for the folder of the project `name`, when only its flattened path is known."""
    return f"{flat.lower()}{_FLAT_NAME}{name}" if flatten_path(flat).endswith(f"-{flatten_path(name)}") else None


def is_same_folder(first: str, second: str) -> bool:
    """Compare two stored folders. Version 0.1.0 stored them without `~`."""
    if first.startswith(HASHED_PATH_PREFIX) != second.startswith(HASHED_PATH_PREFIX):
        erased, whole = (first, second) if first.startswith(HASHED_PATH_PREFIX) else (second, first)
        return erased in (hash_folder_path(whole), hash_folder_path(_expand_home(whole)))
    if _FLAT_NAME in first + second:
        return flatten_path(first) == flatten_path(second)
    return _expand_home(first) == _expand_home(second)


def is_within(folder: str, outer: str) -> bool:
    if _FLAT_NAME in folder:
        return flatten_path(folder).startswith(f"{flatten_path(outer)}-")
    return _expand_home(folder).startswith(f"{_expand_home(outer)}/")


def find_repository(folder: str) -> GitRepository | None:
    """Find the repository that contains a folder, even if the folder has been deleted."""
    if not Path(folder).is_absolute():
        return None
    # The functions of os.path are False where those of Path raise.
    here = Path(os.path.realpath(folder if os.path.isdir(folder) else sanitize_text(folder)))  # noqa: PTH112
    home = Path.home().resolve()
    for parent in (here, *here.parents):
        # Many people keep their home's dotfiles in a repository, which is no project.
        if parent == home:
            break
        git = parent / ".git"
        if os.path.isdir(git):  # noqa: PTH112
            return GitRepository(git, parent)
        if (link := _read_text(git)).startswith("gitdir:"):
            linked = Path(os.path.normpath(parent / link.removeprefix("gitdir:").strip()))
            return GitRepository(linked.parent.parent if linked.parent.name == "worktrees" else linked, parent)
    return None


def _as_scope(name: str) -> str:
    scope = re.sub(r"[^\w .@+-]+", "-", name.casefold()).strip(" .@+-")[:200]
    # A folder's name must not open the user's own scope to a project's assistant.
    return f"project-{scope}".rstrip("-") if scope in ("", "all", DEFAULT_SCOPE) else scope


def _expand_home(folder: str) -> str:
    whole = f"{Path.home().resolve()}{folder[1:]}" if folder[:2] in ("~", "~/") else folder
    return whole.replace("\\", "/")


def _read_text(path: Path) -> str:
    """Return a file's text, or "" if it cannot be read."""
    is_readable = os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
    return path.read_text(encoding="utf-8", errors="replace").strip() if is_readable else ""
