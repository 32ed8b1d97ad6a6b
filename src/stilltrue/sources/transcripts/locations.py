"""Find where the coding assistants keep their transcripts on this machine."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_MAX_SMALL_FILE_BYTES = 2**20


def find_transcripts() -> dict[str, list[Path]]:
    """Return the files of each assistant that has any, by its key in `CODING_ASSISTANTS`. Side tasks are left out."""
    home = Path.home()
    opencode = _folder("XDG_DATA_HOME", home / ".local" / "share") / "opencode"
    database = opencode / (os.environ.get("OPENCODE_DB") or "opencode.db")
    places = {
        "claude-code": (_folder("CLAUDE_CONFIG_DIR", home / ".claude"), ["projects/*/*.jsonl"]),
        "codex": (
            _folder("CODEX_HOME", home / ".codex"),
            ["sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"],
        ),
        "gemini": (_folder("GEMINI_CLI_HOME", home), [f".gemini/tmp/*/chats/*.{end}" for end in ("json", "jsonl")]),
        "cursor": (
            _folder("CURSOR_DATA_DIR", home / ".cursor"),
            ["projects/*/agent-transcripts/*.jsonl", "projects/*/agent-transcripts/*/*.jsonl"],
        ),
        "opencode": (database.parent, [database.name]),
        "vscode": (
            _application_data(home),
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


def _application_data(home: Path) -> Path:
    return {
        "win32": _folder("APPDATA", home / "AppData" / "Roaming"),
        "darwin": home / "Library" / "Application Support",
    }.get(sys.platform, _folder("XDG_CONFIG_HOME", home / ".config"))


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
