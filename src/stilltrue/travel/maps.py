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
_OSM = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
# The tile servers' policy asks for this long.
_KEPT = 7 * DAY_MICROS
_IMAGES = ("image/png", "image/jpeg", "image/webp")
_MAX_TILE_BYTES = 2 * 2**20


def build_map(review: ResolvedTrip, has_tiles: bool) -> TripMap:
    """Every stop, and of the other places the most used and the most famous."""
    fact_reader, every = review.fact_reader, dict[str, Place]()
    dates, retired, own = dict[str, str](), set[str](), set[str]()
    for leg in review.legs:
        named = leg.places_by_gids([gid for gid in (*leg.stay.see, leg.stay.base) if isinstance(gid, str)])
        every |= {place.id: place for place in (*named, *(halt.stop.place for halt in leg.stops))} | leg.all_places
        own.update(place.id for place in named)
        for halt in leg.stops:
            dates[halt.stop.place.id] = halt.visit.date.isoformat()
            if review.stop_problem(leg, halt) or any(change.old for change in review.stop_change_notices(leg, halt)):
                retired.add(halt.stop.place.id)
    used = facts.subjects_with_used_facts(fact_reader.tx, list(every))
    best = heapq.nlargest(
        max(MAX_PINS, len(dates) + len(own)),
        every.values(),
        key=lambda one: (
            one.id in dates or one.id in own,
            one.id in used,
            one.fame_score + 3 * (one.category_group in ("sight", "station")),
        ),
    )
    held = facts.by_numbers(fact_reader.tx, [known.number for place in best for known in place.known.values()])

    def tier(place: Place) -> Tier:
        holding = [held[known.number] for known in place.known.values() if held[known.number].end is None]
        fresh = {fact: freshness.freshness_score(fact, fact_reader.lives, fact_reader.at) for fact in holding}
        return freshness.tier_for_score(
            max((freshness.usefulness_score(fact, fresh[fact], fact_reader.at) for fact in fresh), default=0)
        )

    def pin(one: Place) -> MapPin:
        about = (
            one.id,
            one.name,
            one.attribute_value(LOCAL_NAME_KEY) or None,
            one.category,
            one.category_group,
            *one.point,
        )
        return MapPin(*about, tier(one), one.id in retired or CLOSURE_KEY in one.known, dates.get(one.id))

    return TripMap(list(map(pin, best)), len(every) - len(best), has_tiles, OSM_ATTRIBUTION)


def fetch_tile(
    database: Database, settings: Settings, network: NetworkClient, z: int, x: int, y: int
) -> tuple[bytes, str]:
    template = settings.get("map.tiles")
    if template == "none":
        raise NotFoundError("The map has no tiles. `stilltrue config set map.tiles osm` turns them on.")
    if not (0 <= z <= MAX_ZOOM and 0 <= x < 2**z and 0 <= y < 2**z):
        raise NotFoundError(f"There is no such tile. The zoom is from 0 to {MAX_ZOOM}.")
    url = (_OSM if template == "osm" else template).replace("{z}", str(z)).replace("{x}", str(x)).replace("{y}", str(y))
    with database.read() as tx:
        kept, now = tiles.get(tx, url), tx.now
    if kept and now < kept.time + _KEPT:
        return kept[:2]
    try:
        page = network.fetch("show the map", url, kept.conditions if kept else None)
        if not page.is_unchanged and (page.media_type not in _IMAGES or len(page.body) > _MAX_TILE_BYTES):
            raise UnreadableInputError("It is no picture of a tile.")
    except UnreadableInputError as error:
        if kept:
            return kept[:2]
        raise StilltrueError(f"The tile could not be had. Check the setting map.tiles. {error}") from error
    new = (
        kept._replace(time=now)
        if kept and page.is_unchanged
        else CachedTile(page.body, page.media_type, now, dict(page.conditions))
    )
    with database.write() as tx:
        tiles.put(tx, url, new)
    return new[:2]
