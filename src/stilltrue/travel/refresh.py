"""When the sources under a trip are fetched again. A fetch that fails confirms nothing, and is tried again."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from stilltrue.context import Context
from stilltrue.documents import plain
from stilltrue.errors import StilltrueError
from stilltrue.facts.freshness import DAY
from stilltrue.facts.transactions import read_facts
from stilltrue.ingest.watch.check import retry_seconds
from stilltrue.net import RefusedError
from stilltrue.observations import OSM
from stilltrue.results.trips import Fetched
from stilltrue.store.facts import fetches
from stilltrue.store.facts.fetches import Standing
from stilltrue.store.travel import trips
from stilltrue.store.travel.trips import Area, Row
from stilltrue.travel import advice, destinations
from stilltrue.travel.plan import traveller
from stilltrue.travel.sources.osm_client import Services

Occasion = Literal["asked", "plan", "schedule"]
Conditions = dict[str, str]

# No other process takes a feed's turn for this long.
_CLAIM = 600 * 10**6


class Refresher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.services = Services(context.database, context.settings, context.network)

    def scheduled(self) -> list[Fetched]:
        """What is due, of the trips that lie ahead."""
        with self._context.database.read() as tx:
            stays = trips.located(tx, (stay for journey in trips.journeys(tx).values() for stay in journey.stays))
            ahead = {row: area for row, area, stay in stays if stay.is_ahead(area, tx.clock.now())}
        return list(self.refresh(ahead, "schedule"))

    def refresh(self, areas: dict[Row, Area], occasion: Occasion) -> Iterator[Fetched]:
        """For a destination that came from files nothing is fetched until the user asks."""
        with read_facts(self._context) as fact_reader:
            who, lives = traveller.of(fact_reader), fact_reader.lives
            feeds = dict.fromkeys(
                feed
                for row, area in areas.items()
                for feed in advice.feeds(who, row.scope, area.country)
                if occasion == "asked" or area.box or fetches.standing(fact_reader.tx, feed.id)
            )
        # Half a half-life is far from stale, and leaves time for several tries.
        daily, weekly = min(1, lives["advisory"] / 2, lives["visa"] / 2) * DAY, min(7, max(lives["hours"], 1)) * DAY
        for feed in feeds:
            fetch = partial(advice.fetch, self._context, feed)
            yield from self._try(feed.id, feed.source, feed.about, daily, occasion, fetch)
        if occasion == "schedule" and self._context.settings.get("trip.refresh_places") != "weekly":
            return
        for row, area in areas.items():
            if own := destinations.feed_of(row, area):
                yield from self._try(own, OSM, area.name, weekly, occasion, partial(self._places, row, area))

    def _places(self, row: Row, area: Area, _: Conditions) -> tuple[Fetched, Conditions]:
        return destinations.fetch(self._context, self.services, row, area), {}

    def _try(
        self,
        feed: bytes,
        source: str,
        about: str,
        every: float,
        occasion: Occasion,
        fetch: Callable[[Conditions], tuple[Fetched, Conditions]],
    ) -> Iterator[Fetched]:
        database = self._context.database
        for opening in (database.read, database.write):
            with opening() as tx:
                was = fetches.standing(tx, feed) or Standing({}, 0, 0, None)
                last = fetches.latest(tx, [feed])
                if occasion != "asked" and tx.now < max(was.due, 0 if last is None else last + every):
                    return
                if opening == database.write:
                    fetches.set_standing(tx, feed, was._replace(due=tx.now + _CLAIM))
        try:
            fetched, conditions = fetch(was.conditions)
            # Overpass's data may be old, or its reply not whole. Asking again at once would not help.
            new, wait = Standing(conditions, 0, 0, None), min(every, DAY / 4) / 10**6
        except StilltrueError as error:
            fetched = Fetched(source, about, None, 0, 0, 0, 0, plain(str(error)), [])
            new = Standing(was.conditions, 0, was.failures + 1, fetched.error)
            wait = retry_seconds(
                every / 10**6, new.failures, error.retry_after if isinstance(error, RefusedError) else None
            )
        with database.write() as tx:
            fetches.set_standing(tx, feed, new._replace(due=tx.now + int(wait * 10**6)))
        yield fetched
