"""Takes the last traces of deleted rows out of the file and its log."""

from stilltrue.store.database import Database, Transaction

_INDEXES = {"keywords": "keyword_instances", "fact_words": "fact_word_instances"}


def is_due(tx: Transaction) -> bool:
    return tx.meta("unscrubbed") is not None


def make_due(tx: Transaction) -> None:
    tx.set_meta("unscrubbed", tx.stamp()[1])


def scrub(database: Database) -> None:
    """SQLite zeroes a deleted row, but not the copies that it left behind when it moved the row between pages.

    So the file is written afresh. The temporary file that this takes is encrypted too.
    """
    with database.write() as tx:
        if (due := tx.meta("unscrubbed")) is None:
            return
        for index, instances in _INDEXES.items():
            if _has_stray_prefix(tx, index, instances):
                tx.rows(f"INSERT INTO {index} ({index}) VALUES ('rebuild')")
    with database.apart() as sql:
        sql.execute("PRAGMA temp_store = FILE; PRAGMA secure_delete = ON; VACUUM").fetchall()
        sql.wal_checkpoint(mode=3)  # Waits for readers, and cuts the log to nothing.
    with database.write() as tx:
        tx.rows("DELETE FROM meta WHERE name = 'unscrubbed' AND value = ?", due)


def _has_stray_prefix(tx: Transaction, index: str, instances: str) -> bool:
    """FTS5 names each page by the start of its first term, and keeps that name when the term goes."""
    for (name,) in tx.rows(f"SELECT DISTINCT term FROM {index}_idx WHERE length(term) > 3"):
        prefix = bytes(name)[1:].decode(errors="ignore")
        term = tx.value(f"SELECT term FROM {instances} WHERE term >= ? LIMIT 1", prefix)
        if not (term or "").startswith(prefix):
            return True
    return False
