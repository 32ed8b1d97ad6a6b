"""Start `serve` at login, with a launch agent (macOS), a startup script (Windows) or a desktop entry (Linux)."""

import os
import plistlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from stilltrue.errors import StilltrueError
from stilltrue.own_command import own_command
from stilltrue.store.database_file import keys

_NAME = "stilltrue"


@dataclass(frozen=True)
class AutostartStatus:
    is_on: bool
    path: str
    notes: list[str]


def configure_autostart(home: Path, enable: bool | None) -> AutostartStatus:
    """Turn autostart on or off, or with `None` only report. Only the home that was enabled last starts at login."""
    path, content = _login_entry([*own_command(home), "serve", "--no-browser"])
    try:
        if enable:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        elif enable is not None:
            path.unlink(missing_ok=True)
        stored = path.read_bytes() if path.exists() else None
    except OSError as error:
        raise StilltrueError(f"Cannot use {path}: {error.strerror}. Mend that and retry.") from error
    notes = [keys.LOCKED_NOTE] if stored == content and keys.needs_a_passphrase(home) else []
    if stored not in (None, content):
        notes.append("It starts another home or installation. `stilltrue autostart on` makes that this one.")
    return AutostartStatus(stored is not None, str(path), notes)


def _login_entry(command: list[str]) -> tuple[Path, bytes]:
    if sys.platform == "darwin":
        agent = {"Label": _NAME, "ProgramArguments": command, "RunAtLoad": True}
        return Path.home() / "Library/LaunchAgents" / f"{_NAME}.plist", plistlib.dumps(agent)
    if sys.platform == "win32":
        roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        quoted = " ".join(f'"{part}"' for part in command)
        script = f'@chcp 65001 >nul\r\n@start "{_NAME}" /min {quoted.replace("%", "%%")}\r\n'
        return roaming / "Microsoft/Windows/Start Menu/Programs/Startup" / f"{_NAME}.cmd", script.encode()
    # Not a systemd unit, which may start before there is a display for the recorder.
    command_line = " ".join(map(_escape_desktop_argument, command))
    entry = f"[Desktop Entry]\nType=Application\nName={_NAME}\nExec={command_line}\n"
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / "autostart" / f"{_NAME}.desktop", os.fsencode(entry)


def _escape_desktop_argument(argument: str) -> str:
    """Escape an argument twice, as a desktop entry requires: for the command line, and then as a string."""
    quoted = '"' + re.sub(r'["`$\\]', r"\\\g<0>", argument) + '"'
    return quoted.replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")
