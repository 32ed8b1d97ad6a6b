"""Parses the numbers and times of day in a text, however they are spelt."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.text.periods.tokens import CARDINALS, TENS

NUMBER_WORDS = {**CARDINALS, "zero": 0, "twice": 2, "once": 1}
CLOCK_TIME_PATTERN = re.compile(
    r"\b(\d\d?)(?:(?::|\.(?=\d\d ?[ap]m\b))(\d\d)(?::\d\d)?(?: ?([ap])\.?m\b\.?)?| ?([ap])\.?m\b\.?"
    r"|(?= ?[-–] ?\d\d? ?[ap]m\b| Uhr\b))",
    re.IGNORECASE,
)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_SHORT_SCALES = {"k": 1000, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_NUMBER = re.compile(
    r"(?P<rough>(?:about|around|roughly|nearly|almost|approximately|over|under|some|~) ?(?:\W|(?-i:[A-Z]{3}) )?)?"
    r"(?:(?P<figures>\d+(?:[.,]\d+)*)(?:(?P<short>k|[mb]n|(?-i:[MB])|(?<=[.]\d)[mb])\b)?"
    rf"|\b(?P<tens>{'|'.join(TENS)})[ -](?P<ones>{'|'.join(name for name, n in CARDINALS.items() if n < 10)})\b"
    rf"|\b(?P<word>{'|'.join(NUMBER_WORDS)}|a(?= (?:{'|'.join(_SCALES)})\b))\b)(?: (?P<scale>{'|'.join(_SCALES)})\b)?"
    r"(?:(?=[ -](?:more |full |whole )?(?P<unit>minute|hour|day|night|week|month|year)s?\b))?",
    re.IGNORECASE,
)


class ParsedNumber(NamedTuple):
    value: float
    unit: str | None = None
    """A unit of time, such as "day"."""
    is_rough: bool = False


def parse_numbers(text: str, *, generously: bool = False) -> Iterator[ParsedNumber]:
    """Yield each number. Sources are parsed `generously`, so that "10k" may be 10,000 or 10 km."""
    for match in _NUMBER.finditer(text):
        word, unit = (match["word"] or "").lower(), match["unit"] and match["unit"].lower()
        # "The one that", "once you are there".
        is_pronoun = word == "one" and not (unit or match["scale"])
        if is_pronoun or (word == "once" and re.match(r" \w", text[match.end() :])):
            continue
        if match["figures"]:
            values = _parse_digits(match["figures"])
        elif match["tens"]:
            values = [TENS[match["tens"].lower()] + CARDINALS[match["ones"].lower()]]
        else:
            values = [NUMBER_WORDS.get(word, 1)]
        scale = _SCALES.get((match["scale"] or "").lower()) or _SHORT_SCALES.get((match["short"] or "").lower(), 1)
        for value in values:
            yield ParsedNumber(round(value * scale, 6), unit, bool(match["rough"]))
            if generously and (match["short"] or "").lower() == "k":
                yield ParsedNumber(value)


def number_values(text: str) -> set[float]:
    return {number.value for number in parse_numbers(text)}


def minutes_since_midnight(clock: tuple[str, str, str, str]) -> set[int]:
    """Return the possible times. With no "am" or "pm", 3:30 may be either, but 03:30 may not."""
    hour, minute, half = int(clock[0]), int(clock[1] or 0), (clock[2] or clock[3]).lower()
    hours = {hour % 12 + 12 * (half == "p")} if half else {hour, hour + 12 * (hour < 12 and clock[0][0] != "0")}
    return {possible * 60 + minute for possible in hours}


def _parse_digits(figures: str) -> list[float]:
    if re.fullmatch(r"[1-9]\d{0,2}(?:\.\d{3})+,\d+|\d+,\d\d?", figures):
        figures = figures.replace(".", "").replace(",", ".")
    elif re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", figures):
        figures = figures.replace(",", "")
    parts = [figures] if re.fullmatch(r"\d+(?:\.\d+)?", figures) else re.split("[.,]", figures)
    # A long run of figures is compared whole, which a float could not do.
    return [float(part) if len(part) < 16 else float(hash(part) % 10**15) for part in parts]
