"""The retired facts that a text repeats, though it is not where they were stated."""

from collections.abc import Iterable

from stilltrue.clock import to_micros
from stilltrue.facts import lookup, slots
from stilltrue.facts.fact_text import standing
from stilltrue.facts.reader import Ledger
from stilltrue.facts.resolution import is_about_user
from stilltrue.observations import USER, Held
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk
from stilltrue.search.named_filters import Names
from stilltrue.store.facts import observations
from stilltrue.text.sentence_types import is_of_user
from stilltrue.text.terms import telling


def in_passage(ledger: Ledger, chunk: Chunk, text: str, own_names: str) -> list[Held]:
    """Those that a part of a chunk repeats, and that have ended or gone stale since it was written."""
    time, is_users = to_micros(chunk.time), not chunk.author or bool(Names({chunk.author: 1}).user(own_names))
    return [
        fact
        for fact in _repeated(ledger, text, f"{chunk.title or ''} {chunk.heading or ''}")
        if fact.slot.scope == chunk.scope and time <= (fact.confirmed if ledger.is_open(fact) else fact.end or 0)
        if not is_about_user(fact.slot) or (is_users and is_of_user(text))
    ]


def in_claim(ledger: Ledger, sentence: str) -> list[set[str]]:
    """The values of those that a sentence to the user speaks of."""
    return [telling(fact.value) for fact in ledger.read(_repeated(ledger, sentence))]


def warning(ledger: Ledger, repeated: Iterable[Fact]) -> str:
    now = ledger.tx.clock.now()
    return "; ".join(f"{standing(fact, now)} ({fact.attribute}: {fact.value})" for fact in repeated)


def _repeated(ledger: Ledger, text: str, headings: str = "") -> list[Held]:
    """The text has their value. It or its headings have their subject, and something of their attribute."""
    own, present = telling(text), telling(f"{headings} {text}")
    over = [
        fact
        for fact, _ in lookup.near(ledger.tx, sorted(own)[: 2 * lookup.MOST_TERMS])
        if fact.slot.subject and fact.start <= ledger.at and (fact.has_ended(ledger.at) or ledger.is_stale(fact))
    ]
    wordings = observations.by_numbers(ledger.tx, [fact.wording for fact in over])
    found = []
    for fact in over:
        said = wordings[fact.wording]
        value, subject = telling(said.value), telling(said.subject) - {USER}
        cues = (slots.cues(fact.slot, fact.value, said.attribute) | telling(said.sentence)) - value - subject
        if value and value <= own and subject <= present and cues & present and not _holds_again(ledger, fact):
            found.append(fact)
    return found


def _holds_again(ledger: Ledger, fact: Held) -> bool:
    return not ledger.is_open(fact) and any(other.value == fact.value for other in ledger.in_place_of(fact))
