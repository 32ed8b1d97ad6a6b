"""Ask a language model for the claims of sentences in which the statement model found none.

The proposals that pass validation are judged like any other claim.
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
# The statement model gives less than this probability to a value in a wish, a denial or a question.
_MIN_VALUE_PROBABILITY = 0.005
_TEXT_FIELDS = ("quote", "subject", "attribute", "value")
_FACT_SCHEMA = prompts.object_schema(**dict.fromkeys(_TEXT_FIELDS, STRING_SCHEMA), ended=BOOLEAN_SCHEMA)
_SCHEMA = prompts.object_schema(facts=prompts.array_schema(_FACT_SCHEMA))


def sentences_without_claims(sentences: list[Sentence]) -> list[Sentence]:
    unclaimed = [
        sentence for sentence in sentences if not sentence.claims and len(content_terms(sentence.statement)) > 1
    ]
    return unclaimed[:MAX_SENTENCES]


def add_llm_claims(
    budget: CallBudget, model: StatementModel, sentences: list[Sentence], speaker: str
) -> list[Sentence]:
    """Add validated proposals to the sentences that have no claims. `speaker` is who "I" refers to."""
    unclaimed = sentences_without_claims(sentences)
    names = ", ".join(vocabulary.load_toml("vocabulary")["attributes"])
    system = prompts.load_instructions(__package__, "proposals").replace("{attributes}", names)
    prompt = prompts.build_prompt(system, {"Sentences": [sentence.statement for sentence in unclaimed]}, 400, _SCHEMA)
    proposed = (prompts.parse_json_object(budget.call("facts", prompt).message.text) or {}).get("facts")
    if not isinstance(proposed, list):
        raise ModelError("refused", "The model's reply was not the list that it was asked for.")
    proposed = [proposal for proposal in proposed[:MAX_FACTS] if isinstance(proposal, dict)]

    def with_claims(sentence: Sentence) -> Sentence:
        tags = model.tag(sentence.statement)
        is_strict = budget.model.is_local
        found = (_validate_claim(proposal, sentence.statement, tags, speaker, is_strict) for proposal in proposed)
        claims = list(dict.fromkeys(filter(None, found)))
        return sentence._replace(claims=claims, concerns=(*sentence.concerns, *(claim.attribute for claim in claims)))

    return [with_claims(sentence) if proposed and sentence in unclaimed else sentence for sentence in sentences]


def _validate_claim(
    proposal: Mapping[str, Any], text: str, tags: TaggedText, speaker: str, is_strict: bool
) -> FactClaim | None:
    """Accept a proposal only if its quotation, value and subject are in the text and the statement model agrees."""
    quote, subject, attribute, value = (get_text_field(proposal, name) for name in _TEXT_FIELDS)
    is_ended, match = proposal.get("ended") is True, re.search(re.escape(value), text, re.IGNORECASE)
    if not (match and _is_quoted_from(text, quote, value)) or is_first_person(value):
        return None
    if not 0 < len(attribute.split()) <= 4 or max(map(len, (subject, attribute, value))) > 100:
        return None
    tagged = tags.value_at(match.span())
    if not tagged or tagged.probability < _MIN_VALUE_PROBABILITY or tagged.has_ended != is_ended:
        return None
    if is_strict and not _supports_attribute(text, attribute, value):
        return None
    if slots.subject_key(subject or USER) in slots.FIRST_PERSON_SUBJECTS:
        subject, has_subject = speaker, isinstance(tagged.subject, str)
    else:
        terms = content_terms(subject) - {USER}
        subject, has_subject = people.normalize_subject(subject, speaker), bool(terms) and terms <= content_terms(text)
    attribute = canonical_attribute(attribute.lower(), value)
    return FactClaim("retract" if is_ended else "state", subject, attribute, match[0], text) if has_subject else None


def _supports_attribute(text: str, attribute: str, value: str) -> bool:
    """A small model makes a fact of anything, so require the attribute in the text, or a name for a known attribute."""
    known = vocabulary.find_attribute(attribute)
    cues = content_terms(" ".join([attribute, *(known.also + known.asked if known else [])]))
    return bool(cues & content_terms(text) or (known and value[0].isupper()))


def _is_quoted_from(text: str, quote: str, value: str) -> bool:
    """Return whether the quotation is a run of the text's words, and contains the value."""
    terms = content_terms(value)
    is_in_text = f" {' '.join(split_words(quote))} " in f" {' '.join(split_words(text))} "
    return is_in_text and bool(terms) and terms <= content_terms(quote)
