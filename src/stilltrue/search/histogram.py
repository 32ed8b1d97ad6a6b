"""Count chunks by hour, day, week, month or year."""

from datetime import datetime
from itertools import count, pairwise, takewhile

import numpy as np
from dateutil.relativedelta import relativedelta

from stilltrue.clock import from_micros, localize, to_micros
from stilltrue.results.search import ActivityHistogram, HistogramBar, HistogramUnit
from stilltrue.search.filters import SearchFilters, time_bounds
from stilltrue.store.index.blocks import BoolArray
from stilltrue.store.index.catalog import ChunkCatalog, LabelKind
from stilltrue.text.periods import UserCalendar

MAX_BARS = 120
_MAX_NAMES = 50
_DAYS: dict[HistogramUnit, float] = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365.25}
# One birthday in 1604 must not squeeze a life into the last bar.
_EARLIEST, _LATEST = (to_micros(datetime.fromisoformat(f"{year}-01-02T00:00Z")) for year in (1970, 2200))


def activity_histogram(
    catalog: ChunkCatalog, allowed: BoolArray, filters: SearchFilters, calendar: UserCalendar
) -> ActivityHistogram:
    """Count the allowed chunks. The default range, from the first chunk until now, leaves out future events."""
    times, now = np.sort(catalog.columns["time"][allowed]), to_micros(calendar.present)
    names = _top_label_counts(catalog, "app"), _top_label_counts(catalog, "author")
    since, until = time_bounds(filters, calendar)
    known = times[times >= _EARLIEST]
    if not len(known):
        return ActivityHistogram("day", [], *names)
    first = min(max(int(known[0]) if since is None else since, _EARLIEST), _LATEST)
    last = min(max(now if until is None else until - 1, first), _LATEST)
    days = (last - first) / 86_400e6
    unit: HistogramUnit = next((unit for unit, length in _DAYS.items() if days / length < MAX_BARS - 2), "year")
    edges = _bin_edges(first, last, unit, calendar)
    counts = np.diff(np.searchsorted(times, [to_micros(edge) for edge in edges]))
    bars = [HistogramBar(*span, int(n)) for span, n in zip(pairwise(edges), counts, strict=True)]
    return ActivityHistogram(unit, bars, *names)


def _bin_edges(first: int, last: int, unit: HistogramUnit, calendar: UserCalendar) -> list[datetime]:
    wall = from_micros(first, calendar.zone).replace(tzinfo=None, minute=0, second=0, microsecond=0)
    start = wall if unit == "hour" else calendar.span_containing(unit, wall).start
    step = relativedelta(**{f"{unit}s": 1})  # type: ignore[arg-type]
    edges = (localize(start + step * number, calendar.zone) for number in count())
    inside = list(takewhile(lambda edge: to_micros(edge) <= last, edges))
    return [*inside, localize(start + step * len(inside), calendar.zone)]


def _top_label_counts(catalog: ChunkCatalog, kind: LabelKind) -> dict[str, int]:
    counts = np.bincount(catalog.columns[kind][catalog.visible])
    named = ((name, int(counts[label])) for name, label in catalog.labels[kind].items())
    return dict(sorted(named, key=lambda item: -item[1])[:_MAX_NAMES])
