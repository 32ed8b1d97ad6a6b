"""Load the traveller's preferences from their facts, and score how well a place suits them."""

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
from stilltrue.travel.places import CLOSURE_KEY, CUISINE_KEY, HOURS_KEY, WHEELCHAIR_KEY, FactValue, Place

_MAX_FACTS = 200
# A place that is at least this famous is taken to be busy in the middle of the day.
_MIN_CROWDED_FAME_SCORE = 6.0
_YES = ("yes", "only")


class PlaceReason(NamedTuple):
    """A reason for or against a place, with the facts behind it."""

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
        if self.pace and _mentions(self.pace, "slow relaxed leisurely easy"):
            return "slow"
        return "fast" if self.pace and _mentions(self.pace, "fast packed brisk busy") else "moderate"

    @cached_property
    def crowd_aversion_fact(self) -> FactValue | None:
        if self.crowds:
            return self.crowds if _mentions(self.crowds, "low none dislikes hates avoids") else None
        return next((fact for fact in self.dislikes if _mentions(fact, "crowds crowded")), None)

    @cached_property
    def step_free_access_fact(self) -> FactValue | None:
        return next((fact for fact in self.mobility if _mentions(fact, "wheelchair stairs steps")), None)

    @property
    def applied_preferences(self) -> list[FactValue]:
        config = places.load_category_config()
        words = [category.get("about", "") for category in config["sights"].values()]
        words += [cuisine for cuisines in config["built_on"].values() for cuisine in cuisines]
        tastes = [fact for fact in (*self.likes, *self.dislikes) if _mentions(fact, " ".join(words))]
        needs = [*self.diets, *self.allergies, *self.avoids, *self.mobility]
        crowds = self.crowds or self.crowd_aversion_fact
        return list(dict.fromkeys(filter(None, [*needs, self.pace, crowds, *tastes, *self.passports])))

    def crowd_aversion_at(self, place: Place) -> FactValue | None:
        """Return the fact that the traveller avoids crowds, if the place is famous enough to draw them."""
        return self.crowd_aversion_fact if place.fame_score >= _MIN_CROWDED_FAME_SCORE else None

    def exclusion_reason(self, place: Place) -> PlaceReason | None:
        """Return what rules the place out. Stale facts count too, to be on the safe side."""
        facts = place.facts
        if (closure := facts.get(CLOSURE_KEY)) and closure.value.lower() not in ("no", "none", "open", "reopened"):
            return PlaceReason(f"It is marked as closed: {closure.value}.", [closure])
        if self.step_free_access_fact and place.attribute_value(WHEELCHAIR_KEY).lower() == "no":
            return PlaceReason("It has no wheelchair access.", [facts[WHEELCHAIR_KEY], self.step_free_access_fact])
        return next(self._food_exclusions(place), None) if place.category_group == "food" else None

    def dislike_reason(self, place: Place) -> PlaceReason | None:
        """Return a dislike that leaves the place out unless asked for. "I dislike modern art" spares other museums."""
        terms = content_terms(" ".join([place.category, *place.cuisines]))
        for fact in self.dislikes:
            if (disliked := content_terms(fact.value)) and disliked <= terms:
                return PlaceReason(f"You dislike {fact.value}.", [fact])
        return None

    def positive_reasons(self, place: Place) -> list[PlaceReason]:
        """Return the reasons in a place's favour. Stale facts do not count."""
        reasons, facts = [], place.fresh_facts
        access = facts.get(WHEELCHAIR_KEY)
        if self.step_free_access_fact and access and access.value.lower() in ("yes", "designated"):
            reasons.append(PlaceReason("It has wheelchair access.", [access, self.step_free_access_fact], 2))
        key, keywords = places.CATEGORY_KEY, place.category_config.get("about", "")
        if place.category_group == "food":
            key, keywords = CUISINE_KEY, " ".join(place.cuisines)
            for diet in self.diets:
                if (tag := self.matching_diet_tag(place, diet)) and not tag.is_stale:
                    reasons.append(PlaceReason(f"It serves {diet.value} food.", [tag, diet], 4))
        if key in facts and (liked := next((fact for fact in self.likes if _mentions(fact, keywords)), None)):
            reasons.append(PlaceReason(f"You like {liked.value}.", [facts[key], liked], 1.5))
        return reasons

    def matching_diet_tag(self, place: Place, diet: FactValue) -> FactValue | None:
        """Return the fact that the place serves this diet, if there is one."""
        tags = (place.facts.get(_diet_attribute_key(name)) for name in _suitable_diets(diet))
        return next((tag for tag in tags if tag and tag.value.lower() in _YES), None)

    def sight_score(self, place: Place) -> float:
        is_maintained = 1.0 * (HOURS_KEY in place.facts) + 0.3 * (places.WEB_PAGE_KEY in place.facts)
        crowded = 1.0 if self.crowd_aversion_at(place) else 0.0
        liked = sum(reason.weight for reason in self.positive_reasons(place))
        return float(place.category_config["worth"] + place.fame_score + is_maintained + liked - crowded)

    def meal_score(self, place: Place, role: StopRole) -> float | None:
        """Return `None` if the place does not suit that meal."""
        config, facts = places.load_category_config(), place.facts
        base_score = config["food"].get(place.category, {}).get(role)
        is_snack = bool(place.cuisines) and all(cuisine in config["others"]["snacks"] for cuisine in place.cuisines)
        may_close_early = place.category == "cafe" and role == "dinner" and HOURS_KEY not in facts
        if base_score is None or may_close_early or (is_snack and role != "break"):
            return None
        points = 1.0 * (HOURS_KEY in facts) - 3.5 * (places.CHAIN_BRAND_KEY in facts) + 0.3 * (CUISINE_KEY in facts)
        points += 0.5 * place.name[0].isascii()  # The traveller can read its name.
        liked = sum(reason.weight for reason in self.positive_reasons(place))
        return float(base_score + points + min(place.fame_score, 3) / 3 + liked)

    def _food_exclusions(self, place: Place) -> Iterator[PlaceReason]:
        for diet in self.diets:
            if not self.matching_diet_tag(place, diet):
                names = _suitable_diets(diet)[:1]
                if _normalize_diet(diet) == "vegan":
                    names.append("vegetarian")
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

    diets = [*values("diet"), *values("dietary rule")]
    return TravellerProfile(
        diets=[diet for diet in diets if _normalize_diet(diet) in places.load_category_config()["diets"]],
        allergies=values("allergy"),
        avoids=values("avoids"),
        mobility=values("mobility"),
        likes=[*values(slots.LIKE_DISLIKE_ATTRIBUTE, "likes"), *values("interest"), *values("interests")],
        dislikes=values(slots.LIKE_DISLIKE_ATTRIBUTE, "dislikes"),
        passports=values("passport"),
        pace=next(iter(values("travel pace")), None),
        crowds=next(iter(values("crowd tolerance")), None),
    )


def _mentions(fact: FactValue, words: str) -> bool:
    return bool(content_terms(fact.value) & _cached_keywords(words))


def _normalize_diet(diet: FactValue) -> str:
    return diet.value.strip().lower().replace(" ", "-").replace("pescetarian", "pescatarian")


def _suitable_diets(diet: FactValue) -> list[str]:
    return list(places.load_category_config()["diets"].get(_normalize_diet(diet), ()))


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

    config = places.load_category_config()
    foods = {name for name in config["built_on"] if is_named(name)}
    foods.update(other for name, others in config["leaves_out"].items() if is_named(name) for other in others)
    return frozenset([food.lower(), *(cuisine for name in foods for cuisine in config["built_on"][name])])


@cache
def _cached_keywords(words: str) -> frozenset[str]:
    return frozenset(content_terms(words))
