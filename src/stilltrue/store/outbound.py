"""The log of every request that left the machine."""

from stilltrue.clock import from_micros
from stilltrue.results import Request
from stilltrue.store.database import Database, Transaction


def record(database: Database, purpose: str, url: str) -> None:
    with database.write() as tx:
        tx.rows("INSERT INTO outbound (scope, time, purpose, url) VALUES (?, ?, ?, ?)", tx.scope, tx.now, purpose, url)


def requests(tx: Transaction) -> list[Request]:
    rows = tx.rows("SELECT time, purpose, url FROM outbound WHERE ?1 IS NULL OR scope = ?1 ORDER BY id", tx.confined_to)
    return [Request(from_micros(time, tx.clock.zone), purpose, url) for time, purpose, url in rows]
