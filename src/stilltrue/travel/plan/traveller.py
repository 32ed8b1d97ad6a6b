"""What is known of the traveller, and how well a place suits them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from stilltrue.facts import slots
from stilltrue.facts.reader import FactReader
from stilltrue.observations import USER
from stilltrue.results.trips import Role
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import telling
from stilltrue.travel import places
from stilltrue.travel.places import CHAIN, CLOSURE, CUISINE, HOURS, WEB_PAGE, WHEELCHAIR, Known, Place, sorts

_MOST = 200
# A place that is at least this famous is taken to be busy in the middle of the day.
BUSY_FAME = 6.0
_YES = ("yes", "only")


class Ground(NamedTuple):
    """Something that speaks for or against a place, and the facts that it rests on."""

    text: str
    facts: list[Known]
    weight: float = 0


@dataclass(frozen=True)
class Traveller:
    diets: list[Known] = field(default_factory=list)
    allergies: list[Known] = field(default_factory=list)
    avoids: list[Known] = field(default_factory=list)
    mobility: list[Known] = field(default_factory=list)
    likes: list[Known] = field(default_factory=list)
    dislikes: list[Known] = field(default_factory=list)
    passports: list[Known] = field(default_factory=list)
    pace: Known | None = None
    crowds: Known | None = None

    @property
    def tempo(self) -> str:
        said = telling(self.pace.value) if self.pace else set()
        is_slow, is_fast = (
            said & telling(words) for words in ("slow relaxed leisurely easy", "fast packed brisk busy")
        )
        return "slow" if is_slow else "fast" if is_fast else "moderate"

    @cached_property
    def shuns_crowds(self) -> Known | None:
        if self.crowds:
            return self.crowds if telling(self.crowds.value) & telling("low none dislikes hates avoids") else None
        return next((one for one in self.dislikes if telling(one.value) & telling("crowds crowded")), None)

    @cached_property
    def needs_level_access(self) -> Known | None:
        return next((one for one in self.mobility if telling(one.value) & telling("wheelchair stairs steps")), None)

    @property
    def honoured(self) -> list[Known]:
        words = [sort.get("about", "") for sort in sorts()["sights"].values()]
        words += [cuisine for listed in sorts()["built_on"].values() for cuisine in listed]
        tastes = [one for one in (*self.likes, *self.dislikes) if telling(one.value) & telling(" ".join(words))]
        every = [
            *self.diets,
            *self.allergies,
            *self.avoids,
            *self.mobility,
            self.pace,
            self.crowds or self.shuns_crowds,
        ]
        return list(dict.fromkeys(filter(None, [*every, *tastes, *self.passports])))

    def objection(self, place: Place) -> Ground | None:
        """What rules it out. A stale fact still does, since that is the safe side."""
        known = place.known
        if CLOSURE in known and place.value(CLOSURE).lower() not in ("no", "none", "open", "reopened"):
            return Ground(f"It is marked as closed: {place.value(CLOSURE)}.", [known[CLOSURE]])
        if self.needs_level_access and place.value(WHEELCHAIR).lower() == "no":
            return Ground("It has no wheelchair access.", [known[WHEELCHAIR], self.needs_level_access])
        return next(self._food_objections(place), None) if place.group == "food" else None

    def dislike(self, place: Place) -> Ground | None:
        """It is left out, unless it is asked for. "I dislike modern art" does not rule out every museum."""
        named = telling(" ".join([place.category, *place.cuisines]))
        found = next((one for one in self.dislikes if telling(one.value) and telling(one.value) <= named), None)
        return found and Ground(f"You dislike {found.value}.", [found])

    def appeal(self, place: Place) -> list[Ground]:
        """Only facts that hold count in a place's favour."""
        found, known = [], place.fresh
        access = known.get(WHEELCHAIR)
        if self.needs_level_access and access and access.value.lower() in ("yes", "designated"):
            found.append(Ground("It has wheelchair access.", [access, self.needs_level_access], 2))
        for diet in self.diets if place.group == "food" else ():
            if tag := self.fit(place, diet):
                found += [] if tag.is_stale else [Ground(f"It serves {diet.value} food.", [tag, diet], 4)]
        by, about = (
            (CUISINE, " ".join(place.cuisines))
            if place.group == "food"
            else (places.CATEGORY, place.sort.get("about", ""))
        )
        if by in known and (liked := next((one for one in self.likes if telling(one.value) & _telling(about)), None)):
            found.append(Ground(f"You like {liked.value}.", [known[by], liked], 1.5))
        return found

    def fit(self, place: Place, diet: Known) -> Known | None:
        """The tag which says that the place serves this diet."""
        tags = (place.known.get(_tag(name)) for name in sorts()["diets"].get(_diet(diet), ()))
        return next((tag for tag in tags if tag and tag.value.lower() in _YES), None)

    def worth(self, place: Place) -> float:
        is_kept_up = 1.0 * (HOURS in place.known) + 0.3 * (WEB_PAGE in place.known)
        shunned = 1.0 * bool(self.shuns_crowds and place.fame >= BUSY_FAME)
        liked = sum(ground.weight for ground in self.appeal(place))
        return float(place.sort["worth"] + place.fame + is_kept_up + liked - shunned)

    def relish(self, place: Place, role: Role) -> float | None:
        """`None` if it is no place for that meal."""
        suits = sorts()["food"].get(place.category, {}).get(role)
        is_snack = bool(place.cuisines) and all(one in sorts()["others"]["snacks"] for one in place.cuisines)
        is_early = place.category == "cafe" and role == "dinner" and HOURS not in place.known
        if suits is None or is_early or (is_snack and role != "break"):
            return None
        points = 1.0 * (HOURS in place.known) - 3.5 * (CHAIN in place.known) + 0.3 * (CUISINE in place.known)
        points += 0.5 * place.name[0].isascii()  # The traveller can read its name.
        return float(suits + points + min(place.fame, 3) / 3 + sum(ground.weight for ground in self.appeal(place)))

    def _food_objections(self, place: Place) -> Iterator[Ground]:
        for diet in self.diets:
            if not self.fit(place, diet):
                names = [*sorts()["diets"].get(_diet(diet), ())[:1], *["vegetarian"] * (_diet(diet) == "vegan")]
                for tag in filter(None, (place.known.get(_tag(name)) for name in names)):
                    if tag.value.lower() == "no":
                        yield Ground(f"It serves no {diet.value} food.", [tag, diet])
                yield from _built_on(place, diet, f"and nothing says that it serves {diet.value} food")
        for food in self.allergies:
            yield from _built_on(place, food, f"and you are allergic to {food.value}")
        for food in self.avoids:
            yield from _built_on(place, food, f"and you avoid {food.value}")


