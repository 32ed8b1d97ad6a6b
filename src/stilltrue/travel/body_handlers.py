"""Handlers that let export and sync restore and merge stored destinations and trips."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from stilltrue.facts.freshness import read_half_lives
from stilltrue.facts.reader import FactReader
from stilltrue.settings import Settings
from stilltrue.store.database import Transaction
from stilltrue.store.travel import erase_trips, trips
from stilltrue.store.travel.trips import StoredDestination, StoredTrip, TravelRowRef, TripVersion


class DestinationHandler:
    def from_export(self, body: Any, change_id: Callable[[bytes], bytes]) -> StoredDestination:
        destination = trips.parse_and_validate(StoredDestination, body)
        return trips.map_gids(destination, lambda gid: change_id(bytes.fromhex(gid)).hex())

    def restore(self, tx: Transaction, gid: bytes, scope: str, body: StoredDestination) -> None:
        trips.put(tx, gid, scope, body)

    def references(self, body: str) -> list[bytes]:
        return []

    def without(self, body: str, erased: Collection[bytes]) -> str | None:
        return body

    def merge(
        self, tx: Transaction, number: int, winner: dict[str, Any], loser: dict[str, Any], are_concurrent: bool
    ) -> str | None:
        return trips.merge_destinations(winner["body"], loser["body"])


class TripHandler:
    references, without = staticmethod(trips.referenced_gids), staticmethod(erase_trips.remove_gids_from_json)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def from_export(self, body: Any, change_id: Callable[[bytes], bytes]) -> StoredTrip:
        trip = trips.parse_and_validate(StoredTrip, body)
        return trips.map_gids(trip, lambda gid: change_id(bytes.fromhex(gid)).hex())

    def restore(self, tx: Transaction, gid: bytes, scope: str, body: StoredTrip) -> None:
        """Store an imported trip, marking the advice that was imported with it as already seen."""
        trips.put(tx, gid, scope, replace(body, seen=tx.next_device_seq()[1]))

    def merge(
        self, tx: Transaction, number: int, winner: dict[str, Any], loser: dict[str, Any], are_concurrent: bool
    ) -> str | None:
        from stilltrue.travel.editing.merge import merge_versions

        newer, older = (TripVersion(trips.trip_from_json(row["body"]), row["seq"]) for row in (winner, loser))
        reader = FactReader(tx, read_half_lives(self._settings.list()))
        row = TravelRowRef(number, winner["gid"], winner["scope"])
        trip = merge_versions(reader, row, newer, older, are_concurrent)
        return None if trip == newer.journey else trips.to_json(trip)
