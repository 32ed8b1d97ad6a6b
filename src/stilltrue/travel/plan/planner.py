"""From places to days. It reads no clock and no store.

Each day gets an anchor, in another part of town than the others. The days then take turns at the sight that adds the
most for the least walking. Parts of two days are undone and done again while that improves them. Meals come last.
"""

import math
import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stilltrue.results.trips import StopRole
from stilltrue.travel.places import CLOSURE_NOTE_KEY, HOURS_KEY, KM_PER_DEGREE, Place, km_between
from stilltrue.travel.plan.schedule import MEAL_TIMES, PlanningContext, UnscheduledStop
from stilltrue.travel.sources.osm import LatLon

SIGHTS_PER_DAY = {"slow": 3, "moderate": 6, "fast": 8}
# A day whose sights take this many minutes gets no more.
_FULL = {"slow": 200, "moderate": 260, "fast": 380}

# These were set by reading plans. A point of worth is about what a Wikidata entry adds, and pays for this much effort.
_EFFORT_A_POINT, _TO_EAT_A_POINT = 10, 5
# For each sight of the same category in the day, and for hours that cannot be read and so may hide a closed day.
_SAMENESS, _UNREADABLE = 0.9, 1.5
# An anchor loses this much for each kilometre out of town, and up to this much for lying beside another day's.
_A_KM_OUT, _BESIDE, _APART_KM = 0.35, 4.0, 1.5
_MIN_SCORE, _MAX_SIGHT_KM, _MAX_MEAL_KM = 1.0, 40, 6
_EVENNESS, _LOYALTY, _MAY_BE_CLOSED = 4, 3, 20
_TRIED, _ROUNDS_A_DAY, _MAX_ROUNDS = 24, 15, 150
_TIME_FOR_A_BREAK = 110


class ScheduledStop(NamedTuple):
    place: Place
    role: StopRole
    start: int
    end: int


class _CandidatePool:
    """Places that are yet to be used, with what each is worth."""

    def __init__(self, worths: dict[Place, float], used: set[str]) -> None:
        self.places, self.worths, self._used = list(worths), np.array(list(worths.values())), used
        self._points = np.array([place.point for place in worths]).reshape(-1, 2)

    def km_to_nearest(self, points: Iterable[LatLon]) -> NDArray[np.float64]:
        """To the nearest of them."""
        nearest = np.full(len(self.places), np.inf)
        for lat, lon in points:
            east = ((self._points[:, 1] - lon + 180) % 360 - 180) * np.cos(np.radians(lat))
            nearest = np.minimum(nearest, KM_PER_DEGREE * np.hypot(self._points[:, 0] - lat, east))
        return nearest

    def ranked_unused_places(self, costs: NDArray[np.float64]) -> Iterator[tuple[Place, float]]:
        for at in np.argsort(costs - self.worths, kind="stable").tolist():
            if np.isfinite(costs[at]) and self._used.isdisjoint(self.places[at].dedup_keys):
                yield self.places[at], float(self.worths[at])


def plan_days(
    setting: PlanningContext,
    places: Collection[Place],
    dates: Sequence[date],
    see: Sequence[Place],
    left_out: Iterable[str],
    before: Mapping[Place, date],
) -> dict[date, list[ScheduledStop]]:
    """`left_out` has the marks of what is skipped, or is in another leg. Stops tend to keep their day of `before`."""
    planner = _Planner(setting, places, dates, set(left_out), before)
    planner.add_must_sees(see)
    planner.restore_previous_stops()
    planner.fill_days(dates)
    planner.optimize_days()
    return {day: planner.schedule_with_meals(day) for day in dates}


