"""A place, as the facts about it stand."""

import difflib
import math
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple, get_args

from stilltrue.errors import UsageError
from stilltrue.facts import slots
from stilltrue.facts.reader import FactReader
from stilltrue.observations import OSM_PLACE_ID_PATTERN, ValuePeriod, subject_display_name
from stilltrue.results.trips import NamedLocation, PinGroup
from stilltrue.store.facts import facts, feed_fetches, observations
from stilltrue.store.travel.trips import StoredDestination
from stilltrue.text.terms import fold_text, split_words, stem
from stilltrue.travel.plan.opening_hours import is_valid_hours
from stilltrue.travel.sources.osm import LatLon

# These are the keys of the attributes.
CATEGORY_KEY, COORDINATES_KEY, HOURS_KEY, CLOSURE_KEY, FEE_KEY = (
    "category",
    "coordinates",
    "openinghours",
    "closure",
    "price",
)
LOCAL_NAME_KEY, WHEELCHAIR_KEY, CUISINE_KEY, CHAIN_BRAND_KEY = "localname", "wheelchairaccess", "cuisine", "chain"
WIKIPEDIA_KEY, WIKIDATA_KEY, HERITAGE_KEY, ATTRACTION_KEY, NAME_LANGUAGES_KEY = (
    "wikipedia",
    "wikidata",
    "heritage",
    "attraction",
    "namedin",
)
WEB_PAGE_KEY, CLOSURE_NOTE_KEY = "webpage", "(remark)"

KM_PER_DEGREE = 111.2
_MAX_NOTES = 100


class FactValue(NamedTuple):
    """A fact that has not ended."""

    number: int
    value: str
    is_stale: bool = False
    confirmed: int = 0


@dataclass(frozen=True, eq=False)
class Place:
    id: str
    name: str
    point: LatLon
    facts: dict[str, FactValue]

    def attribute_value(self, attribute: str) -> str:
        return fact.value if (fact := self.facts.get(attribute)) else ""

    @cached_property
    def fresh_facts(self) -> dict[str, FactValue]:
        return {attribute: fact for attribute, fact in self.facts.items() if not fact.is_stale}

    @property
    def named_location(self) -> NamedLocation:
        return NamedLocation(self.name, self.id, *self.point)

    @cached_property
    def category(self) -> str:
        return self.attribute_value(CATEGORY_KEY) or "place"

    @cached_property
    def category_group(self) -> PinGroup:
        members = {
            "sight": load_category_config()["sights"],
            "food": load_category_config()["food"],
            **load_category_config()["others"],
        }
        found: list[PinGroup] = [name for name in get_args(PinGroup) if self.category in members.get(name, ())]
        return found[0] if found else "sight" if ATTRACTION_KEY in self.facts else "other"

    @cached_property
    def category_config(self) -> dict[str, Any]:
        return dict(
            load_category_config()["sights"].get(self.category)
            or load_category_config()["sights"]["historic site"] | {"about": ""}
        )

    @cached_property
    def fame_score(self) -> float:
        """From about 1 for a name in English, to 10 for what people cross the world to see."""
        languages = len(self.attribute_value(NAME_LANGUAGES_KEY).split(",")) if NAME_LANGUAGES_KEY in self.facts else 0
        return (
            (2.0 if WIKIPEDIA_KEY in self.facts else 1.0 if WIKIDATA_KEY in self.facts else 0.0)
            + {"World Heritage": 4.0, "": 0.0}.get(self.attribute_value(HERITAGE_KEY), 1.5)
            + 1.0 * (ATTRACTION_KEY in self.facts)
            + min(1.5 * math.log2(max(languages, 1)), 5.0)
        )

    @cached_property
    def dedup_keys(self) -> list[str]:
        """The map often has one thing twice, as a point and as an outline. Two branches of a café are no better."""
        return [self.id, fold_text(self.name), *filter(None, [self.attribute_value(WIKIPEDIA_KEY)])]

    @property
    def cuisines(self) -> list[str]:
        return [name.strip().lower() for name in self.attribute_value(CUISINE_KEY).split(",") if name.strip()]


@cache
def load_category_config() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("categories.toml").read_text(encoding="utf-8"))


def km_between(start: LatLon, end: LatLon) -> float:
    """In a straight line. It is near enough within a region."""
    east = ((start[1] - end[1] + 180) % 360 - 180) * math.cos(math.radians((start[0] + end[0]) / 2))
    return KM_PER_DEGREE * math.hypot(start[0] - end[0], east)


def parse_coordinates(text: str) -> LatLon | None:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        return None
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 else None


def load_for_destination(reader: FactReader, destination: StoredDestination) -> dict[str, Place]:
    return load_by_ids(reader, feed_fetches.current_item_keys(reader.tx, destination.feed_ids))


def load_by_ids(reader: FactReader, ids: Iterable[str]) -> dict[str, Place]:
    """One whose position has been retracted is left out."""
    # A reply's own clock may be a little ahead of ours.
    periods = [fact for fact in facts.list_facts(reader.tx, sorted(ids), 2**62, False) if fact.slot.attribute]
    return _apply_reported_hours(reader, build_from_facts(reader, periods))


