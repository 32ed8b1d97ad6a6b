"""Tell which memory a database belongs to. A copy or restored backup is the same memory, on another device."""

import apsw

from stilltrue.documents import digest
from stilltrue.store.database import FIRST_DEVICE_SQL
from stilltrue.store.feature_tables import FEATURE_TABLES

_TABLES = {"chunk": "chunks", "observation": "observations", "message": "messages", **FEATURE_TABLES}
ROW_KINDS = tuple(_TABLES)


def memory_id(sql: apsw.Connection, scope: str | None = None) -> str:
    """Return the id that labels backups and exports. It is a hash, because a sync remote sees device ids."""
    return digest("memory", sql.execute(FIRST_DEVICE_SQL).get, scope).hex()


def is_same_memory(sql: apsw.Connection, backup: apsw.Connection) -> bool:
    """Match a backup by 0.1.0, which has no memory id. A restore by 0.1.0 left the old device id only on the rows."""
    device = backup.execute("SELECT value FROM meta WHERE name = 'device'").get
    wrote_here = (
        "SELECT ?1 IN (SELECT value FROM meta WHERE name IN ('first device', 'restored from', 'device')) "
        "OR (?1 NOT IN (SELECT device FROM streams) AND EXISTS (SELECT 1 FROM chunks WHERE device = ?1))"
    )
    return bool(sql.execute(wrote_here, (device,)).get)


def has_row(sql: apsw.Connection, kind: str, gid: bytes, scope: str | None) -> bool:
    """Return whether a row exists in `scope`, or in any scope if that is `None`. `kind` is one of `ROW_KINDS`."""
    row_scope = "(SELECT scope FROM chats WHERE chats.gid = chat)" if kind == "message" else "scope"
    query = f"SELECT 1 FROM {_TABLES[kind]} WHERE gid = ?1 AND (?2 IS NULL OR {row_scope} = ?2)"
    return bool(sql.execute(query, (gid, scope)).get)
