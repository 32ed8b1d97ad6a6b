"""Adding a destination, and fetching its places again."""

import json
import math
import secrets
from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Any

from stilltrue.clock import from_micros, to_micros
from stilltrue.context import Context
from stilltrue.documents import digest
from stilltrue.errors import NotFoundError, StilltrueError, UnreadableInputError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_read_transaction, fact_write_transaction
from stilltrue.ingest import feed_updates
from stilltrue.results.trips import Destination, DestinationCandidate, TravelFetchReport
from stilltrue.sources.feeds import FeedReply
from stilltrue.store.database import Transaction
from stilltrue.store.facts import feed_fetches
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import StoredDestination, TravelRowRef
from stilltrue.text.terms import fold_text
from stilltrue.travel import countries, places
from stilltrue.travel.places import KM_PER_DEGREE
from stilltrue.travel.sources.osm import LatLon, parse_places
from stilltrue.travel.sources.osm_client import BoundingBox, GeocodeResult, OsmClient, overpass_query

# The area that is fetched reaches at least and at most this far from the centre.
_MIN_RADIUS_KM, _MAX_RADIUS_KM = 2, 9
_ELSEWHERE_KM = 60
_A_COUNTRY = 4


def find(tx: Transaction, name: str) -> tuple[TravelRowRef, StoredDestination] | None:
    wanted = fold_text(name)
    every = trips.list_destinations(tx).items()
    named = [(row, area) for row, area in every if wanted in (fold_text(area.name), fold_text(area.label))]
    return next(iter(named or [(row, area) for row, area in every if wanted in area.asked]), None)


def require_destination(tx: Transaction, name: str) -> tuple[TravelRowRef, StoredDestination]:
    if found := find(tx, name):
        return found
    others = ", ".join(sorted(area.name for area in trips.list_destinations(tx).values()))
    raise NotFoundError(
        f"{name!r} has not been added. Run `stilltrue trip add` with its name first."
        + (f" There is: {others}." if others else "")
    )


def online_feed_id(row: TravelRowRef, area: StoredDestination) -> bytes | None:
    """Of the places that are fetched. Each file has its own."""
    return area.box and digest(row.scope, overpass_query(area.box))


def build_destination_result(tx: Transaction, area: StoredDestination) -> Destination:
    time = feed_fetches.last_fetch_time(tx, area.feed_ids, whole=False)
    return Destination(
        *(area.name, area.label, countries.country_name(area.country), area.zone, area.lat, area.lon),
        places=len(feed_fetches.current_item_keys(tx, area.feed_ids)),
        as_of=None if time is None else from_micros(time, tx.clock.zone),
        is_online=area.box is not None,
    )


def search_candidates(services: OsmClient, name: str) -> list[DestinationCandidate]:
    return [DestinationCandidate(one.name, one.label, *one.point) for one in _geocode(services, name)]


def add_online(context: Context, services: OsmClient, name: str, pick: int | None, again: bool) -> TravelFetchReport:
    with fact_read_transaction(context) as fact_reader:
        known = find(fact_reader.tx, name)
    if known and known[1].box and pick is None:
        return fetch_places(context, services, *known, again=again)
    meanings = _geocode(services, name)
    pick = 1 if pick is None and len(meanings) == 1 else pick
    if pick is None or not 1 <= pick <= len(meanings):
        listed = "".join(f"\n  {number}. {one.label}" for number, one in enumerate(meanings, 1))
        raise UsageError(f"Say which {name} with --pick, or add its region to the name:{listed}")
    chosen = meanings[pick - 1]
    if chosen.rank <= _A_COUNTRY and places.km_between(chosen.box[:2], chosen.box[2:]) > 100:
        raise UsageError(f"{chosen.name} is a whole country. Add each town that you want to see.")
    with fact_read_transaction(context) as fact_reader:
        row, area = _area_for(fact_reader.tx, name, chosen)
    return fetch_places(context, services, row, area, again=again)


def fetch_places(
    context: Context, services: OsmClient, row: TravelRowRef, area: StoredDestination, *, again: bool = False
) -> TravelFetchReport:
    feed = online_feed_id(row, area)
    assert area.box and feed
    reply = _parse_places(services.fetch_places(area.box), "Overpass's reply")
    with fact_write_transaction(context) as fact_reader:
        return _store_places(fact_reader, row, area, feed, reply, fact_reader.tx.now, again)


def import_file(context: Context, name: str, data: Any, changed: int | None, again: bool) -> TravelFetchReport:
    """`changed` is when the file was written."""
    reply = _parse_places(data, "The file")
    points = [point for item in reply.items if (point := places.parse_coordinates(item.statements[1].value))]
    lat, lon = (median(side) for side in zip(*points, strict=True))
    zone = countries.timezone_at(lat, lon)
    with fact_write_transaction(context) as fact_reader:
        tx = fact_reader.tx
        new = StoredDestination(
            name, name, [fold_text(name)], countries.code_for_timezone(zone), zone, lat, lon, None, []
        )
        row, area = find(tx, name) or (_new_row(tx, name), new)
        if (km := places.km_between((lat, lon), area.point)) > _ELSEWHERE_KM:
            raise UsageError(f"These places lie {km:,.0f} km from {area.name}. Add them under another name.")
        feed = _matching_file_feed(fact_reader, row, area, reply) or secrets.token_bytes(16)
        return _store_places(fact_reader, row, area, feed, reply, min(changed or tx.now, tx.now), again)


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data, strict=False)
    except (ValueError, RecursionError) as error:
        raise UnreadableInputError(
            f"The file is not JSON, or is cut short ({str(error)[:100]}). Save the service's reply again, as it came."
        ) from error


