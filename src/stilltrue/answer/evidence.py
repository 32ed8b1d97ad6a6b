"""Loads evidence: sources together with the current status of the facts that they state."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import QuotedFact
from stilltrue.answer.verify import retired_values
from stilltrue.facts import feed_facts, outdated_chunks
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id, parse_id
from stilltrue.observations import ValuePeriod
from stilltrue.results.facts import CURRENT_STATUSES, ChunkFactStatus, Fact
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.store import chats, chunks
from stilltrue.store.facts import facts, observations
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms

_MAX_FORMER_VALUES = 20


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
    companions: tuple[Id, ...] = ()
    """Evidence that must accompany this item: its replacement, a contesting fact, or a note that doubts it."""

    @property
    def id(self) -> Id:
        return self.source.id

    @property
    def facts(self) -> list[Fact]:
        return [self.fact, *self.repeats] if self.fact else list(self.repeats)

    @property
    def is_retired_fact(self) -> bool:
        return bool(self.fact and self.fact.status not in CURRENT_STATUSES)

    def format_line(self) -> str:
        """Format the item as a cited quotation."""
        if self.fact:
            return answer_text.format_fact(QuotedFact(self.fact, self.source.standing, self.source.quote))
        return answer_text.format_quote(self.source)


def from_facts(fact_reader: FactReader, selected: Iterable[QuotedFact | Fact]) -> list[EvidenceItem]:
    """Return an item for each fact, followed by the items that must accompany it."""
    items: dict[Id, EvidenceItem] = {}
    waiting = [fact if isinstance(fact, QuotedFact) else QuotedFact.with_status(fact_reader, fact) for fact in selected]
    waiting.reverse()
    while waiting:
        fact, standing, quote = waiting.pop()
        period = facts.by_number(fact_reader.tx, fact.id.number)
        if fact.id in items or period is None:
            continue
        if passports.is_for_other_passport(fact_reader, fact.attribute, ""):
            standing = ". ".join(filter(None, [standing, "It is not for your passport"]))
        related = [] if fact_reader.is_valid(period) else list(fact_reader.current_replacements(period))
        related += feed_facts.facts_related_to_opening_hours(fact_reader, period)
        rivals = dict.fromkeys([*fact.contested_by, *(note.id for note in fact.doubts)])
        beside = (*(Id("fact", other.number) for other in related), *rivals)
        source = answer_text.source_from_fact(QuotedFact(fact, standing, quote))
        items[fact.id] = EvidenceItem(source, fact, (), _former_values(fact_reader, fact, period), beside)
        waiting += [QuotedFact.with_status(fact_reader, other) for other in fact_reader.facts_by_ids(beside)]
    return list(items.values())


def _former_values(fact_reader: FactReader, fact: Fact, period: ValuePeriod) -> tuple[RetiredValueTerms, ...]:
    if period.many or not period.slot.subject:
        return ()
    slot = facts.in_slot(fact_reader.tx, period.slot, None, _MAX_FORMER_VALUES)
    former = [other.wording for other in slot if other.has_ended(fact_reader.at) and other.value != period.value]
    values = [content_terms(old.value) for old in observations.by_numbers(fact_reader.tx, former).values()]
    return tuple(RetiredValueTerms(frozenset(value)) for value in values if not value <= content_terms(fact.value))


def from_chunks(
    fact_reader: FactReader, found: Iterable[Chunk], own_names: str, *, with_history: bool
) -> list[EvidenceItem]:
    """Return items for chunks. A statement is replaced by its facts, and an outdated chunk is left out."""
    found, items = list(found), list[EvidenceItem]()
    facts_by_chunk = outdated_chunks.facts_by_chunk(fact_reader.tx, found)
    for chunk in found:
        if periods := facts_by_chunk.get(chunk.id):
            periods = [fact for fact in periods if fact.start <= fact_reader.at]
            if not with_history:
                periods = [holder for fact in periods for holder in fact_reader.current_replacements(fact) or [fact]]
            items += from_facts(fact_reader, fact_reader.build_facts(periods))
        elif not chunk.outdated:
            items += _flag_retired_values(fact_reader, chunk, own_names)
    return items


def chunk_fact_status(fact_reader: FactReader, chunk: Chunk, own_names: str) -> ChunkFactStatus:
    stated = fact_reader.facts_in_chunk(chunk)
    outdated = chunk.outdated or any(fact.status == "stale" for fact in stated)
    if not stated:
        stated = list(_flag_retired_values(fact_reader, chunk, own_names)[0].repeats)
        outdated = outdated or bool(stated)
    own_ids = {fact.id for fact in stated}
    related = [item.fact for item in from_facts(fact_reader, stated) if item.fact and item.id not in own_ids]
    return ChunkFactStatus(outdated, stated, related)


def load_by_ids(fact_reader: FactReader, names: Iterable[Id], own_names: str) -> list[EvidenceItem]:
    """Load facts and chunks with their current status, skipping any that no longer exist."""
    items = []
    for name in names:
        if name.kind == "fact":
            items += from_facts(fact_reader, fact_reader.facts_by_ids([name]))
        elif name.kind == "chunk":
            found = chunks.fetch(fact_reader.tx, [name.number]).values()
            items += from_chunks(fact_reader, found, own_names, with_history=True)
    return items


def serialize_source(source: CitedSource) -> dict[str, Any]:
    return {name: getattr(source, name) for name in chats.EXTERNAL_SOURCE_FIELDS} | {"time": source.time.isoformat()}


def deserialize_source(row: Mapping[str, Any], scope: str) -> CitedSource:
    source_id, time = parse_id(row["id"], "web", "query"), datetime.fromisoformat(row["time"])
    return answer_text.external_source(source_id, row["text"], time, row["title"], row["url"], scope)


def _flag_retired_values(fact_reader: FactReader, chunk: Chunk, own_names: str) -> list[EvidenceItem]:
    """Return the passage, flagged if it repeats retired facts, followed by the facts that replaced them."""
    source, retired, repeated = answer_text.source_from_chunk(chunk, chunk.text), [], {}
    if not facts.has_facts(fact_reader.tx):
        return [EvidenceItem(source)]
    for sentence in (chunk.text[start:end] for start, end in sentence_spans(chunk.text)):
        for fact in fact_reader.build_facts(retired_values.find_in_passage(fact_reader, chunk, sentence, own_names)):
            repeated[fact.id] = fact
            retired.append(RetiredValueTerms(frozenset(content_terms(fact.value)), frozenset(content_terms(sentence))))
    if not repeated:
        return [EvidenceItem(source)]
    current = [item for item in from_facts(fact_reader, repeated.values()) if item.id not in repeated]
    flagged = replace(source, standing=retired_values.describe_statuses(fact_reader, repeated.values()), outdated=True)
    beside = tuple(item.id for item in current)
    return [EvidenceItem(flagged, None, tuple(repeated.values()), tuple(retired), beside), *current]
