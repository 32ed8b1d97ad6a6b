"""One turn of a chat: learn what is stated, answer with a model or without, and store what was said."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import TypeVar

from stilltrue.answer import change_answers, masking, web_evidence
from stilltrue.answer.chat import follow_ups, query_rewrite, summary
from stilltrue.answer.chat.learn import Learning
from stilltrue.answer.chat.save_turn import record
from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.chat.transcripts import Transcript
from stilltrue.answer.draft import Draft, joined
from stilltrue.answer.events import event_answers
from stilltrue.answer.question import Asked
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.trace import Trace
from stilltrue.context import Context
from stilltrue.documents import plain
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.ids import Id
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError
from stilltrue.models.registry import ModelRegistry
from stilltrue.results.answers import Answer, Downloading, OnEvent, Ranked, Routed, Wrote
from stilltrue.search.filters import Filters, bounds
from stilltrue.search.searcher import MAX_QUERY_CHARACTERS
from stilltrue.store.chats import Line
from stilltrue.text.secrets.masker import Masker
from stilltrue.text.terms import telling

_MOST_TRIES = 10
T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    message: str
    filters: Filters
    web: bool
    on_event: OnEvent | None
    viewing: str | None = None
    """The id of what the user is looking at, which a command may be about."""


@dataclass(frozen=True)
class Remark:
    """A message, as it is offered to a part of the product that acts on it."""

    message: str
    asks: bool
    lines: list[Line]
    viewing: str | None
    is_stored: bool
    budget: Budget | None


@dataclass(frozen=True)
class ChatHandlers:
    """How features take part in a turn. Each returns `None` for a message that is not meant for it."""

    commands: Sequence[Callable[[Remark], Draft | None]]
    """These see every message first, and may act on it."""
    questions: Sequence[Callable[[Asked], Draft | None]]
    """These answer exactly from their own data, so no search or model follows."""


def _first_draft(handlers: Sequence[Callable[[T], Draft | None]], message: T) -> Draft | None:
    return next(filter(None, (handler(message) for handler in handlers)), None)


def answer(
    context: Context,
    model_registry: ModelRegistry,
    transcript: Transcript,
    request: Request,
    handlers: ChatHandlers,
) -> Answer:
    message = _checked(context, request)
    trace, notes = Trace(request.on_event), []
    with context.database.read() as tx:
        lines = transcript.recent(tx)
    try:
        budget = model_registry.budget(trace)
    except ModelError as error:
        budget, notes = None, [f"This is an answer by quotation, since the model cannot be used. {error}"]
    if budget and context.hides_secrets:  # An assistant could have a local model spell one out.
        budget.masker = Masker()
    turn = _Turn(context, handlers, trace, lines, request)
    learning = Learning(
        context, transcript, message, request.filters.scope, lambda step: trace(Downloading(step.done, step.total))
    )
    try:
        learning.keep_facts()
        remark = Remark(message, bool(learning.question), lines, request.viewing, transcript.is_stored, budget)
        is_open = not request.web and replace(request.filters, scope=None) == Filters()
        told = _first_draft(handlers.commands, remark) if is_open else None
        if told and not told.text:  # It only has something to add.
            notes, told = [*notes, *told.notes], None
        if told:
            trace(Routed("search", message, None, False))
        learning.keep_notes(budget, is_a_command=bool(told))
        question, noted = learning.question, answer_text.noted(learning.verdicts)
        draft = told or (turn.answer(question, budget, noted) if question else Draft())
        # If something that was read has been replaced or erased meanwhile, the answer is already out of date.
        tries = count(1)
        while not record(context, transcript, learning, noted, draft, turn.chat_history):
            if next(tries) == _MOST_TRIES:
                raise StilltrueError("Your memory keeps changing under this answer. Ask again when the import is done.")
            if draft.model:
                notes.append("Your memory changed while the model wrote, so this is an answer by quotation.")
            with context.database.read() as tx:
                turn = _Turn(context, handlers, trace, transcript.recent(tx), replace(request, web=False))
            draft = turn.answer(question or message, None, noted)
    finally:
        context.record_token_usage(trace.calls)
    text = joined(noted, draft.text)
    if not draft.model:
        trace(Wrote(text, True))
    return Answer(
        text=text,
        found=draft.has_answer,
        sources=draft.sources,
        range=draft.range,
        follow_ups=draft.follow_ups or follow_ups.suggested(draft),
        chat=transcript.id,
        notes=[*notes, *draft.notes, *learning.notes],
        learnt=learning.verdicts,
        extraction=learning.outcome,
        model=draft.model,
        usage=trace.usage,
        trace=trace.events,
        certainty=draft.certainty,
        value=draft.value,
        earlier=draft.earlier,
        related=draft.related,
    )


class _Turn:
    def __init__(
        self, context: Context, handlers: ChatHandlers, trace: Trace, lines: list[Line], request: Request
    ) -> None:
        self._context, self._trace, self._lines, self._filters = context, trace, lines, request.filters
        is_asked = request.web or (context.is_owner and web_evidence.is_asked_for(request.message))
        self._network = context.network if is_asked else None
        self._question_handlers: list[Callable[[Asked], Draft | None]] = [
            *handlers.questions,
            partial(change_answers.answer, context),
        ]
        self._last = lines[-1] if lines and lines[-1].role == "assistant" else None
        self.chat_history = ChatHistory()

    def answer(self, question: str, budget: Budget | None, noted: str) -> Draft:
        draft = self._draft(question, budget, noted)
        return masking.masked_draft(self._context, question, draft) if self._context.hides_secrets else draft

    def _draft(self, question: str, budget: Budget | None, noted: str) -> Draft:
        if self._network:
            earlier = [line.text for line in self._lines if line.role == "user"][-1:]
            question = next(filter(telling, map(web_evidence.without_request, (question, *earlier))), question)
        pointer = follow_ups.read(question) if self._last else None
        # "What time?" asks for the time that the passage gives. Only if it has none is the passage's own time of use.
        asks_what_it_says = pointer == ("when", "same") and not follow_ups.asks_when_said(question)
        if asks_what_it_says:
            asked = self._completed(question)
            if _reads_the_cited(draft := event_answers.answer(self._context, asked), asked):
                return draft
        asked = Asked(question, self._filters, on_event=self._trace)
        if exact := not self._network and _first_draft(self._question_handlers, asked):
            self._trace(Routed("search", question, None, False))
            return exact
        if budget is None:
            return self._by_quotation(question, pointer)
        from stilltrue.answer.llm.pipeline import Reasoning

        self.chat_history = summary.build(masking.masked_lines(self._context, self._lines, budget), budget)
        reasoning = Reasoning(self._context, budget, self._trace, self.chat_history, self._network, noted)
        listing = follow_ups.with_a_list(self._lines)
        # After an answer from general knowledge, "the second one" is of that answer's own list.
        if pointer and listing and listing is self._last and (listing.found or listing.outside):
            draft = reasoning.follow_up(question, pointer, listing)
        else:
            asked = self._completed(question)
            draft = reasoning.answer(question, asked, self._last)
        return replace(draft, notes=[*self.chat_history.notes, *draft.notes])

    def _completed(self, question: str) -> Asked:
        return query_rewrite.completed(self._context, Asked(question, self._filters, on_event=self._trace), self._lines)

    def _by_quotation(self, question: str, pointer: follow_ups.Pointer | None) -> Draft:
        context, last = self._context, follow_ups.with_a_list(self._lines)
        if pointer and last:
            return follow_ups.answer(context, pointer, last)
        if greeting := follow_ups.small_talk(question):
            return greeting
        asked = self._completed(question)
        self._trace(Routed("search", asked.text, None, False))
        draft = event_answers.answer(context, asked)
        self._trace(Ranked([name for name, _ in draft.found], max(len(draft.hits) - len(draft.found), 0), 0))
        if self._network:
            numbers = count(1)
            return web_evidence.added_to(
                draft, context, self._network, question, web_evidence.SECONDS, lambda _: Id("web", next(numbers))
            )[0]
        return draft


def _reads_the_cited(draft: Draft, asked: Asked) -> bool:
    """Whether the reader found a value, or is unsure among several of which one is in what the last answer cited."""
    is_rivalled = draft.decision and draft.decision.doubt in ("changed", "several", "due")
    return bool(draft.value or (is_rivalled and {one.id for one in asked.cited} & {one.id for one in draft.sources}))


def _checked(context: Context, request: Request) -> str:
    """Before anything is stored or sent."""
    message = request.message
    if not isinstance(message, str) or not message.strip():
        raise UsageError('The question is empty. Ask one, such as "when is the boiler due for a service?"')
    if len(message) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A question may have {MAX_QUERY_CHARACTERS:,} characters at most. Shorten it.")
    bounds(request.filters, context.calendar())
    if request.web:
        context.require_owner("have the web searched")
    return plain(message)
