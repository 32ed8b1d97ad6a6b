"""The shipped vocabulary: attributes, word lists, tools and places, read from the files beside this one."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stilltrue.documents import digest
from stilltrue.text.terms import fold

_FOLDER = Path(__file__).parent
# Raise it when the code that places or resolves observations changes, so that stored facts are derived again.
_REVISION = 2
HOMES = ("home city", "home region", "home country")
"""From the narrowest to the widest."""


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    many: bool = False
    countable: bool = False
    is_person: bool = False
    opposite: str | None = None
    also: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)


class Place(NamedTuple):
    attribute: str
    """One of `HOMES`."""
    key: str
    within: frozenset[str]
    """The keys of the places that it lies in, and its own."""


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def version() -> str:
    """Changes with the vocabulary, since slots do."""
    return digest(_REVISION, *((_FOLDER / f"{name}.toml").read_bytes() for name in ("vocabulary", "places"))).hex()


def name_key(name: str) -> str:
    """The same for any case, spacing and spelling of a subject's or an attribute's name."""
    spellings = data("vocabulary")["words"]["spellings"]
    parts = [spellings.get(word, word) for word in re.split(r"[\s_]+", fold(name).strip(" .:")) if word]
    while len(parts) > 1 and parts[0] in ("the", "current", "new"):
        del parts[0]
    return "".join(parts).replace("-", "") or name


def place_key(name: str) -> str:
    """A "new job" is a job, but New York is not York."""
    return "new" * fold(name).strip().startswith("new ") + name_key(name)


@cache
def attributes() -> dict[str, Attribute]:
    """By the key of each of their names, in the order of the file."""
    listed = [Attribute(name, **given) for name, given in data("vocabulary")["attributes"].items()]
    for group in data("vocabulary")["words"]["relatives"].split():
        name, *also = group.split("|")
        listed.append(
            Attribute(name, "personal", True, is_person=True, also=[*also, name + "s"], asked=["name", "called"])
        )
    return {name_key(name): attribute for attribute in listed for name in (attribute.name, *attribute.also)}


def attribute_named(name: str) -> Attribute | None:
    return attributes().get(name_key(name))


def name_of(attribute: str) -> str:
    """The vocabulary's name for it, if it has one."""
    known = attribute_named(attribute)
    return known.name if known else attribute


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(data("vocabulary")["words"][name].split())


@cache
def _tools() -> dict[str, str]:
    return {name_key(tool): sort for sort, tools in data("vocabulary")["tools"].items() for tool in tools.split()}


def sort_of_tool(name: str) -> str | None:
    """The attribute under which it is as a rule used."""
    return _tools().get(name_key(name))


@cache
def _places() -> dict[str, Place]:
    found: dict[str, Place] = {}

    def add(names: str, attribute: str, within: frozenset[str], towns: str = "") -> None:
        keys = list(map(place_key, names.split("|")))
        place = Place(attribute, keys[0], within | {keys[0]})
        found.update(dict.fromkeys(keys, place))
        for town in filter(None, towns.split(", ")):
            add(town, HOMES[0], place.within)

    for country, towns in data("places")["countries"].items():
        add(country, HOMES[2], frozenset(), towns)
    for country, regions in data("places")["regions"].items():
        for region, towns in regions.items():
            add(region, HOMES[1], found[place_key(country)].within, towns)
    return found


def place_named(name: str) -> Place | None:
    """Of "Lisbon, Portugal" the first part counts."""
    return _places().get(place_key(name.partition(",")[0].replace(".", "")))
