"""Find where the coding assistants keep their transcripts on this machine."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_MAX_SMALL_FILE_BYTES = 2**20


def find_transcripts() -> dict[str, list[Path]]:
    """Return the files of each assistant that has any, by its key in `CODING_ASSISTANTS`. Side tasks are left out."""
    home = Path.home()
    opencode = folder_from_variable("XDG_DATA_HOME", home / ".local" / "share") / "opencode"
    database = opencode / (os.environ.get("OPENCODE_DB") or "opencode.db")
    places = {
        "claude-code": (folder_from_variable("CLAUDE_CONFIG_DIR", home / ".claude"), ["projects/*/*.jsonl"]),
        "codex": (
            folder_from_variable("CODEX_HOME", home / ".codex"),
            ["sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"],
        ),
        "gemini": (
            folder_from_variable("GEMINI_CLI_HOME", home),
            [f".gemini/tmp/*/chats/*.{end}" for end in ("json", "jsonl")],
        ),
        "cursor": (
            folder_from_variable("CURSOR_DATA_DIR", home / ".cursor"),
            ["projects/*/agent-transcripts/*.jsonl", "projects/*/agent-transcripts/*/*.jsonl"],
        ),
        "opencode": (database.parent, [database.name]),
        "vscode": (
            application_folder(),
            [f"Code*/User/workspaceStorage/*/chatSessions/*.{end}" for end in ("json", "jsonl")],
        ),
    }
    found = {
        assistant: sorted(path for pattern in patterns for path in folder.glob(pattern))
        for assistant, (folder, patterns) in places.items()
    }
    return {assistant: paths for assistant, paths in found.items() if paths}


def read_small_file(path: Path) -> str:
    """Return the text of a file in which an assistant notes a project's folder, or "" if there is none."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _MAX_SMALL_FILE_BYTES:
            return path.read_text(encoding="utf-8", errors="replace")
    return ""


def application_folder() -> Path:
    """Return the folder in which desktop programs keep their settings."""
    home = Path.home()
    return {
        "win32": folder_from_variable("APPDATA", home / "AppData" / "Roaming"),
        "darwin": home / "Library" / "Application Support",
    }.get(sys.platform, folder_from_variable("XDG_CONFIG_HOME", home / ".config"))


def folder_from_variable(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
