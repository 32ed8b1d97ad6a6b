"""What is known of the traveller, and how well a place suits them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from stilltrue.facts import slots
from stilltrue.facts.reader import FactReader
from stilltrue.observations import USER
from stilltrue.results.trips import StopRole
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import content_terms
from stilltrue.travel import places
from stilltrue.travel.places import (
    CHAIN_BRAND_KEY,
    CLOSURE_KEY,
    CUISINE_KEY,
    HOURS_KEY,
    WEB_PAGE_KEY,
    WHEELCHAIR_KEY,
    FactValue,
    Place,
)

_MAX_FACTS = 200
# A place that is at least this famous is taken to be busy in the middle of the day.
MIN_CROWDED_FAME_SCORE = 6.0
_YES = ("yes", "only")


class PlaceReason(NamedTuple):
    """Something that speaks for or against a place, and the facts that it rests on."""

    text: str
    facts: list[FactValue]
    weight: float = 0


@dataclass(frozen=True)
class TravellerProfile:
    diets: list[FactValue] = field(default_factory=list)
    allergies: list[FactValue] = field(default_factory=list)
    avoids: list[FactValue] = field(default_factory=list)
    mobility: list[FactValue] = field(default_factory=list)
    likes: list[FactValue] = field(default_factory=list)
    dislikes: list[FactValue] = field(default_factory=list)
    passports: list[FactValue] = field(default_factory=list)
    pace: FactValue | None = None
    crowds: FactValue | None = None

    @property
    def pace_level(self) -> str:
        wordings = content_terms(self.pace.value) if self.pace else set()
        is_slow, is_fast = (
            wordings & content_terms(words) for words in ("slow relaxed leisurely easy", "fast packed brisk busy")
        )
        return "slow" if is_slow else "fast" if is_fast else "moderate"

    @cached_property
    def crowd_aversion_fact(self) -> FactValue | None:
        if self.crowds:
            return (
                self.crowds
                if content_terms(self.crowds.value) & content_terms("low none dislikes hates avoids")
                else None
            )
        return next(
            (fact for fact in self.dislikes if content_terms(fact.value) & content_terms("crowds crowded")), None
        )

    @cached_property
    def step_free_access_fact(self) -> FactValue | None:
        return next(
            (fact for fact in self.mobility if content_terms(fact.value) & content_terms("wheelchair stairs steps")),
            None,
        )

    @property
    def applied_preferences(self) -> list[FactValue]:
        words = [sort.get("about", "") for sort in places.load_category_config()["sights"].values()]
        words += [cuisine for listed in places.load_category_config()["built_on"].values() for cuisine in listed]
        tastes = [
            fact for fact in (*self.likes, *self.dislikes) if content_terms(fact.value) & content_terms(" ".join(words))
        ]
        every = [
            *self.diets,
            *self.allergies,
            *self.avoids,
            *self.mobility,
            self.pace,
            self.crowds or self.crowd_aversion_fact,
        ]
        return list(dict.fromkeys(filter(None, [*every, *tastes, *self.passports])))

    def exclusion_reason(self, place: Place) -> PlaceReason | None:
        """What rules it out. A stale fact still does, since that is the safe side."""
        facts = place.facts
        if CLOSURE_KEY in facts and place.attribute_value(CLOSURE_KEY).lower() not in (
            "no",
            "none",
            "open",
            "reopened",
        ):
            return PlaceReason(f"It is marked as closed: {place.attribute_value(CLOSURE_KEY)}.", [facts[CLOSURE_KEY]])
        if self.step_free_access_fact and place.attribute_value(WHEELCHAIR_KEY).lower() == "no":
            return PlaceReason("It has no wheelchair access.", [facts[WHEELCHAIR_KEY], self.step_free_access_fact])
        return next(self._food_exclusions(place), None) if place.category_group == "food" else None

    def dislike_reason(self, place: Place) -> PlaceReason | None:
        """It is left out, unless it is asked for. "I dislike modern art" does not rule out every museum."""
        named = content_terms(" ".join([place.category, *place.cuisines]))
        found = next(
            (fact for fact in self.dislikes if content_terms(fact.value) and content_terms(fact.value) <= named), None
        )
        return found and PlaceReason(f"You dislike {found.value}.", [found])

    def positive_reasons(self, place: Place) -> list[PlaceReason]:
        """Only facts that hold count in a place's favour."""
        found, facts = [], place.fresh_facts
        access = facts.get(WHEELCHAIR_KEY)
        if self.step_free_access_fact and access and access.value.lower() in ("yes", "designated"):
            found.append(PlaceReason("It has wheelchair access.", [access, self.step_free_access_fact], 2))
        for diet in self.diets if place.category_group == "food" else ():
            if tag := self.matching_diet_tag(place, diet):
                found += [] if tag.is_stale else [PlaceReason(f"It serves {diet.value} food.", [tag, diet], 4)]
        by, about = (
            (CUISINE_KEY, " ".join(place.cuisines))
            if place.category_group == "food"
            else (places.CATEGORY_KEY, place.category_config.get("about", ""))
        )
        if by in facts and (
            liked := next((fact for fact in self.likes if content_terms(fact.value) & _cached_keywords(about)), None)
        ):
            found.append(PlaceReason(f"You like {liked.value}.", [facts[by], liked], 1.5))
        return found

    def matching_diet_tag(self, place: Place, diet: FactValue) -> FactValue | None:
        """The tag which says that the place serves this diet."""
        tags = (
            place.facts.get(_diet_attribute_key(name))
            for name in places.load_category_config()["diets"].get(_normalize_diet(diet), ())
        )
        return next((tag for tag in tags if tag and tag.value.lower() in _YES), None)

    def sight_score(self, place: Place) -> float:
        is_kept_up = 1.0 * (HOURS_KEY in place.facts) + 0.3 * (WEB_PAGE_KEY in place.facts)
        shunned = 1.0 * bool(self.crowd_aversion_fact and place.fame_score >= MIN_CROWDED_FAME_SCORE)
        liked = sum(reason.weight for reason in self.positive_reasons(place))
        return float(place.category_config["worth"] + place.fame_score + is_kept_up + liked - shunned)

    def meal_score(self, place: Place, role: StopRole) -> float | None:
        """`None` if it is no place for that meal."""
        suits = places.load_category_config()["food"].get(place.category, {}).get(role)
        is_snack = bool(place.cuisines) and all(
            fact in places.load_category_config()["others"]["snacks"] for fact in place.cuisines
        )
        is_early = place.category == "cafe" and role == "dinner" and HOURS_KEY not in place.facts
        if suits is None or is_early or (is_snack and role != "break"):
            return None
        points = (
            1.0 * (HOURS_KEY in place.facts)
            - 3.5 * (CHAIN_BRAND_KEY in place.facts)
            + 0.3 * (CUISINE_KEY in place.facts)
        )
        points += 0.5 * place.name[0].isascii()  # The traveller can read its name.
        return float(
            suits
            + points
            + min(place.fame_score, 3) / 3
            + sum(reason.weight for reason in self.positive_reasons(place))
        )

    def _food_exclusions(self, place: Place) -> Iterator[PlaceReason]:
        for diet in self.diets:
            if not self.matching_diet_tag(place, diet):
                names = [
                    *places.load_category_config()["diets"].get(_normalize_diet(diet), ())[:1],
                    *["vegetarian"] * (_normalize_diet(diet) == "vegan"),
                ]
                for tag in filter(None, (place.facts.get(_diet_attribute_key(name)) for name in names)):
                    if tag.value.lower() == "no":
                        yield PlaceReason(f"It serves no {diet.value} food.", [tag, diet])
                yield from _cuisine_conflicts(place, diet, f"and nothing says that it serves {diet.value} food")
        for food in self.allergies:
            yield from _cuisine_conflicts(place, food, f"and you are allergic to {food.value}")
        for food in self.avoids:
            yield from _cuisine_conflicts(place, food, f"and you avoid {food.value}")


