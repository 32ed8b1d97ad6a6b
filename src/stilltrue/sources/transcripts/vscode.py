"""Read VS Code's chats: one JSON object in older versions, and a log of changes to that object in newer ones."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from stilltrue.documents import CODING_ASSISTANTS, Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats.conversations import MAX_CONVERSATION_MB, as_dict, as_list, as_str, parse_dict
from stilltrue.sources.files.json_streams import read_json_values
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.transcripts.activity import ToolCall
from stilltrue.sources.transcripts.locations import read_small_file
from stilltrue.sources.transcripts.messages import Message, Transcript, read_events, transcript_documents

_LOG = re.compile(r'\s*\{\s*"kind"\s*:\s*0\s*,\s*"v"\s*:\s*\{')
_CHAT = re.compile(r'\s*\{\s*"(?:kind|version|requesterUsername|responderUsername)"')
_INITIAL, _SET, _PUSH, _DELETE = range(4)
_UNFINISHED_STATES = (0, 4)
_EMPTY_CODE_BLOCK = re.compile(r"^```\w*\s*```$", re.MULTILINE)


def is_vscode(start: str) -> bool:
    return bool(_CHAT.match(start) and re.search(r'"responderUsername"\s*:', start))


def read_vscode(source: SourceInput) -> Iterator[Document]:
    if _LOG.match(source.open_text().read(100)):
        chat = _replay(source)
    else:
        _, value = next(iter(read_json_values(source.open_text(), "Chat", MAX_CONVERSATION_MB)))
        chat = as_dict(value)
    messages = [message for request in as_list(chat.get("requests")) for message in _messages(as_dict(request))]
    name, folder = as_str(chat.get("sessionId")), _project_folder(source.path) if source.path else None
    transcript = Transcript(CODING_ASSISTANTS["vscode"], name, folder, messages, as_str(chat.get("customTitle")))
    yield from transcript_documents(source, transcript)


def _replay(source: SourceInput) -> dict[str, Any]:
    root: dict[str, Any] = {}
    try:
        for change in read_events(source):
            *outer, key = ["chat", *as_list(change.get("k"))]
            target: Any = root
            for step in outer:
                target = target[step]
            if change.get("kind") == _PUSH:
                items = as_list(target.get(key) if isinstance(target, dict) else target[key])
                target[key] = items[: change.get("i")] + as_list(change.get("v"))
            elif change.get("kind") in (_INITIAL, _SET, _DELETE):
                target[key] = change.get("v")
    except (LookupError, TypeError) as error:
        raise UnreadableInputError(
            "Its log of changes is damaged. Export the chat in VS Code, and add that."
        ) from error
    return as_dict(root.get("chat"))


def _messages(request: Mapping[str, Any]) -> Iterator[Message]:
    time, prompt = request.get("timestamp"), request.get("message")
    is_rewound = bool(request.get("shouldBeRemovedOnSend") or request.get("isHidden"))
    if not (request.get("isSystemInitiated") or request.get("confirmation")):
        yield Message(
            "user", time, (as_str(prompt) or as_str(as_dict(prompt).get("text"))).strip(), is_rewound=is_rewound
        )
    if as_dict(request.get("modelState")).get("value") not in _UNFINISHED_STATES:
        parts = [as_dict(part) for part in as_list(request.get("response"))]
        text = _EMPTY_CODE_BLOCK.sub("", "".join(map(_part_text, parts))).strip()
        yield Message("assistant", time, text, list(map(_tool_call, parts)), is_rewound=is_rewound)


def _part_text(part: Mapping[str, Any]) -> str:
    if part.get("kind") == "inlineReference":
        target = as_dict(part.get("inlineReference"))
        path = as_str((as_dict(target.get("uri")) or target).get("path"))
        return as_str(part.get("name")) or as_str(target.get("name")) or PurePosixPath(path).name
    return "\n\n" if part.get("toolId") else "" if part.get("kind") else as_str(part.get("value"))


def _tool_call(part: Mapping[str, Any]) -> ToolCall:
    if part.get("kind") == "textEditGroup":
        return ToolCall("edit", {"path": as_dict(part.get("uri")).get("path")})
    data = as_dict(part.get("toolSpecificData"))
    command = as_dict(data.get("commandLine")).get("original") or data.get("command")
    return ToolCall(as_str(part.get("toolId")), {"command": command})


def _project_folder(path: Path) -> str | None:
    """A workspace of several folders counts as the folder that holds its file."""
    workspace = parse_dict(read_small_file(path.parent.parent / "workspace.json"))
    uri = as_str(workspace.get("folder")) or as_str(workspace.get("workspace")).rpartition("/")[0]
    return re.sub(r"^/(?=\w:)", "", unquote(re.sub(r"^[\w-]+://[^/]*", "", uri))) or None
