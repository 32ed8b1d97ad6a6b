"""Let a model turn a free-form request into places to see or skip. It can only pick from a numbered list."""

from collections import Counter

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.text.terms import content_terms
from stilltrue.travel.editing.edit import PlaceChoices
from stilltrue.travel.legs import stop_keys
from stilltrue.travel.places import CUISINE_KEY, Place
from stilltrue.travel.resolved_trip import ResolvedTrip, require_trip

NONE_CHOSEN_MESSAGE = "The model chose no known place to add or drop, so the plan stays."
_MAX_OFFERED, _MAX_PER_CATEGORY, _MAX_CHANGES = 50, 4, 8
_SCHEMA = prompts.object_schema(
    drop=prompts.array_schema({"type": "integer"}), add=prompts.array_schema({"type": "integer"})
)


def choose_places(context: Context, trip_id: str | None, request: str, budget: CallBudget) -> PlaceChoices:
    context.require_owner("change a trip")
    with fact_read_transaction(context) as reader:
        trip = require_trip(reader, trip_id)
        stops = dict(enumerate((stop for leg in trip.legs for stop in leg.stops), 1))
        others = dict(enumerate(_candidate_places(trip, request), len(stops) + 1))
    data = {
        "Planned stops": [
            f"{number}. Day {trip.dates.index(visit.date) + 1}, {visit.date:%A}, {stop.role}: {_describe(stop.place)}"
            for number, (visit, stop, _) in stops.items()
        ],
        "Other places": [f"{number}. {_describe(place)}" for number, place in others.items()],
        "Request": request,
    }
    prompt = prompts.build_prompt(prompts.load_instructions(__package__, "wishes"), data, 200, _SCHEMA)
    if (reply := prompts.parse_json_object(budget.call("answer", prompt).message.text)) is None:
        raise StilltrueError("The model's reply could not be read, so the plan stays. Name what to see or skip.")
    planned = {number: stop.place for number, stop in stops.items()}
    see, skip = _chosen_place_ids(reply.get("add"), others), _chosen_place_ids(reply.get("drop"), planned)
    return PlaceChoices(see=see, skip=skip)


def _chosen_place_ids(numbers: object, numbered: dict[int, Place]) -> list[str]:
    ids = {str(number): place.id for number, place in numbered.items()}
    named = map(str, numbers if isinstance(numbers, list) else ())
    return list(dict.fromkeys(ids[number] for number in named if number in ids))[:_MAX_CHANGES]


def _candidate_places(trip: ResolvedTrip, request: str) -> list[Place]:
    """Return the unplanned places that the request names, followed by the best of each category."""
    traveller, terms, used = trip.traveller, content_terms(request), stop_keys(trip.legs)
    unplanned = []
    for leg in trip.legs:
        excluded = leg.excluded_place_keys(used)
        unplanned += [place for place in leg.all_places.values() if excluded.isdisjoint(place.dedup_keys)]

    def score(place: Place) -> float:
        if place.category_group == "sight":
            return traveller.sight_score(place)
        return traveller.meal_score(place, "lunch") or 0

    visitable = (place for place in unplanned if place.category_group in ("sight", "food"))
    allowed = (place for place in visitable if not traveller.exclusion_reason(place))
    named, varied, counts = [], [], Counter[str]()
    for place in sorted(allowed, key=score, reverse=True):
        if terms & content_terms(f"{_describe(place)} {place.category_config.get('about', '')}"):
            named.append(place)
        counts[place.category] += 1
        if counts[place.category] <= _MAX_PER_CATEGORY:
            varied.append(place)
    return list(dict.fromkeys([*named[: _MAX_OFFERED // 2], *varied]))[:_MAX_OFFERED]


def _describe(place: Place) -> str:
    return f"{place.name} ({', '.join(filter(None, [place.category, place.attribute_value(CUISINE_KEY)]))})"
