"""A town, a region and a country share one slot, and hold together where one can lie in the other."""

import re
from typing import Literal

from stilltrue.facts import vocabulary
from stilltrue.facts.places import towns
from stilltrue.facts.places.towns import Town
from stilltrue.facts.vocabulary import HOMES, Place, place_key
from stilltrue.observations import Observation

Relation = Literal["within", "near", "apart", "unknown"]
"""Of two places. One that is `near` a much larger one may be a district of it."""

_WELL_KNOWN, _LARGEST_DISTRICT = 50_000, 100_000
_MOVE = re.compile(r"\b(?:moved|relocated|emigrated|settled|left)\b", re.IGNORECASE)


def key_of(attribute: str, value: str) -> str:
    """Its level and its name. "Lisbon, Portugal" is Lisbon, but "Paris, Texas" is not Paris."""
    name, _, rest = value.partition(",")
    place, around = vocabulary.place_named(name), vocabulary.place_named(rest) if rest.strip() else None
    if place and (not rest.strip() or (around and around.key in place.within)):
        return f"{HOMES.index(place.attribute)} {place.key}"
    parts = [place_key(name), *([around.key if around else place_key(rest)] if rest.strip() else [])]
    return f"{HOMES.index(attribute) if attribute in HOMES else 0} {','.join(parts)}"


def hold_together(old: str, new: str, said: Observation) -> bool:
    """For a value whose slot was given. It decides what stored observations come to, so it must not change."""
    (old_level, old_name), (new_level, new_name) = old.split(" ", 1), new.split(" ", 1)
    if old_level == new_level:  # "Springfield", and "Springfield, Ohio"
        short, long = sorted((old_name, new_name), key=len)
        return short == long.partition(",")[0] and not vocabulary.place_named(short)
    narrow, wide = (old_name, new_name) if old_level < new_level else (new_name, old_name)
    place = vocabulary.place_named(narrow.rpartition(",")[2])
    if place and vocabulary.place_named(wide):
        return wide in place.within
    # Who moves to a country has left their town. Who moves to an unknown town may be in the same country.
    return not (old_level < new_level and _MOVE.search(said.sentence))


def attribute_for(value: str) -> str:
    place, found = vocabulary.place_named(value), _prominent(value)
    return place.attribute if place else HOMES[2] if found and not found[0].population else HOMES[0]


def is_well_known(name: str) -> bool:
    """A smaller town's name is as often that of a firm or a product."""
    return bool(vocabulary.place_named(name)) or any(not 0 < one.population < _WELL_KNOWN for one in _prominent(name))


def relation(one: str, other: str) -> Relation:
    parts = [[place_key(part) for part in value.split(",")] for value in (one, other)]
    if parts[0][0] in parts[1][1:] or parts[1][0] in parts[0][1:]:  # "Alfama, Lisbon"
        return "within"
    if parts[0][0] == parts[1][0]:
        return "apart" if min(map(len, parts)) > 1 and parts[0] != parts[1] else "within"
    first, second = _qualified(one), _qualified(other)
    if first and second:
        return "within" if first.key in second.within or second.key in first.within else "apart"
    is_unclear = ("," in one and not first) or ("," in other and not second)
    if any(place and place.attribute in HOMES[1 : 2 + is_unclear] for place in (first, second)):
        return "unknown"
    sides = _prominent(one), _prominent(other)
    if not all(sides):
        return "unknown"
    for wide, narrow, name in ((*sides, other), (*sides[::-1], one)):
        if not wide[0].population:
            return "within" if wide[0].country in {town.country for town in narrow} else "apart"
        if any(_is_part_of(town, city) for town in towns.named(name.partition(",")[0]) for city in wide):
            return "near"
    # The table may lack a city's district, and have a small town of that name elsewhere.
    size = sides[1][0].population
    may_be_a_district = size < _LARGEST_DISTRICT and 2.5 * size < sides[0][0].population and not second
    return "unknown" if may_be_a_district else "apart"


def _qualified(value: str) -> Place | None:
    """ "Paris, Texas" lies in Texas, whatever is known of Paris."""
    name, _, rest = value.partition(",")
    place, around = vocabulary.place_named(name), vocabulary.place_named(rest) if rest.strip() else None
    if not rest.strip() or (place and around and around.key in place.within):
        return place
    return Place(HOMES[0], place_key(value), around.within | {place_key(value)}) if around else None


def _prominent(value: str) -> list[Town]:
    """The places that the name is likely to mean."""
    place = vocabulary.place_named(value)
    found = towns.named(value.partition(",")[0]) or (towns.named(place.key) if place else [])
    return (
        [town for town in found if town.population >= found[0].population / 12]
        if found and found[0].population
        else found[:1]
    )


def _is_part_of(town: Town, city: Town) -> bool:
    """A city of 100,000 reaches about 4 km from its centre, and one of ten million about 30."""
    reach = 4.5 * (city.population / 100_000) ** 0.42
    return 0 < 2.5 * town.population < city.population and town.distance(city) < reach
