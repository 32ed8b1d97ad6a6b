"""Read Claude Code's transcripts. Each line is an event, and only some events are messages."""

import json
import re
from collections import deque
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
_MAX_QUEUED = 100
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
    queue = _MessageQueue()
    advice = "If that conversation is still going on, add it again later."
    for _, line in json_streams.read_json_lines(
        source.open_text(), conversations.MAX_CONVERSATION_MB, source.problem, advice
    ):
        event = as_dict(line)
        # The first folder is the project's. Later ones are wherever a command went.
        metadata = {name: text for name in ("cwd", "sessionId") if (text := as_str(event.get(name)))} | metadata
        metadata |= {name: text for name in ("customTitle", "aiTitle", "summary") if (text := as_str(event.get(name)))}
        turns += queue.follow(event)
        if turn := _turn(event) or _queued_turn(event):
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
    text = _text(message.get("content"), role)
    return ExportedMessage(as_str(event.get("uuid")), role, event.get("timestamp"), text) if text else None


def _queued_turn(event: Mapping[str, Any]) -> ExportedMessage | None:
    """Return a message that the user typed while Claude worked. Finished tasks and other agents use the queue too."""
    queued = as_dict(event.get("attachment"))
    is_typed = queued.get("commandMode") in (None, "prompt") and as_dict(queued.get("origin")).get("kind") in (
        None,
        "human",
    )
    is_generated = any(map(event.get, _NON_MESSAGE_FLAGS)) or queued.get("isMeta")
    if queued.get("type") != "queued_command" or is_generated or not is_typed:
        return None
    time, text = event.get("timestamp") or queued.get("timestamp"), _text(queued.get("prompt"), "user")
    return ExportedMessage(as_str(event.get("uuid")), "user", time, text, is_aside=True) if text else None


def _text(content: object, role: str) -> str:
    blocks = [as_str(block.get("text")) for block in map(as_dict, as_list(content)) if block.get("type") == "text"]
    parts = [_INSERTED.sub("", part) if role == "user" else part for part in (as_str(content), *blocks)]
    return "\n\n".join(part.strip() for part in parts if part.strip() and not part.lstrip().startswith(_NOTICES))


class _MessageQueue:
    """Versions that write no `attachment` events have a message that was typed during a turn only in the queue's log.

    There, `remove` hands a message to the running turn, `dequeue` starts a turn with it, and `popAll` takes all back.
    """

    def __init__(self) -> None:
        self._waiting: deque[ExportedMessage] = deque(maxlen=_MAX_QUEUED)
        self._handed_over: list[ExportedMessage] = []
        self._has_attachments = False

    def follow(self, event: Mapping[str, Any]) -> list[ExportedMessage]:
        """Return the messages that Claude got before this event, and that no other event has."""
        kind, found = event.get("type"), []
        self._has_attachments |= kind == "attachment"
        if kind == "queue-operation":
            self._apply(event)
        elif kind == "user" and self._handed_over and (turn := _turn(event)):
            self._handed_over = [one for one in self._handed_over if one.text not in turn.text]
        elif kind == "assistant":
            found, self._handed_over = [] if self._has_attachments else self._handed_over, []
        return found

    def _apply(self, event: Mapping[str, Any]) -> None:
        operation, text, time = event.get("operation"), _text(event.get("content"), "user"), event.get("timestamp")
        if operation == "enqueue":
            self._waiting.append(ExportedMessage(f"queued {time}", "user", time, text, is_aside=True))
        elif operation == "popAll":
            self._waiting.clear()
        elif self._waiting:
            taken = next((one for one in self._waiting if text and one.text == text), self._waiting[0])
            self._waiting.remove(taken)
            if operation == "remove" and not taken.text.startswith("<"):
                self._handed_over.append(taken)
