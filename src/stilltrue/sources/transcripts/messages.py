"""Make the documents of a coding assistant's conversation: one for each message, and one for each turn's activity.

A message is identified by its conversation, its author, its text, and how often that text came before. A hook knows
those too, while it does not know the id that a transcript gives the message.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from stilltrue.documents import ACTIVITY_HEADING, CODING_ASSISTANTS, Document, Passage, digest, sanitize_text
from stilltrue.errors import UsageError
from stilltrue.sources.chats.conversations import MAX_CONVERSATION_MB, as_dict, parse_message_time
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.files.json_streams import read_json_lines
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.sources.transcripts.activity import ToolCall, describe_activity
from stilltrue.sources.transcripts.excluded_text import has_private_text, remove_excluded_text
from stilltrue.text.secrets.detector import mask_secrets

_TITLE_CHARACTERS = 80
_MAX_FOLDER_CHARACTERS = 4096
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


class Message(NamedTuple):
    author: str
    """`user` or `assistant`."""
    time: object
    text: str
    calls: Sequence[ToolCall] = ()
    id: str | None = None
    is_aside: bool = False
    """Whether the user typed it during a turn. It then changes neither the others' numbers nor their times."""
    is_rewound: bool = False


class Transcript(NamedTuple):
    app: str
    id: str | None
    folder: str | None
    messages: Sequence[Message]
    title: str | None = None


@dataclass(frozen=True)
class HookMessage:
    """A message that a hook was given. `add` stores it once, whether or not its transcript is added too."""

    assistant: str
    """A key of `CODING_ASSISTANTS`."""
    conversation: str
    folder: str | None
    role: str
    text: str
    time: datetime

    def to_document(self, repeats: int = 0) -> Document:
        """`repeats` is how often its author wrote the same text earlier in the conversation."""
        if self.assistant not in CODING_ASSISTANTS or self.role not in ("user", "assistant") or not self.conversation:
            names = ", ".join(CODING_ASSISTANTS)
            raise UsageError(f"Give a conversation's id, the role user or assistant, and one of these: {names}.")
        # A transcript words a command differently, so it could not be matched.
        text = "" if self.role == "user" and _SLASH_COMMAND.match(self.text) else remove_excluded_text(self.text)
        title = _opening(text) if self.role == "user" else None
        transcript = Transcript(
            CODING_ASSISTANTS[self.assistant], clean_field(self.conversation), self.folder, (), title
        )
        return _document(
            transcript, digest(_text_identity(transcript, self.role, text), repeats), self.role, text, self.time
        )


def read_events(source: SourceInput) -> Iterator[dict[str, Any]]:
    """Read a log in JSON Lines. Its last line may be half written."""
    advice = "The rest was read. Mend or remove that line."
    lines = read_json_lines(source.open_text(), MAX_CONVERSATION_MB, source.problem, advice, is_growing=True)
    return (as_dict(line) for _, line in lines)


def rewind(messages: list[Message], start: int) -> None:
    messages[start:] = [message._replace(is_rewound=True) for message in messages[start:]]


def transcript_documents(source: SourceInput, transcript: Transcript) -> Iterator[Document]:
    """A message that was rewound, or is all private, gives a document without passages, which removes a stored one."""
    title = _title(transcript)
    transcript = transcript._replace(id=clean_field(transcript.id) or digest(title, "None").hex(), title=title)
    builder = _DocumentBuilder(source, transcript)
    turn: list[Message] = []
    for message in transcript.messages:
        if message.author == "user" and message.text and not message.is_aside:
            yield from builder.turn_documents(turn)
            turn = []
        turn.append(message)
    yield from builder.turn_documents(turn)


