"""Read Claude's `conversations.json`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from stilltrue.documents import Document
from stilltrue.sources.chats import conversations
from stilltrue.sources.chats.conversations import ExportedConversation, ExportedMessage, as_dict, as_list, as_str
from stilltrue.sources.inputs import SourceInput

# A long summary can stand before the first messages.
_OPENING = re.compile(
    r'[\s\[]*+\{(?:\s*"uuid":[^,]+,\s*"name":\s*"(?:[^"\\]|\\.)*+",\s*"summary"|.*?"chat_messages"\s*:)', re.S
)
_AUTHORS = {"human": "user", "user": "user", "assistant": "assistant"}


def is_claude(start: str) -> bool:
    return bool(_OPENING.match(start))


def read_claude(source: SourceInput) -> Iterator[Document]:
    return conversations.read_export(source, _conversation)


def _conversation(exported: Mapping[str, Any]) -> ExportedConversation | None:
    if "chat_messages" not in exported:
        return None
    messages = [as_dict(message) for message in as_list(exported["chat_messages"])]
    by_id = {as_str(message.get("uuid")): message for message in messages}
    parents = {name: as_str(message.get("parent_message_uuid")) or None for name, message in by_id.items()}
    # Older exports have no links, and list one branch.
    if all(list(parents.values())[1:]) and any(parent in by_id for parent in parents.values()):
        leaf = as_str(exported.get("current_leaf_message_uuid"))
        branch = conversations.active_branch(parents, leaf, lambda name: as_str(by_id[name].get("created_at")))
        messages = [by_id[name] for name in branch]
    turns = [_message(message) for message in messages if as_str(message.get("sender")) in _AUTHORS]
    name = as_str(exported.get("uuid"))
    url = f"https://claude.ai/chat/{name}" if re.fullmatch(r"[\w-]+", name) else None
    return ExportedConversation("Claude", name, as_str(exported.get("name")), exported.get("created_at"), turns, url)


def _message(message: Mapping[str, Any]) -> ExportedMessage:
    blocks = [as_dict(block) for block in as_list(message.get("content"))]
    # Beside blocks, `text` repeats them, with the reasoning and a notice for each tool call.
    text = "\n\n".join(filter(None, (as_str(b.get("text")) for b in blocks if b.get("type") in ("text", "voice_note"))))
    if not (text or any(block.get("type") in ("thinking", "tool_use") for block in blocks)):
        text = as_str(message.get("text"))
    attached = map(as_dict, as_list(message.get("attachments")))
    artifacts = (as_dict(block.get("input")) for block in blocks if block.get("name") == "artifacts")
    files = (
        *((as_str(file.get("file_name")) or "Pasted", as_str(file.get("extracted_content"))) for file in attached),
        *((as_str(file.get("title")) or "Artifact", as_str(file.get("content"))) for file in artifacts),
    )
    author = _AUTHORS[message["sender"]]
    return ExportedMessage(as_str(message.get("uuid")), author, message.get("created_at"), text, files)
