"""Find the scopes that are projects, and the conversations and assistants that each has had."""

import json
from typing import NamedTuple

from stilltrue.documents import ACTIVITY_HEADING, CODING_ASSISTANTS, DEFAULT_SCOPE
from stilltrue.store.database import Transaction

# Only a scope's newest chunks are looked through, so that the cost does not grow with its history.
_NEWEST_CHUNKS = 2000


class ConversationRow(NamedTuple):
    app: str
    title: str | None
    last_chunk: int
    end: int


def list_scopes(tx: Transaction, subject: str) -> list[str]:
    """Return the visible scopes that belong to a folder, or have facts about `subject`, except the default one."""
    return tx.column(
        "SELECT scope FROM (SELECT scope FROM projects UNION SELECT scope FROM facts WHERE subject = ?1) "
        "WHERE scope != ?2 AND (?3 IS NULL OR scope = ?3)",
        *(subject, DEFAULT_SCOPE, tx.confined_to),
    )


def recent_conversations(tx: Transaction, scope: str) -> list[ConversationRow]:
    """Return the conversations with a coding assistant, the latest first."""
    rows = tx.rows(
        "SELECT thread, app, title, id, time FROM ("
        "SELECT thread, app, title, id, time, turn, document, position, heading FROM chunks "
        "WHERE scope = ? AND NOT outdated ORDER BY time DESC LIMIT ?"
        ") WHERE app IN (SELECT value FROM json_each(?)) AND heading IS NOT ? "
        "ORDER BY time DESC, turn DESC, document DESC, position",
        *(scope, _NEWEST_CHUNKS, json.dumps(list(CODING_ASSISTANTS.values())), ACTIVITY_HEADING),
    )
    latest: dict[int, ConversationRow] = {}
    for thread, *row in rows:
        latest.setdefault(thread, ConversationRow(*row))
    return list(latest.values())


def last_chunk_time(tx: Transaction, scope: str) -> int | None:
    time: int | None = tx.value("SELECT max(time) FROM chunks WHERE scope = ? AND time <= ?", scope, tx.now)
    return time
