"""Compare homes. A town, a region and a country share one slot, and can all hold if they lie inside each other."""

import re
from typing import Literal

from stilltrue.facts import vocabulary
from stilltrue.facts.places import towns
from stilltrue.facts.places.towns import Town
from stilltrue.facts.vocabulary import HOME_ATTRIBUTES, KnownPlace, place_key
from stilltrue.observations import Observation

PlaceRelation = Literal["within", "near", "apart", "unknown"]
"""How two places relate. A place that is `near` a much larger place may be a district of it."""

_WELL_KNOWN, _LARGEST_DISTRICT = 50_000, 100_000
_MOVE = re.compile(r"\b(?:moved|relocated|emigrated|settled|left)\b", re.IGNORECASE)


def home_value_key(attribute: str, value: str) -> str:
    """Return the place's level and name as a key. "Lisbon, Portugal" is Lisbon, but "Paris, Texas" is not Paris."""
    name, _, rest = value.partition(",")
    place, region = vocabulary.find_place(name), vocabulary.find_place(rest) if rest.strip() else None
    if place and (not rest.strip() or (region and region.key in place.within)):
        return f"{HOME_ATTRIBUTES.index(place.attribute)} {place.key}"
    parts = [place_key(name), *([region.key if region else place_key(rest)] if rest.strip() else [])]
    return f"{HOME_ATTRIBUTES.index(attribute) if attribute in HOME_ATTRIBUTES else 0} {','.join(parts)}"


def are_compatible_homes(old: str, new: str, observation: Observation) -> bool:
    """Return whether two explicitly given homes can both hold. Stored facts depend on this, so it must not change."""
    (old_level, old_name), (new_level, new_name) = old.split(" ", 1), new.split(" ", 1)
    if old_level == new_level:  # "Springfield", and "Springfield, Ohio"
        short, long = sorted((old_name, new_name), key=len)
        return short == long.partition(",")[0] and not vocabulary.find_place(short)
    narrow, wide = (old_name, new_name) if old_level < new_level else (new_name, old_name)
    place = vocabulary.find_place(narrow.rpartition(",")[2])
    if place and vocabulary.find_place(wide):
        return wide in place.within
    # Moving to a country means leaving one's town. An unknown new town may be in the same country as before.
    return not (old_level < new_level and _MOVE.search(observation.sentence))


def home_attribute_for(value: str) -> str:
    place, found = vocabulary.find_place(value), _likeliest_towns(value)
    return place.attribute if place else HOME_ATTRIBUTES[2] if found and not found[0].population else HOME_ATTRIBUTES[0]


def is_well_known(name: str) -> bool:
    """Return whether this is a country or a large town. A small town's name is as often a firm's or a product's."""
    large = (not 0 < town.population < _WELL_KNOWN for town in _likeliest_towns(name))
    return bool(vocabulary.find_place(name)) or any(large)


def compare_places(old: str, new: str) -> PlaceRelation:
    """Compare by the names' own parts, then by the vocabulary's places, then by the table of towns."""
    old_parts, new_parts = ([place_key(part) for part in value.split(",")] for value in (old, new))
    if old_parts[0] in new_parts[1:] or new_parts[0] in old_parts[1:]:  # "Alfama, Lisbon"
        return "within"
    if old_parts[0] == new_parts[0]:
        return "apart" if min(len(old_parts), len(new_parts)) > 1 and old_parts != new_parts else "within"
    first, second = _parse_qualified_place(old), _parse_qualified_place(new)
    if first and second:
        return "within" if first.key in second.within or second.key in first.within else "apart"
    is_unclear = ("," in old and not first) or ("," in new and not second)
    too_wide = HOME_ATTRIBUTES[1:] if is_unclear else HOME_ATTRIBUTES[1:2]
    if (known := first or second) and known.attribute in too_wide:
        return "unknown"
    return _compare_towns(old, new, is_new_known=second is not None)


def _compare_towns(old: str, new: str, *, is_new_known: bool) -> PlaceRelation:
    old_towns, new_towns = _likeliest_towns(old), _likeliest_towns(new)
    if not (old_towns and new_towns):
        return "unknown"
    for wide, narrow, name in ((old_towns, new_towns, new), (new_towns, old_towns, old)):
        if not wide[0].population:
            return "within" if wide[0].country in {town.country for town in narrow} else "apart"
        if any(_is_part_of(town, city) for town in towns.find_by_name(name.partition(",")[0]) for city in wide):
            return "near"
    # The table may lack a city's district, and have a small town of that name elsewhere.
    size = new_towns[0].population
    may_be_a_district = size < _LARGEST_DISTRICT and 2.5 * size < old_towns[0].population and not is_new_known
    return "unknown" if may_be_a_district else "apart"


def _parse_qualified_place(value: str) -> KnownPlace | None:
    """Look a place up, trusting its qualifier: "Paris, Texas" lies in Texas, whatever is known of Paris."""
    name, _, rest = value.partition(",")
    place, region = vocabulary.find_place(name), vocabulary.find_place(rest) if rest.strip() else None
    if not rest.strip() or (place and region and region.key in place.within):
        return place
    return KnownPlace(HOME_ATTRIBUTES[0], place_key(value), region.within | {place_key(value)}) if region else None


def _likeliest_towns(value: str) -> list[Town]:
    place = vocabulary.find_place(value)
    found = towns.find_by_name(value.partition(",")[0]) or (towns.find_by_name(place.key) if place else [])
    if found and found[0].population:
        return [town for town in found if town.population >= found[0].population / 12]
    return found[:1]


def _is_part_of(town: Town, city: Town) -> bool:
    """A city of 100,000 reaches about 4 km from its centre, and one of ten million about 30."""
    reach = 4.5 * (city.population / 100_000) ** 0.42
    return 0 < 2.5 * town.population < city.population and town.distance_km(city) < reach
