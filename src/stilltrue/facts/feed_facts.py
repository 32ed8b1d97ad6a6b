"""Match facts from feeds. They are many and unrequested, so they answer only where their place or country is named."""

from collections.abc import Collection

from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import feed_index_term, subject_key
from stilltrue.observations import OSM_PLACE_ID_PATTERN, Observation, Slot, ValuePeriod, subject_display_name
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import content_terms, stemmed_words

_MAX_FACTS_PER_NAME, _MAX_NAMESAKES = 5000, 40
# The share of a question's other words that a country's advice must have.
_MIN_TERM_COVERAGE = 0.6
_GENERAL_QUESTION_TERMS = content_terms("tell know details information")
_PLACE_CATEGORY_TERMS = content_terms(
    "temple shrine church cathedral mosque abbey castle palace museum gallery park garden gardens tower bridge "
    "market station restaurant cafe bar hotel inn"
)


def is_subject_mentioned(subject: str | None, terms: Collection[str], names: Collection[str] = ()) -> bool:
    """Return whether over half of the name is mentioned, or its short form: "Yakushiji" for Yakushiji Temple."""
    name = content_terms(subject_display_name(subject))
    return 2 * len(name.intersection(terms)) > len(name) or set() < name - _PLACE_CATEGORY_TERMS <= set(names)


def has_personal_namesake(tx: Transaction, subject: str, terms: Collection[str]) -> bool:
    """Return whether a personal fact has the place's name. The user's brother Paul beats a café called Paul."""
    name = content_terms(subject_display_name(subject))
    name = name if name <= set(terms) else name - _PLACE_CATEGORY_TERMS
    if len(name) > 1 or not OSM_PLACE_ID_PATTERN.search(subject):
        return False
    namesakes = facts.by_numbers(tx, facts.search_by_terms(tx, name, _MAX_NAMESAKES))
    return any(fact.kind == "personal" for fact in namesakes.values())


def may_answer_question(fact: ValuePeriod, wording: Observation, terms: Collection[str]) -> bool:
    """Rule out chance matches: "Who is Paul?" is not about a café, nor "how do I roast a turkey?" about a country."""
    name = content_terms(subject_display_name(wording.subject))
    rest = set(terms) - name
    if fact.kind not in ("visa", "advisory"):
        return len(name) > 1 and is_subject_mentioned(wording.subject, terms) and rest <= _GENERAL_QUESTION_TERMS
    covered = rest & content_terms(wording.sentence)
    return bool(rest) and name <= set(terms) and len(covered) >= _MIN_TERM_COVERAGE * len(rest)


def osm_ids_for_name(tx: Transaction, name: str) -> list[str]:
    """Return the subject keys of the places with this name."""
    named = facts.search_by_terms(tx, map(feed_index_term, stemmed_words(name)), _MAX_FACTS_PER_NAME)
    subjects = {subject for subject, _, _ in observations.subject_attribute_values(tx, named).values() if subject}
    namesakes = (subject for subject in subjects if stemmed_words(subject_display_name(subject)) == stemmed_words(name))
    return [match[1] for match in map(OSM_PLACE_ID_PATTERN.search, namesakes) if match]


def facts_related_to_opening_hours(reader: FactReader, fact: ValuePeriod) -> list[ValuePeriod]:
    """For a place's opening hours, return its closure, and any hours or closure stored under its plain name."""
    if fact.slot.attribute != "openinghours":
        return []
    name = subject_display_name(observations.by_number(reader.tx, fact.wording).subject)
    subjects = dict.fromkeys([fact.slot.subject, subject_key(name)])
    slots = (Slot(fact.slot.scope, subject, key) for subject in subjects for key in ("closure", "openinghours"))
    related = (other for slot in slots if slot != fact.slot for other in facts.in_slot(reader.tx, slot))
    return list(filter(reader.is_valid, related))
