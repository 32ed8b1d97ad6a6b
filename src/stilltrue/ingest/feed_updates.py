"""Takes a service's reply through the door, where it confirms, replaces or retracts what its feed said before."""

from collections import Counter
from collections.abc import Iterable, Iterator

from stilltrue.clock import from_micros
from stilltrue.documents import DIRECT, FETCHED, PLACE, Document, Passage, digest
from stilltrue.facts import record
from stilltrue.forget.import_filter import ImportFilter
from stilltrue.observations import OSM, Observation
from stilltrue.results.trips import Fetched
from stilltrue.search.indexing import describe
from stilltrue.sources.feeds import Item, Reply
from stilltrue.store.database import Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.facts import fetches, observations
from stilltrue.store.facts.fetches import Content
from stilltrue.store.tombstones import Tombstones, row_mark
from stilltrue.text.formatting import counted, written_day

# Anyone can edit the map. At this confidence a place that was never used is cold.
_OF_THE_MAP = 0.6


def take(
    tx: Transaction,
    feed: bytes,
    reply: Reply,
    about: str,
    time: int,
    *,
    again: bool = False,
    beside: Iterable[bytes] = (),
) -> Fetched:
    """Only a whole reply confirms or retracts. `time` is when it was true.

    An item is whole in any reply, so it also ends what older versions of it said in the feeds `beside`.
    """
    notes, counts, is_whole = list(reply.notes), Counter[str](), reply.remark is None
    newest = fetches.latest(tx, [feed], whole=False)
    if newest is not None and time < newest:
        notes.append(f"It is older than the reply of {written_day(from_micros(newest, tx.clock.zone))}, which stands.")
        return Fetched(reply.source, about, from_micros(time, tx.clock.zone), 0, 0, 0, 0, None, notes)
    held, tombstones = fetches.contents(tx, feed), Tombstones(tx)
    erased, writer = ImportFilter(tombstones, tx.scope, again), DocumentWriter(tx, describe)
    writer.begin(DIRECT)
    given: list[Observation] = []
    others = [fetches.contents(tx, one) for one in beside if one != feed and (fetches.latest(tx, [one]) or 0) <= time]
    for item in reply.items:
        old = held.pop(item.key, [])
        if old and old[-1].text == item.text and not (is_whole and old[1:]):
            counts["confirmed"] += is_whole
            continue
        stated, elsewhere = [], [content for other in others for content in other.get(item.key, ())]
        if is_whole:
            fetches.let_go(tx, feed, item.key, time)
        if erased.keeps_out(item.text, (time, None)):
            counts["erased"] += 1
        else:
            chunk = writer.first_chunk(writer.put(DIRECT, _document(tx, reply, item, about, time)))
            stated = list(_stated(tx, reply.source, item, chunk, time))
            fetches.hold(tx, feed, item.key, chunk, time)
            counts["changed" if old else "added"] += 1
        given += [*stated, *(_ended(tx, [*elsewhere, *old], stated, time) if is_whole else ())]
    for key in sorted(held.keys() - reply.unread) if is_whole else ():
        given += _ended(tx, held[key], [], time)
        fetches.let_go(tx, feed, key, time)
        counts["retracted"] += 1
    writer.save()
    for said in given if again else ():
        tombstones.lift(row_mark(said.gid))
    record.enter(tx, given)
    # A file that does not say when it was true is no newer for having been copied.
    if is_whole and (reply.time or given):
        fetches.confirm(tx, tx.scope, feed, time)
    if counts["erased"]:
        notes.append(f"{counted(counts['erased'], 'part')} that you erased stayed out. --again lets it in.")
    totals = (counts[name] for name in ("added", "changed", "confirmed", "retracted"))
    return Fetched(reply.source, about, from_micros(time, tx.clock.zone), *totals, error=None, notes=notes)  # type: ignore[misc, arg-type]


def _document(tx: Transaction, reply: Reply, item: Item, about: str, time: int) -> Document:
    is_place, dated = reply.source == OSM, reply.published or from_micros(time, tx.clock.zone)
    return Document(
        digest(FETCHED, reply.source, item.subject, item.key, item.text, time),
        PLACE if is_place else FETCHED,
        [Passage(item.text, about if is_place else None)],
        dated,
        dated=bool(reply.published or reply.time),
        title=item.title,
        url=item.url,
        app=reply.source,
    )


def _stated(tx: Transaction, source: str, item: Item, chunk: bytes, time: int) -> Iterator[Observation]:
    for attribute, value, kind, sentence in item.statements:
        said = tx.scope, chunk, "state", item.subject, attribute, value, sentence, kind, False, source, "outside"
        yield Observation(digest(chunk, attribute, tx.seq), *said, _OF_THE_MAP if source == OSM else 1.0, time)  # type: ignore[arg-type]


def _ended(tx: Transaction, old: list[Content], stated: list[Observation], time: int) -> list[Observation]:
    """What the earlier versions said, and the new one is silent on."""
    kept = {said.attribute for said in stated}
    before = [said for content in old for said in observations.on_chunk(tx, content.chunk) if said.act == "state"]
    return [
        said._replace(gid=digest(said.gid, "retract", time), act="retract", kind=None, time=time)
        for said in {said.attribute: said for said in before}.values()
        if said.attribute not in kept
    ]
