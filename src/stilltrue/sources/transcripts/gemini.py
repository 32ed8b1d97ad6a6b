"""Read Gemini CLI's chats: one JSON object in older versions, and a log of messages and rewinds in newer ones."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

from stilltrue.documents import CODING_ASSISTANTS, Document
from stilltrue.sources.chats.conversations import MAX_CONVERSATION_MB, as_dict, as_list, as_str, parse_dict
from stilltrue.sources.files.json_streams import read_json_values
from stilltrue.sources.inputs import SourceInput
from stilltrue.sources.transcripts.activity import ToolCall
from stilltrue.sources.transcripts.locations import read_small_file
from stilltrue.sources.transcripts.messages import Message, Transcript, read_events, transcript_documents

_HEADER = re.compile(r'\s*\{\s*"sessionId"\s*:\s*"[^"]*"\s*,\s*"projectHash"\s*:')
_AUTHORS = {"user": "user", "gemini": "assistant"}
_INSERTED = re.compile(
    r"<(session_context|hook_context|state_snapshot)>.*?(?:</\1>|\Z)|--- Content from referenced files ---.*", re.DOTALL
)
_NOTICE = re.compile(
    r"/[\w:-]+(?:\s|$)|System: |Please continue\.$|I ran the following shell command:"
    r"|Here is (?:the user's editor context|a summary of changes in the user)"
    r"|This is the Gemini CLI\. We are setting up|Got it\. Thanks for the (?:additional )?context!"
)


def is_gemini(start: str) -> bool:
    return bool(_HEADER.match(start))


def read_gemini(source: SourceInput) -> Iterator[Document]:
    # Resuming an old chat copies it to a log, and leaves the old file behind.
    if source.path and source.path.suffix == ".json" and source.path.with_suffix(".jsonl").is_file():
        return
    header, messages = _replay(_records(source))
    if header.get("kind") == "subagent":
        return
    folder = _project_folder(source.path, as_str(header.get("projectHash")), messages)
    if messages and not folder:
        source.note("Its project's folder is not recorded. To put it in that project's scope, add it with --scope.")
    app, title = CODING_ASSISTANTS["gemini"], as_str(header.get("summary"))
    yield from transcript_documents(source, Transcript(app, as_str(header.get("sessionId")), folder, messages, title))


def _records(source: SourceInput) -> Iterator[dict[str, Any]]:
    if source.open_text().readline(100).strip() != "{":
        return read_events(source)
    return (as_dict(value) for _, value in read_json_values(source.open_text(), "Chat", MAX_CONVERSATION_MB))


def _replay(records: Iterable[dict[str, Any]]) -> tuple[dict[str, Any], list[Message]]:
    """A message is written again whenever it changes. What a patch removes was only compressed, and stays."""
    header: dict[str, Any] = {}
    messages: dict[str, Message] = {}
    for record in records:
        if (target := as_str(record.get("$rewindTo"))) in messages:
            ids = list(messages)
            messages |= {one: messages[one]._replace(is_rewound=True) for one in ids[ids.index(target) :]}
        _drop_copies(messages, record)
        header = record | header | as_dict(record.get("$set")) if "id" not in record else header
        for one in map(as_dict, as_list(record.get("messages")) or [record]):
            if as_str(one.get("id")):
                messages[one["id"]] = _message(one)
    return header, list(messages.values())


def _drop_copies(messages: dict[str, Message], record: Mapping[str, Any]) -> None:
    """Compression writes the latest messages again with new ids, and then removes the old ids."""
    removed = set(map(as_str, as_list(as_dict(record.get("$patch")).get("removeIds"))))
    if kept := as_list(as_dict(record.get("$set")).get("messages")):
        removed = messages.keys() - {as_str(as_dict(one).get("id")) for one in kept}
    newer = list(takewhile(lambda name: name not in removed, reversed(messages))) if removed else []
    earlier_texts = {"", *(messages[name].text for name in messages.keys() - newer)} if newer else set()
    for name in takewhile(lambda name: messages[name].text in earlier_texts, newer):
        messages[name] = messages[name]._replace(text="")


def _message(record: Mapping[str, Any]) -> Message:
    author, content = _AUTHORS.get(as_str(record.get("type"))), record.get("displayContent") or record.get("content")
    parts = [as_dict(part) or {"text": part} for part in as_list(content) or [content]]
    texts = [as_str(part.get("text")) for part in parts if not part.get("thought")]
    text = _INSERTED.sub("", "".join(texts)).strip()
    is_generated = not author or _NOTICE.match(text) or any("functionResponse" in part for part in parts)
    calls = [
        ToolCall(as_str(call.get("name")), call.get("args")) for call in map(as_dict, as_list(record.get("toolCalls")))
    ]
    return Message(author or "assistant", record.get("timestamp"), "" if is_generated else text, calls)


def _project_folder(path: Path | None, project_hash: str, messages: list[Message]) -> str | None:
    """Older versions record only a hash of the folder. It is then sought among the folders that are named nearby."""
    candidates = [str(Path.cwd())]
    for parent in path.parents[1:2] if path else ():
        if folder := read_small_file(parent / ".project_root").strip():
            return folder
        candidates += as_dict(parse_dict(read_small_file(parent.parent.parent / "projects.json")).get("projects"))
        candidates += parse_dict(read_small_file(parent.parent.parent / "trustedFolders.json"))
    arguments = (value for message in messages for call in message.calls for value in as_dict(call.arguments).values())
    candidates += (value for value in map(as_str, arguments) if len(value) < 1000 and PurePath(value).is_absolute())
    folders = {str(one) for named in map(PurePath, candidates) for one in (named, *named.parents)}
    hashes = {hashlib.sha256(folder.encode(errors="replace")).hexdigest(): folder for folder in folders}
    return hashes.get(project_hash)
