"""With a model: route, search, plan, run the steps, rank, write. Whatever fails, the quotation is there to give."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from stilltrue.answer import evidence, masking, web_evidence
from stilltrue.answer.chat import follow_ups
from stilltrue.answer.chat.follow_ups import Pointer
from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.draft import Draft, joined
from stilltrue.answer.events import event_answers
from stilltrue.answer.evidence import Piece
from stilltrue.answer.extractive.decide import Decision
from stilltrue.answer.extractive.question_kinds import kind_of_question
from stilltrue.answer.llm import choose_candidate, planner, router, scheduler, write_answer
from stilltrue.answer.llm.evidence_set import FOUND, PINNED, Evidence
from stilltrue.answer.llm.memory_tools import Toolbox
from stilltrue.answer.llm.router import Routing
from stilltrue.answer.llm.steps import Steps
from stilltrue.answer.llm.write_answer import Brief
from stilltrue.answer.question import Asked
from stilltrue.answer.retrieval import narrowed
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import retired_values
from stilltrue.answer.verify.checker import Setting
from stilltrue.context import Context
from stilltrue.facts.intents import FALLBACK
from stilltrue.facts.transactions import read_facts
from stilltrue.ids import cited_ids
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError
from stilltrue.net import Network
from stilltrue.results.answers import Planned, Ranked, Route, Routed, Wrote
from stilltrue.search.filters import Filters
from stilltrue.store.chats import Line, Turn
from stilltrue.text.secrets.detector import REMOVED

PLAIN_CALLS = 3
MOST_ROUNDS = 3
_FAILED = "This is an answer by quotation, since the model failed. "
_SECRET = "This is an answer by quotation, since it has a secret, and those are not sent to a hosted model."


class Reasoning:
    def __init__(
        self,
        context: Context,
        budget: Budget,
        trace: Trace,
        chat_history: ChatHistory,
        network: Network | None,
        noted: str,
    ) -> None:
        """With `network`, the user has asked for the web. `noted` is what the answer's text opens with."""
        self._context, self._budget, self._trace, self._chat_history, self._network = (
            context,
            budget,
            trace,
            chat_history,
            network,
        )
        self._evidence = Evidence(context, budget.masker)
        self._own_names, self._noted = context.settings.get("user.name"), noted

    def answer(self, message: str, asked: Asked, last: Line | None) -> Draft:
        """`asked` is the message as code has completed it, which stands unless the router rewrites it."""
        context, notes = self._context, []
        chosen = self._chosen(asked) if self._budget.model.is_local and not self._network else None
        if chosen and router.needs_no_writing(asked.text, chosen):
            self._trace(Routed("search", asked.in_full, None, False))
            self._trace(Ranked([name for name, _ in chosen.found], 0, 0))
            return chosen
        with ThreadPoolExecutor(1) as pool:
            # Most questions come back from the router as they went, so their search need not wait for it.
            searching = pool.submit(lambda: chosen or event_answers.answer(context, asked))
            try:
                routing = router.route(message, self._chat_history, self._budget)
            except ModelError as error:
                routing, notes = Routing(message), [str(error)]
        routing = replace(routing, question=asked.text) if routing.question == message else routing
        question, first = routing.question, searching.result()
        has_other_intent = first.turn.intent and routing.intent not in (None, FALLBACK, first.turn.intent)
        if question != asked.text or has_other_intent:
            after = asked.after if question == asked.text else None
            first = event_answers.answer(context, replace(asked, text=question, intent=routing.intent, after=after))
        if self._budget.masker and not self._network and masking.is_about_a_secret(context, question, first):
            self._trace(Routed("search", question, routing.intent, False))
            return replace(first, notes=[*first.notes, _SECRET] if context.is_owner else first.notes)
        route = "search" if self._network else router.settled(routing, first)
        routing = replace(routing, is_complex=router.needs_a_plan(routing, first))
        self._trace(Routed(route, question, routing.intent, routing.is_complex))
        if route == "clarify":
            self._trace(Wrote(joined(self._noted, routing.clarification), False))
            return Draft(routing.clarification, turn=Turn("clarify"), model=self._budget.model.label())
        if route != "chat":
            filters = asked.filters
            if first.is_strict:
                filters = narrowed(filters, first.range, self._evidence.calendar)
            toolbox = Toolbox(context, filters, self._evidence, self._budget, self._network)
            steps = Steps(toolbox, self._budget, self._trace, question, first)
            if last and question != message and filters == Filters():
                # A question that leans on the last answer may be answered by that answer's sources.
                self._evidence.add(toolbox.opened(cited_ids(last.text)), FOUND / 2)
            if self._network:
                seconds = self._budget.seconds_left("step")
                query = self._evidence.without_secrets(question)
                first, found = web_evidence.added_to(
                    first, context, self._network, query, seconds, self._evidence.new_id
                )
                self._evidence.add(found, 2 * FOUND)
            self._gather(steps, routing, first)
            notes += map(str, steps.failures)
        draft = self._write(question, route, first, is_complex=routing.is_complex)
        if notes and draft.model:
            draft.notes.append(f"The search was cut short, so this is from what had been found. {notes[0]}")
        elif notes and draft is first:
            draft.notes.append(_FAILED + notes[0])
        return draft

    def follow_up(self, message: str, pointer: Pointer, last: Line) -> Draft:
        """Code knows what is pointed at, so there is nothing to route or to search for."""
        first = follow_ups.answer(self._context, pointer, last)
        # Its time, author and place are exact as they are, and a small model only makes a quotation worse.
        if not first.sources or pointer.asks not in ("show", "more") or self._budget.model.is_local:
            return first
        self._trace(Routed("search", message, None, False))
        outer = [Piece(source) for source in first.sources if source.id.kind in ("web", "query")]
        with read_facts(self._context) as fact_reader:
            opened = evidence.opened(fact_reader, [source.id for source in first.sources], self._own_names)
        self._evidence.add([*outer, *opened], PINNED)
        draft = self._write(f"{message} (The evidence is what this points at.)", "search", first, may_decline=False)
        return replace(draft, found=first.found)

    def _chosen(self, asked: Asked) -> Draft:
        """The answer with no model, but with this one's opinion on which candidate answers."""
        failures = []

        def second_opinion(question: str, decision: Decision) -> Decision:
            try:
                return choose_candidate.choose(self._budget, question, decision)
            except ModelError as error:
                failures.append(f"{_FAILED}{error}")
                return decision

        draft = event_answers.answer(self._context, replace(asked, second_opinion=second_opinion))
        return replace(draft, notes=[*draft.notes, *failures[:1]])

    def _gather(self, steps: Steps, routing: Routing, first: Draft) -> None:
        budget, plan = self._budget, planner.one_step(routing.question)
        if routing.is_complex:
            plan = planner.plan(routing.question, budget)
            self._trace(Planned(plan, [[step.id for step in level] for level in scheduler.levels(plan)]))
        if routing.is_complex or self._network:
            rounds = most = max(min(budget.spare // len(plan), MOST_ROUNDS), 1)
        elif kind_of_question(routing.question) == "count" and not first.findings.settles:
            # A count takes a query, and one that fails gets another try.
            rounds, most = 1, MOST_ROUNDS
        else:
            # A round costs a local model as long as the answer does, and seldom adds to a search that has found one.
            is_settled = first.findings.settles or (budget.model.is_local and first.has_answer)
            rounds = most = 0 if is_settled else max(min(PLAIN_CALLS - budget.kept - budget.used, 1), 0)
        scheduler.run(plan, partial(steps.run, rounds, most), budget.stop.set)

    def _write(
        self, question: str, route: Route, first: Draft, *, may_decline: bool = True, is_complex: bool = False
    ) -> Draft:
        if route == "search" and not self._evidence.ranked():
            return first
        setting = Setting(question, route, self._evidence.calendar, self._own_names, self._retired_in)
        try:
            brief = Brief(setting, self._chat_history.said, self._noted, first, is_complex)
            draft = write_answer.write(self._budget, self._trace, self._evidence, brief)
        except ModelError as error:
            return replace(first, notes=[*first.notes, f"{_FAILED}{error}"])
        if self._budget.masker and REMOVED in draft.text and REMOVED not in first.text and first.has_answer:
            return replace(first, notes=[*first.notes, _SECRET])
        return draft if draft.is_answer or may_decline else first

    def _retired_in(self, sentence: str) -> list[set[str]]:
        with read_facts(self._context) as fact_reader:
            return retired_values.in_claim(fact_reader, sentence)
