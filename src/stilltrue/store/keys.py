"""The database key: random, made once, and never changed."""

import re
import secrets
from pathlib import Path

from stilltrue.errors import StilltrueError
from stilltrue.settings import write_private

KEY_FILE = "key"
PROTECTION = (
    "The key is in a file beside the database. That protects a copy of the database alone, "
    "but not against someone who can read the whole folder."
)


def create(home: Path) -> None:
    if not (home / KEY_FILE).exists():
        write_private(home / KEY_FILE, secrets.token_hex(32) + "\n")


def read(home: Path) -> str:
    path = home / KEY_FILE
    key = path.read_text(encoding="ascii", errors="replace").strip() if path.exists() else ""
    if not re.fullmatch("[0-9a-f]{64}", key):
        raise StilltrueError(
            f"The key file {path} is missing or damaged, and the database cannot be read without it. "
            "Put it back from a copy, or use another folder with --home."
        )
    return key
