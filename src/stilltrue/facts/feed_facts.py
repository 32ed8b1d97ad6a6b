"""Fetched facts are many and were never asked for, so they answer only where their place or country is named."""

from collections.abc import Collection

from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import feed_index_term, subject_key
from stilltrue.observations import OSM_PLACE_ID_PATTERN, Observation, Slot, ValuePeriod, subject_display_name
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import content_terms, stemmed_terms

_MAX_FACTS_PER_NAME, _MAX_NAMESAKES = 5000, 40
# The share of a question's other words that a country's advice must have.
_MIN_TERM_COVERAGE = 0.6
_GENERAL_QUESTION_TERMS = content_terms("tell know details information")
_PLACE_CATEGORY_TERMS = content_terms(
    "temple shrine church cathedral mosque abbey castle palace museum gallery park garden gardens tower bridge "
    "market station restaurant cafe bar hotel inn"
)


def is_subject_mentioned(subject: str | None, terms: Collection[str], names: Collection[str] = ()) -> bool:
    """By more than half of its name, or as people shorten one: "Yakushiji" for Yakushiji Temple."""
    name = content_terms(subject_display_name(subject))
    return 2 * len(name.intersection(terms)) > len(name) or set() < name - _PLACE_CATEGORY_TERMS <= set(names)


def has_personal_namesake(tx: Transaction, subject: str, terms: Collection[str]) -> bool:
    """A café called Paul gives way to the user's brother."""
    name = content_terms(subject_display_name(subject))
    name = name if name <= set(terms) else name - _PLACE_CATEGORY_TERMS
    if len(name) > 1 or not OSM_PLACE_ID_PATTERN.search(subject):
        return False
    namesakes = facts.by_numbers(tx, facts.search_by_terms(tx, name, _MAX_NAMESAKES))
    return any(fact.kind == "personal" for fact in namesakes.values())


def may_answer_question(fact: ValuePeriod, wording: Observation, terms: Collection[str]) -> bool:
    """ "Who is Paul?" is not about a café, nor "how long should I roast the turkey?" about a country."""
    name = content_terms(subject_display_name(wording.subject))
    rest = set(terms) - name
    if fact.kind not in ("visa", "advisory"):
        return len(name) > 1 and is_subject_mentioned(wording.subject, terms) and rest <= _GENERAL_QUESTION_TERMS
    return (
        bool(rest)
        and name <= set(terms)
        and len(rest & content_terms(wording.sentence)) >= _MIN_TERM_COVERAGE * len(rest)
    )


def place_keys_by_name(tx: Transaction, name: str) -> list[str]:
    """The keys of the subjects that have it."""
    named = facts.search_by_terms(tx, map(feed_index_term, stemmed_terms(name)), _MAX_FACTS_PER_NAME)
    subjects = {subject for subject, _, _ in observations.subject_attribute_values(tx, named).values() if subject}
    return [
        found[1]
        for one in subjects
        if (found := OSM_PLACE_ID_PATTERN.search(one))
        and stemmed_terms(subject_display_name(one)) == stemmed_terms(name)
    ]


def facts_related_to_opening_hours(reader: FactReader, fact: ValuePeriod) -> list[ValuePeriod]:
    """For a place's hours: its closure, and the hours or a closure that were given under its name."""
    if fact.slot.attribute != "openinghours":
        return []
    subjects = (
        fact.slot.subject,
        subject_key(subject_display_name(observations.by_number(reader.tx, fact.wording).subject)),
    )
    slots = (Slot(fact.slot.scope, one, other) for one in subjects for other in ("closure", "openinghours"))
    held = (one for slot in dict.fromkeys(slots) if slot != fact.slot for one in facts.in_slot(reader.tx, slot))
    return list(filter(reader.is_valid, held))
