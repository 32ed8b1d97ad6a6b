"""Holds a chat's messages: in the database or, for an incognito chat, only in this process."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Protocol

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.ids import Id, parse_id
from stilltrue.messages import user_message
from stilltrue.store import chats, tombstones
from stilltrue.store.chats import ChatMessageRow
from stilltrue.store.database import Transaction

# More than fit in a model's context.
MAX_MESSAGES = 60
MAX_INCOGNITO_CHATS = 100
_INCOGNITO = "incognito_"


class Transcript(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def is_stored(self) -> bool: ...

    def recent_messages(self, tx: Transaction) -> list[ChatMessageRow]:
        """Return the latest summary, if there is one, and the messages after it."""
        ...

    def has_message(self, tx: Transaction, gid: bytes) -> bool: ...

    def add(self, tx: Transaction, line: ChatMessageRow, gids: Mapping[Id, bytes], read: Iterable[bytes]) -> None: ...


class StoredTranscript:
    is_stored = True

    def __init__(self, number: int | None) -> None:
        self._number = number

    @property
    def id(self) -> str:
        return Id("chat", self._number or 0)

    def recent_messages(self, tx: Transaction) -> list[ChatMessageRow]:
        return [] if self._number is None else chats.recent_messages(tx, chats.chat_gid(tx, self._number), MAX_MESSAGES)

    def has_message(self, tx: Transaction, gid: bytes) -> bool:
        return chats.has_message(tx, gid)

    def add(self, tx: Transaction, line: ChatMessageRow, gids: Mapping[Id, bytes], read: Iterable[bytes]) -> None:
        self._number, chat = chats.open_chat(tx, self._number)
        chats.add_message(tx, chat, line, gids, read)


class IncognitoTranscript:
    """A chat held in memory. It has no links for `forget` to follow, so any erasure empties it."""

    is_stored = False

    def __init__(self) -> None:
        self.id = _INCOGNITO + secrets.token_hex(6)
        self._lines: list[ChatMessageRow] = []
        self._tombstones: object = None

    def recent_messages(self, tx: Transaction) -> list[ChatMessageRow]:
        if (now := tombstones.erasure_version(tx)) != self._tombstones:
            self._lines, self._tombstones = [], now
        return list(self._lines)

    def has_message(self, tx: Transaction, gid: bytes) -> bool:
        return any(line.gid == gid for line in self.recent_messages(tx))

    def add(self, tx: Transaction, line: ChatMessageRow, gids: Mapping[Id, bytes], read: Iterable[bytes]) -> None:
        if line.role == "summary":
            covered = set(read)
            ends = [place for place, other in enumerate(self._lines, 1) if other.gid in covered]
            self._lines = [line, *self._lines[max(ends, default=0) :]]
        else:
            self._lines = [*self._lines[-MAX_MESSAGES:], line]


class TranscriptRegistry:
    def __init__(self) -> None:
        self._incognito: dict[str, IncognitoTranscript] = {}

    def open(self, chat: str | None, incognito: bool) -> Transcript:
        if isinstance(chat, str) and chat.startswith(_INCOGNITO):
            if chat not in self._incognito:
                raise StilltrueError(user_message("incognito_chat_ended"))
            opened = self._incognito.pop(chat)
        elif not incognito:
            return StoredTranscript(None if chat is None else parse_id(chat, "chat").number)
        elif chat is None:
            opened = IncognitoTranscript()
        else:
            raise UsageError("A stored chat cannot go on incognito. Leave the chat out to start one.")
        self._incognito[opened.id] = opened
        for idle in list(self._incognito)[:-MAX_INCOGNITO_CHATS]:
            self._incognito.pop(idle, None)
        return opened
