"""Takes a service's reply through the door, where it confirms, replaces or retracts what its feed said before."""

from collections import Counter
from collections.abc import Iterable, Iterator

from stilltrue.clock import from_micros
from stilltrue.documents import DIRECT_INPUT, FETCHED_KIND, PLACE_KIND, Document, Passage, digest
from stilltrue.facts import record
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import OSM_SOURCE, Observation
from stilltrue.results.trips import TravelFetchReport
from stilltrue.search.indexing import build_index_entry
from stilltrue.sources.feeds import FeedItem, FeedReply
from stilltrue.store.database import Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import feed_fetches, observations
from stilltrue.store.facts.feed_fetches import StoredFeedItem
from stilltrue.store.tombstones import Tombstones, row_fingerprint
from stilltrue.text.formatting import format_count, format_day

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
    """Only a whole reply confirms or retracts. `time` is when it was true.

    An item is whole in any reply, so it also ends what older versions of it said in the feeds `beside`.
    """
    notes, counts, is_whole = list(reply.notes), Counter[str](), reply.remark is None
    newest = feed_fetches.last_fetch_time(tx, [feed], whole=False)
    if newest is not None and time < newest:
        notes.append(f"It is older than the reply of {format_day(from_micros(newest, tx.clock.zone))}, which stands.")
        return TravelFetchReport(reply.source, about, from_micros(time, tx.clock.zone), 0, 0, 0, 0, None, notes)
    held, tombstones = feed_fetches.current_items(tx, feed), Tombstones(tx)
    erased, writer = ImportFilter(tombstones, tx.scope, again), DocumentWriter(tx, build_index_entry)
    writer.begin_source(DIRECT_INPUT)
    given: list[Observation] = []
    others = [
        feed_fetches.current_items(tx, one)
        for one in beside
        if one != feed and (feed_fetches.last_fetch_time(tx, [one]) or 0) <= time
    ]
    for item in reply.items:
        old = held.pop(item.key, [])
        if old and old[-1].text == item.text and not (is_whole and old[1:]):
            counts["confirmed"] += is_whole
            continue
        stated, elsewhere = [], [content for other in others for content in other.get(item.key, ())]
        if is_whole:
            feed_fetches.close_item(tx, feed, item.key, time)
        if erased.is_text_erased(item.text, (time, None)):
            counts["erased"] += 1
        else:
            chunk = writer.first_chunk_gid(writer.put(DIRECT_INPUT, _document(tx, reply, item, about, time)))
            stated = list(_item_observations(tx, reply.source, item, chunk, time))
            feed_fetches.add_item(tx, feed, item.key, chunk, time)
            counts["changed" if old else "added"] += 1
        given += [*stated, *(_retractions(tx, [*elsewhere, *old], stated, time) if is_whole else ())]
    for key in sorted(held.keys() - reply.unread) if is_whole else ():
        given += _retractions(tx, held[key], [], time)
        feed_fetches.close_item(tx, feed, key, time)
        counts["retracted"] += 1
    writer.save()
    for said in given if again else ():
        tombstones.remove(row_fingerprint(said.gid))
    record.record_observations(tx, given)
    # A file that does not say when it was true is no newer for having been copied.
    if is_whole and (reply.time or given):
        feed_fetches.record_fetch(tx, tx.scope, feed, time)
    if counts["erased"]:
        notes.append(f"{format_count(counts['erased'], 'part')} that you erased stayed out. --again lets it in.")
    totals = (counts[name] for name in ("added", "changed", "confirmed", "retracted"))
    return TravelFetchReport(reply.source, about, from_micros(time, tx.clock.zone), *totals, error=None, notes=notes)  # type: ignore[misc, arg-type]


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
        said = tx.scope, chunk, "state", item.subject, attribute, value, sentence, kind, False, source, "outside"
        yield Observation(
            digest(chunk, attribute, tx.seq),
            *said,  # type: ignore[arg-type]
            _OSM_CONFIDENCE if source == OSM_SOURCE else 1.0,
            time,
        )


def _retractions(tx: Transaction, old: list[StoredFeedItem], stated: list[Observation], time: int) -> list[Observation]:
    """What the earlier versions said, and the new one is silent on."""
    kept = {said.attribute for said in stated}
    before = [said for content in old for said in observations.by_chunk(tx, content.chunk) if said.act == "state"]
    return [
        said._replace(gid=digest(said.gid, "retract", time), act="retract", kind=None, time=time)
        for said in {said.attribute: said for said in before}.values()
        if said.attribute not in kept
    ]
