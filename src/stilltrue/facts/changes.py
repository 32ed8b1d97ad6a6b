"""Sets a claim against what is known: "we switched from X to Y" belongs wherever X is held."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.facts import slots, vocabulary
from stilltrue.facts.claims import Claim
from stilltrue.facts.ledger import Ledger
from stilltrue.facts.resolution import ANY
from stilltrue.facts.slots import TOOL, Slots
from stilltrue.facts.vocabulary import HOMES
from stilltrue.observations import Held, Observation
from stilltrue.recall.terms import fold, stem, telling, terms
from stilltrue.store import facts, observations

_DEPTH = 200


class Grounded(NamedTuple):
    claim: Claim
    replaces: tuple[Claim, ...] = ()
    """Retractions of what the door would not retire by itself."""


class Known:
    """What holds in one scope, at the time of a statement."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._tx = ledger, ledger.tx
        self._slots = Slots(observations.aliases(ledger.tx))

    def ground(self, claim: Claim, sentence: str) -> list[Grounded]:
        if claim.attribute == HOMES[0] and claim.act == "state" and self._stays(claim, sentence):
            return []
        if not claim.subject:
            return [
                Grounded(claim._replace(value=None, sentence=note)) for note in self._note_ended_by(claim.value or "")
            ]
        is_tool = slots.attribute_key(claim.attribute) == TOOL
        if claim.act == "retract":
            # With no other word on what it ends, it is kept for the sake of an older statement that comes late.
            if claim.value == ANY:
                return [Grounded(claim)]
            held = self._using(claim, claim.value or "") if is_tool and claim.if_held else self._named(claim)
            if claim.if_held:
                return [Grounded(_ending(said, claim)) for said in held]
            return [Grounded(claim._replace(value=held[0].value) if held else claim)]
        if is_tool and (switch := self._switch(claim)):
            return switch
        if is_tool and (held := self._using(claim, claim.value or "")):  # It is said again, without its purpose.
            claim = claim._replace(attribute=held[0].attribute or TOOL)
        ended = [_ending(said, claim) for said in self._clashing(claim)]
        if claim.attribute == "spouse":
            ended += [_ending(s, claim) for s in self._in_slot(claim._replace(attribute="partner"), claim.value)]
        if claim.old:
            # With a tool it is kept even if nothing is known, for the sake of an older statement that comes late.
            if is_tool or self._in_slot(claim, claim.old):
                ended.append(claim._replace(act="retract", value=claim.old))
        elif claim.is_change and (known := vocabulary.attribute_named(claim.attribute)) and known.value == "relative":
            held = self._in_slot(claim, None)
            ended += [_ending(said, claim) for said in held if len(held) == 1]
        return [Grounded(claim, tuple(ended))]

    def _stays(self, claim: Claim, sentence: str) -> bool:
        """An unknown place may be a part of the town that holds: "I moved to Alfama, so still in Lisbon"."""
        town = "|".join(re.escape(fold(said.value or "")) for said in self._in_slot(claim, None))
        is_within = town and re.search(rf"(?:\b(?:in|within|part of)|,) (?:{town})\b", fold(sentence))
        is_past = re.search(r"\b(?:used to|was|lived|no longer|not)\b|n't", sentence)
        is_same = re.fullmatch(town, fold(claim.value or ""))
        return bool(is_within and not (is_past or is_same or vocabulary.place_named(claim.value or "")))

    def _note_ended_by(self, denied: str) -> list[str]:
        """ "I no longer take lessons" ends the one note that says "I take lessons", with few words more."""
        wanted = telling(denied)
        verb = "(?:am|m|are|re)" if denied.startswith("be ") else re.escape(fold(denied.split()[0]))
        numbers = facts.with_words(self._tx, map(slots.of_a_note, wanted), _DEPTH)
        held = [note for note in facts.by_numbers(self._tx, numbers).values() if note.slot.scope == self._tx.scope]
        notes = [
            said.sentence
            for said in self._said(held)
            if re.fullmatch(rf"(?:i|we)[ ']{verb}\b(?:(?! and | but | not | no )[^,.;])*[.!]?", fold(said.sentence))
            and len(telling(said.sentence)) <= 2 * len(wanted)
        ]
        return notes if len(notes) == 1 else []

    def _named(self, claim: Claim) -> list[Observation]:
        """What a retraction ends. Some values can be named by a part: "the Civic"."""
        known = vocabulary.attribute_named(claim.attribute)
        if (held := self._in_slot(claim, claim.value)) or not (known and known.partial and telling(claim.value)):
            return held
        held = [said for said in self._in_slot(claim, None) if telling(claim.value) <= telling(said.value)]
        return held if len(held) == 1 else []

    def _switch(self, claim: Claim) -> list[Grounded]:
        """The new tool takes every place that the old one had."""
        sort = vocabulary.sort_of_tool(claim.value or "")
        if claim.old:
            held = self._using(claim, claim.old)
        elif claim.is_change and sort:
            held = [s for s in self._of_subject(claim, [stem(sort)]) if vocabulary.sort_of_tool(s.value or "") == sort]
            held = held if len(held) == 1 else []
        else:
            return []
        everywhere = (claim._replace(act="retract", value=claim.old),) if claim.old else ()
        return [
            Grounded(claim._replace(attribute=said.attribute or TOOL), (_ending(said, claim), *everywhere[index:]))
            for index, said in enumerate(held)
        ]

    def _clashing(self, claim: Claim) -> Iterator[Observation]:
        for pair in vocabulary.data("vocabulary")["clashes"]:
            for one, other in (pair, pair[::-1]):
                if one == [claim.attribute, (claim.value or "").lower()]:
                    yield from self._in_slot(claim._replace(attribute=other[0]), other[1])

    def _in_slot(self, claim: Claim, value: str | None) -> list[Observation]:
        slot, key = self._slots.of(self._tx.scope, claim.subject, claim.attribute, value or "")
        return self._said(facts.in_slot(self._tx, slot, None if value is None else key))

    def _using(self, claim: Claim, value: str) -> list[Observation]:
        held = self._of_subject(claim, terms(value))
        return [said for said in held if slots.value_key(said.value or "") == slots.value_key(value)]

    def _of_subject(self, claim: Claim, words: list[str]) -> list[Observation]:
        """Its facts with these words, other than tastes and the like, which a switch does not change."""
        subject = self._slots.subject(self._tx.scope, claim.subject)
        found = facts.by_numbers(self._tx, facts.with_words(self._tx, words, _DEPTH))
        return self._said(
            [
                fact
                for fact in found.values()
                if (fact.slot.scope, fact.slot.subject) == (self._tx.scope, subject)
                and not fact.slot.attribute.startswith((slots.TASTE, "favourite"))
                and (fact.slot.attribute == TOOL or not slots.holds_many(fact.slot))
            ]
        )

    def _said(self, held: list[Held]) -> list[Observation]:
        return list(observations.by_numbers(self._tx, [f.wording for f in held if self._ledger.is_open(f)]).values())


def _ending(said: Observation, by: Claim) -> Claim:
    return Claim("retract", said.subject or "", said.attribute or "", said.value, sentence=by.sentence)
