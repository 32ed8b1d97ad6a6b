"""Expand the rule of a repeating event, with a bound on the work for any rule."""

import re
from collections import deque
from datetime import datetime, tzinfo
from typing import NamedTuple

from dateutil.rrule import rrulestr

MAX_OCCURRENCES = 5000
# A birthday can start in 1604, which is how one is stored without its year.
MAX_YEARS = 20
# A daily event for a century.
_MAX_STEPS = 40_000
_PARTS = frozenset("FREQ INTERVAL COUNT WKST BYDAY BYMONTHDAY BYYEARDAY BYWEEKNO BYMONTH BYSETPOS BYHOUR".split())
_CYCLE = 400


class RuleExpansion(NamedTuple):
    starts: list[datetime]
    """Wall times in the event's own zone."""
    is_cut: bool
    steps: int
    """A measure of the work that the expansion took."""


def expand_rule(rule: str, start: datetime, zone: tzinfo, horizon: datetime) -> RuleExpansion:
    """Expand a rule up to `horizon`. Raise `ValueError` if it is invalid, or repeats hourly or more often."""
    parts = dict(part.partition("=")[::2] for part in rule.upper().replace(" ", "").split(";") if part)
    if parts.get("FREQ") not in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY") or len(rule) > 2000:
        raise ValueError("only daily, weekly, monthly and yearly rules are followed")
    if int(parts.get("INTERVAL") or 1) < 1:
        raise ValueError("its interval is not above 0")
    last = min(horizon, _until(parts["UNTIL"], zone)) if parts.get("UNTIL") else horizon
    # For a day that never comes, such as 30 February, dateutil searches on to the year 9999. The calendar repeats
    # every 400 years, so the series is moved as near to that end as it goes.
    shift = (9999 - max(last, start).year) // _CYCLE * _CYCLE
    kept = ";".join(f"{name}={value}" for name, value in parts.items() if name in _PARTS and value)
    moved = rrulestr(kept, dtstart=start.replace(year=start.year + shift))
    is_yearly = parts["FREQ"] == "YEARLY"
    found: deque[datetime] = deque(maxlen=MAX_YEARS if is_yearly else MAX_OCCURRENCES)
    steps = 0
    for day in moved:
        if (wall := day.replace(year=day.year - shift)) > last or steps == _MAX_STEPS:
            return RuleExpansion(list(found), steps > MAX_OCCURRENCES, steps)
        found.append(wall)
        steps += 1
    is_counted_out = steps == int(parts.get("COUNT") or -1)
    return RuleExpansion(list(found), steps > MAX_OCCURRENCES, steps if is_counted_out else steps + _CYCLE * 365)


def _until(written: str, zone: tzinfo) -> datetime:
    if re.fullmatch(r"\d{8}", written):
        return datetime.fromisoformat(f"{written}T235959")
    end = datetime.fromisoformat(written)
    return end.astimezone(zone).replace(tzinfo=None) if end.tzinfo and end.year < 9000 else end.replace(tzinfo=None)
