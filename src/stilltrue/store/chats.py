"""Chats, their messages, and the links from an answer to what it read."""

import secrets

from stilltrue.errors import StilltrueError
from stilltrue.store.database import Transaction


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


def can_cite(tx: Transaction, chunks: list[int]) -> bool:
    return all(tx.value("SELECT 1 FROM chunks WHERE id = ? AND NOT outdated", chunk) for chunk in chunks)


def add_message(tx: Transaction, chat: bytes, role: str, text: str, cited: list[int]) -> None:
    gid = secrets.token_bytes(16)
    for citation, chunk in enumerate(cited, 1):
        # Chunk numbers differ between devices, so the stored text counts its citations instead.
        text = text.replace(f"[[chunk_{chunk}]]", f"[[{citation}]]")
        tx.rows("INSERT INTO links SELECT ?, gid, ? FROM chunks WHERE id = ?", gid, citation, chunk)
    tx.rows(
        "INSERT INTO messages (gid, device, seq, chat, role, time, text) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(gid, *tx.stamp(), chat, role, tx.now, text),
    )
