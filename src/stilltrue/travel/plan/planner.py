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
_FULL_DAY_MINUTES = {"slow": 200, "moderate": 260, "fast": 380}

# These were set by reading plans. A point of worth is about what a Wikidata entry adds, and pays for this much effort.
_EFFORT_PER_POINT, _MEAL_EFFORT_PER_POINT = 10, 5
# For each sight of the same category in the day, and for hours that cannot be read and so may hide a closed day.
_REPEAT_PENALTY, _HOURS_PENALTY = 0.9, 1.5
# An anchor loses this much for each kilometre out of town, and up to this much for lying beside another day's.
_PENALTY_PER_KM, _NEARBY_PENALTY, _NEARBY_KM = 0.35, 4.0, 1.5
_MIN_SCORE, _MAX_SIGHT_KM, _MAX_MEAL_KM = 1.0, 40, 6
_EVEN_DAYS_BONUS, _SAME_DAY_BONUS, _CLOSURE_NOTE_PENALTY = 4, 3, 20
_MAX_TRIES, _ROUNDS_PER_DAY, _MAX_ROUNDS = 24, 15, 150
_MIN_BREAK_GAP_MINUTES = 110


class ScheduledStop(NamedTuple):
    place: Place
    role: StopRole
    start: int
    end: int


class _CandidatePool:
    """Places that are yet to be used, with what each is worth."""

    def __init__(self, scores: dict[Place, float], used: set[str]) -> None:
        self.places, self.scores, self._used = list(scores), np.array(list(scores.values())), used
        self._points = np.array([place.point for place in scores]).reshape(-1, 2)

    def km_to_nearest(self, points: Iterable[LatLon]) -> NDArray[np.float64]:
        """To the nearest of them."""
        nearest = np.full(len(self.places), np.inf)
        for lat, lon in points:
            east = ((self._points[:, 1] - lon + 180) % 360 - 180) * np.cos(np.radians(lat))
            nearest = np.minimum(nearest, KM_PER_DEGREE * np.hypot(self._points[:, 0] - lat, east))
        return nearest

    def ranked_unused_places(self, costs: NDArray[np.float64]) -> Iterator[tuple[Place, float]]:
        for index in np.argsort(costs - self.scores, kind="stable").tolist():
            if np.isfinite(costs[index]) and self._used.isdisjoint(self.places[index].dedup_keys):
                yield self.places[index], float(self.scores[index])


def plan_days(
    context: PlanningContext,
    places: Collection[Place],
    dates: Sequence[date],
    see: Sequence[Place],
    excluded: Iterable[str],
    previous: Mapping[Place, date],
) -> dict[date, list[ScheduledStop]]:
    """`left_out` has the marks of what is skipped, or is in another leg. Stops tend to keep their day of `before`."""
    planner = _Planner(context, places, dates, set(excluded), previous)
    planner.add_must_sees(see)
    planner.restore_previous_stops()
    planner.fill_days(dates)
    planner.optimize_days()
    return {day: planner.schedule_with_meals(day) for day in dates}


def find_replacement_stop(
    context: PlanningContext,
    places: Collection[Place],
    day: date,
    stops: Sequence[ScheduledStop],
    index: int,
    excluded: Iterable[str],
) -> ScheduledStop | None:
    """Another stop of the same sort that fits between its neighbours, which keep their times."""
    old, before, after = (
        stops[index],
        stops[index - 1] if index else None,
        stops[index + 1] if stops[index + 1 :] else None,
    )
    planner = _Planner(context, places, [day], set(excluded), {})
    pool = planner.sights if old.role == "sight" else planner.meal_candidates(old.role)
    fixed = [
        UnscheduledStop(one.place, one.role, one.end - one.start, ((one.start, one.start),)) if one else None
        for one in (before, after)
    ]
    km, found = pool.km_to_nearest([old.place.point]), []
    for place, score in islice(pool.ranked_unused_places(np.where(km <= _MAX_MEAL_KM, 2 * km, np.inf)), 4 * _MAX_TRIES):
        if old.role != "sight":
            calls = [context.make_meal_stop(place, old.role, day)]
        else:
            calls = [
                context.make_sight_stop(place, day),
                context.make_sight_stop(place, day, minutes=old.end - old.start),
            ]
            calls = calls if calls[1].minutes < calls[0].minutes <= 2 * calls[1].minutes else calls[:1]
        for call in calls:
            late = tuple((max(first, old.start - 30), last) for first, last in call.starts if last >= old.start - 30)
            if schedule := context.schedule_stops(list(filter(None, [fixed[0], call._replace(starts=late), fixed[1]]))):
                start = schedule.starts[bool(before)]
                found.append(
                    (
                        score - schedule.effort / _EFFORT_PER_POINT,
                        ScheduledStop(place, old.role, start, start + call.minutes),
                    )
                )
                break
    return max(found, key=lambda one: one[0])[1] if found else None


