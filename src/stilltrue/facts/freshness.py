"""How a fact ages, and how useful it has proved. Both are computed when it is read."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from stilltrue.observations import ValuePeriod
from stilltrue.settings import HALF_LIVES

if TYPE_CHECKING:
    from stilltrue.results.facts import Tier

HalfLives = Mapping[str, float]

DAY = 86_400 * 10**6
STALE = 0.15

# The weights add up to 1. They are set so that a new fact is warm however well sourced, three recent uses
# make it hot, and a few weeks with no use make it cold.
CONFIDENCE, CORROBORATION, USES, RECENCY = 0.2, 0.08, 0.4, 0.32
CONTRADICTION = 0.1
HOT, WARM = 0.7, 0.29
# Half of a weight is reached at this many uses, and lost after this many days without one.
HALF_USES, RECENCY_DAYS, USES_DAYS = 3, 30, 180


def half_lives(settings: Mapping[str, str]) -> HalfLives:
    return {kind: float(settings[f"half_life.{kind}"].replace("never", "inf")) for kind in HALF_LIVES}


def half_life(fact: ValuePeriod, lives: HalfLives) -> float:
    """In days. What the user said about themselves never ages."""
    return math.inf if fact.own and fact.slot.subject else lives.get(fact.kind, math.inf)


def freshness(fact: ValuePeriod, lives: HalfLives, at: int) -> float:
    return _halved(at - fact.confirmed, half_life(fact, lives))


def stale_from(fact: ValuePeriod, lives: HalfLives) -> int | None:
    days = half_life(fact, lives) * -math.log2(STALE)
    # No date can be written much further off than this.
    return None if days > 300_000 else fact.confirmed + round(days * DAY)


def fresh_since(lives: HalfLives, at: int) -> dict[str, int]:
    """For each kind that ages: a fact that was last confirmed before this is stale."""
    return {kind: round(at + days * DAY * math.log2(STALE)) for kind, days in lives.items() if days < math.inf}


def score(fact: ValuePeriod, fresh: float, at: int) -> float:
    idle = at - (fact.confirmed if fact.used is None else fact.used)
    earned = (
        CONFIDENCE * fact.confidence
        + CORROBORATION * min(len(fact.sources) - 1, 3) / 3
        + USES * (1 - 0.5 ** (fact.hits / HALF_USES)) * _halved(idle, USES_DAYS)
        # Being said is worth half of being used.
        + RECENCY * _halved(idle, RECENCY_DAYS) * (1 if fact.hits else 0.5)
    )
    return float(earned * math.sqrt(fresh) * (1 - CONTRADICTION * min(fact.contradictions, 3)))


def tier(points: float) -> "Tier":
    return "hot" if points >= HOT else "warm" if points >= WARM else "cold"


def _halved(elapsed: int, days: float) -> float:
    return float(0.5 ** (max(elapsed, 0) / DAY / days))
