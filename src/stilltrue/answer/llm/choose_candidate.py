"""Asks a small local model to choose among the reader's candidates, which it does far better than it writes.

The choice reorders the candidates, and can make an answer unsure or unknown. It never makes an answer sure: when
SmolLM3-3B was allowed to, that added more wrong answers than right ones.
"""

import json
from dataclasses import replace

from stilltrue.answer.extractive import decide
from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import Prompt, PromptMessage
from stilltrue.text.formatting import format_day
from stilltrue.text.value_kinds import is_same_value

MAX_CANDIDATES = 4
# Above these probabilities the model's choice could change nothing, so the call is skipped.
CLEARLY_RIGHT_THRESHOLD, CLEARLY_UNANSWERABLE_THRESHOLD = 0.85, 0.9
# The factors by which the choice multiplies the odds of a value, and of there being no answer. Estimated from
# SmolLM3-3B's choices on the calibration data, where it seldom said "none" wrongly.
CHOSEN_VALUE_ODDS_FACTOR, NO_ANSWER_ODDS_FACTOR = 3.0, 10.0
_MIN_PROBABILITY = 0.01
_REPLY_TOKENS = 40


def choose(budget: CallBudget, question: str, decision: AnswerDecision) -> AnswerDecision:
    if decision.right >= CLEARLY_RIGHT_THRESHOLD or decision.unanswerable >= CLEARLY_UNANSWERABLE_THRESHOLD:
        return decision
    offered = top_candidates(decision)
    reply = prompts.parse_json_object(budget.call("answer", build_prompt(question, offered)).message.text) or {}
    number, value = prompts.get_text_field(reply, "note"), prompts.get_text_field(reply, "answer")
    if number not in map(str, range(len(offered) + 1)):
        return decision
    # The model copies words more reliably than it counts notes. Words that match no candidate are ignored.
    named = [candidate for candidate in offered if is_same_value(candidate.value, value)]
    if not (named or number == "0"):
        return decision
    result = update_decision(decision, named[-1] if named else None)
    if result.certainty == "sure" and result.values != decision.values:
        # The model misses the same changes as the reader, so its agreement is no reason to be sure.
        shown = list(dict.fromkeys([*result.shown, *decision.shown]))[: decide.MAX_SHOWN_CANDIDATES]
        return replace(result, certainty="unsure", shown=shown, values=[], earlier=[], doubt=decision.doubt or "weak")
    return result


def top_candidates(decision: AnswerDecision) -> list[AnswerCandidate]:
    """Return the likeliest candidates in time order."""
    best = decision.ranked[0][1]
    others = sorted((c for c in decision.candidates if c is not best), key=lambda c: -c.p_asserted)
    chosen = [best, *(candidate for candidate in others if candidate.p_asserted >= _MIN_PROBABILITY)][:MAX_CANDIDATES]
    return sorted(chosen, key=lambda candidate: candidate.time_order)


def build_prompt(question: str, offered: list[AnswerCandidate]) -> Prompt:
    system, *examples = prompts.load_instructions(__package__, "prompts/choose").split("\n---\n")
    notes = [
        f"{number}. {format_day(note.chunk.time)}, {json.dumps(' '.join(note.passage[:2]), ensure_ascii=False)}"
        for number, note in enumerate(offered, 1)
    ]
    messages = [PromptMessage("assistant" if place % 2 else "user", text) for place, text in enumerate(examples)]
    messages.append(PromptMessage("user", prompts.format_sections({"Notes": notes, "Question": question})))
    note_schema = {"type": "integer", "enum": list(range(len(offered) + 1))}
    schema = prompts.object_schema(answer=prompts.STRING_SCHEMA, note=note_schema)
    return Prompt(system, tuple(messages), _REPLY_TOKENS, schema=schema, is_greedy=True)


def update_decision(decision: AnswerDecision, chosen: AnswerCandidate | None) -> AnswerDecision:
    """Apply Bayes' rule to the values and "nothing answers", then the same thresholds as without a model."""
    (_, best), *others = decision.ranked
    # What is left is shared among the other values, with a part kept for one that was not found.
    shares = sum(weight for weight, _ in others) + decision.right / 4
    rest = max(1 - decision.right - decision.unanswerable, 0) / (shares or 1)
    odds = [(decision.right, best), *((weight * rest, candidate) for weight, candidate in others)]
    unexplained = max(1 - decision.unanswerable - sum(chance for chance, _ in odds), 0)
    odds = [
        (chance * (CHOSEN_VALUE_ODDS_FACTOR if chosen and is_same_value(c.value, chosen.value) else 1), c)
        for chance, c in odds
    ]
    none = decision.unanswerable * (1 if chosen else NO_ANSWER_ODDS_FACTOR)
    total = none + unexplained + sum(chance for chance, _ in odds)
    ranked = sorted(((chance / total, candidate) for chance, candidate in odds), key=lambda entry: -entry[0])
    concluded = decide.apply_thresholds(decision.candidates, ranked, ranked[0][0], none / total)
    return replace(concluded, candidates=decision.candidates)
