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
from stilltrue.errors import MissingError, StilltrueError, UnreadableError, UsageError
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import read_facts, write_facts
from stilltrue.ingest import feed_updates as intake
from stilltrue.results.trips import Candidate, Destination, Fetched
from stilltrue.sources.feeds import Reply
from stilltrue.store.database import Transaction
from stilltrue.store.facts import fetches
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Area, Row
from stilltrue.text.terms import fold
from stilltrue.travel import countries, places
from stilltrue.travel.places import KM_A_DEGREE
from stilltrue.travel.sources.osm import Point, read_places
from stilltrue.travel.sources.osm_client import Box, Meaning, Services, query_for

# The area that is fetched reaches at least and at most this far from the centre.
_LEAST_KM, _MOST_KM = 2, 9
_ELSEWHERE_KM = 60
_A_COUNTRY = 4


def find(tx: Transaction, name: str) -> tuple[Row, Area] | None:
    wanted = fold(name)
    every = trips.areas(tx).items()
    named = [(row, area) for row, area in every if wanted in (fold(area.name), fold(area.label))]
    return next(iter(named or [(row, area) for row, area in every if wanted in area.asked]), None)


def named(tx: Transaction, name: str) -> tuple[Row, Area]:
    if found := find(tx, name):
        return found
    others = ", ".join(sorted(area.name for area in trips.areas(tx).values()))
    raise MissingError(
        f"{name!r} has not been added. Run `stilltrue trip add` with its name first."
        + (f" There is: {others}." if others else "")
    )


def feed_of(row: Row, area: Area) -> bytes | None:
    """Of the places that are fetched. Each file has its own."""
    return area.box and digest(row.scope, query_for(area.box))


def shown(tx: Transaction, area: Area) -> Destination:
    time = fetches.latest(tx, area.feed_ids, whole=False)
    return Destination(
        *(area.name, area.label, countries.name_of(area.country), area.zone, area.lat, area.lon),
        places=len(fetches.keys(tx, area.feed_ids)),
        as_of=None if time is None else from_micros(time, tx.clock.zone),
        is_online=area.box is not None,
    )


def candidates(services: Services, name: str) -> list[Candidate]:
    return [Candidate(one.name, one.label, *one.point) for one in _meanings(services, name)]


def add_online(context: Context, services: Services, name: str, pick: int | None, again: bool) -> Fetched:
    with read_facts(context) as fact_reader:
        known = find(fact_reader.tx, name)
    if known and known[1].box and pick is None:
        return fetch(context, services, *known, again=again)
    meanings = _meanings(services, name)
    pick = 1 if pick is None and len(meanings) == 1 else pick
    if pick is None or not 1 <= pick <= len(meanings):
        listed = "".join(f"\n  {number}. {one.label}" for number, one in enumerate(meanings, 1))
        raise UsageError(f"Say which {name} with --pick, or add its region to the name:{listed}")
    chosen = meanings[pick - 1]
    if chosen.rank <= _A_COUNTRY and places.km_between(chosen.box[:2], chosen.box[2:]) > 100:
        raise UsageError(f"{chosen.name} is a whole country. Add each town that you want to see.")
    with read_facts(context) as fact_reader:
        row, area = _area_for(fact_reader.tx, name, chosen)
    return fetch(context, services, row, area, again=again)


def fetch(context: Context, services: Services, row: Row, area: Area, *, again: bool = False) -> Fetched:
    feed = feed_of(row, area)
    assert area.box and feed
    reply = _read(services.places(area.box), "Overpass's reply")
    with write_facts(context) as fact_reader:
        return _take(fact_reader, row, area, feed, reply, fact_reader.tx.now, again)


def add_file(context: Context, name: str, data: Any, changed: int | None, again: bool) -> Fetched:
    """`changed` is when the file was written."""
    reply = _read(data, "The file")
    points = [point for item in reply.items if (point := places.point_in(item.statements[1].value))]
    lat, lon = (median(side) for side in zip(*points, strict=True))
    zone = countries.zone_at(lat, lon)
    with write_facts(context) as fact_reader:
        tx = fact_reader.tx
        new = Area(name, name, [fold(name)], countries.code_of_zone(zone), zone, lat, lon, None, [])
        row, area = find(tx, name) or (_new_row(tx, name), new)
        if (km := places.km_between((lat, lon), area.point)) > _ELSEWHERE_KM:
            raise UsageError(f"These places lie {km:,.0f} km from {area.name}. Add them under another name.")
        feed = _same_query(fact_reader, row, area, reply) or secrets.token_bytes(16)
        return _take(fact_reader, row, area, feed, reply, min(changed or tx.now, tx.now), again)


