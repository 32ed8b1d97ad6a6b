"""The pins of a trip's map, and its tiles."""

import heapq

from stilltrue.errors import NotFoundError, StilltrueError, UnreadableInputError
from stilltrue.facts import freshness
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.net import NetworkClient
from stilltrue.results.facts import Tier
from stilltrue.results.trips import OSM_ATTRIBUTION, MapPin, TripMap
from stilltrue.settings import Settings
from stilltrue.store.database import Database
from stilltrue.store.facts import facts
from stilltrue.store.travel import tiles
from stilltrue.store.travel.tiles import CachedTile
from stilltrue.travel.places import CLOSURE_KEY, LOCAL_NAME_KEY, Place
from stilltrue.travel.resolved_trip import ResolvedTrip

MAX_PINS, MAX_ZOOM = 400, 19
_OSM_TILE_URL = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
# The tile servers' policy asks for this long.
_TILE_CACHE_MICROS = 7 * DAY_MICROS
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp")
_MAX_TILE_BYTES = 2 * 2**20


def build_map(trip: ResolvedTrip, has_tiles: bool) -> TripMap:
    """Every stop, and of the other places the most used and the most famous."""
    reader, all_places = trip.reader, dict[str, Place]()
    dates, retired, chosen = dict[str, str](), set[str](), set[str]()
    for leg in trip.legs:
        named = leg.places_by_gids([gid for gid in (*leg.stay.see, leg.stay.base) if isinstance(gid, str)])
        all_places |= {
            place.id: place for place in (*named, *(stop.scheduled.place for stop in leg.stops))
        } | leg.all_places
        chosen.update(place.id for place in named)
        for stop in leg.stops:
            dates[stop.scheduled.place.id] = stop.visit.date.isoformat()
            if trip.stop_problem(leg, stop) or any(change.old for change in trip.stop_change_notices(leg, stop)):
                retired.add(stop.scheduled.place.id)
    used = facts.subjects_with_used_facts(reader.tx, list(all_places))
    best = heapq.nlargest(
        max(MAX_PINS, len(dates) + len(chosen)),
        all_places.values(),
        key=lambda place: (
            place.id in dates or place.id in chosen,
            place.id in used,
            place.fame_score + 3 * (place.category_group in ("sight", "station")),
        ),
    )
    periods = facts.by_numbers(reader.tx, [fact.number for place in best for fact in place.facts.values()])

    def tier(place: Place) -> Tier:
        holding = [periods[fact.number] for fact in place.facts.values() if periods[fact.number].end is None]
        fresh = {fact: freshness.freshness_score(fact, reader.lives, reader.at) for fact in holding}
        return freshness.tier_for_score(
            max((freshness.usefulness_score(fact, fresh[fact], reader.at) for fact in fresh), default=0)
        )

    def pin(place: Place) -> MapPin:
        about = (
            place.id,
            place.name,
            place.attribute_value(LOCAL_NAME_KEY) or None,
            place.category,
            place.category_group,
            *place.point,
        )
        return MapPin(*about, tier(place), place.id in retired or CLOSURE_KEY in place.facts, dates.get(place.id))

    return TripMap(list(map(pin, best)), len(all_places) - len(best), has_tiles, OSM_ATTRIBUTION)


def fetch_tile(
    database: Database, settings: Settings, network: NetworkClient, z: int, x: int, y: int
) -> tuple[bytes, str]:
    template = settings.get("map.tiles")
    if template == "none":
        raise NotFoundError("The map has no tiles. `stilltrue config set map.tiles osm` turns them on.")
    if not (0 <= z <= MAX_ZOOM and 0 <= x < 2**z and 0 <= y < 2**z):
        raise NotFoundError(f"There is no such tile. The zoom is from 0 to {MAX_ZOOM}.")
    url = (
        (_OSM_TILE_URL if template == "osm" else template)
        .replace("{z}", str(z))
        .replace("{x}", str(x))
        .replace("{y}", str(y))
    )
    with database.read() as tx:
        cached, now = tiles.get(tx, url), tx.now
    if cached and now < cached.time + _TILE_CACHE_MICROS:
        return cached[:2]
    try:
        page = network.fetch("show the map", url, cached.conditions if cached else None)
        if not page.is_unchanged and (page.media_type not in _IMAGE_TYPES or len(page.body) > _MAX_TILE_BYTES):
            raise UnreadableInputError("It is no picture of a tile.")
    except UnreadableInputError as error:
        if cached:
            return cached[:2]
        raise StilltrueError(f"The tile could not be had. Check the setting map.tiles. {error}") from error
    new = (
        cached._replace(time=now)
        if cached and page.is_unchanged
        else CachedTile(page.body, page.media_type, now, dict(page.conditions))
    )
    with database.write() as tx:
        tiles.put(tx, url, new)
    return new[:2]
