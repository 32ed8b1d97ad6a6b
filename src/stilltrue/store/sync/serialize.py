"""Read and write rows in the form in which they are synced: with global ids, and none of this device's local ids."""

import json
from collections.abc import Collection
from functools import cache
from typing import Any

from stilltrue.documents import digest
from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json
from stilltrue.store.feature_tables import FEATURE_TABLES

RowPayload = dict[str, Any]

# Part of the batch format: kinds and fields are identified by position. A kind depends only on those before it.
FIELDS_BY_KIND = {
    kind: ("device", "seq", *fields.split())
    for kind, fields in {
        "erasure_keys": "gid",
        "erasures": "gid",
        "aliases": "gid scope part name means",
        "documents": "gid scope kind thread dated revision added outdated locations",
        "chunks": "gid document position turn outdated time author app title url ref heading page text",
        "observations": "gid scope chunk act subject attribute value sentence kind many source trust confidence "
        "time added target beside about concerns since",
        "uses": "gid observation time",
        "contents": "feed key chunk since until",
        "fetches": "gid scope feed time",
        "chats": "gid scope confined time title",
        "messages": "gid chat turn role time intent cited warm text outside links found blocks",
        **dict.fromkeys(FEATURE_TABLES.values(), "gid scope time body"),
        "reviews": "gid scope old new time verdict statement",
        "projects": "gid project scope name folder is_repository origin created is_chosen time",
        "marks": "gid observation mark is_on time",
    }.items()
}
SYNCED_KINDS = list(FIELDS_BY_KIND)
FIELDS_ADDED_IN_FORMAT_2 = {"observations": 3, "messages": 1}
"""How many fields are missing from the end of a body in format 1."""

_COMPUTED_FIELDS = {
    "document": "(SELECT gid FROM documents WHERE id = t.document)",
    "locations": "(SELECT json_group_array(DISTINCT location) FROM origins JOIN sources s ON s.id = source "
    "WHERE document = t.id)",
    "links": "NULL",
    "found": "NULL",
}


def read_rows(tx: Transaction, kind: str, numbers: Collection[int]) -> dict[int, RowPayload]:
    """Return the payloads of the rows that still exist, by id."""
    fields = FIELDS_BY_KIND[kind]
    columns = ", ".join(_COMPUTED_FIELDS.get(name, name) for name in fields)
    rows = tx.rows(f"SELECT id, {columns} FROM {kind} t WHERE id {IN_IDS_SQL}", ids_json(numbers))
    bodies = {number: dict(zip(fields, values, strict=True)) for number, *values in rows}
    for body in bodies.values():
        if kind == "documents":
            body["locations"] = sorted(json.loads(body["locations"]))
        elif kind == "messages":
            body["links"] = tx.rows("SELECT read, citation FROM links WHERE reader = ? ORDER BY read", body["gid"])
            body["found"] = tx.rows("SELECT gid, shown FROM found WHERE message = ? ORDER BY place", body["gid"])
    return bodies


def write_row(tx: Transaction, kind: str, number: int | None, columns: RowPayload) -> int:
    """Update a row, or insert one if `number` is `None`. Return its id."""
    insert, update = _statements(kind, tuple(columns))
    if number is not None:
        tx.sql.execute(update, (*columns.values(), number))
        return number
    tx.sql.execute(insert, tuple(columns.values()))
    return tx.sql.last_insert_rowid()


@cache
def _statements(kind: str, names: tuple[str, ...]) -> tuple[str, str]:
    columns, placeholders = ", ".join(names), ", ".join("?" * len(names))
    insert = f"INSERT INTO {kind} ({columns}) VALUES ({placeholders})"
    return insert, f"UPDATE {kind} SET ({columns}) = ({placeholders}) WHERE id = ?"


def delete_rows(tx: Transaction, kind: str, numbers: Collection[int]) -> None:
    tx.rows(f"DELETE FROM {kind} WHERE id {IN_IDS_SQL}", ids_json(numbers))


def rows_missing_from(tx: Transaction, other: Transaction, kind: str) -> set[int]:
    """Return the ids of the rows that another memory does not have."""
    rows = tx.sql.execute(f"SELECT id, gid FROM {kind}")
    return {number for number, gid in rows if not other.value(f"SELECT 1 FROM {kind} WHERE gid = ?", gid)}


def payload_gid(body: RowPayload) -> bytes:
    return bytes(body["gid"]) if "gid" in body else digest(body["feed"], body["key"], body["chunk"])


def child_rows(tx: Transaction, kind: str, column: str, parent: str, numbers: Collection[int]) -> set[int]:
    """Return the rows of `kind` whose `column` refers to one of these rows of `parent`."""
    key = "id" if column == "document" else "gid"
    query = f"SELECT id FROM {kind} WHERE {column} IN (SELECT {key} FROM {parent} WHERE id {IN_IDS_SQL})"
    return tx.id_set(query, ids_json(numbers))
