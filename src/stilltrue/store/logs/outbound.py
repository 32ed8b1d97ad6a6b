"""The log of every request that left the machine."""

import json
from collections.abc import Iterable

from stilltrue.clock import from_micros
from stilltrue.results.logs import OutboundLogEntry
from stilltrue.store.database import Database, Transaction

_HOUR = 3600 * 10**6


def record(database: Database, purpose: str, url: str) -> None:
    """Log a request. Sync polls every minute, so an hour's requests share one entry, not to bury the rest."""
    with database.write() as tx:
        if purpose == "sync" and tx.rows(
            "UPDATE outbound SET count = count + 1 WHERE id = (SELECT max(id) FROM outbound) "
            "AND (purpose, url) = (?1, ?2) AND ?3 - time BETWEEN 0 AND ?4 RETURNING 1",
            *(purpose, url, tx.now, _HOUR),
        ):
            return
        tx.rows("INSERT INTO outbound (scope, time, purpose, url) VALUES (?, ?, ?, ?)", tx.scope, tx.now, purpose, url)


def web_searches_for_messages(tx: Transaction, messages: Iterable[int]) -> set[int]:
    """Return the web searches made for these answers or tasks. A search belongs to the first that ended after it."""
    return tx.id_set(
        "SELECT o.id FROM outbound o, json_each(?1) j JOIN messages m ON m.id = j.value JOIN chats c ON c.gid = m.chat "
        "WHERE o.purpose = 'search the web' AND o.url != '(erased)' AND o.scope = c.scope AND m.role = 'assistant' "
        "AND m.time - o.time BETWEEN 0 AND ?2 "
        "AND NOT EXISTS (SELECT 1 FROM messages WHERE role = 'assistant' AND time >= o.time AND time < m.time)",
        *(json.dumps(sorted(messages)), _HOUR),
    )


def list_requests(tx: Transaction) -> list[OutboundLogEntry]:
    query = "SELECT time, purpose, url, count FROM outbound WHERE ?1 IS NULL OR scope = ?1 ORDER BY id"
    return [OutboundLogEntry(from_micros(time, tx.clock.zone), *rest) for time, *rest in tx.rows(query, tx.confined_to)]


def unerased_requests(tx: Transaction) -> list[tuple[int, str, int, str]]:
    """Return the id, scope, time and URL of each request whose URL is not erased."""
    return tx.rows("SELECT id, scope, time, url FROM outbound WHERE url != '(erased)'")
