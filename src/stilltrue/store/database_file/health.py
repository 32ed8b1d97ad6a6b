"""Database statistics and integrity checks, for `status` and `doctor`."""

from dataclasses import dataclass

import apsw
import numpy as np

from stilltrue.store.database import Transaction
from stilltrue.store.index import catalog
from stilltrue.store.index.blocks import BlockCache


@dataclass(frozen=True)
class DatabaseStats:
    documents: int
    chunks_by_scope: dict[str, int]
    earliest: int | None
    latest: int | None
    outbound_requests: int


def database_stats(tx: Transaction) -> DatabaseStats:
    within = "WHERE ?1 IS NULL OR scope = ?1"
    query = f"SELECT scope, count(*), min(time), max(time) FROM chunks {within} GROUP BY scope"
    scopes = tx.rows(query, tx.confined_to)
    return DatabaseStats(
        tx.value(f"SELECT count(*) FROM documents {within}", tx.confined_to),
        {scope: count for scope, count, *_ in scopes},
        min((row[2] for row in scopes), default=None),
        max((row[3] for row in scopes), default=None),
        tx.value(f"SELECT ifnull(sum(count), 0) FROM outbound {within}", tx.confined_to),
    )


def check_database_file(tx: Transaction) -> list[str]:
    """Read and authenticate every page, and return the faults. `check_indexes` reports those of the keyword index."""
    faults = [line for line in _integrity(tx) if "fts5" not in line.lower()]
    return faults or [f"a row of {row[0]} points at nothing" for row in tx.rows("PRAGMA foreign_key_check")[:5]]


def check_indexes(tx: Transaction) -> list[str]:
    in_catalog = np.count_nonzero(BlockCache("catalog", catalog.ROW_DTYPE).refresh(tx)[0]["scope"])
    queries = {
        "passages missing from the keyword index": "SELECT id FROM chunks EXCEPT SELECT rowid FROM keywords",
        "keyword entries with no passage": "SELECT rowid FROM keywords EXCEPT SELECT id FROM chunks",
        "statements that were never filed": "SELECT id FROM observations EXCEPT SELECT observation FROM placings",
        "facts with no statement": "SELECT wording FROM facts EXCEPT SELECT id FROM observations",
        "facts that no word finds": "SELECT id FROM facts WHERE words != '' EXCEPT SELECT fact FROM fact_words",
        "meaning index entries with no passage": "SELECT chunk FROM vectors EXCEPT SELECT id FROM chunks",
        "passages missing from the meaning index": (
            "SELECT id FROM embeddable EXCEPT SELECT chunk FROM vectors EXCEPT SELECT chunk FROM unembedded"
        ),
    }
    faults = [
        f"{name}: {count:,}"
        for name, query in queries.items()
        if (count := tx.value(f"SELECT count(*) FROM ({query})"))
    ]
    if in_catalog != (stored := tx.value("SELECT count(*) FROM chunks")):
        faults.append(f"the catalog lists {in_catalog:,} of {stored:,} passages")
    return faults + _integrity(tx, "keywords")


def _integrity(tx: Transaction, table_or_max_errors: str = "5") -> list[str]:
    try:
        return [line for line in tx.column(f"PRAGMA integrity_check({table_or_max_errors})") if line != "ok"]
    except (apsw.CorruptError, apsw.NotADBError, apsw.IOError) as error:
        return [str(error)]
