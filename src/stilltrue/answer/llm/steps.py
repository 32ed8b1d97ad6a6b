"""A step of a plan: it starts from a search and the prefetched facts, and a model then looks further."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from stilltrue.answer import evidence
from stilltrue.answer.draft import Draft
from stilltrue.answer.events import event_answers
from stilltrue.answer.evidence import Piece
from stilltrue.answer.llm.evidence_set import BACKGROUND, PINNED
from stilltrue.answer.llm.memory_tools import Toolbox
from stilltrue.answer.question import Asked
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import reader_agreement
from stilltrue.facts.transactions import read_facts
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError, Prompt, ToolCall
from stilltrue.results.answers import Began, PlanStep, UsedTool
from stilltrue.text.formatting import written_day, written_period
from stilltrue.tools import contract, loop
from stilltrue.tools.contract import Outcome, Tool

# Reading is what takes a local model its time.
_PREVIEWS, _LOCAL_PREVIEWS = 12, 5
_PASSED_ON = 4


@dataclass(frozen=True)
class Finding:
    """What a step hands to those that need it. Its note is never evidence."""

    goal: str
    note: str
    best: list[str]


class Steps:
    def __init__(self, toolbox: Toolbox, budget: Budget, trace: Trace, question: str, first: Draft) -> None:
        self._toolbox, self._budget, self._trace, self._question = toolbox, budget, trace, question
        self._range = first.range
        self.failures: list[ModelError] = []
        self._first = self._seed(first, question)
        with read_facts(toolbox.context) as fact_reader:
            self._warm = toolbox.evidence.add(evidence.of_facts(fact_reader, first.warm), BACKGROUND)

    def _seed(self, draft: Draft, question: str) -> list[Piece]:
        """What a search by code has found becomes evidence. The facts that it gives come before all else."""
        toolbox, findings = self._toolbox, draft.findings
        with read_facts(toolbox.context) as fact_reader:
            given = evidence.of_facts(fact_reader, [*findings.given, *findings.reminders])
        events = toolbox.opened(source.id for source in draft.opening.sources) if draft.opening else []
        quoted = [source.id for source in draft.sources]
        hits = sorted(draft.hits, key=lambda hit: hit.id not in quoted)
        read = [
            reader_agreement.marked(one, draft)
            for one in toolbox.pieces_of(reader_agreement.candidates(draft), question)
        ]
        pinned = toolbox.evidence.add([*given, *events, *read], PINNED)
        return pinned + toolbox.evidence.add(toolbox.pieces_of(hits, question))

    def run(self, rounds: int, most: int, step: PlanStep, needed: list[Finding]) -> Finding:
        """It has `rounds`, and up to `most` while its queries fail."""
        toolbox, budget = self._toolbox, self._budget
        self._trace(Began(step.id, step.goal))
        prompt, shown = self._opening(step, needed)
        best, note = shown[:_PASSED_ON], ""

        def use(tools: Mapping[str, Tool[Any]], call: ToolCall) -> Outcome:
            made, result, error, seconds, _ = outcome = contract.use(tools, call)
            self._trace(UsedTool(step.id, made.name, made.arguments, [*result.found], error, seconds))
            best.extend(toolbox.evidence.named(result.found[:2]))
            return outcome

        def goes_on(done: int, last: list[Outcome]) -> bool:
            return done < rounds or (done < most and any(one.error and one.call.name == "sql" for one in last))

        try:
            note = loop.run(partial(budget.call, "step"), prompt, toolbox.tools(), goes_on, use)
        except ModelError as error:
            self.failures.append(error)
        return Finding(
            step.goal,
            note[:500],
            [self._toolbox.evidence.preview(piece, step.goal) for piece in best[-2 * _PASSED_ON :]],
        )

    def _opening(self, step: PlanStep, needed: list[Finding]) -> tuple[Prompt, list[Piece]]:
        """What the model is told, and the first results that are in it."""
        toolbox, found, period = self._toolbox, self._first, self._range
        if step.goal != self._question:
            draft = event_answers.answer(toolbox.context, Asked(step.goal, toolbox.filters))
            found, period = self._seed(draft, step.goal), draft.range
        shown = list({piece.id: piece for piece in found}.values())
        shown = shown[: _LOCAL_PREVIEWS if self._budget.model.is_local else _PREVIEWS]
        now = toolbox.evidence.calendar.present
        data: dict[str, object] = {
            "Today": f"{now:%A} {written_day(now)}",
            "Known about the user": [
                self._toolbox.evidence.preview(piece, "") for piece in self._warm if piece not in shown
            ],
            "From earlier steps": [line for one in needed for line in (f"{one.goal} → {one.note}", *one.best)],
            "First results": [self._toolbox.evidence.preview(piece, step.goal) for piece in shown]
            or "Nothing was found.",
            "Period": period and f"“{period.phrase}” is {written_period(period)}",
            "Best tool": step.skill != "search" and step.skill,
            "Goal": step.goal,
        }
        return prompts.prompt(prompts.instructions(__package__, "prompts/step"), data, 400), shown
