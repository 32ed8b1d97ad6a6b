"""Hard filters on a search. They apply before the top results are selected."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np

from stilltrue.clock import Clock, TimeLike, localize, parse_time, to_micros
from stilltrue.errors import UsageError
from stilltrue.search.name_index import NameIndex
from stilltrue.settings import WEEKDAYS
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.index.blocks import BoolArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.text.periods import UserCalendar, find_period


@dataclass(frozen=True)
class SearchFilters:
    since: TimeLike | None = None
    until: TimeLike | None = None
    app: str | None = None
    author: str | None = None
    source: str | None = None
    scope: str | None = None


def calendar_from_settings(clock: Clock, settings: Mapping[str, str]) -> UserCalendar:
    week_start = WEEKDAYS.index(settings["time.week_start"])
    return UserCalendar(clock.now(), clock.zone, week_start, settings["time.date_order"])


def time_bounds(filters: SearchFilters, calendar: UserCalendar) -> tuple[int | None, int | None]:
    since = None if filters.since is None else parse_time_bound(filters.since, calendar, end=False)
    until = None if filters.until is None else parse_time_bound(filters.until, calendar, end=True)
    if since and until and since > until:
        raise UsageError(f"The period starts ({since:%Y-%m-%d %H:%M}) after it ends. Swap `since` and `until`.")
    return to_micros(since) if since else None, to_micros(until) if until else None


def parse_time_bound(value: TimeLike, calendar: UserCalendar, *, end: bool) -> datetime:
    """Parse one bound of a period. A day or a phrase gives its start or, with `end`, the instant after it."""
    if isinstance(value, date) and not isinstance(value, datetime):
        return localize(datetime.combine(value, time()) + timedelta(days=end), calendar.zone)
    is_phrase = isinstance(value, str) and not re.search(r"\d:\d\d", value)
    if is_phrase and (mention := find_period(str(value)[:200], calendar, certain=True)):
        period = mention.period
        # In a query "2 hours ago" is a stretch around that instant. As a bound it is the instant.
        if period.phrase.lower().endswith("ago") and period.end - period.start <= timedelta(hours=1):
            return period.start + (period.end - period.start) / 2
        return period.end if end else period.start
    try:
        return parse_time(value, calendar.zone, calendar.date_order)
    except UsageError as error:
        raise UsageError(f'{error} A phrase such as "last week" or "7 days ago" works too.') from error


def apply_filters(
    tx: Transaction,
    filters: SearchFilters,
    catalog: ChunkCatalog,
    authors: NameIndex,
    apps: NameIndex,
    calendar: UserCalendar,
) -> tuple[BoolArray, list[str]]:
    """Return a mask of the chunks that pass, and a note for each filter that matches nothing."""
    allowed, notes = catalog.visible, []
    since, until = time_bounds(filters, calendar)
    if since is not None:
        allowed = allowed & (catalog.columns["time"] >= since)
    if until is not None:
        allowed = allowed & (catalog.columns["time"] < until)
    masks = {}
    if filters.app:
        masks[f"the app {filters.app!r}"] = catalog.label_mask("app", apps.matching_labels(filters.app))
    if filters.author:
        masks[f"the author {filters.author!r}"] = catalog.label_mask("author", authors.matching_labels(filters.author))
    if filters.scope:
        label = catalog.labels["scope"].get(filters.scope)
        masks[f"the scope {filters.scope!r}"] = catalog.label_mask("scope", [label] if label else [])
    if filters.source:
        mask = masks[f"the source {filters.source!r}"] = np.zeros(len(allowed), bool)
        mask[chunks.ids_from_source(tx, filters.source)] = True
    for name, mask in masks.items():
        allowed = allowed & mask
        if not (mask & catalog.visible).any():
            notes.append(f"Nothing here is from {name}.")
    return allowed, notes
