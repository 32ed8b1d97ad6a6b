"""A cache of the map tiles that have been viewed."""

import json
from typing import NamedTuple

from stilltrue.store.database import Transaction

MAX_CACHED_TILES = 5000
"""About 100 MB. The tiles that were fetched longest ago are evicted first."""
OUTBOUND_LOG_PURPOSE = "show the map"


class CachedTile(NamedTuple):
    data: bytes
    media_type: str
    time: int
    conditions: dict[str, str]


def get(tx: Transaction, url: str) -> CachedTile | None:
    rows = tx.rows("SELECT data, type, time, conditions FROM tiles WHERE url = ?", url)
    return CachedTile(rows[0][0], rows[0][1], rows[0][2], json.loads(rows[0][3])) if rows else None


def put(tx: Transaction, url: str, tile: CachedTile) -> None:
    values = url, tile.media_type, tile.time, json.dumps(tile.conditions), tile.data
    tx.rows("REPLACE INTO tiles (url, type, time, conditions, data) VALUES (?, ?, ?, ?, ?)", *values)
    tx.rows("DELETE FROM tiles WHERE id <= ?", tx.sql.last_insert_rowid() - MAX_CACHED_TILES)


def erase(tx: Transaction) -> None:
    """Delete the tiles and erase their URLs from the outbound log, since both show where the user looked."""
    tx.rows("DELETE FROM tiles")
    tx.rows("UPDATE outbound SET url = '(erased)' WHERE purpose = ?", OUTBOUND_LOG_PURPOSE)