def build_from_facts(reader: FactReader, periods: list[ValuePeriod]) -> dict[str, Place]:
    wordings = observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods])
    by_place: dict[str, dict[str, FactValue]] = {}
    names = {}
    for fact in sorted(periods, key=lambda fact: (fact.start, fact.number)):
        subject, _, value = wordings[fact.wording]
        one = FactValue(fact.number, value, reader.is_stale(fact), fact.confirmed)
        by_place.setdefault(fact.slot.subject, {})[fact.slot.attribute] = one
        if fact.slot.attribute == COORDINATES_KEY:
            names[fact.slot.subject] = subject_display_name(subject)
    points = {key: parse_coordinates(by_place[key][COORDINATES_KEY].value) for key in sorted(names)}
    return {key: Place(key, names[key], point, by_place[key]) for key, point in points.items() if point}


def _apply_reported_hours(reader: FactReader, found: dict[str, Place]) -> dict[str, Place]:
    """What the user or a watched page said under a place's name.

    A closure, or hours that can be read, count if they are the newer. Other hours, and a note that speaks of closing,
    are a remark.
    """
    tx = reader.tx
    stated = [
        fact
        for fact in facts.open_of_kinds(tx, ("hours", "closure"))
        if fact.slot.attribute in (HOURS_KEY, CLOSURE_KEY)
    ]
    noted = (number for word in ("closed", "shut") for number in facts.search_by_terms(tx, [stem(word)], _MAX_NOTES))
    remarks = [fact for fact in facts.by_numbers(tx, noted).values() if fact not in stated]
    periods = sorted(filter(reader.is_valid, [*stated, *remarks]), key=lambda fact: fact.start)
    if not periods:
        return found
    wordings = observations.by_numbers(tx, [fact.wording for fact in periods])
    notes = {fact: f" {' '.join(split_words(wordings[fact.wording].sentence))} " for fact in periods if fact in remarks}
    by_name: dict[str, list[ValuePeriod]] = {}
    for fact in (one for one in periods if one not in notes):
        by_name.setdefault(fact.slot.subject, []).append(fact)
    for place in found.values():
        for name in filter(None, (place.name, place.attribute_value(LOCAL_NAME_KEY))):
            spelt = f" {' '.join(split_words(name))} " if notes else ""
            for fact in (*by_name.get(slots.subject_key(name), ()), *(one for one in notes if spelt in notes[one])):
                one, attribute = wordings[fact.wording], fact.slot.attribute
                is_read = attribute == CLOSURE_KEY or (attribute == HOURS_KEY and is_valid_hours(one.value or ""))
                attribute, value = (
                    (attribute, one.value or one.sentence) if is_read else (CLOSURE_NOTE_KEY, one.sentence)
                )
                old = place.facts.get(attribute)
                if old is None or fact.confirmed >= reader.get_value_period(old.number).start:
                    place.facts[attribute] = FactValue(fact.number, value, reader.is_stale(fact), fact.confirmed)
    return found


def search_by_name(places: Collection[Place], name: str, preferred: Collection[str] = ()) -> list[Place]:
    """By id, by the whole name, or by some of its words. Of several, one that is `preferred` or far more famous."""
    wanted = split_words(name)
    wanted = wanted[1:] if wanted[:1] == ["the"] and wanted[1:] else wanted
    if given := OSM_PLACE_ID_PATTERN.search(name.strip().lower().rpartition("openstreetmap.org/")[2]):
        return [place for place in places if place.id == given[1]]
    names = {place: [split_words(place.name), split_words(place.attribute_value(LOCAL_NAME_KEY))] for place in places}
    whole = "".join(wanted)
    found = [place for place in places if any("".join(one).removeprefix("the") == whole for one in names[place])]
    found = found or [
        place for place in places if any(_contains_name(one, whole) or set(wanted) <= set(one) for one in names[place])
    ]
    found = [place for place in found if place.id in preferred] or found
    found.sort(key=lambda place: -place.fame_score)
    return [] if not wanted else found[:1] if found[1:] and found[0].fame_score >= found[1].fame_score + 2 else found


def _contains_name(name: list[str], joined: str) -> bool:
    """ "Todaiji" is in "Tōdai-ji Temple"."""
    return any("".join(name[start : start + length]) == joined for start in range(len(name)) for length in (1, 2, 3))


def resolve_name(places: Collection[Place], name: str, preferred: Collection[str] = ()) -> Place:
    found = search_by_name(places, name, preferred)
    if len(found) == 1:
        return found[0]
    if found:
        listed = "; ".join(f"{place.name} ({place.category}, {place.id})" for place in found[:8])
        more = f"; and {len(found) - 8} more" if found[8:] else ""
        raise UsageError(f"{name[:80]!r} could be: {listed}{more}. Give one's id, such as {found[0].id}.")
    close = difflib.get_close_matches(name[:80], {place.name for place in places}, n=3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "Give its name on the map, or its id, such as way/123."
    raise UsageError(f"No place here is called {name[:80]!r}. {hint}")
