"""Store the passages that seem to change an earlier passage, and the chunks not yet examined for changes."""

from collections.abc import Iterable
from typing import NamedTuple

from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json

CharOffsets = tuple[int, int]

_SEEN, _FINDER = "changes seen", "changes finder"


class PassageChange(NamedTuple):
    old: int
    new: int
    old_span: CharOffsets
    new_span: CharOffsets
    topic: CharOffsets
    """The offsets of the topic in the earlier chunk."""
    has_ended: bool
    probability: float
    number: int = 0


class PendingChunkRange(NamedTuple):
    """Chunks that were added together. Those up to `after` are examined separately, without seeing these."""

    after: int
    last: int


def add(tx: Transaction, changes: Iterable[PassageChange]) -> None:
    """Store changes, skipping any whose chunks have been deleted meanwhile."""
    for change in changes:
        tx.rows(
            "INSERT OR IGNORE INTO passage_changes SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10 "
            "WHERE (SELECT count(*) FROM chunks WHERE id IN (?1, ?2)) = 2",
            *(
                change.old,
                change.new,
                *change.old_span,
                *change.new_span,
                *change.topic,
                change.has_ended,
                change.probability,
            ),
        )


def list_all(tx: Transaction) -> list[PassageChange]:
    """Return all changes, in order of the later chunk's time."""
    return _select(tx, "1")


def by_earlier_chunks(tx: Transaction, chunks: Iterable[int]) -> list[PassageChange]:
    return _select(tx, f"old {IN_IDS_SQL}", chunks)


def next_pending_range(tx: Transaction, finder: str) -> PendingChunkRange | None:
    """Return the latest unexamined range of embedded chunks. A different `finder` starts again from nothing."""
    if tx.meta(_FINDER) != finder:
        clear(tx)
        tx.set_meta(_FINDER, finder)
    seen, ready = tx.meta(_SEEN) or 0, _last_embedded_chunk(tx)
    if ready > seen:
        tx.rows("INSERT INTO unexamined VALUES (?, ?)", seen, ready)
        tx.set_meta(_SEEN, ready)
    rows = tx.rows("SELECT after, last FROM unexamined ORDER BY after DESC LIMIT 1")
    return PendingChunkRange(*rows[0]) if rows else None


def next_chunks_in_range(tx: Transaction, pending: PendingChunkRange, count: int) -> list[int]:
    """Return the last `count` chunks of the range, the last first."""
    query = "SELECT id FROM chunks WHERE id > ? AND id <= ? ORDER BY id DESC LIMIT ?"
    return tx.column(query, *pending, count)


def shrink_pending_range(tx: Transaction, pending: PendingChunkRange, last: int) -> None:
    tx.rows("UPDATE unexamined SET last = min(last, ?) WHERE after = ?", last, pending.after)
    tx.rows("DELETE FROM unexamined WHERE last <= after")


def count_pending_chunks(tx: Transaction, finder: str) -> int:
    """Estimate the number of unexamined chunks from their ids, so deleted chunks count too."""
    if tx.meta(_FINDER) != finder:
        return _last_embedded_chunk(tx)
    left = tx.value("SELECT total(last - after) FROM unexamined")
    return int(left + max(_last_embedded_chunk(tx) - (tx.meta(_SEEN) or 0), 0))


def clear(tx: Transaction) -> None:
    for table in ("passage_changes", "unexamined"):
        tx.rows(f"DELETE FROM {table}")
    tx.set_meta(_SEEN, 0)


def document_kind_by_chunk(tx: Transaction, chunks: Iterable[int]) -> dict[int, str]:
    query = f"SELECT c.id, kind FROM chunks c JOIN documents d ON d.id = document WHERE c.id {IN_IDS_SQL}"
    return dict(tx.rows(query, ids_json(chunks)))


def _last_embedded_chunk(tx: Transaction) -> int:
    return int(tx.value("SELECT coalesce((SELECT min(chunk) - 1 FROM unembedded), (SELECT max(id) FROM chunks), 0)"))


def _select(tx: Transaction, where: str, numbers: Iterable[int] = ()) -> list[PassageChange]:
    rows = tx.rows(
        "SELECT p.* FROM passage_changes p CROSS JOIN chunks c ON c.id = new "
        f"WHERE {where} AND ?1 NOTNULL AND (?2 IS NULL OR scope = ?2) ORDER BY time, new, p.id",
        *(ids_json(numbers), tx.confined_to),
    )
    return [
        PassageChange(old, new, tuple(row[:2]), tuple(row[2:4]), tuple(row[4:6]), bool(row[6]), row[7], number)
        for number, old, new, *row in rows
    ]
