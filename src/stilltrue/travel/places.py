"""Build places from the current facts about them, and find a place by name."""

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

# The attribute keys of a place's facts.
CATEGORY_KEY, COORDINATES_KEY, HOURS_KEY, CLOSURE_KEY = "category", "coordinates", "openinghours", "closure"
LOCAL_NAME_KEY, WHEELCHAIR_KEY, CUISINE_KEY, CHAIN_BRAND_KEY = "localname", "wheelchairaccess", "cuisine", "chain"
WIKIPEDIA_KEY, WIKIDATA_KEY, HERITAGE_KEY, ATTRACTION_KEY = "wikipedia", "wikidata", "heritage", "attraction"
FEE_KEY, NAME_LANGUAGES_KEY, WEB_PAGE_KEY, CLOSURE_NOTE_KEY = "price", "namedin", "webpage", "(remark)"

KM_PER_DEGREE = 111.2
_MAX_NOTES = 100


class FactValue(NamedTuple):
    """The number and value of a fact that has not ended."""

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
    def local_name(self) -> str | None:
        return self.attribute_value(LOCAL_NAME_KEY) or None

    @property
    def named_location(self) -> NamedLocation:
        return NamedLocation(self.name, self.id, *self.point)

    @cached_property
    def category(self) -> str:
        return self.attribute_value(CATEGORY_KEY) or "place"

    @cached_property
    def category_group(self) -> PinGroup:
        config = load_category_config()
        members = {"sight": config["sights"], "food": config["food"], **config["others"]}
        found: list[PinGroup] = [name for name in get_args(PinGroup) if self.category in members.get(name, ())]
        return found[0] if found else "sight" if ATTRACTION_KEY in self.facts else "other"

    @cached_property
    def category_config(self) -> dict[str, Any]:
        sights = load_category_config()["sights"]
        return dict(sights.get(self.category) or sights["historic site"] | {"about": ""})

    @cached_property
    def fame_score(self) -> float:
        """A score from about 1, for a place with an English name, to 10 for a world-famous one."""
        languages = len(self.attribute_value(NAME_LANGUAGES_KEY).split(",")) if NAME_LANGUAGES_KEY in self.facts else 0
        return (
            (2.0 if WIKIPEDIA_KEY in self.facts else 1.0 if WIKIDATA_KEY in self.facts else 0.0)
            + {"World Heritage": 4.0, "": 0.0}.get(self.attribute_value(HERITAGE_KEY), 1.5)
            + 1.0 * (ATTRACTION_KEY in self.facts)
            + min(1.5 * math.log2(max(languages, 1)), 5.0)
        )

    @cached_property
    def dedup_keys(self) -> list[str]:
        """Keys that identify duplicates: one place mapped as both a point and an outline, or two branches of a café."""
        return [self.id, fold_text(self.name), *filter(None, [self.attribute_value(WIKIPEDIA_KEY)])]

    @property
    def cuisines(self) -> list[str]:
        return [name.strip().lower() for name in self.attribute_value(CUISINE_KEY).split(",") if name.strip()]


@cache
def load_category_config() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("categories.toml").read_text(encoding="utf-8"))


def km_between(start: LatLon, end: LatLon) -> float:
    """Return the straight-line distance, by an approximation that is close enough within a region."""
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
    """Load places by id, leaving out any whose position has been retracted."""
    # A reply's own clock may be a little ahead of ours.
    periods = [fact for fact in facts.list_facts(reader.tx, sorted(ids), 2**62, False) if fact.slot.attribute]
    places = build_from_facts(reader, periods)
    _apply_reported_hours(reader, places.values())
    return places


def build_from_facts(reader: FactReader, periods: list[ValuePeriod]) -> dict[str, Place]:
    wordings = observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods])
    by_place: dict[str, dict[str, FactValue]] = {}
    names = {}
    for fact in sorted(periods, key=lambda fact: (fact.start, fact.number)):
        subject, _, value = wordings[fact.wording]
        fact_value = FactValue(fact.number, value, reader.is_stale(fact), fact.confirmed)
        by_place.setdefault(fact.slot.subject, {})[fact.slot.attribute] = fact_value
        if fact.slot.attribute == COORDINATES_KEY:
            names[fact.slot.subject] = subject_display_name(subject)
    points = {key: parse_coordinates(by_place[key][COORDINATES_KEY].value) for key in sorted(names)}
    return {key: Place(key, names[key], point, by_place[key]) for key, point in points.items() if point}


