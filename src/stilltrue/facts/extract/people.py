"""Who is meant: "my friend Sam" and "my cousin Sam" are two people, and "my sister" is Ines once she has been named."""

import re
from functools import cache, cached_property
from typing import NamedTuple

from stilltrue.facts import vocabulary
from stilltrue.facts.slots import subject_key
from stilltrue.observations import USER, Slot
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import stemmed_terms


class PersonMention(NamedTuple):
    relation: str | None
    name: str | None


def normalize_subject(words: str, speaker: str) -> str:
    """As a subject is stored: "Sam (friend)", "user's sister", "Ana", "book club"."""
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
    """Those whom one scope's facts have named."""

    def __init__(self, tx: Transaction, scope: str) -> None:
        self._tx, self._scope, self._names = tx, scope, dict[str, str | None]()

    def name_for_relation(self, relation: str) -> str | None:
        """If just one has been named. There is always another friend."""
        if relation not in self._names:
            key = subject_key(f"{USER}'s {relation}").partition("'s")[2]
            periods = [fact for fact in facts.in_slot(self._tx, Slot(self._scope, USER, key)) if fact.end is None]
            names = {
                fields[2]
                for fields in observations.subject_attribute_values(
                    self._tx, [fact.wording for fact in periods]
                ).values()
            }
            names |= {name for other, name in self._related_people if other == relation and name}
            is_unique = len(set(map(str.casefold, names))) == 1 and relation not in vocabulary.word_list("anyone")
            self._names[relation] = min(names) if is_unique else None
        return self._names[relation]

    def person_key(self, subject: str | None) -> str:
        """The same for each way to name one person."""
        relation, name = parse_person(subject)
        name = name or (relation and self.name_for_relation(relation))
        return subject_key(name or subject or "")

    def is_about_namesake(self, subject: str | None, text: str) -> bool:
        """The text has the subject's name only as that of another relation."""
        relation, name = parse_person(subject)
        name = (name or (relation and self.name_for_relation(relation)) or "").casefold()
        mentions = [
            mention
            for mention in _mention_pattern().finditer(text)
            if name and (mention["name"] or "").casefold() == name
        ]
        relations = {relation} if relation else set(self._relations_called(name)) if mentions else set()
        return bool(relations and mentions) and relations.isdisjoint(
            _canonical_relation(mention["relation"]) for mention in mentions
        )

    def is_ambiguous(self, subject: str | None) -> bool:
        """It is a bare name, and several people have it."""
        relation, name = parse_person(subject)
        namesakes = {
            other for other, its in self._related_people if name and its and subject_key(its) == subject_key(name)
        }
        return relation is None and len(namesakes) > 1

    def replace_relations_with_names(self, text: str) -> str:
        """With "my sister" as "Ines"."""

        def replacement(match: re.Match[str]) -> str:
            name = self.name_for_relation(_canonical_relation(match["relation"]) or "")
            return name if name and (match["name"] or name).casefold() == name.casefold() else match[0]

        return _mention_pattern().sub(replacement, text)

    def replace_names_with_relations(self, text: str) -> str:
        """With "Ines" as "my sister"."""
        for word in set(re.findall(r"\b[A-Z]\w+", text)):
            for relation in self._relations_called(word):
                text = re.sub(rf"\b{word}\b", f"my {relation}", self.replace_relations_with_names(text))
        return text

    def subject_keys(self, name: str) -> set[str]:
        """The keys of the subjects that the name may stand for."""
        own = normalize_subject(name, USER)
        relation, name = (
            parse_person(own)[0],
            parse_person(own).name or self.name_for_relation(parse_person(own).relation or "") or "",
        )
        found = {
            f"{its} ({other})" for other, its in self._related_people if its and subject_key(its) == subject_key(name)
        }
        found = {one for one in found if relation in (None, parse_person(one).relation)}
        if name and (relations := self._relations_called(name)) and relation in (None, *relations):
            found |= {name, *(f"{USER}'s {one}" for one in relations)}
        return set(map(subject_key, {own, *found}))

    def _relations_called(self, name: str) -> list[str]:
        held = facts.by_numbers(self._tx, facts.search_by_terms(self._tx, [USER, *stemmed_terms(name)], 20)).values()
        relations = {_canonical_relation(one.slot.attribute) for one in held if one.slot.subject == USER}
        relations |= {other for other, _ in self._related_people}
        return sorted(
            one for one in relations if one and (self.name_for_relation(one) or "").casefold() == name.casefold()
        )

    @cached_property
    def _related_people(self) -> set[PersonMention]:
        return {
            person for one in facts.subjects_with_a_relation(self._tx, self._scope) if (person := parse_person(one))[0]
        }


def _canonical_relation(word: str) -> str | None:
    known = vocabulary.find_attribute(word)
    return known.name if known and known.is_person else None


@cache
def _mention_pattern() -> re.Pattern[str]:
    names = {
        name
        for known in vocabulary.attributes_by_key().values()
        if known.is_person
        for name in (known.name, *known.also)
    }
    relations = "|".join(sorted(names, key=lambda name: (-len(name), name)))
    return re.compile(rf"(?i:\b(?:(?:my|our) |^)(?P<relation>{relations}))\b(?:,? (?P<name>(?!I\b)[A-Z]\w+|[a-z]+$))?")
