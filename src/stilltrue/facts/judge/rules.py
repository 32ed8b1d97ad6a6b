"""The rule for whether a later statement in free text ends an earlier fact. Start at `FactStatementPair.decide`.

The statement model scores the two texts, and a fitted scorer combines that with features of their slots. Rules about
places, people and allergies then set a ceiling and a floor on the probability. From `MIN_RETIRE_PROBABILITY` the fact
is retired, from `MIN_DOUBT_PROBABILITY` it is put in doubt, and below that both hold. The decision is stored as an
observation, which `facts/resolution.py` applies.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from stilltrue.facts import slots, vocabulary
from stilltrue.facts.extract import claim_text, pattern_claims
from stilltrue.facts.extract.claims import FactClaim
from stilltrue.facts.extract.people import PersonResolver
from stilltrue.facts.places import home_places
from stilltrue.models.scorers import load_scorer
from stilltrue.models.statements.encoding import InputText
from stilltrue.models.statements.model import StatementModel
from stilltrue.observations import ANY_ATTRIBUTE, USER, JudgementAct, Observation, Slot
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.text.sentence_types import is_first_person
from stilltrue.text.terms import content_terms, split_words, stem

# Chosen on calibration statements. Retiring a true fact costs more than asking the user does.
MIN_RETIRE_PROBABILITY, MIN_DOUBT_PROBABILITY = 0.93, 0.4
# A statement that reports a change is compared with several unrelated facts, so those pairs need a higher probability.
_WEAK_RELATEDNESS, _MIN_DOUBT_PROBABILITY_IF_UNRELATED = 1, 0.6
# A move to another town needs a lower probability, and so does a switch between liking and disliking one thing.
_MIN_RETIRE_IF_MOVED, _MIN_RETIRE_IF_TASTE_REVERSED = 0.75, 0.45
# A long statement has room for a joke or a second thought, and nearly all wrong retirements came from those.
_LONG_STATEMENT_WORDS, _MIN_RETIRE_IF_LONG = 16, 0.97
# Wrongly retiring an allergy could do harm, so the statement must also mention an allergy.
_MIN_RETIRE_IF_ALLERGY = 0.97
# In log odds. "I moved to" and "now" score above this, and a bare "I live in" scores below.
_MIN_CHANGE_WORDING_LOGIT = -0.3
ATTRIBUTE_LIST_SEPARATOR = "\n"
# These terms are too frequent to show that two statements are related.
_COMMON_TERMS = frozenset(map(stem, "user now new got like use day time last one go get".split()))


class SlottedObservation(NamedTuple):
    observation: Observation
    slot: Slot
    value: str
    """The value's normalised key."""


@dataclass(frozen=True)
class StatementToJudge:
    """One passage that a source said at one time. `parts` has an observation for each of its claims."""

    text: str
    parts: list[SlottedObservation]
    may_retire: bool = True

    @property
    def first_observation(self) -> Observation:
        return self.parts[0].observation

    @cached_property
    def affected_attributes(self) -> set[str]:
        return set().union(*(parse_attribute_groups(part.observation.concerns or "") for part in self.parts))

    @property
    def reports_change(self) -> bool:
        """Whether the statement was tagged as telling of a change, which may affect a fact of any attribute."""
        return ANY_ATTRIBUTE in self.affected_attributes

    @cached_property
    def terms(self) -> set[str]:
        return content_terms(self.text) - _COMMON_TERMS

    @cached_property
    def is_worded_as_change(self) -> bool:
        return change_wording_logit(split_words(self.text)) >= _MIN_CHANGE_WORDING_LOGIT

    @cached_property
    def is_pattern_match(self) -> bool:
        return bool(pattern_claims.match_claims(self.text))


class SupersedeDecision(NamedTuple):
    act: JudgementAct
    target: Observation


def attribute_group(attribute: str) -> str:
    """Map related attributes to one key, since a new home country may be how a change of home city is told."""
    broad = attribute.partition(":")[0]
    if broad in ("likes", "dislikes"):
        return slots.LIKE_DISLIKE_ATTRIBUTE
    return slots.HOME_ATTRIBUTE if broad in ("homecountry", "homeregion") else broad


