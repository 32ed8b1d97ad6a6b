"""The current time, the user's time zone, and parsing and storing timestamps."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from dateutil import tz

from stilltrue.errors import UsageError
from stilltrue.messages import user_message

TimeLike = datetime | date | str | int | float

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Far enough inside datetime's range that any offset, and any period around it, can be computed.
_YEARS = range(1000, 9000)
# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so a larger count is in a finer unit.
_MAX_UNIX_SECONDS = 1e11
_DAY_AND_MONTH = re.compile(r"(?<![\d/.:-])(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}(?!\d)")
# Abbreviations that have one common meaning. CST, IST and BST each have several.
_ZONE_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DURATION = re.compile(
    r"([0-9]{1,9}(?:\.[0-9]+)?)? ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)?"
)


def user_zone() -> tzinfo:
    """Return the zone that `TZ` names, or the system's."""
    return tz.gettz() or tz.tzlocal()


def localize(moment: datetime, zone: tzinfo) -> datetime:
    """Return the same instant with the fixed offset that `zone` had then. A naive time is taken as local."""
    if moment.tzinfo is None:
        moment = tz.resolve_imaginary(moment.replace(tzinfo=zone))
    local = moment.astimezone(zone)
    return local.replace(tzinfo=timezone(local.utcoffset() or timedelta()), fold=0)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int, zone: tzinfo) -> datetime:
    return localize(_EPOCH + micros * _MICROSECOND, zone)


def parse_time(value: TimeLike, zone: tzinfo, date_order: str = "auto") -> datetime:
    """Parse a datetime, a date, a Unix time or a written timestamp. A missing part is never guessed."""
    try:
        moment = _as_datetime(value, date_order)
        if moment.year in _YEARS:
            return localize(moment, zone)
    except (ValueError, OverflowError, TypeError, ArithmeticError):
        pass
    raise UsageError(f"{str(value)[:60]!r} is not a time. Write it as 2026-03-02 or 2026-03-02T09:30.")


def parse_duration_seconds(length: str | float | timedelta) -> float:
    written = str(length.total_seconds() if isinstance(length, timedelta) else length).strip().lower()
    match = _DURATION.fullmatch(written)
    # Typed with no unit, 10 could be seconds or minutes.
    if not match or (isinstance(length, str) and not match[2]):
        raise UsageError(f"{written[:60]!r} is no interval. Write one with its unit, such as 15m, 6h or 1d.")
    return float(match[1] or 1) * _UNITS[(match[2] or "s")[0]]


def _as_datetime(value: TimeLike, date_order: str) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    written = str(value).strip()
    if re.fullmatch(r"\d{9,19}(\.\d+)?", written):
        seconds = float(written)
        while seconds > _MAX_UNIX_SECONDS:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        return _parse_written_date(written[:100], date_order)


def _parse_written_date(written: str, date_order: str) -> datetime:
    from dateutil import parser

    day_first = False
    if numeric := _DAY_AND_MONTH.search(written):
        first, separator, second = int(numeric[1]), numeric[2], int(numeric[3])
        if date_order == "auto" and separator != "." and first != second and max(first, second) <= 12:
            raise UsageError(user_message("ambiguous_date", date=written))
        day_first = date_order == "dmy" or (date_order == "auto" and separator == ".")
    # dateutil reads "GMT+2" as POSIX does, two hours west. People mean east.
    written = re.sub(r"\b(?:GMT|UTC) ?(?=[+-]\d)", "", written)
    # A part that is missing shows as a difference between two defaults.
    parsed, other = (
        parser.parse(written, dayfirst=day_first, default=default, tzinfos=_named_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if parsed != other:
        raise ValueError(written)
    return parsed


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in _ZONE_HOURS:
        raise UsageError(f"The zone {name!r} is not one offset everywhere. Write the offset, such as +01:00.")
    return timezone(timedelta(hours=_ZONE_HOURS[name])) if name else None


class Clock:
    """Gives the current time in the user's zone. A fixed time makes a run repeatable."""

    def __init__(self, fixed: TimeLike | None = None) -> None:
        self.zone = user_zone()
        self._fixed = None if fixed is None else parse_time(fixed, self.zone)
        self.is_fixed = fixed is not None

    def now(self) -> datetime:
        return self._fixed or localize(datetime.now(UTC), self.zone)

    def set_time(self, moment: TimeLike) -> None:
        self._fixed = parse_time(moment, self.zone)

    def ago(self, length: str) -> datetime:
        return from_micros(max(to_micros(self.now()) - int(parse_duration_seconds(length) * 10**6), 0), self.zone)
