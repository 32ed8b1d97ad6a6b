"""Have a small local model choose among the reader's candidates, which it does far better than it writes.

Its choice orders the candidates, and can make an answer unsure or unknown. It never makes one sure: where SmolLM3-3B
was allowed to, that added more wrong answers than right ones.
"""

import json
from dataclasses import replace

from stilltrue.answer.extractive import decide
from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.answer.extractive.decide import Decision
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import Message, Prompt
from stilltrue.text.formatting import written_day
from stilltrue.text.value_kinds import same_value

MOST_CANDIDATES = 4
# Past these probabilities its choice could change nothing, so the call is spared.
CLEARLY_RIGHT, CLEARLY_UNANSWERABLE = 0.85, 0.9
# What its choice multiplies the odds by: of a value, and of there being none. Estimated from SmolLM3-3B's
# picks on the calibration lives, where it seldom said "none" wrongly.
FOR_A_VALUE, FOR_NONE = 3.0, 10.0
_LEAST_STATES = 0.01
_REPLY_TOKENS = 40


def choose(budget: Budget, question: str, decision: Decision) -> Decision:
    if decision.right >= CLEARLY_RIGHT or decision.unanswerable >= CLEARLY_UNANSWERABLE:
        return decision
    offered = candidates_of(decision)
    reply = prompts.object_in(budget.call("answer", prompt_for(question, offered)).message.text) or {}
    number, said = prompts.line_in(reply, "note"), prompts.line_in(reply, "answer")
    if number not in map(str, range(len(offered) + 1)):
        return decision
    # It copies the words more reliably than it counts the notes. Words that no candidate gives count for nothing.
    named = [one for one in offered if same_value(one.value, said)]
    if not (named or number == "0"):
        return decision
    result = updated(decision, named[-1] if named else None)
    if result.certainty == "sure" and result.values != decision.values:
        # It misses the same changes as the reader, so its agreement is no ground for being sure.
        shown = list(dict.fromkeys([*result.shown, *decision.shown]))[: decide.MOST_SHOWN]
        return replace(result, certainty="unsure", shown=shown, values=[], earlier=[], doubt=decision.doubt or "weak")
    return result


def candidates_of(decision: Decision) -> list[Candidate]:
    """The likeliest, in time order."""
    best = decision.ranked[0][1]
    others = sorted((one for one in decision.candidates if one is not best), key=lambda one: -one.states)
    chosen = [best, *(one for one in others if one.states >= _LEAST_STATES)][:MOST_CANDIDATES]
    return sorted(chosen, key=lambda one: one.order)


def prompt_for(question: str, offered: list[Candidate]) -> Prompt:
    system, *examples = prompts.instructions(__package__, "prompts/choose").split("\n---\n")
    notes = [
        f"{number}. {written_day(one.chunk.time)}, {json.dumps(' '.join(one.passage[:2]), ensure_ascii=False)}"
        for number, one in enumerate(offered, 1)
    ]
    messages = [Message("assistant" if place % 2 else "user", text) for place, text in enumerate(examples)]
    messages.append(Message("user", prompts.as_data({"Notes": notes, "Question": question})))
    schema = prompts.shape(answer=prompts.TEXT, note={"type": "integer", "enum": list(range(len(offered) + 1))})
    return Prompt(system, tuple(messages), _REPLY_TOKENS, schema=schema, is_greedy=True)


def updated(decision: Decision, chosen: Candidate | None) -> Decision:
    """Bayes' rule over the values and "nothing answers", and then the same thresholds as with no model."""
    (_, best), *others = decision.ranked
    # What is left is shared among the other values, with a part kept for one that was not found.
    shares = sum(weight for weight, _ in others) + decision.right / 4
    rest = max(1 - decision.right - decision.unanswerable, 0) / (shares or 1)
    odds = [(decision.right, best), *((weight * rest, one) for weight, one in others)]
    unexplained = max(1 - decision.unanswerable - sum(chance for chance, _ in odds), 0)
    odds = [
        (chance * (FOR_A_VALUE if chosen and same_value(one.value, chosen.value) else 1), one) for chance, one in odds
    ]
    none = decision.unanswerable * (1 if chosen else FOR_NONE)
    total = none + unexplained + sum(chance for chance, _ in odds)
    ranked = sorted(((chance / total, one) for chance, one in odds), key=lambda entry: -entry[0])
    concluded = decide.concluded(decision.candidates, ranked, ranked[0][0], none / total)
    return replace(concluded, candidates=decision.candidates)
