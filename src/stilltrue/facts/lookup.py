"""Find facts by their words, at a cost that does not grow with the number of facts."""

import heapq
from collections.abc import Collection
from typing import NamedTuple

from stilltrue.facts import feed_facts
from stilltrue.facts.extract.people import PersonResolver
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import SlotMapper, feed_index_term
from stilltrue.observations import USER, ValuePeriod, is_from_feeds
from stilltrue.results.facts import CURRENT_STATUSES, Fact
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.sentence_types import QUESTION_FILLER_TERMS
from stilltrue.text.terms import content_terms

# Each term looks up at most this many facts, newest first. A term with more is too common to be useful.
MAX_FACTS_PER_TERM = 40
MAX_TERMS = 24


class FactMatch(NamedTuple):
    fact: ValuePeriod
    shared: frozenset[str]
    """The query terms that the fact has."""


def query_terms(text: str) -> list[str]:
    found = content_terms(text)
    return sorted(found - QUESTION_FILLER_TERMS or found)[:MAX_TERMS]


def match_facts(
    reader: FactReader, terms: list[str], depth: int = MAX_FACTS_PER_TERM, names: Collection[str] = ()
) -> list[FactMatch]:
    """Return the facts, retired or not, that have every term or, failing that, the most terms.

    `names` are the terms that were written with a capital.
    """
    if not terms:
        return []
    found = _match_terms(reader.tx, terms, depth)
    if reader.secrets and (visible := _without_secrets(reader, found)) != found:
        complete = [match for match in visible if len(match.shared) == len(set(terms))]
        found = complete or _without_secrets(reader, partial_matches(reader.tx, terms, depth))
    return [*found, *_match_feed_facts(reader.tx, terms, depth, names)]


def _without_secrets(reader: FactReader, found: list[FactMatch]) -> list[FactMatch]:
    """Drop from each match the terms that the fact has only inside a secret."""
    assert reader.secrets
    hidden = map(reader.secrets.hidden_terms, reader.build_facts(match.fact for match in found))
    visible = (FactMatch(fact, shared - terms) for (fact, shared), terms in zip(found, hidden, strict=True))
    return [match for match in visible if match.shared]


def _match_feed_facts(tx: Transaction, terms: list[str], depth: int, names: Collection[str]) -> list[FactMatch]:
    """Match facts from feeds, if the query names their place or country."""
    if not facts.has_term_with_prefix(tx, feed_index_term("")):
        return []
    matches = _match_terms(tx, list(map(feed_index_term, terms)), depth)
    found = [FactMatch(fact, frozenset(term[1:] for term in shared)) for fact, shared in matches]
    stated = observations.subject_attribute_values(tx, [fact.wording for fact, _ in found])
    subjects = [stated[fact.wording][0] for fact, _ in found]
    return [
        match
        for match, subject in zip(found, subjects, strict=True)
        if feed_facts.is_subject_mentioned(subject, match.shared, names)
        and not feed_facts.has_personal_namesake(tx, subject, terms)
    ]


def _match_terms(tx: Transaction, terms: list[str], depth: int) -> list[FactMatch]:
    if numbers := facts.search_by_terms(tx, terms, depth):
        return [FactMatch(fact, frozenset(terms)) for fact in facts.by_numbers(tx, numbers).values()]
    return partial_matches(tx, terms, depth)


def partial_matches(tx: Transaction, terms: list[str], depth: int = MAX_FACTS_PER_TERM) -> list[FactMatch]:
    found = {term: facts.search_by_terms(tx, [term], MAX_FACTS_PER_TERM) for term in terms}
    known = [term for term in terms if found[term]]
    candidates = {number for numbers in found.values() for number in numbers}
    if known:
        candidates.update(facts.search_by_terms(tx, known, depth))
    shared = {n: frozenset(terms).intersection(body.split()) for n, body in facts.indexed_words(tx, candidates).items()}
    best = sorted(shared, key=lambda number: (-len(shared[number]), -number))[:depth]
    return [FactMatch(fact, shared[fact.number]) for fact in facts.by_numbers(tx, best).values()]


def list_facts(reader: FactReader, subject: str | None, retired: bool, limit: int) -> list[Fact]:
    subjects = None if subject is None else _subject_keys(reader.tx, subject)
    periods = facts.list_facts(reader.tx, subjects, reader.at, retired)
    if len(periods) > limit:
        # Facts unchanged since the reader's time can be ranked as stored, so only the best need to be built.
        unchanged = [fact for fact in periods if fact.changed <= reader.at]
        periods = [fact for fact in periods if fact.changed > reader.at]
        periods += heapq.nlargest(limit, unchanged, key=reader.rank_key)
    return filter_and_sort_facts(reader, periods, None, retired)


def search_facts(reader: FactReader, query: str, subject: str | None, retired: bool, limit: int) -> list[Fact] | None:
    """Return the facts that match the query best, or `None` if no fact has even half of its words."""
    terms = query_terms(query)
    named = query_terms(subject or "") if subject and _subject_keys(reader.tx, subject) != [USER] else []
    depth = max(limit, MAX_FACTS_PER_TERM)
    while True:
        matches = match_facts(reader, sorted({*terms, *named}), depth)
        most_shared = max((len(match.shared.intersection(terms)) for match in matches), default=0)
        if not most_shared or most_shared < len(terms) / 2:
            return None
        best = [match.fact for match in matches if len(match.shared.intersection(terms)) == most_shared]
        kept = filter_and_sort_facts(reader, best, subject, retired)
        # A long history can use up the depth before the current facts are reached.
        if len(kept) >= limit or len(best) < depth:
            return kept[:limit]
        depth *= 8


def filter_and_sort_facts(
    reader: FactReader, periods: list[ValuePeriod], subject: str | None, retired: bool
) -> list[Fact]:
    """Filter by subject and status. Sort current facts first, and the most useful first among them."""
    subjects = None if subject is None else _subject_keys(reader.tx, subject)
    wanted = reader.build_facts(
        fact
        for fact in periods
        if (fact.start <= reader.at if retired else reader.is_valid(fact))
        and (subjects is None or fact.slot.subject in subjects)
    )
    return sorted(
        (fact for fact in wanted if retired or fact.status in CURRENT_STATUSES),
        key=lambda fact: (
            is_from_feeds(fact.sources),
            fact.status not in CURRENT_STATUSES,
            -fact.score,
            -fact.valid_from.timestamp(),
            -fact.id.number,
        ),
    )


def _subject_keys(tx: Transaction, name: str) -> list[str]:
    """Return the keys of every subject, person and place that has this name."""
    keys = SlotMapper(observations.aliases(tx)).subject_keys(name)
    people = PersonResolver(tx, tx.scope).subject_keys(name).difference(keys)
    return [*keys, *people, *feed_facts.osm_ids_for_name(tx, name)]