def parse_attribute_groups(concerns: str) -> set[str]:
    names = filter(None, concerns.split(ATTRIBUTE_LIST_SEPARATOR))
    return {name if name == ANY_ATTRIBUTE else attribute_group(slots.attribute_key(name)) for name in names}


class FactStatementPair:
    """An earlier fact, `old`, and a later statement, `new`, that may end it."""

    def __init__(self, old: SlottedObservation, new: StatementToJudge, people: PersonResolver) -> None:
        self.old, self.new, self._people = old, new, people
        self._subject = people.person_key(old.observation.subject)
        self._claims = [part for part in new.parts if part.slot.subject]
        same_subject = self._same_subject_claims = [part for part in self._claims if self._has_same_subject(part)]
        stated_in_slot = [part for part in _stating(same_subject) if part.slot.attribute == old.slot.attribute]
        self._is_restated = any(part.value == old.value for part in stated_in_slot)
        # A rival gives the old fact's slot another value. An ending says that the old value no longer holds.
        self._rivals = [part for part in stated_in_slot if part.value != old.value]
        self._endings = [part for part in same_subject if _retracts_value(part.observation, old.observation)]
        self._group = attribute_group(old.slot.attribute)
        self._is_multi_valued = (
            slots.is_multi_valued(old.slot)
            or slots.is_collective_attribute(old.observation.attribute)
            or (old.observation.many and old.observation.trust == "user")
        )
        self._has_rival = bool(self._rivals) and not self._is_multi_valued

    def decide(self, get_model: Callable[[], StatementModel]) -> SupersedeDecision | None:
        """Return whether the statement supersedes the fact, ends it or puts it in doubt. `None` means both hold."""
        probability = self.ended_probability(get_model)
        is_related = self.relatedness > _WEAK_RELATEDNESS
        if probability < (MIN_DOUBT_PROBABILITY if is_related else _MIN_DOUBT_PROBABILITY_IF_UNRELATED):
            return None
        successor = self._successor()
        if probability < MIN_RETIRE_PROBABILITY:
            return SupersedeDecision("doubt", successor or (_stating(self.new.parts) or self.new.parts)[0].observation)
        if successor:
            return SupersedeDecision("supersede", successor)
        return SupersedeDecision("end", (self._endings or self.new.parts)[0].observation)

    def ended_probability(self, get_model: Callable[[], StatementModel]) -> float:
        """Return the scorer's probability that the fact has ended, clamped to what the rules allow."""
        ceiling = self._max_probability()
        if not ceiling or self._is_plainly_ended():
            return ceiling
        probability = float(load_scorer("ends")(self.features(get_model()))[0])
        # Capping the probability at a doubt threshold means that the fact can be put in doubt, but not retired.
        if len(split_words(self.new.text)) > _LONG_STATEMENT_WORDS and probability < _MIN_RETIRE_IF_LONG:
            ceiling = min(ceiling, _MIN_DOUBT_PROBABILITY_IF_UNRELATED)
        if self.old.slot.attribute == "allergy" and (
            probability < _MIN_RETIRE_IF_ALLERGY or "allerg" not in self.new.text.lower()
        ):
            ceiling = min(ceiling, MIN_DOUBT_PROBABILITY)
        return min(max(probability, self._min_probability(probability)), ceiling)

    def _max_probability(self) -> float:
        """Return the ceiling: 0 if both must hold, the doubt threshold if the user must be asked, and otherwise 1."""
        attribute = self.old.slot.attribute
        if attribute == "allergy" and self._rivals and not (self._endings or self.new.is_worded_as_change):
            return 0
        if self._may_be_about_someone_else() or not self.new.may_retire:
            return MIN_DOUBT_PROBABILITY
        if self._endings and attribute == slots.HOME_ATTRIBUTE:
            # Leaving New York does not end a home in York, though the words overlap.
            is_same_place = any(self._compare_homes(ending) == "within" for ending in self._endings)
            return 1 if self._rivals or is_same_place else MIN_DOUBT_PROBABILITY
        return self._max_probability_for_rival() if self._rivals and not self._endings else 1

    def _max_probability_for_rival(self) -> float:
        """Return the ceiling for a statement that gives another value without saying that the old value ended."""
        rival, is_change = self._rivals[0], self.new.is_worded_as_change
        if self._is_multi_valued and not (is_change or self._group == slots.TOOL_ATTRIBUTE or self.new.reports_change):
            return 0
        doubt_if_change = MIN_DOUBT_PROBABILITY if is_change else 0
        if self.old.slot.attribute == slots.HOME_ATTRIBUTE:
            if_unknown = 1 if is_change else MIN_DOUBT_PROBABILITY
            return {"within": 0, "near": doubt_if_change, "unknown": if_unknown, "apart": 1}[self._compare_homes(rival)]
        # A test runner and a container are both used "for tests", and neither replaces the other.
        categories = {vocabulary.tool_category(part.observation.value or "") for part in (self.old, rival)}
        return doubt_if_change if len(categories) > 1 and all(categories) else 1

    def _min_probability(self, probability: float) -> float:
        """Return the floor that the rules set, given the scorer's probability."""
        old, new = self.old, self.new
        if not self._has_rival:
            return 0
        # An assistant could otherwise give the user a second home or name, unasked.
        if new.first_observation.trust == "assistant" and old.observation.is_from_user and old.slot.subject == USER:
            return MIN_RETIRE_PROBABILITY
        if old.slot.attribute == slots.HOME_ATTRIBUTE and new.is_worded_as_change:
            return MIN_RETIRE_PROBABILITY if probability >= _MIN_RETIRE_IF_MOVED else MIN_DOUBT_PROBABILITY
        if self._group == slots.LIKE_DISLIKE_ATTRIBUTE and probability >= _MIN_RETIRE_IF_TASTE_REVERSED:
            return MIN_RETIRE_PROBABILITY
        return 0

    def _is_plainly_ended(self) -> bool:
        """Return whether a fixed sentence pattern replaces or retracts the value, so that no model is needed."""
        old_key = self.old.slot.attribute, self.old.value
        is_retracted = any((ending.slot.attribute, ending.value) == old_key for ending in self._endings)
        return self.new.is_pattern_match and (self._has_rival or is_retracted)

    def _may_be_about_someone_else(self) -> bool:
        other_slots = (part for part in self._same_subject_claims if part.slot != self.old.slot)
        if any(self._people.is_ambiguous(part.observation.subject) for part in other_slots):
            return True
        # "The kids love camping now" has the same attribute as the user's fact, and another subject.
        groups = {attribute_group(part.slot.attribute) for part in self._claims}
        return self.old.slot.subject == USER and not self._same_subject_claims and self._group in groups

    def _successor(self) -> Observation | None:
        """Return the claim that takes the old fact's place. A claim about an unrelated attribute never does."""
        old = self.old.observation
        if not (self._claims and self.old.slot.subject):
            return next((part.observation for part in _stating(self.new.parts)), None)
        slot_terms = content_terms(f"{old.subject} {old.attribute}") - _COMMON_TERMS
        same_subject = _stating(self._same_subject_claims)

        def is_related(part: SlottedObservation) -> bool:
            claim = part.observation
            if part not in same_subject:
                return bool(slot_terms & content_terms(f"{claim.subject} {claim.attribute}"))
            is_tool = slots.TOOL_ATTRIBUTE in (attribute_group(part.slot.attribute), self._group)
            return bool(slot_terms & content_terms(claim.attribute) or (is_tool and self._endings))

        same_group = [part for part in same_subject if attribute_group(part.slot.attribute) == self._group]
        candidates = [*self._rivals, *same_group, *filter(is_related, _stating(self._claims))]
        return candidates[0].observation if candidates else None

    @cached_property
    def relatedness(self) -> float:
        """Score how worth judging the pair is, from 0. No other pair counts, so arrival order does not matter."""
        old, new = self.old.observation, self.new
        if (self._is_restated and not self._endings) or not new.affected_attributes or self._is_ruled_out():
            return 0
        with_names, subject = self._people.replace_relations_with_names, self.old.slot.subject
        new_terms = content_terms(with_names(new.text)) | new.terms
        old_terms = content_terms(with_names(f"{old.subject or ''} {old.sentence}")) | content_terms(old.attribute)
        shared = len((old_terms - _COMMON_TERMS) & new_terms)
        has_same_subject = bool(self._same_subject_claims)
        is_affected = self._group in new.affected_attributes
        if new.reports_change:
            is_affected &= has_same_subject or subject in slots.FIRST_PERSON_SUBJECTS or shared > 0
        elif new.is_pattern_match and subject and not has_same_subject:
            return 0
        else:
            only_adds = self._is_multi_valued and new.is_pattern_match and self._group != slots.TOOL_ATTRIBUTE
            is_affected &= has_same_subject and not only_adds
            if shared == 1 and subject:  # A single shared term counts only for a note.
                shared = 0
        return (
            4 * bool(self._has_rival or self._endings)
            + 2 * is_affected
            + 1.5 * bool(content_terms(old.value) & new_terms)
            + min(shared, 3)
            + new.reports_change
        )

    def _is_ruled_out(self) -> bool:
        """Return whether the statement is a third party's about themselves, the fact's own, or about a namesake."""
        old, first = self.old.observation, self.new.first_observation
        is_about_speaker = _is_third_party(first) and (is_first_person(self.new.text) or old.subject == USER)
        if is_about_speaker and not self._same_subject_claims and first.source.casefold() != old.source.casefold():
            return True
        is_same_statement = any(part.observation == old for part in self.new.parts)
        return is_same_statement or self._people.is_about_namesake(old.subject, self.new.text)

    def features(self, model: StatementModel) -> dict[str, float]:
        """Return the inputs of the fitted scorer `ends`."""
        return {
            "ends": model.supersedes_logit(self._people.replace_relations_with_names(self.new.text), self._old_text()),
            "has_a_rival": self._has_rival,
            "is_added_to": bool(self._rivals) and self._is_multi_valued,
            "is_named_as_ended": bool(self._endings),
            "is_named": bool(content_terms(self.old.observation.value) & self.new.terms),
            "is_concerned": self._group in self.new.affected_attributes,
            "is_news": self.new.reports_change,
            "is_of_another": bool(self._claims and self.old.slot.subject) and not self._same_subject_claims,
            "is_of_another_matter": bool(self._same_subject_claims) and not (self._rivals or self._endings),
            "ends_another": not self._endings and any(part.observation.act == "retract" for part in self._claims),
            "is_a_note": not self.old.slot.subject,
        }

    def _old_text(self) -> InputText:
        """Return the old fact as a sentence for the model, with its value marked."""
        old = self.old.observation
        text = old.sentence
        if old.subject and old.attribute and (old.concerns is None or _is_third_party(old)):
            # The text given with an explicit slot may not mention it, and a third party's "my" is not the user's.
            value_terms, text_terms = content_terms(old.value), content_terms(text)
            is_self_contained = value_terms <= text_terms and len(text_terms) > len(value_terms) + 1
            if not is_self_contained or (_is_third_party(old) and is_first_person(text)):
                text = claim_text.claim_to_sentence(FactClaim("state", old.subject, old.attribute, old.value))
        text = self._people.replace_relations_with_names(text)
        matches = [*re.finditer(re.escape(old.value), text, re.IGNORECASE)] if old.subject and old.value else []
        return InputText(text, marked=matches[-1].span() if matches else None)

    def _has_same_subject(self, part: SlottedObservation) -> bool:
        subjects = {part.slot.subject, self.old.slot.subject}
        if len(subjects) == 1 or subjects.issubset(slots.FIRST_PERSON_SUBJECTS):
            return True
        return self._people.person_key(part.observation.subject) == self._subject

    def _compare_homes(self, part: SlottedObservation) -> home_places.PlaceRelation:
        return home_places.compare_places(self.old.observation.value or "", part.observation.value or "")


def _stating(parts: list[SlottedObservation]) -> list[SlottedObservation]:
    return [part for part in parts if part.observation.act == "state"]


def _retracts_value(claim: Observation, old: Observation) -> bool:
    if claim.act != "retract":
        return False
    ended, value = content_terms(claim.value), content_terms(old.value)
    return bool(ended and value) and (ended <= value or value <= ended)


def _is_third_party(observation: Observation) -> bool:
    return observation.trust != "assistant" and observation.source != USER
