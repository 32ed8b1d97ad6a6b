"""Query the files, uploads and URLs that were added: which are current, which moved, and which replace another."""

import os
from typing import NamedTuple

from stilltrue.documents import FILE_KINDS, HISTORY_KINDS, UPLOAD_PREFIX, SourceVersion
from stilltrue.store.database import Transaction

IS_NOT_HISTORY_SQL = f"(SELECT kind NOT IN {HISTORY_KINDS} FROM documents WHERE id = document)"
_LOCAL = "NOT elsewhere AND scope = ?1"
_LOCAL_AT = f"{_LOCAL} AND location = ?2"
_ON_A_DEVICE = "scope = ?1 AND location = ?2 AND elsewhere = ?3"
_DIGEST_BYTES = 16


class SourceImportState(NamedTuple):
    """What is stored already for a source that is about to be imported."""

    is_known: bool
    has_text: bool
    chunks: int
    """The number of chunks, if this exact version is stored completely in each of its scopes. Otherwise 0."""
    left_out: int
    is_replaced: bool
    """Whether another source has a newer version of these exact bytes."""
    same_bytes_chunks: int
    """The number of chunks that these bytes gave, even if they were read with other settings or by another version."""


class SourceLocation(NamedTuple):
    location: str
    changed: int


def import_state(tx: Transaction, source: SourceVersion) -> SourceImportState:
    rows = tx.rows(
        "SELECT id, version, whole, left_out, replaced_by, EXISTS (SELECT 1 FROM origins WHERE source = s.id) "
        "FROM sources s WHERE NOT elsewhere AND location = ?2 AND (?1 IS NULL OR scope = ?1)",
        *(tx.confined_to, source.location),
    )
    same = [row for row in rows if row[1] == source.version]
    count = "SELECT count(*) FROM origins JOIN chunks USING (document) WHERE source = ? AND NOT outdated"
    same_bytes = [row for row in rows if row[1][:_DIGEST_BYTES] == source.version[:_DIGEST_BYTES]]
    counts = {row[0]: tx.value(count, row[0]) for row in same_bytes}
    chunks = sum(counts[row[0]] for row in same) if all(row[2] for row in same) else 0
    is_replaced = any(row[4] for row in same_bytes)
    return SourceImportState(
        bool(rows), any(row[5] for row in rows), chunks, sum(row[3] for row in same), is_replaced, sum(counts.values())
    )


def locations_with_digest(tx: Transaction, digest: bytes) -> list[str]:
    """Return the locations whose file had this digest."""
    query = f"SELECT location FROM sources INDEXED BY sources_by_version WHERE {_LOCAL} AND version BETWEEN ?2 AND ?3"
    return tx.column(query, tx.scope, digest, digest + b"\xff" * (_DIGEST_BYTES + 1))


def move(tx: Transaction, old: str, new: str) -> None:
    tx.rows(f"UPDATE OR IGNORE sources SET location = ?3 WHERE {_LOCAL_AT}", tx.scope, old, new)
    # A document's locations are synced with the document. Inserting into the `noting` view queues it for sending.
    moved = f"SELECT 'documents', document FROM origins WHERE source = (SELECT id FROM sources WHERE {_LOCAL_AT})"
    tx.rows(f"INSERT INTO noting {moved}", tx.scope, new)


def locations_under(tx: Transaction, folder: str) -> list[str]:
    """Return the files under a folder that have documents other than history, which deleting the file would drop."""
    return tx.column(
        f"SELECT location FROM sources s WHERE {_LOCAL} AND location BETWEEN ?2 AND ?2 || char(0x10FFFF) "
        f"AND EXISTS (SELECT 1 FROM origins WHERE source = s.id AND {IS_NOT_HISTORY_SQL})",
        *(tx.scope, folder.rstrip(os.sep) + os.sep),
    )


def list_nonempty(tx: Transaction) -> list[SourceLocation]:
    rows = tx.rows(
        f"SELECT location, ifnull(changed, 0) FROM sources s WHERE {_LOCAL} AND location != '' "
        "AND EXISTS (SELECT 1 FROM origins WHERE source = s.id) ORDER BY id",
        tx.scope,
    )
    return list(map(SourceLocation._make, rows))


def uploads_and_calendars(tx: Transaction, *, elsewhere: bool) -> list[SourceLocation]:
    """Return this device's uploads and calendars, or other devices'. The time is when each was added, which syncs."""
    rows = tx.rows(
        "SELECT location, "
        "(SELECT max(added) FROM origins JOIN documents d ON d.id = document WHERE source = s.id) AS added "
        "FROM sources s WHERE scope = ? AND elsewhere = ? AND (location LIKE ? || '%' OR location LIKE '%.ics') "
        "AND added NOTNULL",
        *(tx.scope, elsewhere, UPLOAD_PREFIX),
    )
    return list(map(SourceLocation._make, rows))


def first_chunk_texts(tx: Transaction, location: str, limit: int, *, elsewhere: bool = False) -> list[str]:
    """Return a file's first texts. Skip dated table rows: each is about its own day, not a version of another."""
    return tx.column(
        f"SELECT text FROM origins JOIN documents d ON d.id = origins.document JOIN chunks c ON c.document = d.id "
        f"WHERE source = (SELECT id FROM sources WHERE {_ON_A_DEVICE}) AND kind IN {FILE_KINDS} "
        "AND NOT (c.outdated OR (kind = 'row' AND dated)) ORDER BY d.id, position LIMIT ?4",
        *(tx.scope, location, elsewhere, limit),
    )


def event_series(tx: Transaction, location: str, *, elsewhere: bool = False) -> set[str]:
    source = f"(SELECT id FROM sources WHERE {_ON_A_DEVICE})"
    query = f"SELECT DISTINCT thread FROM origins JOIN documents d ON d.id = document WHERE source = {source}"
    return set(tx.column(f"{query} AND kind = 'event'", tx.scope, location, elsewhere))


def mark_replaced_on_other_device(tx: Transaction, location: str) -> None:
    tx.rows(f"UPDATE sources SET replaced_by = id WHERE {_LOCAL_AT}", tx.scope, location)


def mark_replaced_by(tx: Transaction, old: str, new: str) -> None:
    """Mark `old`, and the sources that it had replaced, as replaced by `new`."""
    numbers = [tx.value(f"SELECT id FROM sources WHERE {_LOCAL_AT}", tx.scope, location) for location in (old, new)]
    tx.rows("UPDATE sources SET replaced_by = ?2 WHERE (id = ?1 OR replaced_by = ?1) AND id != ?2", *numbers)
