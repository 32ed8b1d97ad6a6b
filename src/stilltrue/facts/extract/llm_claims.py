"""A language model proposes slots for the sentences in which the statement model found none.

What code keeps of them is judged like any other claim.
"""

import re
from collections.abc import Mapping
from typing import Any

from stilltrue.facts import slots, vocabulary
from stilltrue.facts.extract import people
from stilltrue.facts.extract.claims import Claim, Said
from stilltrue.facts.extract.model_claims import attribute_named
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError
from stilltrue.models.prompts import TEXT, YES_OR_NO, line_in
from stilltrue.models.statements.model import StatementModel, Tags
from stilltrue.observations import USER
from stilltrue.text.sentence_types import is_of_self
from stilltrue.text.terms import telling, words

MOST_SENTENCES = MOST_FACTS = 8
# A value in a wish, a denial or a question gets less than this from the statement model.
_NOT_RULED_OUT = 0.005
_SCHEMA = prompts.shape(
    facts=prompts.list_of(prompts.shape(quote=TEXT, subject=TEXT, attribute=TEXT, value=TEXT, ended=YES_OR_NO))
)


def unplaced(said: list[Said]) -> list[Said]:
    return [one for one in said if not one.claims and len(telling(one.told)) > 1][:MOST_SENTENCES]


def with_proposals(budget: Budget, model: StatementModel, said: list[Said], speaker: str) -> list[Said]:
    """`speaker` is whom "I" means."""
    sentences = unplaced(said)
    names = ", ".join(vocabulary.data("vocabulary")["attributes"])
    system = prompts.instructions(__package__, "proposals").replace("{attributes}", names)
    prompt = prompts.prompt(system, {"Sentences": [sentence.told for sentence in sentences]}, 400, _SCHEMA)
    proposed = (prompts.object_in(budget.call("facts", prompt).message.text) or {}).get("facts")
    if not isinstance(proposed, list):
        raise ModelError("refused", "The model's reply was not the list that it was asked for.")
    proposed = [given for given in proposed[:MOST_FACTS] if isinstance(given, dict)]

    def placed(sentence: Said) -> Said:
        tags = model.tag(sentence.told)
        found = (_claim(given, sentence.told, tags, speaker, budget.model.is_local) for given in proposed)
        claims = list(dict.fromkeys(filter(None, found)))
        return sentence._replace(claims=claims, concerns=(*sentence.concerns, *(claim.attribute for claim in claims)))

    return [placed(sentence) if proposed and sentence in sentences else sentence for sentence in said]


def _claim(given: Mapping[str, Any], text: str, tags: Tags, speaker: str, is_wary: bool) -> Claim | None:
    """The quotation is the speaker's own, the value and the subject are in it, and the statement model allows it.

    A small model makes a fact of anything, so with `is_wary` the sentence must also name the attribute, or the value
    be a name in a slot of the vocabulary.
    """
    quote, subject, attribute, value = (line_in(given, name) for name in ("quote", "subject", "attribute", "value"))
    is_ended, found = given.get("ended") is True, re.search(re.escape(value), text, re.IGNORECASE)
    if not (found and telling(value) and telling(value) <= telling(quote) and _is_within(words(quote), words(text))):
        return None
    if not (0 < len(attribute.split()) <= 4 and max(map(len, (subject, attribute, value))) <= 100) or is_of_self(value):
        return None
    tagged, is_own = tags.value_at(found.span()), slots.subject_key(subject or USER) in slots.OWN
    if not tagged or tagged.probability < _NOT_RULED_OUT or tagged.has_ended != is_ended:
        return None
    known = vocabulary.attribute_named(attribute)
    cues = telling(" ".join([attribute, *(known.also + known.asked if known else [])]))
    if is_wary and cues.isdisjoint(telling(text)) and not (known and value[0].isupper()):
        return None
    if not (isinstance(tagged.subject, str) if is_own else set() < telling(subject) - {USER} <= telling(text)):
        return None
    whose = speaker if is_own else people.subject_of(subject, speaker)
    return Claim("retract" if is_ended else "state", whose, attribute_named(attribute.lower(), value), found[0], text)


def _is_within(part: list[str], whole: list[str]) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "
