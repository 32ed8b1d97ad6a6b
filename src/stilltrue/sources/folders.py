"""Decide which files under a folder are a person's documents."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import TypeVar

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


def is_key_file(path: PurePath) -> bool:
    return bool(_KEY_FILE.fullmatch(path.name))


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


def _is_maildir_part(folder: Path) -> bool:
    return folder.name in MAILDIR_FOLDERS or os.path.isdir(folder / "cur")  # noqa: PTH112 (False where Path raises)


def _is_skipped_folder(folder: Path, home: Path) -> bool:
    return is_hidden(folder.name) or folder == home or os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110


def walk_files(folder: Path, home: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield files in order of name, skipping hidden and installed ones. Links to folders are not followed."""
    for parent, folders, files in os.walk(folder, onerror=on_error):
        here = Path(parent)
        # In a maildir, the other mailboxes are hidden folders, and the loose files belong to the mail server.
        if {*MAILDIR_FOLDERS, "tmp"} <= set(folders):
            folders[:] = sorted(name for name in folders if _is_maildir_part(here / name))
            continue
        folders[:] = sorted(name for name in folders if not _is_skipped_folder(here / name, home))
        # A browser's profile also has its passwords, cookies and caches.
        if _CHROMIUM_ROOT_FILE in files:
            folders[:], files = [name for name in folders if os.path.exists(here / name / "History")], []  # noqa: PTH110
        elif _is_profile(files):
            folders[:], files = [], [name for name in files if name in _PROFILE_FILES]
        elif _SLACK_ROOT_FILES.issubset(files):
            files = [name for name in files if name not in _SLACK_LISTS]
        paths = [here / name for name in sorted(files) if not is_hidden(name)]
        second_copies = chatgpt_html_copies(paths)
        yield from (path for path in paths if path not in second_copies)
