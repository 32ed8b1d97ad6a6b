"""Write stilltrue's hooks in each assistant's own form, beside the user's other hooks."""

import json
import re
import shlex
import sys
from importlib.resources import files
from typing import Any

from stilltrue.assistants.config_files import ConfigFile

TIMEOUT_SECONDS = 10
# Assistants allow little time for a hook as they quit.
_LAST_HOOK_TIMEOUT_SECONDS = 3
_OUR_HOOK = re.compile(r"stilltrue\b.* brief --hook\b|-m stilltrue\.hooks ", re.DOTALL)
_PLUGIN_COMMANDS = re.compile(r"^const COMMANDS = (.*);$", re.MULTILINE)


def build_hook(client: str, event: str, command: list[str]) -> dict[str, Any]:
    seconds = _LAST_HOOK_TIMEOUT_SECONDS if event.lower() == "sessionend" else TIMEOUT_SECONDS
    hook: dict[str, Any] = {"type": "command", "command": shlex.join(command)}
    if sys.platform == "win32":
        # Claude Code may use either of two shells there, or with `args` none. The others use PowerShell.
        exec_form = {"command": command[0], "args": command[1:]}
        hook |= exec_form if client == "claude-code" else {"command": _powershell_command(command)}
    return hook | {"timeout": seconds * 1000 if client == "gemini" else seconds}


def set_hook(config: ConfigFile, event: str, hook: dict[str, Any] | None, *, in_group: bool) -> tuple[Any, Any]:
    """Make `hook` our only one for the event, or remove ours. Return our hooks before and after."""
    if hook is None and "hooks" not in config.settings:
        return None, None
    events = config.get_or_create_section(config.settings, "hooks", dict)
    entries = config.get_or_create_section(events, event, list)
    lists = [group.get("hooks") for group in entries if isinstance(group, dict)] if in_group else [entries]
    ours = [(hooks, entry) for hooks in lists if isinstance(hooks, list) for entry in hooks if _is_ours(entry)]
    before = [dict(entry) for _, entry in ours]
    if hook and ours:  # Update the first in place, with what the user has changed, and remove any duplicates below.
        _, first = ours.pop(0)
        first.pop("args", None)
        first |= {name: value for name, value in hook.items() if name in ("command", "args")}
        hook = first
    elif hook:
        # With no matcher, the brief is also given after a clear or a compaction, which drop the earlier one.
        entries.append({"hooks": [hook]} if in_group else hook)
    for hooks, entry in ours:
        hooks[:] = [other for other in hooks if other is not entry]
        entries[:] = [
            other for other in entries if hooks or not isinstance(other, dict) or other.get("hooks") is not hooks
        ]
    if not entries:
        del events[event]
    if not events:
        del config.settings["hooks"]
    return before or None, [hook] if hook else None


def set_plugin(config: ConfigFile, commands: dict[str, list[str]]) -> tuple[Any, Any]:
    """Write the plugin that runs these commands for OpenCode, or remove it. Return a summary before and after."""
    template = files(__package__).joinpath("opencode_plugin.js").read_text(encoding="utf-8")
    old, line = config.text, f"const COMMANDS = {json.dumps(commands)};"
    config.text = _PLUGIN_COMMANDS.sub(lambda _: line, template) if commands else None
    if old is None or old == config.text:
        return old and commands, commands or None
    found = _PLUGIN_COMMANDS.search(old)
    return found[1] if found else "(another plugin)", commands or None


def _is_ours(hook: Any) -> bool:
    if not isinstance(hook, dict):
        return False
    arguments = hook["args"] if isinstance(hook.get("args"), list) else []
    return bool(_OUR_HOOK.search(" ".join(map(str, [hook.get("command"), *arguments]))))


def _powershell_command(command: list[str]) -> str:
    def quote(word: str) -> str:
        # PowerShell takes typographic apostrophes for quotes too.
        return (
            word
            if re.fullmatch(r"-*[A-Za-z][\w-]*|stilltrue\.hooks", word)
            else "'{}'".format(re.sub("['‘’]", r"\g<0>\g<0>", word))
        )

    return " ".join(["&", *map(quote, command)])
