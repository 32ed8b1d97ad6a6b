"""Store the marks that the user puts on facts: pinned in a project's brief, or shared with every project."""

import secrets
from typing import Literal

from stilltrue.store.database import Transaction

Mark = Literal["pinned", "shared"]


def add(
    tx: Transaction, observation: bytes, mark: Mark, is_on: bool, time: int | None = None, gid: bytes | None = None
) -> None:
    """Set or clear a mark on the fact that `observation` states."""
    tx.rows(
        "INSERT OR IGNORE INTO marks (gid, device, seq, observation, mark, is_on, time) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(gid or secrets.token_bytes(16), *tx.next_device_seq(), observation, mark, is_on),
        tx.now if time is None else time,
    )


def marked_facts(tx: Transaction, mark: Mark) -> set[int]:
    """Return the numbers of the facts that have the mark and have not ended.

    Shared facts are found in every scope, even by a confined caller. A fact is not shared while it has words that the
    user neither said nor saw when sharing it.
    """
    rows = tx.rows(
        "SELECT f.id, m.is_on AND (?1 != 'shared' OR w.sentence = o.sentence OR (w.trust, w.source) = ('user', 'user')) "
        "FROM marks m CROSS JOIN observations o ON o.gid = m.observation CROSS JOIN placings p ON p.observation = o.id "
        "CROSS JOIN facts f ON f.id = p.fact CROSS JOIN observations w ON w.id = f.wording "
        "WHERE m.mark = ?1 AND (?1 = 'shared' OR ?2 IS NULL OR f.scope = ?2) AND (f.end IS NULL OR f.end > ?3) "
        "ORDER BY m.seq, m.device",
        *(mark, tx.confined_to, tx.now),
    )
    return {number for number, is_on in dict(rows).items() if is_on}
