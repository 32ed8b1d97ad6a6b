"""Compute a fact's freshness and usefulness. Both depend on the clock, so they are computed on reading."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from stilltrue.observations import ValuePeriod
from stilltrue.settings import DEFAULT_HALF_LIVES

if TYPE_CHECKING:
    from stilltrue.results.facts import Tier

HalfLives = Mapping[str, float]

DAY_MICROS = 86_400 * 10**6
STALE_THRESHOLD = 0.15

# The weights add up to 1. They are set so that a new fact is warm however well sourced, three recent uses
# make it hot, and a few weeks with no use make it cold.
CONFIDENCE_WEIGHT, CORROBORATION_WEIGHT, USES_WEIGHT, RECENCY_WEIGHT = 0.2, 0.08, 0.4, 0.32
CONTRADICTION_PENALTY = 0.1
MIN_HOT_SCORE, MIN_WARM_SCORE = 0.7, 0.29
# Half of a weight is reached at this many uses, and lost after this many days without one.
USES_FOR_HALF_WEIGHT, RECENCY_HALF_LIFE_DAYS, USES_HALF_LIFE_DAYS = 3, 30, 180


def read_half_lives(settings: Mapping[str, str]) -> HalfLives:
    return {kind: float(settings[f"half_life.{kind}"].replace("never", "inf")) for kind in DEFAULT_HALF_LIVES}


def half_life_days(fact: ValuePeriod, half_lives: HalfLives) -> float:
    """Return the fact's half-life. What the user said about themselves never ages."""
    return math.inf if fact.own and fact.slot.subject else half_lives.get(fact.kind, math.inf)


def freshness_score(fact: ValuePeriod, half_lives: HalfLives, at: int) -> float:
    return _decay(at - fact.confirmed, half_life_days(fact, half_lives))


def stale_time(fact: ValuePeriod, half_lives: HalfLives) -> int | None:
    days = half_life_days(fact, half_lives) * -math.log2(STALE_THRESHOLD)
    # A `datetime` cannot lie much further ahead than this.
    return None if days > 300_000 else fact.confirmed + round(days * DAY_MICROS)


def stale_cutoffs_by_kind(half_lives: HalfLives, at: int) -> dict[str, int]:
    """For each kind that ages, return the time such that facts last confirmed before it are stale."""
    factor = math.log2(STALE_THRESHOLD)
    return {kind: round(at + days * DAY_MICROS * factor) for kind, days in half_lives.items() if days < math.inf}


def usefulness_score(fact: ValuePeriod, freshness: float, at: int) -> float:
    idle = at - (fact.confirmed if fact.used is None else fact.used)
    earned = (
        CONFIDENCE_WEIGHT * fact.confidence
        + CORROBORATION_WEIGHT * min(len(fact.sources) - 1, 3) / 3
        + USES_WEIGHT * (1 - 0.5 ** (fact.hits / USES_FOR_HALF_WEIGHT)) * _decay(idle, USES_HALF_LIFE_DAYS)
        # A fact that was stated recently but never used gets half of the recency weight.
        + RECENCY_WEIGHT * _decay(idle, RECENCY_HALF_LIFE_DAYS) * (1 if fact.hits else 0.5)
    )
    return float(earned * math.sqrt(freshness) * (1 - CONTRADICTION_PENALTY * min(fact.contradictions, 3)))


def tier_for_score(score: float) -> "Tier":
    return "hot" if score >= MIN_HOT_SCORE else "warm" if score >= MIN_WARM_SCORE else "cold"


def _decay(elapsed: int, days: float) -> float:
    return float(0.5 ** (max(elapsed, 0) / DAY_MICROS / days))
