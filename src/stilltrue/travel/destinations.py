"""Add a destination from OpenStreetMap or from a saved file, and fetch its places again."""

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
from stilltrue.results.trips import Destination, DestinationCandidate, TravelFetchReport
from stilltrue.store.database import Transaction
from stilltrue.store.facts import feed_fetches
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import StoredDestination, TravelRowRef
from stilltrue.text.terms import fold_text
from stilltrue.travel import countries, places
from stilltrue.travel.messages import trip_message
from stilltrue.travel.places import KM_PER_DEGREE
from stilltrue.travel.sources import feed_updates
from stilltrue.travel.sources.feeds import FeedReply
from stilltrue.travel.sources.osm import LatLon, parse_places
from stilltrue.travel.sources.osm_client import BoundingBox, GeocodeResult, OsmClient, overpass_query

# The area that is fetched reaches at least and at most this far from the centre.
_MIN_RADIUS_KM, _MAX_RADIUS_KM = 2, 9
_SAME_TOWN_KM = 60
_COUNTRY_RANK = 4


def find(tx: Transaction, name: str) -> tuple[TravelRowRef, StoredDestination] | None:
    wanted = fold_text(name)
    stored = trips.list_destinations(tx).items()
    named = [(row, place) for row, place in stored if wanted in (fold_text(place.name), fold_text(place.label))]
    return next(iter(named or [(row, place) for row, place in stored if wanted in place.asked]), None)


def require_destination(tx: Transaction, name: str) -> tuple[TravelRowRef, StoredDestination]:
    if found := find(tx, name):
        return found
    others = ", ".join(sorted(destination.name for destination in trips.list_destinations(tx).values()))
    raise NotFoundError(trip_message("unknown_destination", name=name, others=f"There is: {others}." if others else ""))


def online_feed_id(row: TravelRowRef, destination: StoredDestination) -> bytes | None:
    """Return the id of the feed of fetched places. Each imported file is a separate feed."""
    return destination.box and digest(row.scope, overpass_query(destination.box))


def build_destination_result(tx: Transaction, destination: StoredDestination) -> Destination:
    time = feed_fetches.last_fetch_time(tx, destination.feed_ids, whole=False)
    count = len(feed_fetches.current_item_keys(tx, destination.feed_ids))
    as_of = None if time is None else from_micros(time, tx.clock.zone)
    about = destination.name, destination.label, countries.country_name(destination.country), destination.zone
    return Destination(*about, *destination.point, places=count, as_of=as_of, is_online=destination.box is not None)


def search_candidates(client: OsmClient, name: str) -> list[DestinationCandidate]:
    return [DestinationCandidate(result.name, result.label, *result.point) for result in _geocode(client, name)]


def add_online(context: Context, client: OsmClient, name: str, pick: int | None, again: bool) -> TravelFetchReport:
    with fact_read_transaction(context) as reader:
        facts = find(reader.tx, name)
    if facts and facts[1].box and pick is None:
        return fetch_places(context, client, *facts, again=again)
    results = _geocode(client, name)
    pick = 1 if pick is None and len(results) == 1 else pick
    if pick is None or not 1 <= pick <= len(results):
        listed = "".join(f"\n  {number}. {result.label}" for number, result in enumerate(results, 1))
        raise UsageError(f"Say which {name} with --pick, or add its region to the name:{listed}")
    chosen = results[pick - 1]
    if chosen.rank <= _COUNTRY_RANK and places.km_between(chosen.box[:2], chosen.box[2:]) > 100:
        raise UsageError(f"{chosen.name} is a whole country. Add each town that you want to see.")
    with fact_read_transaction(context) as reader:
        row, destination = _build_destination(reader.tx, name, chosen)
    return fetch_places(context, client, row, destination, again=again)


def fetch_places(
    context: Context, client: OsmClient, row: TravelRowRef, destination: StoredDestination, *, again: bool = False
) -> TravelFetchReport:
    feed = online_feed_id(row, destination)
    assert destination.box and feed
    reply = _parse_places(client.fetch_places(destination.box), "Overpass's reply")
    with fact_write_transaction(context) as reader:
        return _store_places(reader, row, destination, feed, reply, reader.tx.now, again)


def import_file(context: Context, name: str, data: Any, modified: int | None, again: bool) -> TravelFetchReport:
    """Import a saved Overpass reply. `modified` is the file's modification time."""
    reply = _parse_places(data, "The file")
    points = [point for item in reply.items if (point := places.parse_coordinates(item.statements[1].value))]
    lat, lon = (median(side) for side in zip(*points, strict=True))
    zone = countries.timezone_at(lat, lon)
    country = countries.code_for_timezone(zone)
    with fact_write_transaction(context) as reader:
        tx = reader.tx
        new = StoredDestination(name, name, [fold_text(name)], country, zone, lat, lon, None, [])
        row, destination = find(tx, name) or (_new_row(tx, name), new)
        if (km := places.km_between((lat, lon), destination.point)) > _SAME_TOWN_KM:
            raise UsageError(f"These places lie {km:,.0f} km from {destination.name}. Add them under another name.")
        feed = _matching_file_feed(reader, row, destination, reply) or secrets.token_bytes(16)
        return _store_places(reader, row, destination, feed, reply, min(modified or tx.now, tx.now), again)


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data, strict=False)
    except (ValueError, RecursionError) as error:
        raise UnreadableInputError(
            f"The file is not JSON, or is cut short ({str(error)[:100]}). Save the service's reply again, as it came."
        ) from error


