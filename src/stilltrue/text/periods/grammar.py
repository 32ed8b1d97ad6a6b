"""The grammar of periods and its terminals. `basic_rules`, `subperiod_rules` and `range_rules` add the rules."""

from stilltrue.text.periods import tokens
from stilltrue.text.periods.number_rules import add_number_rules
from stilltrue.text.periods.parser import Grammar
from stilltrue.text.periods.spans import UNIT_LENGTHS

_ABBREVIATED = {"min": "minute", "mins": "minute", "h": "hour", "hrs": "hour", "d": "day", "w": "week"}

GRAMMAR = G = Grammar()
add_number_rules(G)
G.add_terminal("MONTH", tokens.MONTHS)
G.add_terminal("WEEKDAY", tokens.WEEKDAYS)
G.add_terminal("WEEKDAYS", {name + "s": day for name, day in tokens.WEEKDAYS.items() if name.endswith("day")})
G.add_terminal("UNIT", {unit + s: unit for unit in UNIT_LENGTHS for s in ("", "s")} | _ABBREVIATED)
G.add_terminal("ONE_UNIT", {unit: unit for unit in UNIT_LENGTHS})
G.add_terminal("STEP", {"this": 0, "current": 0, "last": -1, "previous": -1, "prior": -1, "next": 1})
G.add_terminal("SEASON", {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12})
G.add_terminal("DECADE_WORD", tokens.DECADES)
G.add_terminal("SIDE", {"before": -1, "after": 1})
G.add_terminal("THIRD", {"early": 0, "start": 0, "beginning": 0, "mid": 1, "middle": 1, "late": 2, "end": 2})
G.add_terminal(
    "HOURS",
    {"morning": (5, 12), "lunchtime": (11.5, 14), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)},
)
G.add_terminal("SEPARATOR", {mark: mark for mark in "-/."})
