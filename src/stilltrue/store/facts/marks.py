"""Store the marks that the user puts on facts: pinned in a project's brief, or shared with every project."""

import secrets
from collections.abc import Iterator
from typing import Any, Literal

from stilltrue.observations import USER
from stilltrue.store.database import Transaction

Mark = Literal["pinned", "shared"]

_IN_ORDER = "ORDER BY m.time, m.seq, m.device"
# Each mark on a fact that has not ended. Anyone may restate a fact in other words, which sharing must not pass on.
_MARKS_ON_OPEN_FACTS = f"""
    SELECT f.id, is_on AND (mark != 'shared' OR w.sentence = o.sentence OR (w.trust, w.source) = ('user', '{USER}'))
    FROM marks m CROSS JOIN observations o ON o.gid = m.observation CROSS JOIN placings p ON p.observation = o.id
    CROSS JOIN facts f ON f.id = p.fact CROSS JOIN observations w ON w.id = f.wording
    WHERE mark = ?1 AND (mark = 'shared' OR ?2 IS NULL OR f.scope = ?2) AND (f.end IS NULL OR f.end > ?3) {_IN_ORDER}
"""


def add(tx: Transaction, observation: bytes, mark: Mark, is_on: bool) -> None:
    """Set or clear a mark on the fact that `observation` states. It counts even if another device's clock is ahead."""
    time = max(tx.now, tx.value("SELECT max(time) FROM marks") or 0)
    restore(tx, secrets.token_bytes(16), observation, mark, is_on, time)


def restore(tx: Transaction, gid: bytes, observation: bytes, mark: Mark, is_on: bool, time: int) -> None:
    """Store a mark, unless it is stored already or its observation is not."""
    tx.rows(
        "INSERT OR IGNORE INTO marks (gid, device, seq, mark, is_on, time, observation) "
        "SELECT ?, ?, ?, ?, ?, ?, gid FROM observations WHERE gid = ?",
        *(gid, *tx.next_device_seq(), mark, is_on, time, observation),
    )


def marked_facts(tx: Transaction, mark: Mark) -> set[int]:
    """Return the numbers of the facts that have the mark and have not ended.

    Shared facts are found in every scope, even by a confined caller. A fact is not shared while it has words that the
    user neither said nor saw when sharing it.
    """
    latest = dict(tx.rows(_MARKS_ON_OPEN_FACTS, mark, tx.confined_to, tx.now))
    return {number for number, is_on in latest.items() if is_on}


def export_rows(tx: Transaction) -> Iterator[dict[str, Any]]:
    for gid, scope, observation, mark, is_on, time in tx.rows(
        "SELECT m.gid, scope, observation, mark, is_on, m.time FROM marks m "
        f"CROSS JOIN observations o ON o.gid = observation WHERE ?1 IS NULL OR scope = ?1 {_IN_ORDER}",
        tx.confined_to,
    ):
        yield {"id": gid, "scope": scope, "observation": observation, "mark": mark, "is_on": bool(is_on), "time": time}
