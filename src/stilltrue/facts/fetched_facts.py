"""Fetched facts are many and were never asked for, so they answer only where their place or country is named."""

from collections.abc import Collection

from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import of_a_feed, subject_key
from stilltrue.observations import PLACE_ID, Observation, Slot, ValuePeriod, name_in
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import telling, terms

_MOST_OF_A_NAME, _MOST_NAMESAKES = 5000, 40
# The share of a question's other words that a country's advice must have.
_LEAST_COVER = 0.6
_ABOUT = telling("tell know details information")
_SORTS = telling(
    "temple shrine church cathedral mosque abbey castle palace museum gallery park garden gardens tower bridge "
    "market station restaurant cafe bar hotel inn"
)


def is_named(subject: str | None, asked: Collection[str], names: Collection[str] = ()) -> bool:
    """By more than half of its name, or as people shorten one: "Yakushiji" for Yakushiji Temple."""
    name = telling(name_in(subject))
    return 2 * len(name.intersection(asked)) > len(name) or set() < name - _SORTS <= set(names)


def is_also_the_users(tx: Transaction, subject: str, asked: Collection[str]) -> bool:
    """A café called Paul gives way to the user's brother."""
    name = telling(name_in(subject))
    name = name if name <= set(asked) else name - _SORTS
    if len(name) > 1 or not PLACE_ID.search(subject):
        return False
    namesakes = facts.by_numbers(tx, facts.with_words(tx, name, _MOST_NAMESAKES))
    return any(fact.kind == "personal" for fact in namesakes.values())


def may_be_meant(fact: ValuePeriod, said: Observation, asked: Collection[str]) -> bool:
    """ "Who is Paul?" is not about a café, nor "how long should I roast the turkey?" about a country."""
    name = telling(name_in(said.subject))
    rest = set(asked) - name
    if fact.kind not in ("visa", "advisory"):
        return len(name) > 1 and is_named(said.subject, asked) and rest <= _ABOUT
    return bool(rest) and name <= set(asked) and len(rest & telling(said.sentence)) >= _LEAST_COVER * len(rest)


def places_called(tx: Transaction, name: str) -> list[str]:
    """The keys of the subjects that have it."""
    named = facts.with_words(tx, map(of_a_feed, terms(name)), _MOST_OF_A_NAME)
    subjects = {subject for subject, _, _ in observations.wordings(tx, named).values() if subject}
    return [found[1] for one in subjects if (found := PLACE_ID.search(one)) and terms(name_in(one)) == terms(name)]


def beside_hours(fact_reader: FactReader, fact: ValuePeriod) -> list[ValuePeriod]:
    """For a place's hours: its closure, and the hours or a closure that were given under its name."""
    if fact.slot.attribute != "openinghours":
        return []
    subjects = fact.slot.subject, subject_key(name_in(observations.by_number(fact_reader.tx, fact.wording).subject))
    slots = (Slot(fact.slot.scope, one, other) for one in subjects for other in ("closure", "openinghours"))
    held = (one for slot in dict.fromkeys(slots) if slot != fact.slot for one in facts.in_slot(fact_reader.tx, slot))
    return list(filter(fact_reader.is_open, held))