def _apply_reported_hours(reader: FactReader, places: Iterable[Place]) -> None:
    """Add the hours and closures that the user or a watched page reported under a place's name, if they are newer."""
    periods, free_text = _find_reported_hours(reader)
    if not periods:
        return
    wordings = observations.by_numbers(reader.tx, [fact.wording for fact in periods])
    notes: dict[ValuePeriod, str] = {}
    by_subject: dict[str, list[ValuePeriod]] = {}
    for fact in periods:
        if fact in free_text:
            notes[fact] = f" {' '.join(split_words(wordings[fact.wording].sentence))} "
        else:
            by_subject.setdefault(fact.slot.subject, []).append(fact)
    for place in places:
        for name in filter(None, (place.name, place.local_name)):
            padded = f" {' '.join(split_words(name))} " if notes else ""
            mentions = [fact for fact, note in notes.items() if padded in note]
            for fact in (*by_subject.get(slots.subject_key(name), ()), *mentions):
                _apply_report(reader, place, fact, wordings[fact.wording].value, wordings[fact.wording].sentence)


def _find_reported_hours(reader: FactReader) -> tuple[list[ValuePeriod], list[ValuePeriod]]:
    """Return the valid facts about hours or closing, oldest first, and the free-text facts that mention closing."""
    tx = reader.tx
    of_kind = facts.open_of_kinds(tx, ("hours", "closure"))
    stated = [fact for fact in of_kind if fact.slot.attribute in (HOURS_KEY, CLOSURE_KEY)]
    numbers = (number for word in ("closed", "shut") for number in facts.search_by_terms(tx, [stem(word)], _MAX_NOTES))
    free_text = [fact for fact in facts.by_numbers(tx, numbers).values() if fact not in stated]
    return sorted(filter(reader.is_valid, [*stated, *free_text]), key=lambda fact: fact.start), free_text


def _apply_report(reader: FactReader, place: Place, fact: ValuePeriod, value: str | None, sentence: str) -> None:
    """A closure, or hours that can be parsed, replace the map's. Anything else becomes a note on the place."""
    attribute = fact.slot.attribute
    if not (attribute == CLOSURE_KEY or (attribute == HOURS_KEY and is_valid_hours(value or ""))):
        attribute, value = CLOSURE_NOTE_KEY, sentence
    old = place.facts.get(attribute)
    if old is None or fact.confirmed >= reader.get_value_period(old.number).start:
        place.facts[attribute] = FactValue(fact.number, value or sentence, reader.is_stale(fact), fact.confirmed)


def search_by_name(places: Collection[Place], name: str, preferred: Collection[str] = ()) -> list[Place]:
    """Find places by id or name. Of several matches, keep the `preferred` ids, or one that is far more famous."""
    if id := OSM_PLACE_ID_PATTERN.search(name.strip().lower().rpartition("openstreetmap.org/")[2]):
        return [place for place in places if place.id == id[1]]
    if not (words := split_words(name)):
        return []
    found = _match_words(places, words[1:] if words[0] == "the" and len(words) > 1 else words)
    found = [place for place in found if place.id in preferred] or found
    found.sort(key=lambda place: -place.fame_score)
    return found[:1] if len(found) > 1 and found[0].fame_score >= found[1].fame_score + 2 else found


def _match_words(places: Collection[Place], words: list[str]) -> list[Place]:
    """Return the places whose whole name is these words, or else those whose name contains them."""
    names = [(place, split_words(name)) for place in places for name in (place.name, place.local_name or "")]
    joined = "".join(words)
    found = [place for place, name in names if "".join(name).removeprefix("the") == joined]
    found = found or [place for place, name in names if _contains_name(name, joined) or set(words) <= set(name)]
    return list(dict.fromkeys(found))


def _contains_name(name: list[str], joined: str) -> bool:
    """Match up to three adjacent words joined together, so that "Todaiji" is found in "Tōdai-ji Temple"."""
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
