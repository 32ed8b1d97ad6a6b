"""The log of what assistants read. It holds ids but not their text, so only the queries need erasing."""

import json
from collections.abc import Collection, Iterable

from stilltrue.clock import from_micros
from stilltrue.documents import sanitize_text
from stilltrue.errors import check_result_limit
from stilltrue.ids import Id, find_id
from stilltrue.results.logs import AssistantReadLogEntry
from stilltrue.store.database import Transaction
from stilltrue.store.delete import TextMatcher

ERASED_PLACEHOLDER = "(erased)"
_TABLES = {"chunk": "chunks", "fact": "observations"}
_IN_IDS = "IN (SELECT value FROM json_each(?))"


def record(tx: Transaction, assistant: str, tool: str, query: str | None, ids: Iterable[str]) -> None:
    names = list(dict.fromkeys(ids))
    # Another process may have erased what was read before this entry is written.
    if query and any(_is_deleted(tx, row_id) for row_id in filter(None, map(find_id, names))):
        query = ERASED_PLACEHOLDER
    tx.rows(
        "INSERT INTO reads (scope, time, assistant, tool, query, ids) VALUES (?, ?, ?, ?, ?, ?)",
        *(tx.confined_to or "all", tx.now, assistant, tool, sanitize_text(query) if query else None, json.dumps(names)),
    )


def latest(tx: Transaction, limit: int) -> list[AssistantReadLogEntry]:
    check_result_limit(limit)
    rows = tx.rows(
        "SELECT time, assistant, scope, tool, query, ids FROM reads WHERE ?1 IS NULL OR scope = ?1 "
        "ORDER BY id DESC LIMIT ?2",
        *(tx.confined_to, limit),
    )
    return [
        AssistantReadLogEntry(from_micros(time, tx.clock.zone), assistant, scope, tool, query, json.loads(ids))
        for time, assistant, scope, tool, query, ids in rows
    ]


def queries(tx: Transaction, since: int | None = None, until: int | None = None) -> dict[int, str]:
    """Return the queries that are not erased, by entry id."""
    rows = tx.rows(
        "SELECT id, query FROM reads WHERE (?1 IS NULL OR scope = ?1) AND query != ?4 "
        "AND (?2 IS NULL OR time >= ?2) AND (?3 IS NULL OR time < ?3)",
        *(tx.confined_to, since, until, ERASED_PLACEHOLDER),
    )
    return dict(rows)


def queries_that_found(tx: Transaction, ids: Collection[str]) -> set[int]:
    """Return the entries whose query found one of `ids`, in any scope: an unconfined assistant reads them all."""
    return tx.id_set(
        f"SELECT r.id FROM reads r, json_each(r.ids) j WHERE query != ? AND j.value {_IN_IDS}",
        *(ERASED_PLACEHOLDER, json.dumps(list(ids))),
    )


def unerased_queries(tx: Transaction) -> list[tuple[int, str, int, str]]:
    """Return the id, scope, time and text of each query that is not erased."""
    return tx.rows("SELECT id, ifnull(scope, ''), time, query FROM reads WHERE query != ?", ERASED_PLACEHOLDER)


def erase_queries(tx: Transaction, numbers: Collection[int]) -> None:
    """Erase the query text, but keep who read which ids, and when."""
    tx.rows(f"UPDATE reads SET query = ? WHERE id {_IN_IDS}", ERASED_PLACEHOLDER, json.dumps(list(numbers)))


def erase_assistant_names(tx: Transaction, matches: TextMatcher) -> None:
    within = "(?1 IS NULL OR scope = ?1)"
    for name in tx.column(f"SELECT DISTINCT assistant FROM reads WHERE {within}", tx.confined_to):
        if matches(name):
            update = f"UPDATE reads SET assistant = ?2 WHERE {within} AND assistant = ?3"
            tx.rows(update, tx.confined_to, ERASED_PLACEHOLDER, name)


def _is_deleted(tx: Transaction, row_id: Id) -> bool:
    table = _TABLES.get(row_id.kind)
    return table is not None and not tx.value(f"SELECT 1 FROM {table} WHERE id = ?", row_id.number)
