"""Making, listing and removing watches."""

import os
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import urlsplit

from stilltrue.clock import read_seconds
from stilltrue.errors import MissingError, StilltrueError, UsageError
from stilltrue.ids import Id
from stilltrue.ingest.importer import Options
from stilltrue.ingest.locations import fetched_as, is_url, location_of
from stilltrue.ingest.watch.page_facts import Tie
from stilltrue.net import is_loopback, without_login
from stilltrue.results.adding import Watch
from stilltrue.store import watches
from stilltrue.store.database import Database
from stilltrue.store.watches import Stored

DEFAULT_SECONDS = 3600
_LEAST_SECONDS, _MOST_SECONDS = 60, 366 * 86400


def add(
    database: Database, source: str, every: str | float | timedelta | None, options: Options, tie: Tie | None
) -> tuple[Stored, Stored | None]:
    if is_url(source):
        location = fetched_as(source)
        try:
            host = urlsplit(location).hostname
        except ValueError:
            host = None
        if not host:
            raise UsageError(f"{without_login(source)[:200]!r} is not an address. Copy it from your browser.")
        if options.learn:
            raise UsageError("A page never states facts about you. Leave out --learn.")
        seconds: float | None = _seconds(every, 1 if is_loopback(location) else _LEAST_SECONDS)
    else:
        location, seconds = location_of(source), None
        if not (source and os.path.exists(location)):  # noqa: PTH110 (it is False where Path raises)
            hint = (
                f"`stilltrue watch --{source}` may be what you mean"
                if source in ("list", "remove")
                else "Check the path"
            )
            raise StilltrueError(
                f"{source[:200]}: There is no such file or folder. {hint}; a URL starts with https://."
            )
        if tie or every is not None:
            raise UsageError("Only a URL has an interval or a slot. A file's changes are seen as they come.")
    kept = {"every": seconds, "learn": options.learn, "me": options.me, "date_order": options.date_order}
    with database.write() as tx:
        return watches.put(tx, location, tie.slot if tie else "", kept | {"tie": tie and asdict(tie)})


def listing(database: Database) -> list[Watch]:
    with database.read() as tx:
        return [watches.shown(tx, watch) for watch in watches.listing(tx)]


def remove(database: Database, name: str) -> list[Watch]:
    with database.write() as tx:
        named = [
            watch
            for watch in watches.listing(tx)
            if name.strip().lower() in (str(watch.number), Id("watch", watch.number))
            or (name and without_login(watch.location) == location_of(name))
        ]
        if not named:
            raise MissingError(f"There is no watch {without_login(name)[:200]!r}. `stilltrue watch --list` shows them.")
        watches.remove(tx, {watch.number for watch in named})
        return [watches.shown(tx, watch) for watch in named]


def _seconds(every: str | float | timedelta | None, least: int) -> float:
    if every is None:
        return DEFAULT_SECONDS
    seconds = read_seconds(every)
    if not least <= seconds <= _MOST_SECONDS:
        raise UsageError("An interval is from a minute to a year.")
    return seconds
