"""The kinds of value in a text, told by their form alone: a new rent is money, and a new bin day is a weekday."""

import math
import re
from enum import IntFlag, auto


class Kind(IntFlag):
    MONEY = auto()
    PERCENT = auto()
    CLOCK = auto()
    WEEKDAY = auto()
    MONTH = auto()
    CODE = auto()
    NUMBER = auto()
    NAME = auto()


CURRENCIES = "$€£¥₹₦"
FIGURES = (Kind.MONEY | Kind.PERCENT | Kind.CODE | Kind.NUMBER | Kind.CLOCK).value

_FIGURE = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
_VALUE = re.compile(
    rf"(?P<MONEY>[{CURRENCIES}] ?\d[\d.,]*)"
    r"|\b(?:(?P<PERCENT>\d[\d.]* ?%)|(?P<CLOCK>\d\d?(?:[:.]\d\d)? ?[ap]m\b|\d\d?:\d\d)"
    r"|(?P<CODE>\d{4,}\b|[A-Za-z]+[-_]?\d\w*)|(?P<NUMBER>\d[\d.,]*)"
    r"|(?i:(?P<WEEKDAY>(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?\b)"
    r"|(?P<MONTH>(?:jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?|june?|july?|aug(?:ust)?"
    r"|(?:sept?|oct|nov|dec)(?:[eo]m?ber)?)\b))"
    r"|(?<=[\w,] )(?P<NAME>[A-Z][A-Za-z]+))"
)


def values_in(text: str) -> dict[str, int]:
    """Each value, in lower case, with its `Kind`."""
    return {match[0].lower().rstrip(".,"): Kind[str(match.lastgroup)].value for match in _VALUE.finditer(text)}


def kinds_in(text: str) -> int:
    return sum(set(values_in(text).values()))


def size_likeness(one: str, other: str) -> float:
    """From 1 for equal figures down to -1, or 0 without two. A rent changes by a part of itself, and not tenfold."""
    figures = _FIGURE.search(one.replace(",", "")), _FIGURE.search(other.replace(",", ""))
    first, second = (float(figure[0]) if figure else 0 for figure in figures)
    return 1 - min(abs(math.log(first / second)), 2) if first and second else 0
