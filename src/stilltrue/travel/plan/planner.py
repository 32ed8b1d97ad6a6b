"""Choose and order the stops of each day. Uses no database and no clock.

Each day starts with an anchor sight, in a different part of town from the other days. The days then take turns to add
the sight with the best score for the least walking. A local search re-plans parts of two days at a time, and keeps
what improves them. Meals come last.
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
# A day whose sights take this many minutes gets no more sights.
_FULL_DAY_MINUTES = {"slow": 200, "moderate": 260, "fast": 380}

# The constants below were tuned by reading plans. A point of score is about what a Wikidata entry adds,
# and is worth this much effort, in minutes of walking.
_EFFORT_PER_POINT, _MEAL_EFFORT_PER_POINT = 10, 5
# Points lost for each sight of the same category in the day, and for unparsable hours, which may hide a closed day.
_REPEAT_PENALTY, _HOURS_PENALTY = 0.9, 1.5
# Points that an anchor loses for each kilometre out of town, and at most for lying near another day's sights.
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


class _Candidate(NamedTuple):
    gain: float
    place: Place
    stops: list[UnscheduledStop]
    """The day's stops with this place among them."""


class _CandidatePool:
    """Places with their scores. `used` has the dedup keys of planned places, and is shared with the planner."""

    def __init__(self, scores: dict[Place, float], used: set[str]) -> None:
        self.places, self.scores, self._used = list(scores), np.array(list(scores.values())), used
        self._points = np.array([place.point for place in scores]).reshape(-1, 2)

    def km_to_nearest(self, points: Iterable[LatLon]) -> NDArray[np.float64]:
        """Return each place's distance to the nearest of the points."""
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
    must_see: Sequence[Place],
    excluded: Iterable[str],
    previous: Mapping[Place, date],
) -> dict[date, list[ScheduledStop]]:
    """Choose each day's stops. `excluded` has the keys of places to leave out. Stops prefer their `previous` day."""
    planner = _Planner(context, places, dates, set(excluded), previous)
    planner.add_must_sees(must_see)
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
    """Find a stop with the role of `stops[index]` that fits between its neighbours, which keep their times."""
    old = stops[index]
    planner = _Planner(context, places, [day], set(excluded), {})
    pool = planner.sights if old.role == "sight" else planner.meal_candidates(old.role)
    before, after = (
        [UnscheduledStop(stop.place, stop.role, stop.end - stop.start, ((stop.start, stop.start),)) for stop in side]
        for side in (stops[:index][-1:], stops[index + 1 :][:1])
    )
    km, options = pool.km_to_nearest([old.place.point]), []
    ranked = pool.ranked_unused_places(np.where(km <= _MAX_MEAL_KM, 2 * km, np.inf))
    for place, score in islice(ranked, 4 * _MAX_TRIES):
        for stop in _replacement_lengths(context, place, day, old):
            starts = tuple((max(first, old.start - 30), last) for first, last in stop.starts if last >= old.start - 30)
            if schedule := context.schedule_stops([*before, stop._replace(starts=starts), *after]):
                start = schedule.starts[len(before)]
                new = ScheduledStop(place, old.role, start, start + stop.minutes)
                options.append((score - schedule.effort / _EFFORT_PER_POINT, new))
                break
    return max(options, key=lambda option: option[0])[1] if options else None