def _geocode(services: OsmClient, name: str) -> list[GeocodeResult]:
    if found := services.geocode(name):
        return found
    raise NotFoundError(f"Nominatim knows no place called {name!r}. Check the spelling, or add its country.")


def _parse_places(data: Any, what: str) -> FeedReply:
    try:
        reply = parse_places(data)
    except UnreadableInputError as error:
        raise UnreadableInputError(f"{what} cannot be used. {error}") from error
    if not reply.items:
        why = (
            f"Overpass remarks: {reply.remark} Try again later."
            if reply.remark
            else " ".join(reply.notes) or "Try a larger place."
        )
        raise StilltrueError(f"{what} has no named places, so nothing was changed. {why}")
    return reply


def _store_places(
    fact_reader: FactReader,
    row: TravelRowRef,
    area: StoredDestination,
    feed: bytes,
    reply: FeedReply,
    undated: int,
    again: bool,
) -> TravelFetchReport:
    tx = fact_reader.tx
    tx.scope = row.scope
    time = min(to_micros(reply.time), tx.now) if reply.time else undated
    fetched = feed_updates.apply_reply(tx, feed, reply, area.name, time, again=again, beside=area.feed_ids)
    if not feed_fetches.current_item_keys(tx, [feed]):
        raise StilltrueError(f"All of {area.name}'s places were erased before. Add it with --again to have them back.")
    stored = trips.list_destinations(tx).get(row)
    feeds = list(dict.fromkeys([*(stored or area).feeds, feed.hex()]))
    if stored != (area := replace(area, feeds=feeds)):
        trips.put(tx, row.gid, row.scope, area)
    if reply.remark:
        fetched.notes.append(f"The reply is not whole, so it confirms and retracts nothing. {reply.remark}")
    return fetched


def _new_row(tx: Transaction, name: str) -> TravelRowRef:
    return TravelRowRef(0, digest("destination", tx.scope, fold_text(name)), tx.scope)


def _area_for(tx: Transaction, asked: str, meaning: GeocodeResult) -> tuple[TravelRowRef, StoredDestination]:
    """A second Cambridge takes its region into its name."""
    names = [meaning.name, ", ".join(dict.fromkeys([meaning.name, *meaning.label.split(", ")[-2:]])), meaning.label]
    for name in names:
        row, old = find(tx, name) or (_new_row(tx, name), None)
        if old is None or places.km_between(meaning.point, old.point) <= _ELSEWHERE_KM:
            break
    zone = countries.timezone_at(*meaning.point)
    # Nominatim files Hong Kong under China and Réunion under France, where the advice and the holidays differ.
    country = countries.code_for_timezone(zone) or meaning.country
    called = list(dict.fromkeys([*(old.asked if old else ()), fold_text(asked)]))
    box, feeds = (old.box if old else None) or _fetch_bounding_box(meaning.point, meaning.box), old.feeds if old else []
    return row, StoredDestination(
        old.name if old else name, meaning.label, called, country, zone, *meaning.point, box, feeds
    )


def _fetch_bounding_box(point: LatLon, bounds: BoundingBox) -> BoundingBox:
    degrees = (1 / KM_PER_DEGREE, 1 / KM_PER_DEGREE / max(math.cos(math.radians(point[0])), 0.05))

    def side(axis: int, sign: int, bound: float) -> float:
        reach = min(max(sign * (bound - point[axis]), _MIN_RADIUS_KM * degrees[axis]), _MAX_RADIUS_KM * degrees[axis])
        return round(min(max(point[axis] + sign * reach, -90 * (axis + 1)), 90 * (axis + 1)), 4)

    return side(0, -1, bounds[0]), side(1, -1, bounds[1]), side(0, 1, bounds[2]), side(1, 1, bounds[3])


def _matching_file_feed(
    fact_reader: FactReader, row: TravelRowRef, area: StoredDestination, reply: FeedReply
) -> bytes | None:
    """A saved reply does not hold its query. It is taken for an earlier file's if it has most of that one's places,
    and most of each category that was common there."""
    online, keys = online_feed_id(row, area), {item.key for item in reply.items}
    for feed in (one for one in area.feed_ids if one != online):
        held = places.load_by_ids(fact_reader, feed_fetches.current_item_keys(fact_reader.tx, [feed])).values()
        had = Counter(place.category for place in held)
        kept = Counter(place.category for place in held if place.id in keys)
        if 2 * kept.total() >= had.total() > 0 and all(2 * kept[name] > n for name, n in had.items() if n >= 5):
            return feed
    return None