def load_profile(reader: FactReader) -> TravellerProfile:
    def values(attribute: str, key: str | None = None) -> list[FactValue]:
        periods = facts.valid_at(reader.tx, USER, slots.attribute_key(attribute), reader.at, _MAX_FACTS)
        periods = [fact for fact in periods if key in (None, fact.value) and not reader.is_stale(fact)]
        wordings = observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods])
        # Of two values that contest each other, the user's own comes first.
        periods.sort(key=lambda fact: (not fact.own, fact.start))
        return [FactValue(fact.number, wordings[fact.wording][2], False, fact.confirmed) for fact in periods]

    return TravellerProfile(
        [
            fact
            for fact in (*values("diet"), *values("dietary rule"))
            if _normalize_diet(fact) in places.load_category_config()["diets"]
        ],
        *(values("allergy"), values("avoids"), values("mobility")),
        [*values(slots.LIKE_DISLIKE_ATTRIBUTE, "likes"), *values("interest"), *values("interests")],
        *(values(slots.LIKE_DISLIKE_ATTRIBUTE, "dislikes"), values("passport")),
        *(next(iter(values(name)), None) for name in ("travel pace", "crowd tolerance")),
    )


def _normalize_diet(facts: FactValue) -> str:
    return facts.value.strip().lower().replace(" ", "-").replace("pescetarian", "pescatarian")


def _diet_attribute_key(diet: str) -> str:
    return slots.attribute_key(f"{diet} food")


def _cuisine_conflicts(place: Place, ruled_out: FactValue, why: str) -> Iterator[PlaceReason]:
    for cuisine in place.cuisines:
        if cuisine in _cuisines_with(ruled_out.value):
            yield PlaceReason(f"Its cuisine is {cuisine}, {why}.", [place.facts[CUISINE_KEY], ruled_out])


@cache
def _cuisines_with(food: str) -> frozenset[str]:
    def is_named(name: str) -> bool:
        return content_terms(name) <= content_terms(food)

    foods = {name for name in places.load_category_config()["built_on"] if is_named(name)}
    foods.update(
        other
        for name, others in places.load_category_config()["leaves_out"].items()
        if is_named(name)
        for other in others
    )
    return frozenset(
        [food.lower(), *(cuisine for name in foods for cuisine in places.load_category_config()["built_on"][name])]
    )


@cache
def _cached_keywords(words: str) -> frozenset[str]:
    return frozenset(content_terms(words))
