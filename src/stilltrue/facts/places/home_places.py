"""A town, a region and a country share one slot, and hold together where one can lie in the other."""

import re
from typing import Literal

from stilltrue.facts import vocabulary
from stilltrue.facts.places import towns
from stilltrue.facts.places.towns import Town
from stilltrue.facts.vocabulary import HOME_ATTRIBUTES, KnownPlace, place_key
from stilltrue.observations import Observation

PlaceRelation = Literal["within", "near", "apart", "unknown"]
"""Of two places. One that is `near` a much larger one may be a district of it."""

_WELL_KNOWN, _LARGEST_DISTRICT = 50_000, 100_000
_MOVE = re.compile(r"\b(?:moved|relocated|emigrated|settled|left)\b", re.IGNORECASE)


def home_value_key(attribute: str, value: str) -> str:
    """Its level and its name. "Lisbon, Portugal" is Lisbon, but "Paris, Texas" is not Paris."""
    name, _, rest = value.partition(",")
    place, region = vocabulary.find_place(name), vocabulary.find_place(rest) if rest.strip() else None
    if place and (not rest.strip() or (region and region.key in place.within)):
        return f"{HOME_ATTRIBUTES.index(place.attribute)} {place.key}"
    parts = [place_key(name), *([region.key if region else place_key(rest)] if rest.strip() else [])]
    return f"{HOME_ATTRIBUTES.index(attribute) if attribute in HOME_ATTRIBUTES else 0} {','.join(parts)}"


def are_compatible_homes(old: str, new: str, observation: Observation) -> bool:
    """For a value whose slot was given. It decides what stored observations come to, so it must not change."""
    (old_level, old_name), (new_level, new_name) = old.split(" ", 1), new.split(" ", 1)
    if old_level == new_level:  # "Springfield", and "Springfield, Ohio"
        short, long = sorted((old_name, new_name), key=len)
        return short == long.partition(",")[0] and not vocabulary.find_place(short)
    narrow, wide = (old_name, new_name) if old_level < new_level else (new_name, old_name)
    place = vocabulary.find_place(narrow.rpartition(",")[2])
    if place and vocabulary.find_place(wide):
        return wide in place.within
    # Who moves to a country has left their town. Who moves to an unknown town may be in the same country.
    return not (old_level < new_level and _MOVE.search(observation.sentence))


def home_attribute_for(value: str) -> str:
    place, found = vocabulary.find_place(value), _likeliest_towns(value)
    return place.attribute if place else HOME_ATTRIBUTES[2] if found and not found[0].population else HOME_ATTRIBUTES[0]


def is_well_known(name: str) -> bool:
    """A smaller town's name is as often that of a firm or a product."""
    return bool(vocabulary.find_place(name)) or any(
        not 0 < town.population < _WELL_KNOWN for town in _likeliest_towns(name)
    )


def compare_places(one: str, other: str) -> PlaceRelation:
    parts = [[place_key(part) for part in value.split(",")] for value in (one, other)]
    if parts[0][0] in parts[1][1:] or parts[1][0] in parts[0][1:]:  # "Alfama, Lisbon"
        return "within"
    if parts[0][0] == parts[1][0]:
        return "apart" if min(map(len, parts)) > 1 and parts[0] != parts[1] else "within"
    first, second = _parse_qualified_place(one), _parse_qualified_place(other)
    if first and second:
        return "within" if first.key in second.within or second.key in first.within else "apart"
    is_unclear = ("," in one and not first) or ("," in other and not second)
    if any(place and place.attribute in HOME_ATTRIBUTES[1 : 2 + is_unclear] for place in (first, second)):
        return "unknown"
    sides = _likeliest_towns(one), _likeliest_towns(other)
    if not all(sides):
        return "unknown"
    for wide, narrow, name in ((*sides, other), (*sides[::-1], one)):
        if not wide[0].population:
            return "within" if wide[0].country in {town.country for town in narrow} else "apart"
        if any(_is_part_of(town, city) for town in towns.find_by_name(name.partition(",")[0]) for city in wide):
            return "near"
    # The table may lack a city's district, and have a small town of that name elsewhere.
    size = sides[1][0].population
    may_be_a_district = size < _LARGEST_DISTRICT and 2.5 * size < sides[0][0].population and not second
    return "unknown" if may_be_a_district else "apart"


def _parse_qualified_place(value: str) -> KnownPlace | None:
    """ "Paris, Texas" lies in Texas, whatever is known of Paris."""
    name, _, rest = value.partition(",")
    place, region = vocabulary.find_place(name), vocabulary.find_place(rest) if rest.strip() else None
    if not rest.strip() or (place and region and region.key in place.within):
        return place
    return KnownPlace(HOME_ATTRIBUTES[0], place_key(value), region.within | {place_key(value)}) if region else None


def _likeliest_towns(value: str) -> list[Town]:
    """The places that the name is likely to mean."""
    place = vocabulary.find_place(value)
    found = towns.find_by_name(value.partition(",")[0]) or (towns.find_by_name(place.key) if place else [])
    return (
        [town for town in found if town.population >= found[0].population / 12]
        if found and found[0].population
        else found[:1]
    )


def _is_part_of(town: Town, city: Town) -> bool:
    """A city of 100,000 reaches about 4 km from its centre, and one of ten million about 30."""
    reach = 4.5 * (city.population / 100_000) ** 0.42
    return 0 < 2.5 * town.population < city.population and town.distance_km(city) < reach
