"""List what an erasure takes, item by item, each with its reason."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from stilltrue.clock import from_micros
from stilltrue.forget.erase import ErasureSelection
from stilltrue.forget.select import ErasureCandidate
from stilltrue.results.erasures import ErasureItem
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.store import chunks, delete
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations
from stilltrue.text.erasable_parts import join_excerpt, split_erasable_parts

_CITATION = re.compile(r" ?\[\[\d+\]\]")


def describe_candidates(
    tx: Transaction, candidates: list[ErasureCandidate], going: ErasureSelection
) -> list[ErasureItem]:
    """Call it before anything is deleted. A confined caller's list leaves out what it may not see."""
    found = chunks.fetch(tx, [one.number for one in candidates if one.kind == "chunk"])
    by_name = {one.number for one in candidates if one.names}
    items = []
    for one in candidates:
        about: tuple[str, str | None, datetime | None] | None = None
        if one.kind == "chunk" and (chunk := found.get(one.number)):
            text = going.cuts.get(one.number, chunk.text)
            if going.phrase and one.reason == "text" and one.number in by_name:  # The other item has all of it.
                parts = split_erasable_parts(chunk.text, "text")
                text = join_excerpt(parts, going.phrase.matching_parts(parts))
            about = text, ", ".join(one.names) or _origin(chunk), chunk.time
        elif said := sorted(observations.by_numbers(tx, one.observations).values(), key=lambda own: own.sort_key):
            chunk_of = observations.chunk_numbers(tx, one.observations)
            texts = (min(own.sentence, going.cuts.get(chunk_of[own.number], own.sentence), key=len) for own in said)
            about = " … ".join(dict.fromkeys(texts)), said[0].source, from_micros(said[0].time, tx.clock.zone)
        elif one.kind in delete.DESCRIPTION_QUERIES and (row := delete.describe_row(tx, one.kind, one.number)):
            about = _CITATION.sub("", row[0]), row[1], from_micros(row[2], tx.clock.zone) if row[2] else None
        if about:
            items.append(ErasureItem(one.id, one.kind, one.reason, *about))
    return items


def derived_candidates(
    listed: list[ErasureCandidate], going: ErasureSelection, stating: Iterable[int]
) -> Iterator[ErasureCandidate]:
    """The chunks and messages that go only because they rest on those listed. `stating` are those of listed facts."""
    known = {(one.kind, one.number) for one in listed} | {("chunk", number) for number in stating}
    for kind, numbers in (("chunk", going.chunks), ("message", going.messages)):
        yield from (
            ErasureCandidate(kind, number, "derived") for number in sorted(numbers) if (kind, number) not in known
        )


def derived_fact_items(items: list[ErasureItem], lost: list[Fact]) -> list[ErasureItem]:
    listed = {item.id for item in items}
    return [
        ErasureItem(fact.id, "fact", "derived", fact.text, ", ".join(fact.sources), fact.valid_from)
        for fact in lost
        if fact.id not in listed
    ]


def _origin(chunk: Chunk) -> str | None:
    return " · ".join(filter(None, (chunk.author, chunk.app, chunk.title))) or None
