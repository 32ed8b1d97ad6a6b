"""Runs one turn of a chat: learns what is stated, answers with or without a model, and stores the messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import TypeVar

from stilltrue.answer import change_answers, masking, web_evidence
from stilltrue.answer.chat import follow_ups, query_rewrite, summary
from stilltrue.answer.chat.learn import MessageLearner
from stilltrue.answer.chat.save_turn import record_turn
from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.chat.transcripts import Transcript
from stilltrue.answer.draft import AnswerDraft
from stilltrue.answer.events import event_answers
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.trace import Trace
from stilltrue.context import Context
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.ids import Id
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError
from stilltrue.models.registry import ModelRegistry
from stilltrue.results import answers as events
from stilltrue.results.answers import Answer, EventCallback
from stilltrue.search.filters import SearchFilters, time_bounds
from stilltrue.search.searcher import MAX_QUERY_CHARACTERS
from stilltrue.store.chats import ChatMessageRow
from stilltrue.text.secrets.masker import SecretMasker
from stilltrue.text.terms import content_terms

_MAX_TRIES = 10
T = TypeVar("T")
QuestionHandler = Callable[[ContextualQuestion], AnswerDraft | None]


@dataclass(frozen=True)
class TurnRequest:
    message: str
    filters: SearchFilters
    web: bool
    on_event: EventCallback | None
    viewing: str | None = None
    """The id of what the user is looking at, which a command may be about."""


@dataclass(frozen=True)
class IncomingMessage:
    """A message as it is passed to a feature's command handler."""

    message: str
    has_question: bool
    recent_messages: list[ChatMessageRow]
    viewing: str | None
    is_stored: bool
    budget: CallBudget | None


@dataclass(frozen=True)
class ChatHandlers:
    """How features take part in a turn. Each returns `None` for a message that is not meant for it."""

    commands: Sequence[Callable[[IncomingMessage], AnswerDraft | None]]
    """Handlers that see every message first, and may act on it."""
    questions: Sequence[QuestionHandler]
    """Handlers that answer exactly from their own data, so that no search or model follows."""


def _first_draft(handlers: Sequence[Callable[[T], AnswerDraft | None]], message: T) -> AnswerDraft | None:
    return next(filter(None, (handler(message) for handler in handlers)), None)


def run_turn(
    context: Context,
    model_registry: ModelRegistry,
    transcript: Transcript,
    request: TurnRequest,
    handlers: ChatHandlers,
) -> Answer:
    message = _validate_request(context, request)
    trace, notes = Trace(request.on_event), []
    with context.database.read() as tx:
        lines = transcript.recent_messages(tx)
    try:
        budget = model_registry.new_budget(trace)
    except ModelError as error:
        budget, notes = None, [f"This is an answer by quotation, since the model cannot be used. {error}"]
    if budget and context.hides_secrets:  # An assistant could make a local model spell out a secret.
        budget.masker = SecretMasker()
    turn = _TurnAnswerer(context, handlers, trace, lines, request)
    learner = MessageLearner(context, transcript, message, request.filters.scope, trace.report_download)
    try:
        learner.store_facts()
        has_question = bool(learner.remaining_question)
        incoming = IncomingMessage(message, has_question, lines, request.viewing, transcript.is_stored, budget)
        is_open = not request.web and replace(request.filters, scope=None) == SearchFilters()
        command_reply = _first_draft(handlers.commands, incoming) if is_open else None
        if command_reply and not command_reply.text:  # The handler has only notes to add.
            notes, command_reply = [*notes, *command_reply.notes], None
        if command_reply:
            trace(events.RouteEvent("search", message, None, False))
        learner.store_notes(budget, is_a_command=bool(command_reply))
        question, noted = learner.remaining_question, answer_text.format_learnt_facts(learner.verdicts)
        draft = command_reply or (turn.answer(question, budget, noted) if question else AnswerDraft())
        # If something that was read has been replaced or erased meanwhile, the answer is already out of date.
        tries = count(1)
        while not record_turn(context, transcript, learner, noted, draft, turn.chat_history):
            if next(tries) == _MAX_TRIES:
                raise StilltrueError("Your memory keeps changing under this answer. Ask again when the import is done.")
            if draft.model:
                notes.append("Your memory changed while the model wrote, so this is an answer by quotation.")
            with context.database.read() as tx:
                lines = transcript.recent_messages(tx)
            turn = _TurnAnswerer(context, handlers, trace, lines, replace(request, web=False))
            draft = turn.answer(question or message, None, noted)
    finally:
        context.record_token_usage(trace.model_calls)
    text = draft.final_text(noted)
    if not draft.model:
        trace(events.AnswerTextEvent(str(text), True))
    return Answer(
        text=str(text),
        blocks=list(text.blocks),
        found=draft.has_answer,
        sources=draft.sources,
        range=draft.range,
        follow_ups=draft.follow_ups or follow_ups.suggest_questions(draft),
        chat=transcript.id,
        notes=[*notes, *draft.notes, *learner.notes],
        learnt=learner.verdicts,
        extraction=learner.extraction_status,
        model=draft.model,
        usage=trace.usage,
        trace=trace.events,
        certainty=draft.certainty,
        value=draft.value,
        earlier=draft.earlier,
        related=draft.related,
    )


