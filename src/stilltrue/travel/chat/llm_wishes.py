"""A model reads a wish in words, and may only point at numbered places. The planner decides what comes of it."""

from collections import Counter

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.facts.transactions import read_facts
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.text.terms import telling
from stilltrue.travel.edit import Wishes
from stilltrue.travel.places import CUISINE, Place
from stilltrue.travel.review import Review, find

NONE_CHOSEN = "The model chose no known place to add or drop, so the plan stays."
_OFFERED, _OF_A_CATEGORY, _MOST_CHANGES = 50, 4, 8
_SCHEMA = prompts.shape(drop=prompts.list_of({"type": "integer"}), add=prompts.list_of({"type": "integer"}))


def wishes(context: Context, trip: str | None, words: str, budget: Budget) -> Wishes:
    context.require_owner("change a trip")
    with read_facts(context) as fact_reader:
        review = find(fact_reader, trip)
        halts = dict(enumerate((halt for leg in review.legs for halt in leg.halts), 1))
        others = dict(enumerate(_offered(review, words), len(halts) + 1))
    days = [day for leg in review.legs for day in leg.stay.dates]
    data = {
        "Planned stops": [
            f"{number}. Day {days.index(visit.date) + 1}, {visit.date:%A}, {stop.role}: {_line(stop.place)}"
            for number, (visit, stop, _) in halts.items()
        ],
        "Other places": [f"{number}. {_line(place)}" for number, place in others.items()],
        "Request": words,
    }
    prompt = prompts.prompt(prompts.instructions(__package__, "wishes"), data, 200, _SCHEMA)
    if (reply := prompts.object_in(budget.call("answer", prompt).message.text)) is None:
        raise StilltrueError("The model's reply could not be read, so the plan stays. Name what to see or skip.")
    planned = {number: halt.stop.place for number, halt in halts.items()}
    return Wishes(see=_among(reply.get("add"), others), skip=_among(reply.get("drop"), planned))


def _among(given: object, numbered: dict[int, Place]) -> list[str]:
    ids = {str(number): place.id for number, place in numbered.items()}
    named = map(str, given if isinstance(given, list) else ())
    return list(dict.fromkeys(ids[one] for one in named if one in ids))[:_MOST_CHANGES]


def _offered(review: Review, words: str) -> list[Place]:
    """Those that the words name first, and then the best of each category."""
    traveller, asked, used = review.traveller, telling(words), review.marks()
    every = [
        place
        for leg in review.legs
        for out in [leg.left_out(used)]
        for place in leg.all_places.values()
        if place.group in ("sight", "food") and out.isdisjoint(place.marks) and not traveller.objection(place)
    ]

    def merit(place: Place) -> float:
        return traveller.worth(place) if place.group == "sight" else traveller.relish(place, "lunch") or 0

    every.sort(key=merit, reverse=True)
    named = [place for place in every if asked & telling(f"{_line(place)} {place.sort.get('about', '')}")]
    counts, varied = Counter[str](), []
    for place in every:
        counts[place.category] += 1
        varied += [place] * (counts[place.category] <= _OF_A_CATEGORY)
    return list(dict.fromkeys([*named[: _OFFERED // 2], *varied]))[:_OFFERED]


def _line(place: Place) -> str:
    return f"{place.name} ({', '.join(filter(None, [place.category, place.value(CUISINE)]))})"
