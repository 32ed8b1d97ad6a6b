"""Read Codex's rollout files. Its `event_msg` lines have what the user saw, without the context that the model got."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from stilltrue.documents import CODING_ASSISTANTS, Document
from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.transcripts.activity import ToolCall
from stilltrue.sources.transcripts.messages import Message, Transcript, read_events, rewind, transcript_documents

_FIRST_LINE = re.compile(r'\s*\{[^{]*"type"\s*:\s*"session_meta"[^{]*"payload"\s*:')
_AUTHORS = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
# The editor extension puts the open files and the selection before this.
_REQUEST_HEADING = "## My request for Codex:"
_MAX_EARLIER_FILES = 100


def is_codex(start: str) -> bool:
    return bool(_FIRST_LINE.match(start))


def read_codex(source: SourceInput) -> Iterator[Document]:
    header = _header(source)
    if isinstance(header.get("source"), dict) and {"subagent", "internal"} & set(header["source"]):
        return
    messages = _read_messages(source, _MAX_EARLIER_FILES, None)
    transcript = Transcript(CODING_ASSISTANTS["codex"], as_str(header.get("id")), as_str(header.get("cwd")), messages)
    yield from transcript_documents(source, transcript)


def _header(source: SourceInput) -> dict[str, Any]:
    return as_dict(next(read_events(source), {}).get("payload"))


def _read_messages(source: SourceInput, depth: int, end: object) -> list[Message]:
    """The lines from the ordinal `end` on were rewound."""
    messages = _earlier_messages(source, depth) if depth else []
    for event in read_events(source):
        payload, ordinal = as_dict(event.get("payload")), event.get("ordinal")
        if payload.get("type") == "thread_rolled_back":
            _roll_back(messages, payload.get("num_turns"))
        elif message := _message(event, payload):
            is_rewound = isinstance(end, int) and isinstance(ordinal, int) and ordinal >= end
            messages.append(message._replace(is_rewound=is_rewound))
    return messages


def _earlier_messages(source: SourceInput, depth: int) -> list[Message]:
    """Newer versions rewind by starting another file, which says how much of the earlier one still counts."""
    header = _header(source)
    base = as_dict(header.get("history_base"))
    name = as_str(base.get("thread_id"))
    if not (source.path and source.path.parents[3:] and re.fullmatch(r"[\w-]+", name)):
        return []
    for path in set(source.path.parents[3].glob(f"*/*/*/rollout-*{name}.jsonl")) - {source.path}:
        with path.open("rb") as stream:
            earlier = replace(source, stream=stream, path=path)
            if _header(earlier).get("id") == header.get("id"):  # A fork has an id of its own, and rewinds nothing.
                return _read_messages(earlier, depth - 1, base.get("end_ordinal_exclusive"))
    return []


def _roll_back(messages: list[Message], turns: object) -> None:
    prompts = [index for index, one in enumerate(messages) if one.author == "user" and not one.is_rewound]
    if prompts and isinstance(turns, int) and turns > 0:
        rewind(messages, prompts[-turns:][0])


def _message(event: Mapping[str, Any], payload: Mapping[str, Any]) -> Message | None:
    time = event.get("timestamp")
    if payload.get("type") in ("function_call", "custom_tool_call", "local_shell_call"):
        arguments = payload.get("arguments") or payload.get("input") or payload.get("action")
        name = as_str(payload.get("namespace")) + as_str(payload.get("name"))
        return Message("assistant", time, "", [ToolCall(name, arguments)])
    item = as_dict(payload.get("item")) if payload.get("type") == "item_completed" else payload
    kind = as_str(item.get("type"))
    if event.get("type") != "event_msg" or item.get("phase") == "commentary":
        return None
    if kind == "CommandExecution":
        return Message("assistant", time, "", [ToolCall(kind, {"command": item.get("command")})])
    if kind == "FileChange":
        return Message("assistant", time, "", [ToolCall("edit", {"path": one}) for one in as_dict(item.get("changes"))])
    parts = (as_str(as_dict(part).get("text")) for part in as_list(item.get("content")))
    text = as_str(item.get("message")) or "\n\n".join(filter(None, parts))
    if text.lstrip().startswith(("# Context from my IDE", "# Files mentioned by the user")):
        text = text.rpartition(_REQUEST_HEADING)[2]
    return Message(_AUTHORS[kind], time, text.strip()) if kind in _AUTHORS else None
