"""Work out who is meant: "my friend Sam" is not "my cousin Sam", and "my sister" is Ines once she has been named."""

import re
from functools import cache, cached_property
from typing import NamedTuple

from stilltrue.facts import vocabulary
from stilltrue.facts.slots import subject_key
from stilltrue.observations import USER, Slot
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import stemmed_words


class PersonMention(NamedTuple):
    relation: str | None
    name: str | None


def normalize_subject(words: str, speaker: str) -> str:
    """Return the subject in its stored form: "Sam (friend)", "user's sister", "Ana", "book club"."""
    words = re.sub(r"(?i)^the |['’]s$", "", " ".join(words.replace(",", " ").split()))
    if (match := _mention_pattern().fullmatch(words)) and speaker == USER:
        relation = _canonical_relation(match["relation"])
        if match["name"]:
            return f"{match['name']} ({relation})"
        return f"{USER}'s {relation}"
    return re.sub(r"(?i)^(?:my|our) ", lambda _: f"{speaker}'s ", words)


def parse_person(subject: str | None) -> PersonMention:
    if match := re.fullmatch(rf"(.+) \((\w+)\)|{USER}'s (\w+)", subject or ""):
        relation = _canonical_relation(match[2] or match[3])
        return PersonMention(relation, match[1]) if relation else PersonMention(None, None)
    return PersonMention(None, subject)


class PersonResolver:
    """Links names and relations, using the people that one scope's facts mention."""

    def __init__(self, tx: Transaction, scope: str) -> None:
        self._tx, self._scope, self._names = tx, scope, dict[str, str | None]()

    def name_for_relation(self, relation: str) -> str | None:
        """Return the name, if only one person has this relation. A relation such as "friend" never has one name."""
        if relation not in self._names:
            key = subject_key(f"{USER}'s {relation}").partition("'s")[2]
            periods = [fact for fact in facts.in_slot(self._tx, Slot(self._scope, USER, key)) if fact.end is None]
            stated = observations.subject_attribute_values(self._tx, [fact.wording for fact in periods])
            names = {value for _, _, value in stated.values()}
            names |= {name for other, name in self._related_people if other == relation and name}
            is_unique = len(set(map(str.casefold, names))) == 1 and relation not in vocabulary.word_list("anyone")
            self._names[relation] = min(names) if is_unique else None
        return self._names[relation]

    def person_key(self, subject: str | None) -> str:
        """Return a key that is the same for each way of referring to one person."""
        relation, name = parse_person(subject)
        name = name or (relation and self.name_for_relation(relation))
        return subject_key(name or subject or "")

    def is_about_namesake(self, subject: str | None, text: str) -> bool:
        """Return whether the text uses the subject's name only for someone with another relation."""
        relation, name = parse_person(subject)
        name = (name or (relation and self.name_for_relation(relation)) or "").casefold()
        mentions = [match for match in _mention_pattern().finditer(text) if (match["name"] or "").casefold() == name]
        if not (name and mentions):
            return False
        relations = {relation} if relation else set(self._relations_called(name))
        mentioned = {_canonical_relation(match["relation"]) for match in mentions}
        return bool(relations) and relations.isdisjoint(mentioned)

    def is_ambiguous(self, subject: str | None) -> bool:
        """Return whether the subject is a bare name that several people have."""
        relation, name = parse_person(subject)
        if relation or not name:
            return False
        return len({person.relation for person in self._called(name)}) > 1

    def replace_relations_with_names(self, text: str) -> str:
        """Turn "my sister" into "Ines"."""

        def replacement(match: re.Match[str]) -> str:
            name = self.name_for_relation(_canonical_relation(match["relation"]) or "")
            return name if name and (match["name"] or name).casefold() == name.casefold() else match[0]

        return _mention_pattern().sub(replacement, text)

    def replace_names_with_relations(self, text: str) -> str:
        """Turn "Ines" into "my sister"."""
        for word in set(re.findall(r"\b[A-Z]\w+", text)):
            for relation in self._relations_called(word):
                text = re.sub(rf"\b{word}\b", f"my {relation}", self.replace_relations_with_names(text))
        return text

    def subject_keys(self, mention: str) -> set[str]:
        """Return the keys of the subjects that a name or a relation may refer to."""
        subject = normalize_subject(mention, USER)
        relation, name = parse_person(subject)
        name = name or self.name_for_relation(relation or "") or ""
        people = (person for person in self._called(name) if relation in (None, person.relation))
        found = {f"{person.name} ({person.relation})" for person in people}
        if name and (relations := self._relations_called(name)) and relation in (None, *relations):
            found |= {name, *(f"{USER}'s {other}" for other in relations)}
        return set(map(subject_key, {subject, *found}))

    def _called(self, name: str) -> list[PersonMention]:
        key = subject_key(name)
        return [person for person in self._related_people if person.name and subject_key(person.name) == key]

    def _relations_called(self, name: str) -> list[str]:
        periods = facts.by_numbers(self._tx, facts.search_by_terms(self._tx, [USER, *stemmed_words(name)], 20)).values()
        relations = {_canonical_relation(fact.slot.attribute) for fact in periods if fact.slot.subject == USER}
        relations |= {person.relation for person in self._related_people}
        names = {relation: self.name_for_relation(relation) or "" for relation in relations if relation}
        return sorted(relation for relation in names if names[relation].casefold() == name.casefold())

    @cached_property
    def _related_people(self) -> set[PersonMention]:
        people = map(parse_person, facts.subjects_with_a_relation(self._tx, self._scope))
        return {person for person in people if person.relation}


def _canonical_relation(word: str) -> str | None:
    known = vocabulary.find_attribute(word)
    return known.name if known and known.is_person else None


@cache
def _mention_pattern() -> re.Pattern[str]:
    attributes = vocabulary.attributes_by_key().values()
    names = {name for known in attributes if known.is_person for name in (known.name, *known.also)}
    relations = "|".join(sorted(names, key=lambda name: (-len(name), name)))
    return re.compile(rf"(?i:\b(?:(?:my|our) |^)(?P<relation>{relations}))\b(?:,? (?P<name>(?!I\b)[A-Z]\w+|[a-z]+$))?")
