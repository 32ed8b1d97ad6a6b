"""A language model proposes slots for the sentences in which the statement model found none.

What code keeps of them is judged like any other claim.
"""

import re
from collections.abc import Mapping
from typing import Any

from stilltrue.facts import slots, vocabulary
from stilltrue.facts.extract import people
from stilltrue.facts.extract.claims import FactClaim, Sentence
from stilltrue.facts.extract.model_claims import canonical_attribute
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError
from stilltrue.models.prompts import BOOLEAN_SCHEMA, STRING_SCHEMA, get_text_field
from stilltrue.models.statements.model import StatementModel, TaggedText
from stilltrue.observations import USER
from stilltrue.text.sentence_types import is_first_person
from stilltrue.text.terms import content_terms, split_words

MAX_SENTENCES = MAX_FACTS = 8
# A value in a wish, a denial or a question gets less than this from the statement model.
_MIN_VALUE_PROBABILITY = 0.005
_SCHEMA = prompts.object_schema(
    facts=prompts.array_schema(
        prompts.object_schema(
            quote=STRING_SCHEMA,
            subject=STRING_SCHEMA,
            attribute=STRING_SCHEMA,
            value=STRING_SCHEMA,
            ended=BOOLEAN_SCHEMA,
        )
    )
)


def sentences_without_claims(sentences: list[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if not sentence.claims and len(content_terms(sentence.told)) > 1][
        :MAX_SENTENCES
    ]


def add_llm_claims(
    budget: CallBudget, model: StatementModel, sentences: list[Sentence], speaker: str
) -> list[Sentence]:
    """`speaker` is whom "I" means."""
    unclaimed = sentences_without_claims(sentences)
    names = ", ".join(vocabulary.load_toml("vocabulary")["attributes"])
    system = prompts.load_instructions(__package__, "proposals").replace("{attributes}", names)
    prompt = prompts.build_prompt(system, {"Sentences": [sentence.told for sentence in unclaimed]}, 400, _SCHEMA)
    proposed = (prompts.parse_json_object(budget.call("facts", prompt).message.text) or {}).get("facts")
    if not isinstance(proposed, list):
        raise ModelError("refused", "The model's reply was not the list that it was asked for.")
    proposed = [proposal for proposal in proposed[:MAX_FACTS] if isinstance(proposal, dict)]

    def with_claims(sentence: Sentence) -> Sentence:
        tags = model.tag(sentence.told)
        found = (
            _validate_claim(proposal, sentence.told, tags, speaker, budget.model.is_local) for proposal in proposed
        )
        claims = list(dict.fromkeys(filter(None, found)))
        return sentence._replace(claims=claims, concerns=(*sentence.concerns, *(claim.attribute for claim in claims)))

    return [with_claims(sentence) if proposed and sentence in unclaimed else sentence for sentence in sentences]


def _validate_claim(
    proposal: Mapping[str, Any], text: str, tags: TaggedText, speaker: str, is_strict: bool
) -> FactClaim | None:
    """The quotation is the speaker's own, the value and the subject are in it, and the statement model allows it.

    A small model makes a fact of anything, so with `is_wary` the sentence must also name the attribute, or the value
    be a name in a slot of the vocabulary.
    """
    quote, subject, attribute, value = (
        get_text_field(proposal, name) for name in ("quote", "subject", "attribute", "value")
    )
    is_ended, found = proposal.get("ended") is True, re.search(re.escape(value), text, re.IGNORECASE)
    if not (
        found
        and content_terms(value)
        and content_terms(value) <= content_terms(quote)
        and _is_word_run_in(split_words(quote), split_words(text))
    ):
        return None
    if not (0 < len(attribute.split()) <= 4 and max(map(len, (subject, attribute, value))) <= 100) or is_first_person(
        value
    ):
        return None
    tagged, is_own = tags.value_at(found.span()), slots.subject_key(subject or USER) in slots.FIRST_PERSON_SUBJECTS
    if not tagged or tagged.probability < _MIN_VALUE_PROBABILITY or tagged.has_ended != is_ended:
        return None
    known = vocabulary.find_attribute(attribute)
    cues = content_terms(" ".join([attribute, *(known.also + known.asked if known else [])]))
    if is_strict and cues.isdisjoint(content_terms(text)) and not (known and value[0].isupper()):
        return None
    if not (
        isinstance(tagged.subject, str) if is_own else set() < content_terms(subject) - {USER} <= content_terms(text)
    ):
        return None
    whose = speaker if is_own else people.normalize_subject(subject, speaker)
    return FactClaim(
        "retract" if is_ended else "state", whose, canonical_attribute(attribute.lower(), value), found[0], text
    )


def _is_word_run_in(part: list[str], whole: list[str]) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "
