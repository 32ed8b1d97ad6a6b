"""Write a spreadsheet cell's value the way that its number format shows it."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[([<>=]{1,2})(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=600, rounding=ROUND_HALF_UP)
_MONTHS = "January February March April May June July August September October November December".split()


class _Section(NamedTuple):
    """One of a format's parts between semicolons: for positive numbers, negative numbers or zero."""

    tokens: list[str]
    condition: re.Match[str] | None


def format_cell(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return " ".join(_format_number(value, number_format).split())
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        sign = "-" if value < timedelta(0) else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in number_format else "")
    if isinstance(value, date | time):
        codes = "".join(token for token in _sections(number_format)[0].tokens if len(token) == 1)
        return _format_moment(_round_up(value), codes.lower())
    return "" if value is None else str(value).strip()


def _round_up(value: date | time) -> date | time:
    """In a Strict file, Excel writes 09:30 as 09:29:59.999999."""
    if isinstance(value, time):
        return (datetime.combine(date.min, value) + timedelta(milliseconds=1)).time()
    return value + timedelta(milliseconds=1) if value.year < date.max.year else value


def _format_moment(value: date | time, codes: str) -> str:
    """Write a date in figures as ISO 8601, since 04/03/2026 is two days and its order depends on the computer."""
    clock = value.strftime("%H:%M:%S" if "s" in codes else "%H:%M")
    has_clock = "h" in codes or "s" in codes
    if isinstance(value, time) or (has_clock and not re.search("[dy]", codes)):
        return clock
    if "mmm" in codes:
        day = f"{value.day if 'd' in codes else ''} {_MONTHS[value.month - 1]} {value.year}".strip()
    else:
        day = value.isoformat()[:10]
    return f"{day} {clock}" if has_clock and isinstance(value, datetime) else day


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[_Section]:
    groups: list[list[str]] = [[]]
    # openpyxl's copy of the built-in accounting format lacks its semicolons.
    for token in _TOKEN.findall(number_format.replace(")_(", ");_(")):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    return [_Section(tokens, next(filter(None, map(_CONDITION.fullmatch, tokens)), None)) for tokens in groups[:3]]


def _choose_section(value: float, sections: list[_Section]) -> tuple[list[str], str]:
    """Return the tokens that apply to a value, and the sign to put before them."""
    sign = "-" if value < 0 else ""
    if sections[0].condition:
        for tokens, condition in sections:
            if not condition or _COMPARISONS.get(condition[1], operator.ne)(value, float(condition[2])):
                return tokens, "" if "-" in tokens else sign
        return ["General"], sign
    if value < 0 and len(sections) > 1 and "@" not in (tokens := sections[1].tokens):
        # Some formats mark a negative number only by its colour, which text does not have.
        return tokens, "" if re.search(r"[-(−▲△]|\b[CD]R\b", "".join(map(_literal, tokens))) else sign
    return sections[2 if value == 0 and len(sections) > 2 else 0].tokens, sign


def _format_number(value: float, number_format: str) -> str:
    tokens, sign = _choose_section(value, _sections(number_format))
    number = Decimal(f"{abs(value):.15g}")  # Spreadsheets keep 15 digits.
    if not number.is_finite() or any(token.lower() in ("e+", "e-", "/", "@") for token in tokens):
        return f"{value:.15g}"
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        shown = "".join(f"{number:f}" if token.lower() == "general" else _literal(token) for token in tokens)
        return shown and sign + shown
    start, end = places[0] - (tokens[places[0] - 1] == "." and places[0] > 0), places[-1] + 1
    while tokens[end : end + 1] == [","]:  # Each comma after the digits divides by a thousand.
        number, end = number / 1000, end + 1
    digits = _fill_digits(number * 100 ** tokens.count("%"), tokens[start : places[-1] + 1])
    return sign + "".join([*map(_literal, tokens[:start]), digits, *map(_literal, tokens[end:])])


def _fill_digits(number: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], [token for token in tokens[point:] if token in _DIGITS]
    rounded = _ROUNDING.quantize(number, Decimal(1).scaleb(-len(after)))
    whole, _, fraction = f"{rounded:f}".partition(".")
    whole, fraction = whole.lstrip("0").zfill(before.count("0")), fraction.rstrip("0").ljust(after.count("0"), "0")
    if "," in before:
        whole = whole and f"{int(whole):,}"
    else:  # From the right, so that the text between the digits stays in place, as in a phone number.
        left, filled = list(whole), []
        for token in reversed(before):
            filled.append(_literal(token) if token not in _DIGITS else left.pop() if left else "")
        whole = "".join([*left, *reversed(filled)])
    return f"{whole}.{fraction}" if fraction else whole


def _literal(token: str) -> str:
    if token.startswith("["):  # A currency such as [$€-407], or a colour.
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if token.startswith(("_", "*")):  # Padding.
        return ""
    return token[1:] if token.startswith("\\") else token.strip('"')
