"""The grammar of periods and its words. `named`, `parts` and `ranges` each add one level of rules."""

from stilltrue.text.periods import tokens
from stilltrue.text.periods.numbers import add_numbers
from stilltrue.text.periods.parser import Grammar
from stilltrue.text.periods.spans import LENGTHS

_ABBREVIATED = {"min": "minute", "mins": "minute", "h": "hour", "hrs": "hour", "d": "day", "w": "week"}

GRAMMAR = G = Grammar()
add_numbers(G)
G.words("MONTH", tokens.MONTHS)
G.words("WEEKDAY", tokens.WEEKDAYS)
G.words("WEEKDAYS", {name + "s": day for name, day in tokens.WEEKDAYS.items() if name.endswith("day")})
G.words("UNIT", {unit + s: unit for unit in LENGTHS for s in ("", "s")} | _ABBREVIATED)
G.words("ONE_UNIT", {unit: unit for unit in LENGTHS})
G.words("STEP", {"this": 0, "current": 0, "last": -1, "previous": -1, "prior": -1, "next": 1})
G.words("SEASON", {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12})
G.words("DECADE_WORD", tokens.DECADES)
G.words("SIDE", {"before": -1, "after": 1})
G.words("THIRD", {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2})
G.words(
    "HOURS",
    {"morning": (5, 12), "lunchtime": (11.5, 14), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)},
)
G.words("SEPARATOR", {mark: mark for mark in "-/."})
