"""The shipped vocabulary: attributes, word lists, tools and places, read from the files beside this one."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stilltrue.documents import digest
from stilltrue.text.terms import fold_text

_FOLDER = Path(__file__).parent
# Raise it when the code that places or resolves observations changes, so that stored facts are derived again.
_REVISION = 2
HOME_ATTRIBUTES = ("home city", "home region", "home country")
"""From the narrowest to the widest."""


@dataclass(frozen=True)
class AttributeDefinition:
    name: str
    kind: str
    many: bool = False
    countable: bool = False
    is_person: bool = False
    opposite: str | None = None
    also: list[str] = field(default_factory=list)
    asked: list[str] = field(default_factory=list)


class KnownPlace(NamedTuple):
    attribute: str
    """One of `HOME_ATTRIBUTES`."""
    key: str
    within: frozenset[str]
    """The place's own key, and the keys of the places that contain it."""


@cache
def load_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def version() -> str:
    """Return a digest of the vocabulary. When it changes, observations may belong in other slots."""
    return digest(_REVISION, *((_FOLDER / f"{name}.toml").read_bytes() for name in ("vocabulary", "places"))).hex()


def name_key(name: str) -> str:
    """Return a key for a subject or attribute that ignores case, spacing and variant spellings."""
    spellings = load_toml("vocabulary")["words"]["spellings"]
    parts = [spellings.get(word, word) for word in re.split(r"[\s_]+", fold_text(name).strip(" .:")) if word]
    while len(parts) > 1 and parts[0] in ("the", "current", "new"):
        del parts[0]
    return "".join(parts).replace("-", "") or name


def place_key(name: str) -> str:
    """Like `name_key`, but keep a leading "new": a "new job" is a job, but New York is not York."""
    return ("new" if fold_text(name).strip().startswith("new ") else "") + name_key(name)


@cache
def attributes_by_key() -> dict[str, AttributeDefinition]:
    """Map the key of each attribute name and synonym to its definition, in the order of the file."""
    listed = [AttributeDefinition(name, **fields) for name, fields in load_toml("vocabulary")["attributes"].items()]
    for group in load_toml("vocabulary")["words"]["relatives"].split():
        name, *also = group.split("|")
        synonyms, asked = [*also, name + "s"], ["name", "called"]
        listed.append(AttributeDefinition(name, "personal", True, is_person=True, also=synonyms, asked=asked))
    return {name_key(name): attribute for attribute in listed for name in (attribute.name, *attribute.also)}


def find_attribute(name: str) -> AttributeDefinition | None:
    return attributes_by_key().get(name_key(name))


def canonical_attribute_name(attribute: str) -> str:
    """Return the vocabulary's name for the attribute, or the attribute itself if it is unknown."""
    known = find_attribute(attribute)
    return known.name if known else attribute


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(load_toml("vocabulary")["words"][name].split())


@cache
def _tools() -> dict[str, str]:
    return {
        name_key(tool): category
        for category, tools in load_toml("vocabulary")["tools"].items()
        for tool in tools.split()
    }


def tool_category(name: str) -> str | None:
    """Return the attribute under which a known tool is usually stored."""
    return _tools().get(name_key(name))


@cache
def _places() -> dict[str, KnownPlace]:
    found: dict[str, KnownPlace] = {}

    def add(names: str, attribute: str, within: frozenset[str], towns: str = "") -> None:
        keys = list(map(place_key, names.split("|")))
        place = KnownPlace(attribute, keys[0], within | {keys[0]})
        found.update(dict.fromkeys(keys, place))
        for town in filter(None, towns.split(", ")):
            add(town, HOME_ATTRIBUTES[0], place.within)

    for country, towns in load_toml("places")["countries"].items():
        add(country, HOME_ATTRIBUTES[2], frozenset(), towns)
    for country, regions in load_toml("places")["regions"].items():
        for region, towns in regions.items():
            add(region, HOME_ATTRIBUTES[1], found[place_key(country)].within, towns)
    return found


def find_place(name: str) -> KnownPlace | None:
    """Look a place up. Only the first part of "Lisbon, Portugal" is used."""
    return _places().get(place_key(name.partition(",")[0].replace(".", "")))
