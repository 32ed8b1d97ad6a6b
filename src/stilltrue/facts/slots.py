"""Which slot an observation belongs to, and when two values are the same."""

import re
from collections.abc import Iterable
from functools import lru_cache

from stilltrue.facts import vocabulary
from stilltrue.facts.places import home_places
from stilltrue.facts.resolution import Compatible, is_about_user
from stilltrue.facts.vocabulary import Attribute, name_key
from stilltrue.observations import ANY, PLACE_ID, USER, Observation, Slot, ValuePeriod, is_fetched, name_in
from stilltrue.results.facts import Alias
from stilltrue.text.terms import fold, stem, terms

WE = "we"
OWN = USER, WE
"""The subjects that need no naming."""
TOOL = "tool"
HOME = "homecity"
# Liking and disliking one thing share a slot, so that the newer of the two holds.
TASTE = "taste"

_SELVES = {"i": USER, "me": USER, "myself": USER, "self": USER, "ourteam": WE, "team": WE}
# "entry rule (Irish passport)" is a slot of its own, and is asked for as any entry rule is.
_QUALIFIER = re.compile(r"(?: \(|:).*")
_PURPOSE = re.compile(r"\s*(?:tools?|uses?)[\s_]+for[\s_]+(?:(?:the|our|my|all)\s+)?(.+)", re.IGNORECASE | re.DOTALL)


class Slots:
    """The vocabulary together with the stored aliases."""

    def __init__(self, aliases: Iterable[Alias]) -> None:
        self._means: dict[tuple[str, str, str], str] = {
            (alias.scope, alias.part, _KEYS[alias.part](alias.name)): _KEYS[alias.part](alias.means)
            for alias in aliases
        }

    def of(self, scope: str, subject: str | None, attribute: str | None, value: str) -> tuple[Slot, str]:
        """The slot, and the key of the value."""
        if subject is None or attribute is None:
            return Slot(scope, "", ""), value_key(value)
        key = self._aliased(scope, "attribute", attribute_key(attribute))
        slot = Slot(scope, self.subject(scope, subject), key)
        known = vocabulary.attributes().get(key)
        if value == ANY:
            return slot, ANY
        if known and known.opposite:
            return slot._replace(attribute=f"{TASTE}:{_singular(value)}"), known.name
        if known and known.name in vocabulary.HOMES:
            given = vocabulary.attribute_named(attribute)
            return slot._replace(attribute=HOME), home_places.key_of((given or known).name, value)
        return slot, _singular(value) if known and known.countable else value_key(value)

    def place(self, observation: Observation) -> tuple[Slot, str]:
        given = observation
        return self.of(given.scope, given.subject, given.attribute, given.value or given.sentence)

    def subject(self, scope: str, name: str) -> str:
        return self._aliased(scope, "subject", subject_key(name))

    def subjects(self, name: str) -> list[str]:
        """The keys that the name has in any scope."""
        return list({subject_key(name), *(self.subject(scope, name) for scope, _, _ in self._means)})

    def _aliased(self, scope: str, part: str, key: str) -> str:
        path = [key]
        while (key := self._means.get((scope, part, key), key)) not in path:
            path.append(key)
        # Two devices may have aliased two names to each other.
        return min(path[path.index(key) :])


@lru_cache(maxsize=4096)
def subject_key(name: str) -> str:
    if place := PLACE_ID.search(name):
        return place[1]
    owner, has, owned = re.sub(r"^\s*(?:my|our)\s+", f"{USER}'s ", fold(name)).partition("'s ")
    key = name_key(owner) if name.strip() == "ME" else _SELVES.get(name_key(owner), name_key(owner))
    return f"{key}'s{attribute_key(owned)}" if has else key


@lru_cache(maxsize=4096)
def attribute_key(name: str) -> str:
    if purpose := _PURPOSE.fullmatch(name):
        return f"{TOOL}:{''.join(terms(purpose[1])) or name_key(purpose[1])}"
    known = vocabulary.attribute_named(name)
    return name_key(known.name if known else name).replace(":", "")


_KEYS = {"subject": subject_key, "attribute": attribute_key}


def value_key(value: str) -> str:
    """Signs count, since "$5" is not "€5". So does a space between two figures."""
    bare = re.sub(r"^(?:an?|the)\s+(?=\w\w)", "", fold(value).strip().strip("\"'“”`").rstrip("."))
    return re.sub(r"(?<![\d\s])\s+|\s+(?![\d\s])", "", " ".join(bare.split())) or value


def _singular(value: str) -> str:
    key = re.sub(r"(?<=\w\w)(?:ies|ie|y)$", "i", value_key(value))
    return re.sub(r"(?<=\w\w)(?:(?<=o)es|(?<=[cs]h)es|(?<!s)s)$", "", key)


def attribute_of(slot: Slot, value: str) -> Attribute | None:
    broad = slot.attribute.partition(":")[0]
    return vocabulary.attributes().get(value if broad == TASTE else broad)


def holds_many(slot: Slot) -> bool:
    known = vocabulary.attributes().get(slot.attribute)
    return not slot.subject or bool(known and known.many)


def is_collective(attribute: str | None) -> bool:
    key = name_key(attribute or "")
    return not vocabulary.word_list("collective").isdisjoint({key, key.removesuffix("s")})


def usual_kind(slot: Slot) -> str:
    known = attribute_of(slot, "likes")
    if known:
        return known.kind
    return "preference" if slot.attribute.startswith("favourite") else "personal" if is_about_user(slot) else "note"


def broader(slot: Slot) -> Slot | None:
    """ "We no longer use Jest" ends it whatever it was used for, and whatever its slot is called."""
    is_free = not (attribute_of(slot, "likes") or slot.attribute.startswith("favourite"))
    is_tool = slot.attribute.startswith(TOOL + ":") or (is_free and slot.subject in OWN)
    return slot._replace(attribute=TOOL) if is_tool else None


def compatible(slot: Slot) -> Compatible | None:
    return home_places.hold_together if slot.attribute == HOME else None


def cues(slot: Slot, value: str, attribute: str | None) -> set[str]:
    """The terms by which a question asks for this attribute."""
    known = attribute_of(slot, value) or vocabulary.attribute_named(_QUALIFIER.sub("", attribute or ""))
    names = [known.name, *known.also, *known.asked] if known else []
    return set(terms(" ".join([attribute or "", *names])))


def of_a_feed(term: str) -> str:
    """Fetched facts are indexed only in this form, so that thousands of cafés hide nothing that the user said."""
    return "@" + term


def indexed_words(fact: ValuePeriod, wording: Observation) -> str:
    slot, value = fact.slot, fact.value
    if is_fetched(fact.sources) and slot.subject:
        return " ".join(
            sorted(map(of_a_feed, {*terms(name_in(wording.subject)), *cues(slot, value, wording.attribute)}))
        )
    said = terms(f"{name_in(wording.subject)} {wording.value or ''} {wording.sentence}")
    found = {*said, *cues(slot, value, wording.attribute)}
    if sort := vocabulary.sort_of_tool(wording.value or "") if slot.attribute.startswith(TOOL) else None:
        found.add(stem(sort.split()[-1]))
    if stem("favourite") in found or stem("favorite") in found:
        found.update(terms("favourite favorite"))
    if stem("colour") in found or stem("color") in found:
        found.update(terms("colour color"))
    return " ".join(sorted(found))
