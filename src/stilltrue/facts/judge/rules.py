"""Whether a later statement ends an earlier fact, may have, or holds beside it. It reads nothing from the store.

The statement model gives its opinion on the two texts. A fitted scorer weighs that with what their slots show, and
rules about places and people have the last word.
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

# Chosen on statements that were kept back from training. A wrong retirement costs more than a question does.
MIN_RETIRE_PROBABILITY, MIN_DOUBT_PROBABILITY = 0.93, 0.4
# Each statement of news is set against several facts that share nothing with it, so one of those needs more.
_WEAK_RELATEDNESS, _MIN_DOUBT_PROBABILITY_IF_UNRELATED = 1, 0.6
# A move to another town needs less, and so does the opposite taste for one thing.
_MIN_RETIRE_IF_MOVED, _MIN_RETIRE_IF_TASTE_REVERSED = 0.75, 0.45
# A long statement has room for a joke or a second thought, and nearly all wrong retirements came from those.
_LONG_STATEMENT_WORDS, _MIN_RETIRE_IF_LONG = 16, 0.97
# To retire an allergy wrongly could do harm, so the statement must also speak of one.
_MIN_RETIRE_IF_ALLERGY = 0.97
# In log odds. "I moved to" and "now" are over it, and a bare "I live in" is under.
_MIN_CHANGE_WORDING_LOGIT = -0.3
ATTRIBUTE_LIST_SEPARATOR = "\n"
# They are in too many statements to tie two together.
_COMMON_TERMS = frozenset(
    map(stem, ("user", "now", "new", "got", "like", "use", "day", "time", "last", "one", "go", "get"))
)


class SlottedObservation(NamedTuple):
    observation: Observation
    slot: Slot
    value: str
    """Its key."""


@dataclass(frozen=True)
class StatementToJudge:
    """What one source said at one time, in one passage."""

    text: str
    parts: list[SlottedObservation]
    may_retire: bool = True

    @property
    def first_observation(self) -> Observation:
        return self.parts[0].observation

    @cached_property
    def affected_attributes(self) -> set[str]:
        return set().union(*(parse_attribute_groups(part.observation.concerns or "") for part in self.parts))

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
    """The key that attributes share if a change of one is told in the words of another."""
    broad = attribute.partition(":")[0]
    return {
        "likes": slots.LIKE_DISLIKE_ATTRIBUTE,
        "dislikes": slots.LIKE_DISLIKE_ATTRIBUTE,
        "homecountry": slots.HOME_ATTRIBUTE,
        "homeregion": slots.HOME_ATTRIBUTE,
    }.get(broad, broad)


def parse_attribute_groups(concerns: str) -> set[str]:
    names = filter(None, concerns.split(ATTRIBUTE_LIST_SEPARATOR))
    return {name if name == ANY_ATTRIBUTE else attribute_group(slots.attribute_key(name)) for name in names}


class FactStatementPair:
    def __init__(self, old: SlottedObservation, new: StatementToJudge, people: PersonResolver) -> None:
        self.old, self.new, self._people = old, new, people
        self._subject = people.person_key(old.observation.subject)
        own = [part for part in new.parts if part.slot.subject and self._has_same_subject(part)]
        self._claims = [part for part in new.parts if part.slot.subject]
        self._same_subject_claims = own
        in_slot = [part for part in own if part.slot.attribute == old.slot.attribute]
        self._rivals = [part for part in in_slot if part.observation.act == "state" and part.value != old.value]
        value = content_terms(old.observation.value)
        self._is_restated = any(part.observation.act == "state" and part.value == old.value for part in in_slot)
        self._endings = [
            part
            for part in own
            if part.observation.act == "retract"
            and (its := content_terms(part.observation.value))
            and value
            and (its <= value or value <= its)
        ]
        self._is_allergy = old.slot.attribute == "allergy"
        self._is_multi_valued = slots.is_multi_valued(old.slot) or slots.is_collective_attribute(
            old.observation.attribute
        )
        self._is_multi_valued |= old.observation.many and old.observation.trust == "user"
        self._has_rival = bool(self._rivals) and not self._is_multi_valued
        self._is_attribute_affected = attribute_group(old.slot.attribute) in new.affected_attributes

    @cached_property
    def relatedness(self) -> float:
        """From 0, for a pair that is not worth judging. It depends on the two alone, and so not on their order."""
        old, new = self.old, self.new
        if (self._is_restated and not self._endings) or not new.affected_attributes or self._is_ruled_out():
            return 0
        value, named = (
            content_terms(old.observation.value),
            content_terms(self._people.replace_relations_with_names(new.text)) | new.terms,
        )
        own = content_terms(
            self._people.replace_relations_with_names(f"{old.observation.subject or ''} {old.observation.sentence}")
        )
        shared = len((own | content_terms(old.observation.attribute)) - _COMMON_TERMS & named)
        is_of_user = old.slot.subject in slots.FIRST_PERSON_SUBJECTS
        is_concerned = self._is_attribute_affected and (is_of_user or bool(self._same_subject_claims or shared))
        if ANY_ATTRIBUTE not in new.affected_attributes:
            is_concerned &= bool(self._same_subject_claims) and not (
                self._is_multi_valued and new.is_pattern_match and not self._is_tool()
            )
            shared = shared if shared > 1 or (shared and not old.slot.subject) else 0
            if new.is_pattern_match and not self._same_subject_claims and old.slot.subject:
                return 0
        return (
            4 * bool(self._has_rival or self._endings)
            + 2 * is_concerned
            + 1.5 * bool(value & named)
            + min(shared, 3)
            + (ANY_ATTRIBUTE in new.affected_attributes)
        )

    def ended_probability(self, get_model: Callable[[], StatementModel]) -> float:
        """That the fact has ended."""
        ceiling = self._max_probability()
        if not ceiling or self._is_plainly_ended():
            return ceiling
        probability = float(load_scorer("ends")(self.features(get_model()))[0])
        if len(split_words(self.new.text)) > _LONG_STATEMENT_WORDS and probability < _MIN_RETIRE_IF_LONG:
            ceiling = min(ceiling, _MIN_DOUBT_PROBABILITY_IF_UNRELATED)
        if self._is_allergy and (probability < _MIN_RETIRE_IF_ALLERGY or "allerg" not in self.new.text.lower()):
            ceiling = min(ceiling, MIN_DOUBT_PROBABILITY)
        return min(max(probability, self._min_probability(probability)), ceiling)

    def decide(self, get_model: Callable[[], StatementModel]) -> SupersedeDecision | None:
        if (probability := self.ended_probability(get_model)) < (
            MIN_DOUBT_PROBABILITY if self.relatedness > _WEAK_RELATEDNESS else _MIN_DOUBT_PROBABILITY_IF_UNRELATED
        ):
            return None
        successor = self._successor()
        if probability < MIN_RETIRE_PROBABILITY:
            stating = (part.observation for part in self.new.parts if part.observation.act == "state")
            return SupersedeDecision("doubt", successor or next(stating, self.new.first_observation))
        return (
            SupersedeDecision("supersede", successor)
            if successor
            else SupersedeDecision("end", (self._endings or self.new.parts)[0].observation)
        )

    def features(self, model: StatementModel) -> dict[str, float]:
        value = content_terms(self.old.observation.value)
        return {
            "ends": model.supersedes_logit(self._people.replace_relations_with_names(self.new.text), self._old_text()),
            "has_a_rival": self._has_rival,
            "is_added_to": bool(self._rivals) and self._is_multi_valued,
            "is_named_as_ended": bool(self._endings),
            "is_named": bool(value & self.new.terms),
            "is_concerned": self._is_attribute_affected,
            "is_news": ANY_ATTRIBUTE in self.new.affected_attributes,
            "is_of_another": bool(self._claims and self.old.slot.subject) and not self._same_subject_claims,
            "is_of_another_matter": bool(self._same_subject_claims) and not (self._rivals or self._endings),
            "ends_another": not self._endings and any(part.observation.act == "retract" for part in self._claims),
            "is_a_note": not self.old.slot.subject,
        }

    def _has_same_subject(self, part: SlottedObservation) -> bool:
        are_own = (
            part.slot.subject in slots.FIRST_PERSON_SUBJECTS and self.old.slot.subject in slots.FIRST_PERSON_SUBJECTS
        )
        return (
            are_own
            or part.slot.subject == self.old.slot.subject
            or self._people.person_key(part.observation.subject) == self._subject
        )

    def _is_tool(self) -> bool:
        return attribute_group(self.old.slot.attribute) == slots.TOOL_ATTRIBUTE

    def _is_ruled_out(self) -> bool:
        old, first = self.old.observation, self.new.first_observation
        is_of_themselves = _is_third_party(first) and (is_first_person(self.new.text) or old.subject == USER)
        if is_of_themselves and not self._same_subject_claims and first.source.casefold() != old.source.casefold():
            return True
        is_its_own = any(part.observation == old for part in self.new.parts)
        return is_its_own or self._people.is_about_namesake(old.subject, self.new.text)

    def _is_plainly_ended(self) -> bool:
        return self.new.is_pattern_match and (
            self._has_rival
            or any(
                (part.slot.attribute, part.value) == (self.old.slot.attribute, self.old.value) for part in self._endings
            )
        )

    def _min_probability(self, probability: float) -> float:
        """The lowest probability that the rules allow, given the scorer's."""
        old, new = self.old, self.new
        if not self._has_rival:
            return 0
        # An assistant could otherwise give the user a second home or name, unasked.
        if new.first_observation.trust == "assistant" and old.observation.is_from_user and old.slot.subject == USER:
            return MIN_RETIRE_PROBABILITY
        is_a_move = old.slot.attribute == slots.HOME_ATTRIBUTE and new.is_worded_as_change
        is_a_taste = attribute_group(old.slot.attribute) == slots.LIKE_DISLIKE_ATTRIBUTE
        is_enough = (is_a_move and probability >= _MIN_RETIRE_IF_MOVED) or (
            is_a_taste and probability >= _MIN_RETIRE_IF_TASTE_REVERSED
        )
        return MIN_RETIRE_PROBABILITY if is_enough else MIN_DOUBT_PROBABILITY * is_a_move

    def _max_probability(self) -> float:
        """The highest probability that the rules allow."""
        is_ambiguous = any(
            self._people.is_ambiguous(part.observation.subject)
            for part in self._same_subject_claims
            if part.slot != self.old.slot
        )
        if self._is_allergy and self._rivals and not (self._endings or self.new.is_worded_as_change):
            return 0
        # "The kids love camping now" is of the same matter, and of somebody else.
        matters = {attribute_group(part.slot.attribute) for part in self._claims}
        is_anothers = (
            self.old.slot.subject == USER
            and not self._same_subject_claims
            and attribute_group(self.old.slot.attribute) in matters
        )
        if is_ambiguous or is_anothers or not self.new.may_retire:
            return MIN_DOUBT_PROBABILITY
        if self._endings and self.old.slot.attribute == slots.HOME_ATTRIBUTE:
            left = (
                home_places.compare_places(self.old.observation.value or "", part.observation.value or "")
                for part in self._endings
            )
            return 1 if self._rivals or "within" in left else MIN_DOUBT_PROBABILITY  # York is not New York.
        if self._endings or not self._rivals:
            return 1
        if self._is_multi_valued and not (
            self.new.is_worded_as_change or self._is_tool() or ANY_ATTRIBUTE in self.new.affected_attributes
        ):
            return 0
        values, is_a_move = (
            (self.old.observation.value or "", self._rivals[0].observation.value or ""),
            self.new.is_worded_as_change,
        )
        if self.old.slot.attribute != slots.HOME_ATTRIBUTE:
            # A test runner and a container are both used "for tests".
            sorts = {vocabulary.tool_category(value) for value in values}
            return MIN_DOUBT_PROBABILITY * is_a_move if len(sorts) > 1 and all(sorts) else 1
        limits = {
            "within": 0,
            "near": MIN_DOUBT_PROBABILITY * is_a_move,
            "unknown": 1 if is_a_move else MIN_DOUBT_PROBABILITY,
            "apart": 1,
        }
        return limits[home_places.compare_places(*values)]

    def _successor(self) -> Observation | None:
        """What is given in the old fact's place. A value of another matter must not be."""
        old, stating = self.old, [part for part in self._same_subject_claims if part.observation.act == "state"]
        if not (self._claims and old.slot.subject):
            return next((part.observation for part in self.new.parts if part.observation.act == "state"), None)
        named = content_terms(f"{old.observation.subject} {old.observation.attribute}") - _COMMON_TERMS
        alike = [
            part for part in stating if attribute_group(part.slot.attribute) == attribute_group(old.slot.attribute)
        ]
        alike += [
            part
            for part in self._claims
            if part.observation.act == "state"
            if named
            & content_terms(
                part.observation.attribute
                if part in stating
                else f"{part.observation.subject} {part.observation.attribute}"
            )
            or (
                part in stating
                and slots.TOOL_ATTRIBUTE in (attribute_group(part.slot.attribute), attribute_group(old.slot.attribute))
                and self._endings
            )
        ]
        return next((part.observation for part in (*self._rivals, *alike)), None)

    def _old_text(self) -> InputText:
        observation = self.old.observation
        text = observation.sentence
        if (
            observation.subject
            and observation.attribute
            and (observation.concerns is None or _is_third_party(observation))
        ):
            # The words of a fact whose slot was given may not name it, and "my" in another's is not the user's.
            is_named = (
                content_terms(observation.value) <= content_terms(text)
                and len(content_terms(text)) > len(content_terms(observation.value)) + 1
            )
            if not is_named or (_is_third_party(observation) and is_first_person(text)):
                text = claim_text.claim_to_sentence(
                    FactClaim("state", observation.subject, observation.attribute, observation.value)
                )
        text = self._people.replace_relations_with_names(text)
        found = (
            [*re.finditer(re.escape(observation.value), text, re.IGNORECASE)]
            if observation.subject and observation.value
            else []
        )
        return InputText(text, marked=found[-1].span() if found else None)


def _is_third_party(observation: Observation) -> bool:
    return observation.trust != "assistant" and observation.source != USER
