"""Parse the date, time and author that open each message of a WhatsApp export, as phones in any language write them."""

import re
from datetime import date, datetime, time

from stilltrue.sources.date_orders import NumericDate

DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_MARKS = f"[{DIRECTION_MARKS}]*+"
_BEFORE_NOON = r"a\.?\s?m\.?|上午|早上|凌晨|午前|오전|vorm\.|morgens|ص(?:باح\S{1,2})?|ق\.? ?ظ\.?|قبل.?از.?ظهر|לפנה.?צ"
_AFTER_NOON = r"p\.?\s?m\.?|[下中]午|晚上|午後|오후|nachm\.|mittags|abends|م(?:ساء\S?)?|ب\.? ?ظ\.?|بعد.?از.?ظهر|אחה.?צ"
_HALF = f"{_BEFORE_NOON}|{_AFTER_NOON}"
# The year may be followed by the sign of its era.
_DATE = (
    rf"(?P<first>\d{{1,4}}){_MARKS}(?P<separator>[./-]) ?{_MARKS}(?P<second>\d\d?){_MARKS}[./-] ?{_MARKS}"
    r"(?P<third>\d{1,4})\.?(?: (?:هـ|ه\u200d?\.ش\.|A[HP]))?"
)
_CLOCK = (
    rf"(?:(?P<before>{_HALF})\s?)?(?P<h>\d\d?)[:.](?P<m>\d\d)(?:[:.](?P<s>\d\d))?"
    rf"(?:{_MARKS}[\s_]?{_MARKS}(?P<after>{_HALF}))?"
)
STAMP = re.compile(
    rf"[\ufeff {DIRECTION_MARKS}]*+(?P<ios>\[)?{_MARKS}{_DATE}{_MARKS}(?P<comma>[,،])?{_MARKS}\s{_MARKS}"
    rf"(?:(?:à|às|um|kl\.?|klo)\s)?{_CLOCK}{_MARKS}"
    rf"(?(ios)\](?:\s-)?|(?:\s{_MARKS}[-–]|(?<=:\d\d:\d\d):)){_MARKS}\s",
    re.IGNORECASE,
)
# A notice has no author, but may quote a group's name with a colon in it.
_AUTHOR = re.compile(r"((?:[^:\"“\n]|[\"“][^:\"”\n]*+[\"”]){1,80}):(?!//)[ ]?")
# Hebrew abbreviates titles such as "Dr" with a quotation mark inside the word.
_ABBREVIATED_AUTHOR = re.compile(r"((?:[^:\"“\n]|(?<=\w)\"(?=\w\b)){1,80}): ")
# The years on a phone that is set to the Persian or the Islamic calendar. WhatsApp dates from 2009.
_PERSIAN_YEARS, _ISLAMIC_YEARS = range(1387, 1430), range(1430, 1500)


def match_author(stamp: re.Match[str]) -> re.Match[str] | None:
    return _AUTHOR.match(stamp.string, stamp.end()) or _ABBREVIATED_AUTHOR.match(stamp.string, stamp.end())


def stamp_form(stamp: re.Match[str]) -> tuple[object, ...]:
    """Return what all the stamps of one export have in common."""
    return *stamp.group("ios", "separator", "comma"), len(stamp["third"]) > 2, not stamp["s"]


def written_date(stamp: re.Match[str]) -> NumericDate:
    """Return the date as it is written, or year first if it had to be converted from another calendar."""
    written = NumericDate(*stamp.group(*NumericDate._fields))
    numbers = [int(written.first), int(written.second), int(written.third)]
    try:
        day = _to_gregorian(*(numbers if len(written.first) == 4 else reversed(numbers)))
    except (ValueError, OverflowError):
        return NumericDate("0000", "-", "0", "0")
    return NumericDate(str(day.year), "-", str(day.month), str(day.day)) if day else written


def _to_gregorian(year: int, month: int, day: int) -> date | None:
    if year in _PERSIAN_YEARS:
        from persiantools.jdatetime import JalaliDate

        return JalaliDate(year, month, day).to_gregorian()  # type: ignore[no-untyped-call]
    if year in _ISLAMIC_YEARS:
        from hijridate import Hijri

        return Hijri(year, month, day).to_gregorian()
    return None


def time_of_day(stamp: re.Match[str]) -> time | None:
    hour = int(stamp["h"])
    if (half := stamp["before"] or stamp["after"]) and hour <= 12:
        hour = hour % 12 + 12 * bool(re.fullmatch(_AFTER_NOON, half, re.IGNORECASE))
    try:
        return time(hour, int(stamp["m"]), int(stamp["s"] or 0))
    except ValueError:
        return None


def stamp_time(stamp: re.Match[str], order: str) -> datetime | None:
    day, clock = written_date(stamp).to_date(order), time_of_day(stamp)
    return datetime.combine(day, clock) if day and clock is not None else None