def find_replacement_stop(
    setting: PlanningContext,
    places: Collection[Place],
    day: date,
    stops: Sequence[ScheduledStop],
    at: int,
    left_out: Iterable[str],
) -> ScheduledStop | None:
    """Another stop of the same sort that fits between its neighbours, which keep their times."""
    old, before, after = stops[at], stops[at - 1] if at else None, stops[at + 1] if stops[at + 1 :] else None
    planner = _Planner(setting, places, [day], set(left_out), {})
    stock = planner.sights if old.role == "sight" else planner.meal_candidates(old.role)
    fixed = [
        UnscheduledStop(one.place, one.role, one.end - one.start, ((one.start, one.start),)) if one else None
        for one in (before, after)
    ]
    km, found = stock.km_to_nearest([old.place.point]), []
    for place, worth in islice(stock.ranked_unused_places(np.where(km <= _MAX_MEAL_KM, 2 * km, np.inf)), 4 * _TRIED):
        if old.role != "sight":
            calls = [setting.make_meal_stop(place, old.role, day)]
        else:
            calls = [
                setting.make_sight_stop(place, day),
                setting.make_sight_stop(place, day, minutes=old.end - old.start),
            ]
            calls = calls if calls[1].minutes < calls[0].minutes <= 2 * calls[1].minutes else calls[:1]
        for call in calls:
            late = tuple((max(first, old.start - 30), last) for first, last in call.starts if last >= old.start - 30)
            if timed := setting.schedule_stops(list(filter(None, [fixed[0], call._replace(starts=late), fixed[1]]))):
                start = timed.starts[bool(before)]
                found.append(
                    (
                        worth - timed.effort / _EFFORT_A_POINT,
                        ScheduledStop(place, old.role, start, start + call.minutes),
                    )
                )
                break
    return max(found, key=lambda one: one[0])[1] if found else None


