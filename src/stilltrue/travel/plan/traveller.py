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
    load_category_config,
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
        said = content_terms(self.pace.value) if self.pace else set()
        is_slow, is_fast = (
            said & content_terms(words) for words in ("slow relaxed leisurely easy", "fast packed brisk busy")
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
        return next((one for one in self.dislikes if content_terms(one.value) & content_terms("crowds crowded")), None)

    @cached_property
    def step_free_access_fact(self) -> FactValue | None:
        return next(
            (one for one in self.mobility if content_terms(one.value) & content_terms("wheelchair stairs steps")), None
        )

    @property
    def applied_preferences(self) -> list[FactValue]:
        words = [sort.get("about", "") for sort in load_category_config()["sights"].values()]
        words += [cuisine for listed in load_category_config()["built_on"].values() for cuisine in listed]
        tastes = [
            one for one in (*self.likes, *self.dislikes) if content_terms(one.value) & content_terms(" ".join(words))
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
        known = place.known
        if CLOSURE_KEY in known and place.attribute_value(CLOSURE_KEY).lower() not in (
            "no",
            "none",
            "open",
            "reopened",
        ):
            return PlaceReason(f"It is marked as closed: {place.attribute_value(CLOSURE_KEY)}.", [known[CLOSURE_KEY]])
        if self.step_free_access_fact and place.attribute_value(WHEELCHAIR_KEY).lower() == "no":
            return PlaceReason("It has no wheelchair access.", [known[WHEELCHAIR_KEY], self.step_free_access_fact])
        return next(self._food_objections(place), None) if place.category_group == "food" else None

    def dislike_reason(self, place: Place) -> PlaceReason | None:
        """It is left out, unless it is asked for. "I dislike modern art" does not rule out every museum."""
        named = content_terms(" ".join([place.category, *place.cuisines]))
        found = next(
            (one for one in self.dislikes if content_terms(one.value) and content_terms(one.value) <= named), None
        )
        return found and PlaceReason(f"You dislike {found.value}.", [found])

    def positive_reasons(self, place: Place) -> list[PlaceReason]:
        """Only facts that hold count in a place's favour."""
        found, known = [], place.fresh_facts
        access = known.get(WHEELCHAIR_KEY)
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
        if by in known and (
            liked := next((one for one in self.likes if content_terms(one.value) & _cached_keywords(about)), None)
        ):
            found.append(PlaceReason(f"You like {liked.value}.", [known[by], liked], 1.5))
        return found

    def matching_diet_tag(self, place: Place, diet: FactValue) -> FactValue | None:
        """The tag which says that the place serves this diet."""
        tags = (
            place.known.get(_diet_attribute_key(name))
            for name in load_category_config()["diets"].get(_normalize_diet(diet), ())
        )
        return next((tag for tag in tags if tag and tag.value.lower() in _YES), None)

    def sight_score(self, place: Place) -> float:
        is_kept_up = 1.0 * (HOURS_KEY in place.known) + 0.3 * (WEB_PAGE_KEY in place.known)
        shunned = 1.0 * bool(self.crowd_aversion_fact and place.fame_score >= MIN_CROWDED_FAME_SCORE)
        liked = sum(ground.weight for ground in self.positive_reasons(place))
        return float(place.category_config["worth"] + place.fame_score + is_kept_up + liked - shunned)

    def meal_score(self, place: Place, role: StopRole) -> float | None:
        """`None` if it is no place for that meal."""
        suits = load_category_config()["food"].get(place.category, {}).get(role)
        is_snack = bool(place.cuisines) and all(
            one in load_category_config()["others"]["snacks"] for one in place.cuisines
        )
        is_early = place.category == "cafe" and role == "dinner" and HOURS_KEY not in place.known
        if suits is None or is_early or (is_snack and role != "break"):
            return None
        points = (
            1.0 * (HOURS_KEY in place.known)
            - 3.5 * (CHAIN_BRAND_KEY in place.known)
            + 0.3 * (CUISINE_KEY in place.known)
        )
        points += 0.5 * place.name[0].isascii()  # The traveller can read its name.
        return float(
            suits
            + points
            + min(place.fame_score, 3) / 3
            + sum(ground.weight for ground in self.positive_reasons(place))
        )

    def _food_objections(self, place: Place) -> Iterator[PlaceReason]:
        for diet in self.diets:
            if not self.matching_diet_tag(place, diet):
                names = [
                    *load_category_config()["diets"].get(_normalize_diet(diet), ())[:1],
                    *["vegetarian"] * (_normalize_diet(diet) == "vegan"),
                ]
                for tag in filter(None, (place.known.get(_diet_attribute_key(name)) for name in names)):
                    if tag.value.lower() == "no":
                        yield PlaceReason(f"It serves no {diet.value} food.", [tag, diet])
                yield from _cuisine_conflicts(place, diet, f"and nothing says that it serves {diet.value} food")
        for food in self.allergies:
            yield from _cuisine_conflicts(place, food, f"and you are allergic to {food.value}")
        for food in self.avoids:
            yield from _cuisine_conflicts(place, food, f"and you avoid {food.value}")


def load_profile(fact_reader: FactReader) -> TravellerProfile:
    def known(attribute: str, key: str | None = None) -> list[FactValue]:
        held = facts.valid_at(fact_reader.tx, USER, slots.attribute_key(attribute), fact_reader.at, _MAX_FACTS)
        held = [fact for fact in held if key in (None, fact.value) and not fact_reader.is_stale(fact)]
        said = observations.subject_attribute_values(fact_reader.tx, [fact.wording for fact in held])
        # Of two values that contest each other, the user's own comes first.
        held.sort(key=lambda fact: (not fact.own, fact.start))
        return [FactValue(fact.number, said[fact.wording][2], False, fact.confirmed) for fact in held]

    return TravellerProfile(
        [
            one
            for one in (*known("diet"), *known("dietary rule"))
            if _normalize_diet(one) in load_category_config()["diets"]
        ],
        *(known("allergy"), known("avoids"), known("mobility")),
        [*known(slots.LIKE_DISLIKE_ATTRIBUTE, "likes"), *known("interest"), *known("interests")],
        *(known(slots.LIKE_DISLIKE_ATTRIBUTE, "dislikes"), known("passport")),
        *(next(iter(known(name)), None) for name in ("travel pace", "crowd tolerance")),
    )


def _normalize_diet(known: FactValue) -> str:
    return known.value.strip().lower().replace(" ", "-").replace("pescetarian", "pescatarian")


def _diet_attribute_key(diet: str) -> str:
    return slots.attribute_key(f"{diet} food")


def _cuisine_conflicts(place: Place, ruled_out: FactValue, why: str) -> Iterator[PlaceReason]:
    for cuisine in place.cuisines:
        if cuisine in _cuisines_with(ruled_out.value):
            yield PlaceReason(f"Its cuisine is {cuisine}, {why}.", [place.known[CUISINE_KEY], ruled_out])


@cache
def _cuisines_with(food: str) -> frozenset[str]:
    def is_named(name: str) -> bool:
        return content_terms(name) <= content_terms(food)

    foods = {name for name in load_category_config()["built_on"] if is_named(name)}
    foods.update(
        other for name, others in load_category_config()["leaves_out"].items() if is_named(name) for other in others
    )
    return frozenset(
        [food.lower(), *(cuisine for name in foods for cuisine in load_category_config()["built_on"][name])]
    )


@cache
def _cached_keywords(words: str) -> frozenset[str]:
    return frozenset(content_terms(words))
