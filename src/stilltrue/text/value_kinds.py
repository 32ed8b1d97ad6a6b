"""Classify the values in a text by their form alone: a new rent is money, and a new bin day is a weekday."""

import math
import re
from enum import IntFlag, auto
from functools import lru_cache

from stilltrue.text.terms import stemmed_words


class ValueKind(IntFlag):
    MONEY = auto()
    PERCENT = auto()
    CLOCK = auto()
    WEEKDAY = auto()
    MONTH = auto()
    CODE = auto()
    NUMBER = auto()
    NAME = auto()


CURRENCY_SYMBOLS = "$€£¥₹₦"
NUMERIC_KINDS = (ValueKind.MONEY | ValueKind.PERCENT | ValueKind.CODE | ValueKind.NUMBER | ValueKind.CLOCK).value

# Not all stop words, since "May", "off" and "no" can be all that two values differ in.
_JOINING = frozenset(stemmed_words("a an the my our on at in of to by for with and from per s"))
_THE_LETTER_A = re.compile(r"(?<=\w )A\b|\b[Aa](?=\d)|(?<=\d)[Aa]\b")  # Block A, gate A12, flat 4a.
_FIGURE = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
_VALUE = re.compile(
    rf"(?P<MONEY>[{CURRENCY_SYMBOLS}] ?\d[\d.,]*)"
    r"|\b(?:(?P<PERCENT>\d[\d.]* ?%)|(?P<CLOCK>\d\d?(?:[:.]\d\d)? ?[ap]m\b|\d\d?:\d\d)"
    r"|(?P<CODE>\d{4,}\b|[A-Za-z]+[-_]?\d\w*)|(?P<NUMBER>\d[\d.,]*)"
    r"|(?i:(?P<WEEKDAY>(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?\b)"
    r"|(?P<MONTH>(?:jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?|june?|july?|aug(?:ust)?"
    r"|(?:sept?|oct|nov|dec)(?:[eo]m?ber)?)\b))"
    r"|(?<=[\w,] )(?P<NAME>[A-Z][A-Za-z]+))"
)


def find_values(text: str) -> dict[str, int]:
    """Map each value in the text, in lower case, to its `ValueKind`."""
    return {match[0].lower().rstrip(".,"): ValueKind[str(match.lastgroup)].value for match in _VALUE.finditer(text)}


def value_kind_flags(text: str) -> int:
    return sum(set(find_values(text).values()))


def is_same_value(left: str, right: str) -> bool:
    """Return whether one value's words are all in the other: "Dr Okafor" and "Okafor", "£1,200" and "1200 a month"."""
    first, second = value_words(left), value_words(right)
    figures = [{word for word in side if word[0].isdigit()} for side in (first, second)]
    currencies = [set(side).intersection(CURRENCY_SYMBOLS) for side in (left, right)]
    if any(all(marks) and marks[0] != marks[1] for marks in (figures, currencies)):
        return False
    return bool(first and second) and (first <= second or second <= first)


@lru_cache(maxsize=128)
def value_words(value: str) -> frozenset[str]:
    plain = re.sub(r"(?<=\d),(?=\d{3})|(?<=\d)[.:]00\b", "", value)
    figures = re.findall(r"\d+(?:[.:]\d+)*", plain)
    letters = re.sub(r"\d+(?:[.:]\d+)*(?:st|nd|rd|th)?", " ", plain)
    joining = _JOINING - {"a"} if _THE_LETTER_A.search(value) else _JOINING
    return (frozenset(stemmed_words(letters)) - joining) | {figure.replace(":", ".") for figure in figures}


def magnitude_similarity(left: str, right: str) -> float:
    """Score two numbers from 1, if equal, down to -1; 0 if either is missing. A rent seldom changes tenfold."""
    figures = _FIGURE.search(left.replace(",", "")), _FIGURE.search(right.replace(",", ""))
    first, second = (float(figure[0]) if figure else 0 for figure in figures)
    return 1 - min(abs(math.log(first / second)), 2) if first and second else 0
