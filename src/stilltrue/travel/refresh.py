"""Decide when a trip's advice and places are fetched again. A failed fetch confirms nothing, and is retried."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from stilltrue.context import Context
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ingest.watch.check import retry_seconds
from stilltrue.net import HttpStatusError
from stilltrue.observations import OSM_SOURCE
from stilltrue.results.trips import TravelFetchReport
from stilltrue.store.facts import feed_fetches
from stilltrue.store.facts.feed_fetches import FeedFetchState
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import StoredDestination, TravelRowRef
from stilltrue.travel import advice, destinations
from stilltrue.travel.plan import traveller
from stilltrue.travel.sources.osm_client import OsmClient

RefreshTrigger = Literal["asked", "plan", "schedule"]
CacheValidators = dict[str, str]

# Once a process starts to fetch a feed, no other process fetches it for this long.
_CLAIM_MICROS = 600 * 10**6


class FeedRefresher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.osm_client = OsmClient(context)

    def refresh_due(self) -> list[TravelFetchReport]:
        """Fetch the feeds that are due for current and upcoming trips."""
        with self._context.database.read() as tx:
            stays = (stay for trip in trips.list_trips(tx).values() for stay in trip.stays)
            legs, now = trips.legs_with_destinations(tx, stays), tx.clock.now()
        ahead = {row: destination for row, destination, stay in legs if stay.is_current_or_upcoming(destination, now)}
        return list(self.refresh(ahead, "schedule"))

    def refresh(
        self, targets: dict[TravelRowRef, StoredDestination], trigger: RefreshTrigger
    ) -> Iterator[TravelFetchReport]:
        """Fetch advice and places. For a destination imported from files, nothing is fetched until the user asks."""
        with fact_read_transaction(self._context) as reader:
            profile, half_lives = traveller.load_profile(reader), reader.half_lives
            feeds = dict.fromkeys(
                feed
                for row, destination in targets.items()
                for feed in advice.feeds_for_traveller(profile, row.scope, destination.country)
                if trigger == "asked" or destination.box or feed_fetches.get_fetch_state(reader.tx, feed.id)
            )
        # After half a half-life the advice is far from stale, which leaves time for several tries.
        daily = min(1, half_lives["advisory"] / 2, half_lives["visa"] / 2) * DAY_MICROS
        weekly = min(7, max(half_lives["hours"], 1)) * DAY_MICROS
        for feed in feeds:
            fetch = partial(advice.fetch, self._context, feed)
            yield from self._fetch_if_due(feed.id, feed.source, feed.country_name, daily, trigger, fetch)
        if trigger == "schedule" and self._context.settings.get("trip.refresh_places") != "weekly":
            return
        for row, destination in targets.items():
            if feed_id := destinations.online_feed_id(row, destination):
                fetch = partial(self._fetch_places, row, destination)
                yield from self._fetch_if_due(feed_id, OSM_SOURCE, destination.name, weekly, trigger, fetch)

    def _fetch_places(
        self, row: TravelRowRef, destination: StoredDestination, _: CacheValidators
    ) -> tuple[TravelFetchReport, CacheValidators]:
        return destinations.fetch_places(self._context, self.osm_client, row, destination), {}

    def _fetch_if_due(
        self,
        feed: bytes,
        source: str,
        about: str,
        interval: float,
        trigger: RefreshTrigger,
        fetch: Callable[[CacheValidators], tuple[TravelFetchReport, CacheValidators]],
    ) -> Iterator[TravelFetchReport]:
        database = self._context.database
        # Check in a read transaction first, so that the write lock is taken only when a fetch is due.
        for transaction in (database.read, database.write):
            with transaction() as tx:
                state = feed_fetches.get_fetch_state(tx, feed) or FeedFetchState({}, 0, 0, None)
                last = feed_fetches.last_fetch_time(tx, [feed])
                if trigger != "asked" and tx.now < max(state.due, 0 if last is None else last + interval):
                    return
                if transaction == database.write:
                    feed_fetches.set_fetch_state(tx, feed, state._replace(due=tx.now + _CLAIM_MICROS))
        try:
            fetched, conditions = fetch(state.conditions)
            # Overpass's data may be old or its reply incomplete. Asking again at once would not help.
            new, wait = FeedFetchState(conditions, 0, 0, None), min(interval, DAY_MICROS / 4) / 10**6
        except StilltrueError as error:
            fetched = TravelFetchReport(source, about, None, 0, 0, 0, 0, sanitize_text(str(error)), [])
            new = FeedFetchState(state.conditions, 0, state.failures + 1, fetched.error)
            retry_after = error.retry_after if isinstance(error, HttpStatusError) else None
            wait = retry_seconds(interval / 10**6, new.failures, retry_after)
        with database.write() as tx:
            feed_fetches.set_fetch_state(tx, feed, new._replace(due=tx.now + int(wait * 10**6)))
        yield fetched
