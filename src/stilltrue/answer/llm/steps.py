"""Runs one step of a plan: it starts from a search and the prefetched facts, and a model then uses tools."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from stilltrue.answer import evidence
from stilltrue.answer.draft import AnswerDraft
from stilltrue.answer.events import event_answers
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.llm.evidence_set import BACKGROUND_WEIGHT, PINNED_WEIGHT
from stilltrue.answer.llm.memory_tools import MemoryTools
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import reader_agreement
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError, Prompt, ToolCall
from stilltrue.results.answers import PlanStep, StepStartedEvent, ToolCallEvent
from stilltrue.text.formatting import format_day, format_period
from stilltrue.tools import contract, loop
from stilltrue.tools.contract import Tool, ToolCallOutcome

# A local model spends most of its time reading the prompt.
_PREVIEWS, _LOCAL_PREVIEWS = 12, 5
_RESULTS_PASSED_ON = 4


@dataclass(frozen=True)
class StepResult:
    """What a step passes to the steps that depend on it. Its note is never used as evidence."""

    goal: str
    note: str
    best: list[str]


class StepRunner:
    def __init__(
        self, tools: MemoryTools, budget: CallBudget, trace: Trace, question: str, baseline: AnswerDraft
    ) -> None:
        self._toolbox, self._budget, self._trace, self._question = tools, budget, trace, question
        self._range = baseline.range
        self.failures: list[ModelError] = []
        self._first_results = self._add_search_results(baseline, question)
        with fact_read_transaction(tools.context) as fact_reader:
            prefetched = evidence.from_facts(fact_reader, baseline.prefetched)
            self._prefetched = tools.evidence.add(prefetched, BACKGROUND_WEIGHT)

    def _add_search_results(self, draft: AnswerDraft, question: str) -> list[EvidenceItem]:
        """Add a draft's search results to the evidence, with its facts ranked first."""
        tools, findings = self._toolbox, draft.findings
        with fact_read_transaction(tools.context) as fact_reader:
            quoted_facts = evidence.from_facts(fact_reader, [*findings.quoted, *findings.reminders])
        events = tools.load_evidence(source.id for source in draft.opening.sources) if draft.opening else []
        quoted = [source.id for source in draft.sources]
        hits = sorted(draft.hits, key=lambda hit: hit.id not in quoted)
        candidates = tools.evidence_from_chunks(reader_agreement.candidate_chunks(draft), question)
        read = [reader_agreement.flag_if_replaced(item, draft) for item in candidates]
        pinned = tools.evidence.add([*quoted_facts, *events, *read], PINNED_WEIGHT)
        return pinned + tools.evidence.add(tools.evidence_from_chunks(hits, question))

    def run(self, rounds: int, max_rounds: int, step: PlanStep, needed: list[StepResult]) -> StepResult:
        """Run a step for `rounds` rounds of tool calls, or up to `max_rounds` while its SQL queries fail."""
        toolbox, budget = self._toolbox, self._budget
        self._trace(StepStartedEvent(step.id, step.goal))
        prompt, shown = self._first_prompt(step, needed)
        best, note = shown[:_RESULTS_PASSED_ON], ""

        def use(tools: Mapping[str, Tool[Any]], call: ToolCall) -> ToolCallOutcome:
            logged_call, result, error, seconds, _ = outcome = contract.call_tool(tools, call)
            self._trace(
                ToolCallEvent(step.id, logged_call.name, logged_call.arguments, [*result.found], error, seconds)
            )
            best.extend(toolbox.evidence.get_by_ids(result.found[:2]))
            return outcome

        def goes_on(done: int, last: list[ToolCallOutcome]) -> bool:
            has_failed_query = any(outcome.error and outcome.call.name == "sql" for outcome in last)
            return done < rounds or (done < max_rounds and has_failed_query)

        try:
            note = loop.run(partial(budget.call, "step"), prompt, toolbox.tools(), goes_on, use)
        except ModelError as error:
            self.failures.append(error)
        previews = [toolbox.evidence.format_preview(item, step.goal) for item in best[-2 * _RESULTS_PASSED_ON :]]
        return StepResult(step.goal, note[:500], previews)

    def _first_prompt(self, step: PlanStep, needed: list[StepResult]) -> tuple[Prompt, list[EvidenceItem]]:
        """Return the step's first prompt, and the search results that it includes."""
        tools, found, period = self._toolbox, self._first_results, self._range
        if step.goal != self._question:
            draft = event_answers.answer_in_event_period(tools.context, ContextualQuestion(step.goal, tools.filters))
            found, period = self._add_search_results(draft, step.goal), draft.range
        shown = list({item.id: item for item in found}.values())
        shown = shown[: _LOCAL_PREVIEWS if self._budget.model.is_local else _PREVIEWS]
        now, preview = tools.evidence.calendar.present, tools.evidence.format_preview
        data: dict[str, object] = {
            "Today": f"{now:%A} {format_day(now)}",
            "Known about the user": [preview(item, "") for item in self._prefetched if item not in shown],
            "From earlier steps": [
                line for result in needed for line in (f"{result.goal} → {result.note}", *result.best)
            ],
            "First results": [preview(item, step.goal) for item in shown] or "Nothing was found.",
            "Period": period and f"“{period.phrase}” is {format_period(period)}",
            "Best tool": step.skill != "search" and step.skill,
            "Goal": step.goal,
        }
        return prompts.build_prompt(prompts.load_instructions(__package__, "prompts/step"), data, 400), shown
