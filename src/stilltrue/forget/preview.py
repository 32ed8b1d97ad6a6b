"""List what an erasure deletes, item by item, each with its reason."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from stilltrue.clock import from_micros
from stilltrue.forget.select import ErasureCandidate
from stilltrue.forget.selection import ErasureSelection
from stilltrue.results.erasures import ErasureItem
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.store import chunks, delete
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations
from stilltrue.text.erasable_parts import join_excerpt, split_erasable_parts

_CITATION = re.compile(r" ?\[\[\d+\]\]")


def describe_candidates(
    tx: Transaction, candidates: list[ErasureCandidate], selection: ErasureSelection
) -> list[ErasureItem]:
    """Describe each candidate that the caller may see. Call this before anything is deleted."""
    found = chunks.fetch(tx, [candidate.number for candidate in candidates if candidate.kind == "chunk"])
    by_name = {candidate.number for candidate in candidates if candidate.names}
    items = []
    for candidate in candidates:
        description: tuple[str, str | None, datetime | None] | None = None
        if candidate.kind == "chunk" and (chunk := found.get(candidate.number)):
            text = selection.cut_sentences.get(candidate.number, chunk.text)
            if (
                selection.phrase and candidate.reason == "text" and candidate.number in by_name
            ):  # Its other item shows the whole text.
                parts = split_erasable_parts(chunk.text, "text")
                text = join_excerpt(parts, selection.phrase.matching_parts(parts))
            description = text, ", ".join(candidate.names) or _origin(chunk), chunk.time
        elif stated := sorted(
            observations.by_numbers(tx, candidate.observations).values(), key=lambda observation: observation.sort_key
        ):
            chunk_of = observations.chunk_numbers(tx, candidate.observations)
            texts = (
                min(
                    observation.sentence,
                    selection.cut_sentences.get(chunk_of[observation.number], observation.sentence),
                    key=len,
                )
                for observation in stated
            )
            description = " … ".join(dict.fromkeys(texts)), stated[0].source, from_micros(stated[0].time, tx.clock.zone)
        elif candidate.kind in delete.DESCRIPTION_QUERIES and (
            row := delete.describe_row(tx, candidate.kind, candidate.number)
        ):
            description = _CITATION.sub("", row[0]), row[1], from_micros(row[2], tx.clock.zone) if row[2] else None
        if description:
            items.append(ErasureItem(candidate.id, candidate.kind, candidate.reason, *description))
    return items


def derived_candidates(
    listed: list[ErasureCandidate], selection: ErasureSelection, statement_chunks: Iterable[int]
) -> Iterator[ErasureCandidate]:
    """Yield the chunks and messages that are erased only because they were derived from the listed items."""
    known = {(candidate.kind, candidate.number) for candidate in listed} | {
        ("chunk", number) for number in statement_chunks
    }
    for kind, numbers in (("chunk", selection.chunks), ("message", selection.messages)):
        yield from (
            ErasureCandidate(kind, number, "derived") for number in sorted(numbers) if (kind, number) not in known
        )


def derived_fact_items(items: list[ErasureItem], lost: list[Fact]) -> list[ErasureItem]:
    """Describe the facts that are lost with the listed items, and are not listed themselves."""
    listed = {item.id for item in items}
    return [
        ErasureItem(fact.id, "fact", "derived", fact.text, ", ".join(fact.sources), fact.valid_from)
        for fact in lost
        if fact.id not in listed
    ]


def _origin(chunk: Chunk) -> str | None:
    return " · ".join(filter(None, (chunk.author, chunk.app, chunk.title))) or None
