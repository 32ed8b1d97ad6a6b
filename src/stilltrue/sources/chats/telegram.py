"""Read Telegram Desktop's `result.json`, of one chat or a whole account."""

import re
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from stilltrue.clock import localize
from stilltrue.documents import TELEGRAM_APP, Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats import messengers
from stilltrue.sources.chats.conversations import as_dict, as_list, as_str
from stilltrue.sources.chats.messengers import ChatMessage, format_forward, format_link, join_lines
from stilltrue.sources.files.nested_json import read_nested_values
from stilltrue.sources.inputs import SourceInput

_CHAT_TYPE = re.compile(
    r'"type"\s*:\s*"(?:(?:personal|bot)_chat|saved_messages|(?:private|public)_(?:(?:super)?group|channel))"'
)
_MESSAGE_FIELD = re.compile(r'"(?:date_unixtime|text_entities)"\s*:|"(?:from|actor)_id"\s*:\s*"(?:user|channel)\d')
_ACCOUNT = re.compile(
    r'"(?:about"\s*:\s*"(?:[^"\\]|\\.){0,500}?Telegram(?:[^"\\]|\\.)*+"\s*,\s*"\w+"\s*:\s*[\[{]'
    r'|personal_information"\s*:\s*\{[^{}]{0,2000}"user_id")'
)
# A tool that rewrites JSON may sort or reorder its keys, so any of them can come first.
_FIRST_KEY = re.compile(
    r'\s*\{\s*"(?:(?P<chat>name|type|id|messages)|about|personal_information|profile_\w+|stories|other_data'
    r'|(?:left_)?chats|(?:frequent_)?contacts|(?:web_)?sessions)"'
)
_CHATS = ("", "chats.list.item", "left_chats.list.item")
_FIELDS = frozenset(f"{chat}.{name}".lstrip(".") for chat in _CHATS for name in ("name", "type", "id"))
_MESSAGES = frozenset(f"{chat}.messages.item".lstrip(".") for chat in _CHATS)
_DELETED_ACCOUNT = "Deleted Account"
_UNNAMED_CHATS = {"saved_messages": "Saved Messages", "replies": "Replies", "personal_chat": _DELETED_ACCOUNT}
# A reply is nearly always to a recent message, and a large group has millions.
_REMEMBERED_MESSAGES = 100_000
_NOT_OWN_WORDS = ("blockquote", "pre", "strikethrough")


@dataclass
class _Chat:
    fields: dict[str, Any] = field(default_factory=dict)
    message_count: int = 0
    topics: dict[str, str] = field(default_factory=dict)
    """The titles of a forum's topics, by the id of the message that opened each."""
    recent: OrderedDict[str, tuple[str, str]] = field(default_factory=OrderedDict)
    """The author and topic of recent messages, by id."""

    @property
    def title(self) -> str:
        return as_str(self.fields.get("name")) or _UNNAMED_CHATS.get(as_str(self.fields.get("type")), TELEGRAM_APP)


def is_telegram(start: str) -> bool:
    if not (first := _FIRST_KEY.match(start)):
        return False
    is_chat = '"messages"' in start and (_CHAT_TYPE.search(start) or _MESSAGE_FIELD.search(start))
    is_account = not first["chat"] and (_ACCOUNT.search(start) or _MESSAGE_FIELD.search(start))
    return bool(is_chat or is_account)


def _chat_fields(source: SourceInput) -> list[dict[str, Any]]:
    """Read each chat's name, type and id in a first pass, since they may come after its messages."""
    chats: list[dict[str, Any]] = []
    with suppress(UnreadableInputError):  # The second pass reports it, after the messages that come before.
        for path, value in read_nested_values(source.open_text(), _FIELDS, _CHATS):
            if path in _CHATS:
                chats.append({})
            else:
                chats[-1 if "." in path else 0][path.rpartition(".")[2]] = value
    return chats