def _geocode(client: OsmClient, name: str) -> list[GeocodeResult]:
    if found := client.geocode(name):
        return found
    raise NotFoundError(f"Nominatim knows no place called {name!r}. Check the spelling, or add its country.")


def _parse_places(data: Any, what: str) -> FeedReply:
    try:
        reply = parse_places(data)
    except UnreadableInputError as error:
        raise UnreadableInputError(f"{what} cannot be used. {error}") from error
    if not reply.items:
        why = " ".join(reply.notes) or "Try a larger place."
        if reply.incomplete_reason:
            why = f"Overpass remarks: {reply.incomplete_reason} Try again later."
        raise StilltrueError(f"{what} has no named places, so nothing was changed. {why}")
    return reply


def _store_places(
    reader: FactReader,
    row: TravelRowRef,
    destination: StoredDestination,
    feed: bytes,
    reply: FeedReply,
    default_time: int,
    again: bool,
) -> TravelFetchReport:
    tx = reader.tx
    tx.scope = row.scope
    time = min(to_micros(reply.time), tx.now) if reply.time else default_time
    name = destination.name
    fetched = feed_updates.apply_reply(tx, feed, reply, name, time, again=again, beside=destination.feed_ids)
    if not feed_fetches.current_item_keys(tx, [feed]):
        raise StilltrueError(f"All of {name}'s places were erased before. Add it with --again to have them back.")
    stored = trips.list_destinations(tx).get(row)
    feeds = list(dict.fromkeys([*(stored or destination).feeds, feed.hex()]))
    if stored != (destination := replace(destination, feeds=feeds)):
        trips.put(tx, row.gid, row.scope, destination)
    if reply.incomplete_reason:
        fetched.notes.append(f"The reply is not whole, so it confirms and retracts nothing. {reply.incomplete_reason}")
    return fetched


def _new_row(tx: Transaction, name: str) -> TravelRowRef:
    return TravelRowRef(0, digest("destination", tx.scope, fold_text(name)), tx.scope)


def _build_destination(tx: Transaction, asked: str, result: GeocodeResult) -> tuple[TravelRowRef, StoredDestination]:
    """Find or build the destination for a geocoding result. A second Cambridge gets its region added to its name."""
    names = [result.name, ", ".join(dict.fromkeys([result.name, *result.label.split(", ")[-2:]])), result.label]
    for name in names:
        row, old = find(tx, name) or (_new_row(tx, name), None)
        if old is None or places.km_between(result.point, old.point) <= _SAME_TOWN_KM:
            break
    zone = countries.timezone_at(*result.point)
    # Nominatim files Hong Kong under China and Réunion under France, where the advice and the holidays differ.
    country = countries.code_for_timezone(zone) or result.country
    if old:
        name, aliases, box, feeds = old.name, old.asked, old.box, old.feeds
    else:
        aliases, box, feeds = [], None, []
    aliases = list(dict.fromkeys([*aliases, fold_text(asked)]))
    box = box or _fetch_bounding_box(result.point, result.box)
    return row, StoredDestination(name, result.label, aliases, country, zone, *result.point, box, feeds)


def _fetch_bounding_box(point: LatLon, bounds: BoundingBox) -> BoundingBox:
    degrees = (1 / KM_PER_DEGREE, 1 / KM_PER_DEGREE / max(math.cos(math.radians(point[0])), 0.05))

    def side(axis: int, sign: int, bound: float) -> float:
        reach = min(max(sign * (bound - point[axis]), _MIN_RADIUS_KM * degrees[axis]), _MAX_RADIUS_KM * degrees[axis])
        return round(min(max(point[axis] + sign * reach, -90 * (axis + 1)), 90 * (axis + 1)), 4)

    return side(0, -1, bounds[0]), side(1, -1, bounds[1]), side(0, 1, bounds[2]), side(1, 1, bounds[3])


def _matching_file_feed(
    reader: FactReader, row: TravelRowRef, destination: StoredDestination, reply: FeedReply
) -> bytes | None:
    """Find the imported file that this reply is a newer version of.

    A saved reply lacks its query, so it matches if it has most of a file's places and of each common category.
    """
    online, keys = online_feed_id(row, destination), {item.key for item in reply.items}
    for feed in (feed for feed in destination.feed_ids if feed != online):
        old_places = places.load_by_ids(reader, feed_fetches.current_item_keys(reader.tx, [feed])).values()
        old_counts = Counter(place.category for place in old_places)
        kept_counts = Counter(place.category for place in old_places if place.id in keys)
        has_categories = all(2 * kept_counts[name] > count for name, count in old_counts.items() if count >= 5)
        if 2 * kept_counts.total() >= old_counts.total() > 0 and has_categories:
            return feed
    return None
