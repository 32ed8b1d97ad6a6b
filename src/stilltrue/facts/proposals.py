"""A model proposes slots for the sentences that the rules could not place. Code decides what may come of them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stilltrue.facts import clauses, slots, statements, vocabulary
from stilltrue.facts.changes import Known
from stilltrue.facts.claims import Claim
from stilltrue.facts.clauses import Sentence
from stilltrue.facts.extraction import Said
from stilltrue.facts.ledger import Ledger
from stilltrue.facts.possessives import is_person
from stilltrue.facts.speech import is_of_self
from stilltrue.facts.statements import Stated, Voice
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError
from stilltrue.models.prompts import TEXT, YES_OR_NO, line_in
from stilltrue.observations import USER
from stilltrue.recall.terms import telling, words

MOST_SENTENCES = MOST_FACTS = 8
CONFIDENCE = 0.8
# Who is said to disagree, where a proposal would retire a fact.
READER = "a model's reading of your words"
_DENIES = re.compile(r"\b(?:not|no|never|nor|without|cannot)\b|n't\b", re.IGNORECASE)
_CANNOT = re.compile(r"\b(?:can't|cannot|can not|mustn't|never|don't (?:eat|touch|drink|do)|no more)\b", re.IGNORECASE)
_BARS = ("avoids", "allergy", "dislikes", "mobility", "dietary rule")
_ENDS = re.compile(
    rf"{_DENIES.pattern}|\b(?:last day|over|done|gone|behind|goodbye|farewell|sold|quit|left|leaving|stopp|end"
    r"|finish|gave|given|dropp|ditch|cancel|retir|resign|outgr|hand\w+ in|rid of|split|broke)",
    re.IGNORECASE,
)
_SCHEMA = prompts.shape(
    facts=prompts.list_of(prompts.shape(quote=TEXT, subject=TEXT, attribute=TEXT, value=TEXT, ended=YES_OR_NO))
)


def unplaced(text: str, said: list[Said], *, of_self: bool) -> list[Sentence]:
    """Those that assert something, and in which the rules found no claim."""
    claimed = {sentence.text for sentence in said if sentence.claims}
    return [
        sentence
        for sentence in clauses.sentences(text)
        if sentence.text not in claimed
        and any(
            clause.asserted and len(telling(clause.text)) > 1 and (is_of_self(clause.text) or not of_self)
            for clause in sentence.clauses
        )
    ][:MOST_SENTENCES]


def propose(budget: Budget, sentences: list[Sentence], *, first_person: bool) -> dict[str, list[Claim]]:
    """By sentence. `first_person` is whether "I" is the user."""
    names = ", ".join(vocabulary.data("vocabulary")["attributes"])
    system = prompts.instructions(__package__, "proposals").replace("{attributes}", names)
    prompt = prompts.prompt(system, {"Sentences": [sentence.text for sentence in sentences]}, 400, _SCHEMA)
    proposed = (prompts.object_in(budget.call("facts", prompt).message.text) or {}).get("facts")
    if not isinstance(proposed, list):
        raise ModelError("refused", "The model's reply was not the list that it was asked for.")
    claims: dict[str, list[Claim]] = {}
    for given in proposed[:MOST_FACTS]:
        for sentence in sentences if isinstance(given, dict) else ():
            claim = _claim(given, sentence, first_person, budget.model.is_local)
            if claim and claim not in claims.setdefault(sentence.text, []):
                claims[sentence.text].append(claim)
    return claims


def take(ledger: Ledger, voice: Voice, text: str, claims: list[Claim]) -> list[Stated]:
    """A model may misread, so what it proposes can contest a fact but never retires one."""
    tx = ledger.tx
    known = Known(ledger if voice.time is None else ledger.as_of(voice.time))
    grounded = [one for claim in claims for one in known.ground(claim, text)]
    own = replace(voice, confidence=min(voice.confidence, CONFIDENCE))
    for speaker in (own, replace(own, source=READER, trust="assistant")) if grounded else ():
        with tx.tentatively(undo=True):
            tried = statements.take(tx, speaker, text, grounded)
        if not any(entry.outcome.retired for one in tried for entry in (one.entry, *one.replaced)):
            return statements.take(tx, speaker, text, grounded)
    return []


def _claim(given: Mapping[str, Any], sentence: Sentence, first_person: bool, is_wary: bool) -> Claim | None:
    """The quotation is the speaker's own, the value and the subject are in it, and it is asserted.

    A small model makes a fact of anything, so with `is_wary` the sentence must also name the attribute, or the value
    be a name in a slot of the vocabulary.
    """
    quote, subject, attribute, value = (line_in(given, name) for name in ("quote", "subject", "attribute", "value"))
    is_ended, quoted = given.get("ended") is True, words(quote)
    if not (telling(value) and telling(value) <= telling(quote) and _is_within(quoted, words(sentence.text))):
        return None
    if not (0 < len(attribute.split()) <= 4 and max(map(len, (subject, attribute, value))) <= 100):
        return None
    clause = next((one for one in sentence.clauses if telling(value) <= telling(one.text)), None)
    if clause is None or not clause.asserted or is_of_self(value):
        return None
    known = vocabulary.attribute_named(attribute)
    # "I can't go near shrimp" does state an allergy. "I'm not in Rome" states no home.
    is_barred = known and known.name in _BARS and _CANNOT.search(clause.text)
    if not _ENDS.search(sentence.text) if is_ended else _DENIES.search(clause.text) and not is_barred:
        return None
    cues = telling(" ".join([attribute, *(known.also + known.asked if known else [])]))
    if is_wary and cues.isdisjoint(telling(sentence.text)) and not (known and value[0].isupper()):
        return None
    is_own = slots.subject_key(subject or USER) in slots.OWN
    other = re.match(r"(?i)(?:my|our) (\w+)(?! and I\b)", clause.text)
    if is_own and other and is_person(other[1]) and other[1].lower() not in attribute.lower():
        return None
    if is_own and not (first_person and is_of_self(sentence.text)):
        return None
    if not is_own and not (telling(subject) - {USER} and telling(subject) - {USER} <= telling(sentence.text)):
        return None
    act: Any = "retract" if is_ended else "state"
    return Claim(act, USER if is_own else subject, attribute.lower(), value, if_held=is_ended, sentence=sentence.text)


def _is_within(part: list[str], whole: list[str]) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "
