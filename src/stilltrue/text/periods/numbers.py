"""The grammar's numbers: counts, ordinals, years and times of day, in figures or in words."""

import re
from collections.abc import Callable

from stilltrue.text.periods import tokens
from stilltrue.text.periods.parser import Grammar
from stilltrue.text.periods.spans import Calendar


def _figures(pattern: str) -> Callable[[str], int | None]:
    compiled = re.compile(pattern)
    return lambda word: int(match[1]) if (match := compiled.fullmatch(word)) else None


def same(_: Calendar, value: object) -> object:
    return value


def past_year(calendar: Calendar, short: int) -> int:
    """A year of two figures is the last that ended so, or the next one."""
    return calendar.now.year + 1 - (calendar.now.year + 1 - short) % 100


def add_numbers(grammar: Grammar) -> None:
    grammar.terminals |= {
        "FIGURES": _figures(r"([0-9]{1,4})"),
        "SMALL": _figures(r"([0-9]{1,2})"),
        "TWO": _figures(r"([0-9]{2})"),
        "FOUR": _figures(r"((?:19|20)[0-9]{2})"),
        "SHORT_YEAR": _figures(r"'([0-9]{2})"),
        "NTH_FIGURES": _figures(r"([0-9]{1,2})(?:st|nd|rd|th)"),
        "DECADE_FIGURES": _figures(r"((?:19|20)?[0-9]0)s"),
    }
    grammar.words("TENS", tokens.TENS)
    grammar.words("CARDINAL", tokens.CARDINALS)
    grammar.words("NTH_WORD", tokens.ORDINALS)
    grammar.words("HALF_DAY", {"am": 0, "pm": 12})
    grammar.words("CENTURY", {"nineteen": 1900, "twenty": 2000})

    def joined(_: Calendar, tens: int, ones: int) -> int | None:
        return tens + ones if ones < 10 else None

    grammar.add("SPELLED", same, "CARDINAL")
    grammar.add("SPELLED", joined, "TENS -? CARDINAL")
    grammar.add("NTH", same, "NTH_FIGURES", "NTH_WORD")
    grammar.add("NTH", joined, "TENS -? NTH_WORD")
    grammar.add("COUNT", same, "FIGURES", "SPELLED")
    grammar.add("COUNT", lambda _: 1, "a|an")
    grammar.add("DAY", lambda _, day: day if 1 <= day <= 31 else None, "SMALL", "NTH", "SPELLED")

    grammar.add("YEAR", same, "FOUR")
    grammar.add("YEAR", past_year, "SHORT_YEAR")
    grammar.add("YEAR", lambda _, century, rest: century + rest if rest >= 10 else None, "CENTURY -? SPELLED")
    grammar.add("YEAR", lambda _: 2000, "two thousand")
    grammar.add("YEAR", lambda _, rest: 2000 + rest, "two thousand and? SPELLED")

    def clock(_: Calendar, hour: int, minute: int, half: int | None) -> float | None:
        valid = minute < 60 and (hour < 24 if half is None else 1 <= hour <= 12)
        return (hour if half is None else hour % 12 + half) + minute / 60 if valid else None

    grammar.add("CLOCK", clock, "SMALL : TWO HALF_DAY?")
    grammar.add("CLOCK", lambda calendar, hour, half: clock(calendar, hour, 0, half), "SMALL HALF_DAY")
    grammar.add("CLOCK", lambda _: 12.0, "noon|midday")
