"""Query Nominatim and Overpass, within their usage policies."""

import time
from importlib.metadata import version
from typing import Any, NamedTuple

from stilltrue.context import Context
from stilltrue.errors import StilltrueError
from stilltrue.net import JsonRequest, NoResponseError, RequestPurpose
from stilltrue.sources.inputs import clean_field
from stilltrue.store.travel import trips
from stilltrue.text.terms import fold_text
from stilltrue.travel.places import km_between, parse_coordinates
from stilltrue.travel.sources.osm import LatLon

BoundingBox = tuple[float, float, float, float]

# Overpass asks for a pause after a 429 or a 504, and names no length.
RETRY_DELAYS_SECONDS = (15.0, 30.0)
_MAX_RETRY_SECONDS = 60
_QUERY_SECONDS = 120
# A name is ambiguous if a second result's importance is within this of the first's.
_AMBIGUITY_MARGIN = 0.15
_SELECTORS = (
    '[tourism~"^(attraction|museum|gallery|viewpoint|zoo|aquarium|theme_park|hotel|hostel|guest_house)$"]',
    '[historic~"^(castle|palace|fort|monument|ruins|archaeological_site|monastery|manor|city_gate)$"]',
    '[amenity~"^(restaurant|cafe|pub|food_court|place_of_worship|marketplace|arts_centre)$"]',
    '[amenity=fast_food][~"^diet:"~"^(yes|only)$"]',
    '[leisure~"^(park|garden|nature_reserve)$"][wikidata]',
    "[railway=station]",
)


class GeocodeResult(NamedTuple):
    name: str
    label: str
    country: str | None
    point: LatLon
    box: BoundingBox
    importance: float
    rank: int
    """Nominatim's `place_rank`: 4 for a country, 8 for a state, 16 for a city."""

    def contains(self, other: "GeocodeResult") -> bool:
        (south, west, north, east), (lat, lon) = self.box, other.point
        return self.country == other.country and south <= lat <= north and west <= lon <= east


def overpass_query(box: BoundingBox) -> str:
    selected = "".join(f"nwr{selector}[name];" for selector in _SELECTORS)
    return f"[out:json][timeout:{_QUERY_SECONDS}][bbox:{','.join(map(str, box))}];({selected});out tags center qt;"


class OsmClient:
    def __init__(self, context: Context) -> None:
        self._database, self._settings, self._network = context.database, context.settings, context.network

    def geocode(self, name: str) -> list[GeocodeResult]:
        """Return the likely places of that name. The reply is cached, so Nominatim is asked once for each name."""
        with self._database.read() as tx:
            found = trips.get_cached_lookup(tx, fold_text(name))
        if found is None:
            self._throttle()
            query: dict[str, str | int] = {"q": name, "format": "jsonv2", "addressdetails": 1, "limit": 10}
            url = self._settings.get("trip.nominatim_url").rstrip("/") + "/search"
            found = self._request("Nominatim", "find a destination", url, query | {"accept-language": "en"}, 30, ())
            if not isinstance(found, list):
                raise StilltrueError("Nominatim sent no list of places. Check the setting trip.nominatim_url.")
            with self._database.write() as tx:
                trips.cache_lookup(tx, fold_text(name), found)
        found = [entry for entry in found if isinstance(entry, dict)]
        areas = [entry for entry in found if entry.get("category") in ("place", "boundary")]
        return _likely_results([result for entry in areas or found if (result := _parse_geocode_result(entry))])

    def fetch_places(self, box: BoundingBox) -> Any:
        url, query = self._settings.get("trip.overpass_url"), overpass_query(box)
        return self._request(
            "Overpass", "fetch places", url, {"data": query}, _QUERY_SECONDS + 30, RETRY_DELAYS_SECONDS
        )

    def _request(
        self,
        name: str,
        purpose: RequestPurpose,
        url: str,
        query: dict[str, str | int],
        seconds: int,
        pauses: tuple[float, ...],
    ) -> Any:
        agent = f"stilltrue/{version('stilltrue')} (a personal memory and trip planner)"
        request, setting = JsonRequest(url, {"User-Agent": agent}, query), f"trip.{name.lower()}_url"
        for pause in (*pauses, None):
            try:
                reply = self._network.request_json(purpose, request, seconds)
            except NoResponseError as error:
                raise StilltrueError(f"{name} {error}. Check your connection, and the setting {setting}.") from error
            wait = pause if reply.retry_after is None else reply.retry_after
            if reply.status not in (429, 504) or pause is None or wait is None or wait > _MAX_RETRY_SECONDS:
                break
            time.sleep(wait)
        if reply.status == 429 or reply.status >= 500:
            raise StilltrueError(f"{name} is too busy ({reply.status}). Try again later, or name another in {setting}.")
        if reply.status != 200 or reply.json is None:
            raise StilltrueError(f"{name} answered {reply.status} with no data. Check the setting {setting}.")
        return reply.json

    def _throttle(self) -> None:
        """Wait, so that all processes together send at most one request a second."""
        with self._database.write() as tx:
            now = time.time()
            turn = min(max(now, (tx.meta("nominatim") or 0) / 1000 + 1.1), now + 30)
            tx.set_meta("nominatim", int(turn * 1000))
        time.sleep(turn - now)


def _parse_geocode_result(found: dict[str, Any]) -> GeocodeResult | None:
    try:
        south, north, west, east = map(float, found["boundingbox"])
        point, label = parse_coordinates(f"{found['lat']},{found['lon']}"), clean_field(found["display_name"]) or ""
        country = str(found.get("address", {}).get("country_code") or "").upper() or None
        name = clean_field(found.get("name")) or label.partition(",")[0]
        weights = float(found.get("importance") or 0), int(found.get("place_rank") or 30)
    except (KeyError, TypeError, ValueError, AttributeError):
        return None
    return GeocodeResult(name, label, country, point, (south, west, north, east), *weights) if point and name else None


def _likely_results(results: list[GeocodeResult]) -> list[GeocodeResult]:
    """Drop unlikely results, and merge a town with the region that is named after it, keeping the town."""
    kept: list[GeocodeResult] = []
    for result in sorted(results, key=lambda result: -result.importance):
        for index, other in enumerate(kept):
            if other.contains(result) or result.contains(other) or km_between(result.point, other.point) < 15:
                is_town = other.rank < 13 and other.rank < result.rank <= 18
                is_its_town = is_town and result.importance > other.importance - 0.25
                kept[index] = result._replace(importance=other.importance) if is_its_town else other
                break
        else:
            kept.append(result)
    return [result for result in kept if result.importance >= kept[0].importance - _AMBIGUITY_MARGIN]
