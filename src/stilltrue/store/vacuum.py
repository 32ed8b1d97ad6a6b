"""Remove the last traces of deleted rows from the database file and its write-ahead log."""

from stilltrue.store.database import Database, Transaction, truncate_wal
from stilltrue.store.index import keywords


def is_due(tx: Transaction) -> bool:
    return tx.meta("unscrubbed") is not None


def schedule(tx: Transaction) -> None:
    tx.set_meta("unscrubbed", tx.next_device_seq()[1])


def run_if_due(database: Database) -> None:
    """Rewrite the database file, if an erasure has scheduled that. The temporary file is encrypted too.

    SQLite zeroes a deleted row, but not the copies that it left behind when it moved the row between pages.
    """
    with database.write() as tx:
        if (due := tx.meta("unscrubbed")) is None:
            return
        if _has_stray_prefix(tx):
            keywords.rebuild(tx)
    with database.raw_connection() as sql:
        sql.execute("PRAGMA temp_store = FILE; PRAGMA secure_delete = ON; VACUUM").fetchall()
        truncate_wal(sql)
    with database.write() as tx:
        tx.rows("DELETE FROM meta WHERE name = 'unscrubbed' AND value = ?", due)


def _has_stray_prefix(tx: Transaction) -> bool:
    """FTS5 labels each page with a prefix of its first term, and keeps that label when the term is deleted."""
    for name in tx.column("SELECT DISTINCT term FROM keywords_idx WHERE length(term) > 3"):
        prefix = bytes(name)[1:].decode(errors="ignore")
        term = tx.value("SELECT term FROM keyword_instances WHERE term >= ? LIMIT 1", prefix)
        if not (term or "").startswith(prefix):
            return True
    return False
