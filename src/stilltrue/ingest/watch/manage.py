"""Add, list and remove watches."""

import os
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import urlsplit

from stilltrue.clock import parse_duration_seconds
from stilltrue.context import Context
from stilltrue.errors import NotFoundError, StilltrueError, UsageError
from stilltrue.forget.mail_passwords import delete_passwords
from stilltrue.ids import Id
from stilltrue.ingest.locations import is_url, normalize_location, normalize_url
from stilltrue.ingest.options import ImportOptions
from stilltrue.ingest.watch import mail_login
from stilltrue.ingest.watch.page_facts import PageFactRule
from stilltrue.messages import user_message
from stilltrue.net import is_loopback, is_mailbox_url, strip_credentials
from stilltrue.results.ingest import Watch
from stilltrue.sources.mail.imap_address import parse_address
from stilltrue.store import watches
from stilltrue.store.database import Database
from stilltrue.store.watches import WatchRow

DEFAULT_INTERVAL_SECONDS, MAILBOX_INTERVAL_SECONDS = 3600, 300
_MIN_INTERVAL_SECONDS, _MAX_INTERVAL_SECONDS = 60, 366 * 86400


def add(
    database: Database,
    source: str,
    every: str | float | timedelta | None,
    options: ImportOptions,
    rule: PageFactRule | None,
) -> tuple[WatchRow, WatchRow | None]:
    """Store a watch. Return it, and the watch that it replaces."""
    if is_url(source):
        location = normalize_url(source)
        try:
            host = urlsplit(location).hostname
        except ValueError:
            host = None
        if not host:
            raise UsageError(f"{strip_credentials(source)[:200]!r} is not an address. Copy it from your browser.")
        if options.learn:
            raise UsageError(user_message("learning_from_page"))
        seconds: float | None = _seconds(every, 1 if is_loopback(location) else _MIN_INTERVAL_SECONDS)
    else:
        location, seconds = normalize_location(source), None
        if not (source and os.path.exists(location)):  # noqa: PTH110 (it is False where Path raises)
            hint = (
                f"`stilltrue watch --{source}` may be what you mean"
                if source in ("list", "remove")
                else "Check the path"
            )
            raise StilltrueError(
                f"{source[:200]}: There is no such file or folder. {hint}; a URL starts with https://."
            )
        if rule or every is not None:
            raise UsageError(
                "Only a URL has an interval, a subject or an attribute. A file's changes are seen as they come."
            )
    with database.write() as tx:
        return watches.put(tx, location, rule.slot if rule else "", _stored_options(seconds, options, rule))


def add_mailbox(
    context: Context,
    source: str,
    every: str | float | timedelta | None,
    options: ImportOptions,
    rule: PageFactRule | None,
    password: mail_login.Password,
) -> tuple[WatchRow, WatchRow | None]:
    """Like `add`, but store nothing until the server has accepted the password and opened the folder."""
    address = parse_address(source)
    if rule:
        raise UsageError("Only a web page has a subject or an attribute. Leave them out for a mailbox.")
    least = 1 if is_loopback(f"//{address.host}") else _MIN_INTERVAL_SECONDS
    seconds = _seconds(MAILBOX_INTERVAL_SECONDS if every is None else every, least)
    with context.database.read() as tx:
        stored = watches.list_watches(tx)
        entry = next(
            (one.keychain_entry for one in stored if (one.scope, one.location) == (tx.scope, address.url)), None
        )
    entry = mail_login.set_up_login(context.network, address, password, stored, entry)
    with context.database.write() as tx:
        return watches.put(tx, address.url, "", _stored_options(seconds, options, None) | {"keychain_entry": entry})


def list_watches(database: Database) -> list[Watch]:
    with database.read() as tx:
        return [watches.to_watch_result(tx, watch) for watch in watches.list_watches(tx)]


def remove(database: Database, name: str) -> list[Watch]:
    name = parse_address(name).url if is_mailbox_url(name) else name
    with database.write() as tx:
        named = [
            watch
            for watch in watches.list_watches(tx)
            if name.strip().lower() in (str(watch.number), Id("watch", watch.number))
            or (name and strip_credentials(watch.location) == normalize_location(name))
        ]
        if not named:
            raise NotFoundError(user_message("unknown_watch", name=strip_credentials(name)[:200]))
        watches.remove(tx, {watch.number for watch in named})
        removed = [watches.to_watch_result(tx, watch) for watch in named]
    if notes := delete_passwords(named, may_ask=True):
        raise StilltrueError(" ".join(notes))
    return removed


def _stored_options(seconds: float | None, options: ImportOptions, rule: PageFactRule | None) -> dict[str, object]:
    chosen = {"every": seconds, "learn": options.learn, "me": options.me, "date_order": options.date_order}
    return chosen | {"tie": rule and asdict(rule)}


def _seconds(every: str | float | timedelta | None, least: int) -> float:
    if every is None:
        return DEFAULT_INTERVAL_SECONDS
    seconds = parse_duration_seconds(every)
    if not least <= seconds <= _MAX_INTERVAL_SECONDS:
        raise UsageError("An interval is from a minute to a year.")
    return seconds
