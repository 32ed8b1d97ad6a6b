"""Schedule one day: when each stop could start, how long travel takes, and whether an order of stops works."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from stilltrue.results.trips import StopRole, TravelEstimate
from stilltrue.travel.places import HOURS_KEY, Place, km_between
from stilltrue.travel.plan.opening_hours import OpeningHoursEvaluator, OpenInterval
from stilltrue.travel.plan.traveller import TravellerProfile
from stilltrue.travel.sources.osm import LatLon

MinuteRange = tuple[int, int]
"""A start and an end, in minutes after midnight."""

# The earliest start, the latest start and the length, in minutes.
MEAL_TIMES: dict[StopRole, tuple[int, int, int]] = {
    "lunch": (705, 840, 60),
    "dinner": (1110, 1230, 75),
    "break": (600, 1020, 30),
}
CROWDED_TIME_RANGE = 600, 930
"""From 10:00 to 15:30 a famous place is taken to be crowded."""
_SIGHTSEEING_HOURS = {"slow": (570, 1050), "moderate": (540, 1080), "fast": (510, 1110)}
_EARLY_START = 510
_EVENT_MARGIN_MINUTES = 30
# Streets are this much longer than the straight line.
_DETOUR = 1.3
# Kept free around a meal until its place is chosen.
_MEAL_MARGIN_MINUTES = 10
# What a minute of waiting or of a lost morning, and boarding a bus, are worth in minutes of walking.
_WAITING_EFFORT, _BOARDING_EFFORT = 0.1, 20


class UnscheduledStop(NamedTuple):
    """A stop that has no time yet, only ranges in which it may start. A meal has no place at first."""

    place: Place | None
    role: StopRole
    minutes: int
    starts: tuple[MinuteRange, ...]


class DaySchedule(NamedTuple):
    effort: float
    starts: list[int]


class Insertion(NamedTuple):
    effort: float
    stops: list[UnscheduledStop]


@dataclass(frozen=True)
class PlanningContext:
    """The constraints on a leg's plan. `base` is where the traveller stays, and `booked` has calendar events."""

    traveller: TravellerProfile
    hours: OpeningHoursEvaluator
    centre: LatLon
    base: LatLon | None = None
    booked: Mapping[date, Sequence[MinuteRange]] = field(default_factory=dict)

    def estimate_travel(self, start: LatLon, end: LatLon) -> TravelEstimate:
        return _estimate_travel(start, end, bool(self.traveller.mobility))

    def open_intervals(self, place: Place, day: date) -> list[OpenInterval] | None:
        """Return `None` if the hours are unknown. Stale hours are used, as they are still the best guess."""
        return self.hours.open_intervals(place.attribute_value(HOURS_KEY), day) if HOURS_KEY in place.facts else None

    def make_sight_stop(
        self, place: Place, day: date, *, is_forced: bool = False, minutes: int | None = None
    ) -> UnscheduledStop:
        """`is_forced` allows a crowded or late time and a shorter visit, for a must-see that fits no other way."""
        traveller, windows = self.traveller, self.open_intervals(place, day)
        slower = 1.2 if traveller.pace_level == "slow" else 1
        usual_minutes = place.category_config["minutes"] * (1 + min(max(place.fame_score - 3, 0), 5) / 5)
        minutes = minutes or _round_up_to_five(usual_minutes * slower)
        avoids_crowds = traveller.crowd_aversion_at(place)
        first, last = _SIGHTSEEING_HOURS[traveller.pace_level]
        first, last = (_EARLY_START, 1320) if is_forced else (_EARLY_START if avoids_crowds else first, last)
        if windows is None:
            opens, closes = place.category_config.get("usual", (9, 17))
            windows = [OpenInterval(60 * opens, 60 * closes)]
        if is_forced:
            minutes = max(min(minutes, max((end - start for start, end, _ in windows), default=0) // 5 * 5), 15)
        starts = [(max(start, first), min(end, last) - minutes) for start, end, _ in windows]
        if avoids_crowds and not is_forced:
            starts = _subtract_range(starts, CROWDED_TIME_RANGE[0] + 1, CROWDED_TIME_RANGE[1] - 1)
        return self._make_stop(place, "sight", minutes, starts, day)

    def make_meal_stop(self, place: Place | None, role: StopRole, day: date) -> UnscheduledStop:
        first, last, minutes = MEAL_TIMES[role]
        windows = self.open_intervals(place, day) if place else None
        starts = [(first, last)]
        if windows is not None:
            starts = [(max(start, first), min(end - minutes, last)) for start, end, _ in windows]
        return self._make_stop(place, role, minutes, starts, day)

    def schedule_stops(self, stops: Sequence[UnscheduledStop]) -> DaySchedule | None:
        """Start each stop as early as possible. Return `None` if one would start too late."""
        position, now, effort, starts = self.base, None, 0.0, []
        for place, _, minutes, allowed in stops:
            travel = self.estimate_travel(position, place.point) if position and place else None
            effort += _effort(travel)
            margin = 0 if place else _MEAL_MARGIN_MINUTES
            ready = 0 if now is None else _round_up_to_five(now + (travel.minutes if travel else 0) + margin)
            start = next((max(ready, first) for first, last in allowed if ready <= last), None)
            if start is None:
                return None
            effort += _WAITING_EFFORT * (start - ready if now else 1.5 * max(start - _SIGHTSEEING_HOURS["slow"][0], 0))
            starts.append(start)
            position, now = place.point if place else position, start + minutes + margin
        way_back = self.estimate_travel(position, self.base) if position and self.base else None
        return DaySchedule(effort + _effort(way_back) / 2, starts)

    def best_insertion(self, stops: Sequence[UnscheduledStop], stop: UnscheduledStop) -> Insertion | None:
        """Insert the stop where the day takes the least effort. Return `None` if it fits nowhere."""
        if not stop.starts:
            return None
        orders = ([*stops[:index], stop, *stops[index:]] for index in range(len(stops) + 1))
        options = [Insertion(schedule.effort, order) for order in orders if (schedule := self.schedule_stops(order))]
        return min(options, key=lambda option: option.effort, default=None)

    def _make_stop(
        self, place: Place | None, role: StopRole, minutes: int, starts: list[MinuteRange], day: date
    ) -> UnscheduledStop:
        for start, end in self.booked.get(day, ()):
            margin = _EVENT_MARGIN_MINUTES
            starts = _subtract_range(starts, start - margin - minutes + 1, end + margin - 1)
        rounded = ((_round_up_to_five(first), last // 5 * 5) for first, last in starts)
        return UnscheduledStop(place, role, minutes, tuple((first, last) for first, last in rounded if first <= last))


@lru_cache(maxsize=2**14)
def _estimate_travel(start: LatLon, end: LatLon, is_limited: bool) -> TravelEstimate:
    km = _DETOUR * km_between(start, end)
    if km <= (1.0 if is_limited else 2.2):
        return TravelEstimate("walk", round(km, 2), math.ceil(km * (18 if is_limited else 13)))
    return TravelEstimate("ride", round(km, 2), math.ceil(12 + 2.5 * min(km, 8) + 1.3 * max(km - 8, 0)))


def _subtract_range(spans: list[MinuteRange], first: int, last: int) -> list[MinuteRange]:
    parts = (part for start, end in spans for part in ((start, min(end, first - 1)), (max(start, last + 1), end)))
    return [(start, end) for start, end in parts if start <= end]


def _effort(travel: TravelEstimate | None) -> float:
    return 0 if travel is None else travel.minutes + _BOARDING_EFFORT * (travel.mode == "ride")


def _round_up_to_five(minutes: float) -> int:
    return 5 * math.ceil(minutes / 5)
