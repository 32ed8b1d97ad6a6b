"""Add stilltrue's server and hooks to the configuration of assistants, or remove them."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stilltrue.assistants import hook_entries
from stilltrue.assistants.access import AssistantAccess
from stilltrue.assistants.clients import CLIENT_NAMES, Client, HookAction, locate_clients
from stilltrue.assistants.config_files import ConfigFile, JsonConfigFile, TomlConfigFile
from stilltrue.errors import UsageError
from stilltrue.own_command import own_command
from stilltrue.settings import find_home
from stilltrue.store.database_file import keys

MCP_SERVER_NAME = "stilltrue"
_DEFAULT_CLIENTS = ["claude-code", "claude-desktop", "cursor"]
_CODEX_NOTE = "Codex runs a hook only once you trust it. Start Codex, and review them with /hooks."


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
    capturing: list[str]
    """The assistants whose hooks store conversations."""


def install(
    access: AssistantAccess, client_names: list[str], *, remove: bool, write: bool, capture: bool = True
) -> InstallReport:
    """Return the changes needed, and make them if `write` is set. If any file cannot be parsed, none is written."""
    if unknown := [name for name in client_names if name not in CLIENT_NAMES]:
        raise UsageError(f"There is no assistant {unknown[0][:60]!r}. Choose from: {', '.join(CLIENT_NAMES)}.")
    clients = locate_clients()
    found = [name for name, client in clients.items() if client.is_installed]
    names = list(dict.fromkeys(client_names)) or found or _DEFAULT_CLIENTS
    captures = capture and not (remove or access.read_only)
    changes, changed_files = [], {}
    for name in names:
        for config, key, before, after in _ClientEditor(name, clients[name], access, remove, captures).edit():
            if before != after:
                changes.append(AssistantConfigChange(name, str(config.path), key, _mask_env(before), _mask_env(after)))
                changed_files[config.path] = config
    if write:
        for config in changed_files.values():
            config.save()
    capturing = [name for name in names if captures and clients[name].events]
    return InstallReport(
        write and bool(changes), changes, [] if remove else _notes(access, names, capturing), capturing
    )


@dataclass(frozen=True)
class _ClientEditor:
    name: str
    client: Client
    access: AssistantAccess
    remove: bool
    captures: bool

    def edit(self) -> Iterator[tuple[ConfigFile, str, Any, Any]]:
        """Edit the files in memory. Yield each file and key, with stilltrue's entry before and after."""
        client = self.client
        config = self._open(client.servers_file)
        yield config, f"{client.servers_key}.{MCP_SERVER_NAME}", *self._set_server(config)
        if client.hooks_file is None:
            return
        if client.hooks_file != client.servers_file:
            config = self._open(client.hooks_file)
        commands = {event: command for event, action in client.events.items() if (command := self._hook(action))}
        if self.name == "opencode":
            yield config, "a plugin", *hook_entries.set_plugin(config, commands)
            return
        if self.name == "cursor":
            config.settings.setdefault("version", 1)
        for event in client.events:
            hook = hook_entries.build_hook(self.name, event, commands[event]) if event in commands else None
            yield config, f"hooks.{event}", *hook_entries.set_hook(config, event, hook, in_group=client.has_hook_groups)
        if config.settings == {"version": 1}:
            config.settings.clear()

    def _open(self, path: Path) -> ConfigFile:
        if path.suffix == ".toml":
            return TomlConfigFile(path)
        if path.suffix == ".js":
            return ConfigFile(path)
        return JsonConfigFile(path, allows_comments=self.client.allows_comments)

    def _set_server(self, config: ConfigFile) -> tuple[Any, Any]:
        key = self.client.servers_key
        servers = config.get_or_create_section(config.settings, key, dict)
        before = json.loads(json.dumps(servers.get(MCP_SERVER_NAME), default=str))
        if self.remove:
            servers.pop(MCP_SERVER_NAME, None)
            # Claude and Cursor write an empty section themselves.
            if not servers and (self.client.allows_comments or self.name == "codex"):
                del config.settings[key]
            return before, None
        entry = self._server_entry()
        if isinstance(before, dict):  # Keep what the user added, such as `env`.
            servers[MCP_SERVER_NAME].update(entry)
            return before, before | entry
        servers[MCP_SERVER_NAME] = entry
        return before, entry

    def _server_entry(self) -> dict[str, Any]:
        access = self.access
        program, *arguments = own_command(find_home(access.home))
        arguments += ["mcp", "--name", access.name or self.name, *self._access_options()]
        if access.allow_forget:
            arguments.append("--allow-forget")
        if self.name in ("cursor", "vscode") and not access.explicit_scope:  # They may start it in the home folder.
            arguments += ["--project", "${workspaceFolder}"]
        if self.name == "opencode":
            return {"type": "local", "command": [program, *arguments]}
        transport = {"type": "stdio"} if self.name in ("claude-code", "cursor", "vscode") else {}
        return {**transport, "command": program, "args": arguments}

    def _hook(self, action: HookAction) -> list[str] | None:
        if self.remove or (action == "capture" and not self.captures):
            return None
        # -P keeps a project's own modules from being imported in the place of ours.
        command = [sys.executable, "-P", "-m", "stilltrue.hooks", action, self.name, str(find_home(self.access.home))]
        if self.access.name:
            command.append(f"--name={self.access.name}")
        if action == "facts" and self.captures:
            command.append("--capture")
        return command + self._access_options()

    def _access_options(self) -> list[str]:
        scope = _scope(self.name, self.access)
        return (["--scope", scope] if scope else []) + (["--read-only"] if self.access.read_only else [])


def _mask_env(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    variables = (name for name in ("env", "environment") if isinstance(entry.get(name), dict))
    return entry | {name: dict.fromkeys(entry[name], "(hidden)") for name in variables}


def _notes(access: AssistantAccess, clients: list[str], capturing: list[str]) -> list[str]:
    notes = [_describe_access(client, access) for client in clients]
    if capturing:
        notes.append(
            f"The hooks store your conversations with {', '.join(CLIENT_NAMES[name] for name in capturing)}, without "
            "tool output or text in <private> tags, and learn your decisions from them. To leave that out, add "
            "--no-capture. `stilltrue mcp capture off` stops it later."
        )
    if "codex" in clients:
        notes.append(_CODEX_NOTE)
    if keys.needs_a_passphrase(find_home(access.home)):
        notes.append(keys.LOCKED_NOTE)
    return notes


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
