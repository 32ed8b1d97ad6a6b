"""Find and erase trips and destinations, and remove erased facts from the trips that remain."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace

from stilltrue.store.database import IN_IDS_SQL, Transaction, ids_json
from stilltrue.store.facts import feed_fetches
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import HexGid, LegEdit, LegHistory, StoredLeg, StoredTrip, TravelRowRef


def select_for_erasure(
    tx: Transaction, matches: Callable[[str], bool], since: int | None, until: int | None
) -> tuple[set[int], set[int]]:
    """Return the destinations and trips from a period that have a matching name. Delete matching cached lookups."""
    period = "(?1 IS NULL OR scope = ?1) AND (?2 IS NULL OR time >= ?2) AND (?3 IS NULL OR time < ?3)"
    bounds = tx.confined_to, since, until
    for scope, name, reply in tx.rows(f"SELECT scope, name, reply FROM lookups WHERE {period}", *bounds):
        if matches(name) or matches(reply):
            tx.rows("DELETE FROM lookups WHERE scope = ? AND name = ?", scope, name)
    asked = "(SELECT group_concat(value) FROM json_each(body, '$.asked'))"
    names = f"concat_ws(char(0), body ->> 'name', body ->> 'label', {asked})"

    def select(table: str) -> set[int]:
        rows = tx.rows(f"SELECT id, {names} FROM {table} WHERE {period}", *bounds)
        return {number for number, name in rows if matches(name)}

    return select("destinations"), select("trips")


def destinations_of_trips(tx: Transaction, trip_ids: Collection[int]) -> set[TravelRowRef]:
    legs = [leg for row, trip in trips.list_trips(tx).items() if row.number in trip_ids for leg in trip.stays]
    return {row for row, _, _ in trips.legs_with_destinations(tx, legs)}


def messages_about_trips(tx: Transaction, trip_ids: Collection[int]) -> set[int]:
    """Return the answers that read these trips, and the questions that they answered."""
    return tx.id_set(
        "SELECT m.id FROM trips t JOIN links ON read = t.gid JOIN messages a ON a.gid = reader "
        f"JOIN messages m ON (m.chat, m.turn) = (a.chat, a.turn) WHERE t.id {IN_IDS_SQL}",
        ids_json(trip_ids),
    )


def watches_of_unvisited_countries(tx: Transaction) -> set[int]:
    """Return the watches for countries that no trip goes to."""
    visited = (
        "SELECT 1 FROM trips t, json_each(t.body, '$.stays') s JOIN destinations d "
        "ON d.gid = unhex(s.value ->> 'destination') WHERE d.body ->> 'country' = options ->> 'country'"
    )
    return tx.id_set(f"SELECT id FROM watches WHERE options ->> 'country' NOTNULL AND NOT EXISTS ({visited})")


def erase(
    tx: Transaction,
    destination_ids: Collection[int],
    trip_ids: Collection[int],
    observations: Collection[bytes],
    changed_feeds: set[bytes],
) -> tuple[list[bytes], dict[str, int]]:
    """Erase destinations and trips, and the stops that depend on erased observations. Return global ids and counts.

    Call this after deleting items from `changed_feeds`. A destination is erased with its last place, a leg with its
    destination, and a stop with the fact that gives its location.
    """
    erased, counts = {gid.hex() for gid in observations}, {"destinations": 0, "trips": 0, "stops": 0}
    deleted: list[bytes] = []
    for row, destination in trips.list_destinations(tx).items():
        feeds = set(destination.feed_ids)
        if row.number in destination_ids or (feeds & changed_feeds and not feed_fetches.current_item_keys(tx, feeds)):
            tx.rows("DELETE FROM destinations WHERE id = ?", row.number)
            tx.rows("DELETE FROM lookups WHERE name IN (SELECT value FROM json_each(?))", json.dumps(destination.asked))
            erased.add(row.gid.hex())
            deleted.append(row.gid)
            counts["destinations"] += 1
    for row, trip in trips.list_trips(tx).items():
        remaining = _trip_without_gids(trip, erased)
        if row.number in trip_ids or not remaining.stays:
            tx.rows("DELETE FROM trips WHERE id = ?", row.number)
            deleted.append(row.gid)
            counts["trips"] += 1
        elif remaining != trip:
            trips.put(tx, row.gid, row.scope, remaining)
            before, after = (sum(len(leg.visits) for leg in version.stays) for version in (trip, remaining))
            counts["stops"] += before - after
    return deleted, counts


def remove_gids_from_json(body: str, gids: Collection[bytes]) -> str | None:
    """Return a stored trip without the erased rows, or `None` if no leg is left."""
    remaining = _trip_without_gids(trips.trip_from_json(body), {gid.hex() for gid in gids})
    return trips.to_json(remaining) if remaining.stays else None


def _trip_without_gids(trip: StoredTrip, erased: set[str]) -> StoredTrip:
    def clean_edits(edits: list[LegEdit]) -> list[LegEdit]:
        """An erased base keeps its edit, so that an earlier base does not come back."""
        return [
            replace(edit, gids=[gid for gid in edit.gids if gid not in erased])
            for edit in edits
            if edit.kind == "base" or erased.isdisjoint(edit.gids[:1])
        ]

    def clean_history(history: LegHistory) -> LegHistory:
        """The edit that is left of an erased base is not the user's choice, so it counts as settled."""
        emptied = clean_edits(
            [edit for edit in history.all_edits if edit.kind == "base" and not erased.isdisjoint(edit.gids)]
        )
        overruled = [edit for edit in history.overruled if erased.isdisjoint(edit.gids)]
        settled = sorted({*history.settled, *(edit.id for edit in emptied)})
        last, edits = _leg_without_gids(history.last, erased), clean_edits(history.edits)
        return LegHistory(last, history.rank, edits, clean_edits(history.pending), overruled, settled)

    legs = [_leg_without_gids(leg, erased) for leg in trip.stays if leg.destination not in erased]
    histories = [clean_history(history) for history in trip.history if history.last.destination not in erased]
    return replace(trip, stays=legs, history=histories)


def _leg_without_gids(leg: StoredLeg, erased: set[str]) -> StoredLeg:
    def kept(gids: list[HexGid]) -> list[HexGid]:
        return [gid for gid in gids if gid not in erased]

    stops = [
        replace(stop, on=kept(stop.on), station=None if stop.station in erased else stop.station)
        for stop in leg.visits
        if stop.on[0] not in erased
    ]
    base = None if leg.base in erased else leg.base
    return replace(leg, base=base, see=kept(leg.see), skip=kept(leg.skip), visits=stops)
