"""The grammar's numbers: counts, ordinals, years and times of day, in figures or in words."""

import re
from collections.abc import Callable

from stilltrue.text.periods import tokens
from stilltrue.text.periods.parser import Grammar
from stilltrue.text.periods.spans import UserCalendar


def _digit_matcher(pattern: str) -> Callable[[str], int | None]:
    compiled = re.compile(pattern)
    return lambda word: int(match[1]) if (match := compiled.fullmatch(word)) else None


def pass_through(_: UserCalendar, value: object) -> object:
    return value


def expand_two_digit_year(calendar: UserCalendar, short: int) -> int:
    """Return the latest year, up to next year, that ends in these two digits."""
    return calendar.local_now.year + 1 - (calendar.local_now.year + 1 - short) % 100


def add_number_rules(grammar: Grammar) -> None:
    grammar.terminals |= {
        "FIGURES": _digit_matcher(r"([0-9]{1,4})"),
        "SMALL": _digit_matcher(r"([0-9]{1,2})"),
        "TWO": _digit_matcher(r"([0-9]{2})"),
        "FOUR": _digit_matcher(r"((?:19|20)[0-9]{2})"),
        "SHORT_YEAR": _digit_matcher(r"'([0-9]{2})"),
        "NTH_FIGURES": _digit_matcher(r"([0-9]{1,2})(?:st|nd|rd|th)"),
        "DECADE_FIGURES": _digit_matcher(r"((?:19|20)?[0-9]0)s"),
    }
    grammar.add_terminal("TENS", tokens.TENS)
    grammar.add_terminal("CARDINAL", tokens.CARDINALS)
    grammar.add_terminal("NTH_WORD", tokens.ORDINALS)
    grammar.add_terminal("HALF_DAY", {"am": 0, "pm": 12})
    grammar.add_terminal("CENTURY", {"nineteen": 1900, "twenty": 2000})

    def joined(_: UserCalendar, tens: int, ones: int) -> int | None:
        return tens + ones if ones < 10 else None

    grammar.add_rule("SPELLED", pass_through, "CARDINAL")
    grammar.add_rule("SPELLED", joined, "TENS -? CARDINAL")
    grammar.add_rule("NTH", pass_through, "NTH_FIGURES", "NTH_WORD")
    grammar.add_rule("NTH", joined, "TENS -? NTH_WORD")
    grammar.add_rule("COUNT", pass_through, "FIGURES", "SPELLED")
    grammar.add_rule("COUNT", lambda _: 1, "a|an")
    grammar.add_rule("DAY", lambda _, day: day if 1 <= day <= 31 else None, "SMALL", "NTH", "SPELLED")

    grammar.add_rule("YEAR", pass_through, "FOUR")
    grammar.add_rule("YEAR", expand_two_digit_year, "SHORT_YEAR")
    grammar.add_rule("YEAR", lambda _, century, rest: century + rest if rest >= 10 else None, "CENTURY -? SPELLED")
    grammar.add_rule("YEAR", lambda _: 2000, "two thousand")
    grammar.add_rule("YEAR", lambda _, rest: 2000 + rest, "two thousand and? SPELLED")

    def clock(_: UserCalendar, hour: int, minute: int, half: int | None) -> float | None:
        valid = minute < 60 and (hour < 24 if half is None else 1 <= hour <= 12)
        return (hour if half is None else hour % 12 + half) + minute / 60 if valid else None

    grammar.add_rule("CLOCK", clock, "SMALL : TWO HALF_DAY?")
    grammar.add_rule("CLOCK", lambda calendar, hour, half: clock(calendar, hour, 0, half), "SMALL HALF_DAY")
    grammar.add_rule("CLOCK", lambda _: 12.0, "noon|midday")
