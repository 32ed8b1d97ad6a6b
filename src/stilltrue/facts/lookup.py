"""Finding facts by words, at a cost that does not grow with their number."""

import heapq
from collections.abc import Collection
from typing import NamedTuple

from stilltrue.facts import fetched_facts
from stilltrue.facts.extract.people import People
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import Slots, of_a_feed
from stilltrue.observations import USER, ValuePeriod, is_fetched
from stilltrue.results.facts import HOLDING, Fact
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.sentence_types import FRAMING
from stilltrue.text.terms import telling

# A word is followed to this many facts, newest first. One that has more tells little.
DEPTH = 40
MOST_TERMS = 24


class Match(NamedTuple):
    fact: ValuePeriod
    shared: frozenset[str]
    """The asked terms that it has."""


def asked_terms(text: str) -> list[str]:
    found = telling(text)
    return sorted(found - FRAMING or found)[:MOST_TERMS]


def matches(fact_reader: FactReader, asked: list[str], depth: int = DEPTH, names: Collection[str] = ()) -> list[Match]:
    """The facts that have every term or, if there are none, those that have the most. Retired ones too.

    `names` are the terms that were written with a capital.
    """
    if not asked:
        return []
    found = _matches(fact_reader.tx, asked, depth)
    if fact_reader.secrets and (left := _without_secrets(fact_reader, found)) != found:
        whole = [match for match in left if len(match.shared) == len(set(asked))]
        found = whole or _without_secrets(fact_reader, near(fact_reader.tx, asked, depth))
    return [*found, *_fetched(fact_reader.tx, asked, depth, names)]


def _without_secrets(fact_reader: FactReader, found: list[Match]) -> list[Match]:
    """A term that a fact has only inside a secret is not shared."""
    assert fact_reader.secrets
    hidden = map(fact_reader.secrets.hidden_terms, fact_reader.read(match.fact for match in found))
    left = (Match(match.fact, match.shared - terms) for match, terms in zip(found, hidden, strict=True))
    return [match for match in left if match.shared]


def _fetched(tx: Transaction, asked: list[str], depth: int, names: Collection[str]) -> list[Match]:
    """Only those whose place or country is named."""
    if not facts.has_term_from(tx, of_a_feed("")):
        return []
    found = [
        Match(fact, frozenset(term[1:] for term in shared))
        for fact, shared in _matches(tx, list(map(of_a_feed, asked)), depth)
    ]
    said = observations.wordings(tx, [fact.wording for fact, _ in found])
    subjects = [said[fact.wording][0] for fact, _ in found]
    return [
        match
        for match, subject in zip(found, subjects, strict=True)
        if fetched_facts.is_named(subject, match.shared, names)
        and not fetched_facts.is_also_the_users(tx, subject, asked)
    ]


def _matches(tx: Transaction, asked: list[str], depth: int) -> list[Match]:
    if numbers := facts.with_words(tx, asked, depth):
        return [Match(fact, frozenset(asked)) for fact in facts.by_numbers(tx, numbers).values()]
    return near(tx, asked, depth)


def near(tx: Transaction, asked: list[str], depth: int = DEPTH) -> list[Match]:
    found = {term: facts.with_words(tx, [term], DEPTH) for term in asked}
    known = [term for term in asked if found[term]]
    candidates = {number for numbers in found.values() for number in numbers}
    if known:
        candidates.update(facts.with_words(tx, known, depth))
    shared = {n: frozenset(asked).intersection(body.split()) for n, body in facts.words_of(tx, candidates).items()}
    best = sorted(shared, key=lambda number: (-len(shared[number]), -number))[:depth]
    return [Match(fact, shared[fact.number]) for fact in facts.by_numbers(tx, best).values()]


def listed(fact_reader: FactReader, subject: str | None, retired: bool, limit: int) -> list[Fact]:
    subjects = None if subject is None else _subjects(fact_reader.tx, subject)
    held = facts.listing(fact_reader.tx, subjects, fact_reader.at, retired)
    if len(held) > limit:
        # What has not changed since the ledger's time can be ranked as it is stored, and only the best be read.
        settled = [fact for fact in held if fact.changed <= fact_reader.at]
        held = [fact for fact in held if fact.changed > fact_reader.at] + heapq.nlargest(
            limit, settled, key=fact_reader.rank
        )
    return chosen(fact_reader, held, None, retired)


def found(fact_reader: FactReader, query: str, subject: str | None, retired: bool, limit: int) -> list[Fact] | None:
    """Those that match the query best. `None` if no fact has even half of its words."""
    asked = asked_terms(query)
    named = asked_terms(subject or "") if subject and _subjects(fact_reader.tx, subject) != [USER] else []
    depth = max(limit, DEPTH)
    while True:
        every = matches(fact_reader, sorted({*asked, *named}), depth)
        most = max((len(match.shared.intersection(asked)) for match in every), default=0)
        if not most or most < len(asked) / 2:
            return None
        best = [match.fact for match in every if len(match.shared.intersection(asked)) == most]
        kept = chosen(fact_reader, best, subject, retired)
        # A long history can fill the depth before what holds is reached.
        if len(kept) >= limit or len(best) < depth:
            return kept[:limit]
        depth *= 8


def chosen(fact_reader: FactReader, held: list[ValuePeriod], subject: str | None, retired: bool) -> list[Fact]:
    """Those that are wanted: what holds first, and the most useful of it first."""
    subjects = None if subject is None else _subjects(fact_reader.tx, subject)
    wanted = fact_reader.read(
        fact
        for fact in held
        if (fact.start <= fact_reader.at if retired else fact_reader.is_open(fact))
        and (subjects is None or fact.slot.subject in subjects)
    )
    return sorted(
        (fact for fact in wanted if retired or fact.status in HOLDING),
        key=lambda fact: (
            is_fetched(fact.sources),
            fact.status not in HOLDING,
            -fact.score,
            -fact.valid_from.timestamp(),
            -fact.id.number,
        ),
    )


def _subjects(tx: Transaction, name: str) -> list[str]:
    """A name stands for each place or person that has it."""
    keys = Slots(observations.aliases(tx)).subjects(name)
    return [*keys, *People(tx, tx.scope).subjects(name).difference(keys), *fetched_facts.places_called(tx, name)]
