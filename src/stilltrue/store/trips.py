"""Destinations and trips. A trip holds none of memory's text: it names places and facts by their observations."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from stilltrue.documents import plain as plain_text
from stilltrue.results.trips import Role
from stilltrue.store import fetches
from stilltrue.store.database import AMONG, Transaction, listed
from stilltrue.store.erasures import Erasures, row_mark

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Gid = str
"""A global id, in hex."""
_VISIBLE = "(?1 IS NULL OR scope = ?1)"


@dataclass(frozen=True)
class Area:
    """A destination."""

    name: str
    label: str
    asked: list[str]
    """The names under which it was added."""
    country: str | None
    zone: str
    lat: float
    lon: float
    box: tuple[float, float, float, float] | None
    """South, west, north and east of what is fetched. With none, it came from files."""
    feeds: list[Gid]

    @property
    def point(self) -> tuple[float, float]:
        return self.lat, self.lon

    @property
    def feed_ids(self) -> list[bytes]:
        return list(map(bytes.fromhex, self.feeds))


@dataclass(frozen=True)
class Visit:
    """A stop. Its times are minutes after midnight."""

    date: date
    start: int
    end: int
    role: Role
    on: list[Gid]
    """The facts that it was planned on. The first says where it is."""
    station: Gid | None


@dataclass(frozen=True)
class Stay:
    """A leg."""

    destination: Gid
    start: date
    days: int
    base: Gid | tuple[float, float] | None
    see: list[Gid]
    skip: list[Gid]
    visits: list[Visit]

    @property
    def dates(self) -> list[date]:
        return [self.start + timedelta(days=day) for day in range(self.days)]

    def is_ahead(self, area: Area, now: datetime) -> bool:
        """Until its last day has ended there."""
        return self.dates[-1] >= now.astimezone(ZoneInfo(area.zone)).date()


@dataclass(frozen=True)
class Journey:
    """A trip."""

    name: str
    stays: list[Stay]
    seen: int
    """The sequence number up to which the user knows of changes in the official advice."""


Body = TypeVar("Body", Area, Journey)


@dataclass(frozen=True)
class Row:
    number: int
    gid: bytes
    scope: str


def areas(tx: Transaction) -> dict[Row, Area]:
    return _all(tx, "destinations", Area)


def journeys(tx: Transaction) -> dict[Row, Journey]:
    """The last changed comes first."""
    return _all(tx, "trips", Journey)


def located(tx: Transaction, stays: Iterable[Stay]) -> list[tuple[Row, Area, Stay]]:
    """Each with its destination, unless that has yet to come from another device."""
    by_gid = {row.gid.hex(): (row, area) for row, area in areas(tx).items()}
    return [(*by_gid[stay.destination], stay) for stay in stays if stay.destination in by_gid]


def made(tx: Transaction, row: Row) -> int:
    return int(tx.value("SELECT time FROM trips WHERE id = ?", row.number))


def gid_of(tx: Transaction, number: int) -> bytes | None:
    gid: bytes | None = tx.value("SELECT gid FROM trips WHERE id = ?", number)
    return gid


def exist(tx: Transaction) -> bool:
    return bool(tx.value(f"SELECT 1 FROM destinations WHERE {_VISIBLE} LIMIT 1", tx.confined_to))


def put(tx: Transaction, gid: bytes, scope: str, body: Area | Journey) -> Row:
    table = "trips" if isinstance(body, Journey) else "destinations"
    text = _adapters()[type(body)].dump_json(body).decode()
    Erasures(tx).lift(row_mark(gid))
    # An insert that turns into an update would use up a number.
    number = tx.value(
        f"UPDATE {table} SET (device, seq, body) = (?, ?, ?) WHERE gid = ? RETURNING id", *tx.stamp(), text, gid
    )
    inserting = f"INSERT INTO {table} (gid, device, seq, scope, time, body) VALUES (?, ?, ?, ?, ?, ?) RETURNING id"
    return Row(number or tx.value(inserting, gid, *tx.stamp(), scope, tx.now, text), gid, scope)


def plain_rows(tx: Transaction) -> list[list[dict[str, Any]]]:
    """Of the destinations, and of the trips."""
    query = f"SELECT gid, scope, body FROM {{}} WHERE {_VISIBLE} ORDER BY seq"
    tables = (tx.rows(query.format(table), tx.confined_to) for table in ("destinations", "trips"))
    return [[{"id": gid, "scope": scope, "body": json.loads(body)} for gid, scope, body in rows] for rows in tables]


def put_back(tx: Transaction, gid: bytes, scope: str, body: Area | Journey) -> None:
    """From an export. One that is here stays as it is, and the advice that came with it is no news."""
    if not tx.value("SELECT 1 FROM (SELECT gid FROM trips UNION ALL SELECT gid FROM destinations) WHERE gid = ?", gid):
        put(tx, gid, scope, replace(body, seen=tx.stamp()[1]) if isinstance(body, Journey) else body)


def checked(kind: type[Body], plain: Any) -> Body:
    """Raises `ValueError` if it is none."""
    body: Body = with_gids(_adapters()[kind].validate_python(plain), lambda gid: bytes.fromhex(gid).hex())
    if isinstance(body, Area):
        is_sound = body.zone in available_timezones() and abs(body.lat) <= 90 and abs(body.lon) <= 180
    else:
        is_sound = all(1 <= stay.days <= 366 and 1000 < stay.start.year < 9000 for stay in body.stays)
        is_sound &= all(one.on and 0 <= one.start < one.end < 1440 for stay in body.stays for one in stay.visits)
    if not is_sound or plain_text(body.name) != body.name:
        raise ValueError
    return body


def with_gids(body: Body, changed: Callable[[Gid], Gid]) -> Body:
    def each(gids: list[Gid]) -> list[Gid]:
        return list(map(changed, gids))

    if isinstance(body, Area):
        return replace(body, feeds=each(body.feeds))  # type: ignore[call-arg, unused-ignore]
    stays = [
        Stay(
            *(changed(stay.destination), stay.start, stay.days),
            changed(stay.base) if isinstance(stay.base, str) else stay.base,
            *(each(stay.see), each(stay.skip)),
            [replace(one, on=each(one.on), station=one.station and changed(one.station)) for one in stay.visits],
        )
        for stay in body.stays
    ]
    return replace(body, stays=stays)


def gids_in(text: str) -> list[bytes]:
    """Those that a stored trip names."""
    found: list[Gid] = []

    def note(gid: Gid) -> Gid:
        found.append(gid)
        return gid

    with_gids(_adapters()[Journey].validate_json(text), note)
    return list(map(bytes.fromhex, found))


def looked_up(tx: Transaction, name: str) -> Any:
    found = tx.value("SELECT reply FROM lookups WHERE scope = ? AND name = ?", tx.scope, name)
    return found and json.loads(found)


def keep_lookup(tx: Transaction, name: str, reply: object) -> None:
    tx.rows("REPLACE INTO lookups VALUES (?, ?, ?, ?)", tx.scope, name, tx.now, json.dumps(reply, ensure_ascii=False))


def within(
    tx: Transaction, matches: Callable[[str], bool], since: int | None, until: int | None
) -> tuple[set[int], set[int]]:
    """The destinations and the trips that were made in a period and have a matching name. Such look-ups go at once."""
    period = f"{_VISIBLE} AND (?2 IS NULL OR time >= ?2) AND (?3 IS NULL OR time < ?3)"
    bounds = tx.confined_to, since, until
    for scope, name, reply in tx.rows(f"SELECT scope, name, reply FROM lookups WHERE {period}", *bounds):
        if matches(name) or matches(reply):
            tx.rows("DELETE FROM lookups WHERE scope = ? AND name = ?", scope, name)
    names = "concat_ws(char(0), body ->> 'name', body ->> 'label', (SELECT group_concat(value) FROM json_each(body, '$.asked')))"  # noqa: E501
    destinations, trips = (
        {
            number
            for number, name in tx.rows(f"SELECT id, {names} FROM {table} WHERE {period}", *bounds)
            if matches(name)
        }
        for table in ("destinations", "trips")
    )
    return destinations, trips


def destinations_of(tx: Transaction, trips: Collection[int]) -> set[Row]:
    stays = [stay for row, journey in journeys(tx).items() if row.number in trips for stay in journey.stays]
    return {row for row, _, _ in located(tx, stays)}


def turns_about(tx: Transaction, trips: Collection[int]) -> set[int]:
    """The answers that read these trips, and the messages that they answered."""
    return tx.numbers(
        "SELECT m.id FROM trips t JOIN links ON read = t.gid JOIN messages a ON a.gid = reader "
        f"JOIN messages m ON (m.chat, m.turn) = (a.chat, a.turn) WHERE t.id {AMONG}",
        listed(trips),
    )


def watch_for(tx: Transaction, watch: int, country: str) -> None:
    """The watch then lasts as long as some trip to that country."""
    tx.rows("UPDATE watches SET options = json_set(options, '$.country', ?) WHERE id = ?", country, watch)


def idle_watches(tx: Transaction) -> set[int]:
    """Those for a country that no trip goes to."""
    visited = (
        "SELECT 1 FROM trips t, json_each(t.body, '$.stays') s JOIN destinations d "
        "ON d.gid = unhex(s.value ->> 'destination') WHERE d.body ->> 'country' = options ->> 'country'"
    )
    return tx.numbers(f"SELECT id FROM watches WHERE options ->> 'country' NOTNULL AND NOT EXISTS ({visited})")


def erase(
    tx: Transaction, destinations: Collection[int], trips: Collection[int], said: Collection[bytes], cut: set[bytes]
) -> tuple[list[bytes], dict[str, int]]:
    """Call once contents have gone from the feeds `cut`. Returns the global ids of what went, and counts.

    A destination goes with its last place, a leg with its destination, and a stop with the fact of where it is.
    """
    gone, counts = {gid.hex() for gid in said}, {"destinations": 0, "trips": 0, "stops": 0}
    rows: list[bytes] = []
    for row, area in areas(tx).items():
        feeds = set(area.feed_ids)
        if row.number in destinations or (feeds & cut and not fetches.keys(tx, feeds)):
            tx.rows("DELETE FROM destinations WHERE id = ?", row.number)
            tx.rows("DELETE FROM lookups WHERE name IN (SELECT value FROM json_each(?))", json.dumps(area.asked))
            gone.add(row.gid.hex())
            rows.append(row.gid)
            counts["destinations"] += 1
    for row, journey in journeys(tx).items():
        stays = _left(journey, gone)
        if row.number in trips or not stays:
            tx.rows("DELETE FROM trips WHERE id = ?", row.number)
            rows.append(row.gid)
            counts["trips"] += 1
        elif stays != journey.stays:
            put(tx, row.gid, row.scope, replace(journey, stays=stays))
            counts["stops"] += sum(len(one.visits) for one in journey.stays) - sum(len(one.visits) for one in stays)
    return rows, counts


def without(text: str, gids: Collection[bytes]) -> str | None:
    """A stored trip with these erased from it, unless nothing is left."""
    journey = _adapters()[Journey].validate_json(text)
    stays = _left(journey, {gid.hex() for gid in gids})
    return _adapters()[Journey].dump_json(replace(journey, stays=stays)).decode() if stays else None


def _left(journey: Journey, gone: set[str]) -> list[Stay]:
    return [_without(stay, gone) for stay in journey.stays if stay.destination not in gone]


def _without(stay: Stay, gone: set[str]) -> Stay:
    def kept(gids: list[Gid]) -> list[Gid]:
        return [gid for gid in gids if gid not in gone]

    visits = [
        replace(visit, on=kept(visit.on), station=None if visit.station in gone else visit.station)
        for visit in stay.visits
        if visit.on[0] not in gone
    ]
    base = None if stay.base in gone else stay.base
    return replace(stay, base=base, see=kept(stay.see), skip=kept(stay.skip), visits=visits)


def _all(tx: Transaction, table: str, kind: type[Body]) -> dict[Row, Body]:
    rows = tx.rows(f"SELECT id, gid, scope, body FROM {table} WHERE {_VISIBLE} ORDER BY seq DESC", tx.confined_to)
    return {Row(*row[:3]): _adapters()[kind].validate_json(row[3]) for row in rows}


@cache
def _adapters() -> "dict[type, TypeAdapter[Any]]":
    from pydantic import TypeAdapter

    return {Area: TypeAdapter(Area), Journey: TypeAdapter(Journey)}
