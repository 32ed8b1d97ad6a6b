"""A model reads a wish in words, and may only point at numbered places. The planner decides what comes of it."""

from collections import Counter

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.text.terms import content_terms
from stilltrue.travel.edit import PlaceChoices
from stilltrue.travel.places import CUISINE_KEY, Place
from stilltrue.travel.resolved_trip import ResolvedTrip, find_trip

NONE_CHOSEN_MESSAGE = "The model chose no known place to add or drop, so the plan stays."
_MAX_OFFERED, _MAX_PER_CATEGORY, _MAX_CHANGES = 50, 4, 8
_SCHEMA = prompts.object_schema(
    drop=prompts.array_schema({"type": "integer"}), add=prompts.array_schema({"type": "integer"})
)


def choose_places(context: Context, trip: str | None, request: str, budget: CallBudget) -> PlaceChoices:
    context.require_owner("change a trip")
    with fact_read_transaction(context) as reader:
        review = find_trip(reader, trip)
        halts = dict(enumerate((halt for leg in review.legs for halt in leg.stops), 1))
        others = dict(enumerate(_candidate_places(review, request), len(halts) + 1))
    days = [day for leg in review.legs for day in leg.stay.dates]
    data = {
        "Planned stops": [
            f"{number}. Day {days.index(visit.date) + 1}, {visit.date:%A}, {stop.role}: {_describe(stop.place)}"
            for number, (visit, stop, _) in halts.items()
        ],
        "Other places": [f"{number}. {_describe(place)}" for number, place in others.items()],
        "Request": request,
    }
    prompt = prompts.build_prompt(prompts.load_instructions(__package__, "wishes"), data, 200, _SCHEMA)
    if (reply := prompts.parse_json_object(budget.call("answer", prompt).message.text)) is None:
        raise StilltrueError("The model's reply could not be read, so the plan stays. Name what to see or skip.")
    planned = {number: stop.scheduled.place for number, stop in halts.items()}
    return PlaceChoices(
        see=_chosen_place_ids(reply.get("add"), others), skip=_chosen_place_ids(reply.get("drop"), planned)
    )


def _chosen_place_ids(numbers: object, numbered: dict[int, Place]) -> list[str]:
    ids = {str(number): place.id for number, place in numbered.items()}
    named = map(str, numbers if isinstance(numbers, list) else ())
    return list(dict.fromkeys(ids[number] for number in named if number in ids))[:_MAX_CHANGES]


def _candidate_places(trip: ResolvedTrip, request: str) -> list[Place]:
    """Those that the words name first, and then the best of each category."""
    traveller, asked, used = trip.traveller, content_terms(request), trip.stop_dedup_keys()
    all_trips = [
        place
        for leg in trip.legs
        for out in [leg.excluded_place_keys(used)]
        for place in leg.all_places.values()
        if place.category_group in ("sight", "food")
        and out.isdisjoint(place.dedup_keys)
        and not traveller.exclusion_reason(place)
    ]

    def merit(place: Place) -> float:
        return (
            traveller.sight_score(place)
            if place.category_group == "sight"
            else traveller.meal_score(place, "lunch") or 0
        )

    all_trips.sort(key=merit, reverse=True)
    named = [
        place
        for place in all_trips
        if asked & content_terms(f"{_describe(place)} {place.category_config.get('about', '')}")
    ]
    counts, varied = Counter[str](), []
    for place in all_trips:
        counts[place.category] += 1
        varied += [place] * (counts[place.category] <= _MAX_PER_CATEGORY)
    return list(dict.fromkeys([*named[: _MAX_OFFERED // 2], *varied]))[:_MAX_OFFERED]


def _describe(place: Place) -> str:
    return f"{place.name} ({', '.join(filter(None, [place.category, place.attribute_value(CUISINE_KEY)]))})"
