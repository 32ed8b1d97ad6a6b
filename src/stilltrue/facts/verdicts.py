"""What the door decided, as its caller sees it."""

import numpy as np

from stilltrue.facts import lookup
from stilltrue.facts.ledger import Ledger
from stilltrue.facts.slots import TASTE
from stilltrue.facts.statements import Stated
from stilltrue.observations import Action, Held, Observation
from stilltrue.recall.terms import telling, terms
from stilltrue.results.facts import HOLDING, Fact, Verdict
from stilltrue.store import facts, observations, vectors
from stilltrue.store.database import Transaction

MOST_SIMILAR = 3
# Sentences about one subject that are this close mostly name one attribute in two ways.
SIMILAR_COSINE = 0.55
_COMPARED = 12
_GENERAL = frozenset(terms("favourite favorite tool name number"))


def verdict(ledger: Ledger, stated: Stated) -> Verdict:
    said, outcome, is_new = stated.entry
    ledger = ledger.as_of(max(ledger.at, said.time))
    held = facts.by_number(ledger.tx, outcome.fact)
    action: Action = outcome.action or "merge"
    reason, retired = outcome.reason, list(outcome.retired)
    for _, ending, _ in stated.replaced:
        retired += ending.retired
        if ending.action == "contest" or (ending.retired and action not in ("supersede", "retract")):
            action, reason = "contest" if ending.action == "contest" else "supersede", ending.reason
    if not is_new:
        action, retired = "merge", []
        reason = "It was said before, so nothing changes."
        if outcome.action is None:
            reason = f"It was said before, and undone. `stilltrue why observation_{said.number}` shows how."
    elif said.act == "state" and held and held.end is not None and action != "merge":
        action, reason, retired = "add", "It is older than what holds, so it takes its place in history.", []
    elif action == "add" and held and held.contested:
        action, reason = "contest", held.reason or reason
    fact = ledger.read([held])[0] if held else None
    similar = _similar(ledger, held, said) if held and fact and fact.status in HOLDING and said.act == "state" else []
    return Verdict(action, reason, f"observation_{said.number}", fact, ledger.numbered(retired), similar)


def _similar(ledger: Ledger, fact: Held, said: Observation) -> list[Fact]:
    tx = ledger.tx
    if not fact.slot.subject:
        near = [match.fact for match in lookup.near(tx, lookup.asked_terms(said.sentence))]
        found = ledger.read(other for other in near if other.slot.subject and ledger.is_open(other))
        return [other for other in found if any(note.text == said.sentence for note in other.doubts)][:MOST_SIMILAR]
    subject, named = terms(said.subject or ""), telling(said.attribute)
    numbers = facts.with_words(tx, subject, _COMPARED)
    for term in sorted(named - _GENERAL)[:4]:
        numbers += facts.with_words(tx, [*subject, term], _COMPARED)
    others = [
        other
        for other in facts.by_numbers(tx, numbers).values()
        if other.slot.scope == fact.slot.scope and other.slot != fact.slot and other.slot.subject
        if ledger.is_open(other) and not other.slot.attribute.startswith(f"{TASTE}:")
    ]
    wordings = observations.by_numbers(tx, [other.wording for other in others])
    cosines = _cosines(tx, said.number, list(wordings))
    ranked = []
    for other in others:
        wording, cosine = wordings[other.wording], cosines.get(other.wording, 0.0)
        if other.slot.subject == fact.slot.subject:
            shared = (named & telling(wording.attribute)) - _GENERAL
            is_like = bool(shared) or cosine >= SIMILAR_COSINE
        else:
            is_like = other.slot.attribute == fact.slot.attribute and "'s" not in other.slot.subject
            is_like = is_like and set(subject) <= set(terms(wording.subject or ""))
        if is_like and wording.chunk != said.chunk:
            ranked.append((cosine, other.number))
    similar = ledger.numbered(number for _, number in sorted(ranked, reverse=True)[:MOST_SIMILAR])
    return [other for other in similar if other.status in HOLDING]


def _cosines(tx: Transaction, one: int, others: list[int]) -> dict[int, float]:
    """Between the chunks behind these observations, where they have been embedded."""
    space = vectors.space(tx) if others else None
    if space is None:
        return {}
    chunks = observations.chunk_numbers(tx, [one, *others])
    numbers, matrix = vectors.fetch(tx, np.unique(list(chunks.values())), space.dimensions)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    unit = dict(zip(numbers.tolist(), units, strict=True))
    if chunks.get(one) not in unit:
        return {}
    return {number: float(unit[chunks[one]] @ unit[chunks[number]]) for number in others if chunks[number] in unit}
