"""Judge a learnt decision against the project's earlier facts, and against the later decisions that may reverse it."""

from collections.abc import Iterator

from stilltrue.facts.decisions.reversals import DecisionInContext, reversal_probabilities
from stilltrue.facts.decisions.sentence_scores import SentenceScorer
from stilltrue.observations import USER, Observation
from stilltrue.store import conversations
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, judgement_queue, observations

PROJECT_CONCERN = "project decision"
"""In `Observation.concerns`, marks a decision or rule that was learnt from a conversation."""

# Chosen by cross-validation on the training histories. Giving a reversed rule as current costs more than a doubt.
MIN_RETIRE_PROBABILITY, MIN_DOUBT_PROBABILITY = 0.65, 0.2
_MAX_EARLIER_FACTS = 300
# A decision that arrives late is checked against the most similar few of this many later ones.
_MAX_LATER_SCANNED, _MAX_LATER_JUDGED = 300, 3
_NEVER = 2**62


def judge_decision(tx: Transaction, scorer: SentenceScorer, new: Observation) -> list[Observation]:
    """Return the judgements that the decision makes of earlier facts, and that later decisions make of it."""
    listed = judgement_queue.later_statements(tx, new, _NEVER, _MAX_LATER_SCANNED)
    later = observations.by_numbers(tx, [number for number, concerns, _ in listed if concerns == PROJECT_CONCERN])
    nearest = sorted(later.values(), key=lambda one: -float(scorer.embed(one.sentence) @ scorer.embed(new.sentence)))
    of_new = (one for other in nearest[:_MAX_LATER_JUDGED] for one in _judgements_by(tx, scorer, other))
    return [*_judgements_by(tx, scorer, new), *(judgement for judgement in of_new if judgement.about == new.gid)]


def _judgements_by(tx: Transaction, scorer: SentenceScorer, new: Observation) -> Iterator[Observation]:
    holding = facts.latest_open_at(tx, new.scope, new.time, _MAX_EARLIER_FACTS)
    wordings = observations.by_numbers(tx, [fact.wording for fact in holding if fact.slot.subject != USER]).values()
    earlier = [old for old in wordings if old.sort_key < new.sort_key and old.sentence != new.sentence]
    probabilities = reversal_probabilities(scorer, _in_context(tx, new), [_in_context(tx, old) for old in earlier])
    for index, probability in probabilities.items():
        if probability >= MIN_DOUBT_PROBABILITY and not judgement_queue.is_pair_judged(tx, earlier[index], new):
            yield earlier[index].make_judgement("supersede" if probability >= MIN_RETIRE_PROBABILITY else "doubt", new)


def _in_context(tx: Transaction, observation: Observation) -> DecisionInContext:
    text, value = observation.sentence, observation.value
    # The text that came with an explicit slot may not mention it.
    if value and value.casefold() not in text.casefold():
        text = f"{text} ({observation.attribute}: {value})"
    return DecisionInContext(text, *conversations.text_and_reply(tx, observation.chunk))
