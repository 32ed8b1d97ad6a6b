"""Describe the files and commands of a turn's tool calls. Assistants name their tools and arguments much alike."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stilltrue.documents import sanitize_text
from stilltrue.sources.chats.conversations import as_list, as_str, parse_dict
from stilltrue.sources.transcripts.excluded_text import remove_excluded_text
from stilltrue.text.secrets.detector import mask_secrets

# Together these keep a turn's description within one chunk.
_MAX_ITEM_CHARACTERS = 120
_MAX_LINE_CHARACTERS = 300
_MAX_SEARCHED_CHARACTERS = 2000
_LABELS = ("Changed", "Ran", "Read")
_PATH_FIELDS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_CHANGES_FILE = re.compile(r"write|edit|replace|create|delete", re.IGNORECASE)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
# The arguments of our own commands are memories, or text to be forgotten.
_OWN_COMMAND = re.compile(r"(?:^|[;&|(]|\brun|\buvx|\s-m)\s*(?:\S*/)?stilltrue\s")


class ToolCall(NamedTuple):
    name: str
    arguments: object
    """An object, its JSON, or the text of a patch."""


def describe_activity(calls: Iterable[ToolCall], folder: str | None) -> str:
    """Return up to three lines, such as "Changed: cart.py" and "Ran: pytest", or "" if there is nothing to tell."""
    items: dict[str, dict[str, None]] = {label: {} for label in _LABELS}
    for call in calls:
        for label, item in () if "stilltrue" in call.name.lower() else _touched(call):
            if short := _shorten(item, folder):
                items[label][short] = None
    items["Read"] = {path: None for path in items["Read"] if path not in items["Changed"]}
    return "\n".join(_format_line(label, list(found)) for label, found in items.items() if found)


def _touched(call: ToolCall) -> Iterator[tuple[str, str]]:
    arguments = parse_dict(call.arguments)
    written = arguments.get("command") or arguments.get("cmd")
    words = [as_str(word) for word in as_list(written)]
    command = as_str(written) or " ".join(words[2:] if words[1:2] in (["-lc"], ["-c"], ["-Command"]) else words)
    path = next(filter(None, (as_str(arguments.get(field)) for field in _PATH_FIELDS)), "")
    patches = [command, *map(as_str, arguments.values() or [call.arguments])] if not path else []
    if patched := _PATCHED_FILE.findall("\n".join(patches)):
        yield from (("Changed", file) for file in patched)
    elif path and _CHANGES_FILE.search(call.name):
        yield "Changed", path
    elif path and "read" in call.name.lower():
        yield "Read", path
    elif command and not _OWN_COMMAND.search(command[:_MAX_SEARCHED_CHARACTERS]):
        yield "Ran", command


def _shorten(item: str, folder: str | None) -> str:
    """Mask first, since a key that is cut is no longer recognised. Passwords too: nobody will ask for one from here."""
    text = mask_secrets(sanitize_text(remove_excluded_text(item)[:_MAX_SEARCHED_CHARACTERS]))
    if folder and len(folder) > 1:
        text = text.replace(f"{folder}/", "").replace(f"{folder}\\", "")
    first = text.partition("\n")[0][:_MAX_ITEM_CHARACTERS]
    return first if first == text else f"{first} …"


def _format_line(label: str, items: list[str]) -> str:
    shown: list[str] = []
    for item in items:
        if len("; ".join([*shown, item])) > _MAX_LINE_CHARACTERS:
            return f"{label}: {'; '.join(shown)}; and {len(items) - len(shown):,} more"
        shown.append(item)
    return f"{label}: {'; '.join(shown)}"
