"""When the sources under a trip are fetched again. A fetch that fails confirms nothing, and is tried again."""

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

# No other process takes a feed's turn for this long.
_CLAIM = 600 * 10**6


class FeedRefresher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.services = OsmClient(context.database, context.settings, context.network)

    def refresh_due(self) -> list[TravelFetchReport]:
        """What is due, of the trips that lie ahead."""
        with self._context.database.read() as tx:
            stays = trips.legs_with_destinations(
                tx, (stay for journey in trips.list_trips(tx).values() for stay in journey.stays)
            )
            ahead = {row: area for row, area, stay in stays if stay.is_current_or_upcoming(area, tx.clock.now())}
        return list(self.refresh(ahead, "schedule"))

    def refresh(
        self, areas: dict[TravelRowRef, StoredDestination], occasion: RefreshTrigger
    ) -> Iterator[TravelFetchReport]:
        """For a destination that came from files nothing is fetched until the user asks."""
        with fact_read_transaction(self._context) as fact_reader:
            who, lives = traveller.load_profile(fact_reader), fact_reader.lives
            feeds = dict.fromkeys(
                feed
                for row, area in areas.items()
                for feed in advice.feeds_for_traveller(who, row.scope, area.country)
                if occasion == "asked" or area.box or feed_fetches.get_fetch_state(fact_reader.tx, feed.id)
            )
        # Half a half-life is far from stale, and leaves time for several tries.
        daily, weekly = (
            min(1, lives["advisory"] / 2, lives["visa"] / 2) * DAY_MICROS,
            min(7, max(lives["hours"], 1)) * DAY_MICROS,
        )
        for feed in feeds:
            fetch = partial(advice.fetch, self._context, feed)
            yield from self._try(feed.id, feed.source, feed.country_name, daily, occasion, fetch)
        if occasion == "schedule" and self._context.settings.get("trip.refresh_places") != "weekly":
            return
        for row, area in areas.items():
            if own := destinations.online_feed_id(row, area):
                yield from self._try(own, OSM_SOURCE, area.name, weekly, occasion, partial(self._places, row, area))

    def _places(
        self, row: TravelRowRef, area: StoredDestination, _: CacheValidators
    ) -> tuple[TravelFetchReport, CacheValidators]:
        return destinations.fetch_places(self._context, self.services, row, area), {}

    def _try(
        self,
        feed: bytes,
        source: str,
        about: str,
        every: float,
        occasion: RefreshTrigger,
        fetch: Callable[[CacheValidators], tuple[TravelFetchReport, CacheValidators]],
    ) -> Iterator[TravelFetchReport]:
        database = self._context.database
        for opening in (database.read, database.write):
            with opening() as tx:
                was = feed_fetches.get_fetch_state(tx, feed) or FeedFetchState({}, 0, 0, None)
                last = feed_fetches.last_fetch_time(tx, [feed])
                if occasion != "asked" and tx.now < max(was.due, 0 if last is None else last + every):
                    return
                if opening == database.write:
                    feed_fetches.set_fetch_state(tx, feed, was._replace(due=tx.now + _CLAIM))
        try:
            fetched, conditions = fetch(was.conditions)
            # Overpass's data may be old, or its reply not whole. Asking again at once would not help.
            new, wait = FeedFetchState(conditions, 0, 0, None), min(every, DAY_MICROS / 4) / 10**6
        except StilltrueError as error:
            fetched = TravelFetchReport(source, about, None, 0, 0, 0, 0, sanitize_text(str(error)), [])
            new = FeedFetchState(was.conditions, 0, was.failures + 1, fetched.error)
            wait = retry_seconds(
                every / 10**6, new.failures, error.retry_after if isinstance(error, HttpStatusError) else None
            )
        with database.write() as tx:
            feed_fetches.set_fetch_state(tx, feed, new._replace(due=tx.now + int(wait * 10**6)))
        yield fetched
