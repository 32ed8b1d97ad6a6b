"""Read Claude Code's transcripts. Each line is an event, and only some events are messages."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from stilltrue.documents import Document, sanitize_text
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats import conversations
from stilltrue.sources.chats.conversations import ExportedConversation, ExportedMessage, as_dict, as_list, as_str
from stilltrue.sources.files import json_streams
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.projects import folder_from_flattened_path

APP_NAME = "Claude Code"
_TITLE_CHARACTERS = 80
_TRANSCRIPT_FIELD = re.compile(r'"(?:sessionId|parentUuid|leafUuid)"\s*:|"type"\s*:\s*"file-history-snapshot"')
_NON_MESSAGE_FLAGS = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
# What the program puts into a turn: reminders, commands and their output, the state of the editor.
_INSERTED = re.compile(
    r"<(system-reminder|local-command-[a-z]+|command-(?:name|message|contents)|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|task-notification|user-prompt-submit-hook)>.*?(?:</\1>|\Z)|</?command-args>",
    re.DOTALL,
)
_FLATTENED = re.compile(r"(?:[A-Za-z]-)?-")
_NOTICES = ("[Request interrupted", "This session is being continued from", "Caveat: The messages below")


def is_claude_code(start: str) -> bool:
    """Tell a transcript from our own records, which may have any fields but always have `text`."""
    first = start.lstrip().partition("\n")[0]
    try:
        is_record = any(name.lower() in ("text", "stilltrue") for name in as_dict(json.loads(first)))
    except (ValueError, RecursionError):
        is_record = bool(re.match(r'\{[^{]*?"text"\s*:', first))
    return first.startswith("{") and not is_record and bool(_TRANSCRIPT_FIELD.search(start))


def read_claude_code(source: SourceInput) -> Iterator[Document]:
    turns: list[ExportedMessage] = []
    metadata: dict[str, str] = {}
    advice = "If that conversation is still going on, add it again later."
    for _, line in json_streams.read_json_lines(
        source.open_text(), conversations.MAX_CONVERSATION_MB, source.problem, advice
    ):
        event = as_dict(line)
        # The first folder is the project's. Later ones are wherever a command went.
        metadata = {name: text for name in ("cwd", "sessionId") if (text := as_str(event.get(name)))} | metadata
        metadata |= {name: text for name in ("customTitle", "aiTitle", "summary") if (text := as_str(event.get(name)))}
        if turn := _turn(event):
            turns.append(turn)
    opening = next((" ".join(turn.text.split())[:_TITLE_CHARACTERS] for turn in turns if turn.author == "user"), None)
    title = metadata.get("customTitle") or metadata.get("aiTitle") or metadata.get("summary") or opening
    folder = sanitize_text(metadata["cwd"][:4096]) if "cwd" in metadata else None
    conversation = ExportedConversation(APP_NAME, metadata.get("sessionId"), title, None, turns, folder=folder)
    yield from conversations.message_documents(source, conversation)


def transcript_project_folder(location: str, name: str) -> str | None:
    """Return the folder that the transcript at `location` ran in, if that may be the project `name`.

    Claude Code deletes old transcripts. The name of the folder that held the file then still gives the project.
    """
    path = Path(location)
    with suppress(OSError, UnreadableInputError):
        if path.suffix == ".jsonl" and path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                for _, line in json_streams.read_json_lines(
                    file, conversations.MAX_CONVERSATION_MB, lambda _: None, ""
                ):
                    if folder := as_str(as_dict(line).get("cwd")):
                        return sanitize_text(folder[:4096])
    return folder_from_flattened_path(path.parent.name, name) if _FLATTENED.match(path.parent.name) else None


def _turn(event: Mapping[str, Any]) -> ExportedMessage | None:
    role, message = event.get("type"), as_dict(event.get("message"))
    is_generated = any(map(event.get, _NON_MESSAGE_FLAGS)) or message.get("model") == "<synthetic>"
    if role not in ("user", "assistant") or is_generated:
        return None
    content = message.get("content")
    blocks = [as_str(block.get("text")) for block in map(as_dict, as_list(content)) if block.get("type") == "text"]
    parts = [_INSERTED.sub("", part) if role == "user" else part for part in (as_str(content), *blocks)]
    text = "\n\n".join(part.strip() for part in parts if part.strip() and not part.lstrip().startswith(_NOTICES))
    return ExportedMessage(as_str(event.get("uuid")), role, event.get("timestamp"), text) if text else None