class _DocumentBuilder:
    def __init__(self, source: SourceInput, transcript: Transcript) -> None:
        self._source, self._transcript = source, transcript
        self._repeats = Counter[bytes]()
        self._place = -1
        self._latest: datetime | None = None

    def turn_documents(self, turn: list[Message]) -> Iterator[Document]:
        calls = [call for message in turn for call in message.calls]
        # Commands may repeat private text without its tags.
        is_private = any(has_private_text(message.text) for message in turn if message.author == "user")
        activity = "" if is_private else describe_activity(calls, self._transcript.folder)
        last_call = next((message for message in reversed(turn) if message.calls), None)
        opening = digest(self._transcript.id)
        for message in turn:
            if message.text:
                document = self._message_document(message)
                opening = document.content if message is turn[0] else opening
                yield document
            if activity and message is last_call:
                yield self._activity_document(message, activity, opening)

    def _message_document(self, message: Message) -> Document:
        transcript, text, time = self._transcript, remove_excluded_text(message.text), self._time(message)
        if not message.is_aside:
            self._place, self._latest = self._place + 1, time
        identity = _text_identity(transcript, message.author, text)
        content = digest(identity, self._repeats[identity])
        self._repeats[identity] += 1
        document = _document(transcript, content, message.author, text, time or self._source.time)
        document = replace(document, dated=time is not None, ref=clean_field(message.id))
        if transcript.app == CODING_ASSISTANTS["claude-code"]:  # Version 0.1.0 stored these, by id and whole text.
            whole = document.passages if text == message.text else chunk_record(message.text)
            name = document.ref or f"{transcript.id} {self._place}"
            by_id = digest(transcript.app, name, message.author, *(passage.text for passage in whole))
            document = replace(document, content=by_id, alias=content)
        return replace(document, passages=[]) if message.is_rewound else document

    def _activity_document(self, message: Message, text: str, opening: bytes) -> Document:
        """Its key lets it replace what was stored while the turn still ran."""
        time = self._time(message)
        return replace(
            _document(self._transcript, digest(opening, text), "assistant", "", time or self._source.time),
            passages=[] if message.is_rewound else [Passage(text, ACTIVITY_HEADING)],
            dated=time is not None,
            key=f"activity {opening.hex()}",
        )

    def _time(self, message: Message) -> datetime | None:
        """A reply can be stamped a little before its question."""
        time = message.time if isinstance(message.time, datetime) else parse_message_time(self._source, message.time)
        return max(filter(None, (self._latest, time)), default=None)


def with_estimated_times(messages: list[Message], end: datetime) -> list[Message]:
    """Date a message just after the one before it. The first ones without a time are dated by the next, or by `end`."""
    step = timedelta(milliseconds=1)
    known = next((message.time for message in messages if isinstance(message.time, datetime)), end)
    time, dated = known - step * len(messages), []
    for message in messages:
        time = max(time + step, message.time) if isinstance(message.time, datetime) else time + step
        dated.append(message._replace(time=time))
    return dated


def _text_identity(transcript: Transcript, author: str, text: str) -> bytes:
    return digest(transcript.app, transcript.id, author, " ".join(sanitize_text(text).split()))


def _document(transcript: Transcript, content: bytes, author: str, text: str, time: datetime) -> Document:
    return Document(
        content,
        "message",
        chunk_record(text),
        time,
        dated=True,
        title=transcript.title,
        author=author,
        app=transcript.app,
        thread=f"{transcript.app} {transcript.id}",
        folder=sanitize_text(transcript.folder[:_MAX_FOLDER_CHARACTERS]) if transcript.folder else None,
        own_words=text or None,
    )


def _title(transcript: Transcript) -> str | None:
    """An assistant writes its title from the prompts, so that title may repeat private text without its tags."""
    prompts = [message for message in transcript.messages if message.author == "user"]
    is_private = any(has_private_text(prompt.text) for prompt in prompts)
    given = None if is_private else clean_field(remove_excluded_text(transcript.title or ""))
    openings = (_opening(remove_excluded_text(prompt.text)) for prompt in prompts if not prompt.is_rewound)
    return given or next(filter(None, openings), None)


def _opening(text: str) -> str | None:
    """Mask first, since a key that is cut is no longer recognised."""
    return clean_field(mask_secrets(clean_field(text) or "")[:_TITLE_CHARACTERS])
