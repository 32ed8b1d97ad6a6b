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
from stilltrue.observations import PLACE_ID, ValuePeriod, name_in
from stilltrue.results.trips import Group, Spot
from stilltrue.store.facts import facts, fetches, observations
from stilltrue.store.travel.trips import Area
from stilltrue.text.terms import fold, stem, words
from stilltrue.travel.plan.opening_hours import can_be_read
from stilltrue.travel.sources.osm import Point

# These are the keys of the attributes.
CATEGORY, WHERE, HOURS, CLOSURE, FEE = "category", "coordinates", "openinghours", "closure", "price"
LOCAL_NAME, WHEELCHAIR, CUISINE, CHAIN = "localname", "wheelchairaccess", "cuisine", "chain"
WIKIPEDIA, WIKIDATA, HERITAGE, ATTRACTION, LANGUAGES = "wikipedia", "wikidata", "heritage", "attraction", "namedin"
WEB_PAGE, REMARK = "webpage", "(remark)"

KM_A_DEGREE = 111.2
_MOST_NOTES = 100


class Known(NamedTuple):
    """A fact that has not ended."""

    number: int
    value: str
    is_stale: bool = False
    confirmed: int = 0


@dataclass(frozen=True, eq=False)
class Place:
    id: str
    name: str
    point: Point
    known: dict[str, Known]

    def value(self, attribute: str) -> str:
        return known.value if (known := self.known.get(attribute)) else ""

    @cached_property
    def fresh(self) -> dict[str, Known]:
        return {attribute: known for attribute, known in self.known.items() if not known.is_stale}

    @property
    def spot(self) -> Spot:
        return Spot(self.name, self.id, *self.point)

    @cached_property
    def category(self) -> str:
        return self.value(CATEGORY) or "place"

    @cached_property
    def group(self) -> Group:
        members = {"sight": sorts()["sights"], "food": sorts()["food"], **sorts()["others"]}
        found: list[Group] = [name for name in get_args(Group) if self.category in members.get(name, ())]
        return found[0] if found else "sight" if ATTRACTION in self.known else "other"

    @cached_property
    def sort(self) -> dict[str, Any]:
        return dict(sorts()["sights"].get(self.category) or sorts()["sights"]["historic site"] | {"about": ""})

    @cached_property
    def fame(self) -> float:
        """From about 1 for a name in English, to 10 for what people cross the world to see."""
        languages = len(self.value(LANGUAGES).split(",")) if LANGUAGES in self.known else 0
        return (
            (2.0 if WIKIPEDIA in self.known else 1.0 if WIKIDATA in self.known else 0.0)
            + {"World Heritage": 4.0, "": 0.0}.get(self.value(HERITAGE), 1.5)
            + 1.0 * (ATTRACTION in self.known)
            + min(1.5 * math.log2(max(languages, 1)), 5.0)
        )

    @cached_property
    def marks(self) -> list[str]:
        """The map often has one thing twice, as a point and as an outline. Two branches of a café are no better."""
        return [self.id, fold(self.name), *filter(None, [self.value(WIKIPEDIA)])]

    @property
    def cuisines(self) -> list[str]:
        return [one.strip().lower() for one in self.value(CUISINE).split(",") if one.strip()]


@cache
def sorts() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("sorts.toml").read_text(encoding="utf-8"))


def km_between(one: Point, other: Point) -> float:
    """In a straight line. It is near enough within a region."""
    east = ((one[1] - other[1] + 180) % 360 - 180) * math.cos(math.radians((one[0] + other[0]) / 2))
    return KM_A_DEGREE * math.hypot(one[0] - other[0], east)


def point_in(text: str) -> Point | None:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        return None
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 else None


def of_area(fact_reader: FactReader, area: Area) -> dict[str, Place]:
    return with_ids(fact_reader, fetches.keys(fact_reader.tx, area.feed_ids))


def with_ids(fact_reader: FactReader, ids: Iterable[str]) -> dict[str, Place]:
    """One whose position has been retracted is left out."""
    # A reply's own clock may be a little ahead of ours.
    held = [fact for fact in facts.listing(fact_reader.tx, sorted(ids), 2**62, False) if fact.slot.attribute]
    return _with_hearsay(fact_reader, assembled(fact_reader, held))


