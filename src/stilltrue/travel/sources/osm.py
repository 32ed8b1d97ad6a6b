"""Parse places from a reply of OpenStreetMap's Overpass API."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from stilltrue.errors import UnreadableInputError
from stilltrue.observations import OSM_SOURCE
from stilltrue.sources.inputs import clean_field
from stilltrue.text.formatting import format_count
from stilltrue.travel.sources.feeds import FeedItem, FeedReply, FeedStatement, parse_utc_time

MAX_PLACES = 100_000
DIETS = ("vegetarian", "vegan", "pescetarian", "halal", "kosher", "gluten_free", "lactose_free")

LatLon = tuple[float, float]
OsmTags = Mapping[str, str]

_ID = re.compile(r"(?:node|way|relation)/[0-9]{1,18}")
_WORSHIP = {"buddhist": "temple", "hindu": "temple", "taoist": "temple", "sikh": "temple", "shinto": "shrine"}
_WORSHIP |= {"christian": "church", "muslim": "mosque", "jewish": "synagogue"}
_FOOD = ("restaurant", "cafe", "fast_food", "food_court", "pub")
_VAGUE = ("yes", "no", "attraction", "heritage", "building")
_LANGUAGE = re.compile(r"name:([a-z]{2,3})")
_LATIN_IN_BRACKETS = re.compile(r"([^(（]+?) ?[(（]([ -'*-\u024f]+)[)）]")
_IS_LATIN = re.compile(r"[\x00-\u024f\u1e00-\u1eff\u2010-\u2027]+")


def parse_places(reply: Any) -> FeedReply:
    elements = reply.get("elements") if isinstance(reply, dict) else None
    if not isinstance(elements, list):
        raise UnreadableInputError(
            "It is not a reply of the Overpass API, which has a list of `elements`. Ask Overpass for [out:json], "
            "and save its raw data rather than GeoJSON."
        )
    elements = [entry for entry in elements if isinstance(entry, dict)]
    nodes = {str(node.get("id")): point for node in elements if node.get("type") == "node" and (point := _point(node))}
    items, unread = {}, set()
    for element in elements:
        key, tags = f"{str(element.get('type')).strip().lower()}/{element.get('id')}", _tags(element.get("tags"))
        if not (names := _names(tags)):
            continue
        if _ID.fullmatch(key := key.removesuffix(".0")) and (point := _position(element, nodes)):
            items[key] = _item(key, names, point, tags)
        else:
            unread.add(key)
        if len(items) > MAX_PLACES:
            raise UnreadableInputError(f"It has over {MAX_PLACES:,} places. Ask for a smaller area.")
    about, remark = reply.get("osm3s"), clean_field(str(reply.get("remark") or ""))
    notes = []
    if unread:
        notes.append(f"{format_count(len(unread), 'place')} had no id or position. End the query with `out center;`.")
    time = parse_utc_time(about.get("timestamp_osm_base")) if isinstance(about, dict) else None
    return FeedReply(
        OSM_SOURCE, list(items.values()), time, incomplete_reason=remark, notes=notes, unparsed_keys=frozenset(unread)
    )


def _tags(raw: Any) -> OsmTags:
    pairs = raw.items() if isinstance(raw, dict) else ()
    return {name: text for name, value in pairs if isinstance(value, str | int) and (text := clean_field(str(value)))}


def _names(tags: OsmTags) -> tuple[str, str] | None:
    """Return a name that an English speaker can read, and the local name that is on the signs."""
    local = tags.get("name", "")
    bracketed = _LATIN_IN_BRACKETS.fullmatch(local)
    if bracketed and not _IS_LATIN.fullmatch(bracketed[1]):
        local, latin = bracketed[1], bracketed[2]
    else:
        romanised = (value for name, value in tags.items() if re.fullmatch(r"name:\w+(-Latn|_rm)|int_name", name))
        latin = local if _IS_LATIN.fullmatch(local) else next(romanised, local)
    name = tags.get("name:en", latin)
    return (name[:150], local[:150] or name[:150]) if name else None


def _point(raw: Any) -> LatLon | None:
    try:
        lat, lon = float(raw["lat"]), float(raw["lon"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 else None


def _position(element: dict[str, Any], nodes: Mapping[str, LatLon]) -> LatLon | None:
    """Return an element's centre. Depending on the query, a way or relation has a centre, box, outline or nodes."""
    if point := _point(element) or _point(element.get("center")):
        return point
    box, outline, numbers = element.get("bounds"), element.get("geometry"), element.get("nodes")
    if isinstance(box, dict):
        outline = [{"lat": box.get(f"{end}lat"), "lon": box.get(f"{end}lon")} for end in ("min", "max")]
    points = [_point(entry) for entry in outline] if isinstance(outline, list) else []
    points += [nodes.get(str(number)) for number in numbers] if isinstance(numbers, list) else []
    if not any(points):
        return None
    lats, lons = zip(*filter(None, points), strict=True)
    return (min(lats) + max(lats)) / 2, (min(lons) + max(lons)) / 2