class _TurnAnswerer:
    def __init__(
        self, context: Context, handlers: ChatHandlers, trace: Trace, lines: list[ChatMessageRow], request: TurnRequest
    ) -> None:
        self._context, self._trace, self._lines, self._filters = context, trace, lines, request.filters
        self._uses_web = request.web or (context.is_owner and web_evidence.is_search_requested(request.message))
        self._question_handlers: list[QuestionHandler] = [
            *handlers.questions,
            partial(change_answers.list_changes_if_asked, context),
        ]
        self._last = lines[-1] if lines and lines[-1].role == "assistant" else None
        self.chat_history = ChatHistory()

    def answer(self, question: str, budget: CallBudget | None, noted: str) -> AnswerDraft:
        draft = self._draft(question, budget, noted)
        return masking.mask_draft(self._context, question, draft) if self._context.hides_secrets else draft

    def _draft(self, question: str, budget: CallBudget | None, noted: str) -> AnswerDraft:
        if self._uses_web:
            earlier = [line.text for line in self._lines if line.role == "user"][-1:]
            queries = map(web_evidence.strip_search_request, (question, *earlier))
            question = next(filter(content_terms, queries), question)
        reference = follow_ups.parse_reference(question) if self._last else None
        # "What time?" asks for a time in the passage. Its own timestamp is only the fallback.
        asks_what_it_says = reference == ("when", "same") and not follow_ups.asks_for_source_date(question)
        if asks_what_it_says:
            asked = self._complete_question(question)
            if _is_answered_by_cited_source(draft := event_answers.answer_in_event_period(self._context, asked), asked):
                return draft
        asked = ContextualQuestion(question, self._filters, on_event=self._trace)
        if exact := not self._uses_web and _first_draft(self._question_handlers, asked):
            self._trace(events.RouteEvent("search", question, None, False))
            return exact
        if budget is None:
            return self._by_quotation(question, reference)
        from stilltrue.answer.llm.pipeline import AnswerPipeline

        masked = masking.mask_messages(self._context, self._lines, budget)
        self.chat_history = summary.build_chat_history(masked, budget)
        pipeline = AnswerPipeline(self._context, budget, self._trace, self.chat_history, self._uses_web, noted)
        listing = follow_ups.last_answer_with_results(self._lines)
        # After an answer from general knowledge, "the second one" refers to a list in that answer's text.
        if reference and listing and listing is self._last and (listing.found or listing.outside):
            draft = pipeline.answer_follow_up(question, reference, listing)
        else:
            draft = pipeline.answer(question, self._complete_question(question), self._last)
        return replace(draft, notes=[*self.chat_history.notes, *draft.notes])

    def _complete_question(self, question: str) -> ContextualQuestion:
        asked = ContextualQuestion(question, self._filters, on_event=self._trace)
        return query_rewrite.complete_question(self._context, asked, self._lines)

    def _by_quotation(self, question: str, reference: follow_ups.ResultReference | None) -> AnswerDraft:
        context, last = self._context, follow_ups.last_answer_with_results(self._lines)
        if reference and last:
            return follow_ups.quote_referenced_results(context, reference, last)
        if greeting := follow_ups.small_talk_reply(question):
            return greeting
        asked = self._complete_question(question)
        self._trace(events.RouteEvent("search", asked.text, None, False))
        draft = event_answers.answer_in_event_period(context, asked)
        left_out = max(len(draft.hits) - len(draft.found), 0)
        self._trace(events.EvidenceRankedEvent([name for name, _ in draft.found], left_out, 0))
        if self._uses_web:
            ids, seconds = (Id("web", number) for number in count(1)), web_evidence.TIMEOUT_SECONDS
            draft, _ = web_evidence.add_web_results(draft, context, question, seconds, lambda _: next(ids))
        return draft


def _is_answered_by_cited_source(draft: AnswerDraft, question: ContextualQuestion) -> bool:
    """Return whether the reader found a value, or several candidates of which the last answer cited one."""
    is_rivalled = draft.decision and draft.decision.doubt in ("changed", "several", "due")
    is_cited = {source.id for source in question.cited} & {source.id for source in draft.sources}
    return bool(draft.value or (is_rivalled and is_cited))


def _validate_request(context: Context, request: TurnRequest) -> str:
    """Check the request before anything is stored or sent, and return the sanitised message."""
    message = request.message
    if not isinstance(message, str) or not message.strip():
        raise UsageError('The question is empty. Ask one, such as "when is the boiler due for a service?"')
    if len(message) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A question may have {MAX_QUERY_CHARACTERS:,} characters at most. Shorten it.")
    time_bounds(request.filters, context.calendar())
    if request.web:
        context.require_owner("have the web searched")
    return sanitize_text(message)
