"""A town, a region and a country share one slot, and hold together where one can lie in the other."""

import re

from stilltrue.facts import vocabulary
from stilltrue.facts.vocabulary import HOMES, name_key
from stilltrue.observations import Observation

_MOVE = re.compile(r"\b(?:moved|relocated|emigrated|settled|left)\b", re.IGNORECASE)


def key_of(attribute: str, value: str) -> str:
    """Its level and its name. "Lisbon, Portugal" is Lisbon, but "Paris, Texas" is not Paris."""
    name, _, rest = value.partition(",")
    place, around = vocabulary.place_named(name), vocabulary.place_named(rest) if rest.strip() else None
    if place and (not rest.strip() or (around and around.key in place.within)):
        return f"{HOMES.index(place.attribute)} {place.key}"
    parts = [name_key(name), *([around.key if around else name_key(rest)] if rest.strip() else [])]
    return f"{HOMES.index(attribute) if attribute in HOMES else 0} {','.join(parts)}"


def hold_together(old: str, new: str, said: Observation) -> bool:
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
