"""Normalise subjects, attributes and values into keys, which decide an observation's slot and when values are equal."""

import re
from collections.abc import Iterable
from functools import lru_cache

from stilltrue.facts import vocabulary
from stilltrue.facts.places import home_places
from stilltrue.facts.resolution import CompatibilityCheck, is_about_user
from stilltrue.facts.vocabulary import AttributeDefinition, name_key
from stilltrue.observations import (
    ANY_VALUE,
    OSM_PLACE_ID_PATTERN,
    USER,
    Observation,
    Slot,
    ValuePeriod,
    is_from_feeds,
    subject_display_name,
)
from stilltrue.results.facts import Alias
from stilltrue.text.terms import fold_text, stem, stemmed_words

WE_SUBJECT = "we"
FIRST_PERSON_SUBJECTS = USER, WE_SUBJECT
"""The subjects that are left out when a fact is shown."""
TOOL_ATTRIBUTE = "tool"
HOME_ATTRIBUTE = "homecity"
# Liking and disliking the same thing share a slot, so that the newer statement wins.
LIKE_DISLIKE_ATTRIBUTE = "taste"

_FIRST_PERSON_NAMES = {"i": USER, "me": USER, "myself": USER, "self": USER, "ourteam": WE_SUBJECT, "team": WE_SUBJECT}
# "entry rule (Irish passport)" has its own slot, but questions ask for it like any entry rule.
_QUALIFIER = re.compile(r"(?: \(|:).*")
_PURPOSE = re.compile(r"\s*(?:tools?|uses?)[\s_]+for[\s_]+(?:(?:the|our|my|all)\s+)?(.+)", re.IGNORECASE | re.DOTALL)


class SlotMapper:
    """Maps observations to slots, using the vocabulary and the stored aliases."""

    def __init__(self, aliases: Iterable[Alias]) -> None:
        self._targets: dict[tuple[str, str, str], str] = {
            (alias.scope, alias.part, _KEYS[alias.part](alias.name)): _KEYS[alias.part](alias.means)
            for alias in aliases
        }

    def slot_and_value_key(
        self, scope: str, subject: str | None, attribute: str | None, value: str
    ) -> tuple[Slot, str]:
        if subject is None or attribute is None:
            return Slot(scope, "", ""), value_key(value)
        key = self._follow_aliases(scope, "attribute", attribute_key(attribute))
        slot = Slot(scope, self.canonical_subject(scope, subject), key)
        known = vocabulary.attributes_by_key().get(key)
        if value == ANY_VALUE:
            return slot, ANY_VALUE
        if known and known.opposite:
            return slot._replace(attribute=f"{LIKE_DISLIKE_ATTRIBUTE}:{_singular(value)}"), known.name
        if known and known.name in vocabulary.HOME_ATTRIBUTES:
            as_written = vocabulary.find_attribute(attribute)
            home_key = home_places.home_value_key((as_written or known).name, value)
            return slot._replace(attribute=HOME_ATTRIBUTE), home_key
        return slot, _singular(value) if known and known.countable else value_key(value)

    def locate_observation(self, observation: Observation) -> tuple[Slot, str]:
        value = observation.value or observation.sentence
        return self.slot_and_value_key(observation.scope, observation.subject, observation.attribute, value)

    def canonical_subject(self, scope: str, name: str) -> str:
        return self._follow_aliases(scope, "subject", subject_key(name))

    def subject_keys(self, name: str) -> list[str]:
        """Return the keys that the name has in any scope."""
        return list({subject_key(name), *(self.canonical_subject(scope, name) for scope, _, _ in self._targets)})

    def _follow_aliases(self, scope: str, part: str, key: str) -> str:
        path = [key]
        while (key := self._targets.get((scope, part, key), key)) not in path:
            path.append(key)
        # Two devices may have aliased two names to each other.
        return min(path[path.index(key) :])


@lru_cache(maxsize=4096)
def subject_key(name: str) -> str:
    if place := OSM_PLACE_ID_PATTERN.search(name):
        return place[1]
    owner, possessive, owned = re.sub(r"^\s*(?:my|our)\s+", f"{USER}'s ", fold_text(name)).partition("'s ")
    key = name_key(owner) if name.strip() == "ME" else _FIRST_PERSON_NAMES.get(name_key(owner), name_key(owner))
    return f"{key}'s{attribute_key(owned)}" if possessive else key