class _Planner:
    def __init__(
        self,
        context: PlanningContext,
        places: Collection[Place],
        dates: Sequence[date],
        used: set[str],
        previous: Mapping[Place, date],
    ) -> None:
        self._context, self._used, self._previous, traveller = context, used, previous, context.traveller
        self._places = [place for place in places if place.category_group in ("sight", "food")]
        self._places = [
            place
            for place in self._places
            if not (traveller.exclusion_reason(place) or traveller.dislike_reason(place))
        ]
        scores = {
            place: traveller.sight_score(place) - self._risk_penalty(place)
            for place in self._places
            if place.category_group == "sight"
        }
        self.sights = _CandidatePool({place: score for place, score in scores.items() if score >= _MIN_SCORE}, used)
        self._meal_pools: dict[StopRole, _CandidatePool] = {}
        self._max_sights, self._scores, self._excluded = SIGHTS_PER_DAY[traveller.pace_level], scores, frozenset(used)
        self._km_from_base = self.sights.km_to_nearest([context.base or context.centre])
        self._must_see: set[Place] = set()
        self._sight_stops: dict[tuple[Place, date], UnscheduledStop] = {}
        meals = {day: [context.make_meal_stop(None, role, day) for role in ("lunch", "dinner")] for day in dates}
        self._days = {day: [meal for meal in stops if meal.starts] for day, stops in meals.items()}

    def meal_candidates(self, role: StopRole) -> _CandidatePool:
        if role not in self._meal_pools:
            relish = {
                place: self._context.traveller.meal_score(place, role)
                for place in self._places
                if place.category_group == "food"
            }
            scores = {
                place: points - self._risk_penalty(place) for place, points in relish.items() if points is not None
            }
            self._meal_pools[role] = _CandidatePool(scores, self._used)
        return self._meal_pools[role]

    def add_must_sees(self, see: Sequence[Place]) -> None:
        """Those with the fewest open days first. What cannot be visited is left out, and the review says so."""
        context = self._context
        for place in sorted(
            see, key=lambda place: sum(bool(context.make_sight_stop(place, day).starts) for day in self._days)
        ):
            if context.traveller.exclusion_reason(place) or place.id in self._used:
                continue
            for is_forced in (False, True):
                tried = [place for day in self._days for place in self._must_see_options(place, day, is_forced)]
                if tried:
                    _, day, stops = min(tried, key=lambda place: place[0])
                    self._add(day, place, stops)
                    self._must_see.add(place)
                    break

    def restore_previous_stops(self) -> None:
        for place, _ in (
            list(self.sights.ranked_unused_places(np.zeros(len(self.sights.places)))) if self._previous else ()
        ):
            day = self._previous.get(place)
            if day in self._days and day and self._is_unused(place) and len(self._sights_of(day)) < self._max_sights:
                self._try_to_add(day, place)

    def fill_days(self, days: Sequence[date]) -> None:
        for day in days:
            if not self._sights_of(day):
                self._add_anchor(day)
        for size in range(1, self._max_sights):
            offers = {day: self._candidate_sights(day) for day in days if len(self._sights_of(day)) == size}
            while offers := {
                day: left for day, its in offers.items() if (left := [o for o in its if self._is_unused(o[1])])
            }:
                day = max(offers, key=lambda day: offers[day][0][0])
                self._add(day, *offers.pop(day)[0][1:])

    def optimize_days(self) -> None:
        """Seeded, so that the same facts give the same plan."""
        rng, dates = random.Random(0), list(self._days)
        for _ in range(min(_ROUNDS_PER_DAY * len(dates), _MAX_ROUNDS)):
            days = rng.sample(dates, min(len(dates), 2))
            before, used, old_score = dict(self._days), set(self._used), sum(map(self._day_score, days))
            share = rng.uniform(0.3, 1)
            for day in days:
                removed = [
                    place for place in self._sights_of(day) if place not in self._must_see and rng.random() < share
                ]
                self._days[day] = [stop for stop in self._days[day] if stop.place not in removed]
                self._used.difference_update(key for place in removed for key in place.dedup_keys)
            self._used.update(self._excluded, *(place.dedup_keys for place in self._must_see))
            self.fill_days(days)
            if sum(map(self._day_score, days)) <= old_score:
                self._days = before
                self._used.intersection_update(used)
                self._used.update(used)

    def schedule_with_meals(self, day: date) -> list[ScheduledStop]:
        stops = self._days[day]
        for meal in [stop for stop in stops if stop.place is None]:
            stops = self._with_meal(day, [stop for stop in stops if stop is not meal], meal.role)
        schedule = self._context.schedule_stops(stops)
        ends = [start + stop.minutes for start, stop in zip(schedule.starts, stops, strict=True)] if schedule else []
        if schedule and any(
            start - end >= _MIN_BREAK_GAP_MINUTES for end, start in zip(ends, schedule.starts[1:], strict=False)
        ):
            stops = self._with_break(day, stops, ends, schedule.starts)
        starts = schedule.starts if (schedule := self._context.schedule_stops(stops)) else []
        pairs = zip(stops, starts, strict=False)
        return [
            ScheduledStop(stop.place, stop.role, start, start + stop.minutes) for stop, start in pairs if stop.place
        ]

    def _with_break(
        self, day: date, stops: list[UnscheduledStop], ends: list[int], starts: list[int]
    ) -> list[UnscheduledStop]:
        """In the longest gap, and not straight after a meal."""
        index = max(range(len(stops) - 1), key=lambda index: starts[index + 1] - ends[index])
        return self._with_meal(
            day, stops, "break", (ends[index] + 120 * (stops[index].role in MEAL_TIMES), starts[index + 1])
        )

    def _with_meal(
        self, day: date, stops: list[UnscheduledStop], role: StopRole, within: tuple[int, int] = (0, 1440)
    ) -> list[UnscheduledStop]:
        context, pool = self._context, self.meal_candidates(role)
        schedule = context.schedule_stops(stops)
        route = [
            (stop.place.point, index)
            for stop, index in zip(stops, schedule.starts if schedule else (), strict=False)
            if stop.place
        ]
        hour = max(MEAL_TIMES[role][0], within[0]) + 45
        near = [point for point, index in route if index <= hour][-1:] + [
            point for point, index in route if index > hour
        ][:1]
        # Dinner may be back in town, however far the day went.
        km = pool.km_to_nearest([*near, *([context.base or context.centre] if role == "dinner" or not near else [])])
        eaten = {cuisine for stop in stops if stop.place for cuisine in stop.place.cuisines}
        tried = []
        for place, score in pool.ranked_unused_places(np.where(km <= _MAX_MEAL_KM, 3 * km, np.inf)):
            stop = context.make_meal_stop(place, role, day)
            starts = [(max(first, within[0]), min(last, within[1])) for first, last in stop.starts]
            stop = stop._replace(starts=tuple((first, last) for first, last in starts if first <= last))
            if found := context.best_insertion(stops, stop):
                again = _REPEAT_PENALTY * len(eaten.intersection(place.cuisines))
                astray = 0 if route or context.base else km_between(place.point, context.centre)
                tried.append(
                    (
                        score + self._same_day_bonus(place, day) - again - astray - found[0] / _MEAL_EFFORT_PER_POINT,
                        place,
                        found[1],
                    )
                )
            if len(tried) == _MAX_TRIES:
                break
        if not tried:
            return stops
        _, place, chosen = max(tried, key=lambda place: place[0])
        if (
            role == "break"
            and schedule
            and (longer := context.schedule_stops(chosen))
            and longer.effort > schedule.effort + 15
        ):
            return stops
        self._used.update(place.dedup_keys)
        return chosen

    def _must_see_options(
        self, place: Place, day: date, is_forced: bool
    ) -> Iterator[tuple[float, date, list[UnscheduledStop]]]:
        context, stops, count = self._context, self._days[day], len(self._sights_of(day))
        options = (
            [(stops, context.make_sight_stop(place, day, is_forced=is_forced))]
            if is_forced or count < self._max_sights
            else []
        )
        if place.category_group == "food":
            free = [stop for stop in stops if stop.place is None]
            meals = [meal for meal in free if is_forced or context.traveller.meal_score(place, meal.role) is not None]
            as_meal = [
                ([c for c in stops if c is not meal], context.make_meal_stop(place, meal.role, day)) for meal in meals
            ]
            options = as_meal + ([(stops, context.make_meal_stop(place, "break", day))] if is_forced else [])
        for rest, stop in options:
            if tried := context.best_insertion(rest, stop):
                # Beside another must-see is better than a day of its own, and that than a ride.
                near = [km_between(place.point, other.point) for other, its in self._previous.items() if its == day]
                astray = (
                    13 * min(near) - _EFFORT_PER_POINT * self._same_day_bonus(place, day) if near else 25 * (not count)
                )
                yield tried[0] - self._effort(stops) + 3 * count + astray, day, tried[1]

    def _candidate_sights(self, day: date) -> list[tuple[float, Place, list[UnscheduledStop]]]:
        context, stops, sights = self._context, self._days[day], self._sights_of(day)
        if (
            sum(stop.minutes for stop in stops if stop.role == "sight")
            >= _FULL_DAY_MINUTES[context.traveller.pace_level]
        ):
            return []
        effort, offers = self._effort(stops), []
        km = self.sights.km_to_nearest(place.point for place in sights)
        for place, _ in islice(self.sights.ranked_unused_places(np.minimum(1.7 * km, 3.5 + 0.3 * km)), 3 * _MAX_TRIES):
            if tried := context.best_insertion(stops, self._sight_stop(place, day)):
                gain = self._gain(place, day, sights) - (tried[0] - effort) / _EFFORT_PER_POINT
                offers.append((gain, place, tried[1]))
            if len(offers) == _MAX_TRIES // 2:
                break
        return sorted((offer for offer in offers if offer[0] > 0), key=lambda offer: -offer[0])

    def _add_anchor(self, day: date) -> None:
        pool, km_out = self.sights, self._km_from_base
        taken = [place.point for other in self._days for place in self._sights_of(other)]
        costs = _PENALTY_PER_KM * np.maximum(km_out - 2, 0) + _NEARBY_PENALTY * np.maximum(
            1 - pool.km_to_nearest(taken) / _NEARBY_KM, 0
        )
        for place, _ in pool.ranked_unused_places(np.where(km_out <= _MAX_SIGHT_KM, costs, np.inf)):
            if self._try_to_add(day, place):
                return

    def _try_to_add(self, day: date, place: Place) -> bool:
        if tried := self._context.best_insertion(self._days[day], self._sight_stop(place, day)):
            self._add(day, place, tried[1])
        return bool(tried)

    def _day_score(self, day: date) -> float:
        """The square root favours even days, where there is too little to see."""
        schedule, sights = self._context.schedule_stops(self._days[day]), self._sights_of(day)
        if schedule is None:
            return -math.inf
        start = self._context.base or self._context.centre
        km_out = max(min((km_between(start, place.point) for place in sights), default=0) - 2, 0)
        score = sum(self._gain(place, day, sights[:index]) for index, place in enumerate(sights))
        return (
            score
            + _EVEN_DAYS_BONUS * math.sqrt(len(sights))
            - _PENALTY_PER_KM * km_out
            - schedule.effort / _EFFORT_PER_POINT
        )

    def _gain(self, place: Place, day: date, others: list[Place]) -> float:
        is_risky = HOURS_KEY not in place.facts and day.weekday() in place.category_config.get("often_closed", ())
        repeats = _REPEAT_PENALTY * sum(other.category == place.category for other in others)
        return self._scores.get(place, 0) + self._same_day_bonus(place, day) - repeats - _HOURS_PENALTY * is_risky

    def _same_day_bonus(self, place: Place, day: date) -> float:
        return _SAME_DAY_BONUS * (self._previous.get(place) == day)

    def _sight_stop(self, place: Place, day: date) -> UnscheduledStop:
        if (place, day) not in self._sight_stops:
            self._sight_stops[place, day] = self._context.make_sight_stop(place, day)
        return self._sight_stops[place, day]

    def _risk_penalty(self, place: Place) -> float:
        is_unreadable = HOURS_KEY in place.facts and not self._context.hours.is_parsable(
            place.attribute_value(HOURS_KEY)
        )
        return _HOURS_PENALTY * is_unreadable + _CLOSURE_NOTE_PENALTY * (CLOSURE_NOTE_KEY in place.facts)

    def _sights_of(self, day: date) -> list[Place]:
        return [stop.place for stop in self._days[day] if stop.place and stop.role == "sight"]

    def _effort(self, stops: list[UnscheduledStop]) -> float:
        return schedule.effort if (schedule := self._context.schedule_stops(stops)) else 0

    def _is_unused(self, place: Place) -> bool:
        return self._used.isdisjoint(place.dedup_keys)

    def _add(self, day: date, place: Place, stops: list[UnscheduledStop]) -> None:
        self._days[day] = stops
        self._used.update(place.dedup_keys)
