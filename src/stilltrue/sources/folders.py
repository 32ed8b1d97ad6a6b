"""Which files under a folder are a person's documents."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from stilltrue.sources.formats import BY_ENDING

_TOOL_FOLDERS = frozenset({"node_modules", "__pycache__", "site-packages"})
_KEY_FILE = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.*\.(pem|key|ppk|p8|p12|pfx|jks|keystore|kdbx|gpg|env)|\.env(\..*)?"
    r"|[._]netrc|\.pgpass|\.npmrc|\.pypirc|\.git-credentials|credentials(\.json)?",
    re.IGNORECASE,
)


def is_key_file(path: Path) -> bool:
    return bool(_KEY_FILE.fullmatch(path.name))


def has_known_ending(path: Path) -> bool:
    """A file with no ending, such as README, counts as text."""
    return not path.suffix or path.suffix.lower() in BY_ENDING


def files_under(folder: Path, home: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """In order of name, without what is hidden or installed. A link to a folder is not followed."""
    for parent, folders, files in os.walk(folder, onerror=on_error):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in _TOOL_FOLDERS or here / name == home)
            and not os.path.exists(here / name / "pyvenv.cfg")  # noqa: PTH110 (it is False where Path raises)
        )
        # Word keeps a "~$" lock file beside each open document.
        yield from (here / name for name in sorted(files) if not name.startswith((".", "~$")))
