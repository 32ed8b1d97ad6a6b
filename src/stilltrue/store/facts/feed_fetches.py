"""Store each feed's items (the `contents` table) and the times at which the feed was fetched.

One fetch confirms all of a feed's items, without an observation for each.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from stilltrue.documents import digest
from stilltrue.store.database import Transaction

_IN_GIDS = "IN (SELECT unhex(value) FROM json_each(?1))"


class StoredFeedItem(NamedTuple):
    chunk: bytes
    text: str


class FeedFetchState(NamedTuple):
    """The outcome of this device's last attempt to fetch a feed."""

    conditions: dict[str, str]
    due: int
    failures: int
    error: str | None


def current_items(tx: Transaction, feed: bytes) -> dict[str, list[StoredFeedItem]]:
    """Return a feed's items by key. After an incomplete response, a key may have several."""
    found: dict[str, list[StoredFeedItem]] = {}
    for key, *content in tx.rows(
        "SELECT key, chunk, text FROM contents JOIN chunks ON gid = chunk WHERE feed = ? AND until IS NULL "
        "ORDER BY since, chunks.id",
        feed,
    ):
        found.setdefault(key, []).append(StoredFeedItem(*content))
    return found


def current_item_keys(tx: Transaction, feeds: Iterable[bytes]) -> list[str]:
    return tx.column(f"SELECT DISTINCT key FROM contents WHERE feed {_IN_GIDS} AND until IS NULL", _gids_json(feeds))


def add_item(tx: Transaction, feed: bytes, key: str, chunk: bytes, since: int, until: int | None = None) -> None:
    """Add an item to a feed. Importing an export does not reopen an item that a later response closed."""
    tx.rows(
        "INSERT INTO contents (feed, key, chunk, since, until, device, seq) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
        "ON CONFLICT DO UPDATE SET until = ?5 WHERE ?5 OR until = ?4",
        *(feed, key, chunk, since, until, *tx.next_device_seq()),
    )


def close_item(tx: Transaction, feed: bytes, key: str, time: int) -> None:
    update = "UPDATE contents SET (until, device, seq) = (?, ?, ?) WHERE feed = ? AND key = ? AND until IS NULL"
    tx.rows(update, time, *tx.next_device_seq(), feed, key)


def record_fetch(tx: Transaction, scope: str, feed: bytes, time: int) -> None:
    gid = digest(feed, time)
    insert = "INSERT OR IGNORE INTO fetches (gid, device, seq, scope, feed, time) VALUES (?, ?, ?, ?, ?, ?)"
    tx.rows(insert, gid, *tx.next_device_seq(), scope, feed, time)
    update_confirmed_times(tx, feed, time)


def update_confirmed_times(tx: Transaction, feed: bytes, time: int) -> None:
    """Confirm a feed's facts, with the same result as deriving them again with `last_confirmed_time`."""
    tx.rows(
        "UPDATE facts SET confirmed = max(confirmed, ?2), changed = max(changed, ?2) WHERE (end IS NULL OR end > ?2) "
        "AND id IN (SELECT fact FROM contents c JOIN observations o USING (chunk) JOIN placings ON observation = o.id "
        "WHERE feed = ?1 AND c.since <= ?2 AND (until IS NULL OR until > ?2) AND act = 'state')",
        *(feed, time),
    )


def confirmed_observations(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return the observations that these fetches may have confirmed."""
    return tx.id_set(
        "SELECT o.id FROM contents JOIN observations o USING (chunk) "
        "WHERE feed IN (SELECT feed FROM fetches WHERE id IN (SELECT value FROM json_each(?)))",
        json.dumps(list(numbers)),
    )


def last_confirmed_time(tx: Transaction, chunks: Iterable[bytes], until: int) -> int | None:
    """Return the time of the last fetch that found one of these chunks unchanged."""
    time: int | None = tx.value(
        "SELECT max((SELECT max(time) FROM fetches f WHERE f.feed = c.feed "
        f"AND time BETWEEN since AND min(ifnull(until - 1, ?2), ?2))) FROM contents c WHERE chunk {_IN_GIDS}",
        *(_gids_json(chunks), until),
    )
    return time


def last_fetch_time(tx: Transaction, feeds: Iterable[bytes], *, whole: bool = True) -> int | None:
    """Return the time of the newest response. Unless `whole`, incomplete responses count too."""
    partial = "" if whole else f"UNION SELECT max(since) FROM contents WHERE feed {_IN_GIDS}"
    query = f"SELECT max(time) FROM (SELECT max(time) AS time FROM fetches WHERE feed {_IN_GIDS} {partial})"
    time: int | None = tx.value(query, _gids_json(feeds))
    return time


def get_fetch_state(tx: Transaction, feed: bytes) -> FeedFetchState | None:
    rows = tx.rows("SELECT conditions, due, failures, error FROM tries WHERE feed = ?", feed)
    return FeedFetchState(json.loads(rows[0][0]), *rows[0][1:]) if rows else None


def set_fetch_state(tx: Transaction, feed: bytes, new: FeedFetchState) -> None:
    tx.rows("REPLACE INTO tries VALUES (?, ?, ?, ?, ?)", feed, json.dumps(new.conditions), *new[1:])


def delete_items_of_chunks(tx: Transaction, chunks: Iterable[int]) -> set[bytes]:
    """Delete the feed items of these chunks, and return their feeds."""
    gids = "SELECT gid FROM chunks WHERE id IN (SELECT value FROM json_each(?))"
    return set(tx.column(f"DELETE FROM contents WHERE chunk IN ({gids}) RETURNING feed", json.dumps(list(chunks))))


def delete_empty_feeds(tx: Transaction, feeds: Iterable[bytes], tables: Iterable[str]) -> None:
    """Delete the feeds that have no items left, because a feed's id is an unkeyed hash of a place or country."""
    for table in tables:
        is_empty = "feed NOT IN (SELECT feed FROM contents)"
        tx.rows(f"DELETE FROM {table} WHERE feed {_IN_GIDS} AND {is_empty}", _gids_json(feeds))


def export_item_rows(tx: Transaction) -> list[dict[str, Any]]:
    rows = tx.rows(
        "SELECT c.scope, feed, key, chunk, since, until FROM contents JOIN chunks c ON gid = chunk "
        "WHERE ?1 IS NULL OR c.scope = ?1 ORDER BY contents.seq",
        tx.confined_to,
    )
    return [dict(zip(("scope", "feed", "key", "chunk", "time", "until"), row, strict=True)) for row in rows]


def export_fetch_rows(tx: Transaction) -> list[dict[str, Any]]:
    rows = tx.rows("SELECT scope, feed, time FROM fetches WHERE ?1 IS NULL OR scope = ?1 ORDER BY time", tx.confined_to)
    return [dict(zip(("scope", "feed", "time"), row, strict=True)) for row in rows]


def _gids_json(gids: Iterable[bytes]) -> str:
    return json.dumps([gid.hex() for gid in gids])
