"""Read the transcripts of Cursor's agent, in JSON Lines. They name neither their conversation nor their folder."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from stilltrue.documents import CODING_ASSISTANTS, Document
from stilltrue.sources.chats.conversations import as_dict, as_list, as_str, parse_dict
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.projects import flatten_path, folder_from_flattened_path
from stilltrue.sources.transcripts.activity import ToolCall
from stilltrue.sources.transcripts.locations import read_small_file
from stilltrue.sources.transcripts.messages import (
    Message,
    Transcript,
    read_events,
    transcript_documents,
    with_estimated_times,
)

_FIRST_LINE = re.compile(
    r'\s*\{\s*(?:"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{\s*"content"|"type"\s*:\s*"turn_ended")'
)
_QUERY = re.compile(r"<user_query>(.*?)(?:</user_query>\s*\Z|</user_query>(?=\s*<)|\Z)", re.DOTALL)
_REASONING = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)|\[REDACTED\]\s*\Z", re.DOTALL)
_TIMESTAMP = re.compile(r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d [AP]M) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)")


def is_cursor(start: str) -> bool:
    return bool(_FIRST_LINE.match(start))


def read_cursor(source: SourceInput) -> Iterator[Document]:
    parents = source.path.parents if source.path else ()
    if parents and parents[0].name == "subagents":
        return
    project = next((parent.parent for parent in parents if parent.name == "agent-transcripts"), None)
    found = [_message(event) for event in read_events(source) if event.get("role") in ("user", "assistant")]
    messages = with_estimated_times(found, source.time)
    name, folder = source.name or source.version.hex(), _project_folder(project) if project else None
    transcript = Transcript(CODING_ASSISTANTS["cursor"], name, folder, messages)
    yield from transcript_documents(source, transcript)


def _message(event: Mapping[str, Any]) -> Message:
    content = as_dict(event.get("message")).get("content")
    blocks = [as_dict(block) for block in as_list(content)]
    text = as_str(content) or "\n\n".join(as_str(one.get("text")) for one in blocks if one.get("type") == "text")
    if event["role"] == "user":  # All but the query is context that Cursor added.
        query = _QUERY.search(text)
        typed = query[1] if query else "" if text.lstrip().startswith(("<", "[Previous conversation")) else text
        return Message("user", _time(text), typed.strip())
    calls = [ToolCall(as_str(one.get("name")), one.get("input")) for one in blocks if one.get("type") == "tool_use"]
    return Message("assistant", None, _REASONING.sub("", text).strip(), calls)


def _time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if match := _TIMESTAMP.search(text.partition("<user_query>")[0]):
            offset = timedelta(hours=int(match[4] or 0), minutes=int(match[5] or 0)) * (-1 if match[3] == "-" else 1)
            time = datetime.strptime(f"{match[1]} {match[2]}", "%b %d, %Y, %I:%M %p")
            return time.replace(tzinfo=timezone(offset)) if 2000 < time.year < 2200 else None
    return None


def _project_folder(project: Path) -> str | None:
    """Cursor names its folder for a project after the project's path, as in `code-web-shop` for `/code/web shop`."""
    if recorded := as_str(parse_dict(read_small_file(project / ".workspace-trusted")).get("workspacePath")):
        return recorded
    words, root = _words(project.name), Path(project.anchor)
    if project.drive and words:
        root, words = Path(f"{words[0]}:/"), words[1:]
    found = _find_folder(root, words)
    return str(found) if found else folder_from_flattened_path(f"-{project.name}", project.name.rpartition("-")[2])


def _find_folder(parent: Path, words: list[str]) -> Path | None:
    if not words:
        return parent
    with suppress(OSError):
        for child in sorted(parent.iterdir()):
            own = _words(child.name)
            if (
                own
                and own == words[: len(own)]
                and child.is_dir()
                and (found := _find_folder(child, words[len(own) :]))
            ):
                return found
    return None


def _words(name: str) -> list[str]:
    return flatten_path(name).replace("-", " ").split()