def _category(tags: OsmTags) -> str:
    amenity = tags.get("amenity", "").lower()
    if amenity == "place_of_worship":
        religion = _WORSHIP.get(tags.get("religion", "").lower(), "place of worship")
        return "cathedral" if tags.get("building") == "cathedral" else religion
    named = [amenity] if amenity in _FOOD else []
    named += ["station"] if "station" in (tags.get("railway"), tags.get("public_transport")) else []
    named += [tags.get(name, "") for name in ("tourism", "historic", "leisure")]
    if tags.get("tourism") == "attraction" and all(name in ("", *_VAGUE) for name in named):
        return "attraction"
    named += [amenity, tags.get("natural", ""), f"{tags['shop']} shop" if "shop" in tags else ""]
    named += ["historic site"] if "historic" in tags or "heritage" in tags else []
    chosen = next((name.lower() for name in named if name and name.lower() not in _VAGUE), "place")
    return chosen.partition(";")[0].replace("_", " ")


def _closure(tags: OsmTags) -> str | None:
    for state in ("disused", "abandoned", "demolished"):
        has_ended = any(f"{state}:{name}" in tags and name not in tags for name in ("amenity", "tourism"))
        if has_ended or tags.get(state) == "yes":
            return state
    hours = tags.get("opening_hours", "")
    if re.fullmatch(r"(?i)\"?(?:\w+ly closed|closed (?:for|until|due|\w+ly)\b.*?)\"?", hours):
        return hours.strip('"')
    return "not open to the public" if tags.get("access") in ("private", "no") else None


def _place_attributes(names: tuple[str, str], point: LatLon, tags: OsmTags) -> Iterator[tuple[str, str | None, str]]:
    category, languages = _category(tags), sorted(match[1] for name in tags if (match := _LANGUAGE.fullmatch(name)))
    yield "category", category, "transit" if category == "station" else "place"
    yield "coordinates", f"{point[0]:.5f}, {point[1]:.5f}", "geography"
    yield "local name", names[1] if names[1] != names[0] else None, "place"
    yield "opening hours", tags.get("opening_hours"), "hours"
    yield "closure", _closure(tags), "closure"
    yield "fee", tags.get("charge") or {"yes": "charged", "no": "free"}.get(fee := tags.get("fee", ""), fee), "price"
    yield "wheelchair access", tags.get("wheelchair"), "place"
    yield "cuisine", tags.get("cuisine", "").replace("_", " ").replace(";", ", "), "place"
    for diet in DIETS:
        yield f"{diet.replace('_', '-')} food", tags.get(f"diet:{diet}"), "place"
    yield "chain", tags.get("brand:en") or tags.get("brand"), "place"
    yield "Wikipedia", tags.get("wikipedia"), "place"
    yield "Wikidata", None if "wikipedia" in tags else tags.get("wikidata"), "place"
    heritage = tags.get("heritage", "no")
    yield "heritage", {"1": "World Heritage", "no": None}.get(heritage, "listed"), "place"
    yield "attraction", "yes" if tags.get("tourism") == "attraction" and category != "attraction" else None, "place"
    yield "named in", ", ".join(languages) if "en" in languages or len(languages) > 1 else None, "place"
    yield "web page", tags.get("website") or tags.get("contact:website"), "place"


def _item(key: str, names: tuple[str, str], point: LatLon, tags: OsmTags) -> FeedItem:
    name = names[0]
    statements = [
        FeedStatement(attribute, value, kind, f"{name}, {attribute}: {value}")
        for attribute, value, kind in _place_attributes(names, point, tags)
        if value
    ]
    text = f"{name}. " + " ".join(f"{s.attribute[0].upper()}{s.attribute[1:]}: {s.value}." for s in statements)
    return FeedItem(key, f"{name} ({key})", name, text, f"https://www.openstreetmap.org/{key}", statements)
