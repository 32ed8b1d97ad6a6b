"""Finds the retired facts that a text repeats without being their source."""

from collections.abc import Iterable

from stilltrue.clock import to_micros
from stilltrue.facts import lookup, slots
from stilltrue.facts.fact_text import format_fact_status
from stilltrue.facts.reader import FactReader
from stilltrue.facts.resolution import is_about_user
from stilltrue.observations import USER, ValuePeriod
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.search.name_index import NameIndex
from stilltrue.store.facts import observations
from stilltrue.text.sentence_types import mentions_user
from stilltrue.text.terms import content_terms


def find_in_passage(fact_reader: FactReader, chunk: Chunk, text: str, own_names: str) -> list[ValuePeriod]:
    """Return the facts that part of a chunk repeats and that have ended or gone stale since it was written."""
    time = to_micros(chunk.time)
    is_users = not chunk.author or bool(NameIndex({chunk.author: 1}).user_labels(own_names))
    return [
        fact
        for fact in _find_repeated_facts(fact_reader, text, f"{chunk.title or ''} {chunk.heading or ''}")
        if fact.slot.scope == chunk.scope and time <= (fact.confirmed if fact_reader.is_valid(fact) else fact.end or 0)
        if not is_about_user(fact.slot) or (is_users and mentions_user(text))
    ]


def find_in_claim(fact_reader: FactReader, sentence: str) -> list[set[str]]:
    """Return the values of the retired facts that a model's sentence mentions."""
    return [content_terms(fact.value) for fact in fact_reader.build_facts(_find_repeated_facts(fact_reader, sentence))]


def describe_statuses(fact_reader: FactReader, repeated: Iterable[Fact]) -> str:
    now = fact_reader.tx.clock.now()
    return "; ".join(f"{format_fact_status(fact, now)} ({fact.attribute}: {fact.value})" for fact in repeated)


def _find_repeated_facts(fact_reader: FactReader, text: str, headings: str = "") -> list[ValuePeriod]:
    """Return retired facts whose value is in the text, and whose subject and attribute are in it or its headings."""
    terms, present = content_terms(text), content_terms(f"{headings} {text}")
    matches, now = lookup.partial_matches(fact_reader.tx, sorted(terms)[: 2 * lookup.MAX_TERMS]), fact_reader.at
    started = [fact for fact, _ in matches if fact.slot.subject and fact.start <= now]
    retired = [fact for fact in started if fact.has_ended(now) or fact_reader.is_stale(fact)]
    wordings = observations.by_numbers(fact_reader.tx, [fact.wording for fact in retired])
    found = []
    for fact in retired:
        observation = wordings[fact.wording]
        value, subject = content_terms(observation.value), content_terms(observation.subject) - {USER}
        cues = slots.attribute_query_terms(fact.slot, fact.value, observation.attribute)
        cues = cues | content_terms(observation.sentence)
        is_repeated = value and value <= terms and subject <= present and (cues - value - subject) & present
        if is_repeated and not _is_current_again(fact_reader, fact):
            found.append(fact)
    return found


def _is_current_again(fact_reader: FactReader, fact: ValuePeriod) -> bool:
    replacements = [] if fact_reader.is_valid(fact) else fact_reader.current_replacements(fact)
    return any(other.value == fact.value for other in replacements)