def of(fact_reader: FactReader) -> Traveller:
    def known(attribute: str, key: str | None = None) -> list[Known]:
        held = facts.holding(fact_reader.tx, USER, slots.attribute_key(attribute), fact_reader.at, _MOST)
        held = [fact for fact in held if key in (None, fact.value) and not fact_reader.is_stale(fact)]
        said = observations.wordings(fact_reader.tx, [fact.wording for fact in held])
        # Of two values that contest each other, the user's own comes first.
        held.sort(key=lambda fact: (not fact.own, fact.start))
        return [Known(fact.number, said[fact.wording][2], False, fact.confirmed) for fact in held]

    return Traveller(
        [one for one in (*known("diet"), *known("dietary rule")) if _diet(one) in sorts()["diets"]],
        *(known("allergy"), known("avoids"), known("mobility")),
        [*known(slots.TASTE, "likes"), *known("interest"), *known("interests")],
        *(known(slots.TASTE, "dislikes"), known("passport")),
        *(next(iter(known(name)), None) for name in ("travel pace", "crowd tolerance")),
    )


def _diet(known: Known) -> str:
    return known.value.strip().lower().replace(" ", "-").replace("pescetarian", "pescatarian")


def _tag(diet: str) -> str:
    return slots.attribute_key(f"{diet} food")


def _built_on(place: Place, ruled_out: Known, why: str) -> Iterator[Ground]:
    for cuisine in place.cuisines:
        if cuisine in _cuisines_with(ruled_out.value):
            yield Ground(f"Its cuisine is {cuisine}, {why}.", [place.known[CUISINE], ruled_out])


@cache
def _cuisines_with(food: str) -> frozenset[str]:
    def is_named(name: str) -> bool:
        return telling(name) <= telling(food)

    foods = {name for name in sorts()["built_on"] if is_named(name)}
    foods.update(other for name, others in sorts()["leaves_out"].items() if is_named(name) for other in others)
    return frozenset([food.lower(), *(cuisine for name in foods for cuisine in sorts()["built_on"][name])])


@cache
def _telling(words: str) -> frozenset[str]:
    return frozenset(telling(words))
