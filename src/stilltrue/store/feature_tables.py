"""The tables in which features keep synced rows. Each row has a global id, a scope, a time and a JSON body.

The core lists, erases, exports and syncs all of them in the same way, and leaves the bodies to each feature's
`BodyHandler`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from stilltrue.store.database import Transaction

FEATURE_TABLES = {"destination": "destinations", "trip": "trips"}
"""The table for each kind of id. The order is part of the export and sync formats."""


class BodyHandler(Protocol):
    """What export and sync need to know about the bodies in one table."""

    def from_export(self, body: Any, change_id: Callable[[bytes], bytes]) -> Any:
        """Validate an exported body and map the global ids in it. Raises `ValueError`."""

    def restore(self, tx: Transaction, gid: bytes, scope: str, body: Any) -> None:
        """Store what `from_export` returned."""

    def references(self, body: str) -> list[bytes]:
        """Return the global ids of the rows that must arrive before this one."""

    def without(self, body: str, erased: Collection[bytes]) -> str | None:
        """Return the body without the parts that refer to erased rows, or `None` if nothing is left."""

    def merge(
        self, tx: Transaction, number: int, winner: dict[str, Any], loser: dict[str, Any], are_concurrent: bool
    ) -> str | None:
        """Return the winning version's body with the losing one's edits, or `None` if it has them all."""


def gid_of(tx: Transaction, kind: str, number: int) -> bytes | None:
    gid: bytes | None = tx.value(f"SELECT gid FROM {FEATURE_TABLES[kind]} WHERE id = ?", number)
    return gid


def has_gid(tx: Transaction, gid: bytes) -> bool:
    return any(tx.value(f"SELECT 1 FROM {table} WHERE gid = ?", gid) for table in FEATURE_TABLES.values())


def export_rows(tx: Transaction, kind: str) -> Iterator[dict[str, Any]]:
    query = f"SELECT gid, scope, body FROM {FEATURE_TABLES[kind]} WHERE ?1 IS NULL OR scope = ?1 ORDER BY seq"
    rows = tx.rows(query, tx.confined_to)
    return ({"id": gid, "scope": scope, "body": json.loads(body)} for gid, scope, body in rows)
