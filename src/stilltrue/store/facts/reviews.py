"""Store the user's decision to accept or dismiss a change that was found between two chunks."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json

ReviewDecision = Literal["accepted", "dismissed"]


class ChangeReview(NamedTuple):
    gid: bytes
    scope: str
    old: bytes
    new: bytes
    time: int
    verdict: ReviewDecision
    statement: bytes | None
    """The observation that accepting the change created for the new value."""


_COLUMNS = ", ".join(f"r.{name}" for name in ChangeReview._fields)
_IN_ORDER = "ORDER BY r.time, r.seq, r.device"


def add(tx: Transaction, review: ChangeReview) -> None:
    columns = ", ".join(ChangeReview._fields)
    insert = f"INSERT OR IGNORE INTO reviews (device, seq, {columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    tx.rows(insert, *tx.next_device_seq(), *review)


def latest_by_chunk_pair(tx: Transaction, among: Iterable[int] | None = None) -> dict[tuple[int, int], ChangeReview]:
    """Return the latest review for each (earlier, later) pair of chunk ids. `among` limits the earlier chunks."""
    rows = tx.rows(
        f"SELECT o.id, n.id, {_COLUMNS} FROM reviews r "
        "CROSS JOIN chunks o ON o.gid = old CROSS JOIN chunks n ON n.gid = new "
        f"WHERE (?2 OR o.id {IN_IDS_SQL}) AND (?3 IS NULL OR r.scope = ?3) {_IN_ORDER}",
        *(ids_json(among or ()), among is None, tx.confined_to),
    )
    return {(old, new): ChangeReview._make(row) for old, new, *row in rows}


def by_chunks(tx: Transaction, chunks: Iterable[int]) -> list[ChangeReview]:
    """Return the reviews of these chunks, and the reviews whose fact is stated in one of them."""
    among = f"IN (SELECT gid FROM chunks WHERE id {IN_IDS_SQL})"
    stating = f"(SELECT chunk FROM observations WHERE gid = statement) {among}"
    query = f"SELECT {_COLUMNS} FROM reviews r WHERE old {among} OR new {among} OR {stating}"
    return list(map(ChangeReview._make, tx.rows(query, ids_json(chunks))))


def created_observation_ids(tx: Transaction, reviews: Iterable[ChangeReview]) -> set[int]:
    """Return the observations that accepting created: the new value's, and the old value's unless it was a fact."""
    found: set[int] = set()
    for review in reviews:
        found |= tx.id_set(
            "SELECT id FROM observations WHERE gid = ?1 UNION SELECT o.id FROM observations j "
            "JOIN observations o ON o.gid = j.about WHERE j.target = ?1 AND o.concerns = '' AND o.chunk != ?2 "
            "AND NOT EXISTS (SELECT 1 FROM reviews WHERE statement = o.gid)",
            *(review.statement, review.old),
        )
    return found


def delete_orphaned(tx: Transaction) -> None:
    """Delete the reviews whose fact was erased."""
    tx.rows("DELETE FROM reviews WHERE statement NOTNULL AND statement NOT IN (SELECT gid FROM observations)")


def export_rows(tx: Transaction) -> Iterator[dict[str, Any]]:
    for row in tx.rows(f"SELECT {_COLUMNS} FROM reviews r WHERE ?1 IS NULL OR scope = ?1 {_IN_ORDER}", tx.confined_to):
        yield dict(zip(("id", *ChangeReview._fields[1:]), row, strict=True))
