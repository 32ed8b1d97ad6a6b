"""Answers with a model: route, search, plan, run the steps, rank, write. Any failure falls back to quotation."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from stilltrue.answer import evidence, masking, web_evidence
from stilltrue.answer.chat import follow_ups
from stilltrue.answer.chat.follow_ups import ResultReference
from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.draft import AnswerDraft, join_paragraphs
from stilltrue.answer.events import event_answers
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.llm import choose_candidate, planner, router, scheduler, write_answer
from stilltrue.answer.llm.evidence_set import PINNED_WEIGHT, SEARCH_HIT_WEIGHT, EvidenceSet
from stilltrue.answer.llm.memory_tools import MemoryTools
from stilltrue.answer.llm.router import MessageClassification
from stilltrue.answer.llm.steps import StepRunner
from stilltrue.answer.llm.write_answer import GenerationRequest
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.retrieval import narrow_to_period
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import retired_values
from stilltrue.answer.verify.checker import VerificationContext
from stilltrue.context import Context
from stilltrue.facts.intents import FALLBACK_INTENT
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import cited_ids
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError
from stilltrue.results.answers import AnswerRoute, AnswerTextEvent, EvidenceRankedEvent, PlanEvent, RouteEvent
from stilltrue.search.filters import SearchFilters
from stilltrue.store.chats import ChatMessageRow, TurnStats
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER

SIMPLE_QUESTION_MODEL_CALLS = 3
MAX_TOOL_ROUNDS = 3
_MODEL_FAILED_NOTE = "This is an answer by quotation, since the model failed. "
_SECRET_NOTE = "This is an answer by quotation, since it has a secret, and those are not sent to a hosted model."


class AnswerPipeline:
    def __init__(
        self, context: Context, budget: CallBudget, trace: Trace, chat_history: ChatHistory, uses_web: bool, noted: str
    ) -> None:
        """`noted` is shown before the answer."""
        self._context, self._budget, self._trace = context, budget, trace
        self._chat_history, self._uses_web = chat_history, uses_web
        self._evidence = EvidenceSet(context, budget.masker)
        self._own_names, self._noted = context.settings.get("user.name"), noted

    def answer(self, message: str, contextual: ContextualQuestion, last: ChatMessageRow | None) -> AnswerDraft:
        """Answer a message. `contextual` is the message as completed by code, which the router may rewrite."""
        chosen = self._answer_by_choice(contextual) if self._budget.model.is_local and not self._uses_web else None
        if chosen and router.can_skip_generation(contextual.text, chosen):
            self._trace(RouteEvent("search", contextual.full_text, None, False))
            self._trace(EvidenceRankedEvent([name for name, _ in chosen.found], 0, 0))
            return chosen
        routing, baseline, failures = self._route_and_search(message, contextual, chosen)
        question = routing.question
        if self._budget.masker and not self._uses_web and masking.is_about_a_secret(self._context, question, baseline):
            self._trace(RouteEvent("search", question, routing.intent, False))
            return baseline.with_note(_SECRET_NOTE) if self._context.is_owner else baseline
        route = "search" if self._uses_web else router.final_route(routing, baseline)
        routing = replace(routing, is_complex=router.needs_a_plan(routing, baseline))
        self._trace(RouteEvent(route, question, routing.intent, routing.is_complex))
        if route == "clarify":
            self._trace(AnswerTextEvent(join_paragraphs(self._noted, routing.clarification), False))
            return AnswerDraft(routing.clarification, turn=TurnStats("clarify"), model=self._budget.model.label())
        if route != "chat":
            relevant_last = last if question != message else None
            baseline = self._collect_evidence(routing, baseline, contextual.filters, relevant_last, failures)
        draft = self._write(question, route, baseline, is_complex=routing.is_complex)
        if failures and draft.model:
            return draft.with_note(f"The search was cut short, so this is from what had been found. {failures[0]}")
        return draft.with_note(f"{_MODEL_FAILED_NOTE}{failures[0]}") if failures and draft is baseline else draft

    def _route_and_search(
        self, message: str, question: ContextualQuestion, chosen: AnswerDraft | None
    ) -> tuple[MessageClassification, AnswerDraft, list[ModelError]]:
        """Return the routing, the answer by quotation to the routed question, and the router's error, if any."""
        failures = []
        with ThreadPoolExecutor(1) as pool:
            # The router leaves most questions unchanged, so the search need not wait for it.
            searching = pool.submit(lambda: chosen or event_answers.answer_in_event_period(self._context, question))
            try:
                routing = router.route_message(message, self._chat_history, self._budget)
            except ModelError as error:
                routing, failures = MessageClassification(message), [error]
        routing = replace(routing, question=question.text) if routing.question == message else routing
        text, baseline = routing.question, searching.result()
        has_other_intent = baseline.turn.intent and routing.intent not in (None, FALLBACK_INTENT, baseline.turn.intent)
        if text != question.text or has_other_intent:
            after = question.previous if text == question.text else None
            rewritten = replace(question, text=text, intent=routing.intent, previous=after)
            baseline = event_answers.answer_in_event_period(self._context, rewritten)
        return routing, baseline, failures

    def _collect_evidence(
        self,
        routing: MessageClassification,
        baseline: AnswerDraft,
        filters: SearchFilters,
        last: ChatMessageRow | None,
        failures: list[ModelError],
    ) -> AnswerDraft:
        """Run the steps, adding their errors to `failures`. Return `baseline` with any web results."""
        if baseline.is_strict:
            filters = narrow_to_period(filters, baseline.range, self._evidence.calendar)
        tools = MemoryTools(self._context, filters, self._evidence, self._budget, self._uses_web)
        steps = StepRunner(tools, self._budget, self._trace, routing.question, baseline)
        if last and filters == SearchFilters():
            # A question that depends on the last answer may be answered by that answer's sources.
            self._evidence.add(tools.load_evidence(cited_ids(last.text)), SEARCH_HIT_WEIGHT / 2)
        if self._uses_web:
            seconds, query = self._budget.seconds_left("step"), self._evidence.mask_query(routing.question)
            baseline, results = web_evidence.add_web_results(
                baseline, self._context, query, seconds, self._evidence.new_id
            )
            self._evidence.add(results, 2 * SEARCH_HIT_WEIGHT)
        self._run_steps(steps, routing, baseline)
        failures += steps.failures
        return baseline

    def answer_follow_up(self, message: str, reference: ResultReference, last: ChatMessageRow) -> AnswerDraft:
        """Answer a reference to an earlier result. Its target is known, so no routing or search is needed."""
        baseline = follow_ups.quote_referenced_results(self._context, reference, last)
        # A source's time, author and place are exact already, and a small model only makes a quotation worse.
        if not baseline.sources or reference.asks not in ("show", "more") or self._budget.model.is_local:
            return baseline
        self._trace(RouteEvent("search", message, None, False))
        outer = [EvidenceItem(source) for source in baseline.sources if source.id.kind in ("web", "query")]
        with fact_read_transaction(self._context) as fact_reader:
            opened = evidence.load_by_ids(fact_reader, [source.id for source in baseline.sources], self._own_names)
        self._evidence.add([*outer, *opened], PINNED_WEIGHT)
        draft = self._write(f"{message} (The evidence is what this points at.)", "search", baseline, may_decline=False)
        return replace(draft, found=baseline.found)

    def _answer_by_choice(self, contextual: ContextualQuestion) -> AnswerDraft:
        """Answer by quotation, asking the model only which candidate answers."""
        failures = []

        def second_opinion(question: str, decision: AnswerDecision) -> AnswerDecision:
            try:
                return choose_candidate.choose(self._budget, question, decision)
            except ModelError as error:
                failures.append(f"{_MODEL_FAILED_NOTE}{error}")
                return decision

        draft = event_answers.answer_in_event_period(self._context, replace(contextual, second_opinion=second_opinion))
        return replace(draft, notes=[*draft.notes, *failures[:1]])

    def _run_steps(self, steps: StepRunner, routing: MessageClassification, baseline: AnswerDraft) -> None:
        budget, plan = self._budget, planner.single_step_plan(routing.question)
        if routing.is_complex:
            plan = planner.plan_question(routing.question, budget)
            self._trace(PlanEvent(plan, [[step.id for step in level] for level in scheduler.dependency_levels(plan)]))
        if routing.is_complex or self._uses_web:
            rounds = most = max(min(budget.spare_calls // len(plan), MAX_TOOL_ROUNDS), 1)
        elif classify_question(routing.question) == "count" and not baseline.findings.has_exact_answer:
            # Counting needs an SQL query, and a failed query may be retried.
            rounds, most = 1, MAX_TOOL_ROUNDS
        else:
            # For a local model a round takes as long as the answer, and seldom improves on a successful search.
            is_settled = baseline.findings.has_exact_answer or (budget.model.is_local and baseline.has_answer)
            rounds = most = (
                0 if is_settled else max(min(SIMPLE_QUESTION_MODEL_CALLS - budget.reserved_calls - budget.used, 1), 0)
            )
        scheduler.run(plan, partial(steps.run, rounds, most), budget.stop.set)

    def _write(
        self,
        question: str,
        route: AnswerRoute,
        baseline: AnswerDraft,
        *,
        may_decline: bool = True,
        is_complex: bool = False,
    ) -> AnswerDraft:
        if route == "search" and not self._evidence.ranked_items():
            return baseline
        verification = VerificationContext(question, route, self._evidence.calendar, self._own_names, self._retired_in)
        try:
            request = GenerationRequest(verification, self._chat_history.messages, self._noted, baseline, is_complex)
            draft = write_answer.write(self._budget, self._trace, self._evidence, request)
        except ModelError as error:
            return baseline.with_note(f"{_MODEL_FAILED_NOTE}{error}")
        needs_secret = SECRET_PLACEHOLDER in draft.text and SECRET_PLACEHOLDER not in baseline.text
        if self._budget.masker and needs_secret and baseline.has_answer:
            return baseline.with_note(_SECRET_NOTE)
        return draft if draft.is_answer or may_decline else baseline

    def _retired_in(self, sentence: str) -> list[set[str]]:
        with fact_read_transaction(self._context) as fact_reader:
            return retired_values.find_in_claim(fact_reader, sentence)
