"""Find the day that a file's name, its folders or a line of a note gives, however it is written."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache

from stilltrue.errors import UsageError
from stilltrue.messages import user_message
from stilltrue.sources.date_orders import NumericDate

_ENGLISH_MONTHS = "january february march april may june july august september october november december".split()
_LANGUAGES = "en de fr es nl ru it pt pl cs sk uk bg sv da nb fi hu ro tr el ca id".split()
# Other languages' abbreviations are also English words: "iPad 11 Pro 2024", "10 Gen 2022".
_ABBREVIATED_LANGUAGES = _LANGUAGES[:6]

_YEAR_DIGITS = r"(?P<year>(?:19|20)\d\d)"
_YEAR = rf"{_YEAR_DIGITS}(?!\d)"
_DAY = r"(?P<day>\d\d?)(?!\d)(?:st|nd|rd|th|er|º)?"
_MONTH_NAME = r"(?P<month>[^\W\d_]{3,12})(?![^\W\d_])"
_GAP = r"[-_., /]{0,3}"
# A date starts a word, and is not the end of a longer number such as a version.
_START = r"(?<![^\W_])(?<!\d[.,:])"
_PATTERNS = [
    re.compile(rf"{_START}(?={pattern})", re.IGNORECASE)
    for pattern in (
        rf"{_DAY}{_GAP}(?:(?:of|de) )?{_MONTH_NAME}{_GAP}(?:del? )?{_YEAR}",
        rf"{_MONTH_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}{_MONTH_NAME}{_GAP}{_DAY}(?![^\W\d_])",
        rf"{_YEAR}(?P<gap>[-_., /]{{1,3}})(?P<month>\d\d?)(?P=gap){_DAY}(?![^\W\d_T])",
        rf"{_YEAR_DIGITS}(?P<month>\d\d)(?P<day>\d\d)(?![^\W_T])",
    )
] + [re.compile(rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?{_DAY}")]
_YEAR_LAST = re.compile(rf"{_START}(\d\d?)([-_./ ])(\d\d?)\2((?:19|20)\d\d)(?!\d)")
# What a part of a path says of a date: its numbers and words, without ordinal endings or the signs for year and month.
_TOKEN = re.compile(r"(\d+(?=(?:st|nd|rd|th)\b)|\d\.\d\b|[^\W_年月日년월일]+)(?:st|nd|rd|th)?", re.IGNORECASE)
_WEEKDAY = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?", re.IGNORECASE)


def find_written_date(text: str, date_order: str) -> date | None:
    """Return the first whole date in the text. Raise if its day and month could be swapped."""
    found = (match for pattern in _PATTERNS for match in pattern.finditer(text))
    for match in sorted(found, key=re.Match.start):
        if day := _to_date(match["year"], _month_number(match["month"]), match["day"]):
            return day
    if not (numeric := _YEAR_LAST.search(text)):
        return None
    written = NumericDate(*numeric.groups())
    day_first, month_first = written.to_date("dmy"), written.to_date("mdy")
    if day_first and month_first and day_first != month_first and date_order == "auto" and written.separator != ".":
        raise UsageError(user_message("ambiguous_date", date=numeric[0]))
    return month_first or day_first if date_order == "mdy" else day_first or month_first


def find_date_in_folders(folders: Sequence[str], name: str) -> date | None:
    """Date a file at `2026/03/14`, `2026/March/14`, `2026-03/14`, `2026/03-14` or `2026-03-14/notes`."""
    parts = [_TOKEN.findall(part) for part in ("", "", "", *folders[-3:], name)]
    if not any(re.fullmatch(_YEAR, token) for tokens in parts[:-1] for token in tokens):
        return None
    # The date must start its folder's name: "Backup 2026-03-14" does not say when its files were written.
    folder = parts[-2]
    return (
        _day_under(*parts[-3:])
        or _day_under(*parts[-4:-1])
        or _day_under([], folder[:1], folder[1:])
        or _day_under([], folder[2:3], folder[:2] if not "".join(folder[:2]).isdecimal() else [])
    )


def _day_under(outer: list[str], inner: list[str], name: list[str]) -> date | None:
    """Read the start of a name as a day, in the year and perhaps the month that the two folders above it give."""
    year, month = _year_and_month(inner)
    if not (year := year or (_year_and_month(outer)[0] if month else None)):
        return None
    first, second, *_ = *(name[1:] if name and _WEEKDAY.fullmatch(name[0]) else name), "", ""
    day = _to_date(year, _month_number(first), second)
    if not (day or second.isdecimal()):
        day = _to_date(year, _month_number(second), first)
    return day if day and month in (None, day.month) else _to_date(year, month, first)


def _year_and_month(tokens: list[str]) -> tuple[str | None, int | None]:
    """Read a folder named "2026", "03", "03-March", "2026-03" or "March 2026". Any other word makes it no date."""
    years = [token for token in tokens if re.fullmatch(_YEAR, token)]
    months = {_month_number(token) for token in tokens if token not in years}
    if len(years) > 1 or len(months) > 1 or None in months:
        return None, None
    return next(iter(years), None), next(iter(months), None)


def _to_date(year: str, month: int | None, day: str) -> date | None:
    try:
        return date(int(year), month or 0, int(day))
    except (ValueError, OverflowError):
        return None


def _month_number(written: str) -> int | None:
    if written.isdecimal():
        return int(written) if len(written) <= 2 and 1 <= int(written) <= 12 else None
    if len(word := written.lower()) < 3:
        return None
    english = (number for number, name in enumerate(_ENGLISH_MONTHS, 1) if word in (name, name[:3]))
    return next(english, None) or _month_names().get(word)


@cache
def _month_names() -> dict[str, int]:
    """Load the month names of all the languages, which takes a quarter of a second."""
    from dateparser.languages.loader import default_loader

    numbers: dict[str, int] = {}
    for language in _LANGUAGES:
        locale = default_loader.get_locale(language).info
        for number, month in enumerate(_ENGLISH_MONTHS, 1):
            names = {name.lower() for name in locale[month]}
            for name in names:
                is_short = len(name) == 3 and any(len(other) > 3 for other in names)
                if language in _ABBREVIATED_LANGUAGES or not is_short:
                    numbers.setdefault(name, number)
    return numbers