def parsed(data: bytes) -> Any:
    try:
        return json.loads(data, strict=False)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(
            f"The file is not JSON, or is cut short ({str(error)[:100]}). Save the service's reply again, as it came."
        ) from error


def _meanings(services: Services, name: str) -> list[Meaning]:
    if found := services.meanings(name):
        return found
    raise MissingError(f"Nominatim knows no place called {name!r}. Check the spelling, or add its country.")


def _read(data: Any, what: str) -> Reply:
    try:
        reply = read_places(data)
    except UnreadableError as error:
        raise UnreadableError(f"{what} cannot be used. {error}") from error
    if not reply.items:
        why = (
            f"Overpass remarks: {reply.remark} Try again later."
            if reply.remark
            else " ".join(reply.notes) or "Try a larger place."
        )
        raise StilltrueError(f"{what} has no named places, so nothing was changed. {why}")
    return reply


def _take(
    fact_reader: FactReader, row: Row, area: Area, feed: bytes, reply: Reply, undated: int, again: bool
) -> Fetched:
    tx = fact_reader.tx
    tx.scope = row.scope
    time = min(to_micros(reply.time), tx.now) if reply.time else undated
    fetched = intake.take(tx, feed, reply, area.name, time, again=again, beside=area.feed_ids)
    if not fetches.keys(tx, [feed]):
        raise StilltrueError(f"All of {area.name}'s places were erased before. Add it with --again to have them back.")
    stored = trips.areas(tx).get(row)
    feeds = list(dict.fromkeys([*(stored or area).feeds, feed.hex()]))
    if stored != (area := replace(area, feeds=feeds)):
        trips.put(tx, row.gid, row.scope, area)
    if reply.remark:
        fetched.notes.append(f"The reply is not whole, so it confirms and retracts nothing. {reply.remark}")
    return fetched


def _new_row(tx: Transaction, name: str) -> Row:
    return Row(0, digest("destination", tx.scope, fold(name)), tx.scope)


def _area_for(tx: Transaction, asked: str, meaning: Meaning) -> tuple[Row, Area]:
    """A second Cambridge takes its region into its name."""
    names = [meaning.name, ", ".join(dict.fromkeys([meaning.name, *meaning.label.split(", ")[-2:]])), meaning.label]
    for name in names:
        row, old = find(tx, name) or (_new_row(tx, name), None)
        if old is None or places.km_between(meaning.point, old.point) <= _ELSEWHERE_KM:
            break
    zone = countries.zone_at(*meaning.point)
    # Nominatim files Hong Kong under China and Réunion under France, where the advice and the holidays differ.
    country = countries.code_of_zone(zone) or meaning.country
    called = list(dict.fromkeys([*(old.asked if old else ()), fold(asked)]))
    box, feeds = (old.box if old else None) or _box(meaning.point, meaning.box), old.feeds if old else []
    return row, Area(old.name if old else name, meaning.label, called, country, zone, *meaning.point, box, feeds)


def _box(point: Point, bounds: Box) -> Box:
    degrees = (1 / KM_A_DEGREE, 1 / KM_A_DEGREE / max(math.cos(math.radians(point[0])), 0.05))

    def side(axis: int, sign: int, bound: float) -> float:
        reach = min(max(sign * (bound - point[axis]), _LEAST_KM * degrees[axis]), _MOST_KM * degrees[axis])
        return round(min(max(point[axis] + sign * reach, -90 * (axis + 1)), 90 * (axis + 1)), 4)

    return side(0, -1, bounds[0]), side(1, -1, bounds[1]), side(0, 1, bounds[2]), side(1, 1, bounds[3])


def _same_query(fact_reader: FactReader, row: Row, area: Area, reply: Reply) -> bytes | None:
    """A saved reply does not hold its query. It is taken for an earlier file's if it has most of that one's places,
    and most of each category that was common there."""
    online, keys = feed_of(row, area), {item.key for item in reply.items}
    for feed in (one for one in area.feed_ids if one != online):
        held = places.with_ids(fact_reader, fetches.keys(fact_reader.tx, [feed])).values()
        had = Counter(place.category for place in held)
        kept = Counter(place.category for place in held if place.id in keys)
        if 2 * kept.total() >= had.total() > 0 and all(2 * kept[name] > n for name, n in had.items() if n >= 5):
            return feed
    return None
