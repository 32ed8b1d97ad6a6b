"""Read Claude Code's transcripts. Each line is an event, and only some events are messages."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from stilltrue.documents import CODING_ASSISTANTS, Document, sanitize_text
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats import conversations
from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.files import json_streams
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.projects import folder_from_flattened_path
from stilltrue.sources.transcripts.activity import ToolCall
from stilltrue.sources.transcripts.messages import Message, Transcript, read_events, transcript_documents

APP_NAME = CODING_ASSISTANTS["claude-code"]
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
    messages: list[Message] = []
    metadata: dict[str, str] = {}
    queue, branches = _MessageQueue(), _Branches()
    for event in read_events(source):
        # The first folder is the project's. Later ones are wherever a command went.
        metadata = {name: text for name in ("cwd", "sessionId") if (text := as_str(event.get(name)))} | metadata
        metadata |= {name: text for name in ("customTitle", "aiTitle", "summary") if (text := as_str(event.get(name)))}
        messages += queue.follow(event)
        message = _turn(event) or _queued_turn(event)
        branches.follow(event, message)
        if message:
            messages.append(message)
    rewound = branches.rewound_ids()
    messages = [message._replace(is_rewound=message.id in rewound) for message in messages]
    title = metadata.get("customTitle") or metadata.get("aiTitle") or metadata.get("summary")
    transcript = Transcript(APP_NAME, metadata.get("sessionId"), metadata.get("cwd"), messages, title)
    yield from transcript_documents(source, transcript)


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


def _turn(event: Mapping[str, Any]) -> Message | None:
    role, message = event.get("type"), as_dict(event.get("message"))
    is_generated = any(map(event.get, _NON_MESSAGE_FLAGS)) or message.get("model") == "<synthetic>"
    if role not in ("user", "assistant") or is_generated:
        return None
    text = _text(message.get("content"), role)
    blocks = map(as_dict, as_list(message.get("content")))
    calls = [ToolCall(as_str(one.get("name")), one.get("input")) for one in blocks if one.get("type") == "tool_use"]
    return Message(role, event.get("timestamp"), text, calls, as_str(event.get("uuid"))) if text or calls else None


def _queued_turn(event: Mapping[str, Any]) -> Message | None:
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
    return Message("user", time, text, id=as_str(event.get("uuid")), is_aside=True) if text else None


def _text(content: object, role: str) -> str:
    blocks = [as_str(block.get("text")) for block in map(as_dict, as_list(content)) if block.get("type") == "text"]
    parts = [_INSERTED.sub("", part) if role == "user" else part for part in (as_str(content), *blocks)]
    return "\n\n".join(part.strip() for part in parts if part.strip() and not part.lstrip().startswith(_NOTICES))


class _MessageQueue:
    """Versions that write no `attachment` events have a message that was typed during a turn only in the queue's log.

    There, `remove` hands a message to the running turn, `dequeue` starts a turn with it, and `popAll` takes all back.
    """

    def __init__(self) -> None:
        self._waiting: deque[Message] = deque(maxlen=_MAX_QUEUED)
        self._handed_over: list[Message] = []
        self._has_attachments = False

    def follow(self, event: Mapping[str, Any]) -> list[Message]:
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
            self._waiting.append(Message("user", time, text, id=f"queued {time}", is_aside=True))
        elif operation == "popAll":
            self._waiting.clear()
        elif self._waiting:
            taken = next((one for one in self._waiting if text and one.text == text), self._waiting[0])
            self._waiting.remove(taken)
            if operation == "remove" and not taken.text.startswith("<"):
                self._handed_over.append(taken)


class _Branches:
    """A rewind leaves no mark, but the next prompt has the same parent as the prompt that was taken back."""

    def __init__(self) -> None:
        self._parents: dict[str, str | None] = {}
        self._prompts: dict[str, list[str]] = defaultdict(list)
        self._last: str | None = None

    def follow(self, event: Mapping[str, Any], message: Message | None) -> None:
        name, parent = as_str(event.get("uuid")), as_str(event.get("parentUuid") or event.get("logicalParentUuid"))
        if name and name not in self._parents:
            self._parents[name] = parent
            self._last = name if message else self._last
            if parent and message and message.author == "user" and not message.is_aside:
                self._prompts[parent].append(name)

    def rewound_ids(self) -> set[str]:
        active = set(conversations.active_branch(self._parents, self._last, str))
        forks = (prompts for prompts in self._prompts.values() if not active.isdisjoint(prompts))
        rewound = {prompt for prompts in forks for prompt in prompts} - active
        for name, parent in self._parents.items():
            if parent in rewound:
                rewound.add(name)
        return rewound
