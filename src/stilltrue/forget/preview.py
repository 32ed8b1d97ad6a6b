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


_Description = tuple[str, str | None, datetime | None]
"""An item's text, origin and time."""


def describe_candidates(
    tx: Transaction, candidates: list[ErasureCandidate], selection: ErasureSelection
) -> list[ErasureItem]:
    """Describe each candidate that the caller may see. Call this before anything is deleted."""
    found = chunks.fetch(tx, [candidate.number for candidate in candidates if candidate.kind == "chunk"])
    matched_by_name = {candidate.number for candidate in candidates if candidate.names}
    items = []
    for candidate in candidates:
        if candidate.kind == "chunk":
            chunk = found.get(candidate.number)
            description = chunk and _describe_chunk(chunk, candidate, selection, candidate.number in matched_by_name)
        elif candidate.observations:
            description = _describe_observations(tx, candidate.observations, selection)
        else:
            description = _describe_other_row(tx, candidate)
        if description:
            items.append(ErasureItem(candidate.id, candidate.kind, candidate.reason, *description))
    return items


def _describe_chunk(
    chunk: Chunk, candidate: ErasureCandidate, selection: ErasureSelection, is_listed_by_name: bool
) -> _Description:
    text = selection.cut_sentences.get(candidate.number, chunk.text)
    if selection.phrase and candidate.reason == "text" and is_listed_by_name:  # Its other item shows the whole text.
        parts = split_erasable_parts(chunk.text, "text")
        text = join_excerpt(parts, selection.phrase.matching_parts(parts))
    return text, ", ".join(candidate.names) or _origin(chunk), chunk.time


def _describe_observations(
    tx: Transaction, numbers: tuple[int, ...], selection: ErasureSelection
) -> _Description | None:
    rows = sorted(observations.by_numbers(tx, numbers).values(), key=lambda row: row.sort_key)
    if not rows:
        return None
    chunk_of, cut = observations.chunk_numbers(tx, numbers), selection.cut_sentences
    texts = (min(row.sentence, cut.get(chunk_of[row.number], row.sentence), key=len) for row in rows)
    return " … ".join(dict.fromkeys(texts)), rows[0].source, from_micros(rows[0].time, tx.clock.zone)


def _describe_other_row(tx: Transaction, candidate: ErasureCandidate) -> _Description | None:
    if candidate.kind not in delete.DESCRIPTION_QUERIES:  # A feature's row is listed even if it has no name.
        return f"{candidate.kind} {candidate.number}", None, None
    if not (row := delete.describe_row(tx, candidate.kind, candidate.number)):
        return None
    text, origin, time = row
    return _CITATION.sub("", text), origin, from_micros(time, tx.clock.zone) if time else None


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