@lru_cache(maxsize=4096)
def attribute_key(name: str) -> str:
    if purpose := _PURPOSE.fullmatch(name):
        return f"{TOOL_ATTRIBUTE}:{''.join(stemmed_words(purpose[1])) or name_key(purpose[1])}"
    known = vocabulary.find_attribute(name)
    return name_key(known.name if known else name).replace(":", "")


_KEYS = {"subject": subject_key, "attribute": attribute_key}


def value_key(value: str) -> str:
    """Normalise a value. Symbols are kept, since "$5" is not "€5", and so is a space between two digits."""
    bare = re.sub(r"^(?:an?|the)\s+(?=\w\w)", "", fold_text(value).strip().strip("\"'“”`").rstrip("."))
    return re.sub(r"(?<![\d\s])\s+|\s+(?![\d\s])", "", " ".join(bare.split())) or value


def _singular(value: str) -> str:
    key = re.sub(r"(?<=\w\w)(?:ies|ie|y)$", "i", value_key(value))
    return re.sub(r"(?<=\w\w)(?:(?<=o)es|(?<=[cs]h)es|(?<!s)s)$", "", key)


def vocabulary_attribute(slot: Slot, value: str) -> AttributeDefinition | None:
    broad = slot.attribute.partition(":")[0]
    return vocabulary.attributes_by_key().get(value if broad == LIKE_DISLIKE_ATTRIBUTE else broad)


def is_multi_valued(slot: Slot) -> bool:
    known = vocabulary.attributes_by_key().get(slot.attribute)
    return not slot.subject or bool(known and known.many)


def is_collective_attribute(attribute: str | None) -> bool:
    key = name_key(attribute or "")
    return not vocabulary.word_list("collective").isdisjoint({key, key.removesuffix("s")})


def default_fact_kind(slot: Slot) -> str:
    known = vocabulary_attribute(slot, "likes")
    if known:
        return known.kind
    return "preference" if slot.attribute.startswith("favourite") else "personal" if is_about_user(slot) else "note"


def parent_slot(slot: Slot) -> Slot | None:
    """Return the general "tool" slot, whose retractions ("We no longer use Jest") also apply to this slot."""
    is_free = not (vocabulary_attribute(slot, "likes") or slot.attribute.startswith("favourite"))
    is_tool = slot.attribute.startswith(TOOL_ATTRIBUTE + ":") or (is_free and slot.subject in FIRST_PERSON_SUBJECTS)
    return slot._replace(attribute=TOOL_ATTRIBUTE) if is_tool else None


def compatibility_rule_for(slot: Slot) -> CompatibilityCheck | None:
    return home_places.are_compatible_homes if slot.attribute == HOME_ATTRIBUTE else None


def attribute_query_terms(slot: Slot, value: str, attribute: str | None) -> set[str]:
    """Return the terms that a question might use to ask for this attribute."""
    known = vocabulary_attribute(slot, value) or vocabulary.find_attribute(_QUALIFIER.sub("", attribute or ""))
    names = [known.name, *known.also, *known.asked] if known else []
    return set(stemmed_words(" ".join([attribute or "", *names])))


def feed_index_term(term: str) -> str:
    """Prefix a term. Feed facts are indexed only so, lest thousands of cafés crowd out the user's own facts."""
    return "@" + term


def fact_index_text(fact: ValuePeriod, wording: Observation) -> str:
    subject = subject_display_name(wording.subject)
    terms = {*stemmed_words(subject), *attribute_query_terms(fact.slot, fact.value, wording.attribute)}
    if is_from_feeds(fact.sources) and fact.slot.subject:
        return " ".join(sorted(map(feed_index_term, terms)))
    terms.update(stemmed_words(f"{wording.value or ''} {wording.sentence}"))
    if fact.slot.attribute.startswith(TOOL_ATTRIBUTE) and (category := vocabulary.tool_category(wording.value or "")):
        terms.add(stem(category.split()[-1]))
    for spellings in map(stemmed_words, ("favourite favorite", "colour color")):
        if terms.intersection(spellings):
            terms.update(spellings)
    return " ".join(sorted(terms))
