"""What export and sync need to know about stored destinations and trips."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from stilltrue.facts.freshness import half_lives
from stilltrue.facts.reader import FactReader
from stilltrue.settings import Settings
from stilltrue.store.database import Transaction
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Area, Journey, Row, TripVersion


class DestinationHandler:
    def from_export(self, body: Any, change_id: Callable[[bytes], bytes]) -> Area:
        return trips.with_gids(trips.checked(Area, body), lambda gid: change_id(bytes.fromhex(gid)).hex())

    def restore(self, tx: Transaction, gid: bytes, scope: str, body: Area) -> None:
        trips.put(tx, gid, scope, body)

    def references(self, body: str) -> list[bytes]:
        return []

    def without(self, body: str, erased: Collection[bytes]) -> str | None:
        return body

    def merge(
        self, tx: Transaction, number: int, winner: dict[str, Any], loser: dict[str, Any], are_concurrent: bool
    ) -> str | None:
        return trips.merged_area(winner["body"], loser["body"])


class TripHandler:
    references, without = staticmethod(trips.gids_in), staticmethod(trips.without)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def from_export(self, body: Any, change_id: Callable[[bytes], bytes]) -> Journey:
        return trips.with_gids(trips.checked(Journey, body), lambda gid: change_id(bytes.fromhex(gid)).hex())

    def restore(self, tx: Transaction, gid: bytes, scope: str, body: Journey) -> None:
        """The advice that came with the trip is no news, so it counts as seen."""
        trips.put(tx, gid, scope, replace(body, seen=tx.stamp()[1]))

    def merge(
        self, tx: Transaction, number: int, winner: dict[str, Any], loser: dict[str, Any], are_concurrent: bool
    ) -> str | None:
        from stilltrue.travel.merge import merged

        newer, older = (TripVersion(trips.from_text(one["body"]), one["seq"]) for one in (winner, loser))
        fact_reader = FactReader(tx, half_lives(self._settings.list()))
        trip = merged(fact_reader, Row(number, winner["gid"], winner["scope"]), newer, older, are_concurrent)
        return None if trip == newer.journey else trips.to_text(trip)
