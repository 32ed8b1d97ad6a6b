"""Decide which files under a folder are a person's documents."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from stilltrue.documents import strip_copy_suffix

AnyPath = TypeVar("AnyPath", bound=PurePath)

# Claude Code keeps what its tools printed in `tool-results`.
_TOOL_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages", "__MACOSX", "tool-results"})
_KEY_FILE = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.*\.(pem|key|ppk|p8|p12|pfx|jks|keystore|kdbx|gpg|env)|\.env(\..*)?"
    r"|[._]netrc|\.pgpass|\.npmrc|\.pypirc|\.git-credentials|credentials(\.json)?|logins\.json",
    re.IGNORECASE,
)
# These files hold other settings too, so `add` reads one if the user names it.
_SETTINGS_WITH_KEYS = re.compile(
    r"(?:.*/)?(?:\.(?:ssh|gnupg|aws|azure|kube)/[^/]+|\.docker/config\.json|\.envrc|\.env[-_][^/]*|\.dev\.vars"
    r"|\.(?:htpasswd|my\.cnf|s3cfg|vault-token)|\.?secrets?(?:\.(?:json|ya?ml|toml|ini|txt))?|kubeconfig"
    r"|credentials\.(?:ya?ml|toml|ini|txt|csv)|(?:client_secret|service[-_]?account)[^/]*\.json"
    r"|[^/]*\.(?:tfvars|tfstate(?:\.backup)?|ovpn|(?:pem|key|env)\.(?:bak|old|orig)))",
    re.IGNORECASE,
)
_PROFILE_FILES = ("Bookmarks", "History", "places.sqlite", "History.db")
_PROFILE_MARKERS = frozenset(
    {"Preferences", "prefs.js", "Login Data", "Cookies", "Web Data", "cookies.sqlite", "key4.db", "Bookmarks.plist"}
)
# This file lies beside Chromium's profiles.
_CHROMIUM_ROOT_FILE = "Local State"
# Slack's reader takes its names from these lists, which are not documents themselves.
_SLACK_ROOT_FILES = frozenset({"users.json", "channels.json"})
_SLACK_LISTS = _SLACK_ROOT_FILES | {"org_users.json", "groups.json", "dms.json", "mpims.json", "integration_logs.json"}
MAILDIR_FOLDERS = ("cur", "new")
# Nobody misses what a system or an editor leaves in every folder.
_LITTER = re.compile(r"\.DS_Store|\.localized|\._.*|~\$.*|\.~lock\..*|__MACOSX")
_LIKE_AN_ENDING = re.compile(r"\.[a-z]{2}|\.[A-Z]{3}")
# As in "Dr. Pellow", "Visit to Dr.Pellow", "St.Ives trip", "Release 1.2 plans" and "Minutes 14.03.2026".
_DOT_IN_WORDS = re.compile(r".*\.\s[^.]*|(?=.*\s).*(?:\.[A-Z][a-z]|\d\.\d)[^.]*|[\d.]{6,10}")

LeftOutCallback = Callable[[PurePath], None]


def split_ending(path: PurePath) -> tuple[str, str]:
    """Return a file's stem and ending. A dot within a note's title starts no ending, as it does in "key.pem copy"."""
    is_title = _DOT_IN_WORDS.fullmatch(path.name) and not _LIKE_AN_ENDING.search(path.name)
    return (path.name, "") if is_title else (path.stem, path.suffix)


def is_key_file(path: PurePath) -> bool:
    return bool(_KEY_FILE.fullmatch(strip_copy_suffix(path.name)))


def may_contain_keys(path: PurePath) -> bool:
    """Whether a task must ask before reading a file. A template such as .env.example holds no real keys."""
    is_template = path.suffix.lower() in (".example", ".sample", ".template", ".dist", ".pub")
    return not is_template and (is_key_file(path) or bool(_SETTINGS_WITH_KEYS.fullmatch(path.as_posix())))


def is_hidden(name: str) -> bool:
    # Word keeps a "~$" lock file beside each open document.
    return name.startswith((".", "~$")) or name in _TOOL_FOLDERS


def is_app_generated(path: PurePath) -> bool:
    """Whether a file is an app's internal data, although its extension looks like a document's."""
    return path.name.endswith((".excalidraw.md", "History-journal", "History-wal", "History-shm", "table_of_contents"))


def chatgpt_html_copies(paths: Iterable[AnyPath]) -> set[AnyPath]:
    """Return the `chat.html` files, in which ChatGPT's export repeats all its conversations."""
    return {path.with_name("chat.html") for path in paths if re.fullmatch(r"conversations.*\.json", path.name)}