def _replacement_lengths(
    context: PlanningContext, place: Place, day: date, old: ScheduledStop
) -> list[UnscheduledStop]:
    """Return a stop of the usual length, and then a sight cut to the length of `old` if at least half remains."""
    if old.role != "sight":
        return [context.make_meal_stop(place, old.role, day)]
    usual, cut = context.make_sight_stop(place, day), context.make_sight_stop(place, day, minutes=old.end - old.start)
    return [usual, cut] if cut.minutes < usual.minutes <= 2 * cut.minutes else [usual]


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
        visitable = [place for place in places if place.category_group in ("sight", "food")]
        allowed = [p for p in visitable if not (traveller.exclusion_reason(p) or traveller.dislike_reason(p))]
        self._food_places = [place for place in allowed if place.category_group == "food"]
        sights = [place for place in allowed if place.category_group == "sight"]
        scores = {place: traveller.sight_score(place) - self._risk_penalty(place) for place in sights}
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
            suited = {place: self._context.traveller.meal_score(place, role) for place in self._food_places}
            scores = {place: score - self._risk_penalty(place) for place, score in suited.items() if score is not None}
            self._meal_pools[role] = _CandidatePool(scores, self._used)
        return self._meal_pools[role]

    def add_must_sees(self, must_see: Sequence[Place]) -> None:
        """Add the places with the fewest open days first. Leave out any that cannot be visited."""

        def open_days(place: Place) -> int:
            return sum(bool(self._context.make_sight_stop(place, day).starts) for day in self._days)

        for place in sorted(must_see, key=open_days):
            if self._context.traveller.exclusion_reason(place) or place.id in self._used:
                continue
            for is_forced in (False, True):
                options = [option for day in self._days for option in self._must_see_options(place, day, is_forced)]
                if options:
                    _, day, stops = min(options, key=lambda option: option[0])
                    self._add(day, place, stops)
                    self._must_see.add(place)
                    break

    def restore_previous_stops(self) -> None:
        if not self._previous:
            return
        for place, _ in list(self.sights.ranked_unused_places(np.zeros(len(self.sights.places)))):
            day = self._previous.get(place)
            if day and day in self._days and self._is_unused(place) and len(self._sights_of(day)) < self._max_sights:
                self._try_to_add(day, place)

    def fill_days(self, days: Sequence[date]) -> None:
        for day in days:
            if not self._sights_of(day):
                self._add_anchor(day)
        for size in range(1, self._max_sights):
            waiting = {day: self._candidate_sights(day) for day in days if len(self._sights_of(day)) == size}
            # The day with the most to gain chooses first.
            while waiting := {day: candidates for day, candidates in waiting.items() if candidates}:
                day = max(waiting, key=lambda day: waiting[day][0].gain)
                best = waiting.pop(day)[0]
                self._add(day, best.place, best.stops)
                waiting = {day: [c for c in waiting[day] if self._is_unused(c.place)] for day in waiting}

    def optimize_days(self) -> None:
        """Remove and refill parts of two days while that improves them. Seeded, so the same facts give one plan."""
        rng, dates = random.Random(0), list(self._days)
        for _ in range(min(_ROUNDS_PER_DAY * len(dates), _MAX_ROUNDS)):
            days = rng.sample(dates, min(len(dates), 2))
            before, used, old_score = dict(self._days), set(self._used), sum(map(self._day_score, days))
            share = rng.uniform(0.3, 1)
            for day in days:
                optional = [place for place in self._sights_of(day) if place not in self._must_see]
                removed = [place for place in optional if rng.random() < share]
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
        stops = self._with_break(day, stops)
        starts = schedule.starts if (schedule := self._context.schedule_stops(stops)) else []
        pairs = zip(stops, starts, strict=False)
        return [
            ScheduledStop(stop.place, stop.role, start, start + stop.minutes) for stop, start in pairs if stop.place
        ]

    def _with_break(self, day: date, stops: list[UnscheduledStop]) -> list[UnscheduledStop]:
        """Add a break in the longest gap, if that is long enough, but not straight after a meal."""
        if not (schedule := self._context.schedule_stops(stops)):
            return stops
        ends = [start + stop.minutes for start, stop in zip(schedule.starts, stops, strict=True)]
        gaps = [start - end for end, start in zip(ends, schedule.starts[1:], strict=False)]
        if max(gaps, default=0) < _MIN_BREAK_GAP_MINUTES:
            return stops
        index = gaps.index(max(gaps))
        earliest = ends[index] + (120 if stops[index].role in MEAL_TIMES else 0)
        return self._with_meal(day, stops, "break", (earliest, schedule.starts[index + 1]))

    def _with_meal(
        self, day: date, stops: list[UnscheduledStop], role: StopRole, within: tuple[int, int] = (0, 1440)
    ) -> list[UnscheduledStop]:
        """Add the best place for a meal that starts `within` these minutes, if there is any."""
        schedule = self._context.schedule_stops(stops)
        pairs = zip(stops, schedule.starts if schedule else (), strict=False)
        route = [(stop.place.point, start) for stop, start in pairs if stop.place]
        candidates = islice(self._candidate_meals(day, stops, route, role, within), _MAX_TRIES)
        if (best := max(candidates, key=lambda candidate: candidate.gain, default=None)) is None:
            return stops
        if role == "break" and schedule and self._effort(best.stops) > schedule.effort + 15:
            return stops
        self._used.update(best.place.dedup_keys)
        return best.stops

    def _candidate_meals(
        self,
        day: date,
        stops: list[UnscheduledStop],
        route: list[tuple[LatLon, int]],
        role: StopRole,
        within: tuple[int, int],
    ) -> Iterator[_Candidate]:
        context, pool = self._context, self.meal_candidates(role)
        km = pool.km_to_nearest(self._points_around_meal(route, role, within[0]))
        eaten = {cuisine for stop in stops if stop.place for cuisine in stop.place.cuisines}
        for place, score in pool.ranked_unused_places(np.where(km <= _MAX_MEAL_KM, 3 * km, np.inf)):
            meal = context.make_meal_stop(place, role, day)
            starts = [(max(first, within[0]), min(last, within[1])) for first, last in meal.starts]
            meal = meal._replace(starts=tuple((first, last) for first, last in starts if first <= last))
            if insertion := context.best_insertion(stops, meal):
                repeats = _REPEAT_PENALTY * len(eaten.intersection(place.cuisines))
                km_out = 0 if route or context.base else km_between(place.point, context.centre)
                gain = score + self._same_day_bonus(place, day) - repeats - km_out
                yield _Candidate(gain - insertion.effort / _MEAL_EFFORT_PER_POINT, place, insertion.stops)

    def _points_around_meal(self, route: list[tuple[LatLon, int]], role: StopRole, earliest: int) -> list[LatLon]:
        """Return the stops just before and after the meal. Dinner may be back in town, however far the day went."""
        time = max(MEAL_TIMES[role][0], earliest) + 45
        points = [point for point, start in route if start <= time][-1:]
        points += [point for point, start in route if start > time][:1]
        return [*points, self._context.base or self._context.centre] if role == "dinner" or not points else points

    def _must_see_options(
        self, place: Place, day: date, is_forced: bool
    ) -> Iterator[tuple[float, date, list[UnscheduledStop]]]:
        """Yield the cost, the day and its stops for each way of adding the place. `is_forced` relaxes the limits."""
        context, stops, count = self._context, self._days[day], len(self._sights_of(day))
        options = []
        if place.category_group == "food":
            for meal in (stop for stop in stops if stop.place is None):
                if is_forced or context.traveller.meal_score(place, meal.role) is not None:
                    others = [stop for stop in stops if stop is not meal]
                    options.append((others, context.make_meal_stop(place, meal.role, day)))
            if is_forced:
                options.append((stops, context.make_meal_stop(place, "break", day)))
        elif is_forced or count < self._max_sights:
            options.append((stops, context.make_sight_stop(place, day, is_forced=is_forced)))
        for others, stop in options:
            if insertion := context.best_insertion(others, stop):
                # Best is a day with another must-see nearby, then a day of its own, and last a day that needs a ride.
                near = [km_between(place.point, other.point) for other, old in self._previous.items() if old == day]
                bonus = _EFFORT_PER_POINT * self._same_day_bonus(place, day)
                detour = 13 * min(near) - bonus if near else 0 if count else 25
                yield insertion.effort - self._effort(stops) + 3 * count + detour, day, insertion.stops

    def _candidate_sights(self, day: date) -> list[_Candidate]:
        """Return the sights that would improve the day, best first."""
        context, stops, sights = self._context, self._days[day], self._sights_of(day)
        minutes = sum(stop.minutes for stop in stops if stop.role == "sight")
        if minutes >= _FULL_DAY_MINUTES[context.traveller.pace_level]:
            return []
        effort, candidates = self._effort(stops), []
        km = self.sights.km_to_nearest(place.point for place in sights)
        for place, _ in islice(self.sights.ranked_unused_places(np.minimum(1.7 * km, 3.5 + 0.3 * km)), 3 * _MAX_TRIES):
            if insertion := context.best_insertion(stops, self._sight_stop(place, day)):
                gain = self._gain(place, day, sights) - (insertion.effort - effort) / _EFFORT_PER_POINT
                candidates.append(_Candidate(gain, place, insertion.stops))
            if len(candidates) == _MAX_TRIES // 2:
                break
        candidates.sort(key=lambda candidate: -candidate.gain)
        return [candidate for candidate in candidates if candidate.gain > 0]

    def _add_anchor(self, day: date) -> None:
        pool, km_out = self.sights, self._km_from_base
        taken = [place.point for other in self._days for place in self._sights_of(other)]
        nearness = np.maximum(1 - pool.km_to_nearest(taken) / _NEARBY_KM, 0)
        costs = _PENALTY_PER_KM * np.maximum(km_out - 2, 0) + _NEARBY_PENALTY * nearness
        for place, _ in pool.ranked_unused_places(np.where(km_out <= _MAX_SIGHT_KM, costs, np.inf)):
            if self._try_to_add(day, place):
                return

    def _try_to_add(self, day: date, place: Place) -> bool:
        if insertion := self._context.best_insertion(self._days[day], self._sight_stop(place, day)):
            self._add(day, place, insertion.stops)
        return bool(insertion)

    def _day_score(self, day: date) -> float:
        """Score a day. The square root spreads the sights evenly where there are too few for all days."""
        schedule, sights = self._context.schedule_stops(self._days[day]), self._sights_of(day)
        if schedule is None:
            return -math.inf
        start = self._context.base or self._context.centre
        km_out = max(min((km_between(start, place.point) for place in sights), default=0) - 2, 0)
        score = sum(self._gain(place, day, sights[:index]) for index, place in enumerate(sights))
        evenness = _EVEN_DAYS_BONUS * math.sqrt(len(sights))
        return score + evenness - _PENALTY_PER_KM * km_out - schedule.effort / _EFFORT_PER_POINT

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
        hours = place.facts.get(HOURS_KEY)
        is_unreadable = hours is not None and not self._context.hours.is_parsable(hours.value)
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
