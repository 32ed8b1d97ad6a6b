"""Chats, their messages, and the links from an answer to what it read."""

import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from stilltrue.errors import StilltrueError
from stilltrue.store.database import Transaction

VISIBLE_MESSAGES = "messages m CROSS JOIN chats c ON c.gid = m.chat WHERE (?1 IS NULL OR (c.scope = ?1 AND c.confined))"


class Turn(NamedTuple):
    """What prefetch learns from, and is judged by."""

    intent: str | None = None
    cited: int = 0
    warm: int = 0


def open_chat(tx: Transaction, number: int | None) -> tuple[int, bytes]:
    """The number and global id of a chat that the caller may see, or of a new one."""
    if number is None:
        rows = tx.rows(
            "INSERT INTO chats (gid, device, seq, scope, confined, time) VALUES (?, ?, ?, ?, ?, ?) RETURNING id, gid",
            *(secrets.token_bytes(16), *tx.stamp(), tx.scope, tx.confined_to is not None, tx.now),
        )
    else:
        rows = tx.rows(
            "SELECT id, gid FROM chats WHERE id = ?1 AND (?2 IS NULL OR (scope = ?2 AND confined))",
            *(number, tx.confined_to),
        )
        if not rows:
            raise StilltrueError(f"There is no chat_{number} here. Leave the chat out to start a new one.")
        # The owner's answers draw on every scope, so a chat that the owner joins is closed to the confined.
        if tx.confined_to is None:
            tx.rows(
                "UPDATE chats SET (device, seq, confined) = (?, ?, 0) WHERE id = ? AND confined", *tx.stamp(), number
            )
    return rows[0][0], rows[0][1]


def quotable(tx: Transaction, chunk: int) -> bytes | None:
    """The global id of a chunk, unless it has gone or been replaced."""
    gid: bytes | None = tx.value("SELECT gid FROM chunks WHERE id = ? AND NOT outdated", chunk)
    return gid


def add_message(
    tx: Transaction, chat: bytes, role: str, text: str, cited: Mapping[str, bytes], read: Iterable[bytes], turn: Turn
) -> None:
    """`cited` has the global id behind each citation in the text, and `read` those of all else that shaped it."""
    gid = secrets.token_bytes(16)
    for citation, (name, source) in enumerate(cited.items(), 1):
        # Numbers differ between devices, so the stored text counts its citations instead.
        text = text.replace(f"[[{name}]]", f"[[{citation}]]")
        tx.rows("INSERT INTO links VALUES (?, ?, ?)", gid, source, citation)
    for source in read:
        link(tx, gid, source)
    tx.rows(
        "INSERT INTO messages (gid, device, seq, chat, role, time, intent, cited, warm, text) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(gid, *tx.stamp(), chat, role, tx.now, *turn, text),
    )


def link(tx: Transaction, reader: bytes, read: bytes, citation: int | None = None) -> None:
    tx.rows("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", reader, read, citation)


def last_intents(tx: Transaction, limit: int) -> list[tuple[int, int, str]]:
    """The chat, time and intent of the last turns, oldest first."""
    return tx.rows(
        f"SELECT c.id, m.time, intent FROM {VISIBLE_MESSAGES} AND intent IS NOT NULL ORDER BY m.id DESC LIMIT ?2",
        *(tx.confined_to, limit),
    )[::-1]


def hit_rate(tx: Transaction) -> float | None:
    rate: float | None = tx.value(f"SELECT round(total(warm) / sum(cited), 3) FROM {VISIBLE_MESSAGES}", tx.confined_to)
    return rate
