"""Loads evidence: sources together with the current status of the facts that they state."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import QuotedFact
from stilltrue.answer.verify import retired_values
from stilltrue.facts import feed_facts, outdated_chunks
from stilltrue.facts.fact_text import format_fact_status
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id, parse_id
from stilltrue.results.facts import CURRENT_STATUSES, ChunkFactStatus, Fact
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.store import chats, chunks
from stilltrue.store.facts import facts, observations
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms

_MAX_FORMER = 20


class RetiredValueTerms(NamedTuple):
    """The search terms of a value that no longer holds, and of the sentence that states it."""

    value: frozenset[str]
    sentence: frozenset[str] = frozenset()


@dataclass(frozen=True)
class EvidenceItem:
    source: CitedSource
    fact: Fact | None = None
    repeats: tuple[Fact, ...] = ()
    """The retired facts that a passage still states."""
    retired: tuple[RetiredValueTerms, ...] = ()
    """The terms of those facts' values or, for a current fact, of the values that it replaced."""
    beside: tuple[Id, ...] = ()
    """Evidence that must accompany this item: its replacement, a contesting fact, or a note that doubts it."""

    @property
    def id(self) -> Id:
        return self.source.id

    @property
    def is_retired_fact(self) -> bool:
        return bool(self.fact and self.fact.status not in CURRENT_STATUSES)

    def format_line(self) -> str:
        """Format the item as a cited quotation."""
        if self.fact:
            return answer_text.format_fact(QuotedFact(self.fact, self.source.standing, self.source.quote))
        return answer_text.format_quote(self.source)


def from_facts(fact_reader: FactReader, given: Iterable[QuotedFact | Fact]) -> list[EvidenceItem]:
    """Return an item for each fact, followed by the items that must accompany it."""
    now, made = fact_reader.tx.clock.now(), dict[Id, EvidenceItem]()
    waiting = [
        one if isinstance(one, QuotedFact) else QuotedFact.from_fact(fact_reader, one, format_fact_status(one, now))
        for one in given
    ][::-1]
    while waiting:
        fact, said, quote = waiting.pop()
        held = facts.by_number(fact_reader.tx, fact.id.number)
        if fact.id in made or held is None:
            continue
        if passports.is_for_other_passport(fact_reader, fact.attribute, ""):
            said = ". ".join(filter(None, [said, "It is not for your passport"]))
        holders = [
            Id("fact", other.number)
            for other in fact_reader.current_replacements(held)
            if not fact_reader.is_valid(held)
        ]
        holders += [Id("fact", other.number) for other in feed_facts.facts_related_to_opening_hours(fact_reader, held)]
        beside = (*holders, *dict.fromkeys([*fact.contested_by, *(note.id for note in fact.doubts)]))
        slot = [] if held.many or not held.slot.subject else facts.in_slot(fact_reader.tx, held.slot, None, _MAX_FORMER)
        former = [other.wording for other in slot if other.has_ended(fact_reader.at) and other.value != held.value]
        values = [content_terms(old.value) for old in observations.by_numbers(fact_reader.tx, former).values()]
        retired = tuple(
            RetiredValueTerms(frozenset(value)) for value in values if not value <= content_terms(fact.value)
        )
        made[fact.id] = EvidenceItem(
            answer_text.source_from_fact(QuotedFact(fact, said, quote)), fact, (), retired, beside
        )
        others = fact_reader.facts_by_ids(beside)
        waiting += [QuotedFact.from_fact(fact_reader, other, format_fact_status(other, now)) for other in others]
    return list(made.values())


def from_chunks(
    fact_reader: FactReader, found: Iterable[Chunk], own_names: str, *, with_history: bool
) -> list[EvidenceItem]:
    """Return items for chunks. A statement is replaced by its facts, and an outdated chunk is left out."""
    found, made = list(found), list[EvidenceItem]()
    stating = outdated_chunks.facts_by_chunk(fact_reader.tx, found)
    for chunk in found:
        if held := stating.get(chunk.id):
            held = [fact for fact in held if fact.start <= fact_reader.at]
            if not with_history:
                held = [holder for fact in held for holder in fact_reader.current_replacements(fact) or [fact]]
            made += from_facts(fact_reader, fact_reader.build_facts(held))
        elif not chunk.outdated:
            made += _flag_retired_values(fact_reader, chunk, own_names)
    return made


def chunk_fact_status(fact_reader: FactReader, chunk: Chunk, own_names: str) -> ChunkFactStatus:
    own = fact_reader.facts_in_chunk(chunk)
    outdated = chunk.outdated or any(fact.status == "stale" for fact in own)
    if not own:
        own = list(_flag_retired_values(fact_reader, chunk, own_names)[0].repeats)
        outdated = outdated or bool(own)
    given = {fact.id for fact in own}
    return ChunkFactStatus(
        outdated, own, [piece.fact for piece in from_facts(fact_reader, own) if piece.fact and piece.id not in given]
    )


def load_by_ids(fact_reader: FactReader, names: Iterable[Id], own_names: str) -> list[EvidenceItem]:
    """Load facts and chunks with their current status, skipping any that no longer exist."""
    made = []
    for name in names:
        kind = name.kind
        if kind == "fact":
            made += from_facts(fact_reader, fact_reader.facts_by_ids([name]))
        elif kind == "chunk":
            found = chunks.fetch(fact_reader.tx, [name.number]).values()
            made += from_chunks(fact_reader, found, own_names, with_history=True)
    return made


def external_source(name: Id, text: str, time: datetime, title: str | None, url: str | None, scope: str) -> CitedSource:
    """Build the source for a web result or an SQL result, neither of which is a stored chunk."""
    return CitedSource(name, text, time, None, None, title, url, None, None, None, scope, False, text)


def serialize_source(source: CitedSource) -> dict[str, Any]:
    return {name: getattr(source, name) for name in chats.EXTERNAL_SOURCE_FIELDS} | {"time": source.time.isoformat()}


def deserialize_source(row: Mapping[str, Any], scope: str) -> CitedSource:
    return external_source(
        parse_id(row["id"], "web", "query"),
        row["text"],
        datetime.fromisoformat(row["time"]),
        row["title"],
        row["url"],
        scope,
    )


def _flag_retired_values(fact_reader: FactReader, chunk: Chunk, own_names: str) -> list[EvidenceItem]:
    """Return the passage, flagged if it repeats retired facts, followed by the facts that replaced them."""
    source, retired, over = answer_text.source_from_chunk(chunk, chunk.text), [], {}
    for start, end in sentence_spans(chunk.text) if facts.has_facts(fact_reader.tx) else ():
        for fact in fact_reader.build_facts(
            retired_values.find_in_passage(fact_reader, chunk, chunk.text[start:end], own_names)
        ):
            over[fact.id] = fact
            retired.append(
                RetiredValueTerms(frozenset(content_terms(fact.value)), frozenset(content_terms(chunk.text[start:end])))
            )
    if not over:
        return [EvidenceItem(source)]
    holders = [other for other in from_facts(fact_reader, over.values()) if other.id not in over]
    marked = replace(source, standing=retired_values.format_warning(fact_reader, over.values()), outdated=True)
    return [
        EvidenceItem(marked, None, tuple(over.values()), tuple(retired), tuple(other.id for other in holders)),
        *holders,
    ]