class _Planner:
    def __init__(
        self,
        setting: PlanningContext,
        places: Collection[Place],
        dates: Sequence[date],
        used: set[str],
        before: Mapping[Place, date],
    ) -> None:
        self._setting, self._used, self._before, traveller = setting, used, before, setting.traveller
        self._places = [place for place in places if place.category_group in ("sight", "food")]
        self._places = [
            one for one in self._places if not (traveller.exclusion_reason(one) or traveller.dislike_reason(one))
        ]
        worths = {
            one: traveller.sight_score(one) - self._doubt(one) for one in self._places if one.category_group == "sight"
        }
        self.sights = _CandidatePool({place: worth for place, worth in worths.items() if worth >= _MIN_SCORE}, used)
        self._eateries: dict[StopRole, _CandidatePool] = {}
        self._most, self._worths, self._kept_out = SIGHTS_PER_DAY[traveller.pace_level], worths, frozenset(used)
        self._km_out = self.sights.km_to_nearest([setting.base or setting.centre])
        self._wanted: set[Place] = set()
        self._calls: dict[tuple[Place, date], UnscheduledStop] = {}
        meals = {day: [setting.make_meal_stop(None, role, day) for role in ("lunch", "dinner")] for day in dates}
        self._days = {day: [meal for meal in its if meal.starts] for day, its in meals.items()}

    def meal_candidates(self, role: StopRole) -> _CandidatePool:
        if role not in self._eateries:
            relish = {
                one: self._setting.traveller.meal_score(one, role)
                for one in self._places
                if one.category_group == "food"
            }
            worths = {place: points - self._doubt(place) for place, points in relish.items() if points is not None}
            self._eateries[role] = _CandidatePool(worths, self._used)
        return self._eateries[role]

    def add_must_sees(self, see: Sequence[Place]) -> None:
        """Those with the fewest open days first. What cannot be visited is left out, and the review says so."""
        setting = self._setting
        for place in sorted(
            see, key=lambda one: sum(bool(setting.make_sight_stop(one, day).starts) for day in self._days)
        ):
            if setting.traveller.exclusion_reason(place) or place.id in self._used:
                continue
            for is_wanted in (False, True):
                tried = [one for day in self._days for one in self._tries(place, day, is_wanted)]
                if tried:
                    _, day, calls = min(tried, key=lambda one: one[0])
                    self._take(day, place, calls)
                    self._wanted.add(place)
                    break

    def restore_previous_stops(self) -> None:
        for place, _ in (
            list(self.sights.ranked_unused_places(np.zeros(len(self.sights.places)))) if self._before else ()
        ):
            day = self._before.get(place)
            if day in self._days and day and self._is_free(place) and len(self._sights_of(day)) < self._most:
                self._try_to_take(day, place)

    def fill_days(self, days: Sequence[date]) -> None:
        for day in days:
            if not self._sights_of(day):
                self._anchor(day)
        for size in range(1, self._most):
            offers = {day: self._offers(day) for day in days if len(self._sights_of(day)) == size}
            while offers := {
                day: left for day, its in offers.items() if (left := [o for o in its if self._is_free(o[1])])
            }:
                day = max(offers, key=lambda day: offers[day][0][0])
                self._take(day, *offers.pop(day)[0][1:])

    def optimize_days(self) -> None:
        """Seeded, so that the same facts give the same plan."""
        chance, dates = random.Random(0), list(self._days)
        for _ in range(min(_ROUNDS_A_DAY * len(dates), _MAX_ROUNDS)):
            days = chance.sample(dates, min(len(dates), 2))
            before, used, merit = dict(self._days), set(self._used), sum(map(self._merit, days))
            share = chance.uniform(0.3, 1)
            for day in days:
                going = [one for one in self._sights_of(day) if one not in self._wanted and chance.random() < share]
                self._days[day] = [call for call in self._days[day] if call.place not in going]
                self._used.difference_update(mark for place in going for mark in place.dedup_keys)
            self._used.update(self._kept_out, *(place.dedup_keys for place in self._wanted))
            self.fill_days(days)
            if sum(map(self._merit, days)) <= merit:
                self._days = before
                self._used.intersection_update(used)
                self._used.update(used)

    def schedule_with_meals(self, day: date) -> list[ScheduledStop]:
        calls = self._days[day]
        for meal in [call for call in calls if call.place is None]:
            calls = self._with_meal(day, [call for call in calls if call is not meal], meal.role)
        timed = self._setting.schedule_stops(calls)
        ends = [start + call.minutes for start, call in zip(timed.starts, calls, strict=True)] if timed else []
        if timed and any(start - end >= _TIME_FOR_A_BREAK for end, start in zip(ends, timed.starts[1:], strict=False)):
            calls = self._with_break(day, calls, ends, timed.starts)
        starts = timed.starts if (timed := self._setting.schedule_stops(calls)) else []
        pairs = zip(calls, starts, strict=False)
        return [
            ScheduledStop(call.place, call.role, start, start + call.minutes) for call, start in pairs if call.place
        ]

    def _with_break(
        self, day: date, calls: list[UnscheduledStop], ends: list[int], starts: list[int]
    ) -> list[UnscheduledStop]:
        """In the longest gap, and not straight after a meal."""
        at = max(range(len(calls) - 1), key=lambda at: starts[at + 1] - ends[at])
        return self._with_meal(day, calls, "break", (ends[at] + 120 * (calls[at].role in MEAL_TIMES), starts[at + 1]))

    def _with_meal(
        self, day: date, calls: list[UnscheduledStop], role: StopRole, within: tuple[int, int] = (0, 1440)
    ) -> list[UnscheduledStop]:
        setting, stock = self._setting, self.meal_candidates(role)
        timed = setting.schedule_stops(calls)
        route = [
            (call.place.point, at) for call, at in zip(calls, timed.starts if timed else (), strict=False) if call.place
        ]
        hour = max(MEAL_TIMES[role][0], within[0]) + 45
        near = [point for point, at in route if at <= hour][-1:] + [point for point, at in route if at > hour][:1]
        # Dinner may be back in town, however far the day went.
        km = stock.km_to_nearest([*near, *([setting.base or setting.centre] if role == "dinner" or not near else [])])
        eaten = {cuisine for call in calls if call.place for cuisine in call.place.cuisines}
        tried = []
        for place, worth in stock.ranked_unused_places(np.where(km <= _MAX_MEAL_KM, 3 * km, np.inf)):
            call = setting.make_meal_stop(place, role, day)
            starts = [(max(first, within[0]), min(last, within[1])) for first, last in call.starts]
            call = call._replace(starts=tuple((first, last) for first, last in starts if first <= last))
            if found := setting.best_insertion(calls, call):
                again = _SAMENESS * len(eaten.intersection(place.cuisines))
                astray = 0 if route or setting.base else km_between(place.point, setting.centre)
                tried.append(
                    (worth + self._loyalty(place, day) - again - astray - found[0] / _TO_EAT_A_POINT, place, found[1])
                )
            if len(tried) == _TRIED:
                break
        if not tried:
            return calls
        _, place, chosen = max(tried, key=lambda one: one[0])
        if (
            role == "break"
            and timed
            and (longer := setting.schedule_stops(chosen))
            and longer.effort > timed.effort + 15
        ):
            return calls
        self._used.update(place.dedup_keys)
        return chosen

    def _tries(self, place: Place, day: date, is_wanted: bool) -> Iterator[tuple[float, date, list[UnscheduledStop]]]:
        setting, calls, count = self._setting, self._days[day], len(self._sights_of(day))
        options = (
            [(calls, setting.make_sight_stop(place, day, is_wanted=is_wanted))]
            if is_wanted or count < self._most
            else []
        )
        if place.category_group == "food":
            free = [call for call in calls if call.place is None]
            meals = [meal for meal in free if is_wanted or setting.traveller.meal_score(place, meal.role) is not None]
            as_meal = [
                ([c for c in calls if c is not meal], setting.make_meal_stop(place, meal.role, day)) for meal in meals
            ]
            options = as_meal + ([(calls, setting.make_meal_stop(place, "break", day))] if is_wanted else [])
        for rest, call in options:
            if tried := setting.best_insertion(rest, call):
                # Beside another must-see is better than a day of its own, and that than a ride.
                near = [km_between(place.point, one.point) for one, its in self._before.items() if its == day]
                astray = 13 * min(near) - _EFFORT_A_POINT * self._loyalty(place, day) if near else 25 * (not count)
                yield tried[0] - self._effort(calls) + 3 * count + astray, day, tried[1]

    def _offers(self, day: date) -> list[tuple[float, Place, list[UnscheduledStop]]]:
        setting, calls, there = self._setting, self._days[day], self._sights_of(day)
        if sum(call.minutes for call in calls if call.role == "sight") >= _FULL[setting.traveller.pace_level]:
            return []
        effort, offers = self._effort(calls), []
        km = self.sights.km_to_nearest(place.point for place in there)
        for place, _ in islice(self.sights.ranked_unused_places(np.minimum(1.7 * km, 3.5 + 0.3 * km)), 3 * _TRIED):
            if tried := setting.best_insertion(calls, self._sight(place, day)):
                gain = self._gain(place, day, there) - (tried[0] - effort) / _EFFORT_A_POINT
                offers.append((gain, place, tried[1]))
            if len(offers) == _TRIED // 2:
                break
        return sorted((offer for offer in offers if offer[0] > 0), key=lambda offer: -offer[0])

    def _anchor(self, day: date) -> None:
        stock, out = self.sights, self._km_out
        taken = [place.point for other in self._days for place in self._sights_of(other)]
        costs = _A_KM_OUT * np.maximum(out - 2, 0) + _BESIDE * np.maximum(1 - stock.km_to_nearest(taken) / _APART_KM, 0)
        for place, _ in stock.ranked_unused_places(np.where(out <= _MAX_SIGHT_KM, costs, np.inf)):
            if self._try_to_take(day, place):
                return

    def _try_to_take(self, day: date, place: Place) -> bool:
        if tried := self._setting.best_insertion(self._days[day], self._sight(place, day)):
            self._take(day, place, tried[1])
        return bool(tried)

    def _merit(self, day: date) -> float:
        """The square root favours even days, where there is too little to see."""
        timed, there = self._setting.schedule_stops(self._days[day]), self._sights_of(day)
        if timed is None:
            return -math.inf
        start = self._setting.base or self._setting.centre
        out = max(min((km_between(start, place.point) for place in there), default=0) - 2, 0)
        worth = sum(self._gain(place, day, there[:at]) for at, place in enumerate(there))
        return worth + _EVENNESS * math.sqrt(len(there)) - _A_KM_OUT * out - timed.effort / _EFFORT_A_POINT

    def _gain(self, place: Place, day: date, beside: list[Place]) -> float:
        is_risky = HOURS_KEY not in place.known and day.weekday() in place.category_config.get("often_closed", ())
        sameness = _SAMENESS * sum(other.category == place.category for other in beside)
        return self._worths.get(place, 0) + self._loyalty(place, day) - sameness - _UNREADABLE * is_risky

    def _loyalty(self, place: Place, day: date) -> float:
        return _LOYALTY * (self._before.get(place) == day)

    def _sight(self, place: Place, day: date) -> UnscheduledStop:
        if (place, day) not in self._calls:
            self._calls[place, day] = self._setting.make_sight_stop(place, day)
        return self._calls[place, day]

    def _doubt(self, place: Place) -> float:
        is_unreadable = HOURS_KEY in place.known and not self._setting.hours.is_parsable(
            place.attribute_value(HOURS_KEY)
        )
        return _UNREADABLE * is_unreadable + _MAY_BE_CLOSED * (CLOSURE_NOTE_KEY in place.known)

    def _sights_of(self, day: date) -> list[Place]:
        return [call.place for call in self._days[day] if call.place and call.role == "sight"]

    def _effort(self, calls: list[UnscheduledStop]) -> float:
        return timed.effort if (timed := self._setting.schedule_stops(calls)) else 0

    def _is_free(self, place: Place) -> bool:
        return self._used.isdisjoint(place.dedup_keys)

    def _take(self, day: date, place: Place, calls: list[UnscheduledStop]) -> None:
        self._days[day] = calls
        self._used.update(place.dedup_keys)
