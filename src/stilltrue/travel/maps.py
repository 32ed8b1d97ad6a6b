"""Choose the pins of a trip's map, and fetch and cache its tiles."""

import heapq

from stilltrue.context import Context
from stilltrue.errors import NotFoundError, StilltrueError, UnreadableInputError
from stilltrue.facts import freshness
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.results.facts import Tier
from stilltrue.results.trips import OSM_ATTRIBUTION, MapPin, TripMap
from stilltrue.store.facts import facts
from stilltrue.store.travel import tiles
from stilltrue.store.travel.tiles import CachedTile
from stilltrue.travel.places import CLOSURE_KEY, Place
from stilltrue.travel.resolved_trip import ResolvedTrip

MAX_PINS, MAX_ZOOM = 400, 19
_OSM_TILE_URL = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
# The tile servers' policy asks clients to cache for this long.
_TILE_CACHE_MICROS = 7 * DAY_MICROS
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp")
_MAX_TILE_BYTES = 2 * 2**20


def build_map(trip: ResolvedTrip, has_tiles: bool) -> TripMap:
    """Pin every stop and chosen place, then the most used and most famous of the other places."""
    reader, all_places = trip.reader, dict[str, Place]()
    dates, retired, chosen = dict[str, str](), set[str](), set[str]()
    for leg in trip.legs:
        named = leg.places_by_gids([gid for gid in (*leg.stay.see, leg.stay.base) if isinstance(gid, str)])
        all_places |= {place.id: place for place in (*named, *(stop.place for stop in leg.stops))} | leg.all_places
        chosen.update(place.id for place in named)
        for stop in leg.stops:
            dates[stop.place.id] = stop.visit.date.isoformat()
            if leg.stop_problem(stop) or any(change.old for change in trip.stop_change_notices(leg, stop)):
                retired.add(stop.place.id)
    used = facts.subjects_with_used_facts(reader.tx, list(all_places))

    def priority(place: Place) -> tuple[bool, bool, float]:
        interest = place.fame_score + 3 * (place.category_group in ("sight", "station"))
        return place.id in dates or place.id in chosen, place.id in used, interest

    best = heapq.nlargest(max(MAX_PINS, len(dates) + len(chosen)), all_places.values(), key=priority)
    periods = facts.by_numbers(reader.tx, [fact.number for place in best for fact in place.facts.values()])

    def tier(place: Place) -> Tier:
        current = [periods[fact.number] for fact in place.facts.values() if periods[fact.number].end is None]
        fresh = {fact: freshness.freshness_score(fact, reader.half_lives, reader.at) for fact in current}
        scores = (freshness.usefulness_score(fact, fresh[fact], reader.at) for fact in fresh)
        return freshness.tier_for_score(max(scores, default=0))

    def pin(place: Place) -> MapPin:
        names = place.id, place.name, place.local_name, place.category, place.category_group
        is_retired = place.id in retired or CLOSURE_KEY in place.facts
        return MapPin(*names, *place.point, tier(place), is_retired, dates.get(place.id))

    return TripMap(list(map(pin, best)), len(all_places) - len(best), has_tiles, OSM_ATTRIBUTION)


def fetch_tile(context: Context, z: int, x: int, y: int) -> tuple[bytes, str]:
    template = context.settings.get("map.tiles")
    if template == "none":
        raise NotFoundError("The map has no tiles. `stilltrue config set map.tiles osm` turns them on.")
    if not (0 <= z <= MAX_ZOOM and 0 <= x < 2**z and 0 <= y < 2**z):
        raise NotFoundError(f"There is no such tile. The zoom is from 0 to {MAX_ZOOM}.")
    template = _OSM_TILE_URL if template == "osm" else template
    url = template.replace("{z}", str(z)).replace("{x}", str(x)).replace("{y}", str(y))
    with context.database.read() as tx:
        cached, now = tiles.get(tx, url), tx.now
    if cached and now < cached.time + _TILE_CACHE_MICROS:
        return cached[:2]
    try:
        page = context.network.fetch("show the map", url, cached.conditions if cached else None)
        if not page.is_unchanged and (page.media_type not in _IMAGE_TYPES or len(page.body) > _MAX_TILE_BYTES):
            raise UnreadableInputError("It is no picture of a tile.")
    except UnreadableInputError as error:
        if cached:
            return cached[:2]
        raise StilltrueError(f"The tile could not be had. Check the setting map.tiles. {error}") from error
    if cached and page.is_unchanged:
        new = cached._replace(time=now)
    else:
        new = CachedTile(page.body, page.media_type, now, dict(page.conditions))
    with context.database.write() as tx:
        tiles.put(tx, url, new)
    return new[:2]
