"""Turn a Slack message's markup, blocks and attachments into the text that Slack shows."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import unescape

from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.chats.messengers import format_forward, format_link, join_lines

_REFERENCE = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_STRUCK = re.compile(r"(?<![\w~/])~(?=\S)([^~\n]{1,1000})(?<=\S)~(?![\w~])")
# This mark quotes all that follows it.
_LONG_QUOTE = re.compile(r"^>>>.*", re.DOTALL | re.MULTILINE)
_MAX_BLOCK_DEPTH = 8


def message_text(message: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """Return all of a message's text. `names` has the names of people and channels, by id."""
    text, blocks = as_str(message.get("text")), as_list(message.get("blocks"))
    # `text` repeats what a person typed. Beside an app's own blocks, it is only the line for the notification.
    if not text or any(as_dict(block).get("type") != "rich_text" for block in blocks):
        shown = join_lines(*_block_texts(blocks))
        text = shown if text in shown else join_lines(text, shown)
    attachments = (_attachment(as_dict(one)) for one in as_list(message.get("attachments")))
    files = (
        as_str(file.get("title")) or as_str(file.get("name")) for file in map(as_dict, as_list(message.get("files")))
    )
    return join_lines(_resolve(join_lines(text, *attachments), names), *(f"File: {name}" for name in files if name))


def own_words(message: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """Return what the author typed, without what they struck out, quoted or shared."""
    return _LONG_QUOTE.sub("", _resolve(_STRUCK.sub("", as_str(message.get("text"))), names))


def _resolve(markup: str, names: Mapping[str, str]) -> str:
    def reference(match: re.Match[str]) -> str:
        target, label = match[1], match[2] or ""
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:].partition('^')[0]}"
        return format_link(label, target)

    return unescape(_REFERENCE.sub(reference, _STRUCK.sub(r"~~\1~~", markup)))


def _attachment(attachment: Mapping[str, Any]) -> str:
    """Return a shared message, or an app's card. The preview of a link is not part of the conversation."""
    text = as_str(attachment.get("text"))
    if attachment.get("is_share") or attachment.get("is_msg_unfurl"):
        return format_forward(as_str(attachment.get("author_name")), text)
    if "from_url" in attachment or "original_url" in attachment:
        return ""
    fields = (
        ": ".join(filter(None, (as_str(field.get("title")), as_str(field.get("value")))))
        for field in map(as_dict, as_list(attachment.get("fields")))
    )
    heading = as_str(attachment.get("pretext")), as_str(attachment.get("title"))
    card = join_lines(*heading, text, *fields, *_block_texts(as_list(attachment.get("blocks"))))
    return card or as_str(attachment.get("fallback"))


def _block_texts(blocks: list[Any], depth: int = 0) -> Iterator[str]:
    for block in map(as_dict, blocks if depth < _MAX_BLOCK_DEPTH else ()):
        if block.get("type") == "actions":  # Buttons and menus.
            continue
        inner = [block.get("text"), *as_list(block.get("fields")), *as_list(block.get("elements"))]
        separator = "" if block.get("type") == "rich_text_section" else "\n"
        mention = f"<@{block['user_id']}>" if "user_id" in block else ""
        own = as_str(block.get("text")) or as_str(block.get("url")) or mention
        yield own or separator.join(filter(None, _block_texts(inner, depth + 1)))
