"""Store a service's reply as observations, which confirm, replace or retract what its feed said before."""

from collections import Counter
from collections.abc import Iterable, Iterator

from stilltrue.clock import from_micros
from stilltrue.documents import DIRECT_INPUT, FETCHED_KIND, PLACE_KIND, Document, Passage, digest
from stilltrue.facts import record
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import OSM_SOURCE, Observation
from stilltrue.results.trips import TravelFetchReport
from stilltrue.search.indexing import build_index_entry
from stilltrue.store.database import Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import feed_fetches, observations
from stilltrue.store.facts.feed_fetches import StoredFeedItem
from stilltrue.store.tombstones import Tombstones, row_fingerprint
from stilltrue.text.formatting import format_count, format_day
from stilltrue.travel.sources.feeds import FeedItem, FeedReply

# Anyone can edit the map. At this confidence a place that was never used is cold.
_OSM_CONFIDENCE = 0.6


def apply_reply(
    tx: Transaction,
    feed: bytes,
    reply: FeedReply,
    about: str,
    time: int,
    *,
    again: bool = False,
    beside: Iterable[bytes] = (),
) -> TravelFetchReport:
    """Store a reply that was true at `time`. Only a complete reply confirms or retracts.

    A changed item also retracts what its older versions said in the overlapping feeds `beside`.
    """
    notes, when = list(reply.notes), from_micros(time, tx.clock.zone)
    newest = feed_fetches.last_fetch_time(tx, [feed], whole=False)
    if newest is not None and time < newest:
        notes.append(f"It is older than the reply of {format_day(from_micros(newest, tx.clock.zone))}, which stands.")
        return TravelFetchReport(reply.source, about, when, 0, 0, 0, 0, None, notes)
    older_feeds = [
        other for other in beside if other != feed and (feed_fetches.last_fetch_time(tx, [other]) or 0) <= time
    ]
    update = _FeedUpdate(tx, feed, reply, about, time, again)
    update.apply([feed_fetches.current_items(tx, other) for other in older_feeds])
    counts = update.counts
    if counts["erased"]:
        notes.append(f"{format_count(counts['erased'], 'part')} that you erased stayed out. --again lets it in.")
    totals = counts["added"], counts["changed"], counts["confirmed"], counts["retracted"]
    return TravelFetchReport(reply.source, about, when, *totals, None, notes)


class _FeedUpdate:
    def __init__(self, tx: Transaction, feed: bytes, reply: FeedReply, about: str, time: int, again: bool) -> None:
        self.counts = Counter[str]()
        self._tx, self._feed, self._reply, self._about, self._time, self._again = tx, feed, reply, about, time, again
        self._is_complete, self._tombstones = reply.incomplete_reason is None, Tombstones(tx)
        self._filter = ImportFilter(self._tombstones, tx.scope, again)
        self._writer = DocumentWriter(tx, build_index_entry)

    def apply(self, other_feeds: list[dict[str, list[StoredFeedItem]]]) -> None:
        tx, stored = self._tx, feed_fetches.current_items(self._tx, self._feed)
        self._writer.begin_source(DIRECT_INPUT)
        new: list[Observation] = []
        for item in self._reply.items:
            elsewhere = [version for other in other_feeds for version in other.get(item.key, ())]
            new += self._update_item(item, stored.pop(item.key, []), elsewhere)
        if self._is_complete:
            for key in sorted(stored.keys() - self._reply.unparsed_keys):
                new += _retractions(tx, stored[key], [], self._time)
                feed_fetches.close_item(tx, self._feed, key, self._time)
                self.counts["retracted"] += 1
        self._writer.save()
        if self._again:
            for observation in new:
                self._tombstones.remove(row_fingerprint(observation.gid))
        record.record_observations(tx, new)
        # A file that does not say when it was true is no newer for having been copied.
        if self._is_complete and (self._reply.time or new):
            feed_fetches.record_fetch(tx, tx.scope, self._feed, self._time)

    def _update_item(
        self, item: FeedItem, old: list[StoredFeedItem], elsewhere: list[StoredFeedItem]
    ) -> list[Observation]:
        tx, time, stated = self._tx, self._time, []
        if old and old[-1].text == item.text and not (self._is_complete and old[1:]):
            self.counts["confirmed"] += self._is_complete
            return []
        if self._is_complete:
            feed_fetches.close_item(tx, self._feed, item.key, time)
        if self._filter.is_text_erased(item.text, (time, None)):
            self.counts["erased"] += 1
        else:
            document = self._writer.put(DIRECT_INPUT, _document(tx, self._reply, item, self._about, time))
            chunk = self._writer.first_chunk_gid(document)
            stated = list(_item_observations(tx, self._reply.source, item, chunk, time))
            feed_fetches.add_item(tx, self._feed, item.key, chunk, time)
            self.counts["changed" if old else "added"] += 1
        return stated + (_retractions(tx, [*elsewhere, *old], stated, time) if self._is_complete else [])


def _document(tx: Transaction, reply: FeedReply, item: FeedItem, about: str, time: int) -> Document:
    is_place, dated = reply.source == OSM_SOURCE, reply.published or from_micros(time, tx.clock.zone)
    return Document(
        digest(FETCHED_KIND, reply.source, item.subject, item.key, item.text, time),
        PLACE_KIND if is_place else FETCHED_KIND,
        [Passage(item.text, about if is_place else None)],
        dated,
        dated=bool(reply.published or reply.time),
        title=item.title,
        url=item.url,
        app=reply.source,
    )


def _item_observations(tx: Transaction, source: str, item: FeedItem, chunk: bytes, time: int) -> Iterator[Observation]:
    for attribute, value, kind, sentence in item.statements:
        gid, confidence = digest(chunk, attribute, tx.seq), _OSM_CONFIDENCE if source == OSM_SOURCE else 1.0
        claim = item.subject, attribute, value, sentence, kind
        yield Observation(gid, tx.scope, chunk, "state", *claim, False, source, "outside", confidence, time)


def _retractions(tx: Transaction, old: list[StoredFeedItem], stated: list[Observation], time: int) -> list[Observation]:
    """Retract the attributes that the old versions of an item stated, and the new one lacks."""
    kept = {row.attribute for row in stated}
    before = [row for content in old for row in observations.by_chunk(tx, content.chunk) if row.act == "state"]
    return [
        row._replace(gid=digest(row.gid, "retract", time), act="retract", kind=None, time=time)
        for row in {row.attribute: row for row in before}.values()
        if row.attribute not in kept
    ]
