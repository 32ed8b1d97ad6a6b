"""Store destinations and trips as JSON. A trip holds no text from memory: it refers to facts by their observations.

The field names are part of the stored format: `stays` are a trip's legs, and `visits` are a leg's stops.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from stilltrue.documents import sanitize_text
from stilltrue.results.trips import StopRole
from stilltrue.store.database import Transaction
from stilltrue.store.tombstones import Tombstones, row_fingerprint

if TYPE_CHECKING:
    from pydantic import TypeAdapter

HexGid = str
"""A global id, in hex."""
LegKey = tuple[HexGid, str]
"""A leg's destination and id."""
EditKind = Literal["add", "drop", "start", "days", "base", "see", "skip", "clear", "repair", "dismiss"]
_VISIBLE = "(?1 IS NULL OR scope = ?1)"
# About 60 km. Two destinations with the same name that are further apart are different towns.
_SAME_TOWN_DEGREES = 0.55


@dataclass(frozen=True)
class StoredDestination:
    name: str
    label: str
    asked: list[str]
    """The names under which the user added the destination."""
    country: str | None
    zone: str
    lat: float
    lon: float
    box: tuple[float, float, float, float] | None
    """The south, west, north and east edges of the fetched area. `None` if the places came from files."""
    feeds: list[HexGid]

    @property
    def point(self) -> tuple[float, float]:
        return self.lat, self.lon

    @property
    def feed_ids(self) -> list[bytes]:
        return list(map(bytes.fromhex, self.feeds))


@dataclass(frozen=True)
class StoredStop:
    """One stop of a day's plan. `start` and `end` are minutes after midnight."""

    date: date
    start: int
    end: int
    role: StopRole
    on: list[HexGid]
    """The facts that the stop was planned on. The first gives its location."""
    station: HexGid | None


@dataclass(frozen=True)
class StoredLeg:
    """The part of a trip that is spent at one destination."""

    destination: HexGid
    start: date
    days: int
    base: HexGid | tuple[float, float] | None
    see: list[HexGid]
    skip: list[HexGid]
    visits: list[StoredStop]
    id: str = ""
    """Distinguishes the leg from the trip's other legs to the same destination, on every device."""

    @property
    def key(self) -> LegKey:
        return self.destination, self.id

    @property
    def dates(self) -> list[date]:
        return [self.start + timedelta(days=day) for day in range(self.days)]

    def is_current_or_upcoming(self, destination: StoredDestination, now: datetime) -> bool:
        """Return whether the leg's last day has not ended yet in the destination's time zone."""
        return self.dates[-1] >= now.astimezone(ZoneInfo(destination.zone)).date()


