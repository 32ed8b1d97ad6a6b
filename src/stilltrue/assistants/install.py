"""Add stilltrue to the configuration of Claude Code, Claude Desktop and Cursor, or remove it."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from stilltrue.assistants.access import AssistantAccess
from stilltrue.assistants.config_files import JsonConfigFile
from stilltrue.errors import UsageError
from stilltrue.own_command import own_command
from stilltrue.settings import find_home
from stilltrue.store.database_file import keys

CLIENT_NAMES = {"claude-code": "Claude Code", "claude-desktop": "Claude Desktop", "cursor": "Cursor"}
MCP_SERVER_NAME = "stilltrue"
HOOK_TIMEOUT_SECONDS = 10
_OUR_HOOK = re.compile(r"stilltrue\b.* brief --hook\b", re.DOTALL)


@dataclass(frozen=True)
class AssistantConfigChange:
    client: str
    path: str
    key: str
    before: Any
    """stilltrue's entry, or `None`. The rest of the file may hold secrets, and is never shown."""
    after: Any


@dataclass(frozen=True)
class InstallReport:
    written: bool
    changes: list[AssistantConfigChange]
    notes: list[str]


class _ConfigEdit(NamedTuple):
    path: Path
    key: str
    apply: Callable[[JsonConfigFile], tuple[Any, Any]]
    """Edits the settings in place, and returns stilltrue's entry before and after."""


def install(access: AssistantAccess, client_names: list[str], *, remove: bool, write: bool) -> InstallReport:
    """Return the changes needed, and make them if `write` is set. If any file cannot be parsed, none is written."""
    if unknown := [name for name in client_names if name not in CLIENT_NAMES]:
        raise UsageError(f"There is no assistant {unknown[0][:60]!r}. Choose from: {', '.join(CLIENT_NAMES)}.")
    clients = list(dict.fromkeys(client_names)) or list(filter(_is_installed, CLIENT_NAMES)) or list(CLIENT_NAMES)
    changes, changed_files = [], []
    for client in clients:
        for path, key, apply in _edits(client, access, remove):
            config = JsonConfigFile(path)
            before, after = apply(config)
            if before != after:
                changes.append(AssistantConfigChange(client, str(path), key, _mask_env(before), _mask_env(after)))
                changed_files.append(config)
    if write:
        for config in changed_files:
            config.save()
    notes = [] if remove else [_describe_access(client, access) for client in clients]
    if not remove and keys.needs_a_passphrase(find_home(access.home)):
        notes.append(keys.LOCKED_NOTE)
    return InstallReport(write and bool(changes), changes, notes)


def _edits(client: str, access: AssistantAccess, remove: bool) -> Iterator[_ConfigEdit]:
    program, *global_options = own_command(find_home(access.home))
    options = ["--name", access.name or client]
    if scope := _scope(client, access):
        options += ["--scope", scope]
    if access.read_only:
        options.append("--read-only")
    server_arguments = [*global_options, "mcp", *options]
    if access.allow_forget:
        server_arguments.append("--allow-forget")
    if client == "cursor" and not scope:  # Cursor may start a server in the home folder.
        server_arguments += ["--project", "${workspaceFolder}"]
    transport = {} if client == "claude-desktop" else {"type": "stdio"}
    entry = None if remove else {**transport, "command": program, "args": server_arguments}
    yield _ConfigEdit(_servers_file(client), f"mcpServers.{MCP_SERVER_NAME}", partial(_set_server, entry))
    if client == "claude-code":
        command = shlex.join([program, *global_options, "brief", "--hook", *options])
        hook = None if remove else {"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}
        yield _ConfigEdit(_claude_folder() / "settings.json", "hooks.SessionStart", partial(_set_hook, hook))


def _set_server(entry: dict[str, Any] | None, config: JsonConfigFile) -> tuple[Any, Any]:
    servers = config.get_or_create_section(config.settings, "mcpServers", dict)
    before = servers.get(MCP_SERVER_NAME)
    if entry is None:
        return servers.pop(MCP_SERVER_NAME, None), None
    # Keep what the user added, such as `env`.
    servers[MCP_SERVER_NAME] = {**(before if isinstance(before, dict) else {}), **entry}
    return before, servers[MCP_SERVER_NAME]


def _set_hook(hook: dict[str, Any] | None, config: JsonConfigFile) -> tuple[Any, Any]:
    events = config.get_or_create_section(config.settings, "hooks", dict)
    groups = config.get_or_create_section(events, "SessionStart", list)
    ours = _find_our_hooks(groups)
    before = [dict(entry) for _, entry in ours]
    if hook and ours:  # Update the first in place, and remove any duplicates below.
        _, first = ours.pop(0)
        first["command"] = hook["command"]
        hook = first
    elif hook:
        # With no matcher, the hook also runs after a clear or a compaction, which drop the earlier brief.
        groups.append({"hooks": [hook]})
    for group, entry in ours:
        group["hooks"] = [other for other in group["hooks"] if other is not entry]
        if not group["hooks"]:
            groups[:] = [other for other in groups if other is not group]
    if not groups:
        del events["SessionStart"]
    if not events:
        del config.settings["hooks"]
    return before or None, [hook] if hook else None


def _find_our_hooks(groups: list[Any]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Return each stilltrue hook with the group that contains it."""
    valid = [group for group in groups if isinstance(group, dict) and isinstance(group.get("hooks"), list)]
    return [(group, hook) for group in valid for hook in group["hooks"] if _is_ours(hook)]


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))


def _mask_env(entry: Any) -> Any:
    has_variables = isinstance(entry, dict) and isinstance(entry.get("env"), dict)
    return {**entry, "env": dict.fromkeys(entry["env"], "(hidden)")} if has_variables else entry


def _scope(client: str, access: AssistantAccess) -> str | None:
    """Return the scope to install. Claude Desktop has no project, so by default it gets an empty scope of its own.

    Only the user may decide to let it read their notes and mail.
    """
    return access.explicit_scope or (client if client == "claude-desktop" else None)


def _describe_access(client: str, access: AssistantAccess) -> str:
    name, scope = CLIENT_NAMES[client], access.explicit_scope
    if scope == "all":
        return f"{name} sees every scope: your notes, your mail and all projects."
    if scope:
        return f"{name} sees the scope {scope}, wherever it runs."
    if client == "claude-desktop":
        return (
            f"{name} has no project folder, so it sees a scope of its own, {client}, which starts empty. "
            f"To let it read your notes and mail, run `stilltrue mcp install {client} --scope personal`."
        )
    return f"{name} sees only the scope of the project that is open in it."


def _claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def _servers_file(client: str) -> Path:
    home = Path.home()
    if client == "claude-code":
        return (_claude_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else home) / ".claude.json"
    if client == "cursor":
        return home / ".cursor" / "mcp.json"
    folders = {
        "darwin": home / "Library/Application Support",
        "win32": os.environ.get("APPDATA") or home / "AppData/Roaming",
    }
    folder = folders.get(sys.platform) or os.environ.get("XDG_CONFIG_HOME") or home / ".config"
    return Path(folder, "Claude", "claude_desktop_config.json")


def _is_installed(client: str) -> bool:
    path = _servers_file(client)
    return os.path.lexists(path) or os.path.lexists(_claude_folder() if client == "claude-code" else path.parent)
