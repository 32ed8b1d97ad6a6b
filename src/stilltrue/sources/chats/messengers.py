"""Code shared by the readers of Telegram and Slack, whose messages have lasting ids and can be edited."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from stilltrue.documents import EDITED_MARK, Document, Passage, digest
from stilltrue.sources.chunking import chunk_message
from stilltrue.sources.inputs import SourceInput, clean_field


@dataclass(frozen=True)
class ChatMessage:
    id: str
    """The same in every export, and after an edit."""
    wording: str
    """What an edit changes. It has no names of people, chats or files, since those differ between exports."""
    text: str
    own_words: str
    author: str
    time: datetime
    edited: datetime | None
    thread: str
    title: str
    heading: str | None = None


def message_document(app: str, message: ChatMessage) -> Iterator[Document]:
    """Yield the message's document, unless it has no text."""
    message_id = (clean_field(message.id) or "").replace(" ", "_")
    edit = f"{EDITED_MARK}{message.edited.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if message.edited else ""
    if passages := [Passage(one.text, clean_field(message.heading)) for one in chunk_message(message.text)]:
        yield Document(
            digest(app, message.id, message.wording.encode(errors="replace")),
            "message",
            passages,
            message.time,
            dated=True,
            key=message_id,
            title=clean_field(message.title),
            author=clean_field(message.author),
            app=app,
            thread=clean_field(f"{app} {message.thread}"),
            ref=f"{message_id}{edit}",
            own_words=message.own_words or None,
        )


def parse_unix_time(source: SourceInput, seconds: object) -> datetime | None:
    try:
        return datetime.fromtimestamp(float(str(seconds)), source.zone) if 0 < float(str(seconds)) < 1e10 else None
    except ValueError:
        return None


def format_link(label: str, url: str) -> str:
    """Show a link's address after its label, unless the label is that address."""
    if not url or label in (url.partition("://")[2], url.partition(":")[2]):
        return label
    return url if label in ("", url) else f"{label} ({url})"


def format_forward(author: str, text: str) -> str:
    return f"Forwarded from {author or 'someone'}:\n{text}" if text.strip() else ""


def join_lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