def read_telegram(source: SourceInput) -> Iterator[Document]:
    chat, fields = _Chat(), iter(_chat_fields(source))
    for path, value in read_nested_values(source.open_text(), _MESSAGES, _CHATS):
        if path in _CHATS:
            chat = _Chat(next(fields, {}))
            continue
        chat.message_count += 1
        exported = as_dict(value)
        if exported.get("type") == "service":
            if exported.get("action") == "topic_created":
                chat.topics[str(exported.get("id"))] = as_str(exported.get("title"))
        elif time := _time(source, exported, "date"):
            message = _message(chat, exported, time, _time(source, exported, "edited"))
            yield from messengers.message_document(TELEGRAM_APP, message)
        elif exported.get("type") != "unsupported":
            source.problem(f"Message {chat.message_count:,} of {chat.title[:80]} has no date, so it was passed over.")


def _message(chat: _Chat, exported: Mapping[str, Any], time: datetime, edited: datetime | None) -> ChatMessage:
    number, author = str(exported.get("id", chat.message_count)), as_str(exported.get("from")) or _DELETED_ACCOUNT
    # A reply may be to a message of another chat, whose ids mean nothing here.
    parent = "" if "reply_to_peer_id" in exported else str(exported.get("reply_to_message_id"))
    replied_to, topic = chat.recent.get(parent, ("", parent if parent in chat.topics else ""))
    chat.recent[number] = author, topic
    if len(chat.recent) > _REMEMBERED_MESSAGES:
        chat.recent.popitem(last=False)
    spans = _spans(exported)
    wording = "".join(map(_format_span, spans)).strip()
    text = join_lines(wording, *_attachments(exported))
    is_forwarded = "forwarded_from" in exported
    own_words = "".join(as_str(span.get("text")) for span in spans if span.get("type") not in _NOT_OWN_WORDS)
    chat_id = chat.fields.get("id", chat.title)
    return ChatMessage(
        id=f"{chat_id}/{number}",
        wording=wording,
        text=format_forward(as_str(exported["forwarded_from"]), text) if is_forwarded else text,
        own_words="" if is_forwarded or "via_bot" in exported else own_words,
        author=author,
        time=time,
        edited=edited,
        thread=f"{chat_id} {topic}",
        title=" › ".join(filter(None, (chat.title, chat.topics.get(topic)))),
        heading=f"Reply to {replied_to}" if replied_to else None,
    )


def _spans(exported: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the runs of text. `text` is a string, or a list of strings and formatted runs."""
    text = exported.get("text") or exported.get("text_entities")
    return [{"text": span} if isinstance(span, str) else as_dict(span) for span in as_list(text) or [text]]


def _format_span(span: Mapping[str, Any]) -> str:
    """Keep the formatting that changes what the words mean."""
    text = as_str(span.get("text"))
    match span.get("type"):
        case "text_link":
            return format_link(text, as_str(span.get("href")))
        case "strikethrough":
            return f"~~{text}~~"
        case "blockquote":
            return "".join(f"> {line}" for line in text.splitlines(keepends=True))
        case "pre":
            return f"```\n{text}\n```"
    return text


def _attachments(exported: Mapping[str, Any]) -> Iterator[str]:
    """Describe a poll, a contact, a place or a document. Photos, stickers and recordings have no words."""
    if poll := as_dict(exported.get("poll")):
        yield f"Poll: {as_str(poll.get('question'))}"
        yield from (f"- {as_str(as_dict(answer).get('text'))}" for answer in as_list(poll.get("answers")))
    if contact := as_dict(exported.get("contact_information")):
        parts = (as_str(contact.get(name)) for name in ("first_name", "last_name", "phone_number"))
        yield f"Contact: {' '.join(filter(None, parts))}"
    if place := ", ".join(filter(None, (as_str(exported.get(name)) for name in ("place_name", "address")))):
        yield f"Place: {place}"
    if (name := as_str(exported.get("file_name"))) and "media_type" not in exported:
        yield f"File: {name}"


def _time(source: SourceInput, exported: Mapping[str, Any], name: str) -> datetime | None:
    """Older exports have only the local time, and give 1970 as the time of an edit that never was."""
    if time := messengers.parse_unix_time(source, exported.get(f"{name}_unixtime")):
        return time
    try:
        written = datetime.fromisoformat(as_str(exported.get(name)))
    except ValueError:
        return None
    return localize(written, source.zone) if 1970 < written.year < 3000 else None
