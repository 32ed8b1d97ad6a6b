"""Read the turns of imported conversations with coding assistants."""

import json

from stilltrue.documents import ACTIVITY_HEADING, CODING_ASSISTANTS
from stilltrue.store.database import Transaction

_IS_SAID = f"NOT n.outdated AND n.heading IS NOT '{ACTIVITY_HEADING}'"
_ORDER = "(n.turn, n.document, n.position) {} (c.turn, c.document, c.position)"
_NEWEST_FIRST = "ORDER BY n.turn DESC, n.document DESC, n.position DESC"
# Bounds the search in a scope that has much else.
_MAX_SCANNED = 5000


def text_and_reply(tx: Transaction, chunk: bytes) -> tuple[str, str]:
    """Return a chunk's text, and the start of what the other side said next, which may be empty."""
    [(text, reply)] = tx.rows(
        f"SELECT text, (SELECT n.text FROM chunks n WHERE n.thread = c.thread AND {_IS_SAID} AND {_ORDER.format('>')} "
        "AND n.author != c.author ORDER BY n.turn, n.document, n.position LIMIT 1) FROM chunks c WHERE gid = ?",
        chunk,
    )
    return text, reply or ""


def reply_before(tx: Transaction, chunk: bytes) -> tuple[bytes, str] | None:
    """Return the global id and text of the assistant's chunk just before this one, if there is one."""
    rows = tx.rows(
        f"SELECT n.gid, n.text, n.author FROM chunks c JOIN chunks n ON n.thread = c.thread WHERE c.gid = ? "
        f"AND {_IS_SAID} AND {_ORDER.format('<')} {_NEWEST_FIRST} LIMIT 1",
        chunk,
    )
    return next(((gid, text) for gid, text, author in rows if author == "assistant"), None)


def last_exchange(tx: Transaction, scope: str | None) -> list[int]:
    """Return the chunks of the latest conversation's last request and of the end of its reply, in that order."""
    latest = tx.rows(
        "SELECT thread, time FROM labels l CROSS JOIN chunks c ON c.id = (SELECT id FROM "
        "(SELECT id, app FROM chunks WHERE scope = l.name AND time <= ?4 ORDER BY time DESC LIMIT ?3) "
        "WHERE app IN (SELECT value FROM json_each(?2)) LIMIT 1) "
        "WHERE l.kind = 'scope' AND (?1 IS NULL OR l.name = ?1) ORDER BY time DESC LIMIT 1",
        *(tx.confined_to or scope, json.dumps(list(CODING_ASSISTANTS.values())), _MAX_SCANNED, tx.now),
    )
    found: list[int] = []
    for thread, _ in latest:
        query = f"SELECT n.id, n.author, n.position FROM chunks n WHERE n.thread = ? AND {_IS_SAID} {_NEWEST_FIRST}"
        rows = tx.rows(f"{query} LIMIT 200", thread)
        found += [number for number, author, position in rows if author == "user" and not position][:1]
        found += [number for number, author, _ in rows[:1] if author == "assistant"]
    return found


def scopes(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM labels WHERE kind = 'scope' AND (?1 IS NULL OR name = ?1)", tx.confined_to)
