"""The trip planner's part of `forget`: erase trips, destinations, their watches and cached map tiles."""

from collections.abc import Collection

from stilltrue.forget.eraser import ErasedRows, Eraser
from stilltrue.forget.select import ForgetConditions
from stilltrue.forget.selection import ErasureSelection
from stilltrue.store.database import Transaction
from stilltrue.store.travel import erase_trips, tiles, trips


class TripEraser(Eraser):
    id_kinds = ("trip",)

    def has_row(self, tx: Transaction, kind: str, number: int) -> bool:
        return any(row.number == number for row in trips.list_trips(tx))

    def find_rows(self, tx: Transaction, conditions: ForgetConditions) -> dict[str, set[int]]:
        if conditions.app or conditions.location:
            return {}
        destinations, found = erase_trips.select_for_erasure(
            tx, conditions.text_matcher, conditions.since, conditions.until
        )
        return {"destination": destinations, "trip": found}

    def dependent_messages(self, tx: Transaction, selection: ErasureSelection) -> set[int]:
        return erase_trips.messages_about_trips(tx, selection.feature_rows["trip"])

    def erase(
        self, tx: Transaction, selection: ErasureSelection, observations: Collection[bytes], feeds: set[bytes]
    ) -> ErasedRows:
        selected = selection.feature_rows
        visited = erase_trips.destinations_of_trips(tx, selected["trip"])
        gids, counts = erase_trips.erase(tx, selected["destination"], selected["trip"], observations, feeds)
        if gids:
            selection.watches |= erase_trips.watches_of_unvisited_countries(tx)
            tiles.erase(tx)
        # A trip's places are public data that other trips may need, so they are not erased with it.
        names = " and ".join(sorted(place.name for row, place in trips.list_destinations(tx).items() if row in visited))
        note = f"The places of {names} and any official advice stay. Match a town or a country as a text to erase them."
        return ErasedRows(counts, {"stops": "planned stop"}, gids, [note] if names else [])