def _is_profile(files: list[str]) -> bool:
    has_notes = any(name.endswith(".md") for name in files)
    return not (has_notes or _PROFILE_MARKERS.isdisjoint(files) or set(_PROFILE_FILES).isdisjoint(files))


def walk_files(
    folder: Path, home: Path, on_error: Callable[[OSError], None], on_left_out: LeftOutCallback = lambda _: None
) -> Iterator[Path]:
    """Yield files in order of name, skipping hidden and installed ones. Links to folders are not followed."""
    for parent, folders, files in os.walk(folder, onerror=on_error):
        here = Path(parent)
        names = [name for name in (*folders, *files) if here / name != home]
        others = [name for name in folders if here / name != home and not (here / name).is_symlink()]
        folders[:], paths = _select_entries(here, others, files, os.path.exists)
        _report_left_out(here, names, [*folders, *(path.name for path in paths)], on_left_out)
        yield from paths


def walk_listing(paths: Iterable[PurePosixPath], on_left_out: LeftOutCallback) -> Iterator[PurePosixPath]:
    """Yield the files that `walk_files` would, for a folder that is known only by the relative paths of its files."""
    entries: dict[PurePosixPath, set[str]] = defaultdict(set)
    for path in paths:
        for entry in (path, *path.parents[:-1]):
            entries[entry.parent].add(entry.name)
    # The folders that the user chose are read even if they are hidden.
    waiting = [PurePosixPath(name) for name in sorted(entries[PurePosixPath()], reverse=True)]
    while waiting:
        here = waiting.pop()
        names = entries.get(here, set())
        folders = [name for name in names if here / name in entries]
        files = list(names.difference(folders))
        folders, selected = _select_entries(
            here, folders, files, lambda path: path.name in entries.get(path.parent, ())
        )
        _report_left_out(here, names, [*folders, *(path.name for path in selected)], on_left_out)
        yield from selected
        waiting += (here / name for name in reversed(folders))


def _report_left_out(here: PurePath, names: Iterable[str], chosen: list[str], on_left_out: LeftOutCallback) -> None:
    for name in sorted(set(names).difference(chosen, _SLACK_LISTS)):
        if not _LITTER.fullmatch(name):
            on_left_out(here / name)


def _select_entries(
    here: AnyPath, folders: list[str], files: list[str], exists: Callable[[AnyPath], bool]
) -> tuple[list[str], list[AnyPath]]:
    """Return the subfolders to enter and the files to read."""
    # In a maildir, the other mailboxes are hidden folders, and the loose files belong to the mail server.
    if {*MAILDIR_FOLDERS, "tmp"} <= set(folders):
        return sorted(name for name in folders if name in MAILDIR_FOLDERS or exists(here / name / "cur")), []
    folders = sorted(name for name in folders if not (is_hidden(name) or exists(here / name / "pyvenv.cfg")))
    # A browser's profile also has its passwords, cookies and caches.
    if _CHROMIUM_ROOT_FILE in files:
        return [name for name in folders if exists(here / name / "History")], []
    if _is_profile(files):
        folders, files = [], [name for name in files if name in _PROFILE_FILES]
    elif _SLACK_ROOT_FILES.issubset(files):
        files = [name for name in files if name not in _SLACK_LISTS]
    paths = [here / name for name in sorted(files) if not is_hidden(name)]
    second_copies = chatgpt_html_copies(paths)
    return folders, [path for path in paths if path not in second_copies]
