"""Read ChatGPT's `conversations.json`."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from stilltrue.documents import Document
from stilltrue.sources.chats import conversations
from stilltrue.sources.chats.chatgpt_canvases import CanvasHistory
from stilltrue.sources.chats.conversations import (
    ExportedConversation,
    ExportedMessage,
    as_dict,
    as_list,
    as_str,
    parse_dict,
)
from stilltrue.sources.inputs import SourceInput

_OPENING = re.compile(r'[\s\[]*+\{.*?"(?:mapping"\s*:\s*\{|(?:current_node|moderation_results|is_archived)"\s*:)', re.S)
_SHOWN = ("text", "multimodal_text", "code", "")
_WIDGET_STATE = "The latest state of the widget is:"
# Marks that the site draws as a link or a card. Of an entity, such as a city, it shows the name.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]{0,50}",\s?"([^"]{0,200})"[^\ue200\ue201]*+\ue201')
_MARK = re.compile(r" ?(?:\ue200[^\ue200\ue201]*+\ue201|【[^【】†]{1,20}†[^【】]*+】)|[\ue200-\ue206]")


def is_chatgpt(start: str) -> bool:
    return bool(_OPENING.match(start)) and ('"create_time"' in start or '"parent"' in start or '"message"' in start)


def read_chatgpt(source: SourceInput) -> Iterator[Document]:
    return conversations.read_export(source, _conversation)


def _conversation(exported: Mapping[str, Any]) -> ExportedConversation | None:
    if "mapping" not in exported:
        return None
    nodes = {name: as_dict(node) for name, node in as_dict(exported["mapping"]).items()}
    parents = {name: as_str(node.get("parent")) or None for name, node in nodes.items()}
    leaf = as_str(exported.get("current_node"))
    created_at = {name: _create_time(node) for name, node in nodes.items()}.__getitem__
    # Where the links were left out, there are no branches to tell apart.
    path = (
        conversations.active_branch(parents, leaf, created_at)
        if any(parents.values())
        else sorted(nodes, key=created_at)
    )
    messages = list(_messages([as_dict(nodes[name].get("message")) for name in path]))
    name = as_str(exported.get("conversation_id")) or as_str(exported.get("id"))
    url = f"https://chatgpt.com/c/{name}" if re.fullmatch(r"[\w-]+", name) else None
    title = as_str(exported.get("title"))
    return ExportedConversation("ChatGPT", name, title, exported.get("create_time"), messages, url)


def _create_time(node: Mapping[str, Any]) -> float:
    time = as_dict(node.get("message")).get("create_time")
    return time if isinstance(time, int | float) else 0


def _messages(branch: list[dict[str, Any]]) -> Iterator[ExportedMessage]:
    """Yield the messages, each canvas as it was last edited, and each research report."""
    canvases, reports = CanvasHistory(), set[str]()
    for index, (message, reply) in enumerate(pairwise([*branch, {}])):
        if as_str(message.get("recipient")).startswith("canmore."):
            canvases.apply(index, message, parse_dict(_text(message)), reply, _text(reply))
    for index, message in enumerate(branch):
        if shown := _message(message):
            yield shown
        name, time = as_str(message.get("id")), message.get("create_time")
        if canvas := canvases.by_position.get(index):
            files = ((canvas.name, _without_marks(canvas.text)),)
            yield ExportedMessage(name, "assistant", time, "", files, is_aside=True, revision=canvas.revision)
        if (report := _research_report(message)) and report not in reports:
            reports.add(report)
            yield ExportedMessage(name, "assistant", time, "", (("Research report", report),), is_aside=True)


def _research_report(message: Mapping[str, Any]) -> str:
    """A report is in the state of the widget that shows it, and is not a message of the conversation."""
    state = parse_dict(as_dict(as_dict(message.get("metadata")).get("chatgpt_sdk")).get("widget_state"))
    if not state and as_dict(message.get("author")).get("role") == "tool":
        state = parse_dict(_text(message).partition(_WIDGET_STATE)[2])
    return _without_marks(_text(as_dict(state.get("report_message"))))


def _message(message: Mapping[str, Any]) -> ExportedMessage | None:
    """Keep only what the page showed as a message: no tool call or result, reasoning, or standing instruction."""
    role, content = as_dict(message.get("author")).get("role"), as_dict(message.get("content"))
    is_hidden = as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation")
    is_shown = as_str(content.get("content_type")) in _SHOWN and not is_hidden
    if role not in ("user", "assistant") or not is_shown or message.get("recipient") not in (None, "all"):
        return None
    text = _without_marks(_text(message)) if role == "assistant" else _text(message)
    return ExportedMessage(as_str(message.get("id")), role, message.get("create_time"), text)


def _text(message: Mapping[str, Any]) -> str:
    content = as_dict(message.get("content"))
    # Speech has its transcript in `text`. An image has none.
    parts = [as_str(part) or as_str(as_dict(part).get("text")) for part in as_list(content.get("parts"))]
    return "\n\n".join(filter(None, parts)) or as_str(content.get("text"))


def _without_marks(text: str) -> str:
    return text if text.isascii() else _MARK.sub("", _ENTITY.sub(r"\1", text))