def assembled(fact_reader: FactReader, held: list[ValuePeriod]) -> dict[str, Place]:
    said = observations.wordings(fact_reader.tx, [fact.wording for fact in held])
    known: dict[str, dict[str, Known]] = {}
    names = {}
    for fact in sorted(held, key=lambda fact: (fact.start, fact.number)):
        subject, _, value = said[fact.wording]
        one = Known(fact.number, value, fact_reader.is_stale(fact), fact.confirmed)
        known.setdefault(fact.slot.subject, {})[fact.slot.attribute] = one
        if fact.slot.attribute == WHERE:
            names[fact.slot.subject] = name_in(subject)
    points = {key: point_in(known[key][WHERE].value) for key in sorted(names)}
    return {key: Place(key, names[key], point, known[key]) for key, point in points.items() if point}


def _with_hearsay(fact_reader: FactReader, found: dict[str, Place]) -> dict[str, Place]:
    """What the user or a watched page said under a place's name.

    A closure, or hours that can be read, count if they are the newer. Other hours, and a note that speaks of closing,
    are a remark.
    """
    tx = fact_reader.tx
    stated = [
        fact for fact in facts.stated_of_kinds(tx, ("hours", "closure")) if fact.slot.attribute in (HOURS, CLOSURE)
    ]
    noted = (number for word in ("closed", "shut") for number in facts.with_words(tx, [stem(word)], _MOST_NOTES))
    remarks = [fact for fact in facts.by_numbers(tx, noted).values() if fact not in stated]
    held = sorted(filter(fact_reader.is_open, [*stated, *remarks]), key=lambda fact: fact.start)
    if not held:
        return found
    said = observations.by_numbers(tx, [fact.wording for fact in held])
    notes = {fact: f" {' '.join(words(said[fact.wording].sentence))} " for fact in held if fact in remarks}
    by_name: dict[str, list[ValuePeriod]] = {}
    for fact in (one for one in held if one not in notes):
        by_name.setdefault(fact.slot.subject, []).append(fact)
    for place in found.values():
        for name in filter(None, (place.name, place.value(LOCAL_NAME))):
            spelt = f" {' '.join(words(name))} " if notes else ""
            for fact in (*by_name.get(slots.subject_key(name), ()), *(one for one in notes if spelt in notes[one])):
                one, attribute = said[fact.wording], fact.slot.attribute
                is_read = attribute == CLOSURE or (attribute == HOURS and can_be_read(one.value or ""))
                attribute, value = (attribute, one.value or one.sentence) if is_read else (REMARK, one.sentence)
                old = place.known.get(attribute)
                if old is None or fact.confirmed >= fact_reader.held(old.number).start:
                    place.known[attribute] = Known(fact.number, value, fact_reader.is_stale(fact), fact.confirmed)
    return found


def matching(places: Collection[Place], name: str, preferred: Collection[str] = ()) -> list[Place]:
    """By id, by the whole name, or by some of its words. Of several, one that is `preferred` or far more famous."""
    wanted = words(name)
    wanted = wanted[1:] if wanted[:1] == ["the"] and wanted[1:] else wanted
    if given := PLACE_ID.search(name.strip().lower().rpartition("openstreetmap.org/")[2]):
        return [place for place in places if place.id == given[1]]
    names = {place: [words(place.name), words(place.value(LOCAL_NAME))] for place in places}
    whole = "".join(wanted)
    found = [place for place in places if any("".join(one).removeprefix("the") == whole for one in names[place])]
    found = found or [
        place for place in places if any(_has(one, whole) or set(wanted) <= set(one) for one in names[place])
    ]
    found = [place for place in found if place.id in preferred] or found
    found.sort(key=lambda place: -place.fame)
    return [] if not wanted else found[:1] if found[1:] and found[0].fame >= found[1].fame + 2 else found


def _has(name: list[str], whole: str) -> bool:
    """ "Todaiji" is in "Tōdai-ji Temple"."""
    return any("".join(name[start : start + length]) == whole for start in range(len(name)) for length in (1, 2, 3))


def the_one(places: Collection[Place], name: str, preferred: Collection[str] = ()) -> Place:
    found = matching(places, name, preferred)
    if len(found) == 1:
        return found[0]
    if found:
        listed = "; ".join(f"{place.name} ({place.category}, {place.id})" for place in found[:8])
        more = f"; and {len(found) - 8} more" if found[8:] else ""
        raise UsageError(f"{name[:80]!r} could be: {listed}{more}. Give one's id, such as {found[0].id}.")
    close = difflib.get_close_matches(name[:80], {place.name for place in places}, n=3)
    hint = f"Did you mean {' or '.join(close)}?" if close else "Give its name on the map, or its id, such as way/123."
    raise UsageError(f"No place here is called {name[:80]!r}. {hint}")
