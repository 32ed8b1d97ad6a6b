"""Query the stored messages of a coding assistant's conversation."""

from typing import NamedTuple

from stilltrue.documents import CODING_ASSISTANTS, SourceVersion
from stilltrue.store.chunk_writer import thread_id
from stilltrue.store.database import Transaction


class StoredMessage(NamedTuple):
    author: str | None
    time: int
    title: str | None
    text: str


def document_id(tx: Transaction, gid: bytes) -> int | None:
    number: int | None = tx.value("SELECT id FROM documents WHERE gid = ?", gid)
    return number


def list_messages(tx: Transaction, scope: str, thread: str | None) -> list[StoredMessage]:
    """Return the messages in order, without the turns' files and commands."""
    rows = tx.rows(
        "SELECT author, time, title, group_concat(text, ' ' ORDER BY position) FROM chunks "
        "WHERE thread = ? AND NOT outdated AND heading ISNULL GROUP BY turn, document ORDER BY turn, document",
        thread_id(scope, 0, thread),
    )
    return list(map(StoredMessage._make, rows))


def dropped_messages(tx: Transaction, source: SourceVersion, thread: str) -> list[int]:
    """Return the documents that the source had in this conversation, and has lost by a rewind.

    If the first message is lost too, the assistant may only have shortened a long conversation, so none is returned.
    """
    rows = tx.rows(
        "SELECT c.document, max(o.version = ?4) FROM chunks c JOIN origins o ON o.document = c.document "
        "JOIN sources s ON s.id = o.source WHERE c.thread = ?1 AND NOT c.outdated AND s.scope = ?2 "
        "AND location = ?3 AND NOT elsewhere GROUP BY turn, c.document ORDER BY turn, c.document",
        *(thread_id(tx.scope, 0, thread), tx.scope, source.location, source.version),
    )
    return [number for number, is_current in rows if not is_current] if rows and rows[0][1] else []


def rewound_statements(tx: Transaction) -> list[tuple[str, int]]:
    """Return the scope and id of each statement that rests on a removed message and is not undone, newest first."""
    return tx.rows(
        "SELECT c.scope, o.id FROM chunks c JOIN documents d ON d.id = c.document "
        "JOIN observations o ON o.chunk = c.gid "
        f"WHERE c.outdated AND d.outdated AND d.kind = 'message' AND app IN {tuple(CODING_ASSISTANTS.values())} "
        "AND (?1 IS NULL OR c.scope = ?1) AND act = 'state' "
        "AND NOT EXISTS (SELECT 1 FROM observations WHERE chunk = c.gid AND act = 'void' AND target = o.gid) "
        "ORDER BY o.id DESC",
        tx.confined_to,
    )
