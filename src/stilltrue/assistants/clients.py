"""Where each assistant keeps its configuration, and what it calls its hooks. To add an assistant, add it here."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from stilltrue.sources.transcripts.locations import application_folder, folder_from_variable

HookAction = Literal["brief", "facts", "capture"]

CLIENT_NAMES = {
    "claude-code": "Claude Code",
    "claude-desktop": "Claude Desktop",
    "cursor": "Cursor",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "vscode": "VS Code",
    "opencode": "OpenCode",
}
_TURN_EVENTS: dict[str, HookAction] = {"SessionStart": "brief", "UserPromptSubmit": "facts", "Stop": "capture"}


@dataclass(frozen=True)
class Client:
    folder: Path
    """It exists if the assistant is installed."""
    servers_file: Path
    servers_key: str = "mcpServers"
    hooks_file: Path | None = None
    events: Mapping[str, HookAction] = field(default_factory=dict)
    has_hook_groups: bool = True
    """Whether an event lists groups of hooks, as opposed to hooks."""
    allows_comments: bool = False

    @property
    def is_installed(self) -> bool:
        return os.path.lexists(self.servers_file) or os.path.lexists(self.folder)


def locate_clients() -> dict[str, Client]:
    home, desktop, vscode = Path.home(), _claude_desktop_folder(), application_folder() / "Code" / "User"
    claude, codex = (
        folder_from_variable("CLAUDE_CONFIG_DIR", home / ".claude"),
        folder_from_variable("CODEX_HOME", home / ".codex"),
    )
    cursor, gemini = home / ".cursor", folder_from_variable("GEMINI_CLI_HOME", home) / ".gemini"
    opencode = folder_from_variable("XDG_CONFIG_HOME", home / ".config") / "opencode"
    # Cursor takes no context from a hook before a prompt, and its command line does not run every hook.
    cursor_captures = ("beforeSubmitPrompt", "afterAgentResponse", "stop", "sessionEnd")
    return {
        "claude-code": Client(
            claude,
            folder_from_variable("CLAUDE_CONFIG_DIR", home) / ".claude.json",
            hooks_file=claude / "settings.json",
            events={**_TURN_EVENTS, "SessionEnd": "capture"},
        ),
        "claude-desktop": Client(desktop, desktop / "claude_desktop_config.json"),
        "cursor": Client(
            cursor,
            cursor / "mcp.json",
            hooks_file=cursor / "hooks.json",
            events={"sessionStart": "brief", **dict.fromkeys(cursor_captures, "capture")},
            has_hook_groups=False,
        ),
        "codex": Client(
            codex, codex / "config.toml", "mcp_servers", codex / "hooks.json", {**_TURN_EVENTS, "SessionEnd": "capture"}
        ),
        "gemini": Client(
            gemini,
            gemini / "settings.json",
            hooks_file=gemini / "settings.json",
            events={"SessionStart": "brief", "BeforeAgent": "facts", "AfterAgent": "capture", "SessionEnd": "capture"},
            allows_comments=True,
        ),
        "vscode": Client(
            vscode,
            vscode / "mcp.json",
            "servers",
            home / ".copilot" / "hooks" / "stilltrue.json",
            _TURN_EVENTS,
            has_hook_groups=False,
            allows_comments=True,
        ),
        "opencode": Client(
            opencode,
            next(opencode.glob("opencode.jsonc"), opencode / "opencode.json"),
            "mcp",
            opencode / "plugins" / "stilltrue.js",
            {"start": "brief", "prompt": "facts", "reply": "capture"},
            allows_comments=True,
        ),
    }


def _claude_desktop_folder() -> Path:
    """On Windows it is usually a packaged app, which has a private copy of the application folder."""
    packages = folder_from_variable("LOCALAPPDATA", Path.home() / "AppData/Local") / "Packages"
    package = min(packages.glob("Claude_*"), default=None) if sys.platform == "win32" else None
    usual = application_folder() / "Claude"
    if package is None:
        return usual
    # The app falls back on the usual file while it has no copy. A new copy would hide the servers in that file.
    private = package / "LocalCache/Roaming/Claude"
    return next((folder for folder in (private, usual) if (folder / "claude_desktop_config.json").exists()), private)
