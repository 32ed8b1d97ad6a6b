"""Store the folders, pages and mailboxes that this device watches for changes."""

import json
from typing import Any, NamedTuple

from stilltrue.clock import from_micros
from stilltrue.ids import Id
from stilltrue.net import strip_credentials
from stilltrue.results.ingest import Watch
from stilltrue.store.database import Transaction
from stilltrue.store.tombstones import Tombstones

# The process that creates a watch runs its first check. Other processes leave it alone for this long.
_FIRST_CHECK_MICROS = 600 * 10**6


class WatchRow(NamedTuple):
    number: int
    scope: str
    confined: bool
    location: str
    options: dict[str, Any]
    checked: int | None
    succeeded: int | None
    due: int
    failures: int
    error: str | None
    seen: dict[str, Any]

    @property
    def address(self) -> str:
        return strip_credentials(self.location)

    @property
    def keychain_entry(self) -> str | None:
        """The name under which the keychain has a mailbox's password."""
        return self.options.get("keychain_entry")


def put(tx: Transaction, location: str, slot: str, options: dict[str, Any]) -> tuple[WatchRow, WatchRow | None]:
    """Create or update a watch, and return its new and old rows. An existing watch is read afresh next time."""
    Tombstones(tx).remove_address(tx.scope, strip_credentials(location))
    before = {watch.number: watch for watch in list_watches(tx)}
    number = tx.value(
        "INSERT INTO watches (scope, confined, location, slot, options, due, failures, seen) "
        "VALUES (?, ?, ?, ?, ?, ?, 0, '{}') ON CONFLICT DO UPDATE SET options = excluded.options, "
        "confined = excluded.confined, seen = json_remove(seen, '$.conditions', '$.is_page') RETURNING id",
        *(tx.scope, tx.confined_to is not None, location, slot, json.dumps(options), tx.now + _FIRST_CHECK_MICROS),
    )
    return next(watch for watch in list_watches(tx) if watch.number == number), before.get(number)


def restore(tx: Transaction, watch: WatchRow) -> None:
    options = json.dumps(watch.options)
    tx.rows("UPDATE watches SET options = ?, confined = ? WHERE id = ?", options, watch.confined, watch.number)
    save_check_result(tx, watch)


def list_watches(tx: Transaction) -> list[WatchRow]:
    rows = tx.rows(
        f"SELECT id, {', '.join(WatchRow._fields[1:])} FROM watches "
        "WHERE ?1 IS NULL OR (scope = ?1 AND confined) ORDER BY id",
        tx.confined_to,
    )
    stored = map(WatchRow._make, rows)
    return [row._replace(options=json.loads(str(row.options)), seen=json.loads(str(row.seen))) for row in stored]


def try_claim(tx: Transaction, watch: WatchRow, until: int) -> bool:
    """Claim a due watch for this process, and return whether that worked. After a crash it is due at `until`."""
    update = "UPDATE watches SET due = ? WHERE id = ? AND due = ? RETURNING id"
    return bool(tx.rows(update, until, watch.number, watch.due))


def save_check_result(tx: Transaction, watch: WatchRow) -> None:
    tx.rows(
        "UPDATE watches SET (checked, succeeded, due, failures, error, seen) = (?, ?, ?, ?, ?, ?) WHERE id = ?",
        *(watch.checked, watch.succeeded, watch.due, watch.failures, watch.error, json.dumps(watch.seen), watch.number),
    )


def save_progress(tx: Transaction, number: int, seen: dict[str, Any]) -> None:
    """Record how far a long check has got, and keep other processes from starting the same one."""
    update = "UPDATE watches SET seen = ?, due = ? WHERE id = ?"
    tx.rows(update, json.dumps(seen), tx.now + _FIRST_CHECK_MICROS, number)


def remove(tx: Transaction, numbers: set[int]) -> None:
    tx.rows("DELETE FROM watches WHERE id IN (SELECT value FROM json_each(?))", json.dumps(sorted(numbers)))


def to_watch_result(tx: Transaction, watch: WatchRow) -> Watch:
    zone, tie = tx.clock.zone, watch.options.get("tie") or {}
    checked, succeeded = (None if at is None else from_micros(at, zone) for at in (watch.checked, watch.succeeded))
    return Watch(
        id=Id("watch", watch.number),
        location=strip_credentials(watch.location),
        scope=watch.scope,
        every=watch.options["every"],
        subject=tie.get("subject"),
        attribute=tie.get("attribute"),
        checked=checked,
        succeeded=succeeded,
        due=from_micros(watch.due, zone),
        failures=watch.failures,
        error=watch.error,
    )
