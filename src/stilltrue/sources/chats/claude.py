"""Claude's `conversations.json`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from stilltrue.documents import Document
from stilltrue.sources.chats.conversations import Conversation, Turn, branch, fields, items, read_export, string
from stilltrue.sources.inputs import Input

# A long summary can stand before the first messages.
_OPENING = re.compile(
    r'[\s\[]*+\{(?:\s*"uuid":[^,]+,\s*"name":\s*"(?:[^"\\]|\\.)*+",\s*"summary"|.*?"chat_messages"\s*:)', re.S
)
_AUTHORS = {"human": "user", "user": "user", "assistant": "assistant"}


def is_claude(start: str) -> bool:
    return bool(_OPENING.match(start))


def read_claude(given: Input) -> Iterator[Document]:
    return read_export(given, _conversation)


def _conversation(exported: Mapping[str, Any]) -> Conversation | None:
    if "chat_messages" not in exported:
        return None
    said = [fields(message) for message in items(exported["chat_messages"])]
    by_id = {string(message.get("uuid")): message for message in said}
    parents = {name: string(message.get("parent_message_uuid")) or None for name, message in by_id.items()}
    # Older exports have no links, and list one branch.
    if all(list(parents.values())[1:]) and any(parent in by_id for parent in parents.values()):
        leaf = string(exported.get("current_leaf_message_uuid"))
        said = [by_id[name] for name in branch(parents, leaf, lambda name: string(by_id[name].get("created_at")))]
    turns = [_turn(message) for message in said if string(message.get("sender")) in _AUTHORS]
    name = string(exported.get("uuid"))
    url = f"https://claude.ai/chat/{name}" if re.fullmatch(r"[\w-]+", name) else None
    return Conversation("Claude", name, string(exported.get("name")), exported.get("created_at"), turns, url)


def _turn(message: Mapping[str, Any]) -> Turn:
    blocks = [fields(block) for block in items(message.get("content"))]
    # Beside blocks, `text` repeats them, with the reasoning and a notice for each tool call.
    text = "\n\n".join(filter(None, (string(b.get("text")) for b in blocks if b.get("type") in ("text", "voice_note"))))
    if not (text or any(block.get("type") in ("thinking", "tool_use") for block in blocks)):
        text = string(message.get("text"))
    attached = map(fields, items(message.get("attachments")))
    artifacts = (fields(block.get("input")) for block in blocks if block.get("name") == "artifacts")
    files = (
        *((string(one.get("file_name")) or "Pasted", string(one.get("extracted_content"))) for one in attached),
        *((string(one.get("title")) or "Artifact", string(one.get("content"))) for one in artifacts),
    )
    return Turn(string(message.get("uuid")), _AUTHORS[message["sender"]], message.get("created_at"), text, files)
