"""Code shared by the readers of assistants' exports. A conversation is a tree of messages, with one active branch."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from stilltrue.clock import parse_time
from stilltrue.documents import EDITED_MARK, Document, Passage, digest
from stilltrue.errors import UsageError
from stilltrue.sources.chunking import chunk_message, chunk_record
from stilltrue.sources.files import json_streams
from stilltrue.sources.inputs import SourceInput, clean_field

MAX_CONVERSATION_MB = 64


class ExportedMessage(NamedTuple):
    id: str | None
    author: str
    """`user` or `assistant`."""
    time: object
    text: str
    files: tuple[tuple[str, str], ...] = ()
    """The name and text of each attachment."""
    is_aside: bool = False
    """Whether it stands beside the turns, as a report does. It then changes neither their numbers nor their times."""
    revision: int | None = None
    """Set for a text that is edited in place, such as a canvas. The store keeps only the highest."""


class ExportedConversation(NamedTuple):
    app: str
    id: str | None
    title: str | None
    time: object
    turns: Iterable[ExportedMessage]
    url: str | None = None


def read_export(
    source: SourceInput, read: Callable[[Mapping[str, Any]], ExportedConversation | None]
) -> Iterator[Document]:
    for place, value in json_streams.read_json_values(source.open_text(), "Conversation", MAX_CONVERSATION_MB):
        for exported in as_list(value.get("conversations")) or [value] if isinstance(value, dict) else [value]:
            if conversation := read(as_dict(exported)):
                yield from message_documents(source, conversation)
            elif exported is not None:
                source.problem(f"{place}: It has no messages in a known form, so it was passed over.")


def message_documents(source: SourceInput, conversation: ExportedConversation) -> Iterator[Document]:
    """Yield a document for each message. Its id and text identify it, so a later export adds only new messages."""
    app, title = conversation.app, clean_field(conversation.title)
    name = clean_field(conversation.id) or digest(title, str(conversation.time)).hex()
    latest: datetime | None = None
    place = -1
    for turn in conversation.turns:
        # A reply can be stamped a little before its question.
        time = max(filter(None, (latest, parse_message_time(source, turn.time))), default=None)
        if not turn.is_aside:
            place, latest = place + 1, time
        time = time or parse_message_time(source, conversation.time)
        if verbatim := _passages(turn, chunk_record):
            ref = clean_field(turn.id)
            if ref and turn.revision is not None:
                ref += f"{EDITED_MARK}{turn.revision:011}"
            content = digest(app, ref or f"{name} {place}", turn.author, *(passage.text for passage in verbatim))
            message = Document(
                content,
                "message",
                _passages(turn, chunk_message),
                time or source.time,
                dated=time is not None,
                title=title,
                url=clean_field(conversation.url),
                author=turn.author,
                app=app,
                thread=f"{app} {name}",
                ref=ref,
                own_words=turn.text,
            )
            yield source.choose_wording(message, verbatim.copy)


def _passages(turn: ExportedMessage, chunk: Callable[[str], list[Passage]]) -> list[Passage]:
    attached = (Passage(passage.text, clean_field(file)) for file, text in turn.files for passage in chunk(text))
    return [*chunk(turn.text), *attached]


def active_branch(parents: Mapping[str, str | None], leaf: str | None, created_at: Callable[[str], Any]) -> list[str]:
    """Return the ids from the root to `leaf`, or to the newest leaf if `leaf` is unknown. Stop at a cycle."""
    if leaf not in parents:
        inner = set(parents.values())
        leaf = max((name for name in reversed(list(parents)) if name not in inner), key=created_at, default=None)
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    return list(reversed(path))


# Any field of an export may be null, missing, or of another type than last year.


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_str(value: object) -> str:
    return value if isinstance(value, str) else ""


def parse_dict(value: object) -> dict[str, Any]:
    """Return an object that may be written as JSON in a string."""
    try:
        return as_dict(json.loads(value, strict=False) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return {}


def parse_message_time(source: SourceInput, written: object) -> datetime | None:
    try:
        return parse_time(written, source.zone) if written and isinstance(written, str | int | float) else None
    except UsageError:
        return None