@dataclass(frozen=True)
class LegEdit:
    """One change that the user made to a leg."""

    time: int
    kind: EditKind
    gids: list[HexGid] = field(default_factory=list)
    """The place that was edited. For a dismissal, followed by the other facts that the user has seen about it."""
    day: date | None = None
    """The leg's first day, or the day from which a repair removed the place."""
    days: int | None = None
    point: tuple[float, float] | None = None

    @property
    def id(self) -> str:
        fields = json.dumps([self.time, self.kind, self.gids, self.day, self.days, self.point], default=str)
        return hashlib.sha256(fields.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class LegHistory:
    """What sync needs to merge a leg that several devices have edited."""

    last: StoredLeg
    """The leg as one device left it, before any merge."""
    rank: tuple[int, int, int]
    """When `last` was planned from scratch, planned at all, and changed. In a merge the highest keeps its stops."""
    edits: list[LegEdit]
    """The edits that led to `last`."""
    pending: list[LegEdit]
    """The edits that `last` lacks: those of other devices, and the dropping of the leg."""
    overruled: list[LegEdit] = field(default_factory=list)
    """The edits that lost to a later edit by a device that had not received them."""
    settled: list[str] = field(default_factory=list)
    """The ids of the edits that the user has knowingly replaced or given up."""

    @property
    def all_edits(self) -> list[LegEdit]:
        return [*self.edits, *self.pending]


@dataclass(frozen=True)
class StoredTrip:
    name: str
    stays: list[StoredLeg]
    seen: int
    """The sequence number up to which the user has seen the changes in official travel advice."""
    history: list[LegHistory] = field(default_factory=list)
    """The history of each leg, including dropped legs. Empty in a trip that 0.1.0 stored."""
    inherited: int = 0
    """The sequence number of the last version from 0.1.0 that the history includes."""


class TripVersion(NamedTuple):
    journey: StoredTrip
    seq: int


TripOrDestination = TypeVar("TripOrDestination", StoredDestination, StoredTrip)


@dataclass(frozen=True)
class TravelRowRef:
    number: int
    gid: bytes
    scope: str


def list_destinations(tx: Transaction) -> dict[TravelRowRef, StoredDestination]:
    return _list_rows(tx, "destinations", _adapters()[StoredDestination].validate_json)


def list_trips(tx: Transaction) -> dict[TravelRowRef, StoredTrip]:
    """Return the trips, the most recently changed first."""
    return _list_rows(tx, "trips", trip_from_json)


def legs_with_destinations(
    tx: Transaction, legs: Iterable[StoredLeg]
) -> list[tuple[TravelRowRef, StoredDestination, StoredLeg]]:
    """Pair each leg with its destination. Skip legs whose destination has not arrived from another device yet."""
    by_gid = {row.gid.hex(): (row, destination) for row, destination in list_destinations(tx).items()}
    return [(*by_gid[leg.destination], leg) for leg in legs if leg.destination in by_gid]


def created_time(tx: Transaction, row: TravelRowRef) -> int:
    return int(tx.value("SELECT time FROM trips WHERE id = ?", row.number))


def trip_seq(tx: Transaction, row: TravelRowRef) -> int:
    """Return the sequence number of the trip's last change, or 0 if the trip is not stored yet."""
    return int(tx.value("SELECT seq FROM trips WHERE id = ?", row.number) or 0)


def trip_from_json(text: str) -> StoredTrip:
    """Parse a trip. A leg stored by 0.1.0 has no id, so number it among the legs to its destination."""
    trip: StoredTrip = _adapters()[StoredTrip].validate_json(text)
    destinations = [leg.destination for leg in trip.stays]
    legs = [
        leg if leg.id else replace(leg, id=str(destinations[:index].count(leg.destination)))
        for index, leg in enumerate(trip.stays)
    ]
    return replace(trip, stays=legs)


def to_json(body: StoredDestination | StoredTrip) -> str:
    return _adapters()[type(body)].dump_json(body).decode()


def has_destinations(tx: Transaction) -> bool:
    return bool(tx.value(f"SELECT 1 FROM destinations WHERE {_VISIBLE} LIMIT 1", tx.confined_to))


def put(tx: Transaction, gid: bytes, scope: str, body: StoredDestination | StoredTrip) -> TravelRowRef:
    table = "trips" if isinstance(body, StoredTrip) else "destinations"
    text = to_json(body)
    Tombstones(tx).remove(row_fingerprint(gid))
    # An upsert would use up an id even when it updates.
    update = f"UPDATE {table} SET (device, seq, body) = (?, ?, ?) WHERE gid = ? RETURNING id"
    number = tx.value(update, *tx.next_device_seq(), text, gid)
    return TravelRowRef(number or tx.insert_stamped(table, gid=gid, scope=scope, time=tx.now, body=text), gid, scope)


def parse_and_validate(kind: type[TripOrDestination], data: Any) -> TripOrDestination:
    """Parse an exported destination or trip. Raise `ValueError` if it is not valid."""
    body: TripOrDestination = map_gids(_adapters()[kind].validate_python(data), lambda gid: bytes.fromhex(gid).hex())
    if isinstance(body, StoredDestination):
        is_valid = body.zone in available_timezones() and abs(body.lat) <= 90 and abs(body.lon) <= 180
    else:
        is_valid = _is_valid_trip(body)
    if not is_valid or sanitize_text(body.name) != body.name:
        raise ValueError
    return body


def _is_valid_trip(trip: StoredTrip) -> bool:
    legs = [*trip.stays, *(history.last for history in trip.history)]
    edits = [edit for history in trip.history for edit in (*history.all_edits, *history.overruled)]
    recorded = {history.last.key for history in trip.history}
    has_complete_history = not recorded or all(leg.id and leg.key in recorded for leg in trip.stays)
    return has_complete_history and all(map(_is_valid_leg, legs)) and all(map(_is_valid_edit, edits))


def _is_valid_leg(leg: StoredLeg) -> bool:
    has_valid_stops = all(stop.on and 0 <= stop.start < stop.end < 1440 for stop in leg.visits)
    return has_valid_stops and _is_valid_period(leg.start, leg.days)


def _is_valid_edit(edit: LegEdit) -> bool:
    needs_place = edit.kind not in ("add", "drop", "start", "days", "base")
    return (bool(edit.gids) or not needs_place) and _is_valid_period(edit.day, edit.days)


def _is_valid_period(start: date | None, days: int | None) -> bool:
    return (start is None or 1000 < start.year < 9000) and (days is None or 1 <= days <= 366)


def map_gids(body: TripOrDestination, change: Callable[[HexGid], HexGid]) -> TripOrDestination:
    """Return a copy of the body with `change` applied to every global id in it."""

    def map_all(gids: list[HexGid]) -> list[HexGid]:
        return list(map(change, gids))

    def map_leg(leg: StoredLeg) -> StoredLeg:
        return replace(
            leg,
            destination=change(leg.destination),
            base=change(leg.base) if isinstance(leg.base, str) else leg.base,
            see=map_all(leg.see),
            skip=map_all(leg.skip),
            visits=list(map(map_stop, leg.visits)),
        )

    def map_stop(stop: StoredStop) -> StoredStop:
        return replace(stop, on=map_all(stop.on), station=stop.station and change(stop.station))

    def map_edits(edits: list[LegEdit]) -> list[LegEdit]:
        return [replace(edit, gids=map_all(edit.gids)) for edit in edits]

    def map_history(old: LegHistory) -> LegHistory:
        last = map_leg(old.last)
        edits, pending, overruled = map(map_edits, (old.edits, old.pending, old.overruled))
        return replace(old, last=last, edits=edits, pending=pending, overruled=overruled)

    if isinstance(body, StoredDestination):
        return replace(body, feeds=map_all(body.feeds))  # type: ignore[call-arg, unused-ignore]
    history = list(map(map_history, body.history))
    return replace(body, stays=list(map(map_leg, body.stays)), history=history)


def referenced_gids(body: str) -> list[bytes]:
    """Return the global ids that a stored trip refers to."""
    found: list[HexGid] = []

    def collect(gid: HexGid) -> HexGid:
        found.append(gid)
        return gid

    map_gids(trip_from_json(body), collect)
    return list(map(bytes.fromhex, found))


def merge_destinations(newer: str, older: str) -> str | None:
    """Add the feeds and names of an older version to a destination's JSON. Return `None` if nothing is added."""
    first, second = (_adapters()[StoredDestination].validate_json(text) for text in (newer, older))
    if max(abs(first.lat - second.lat), abs(first.lon - second.lon)) > _SAME_TOWN_DEGREES:
        return None
    feeds, asked = (list(dict.fromkeys(both)) for both in (first.feeds + second.feeds, first.asked + second.asked))
    merged = replace(first, feeds=feeds, asked=asked, box=first.box or second.box)
    return None if merged == first else to_json(merged)


def get_cached_lookup(tx: Transaction, name: str) -> Any:
    found = tx.value("SELECT reply FROM lookups WHERE scope = ? AND name = ?", tx.scope, name)
    return found and json.loads(found)


def cache_lookup(tx: Transaction, name: str, reply: object) -> None:
    tx.rows("REPLACE INTO lookups VALUES (?, ?, ?, ?)", tx.scope, name, tx.now, json.dumps(reply, ensure_ascii=False))


def set_watch_country(tx: Transaction, watch: int, country: str) -> None:
    """Tie a watch to a country, so that it lasts only as long as some trip goes there."""
    tx.rows("UPDATE watches SET options = json_set(options, '$.country', ?) WHERE id = ?", country, watch)


def _list_rows(
    tx: Transaction, table: str, parse: Callable[[str], TripOrDestination]
) -> dict[TravelRowRef, TripOrDestination]:
    rows = tx.rows(f"SELECT id, gid, scope, body FROM {table} WHERE {_VISIBLE} ORDER BY seq DESC", tx.confined_to)
    return {TravelRowRef(*row[:3]): parse(row[3]) for row in rows}


@cache
def _adapters() -> "dict[type, TypeAdapter[Any]]":
    from pydantic import TypeAdapter

    return {StoredDestination: TypeAdapter(StoredDestination), StoredTrip: TypeAdapter(StoredTrip)}
