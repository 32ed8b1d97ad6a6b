"""Masks the secrets in what an assistant is given, and in the chat that a hosted model is shown."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from stilltrue.answer.chat import history
from stilltrue.answer.draft import Draft
from stilltrue.context import Context
from stilltrue.facts.transactions import read_facts
from stilltrue.models.budget import Budget
from stilltrue.settings import Settings, may_see_secrets
from stilltrue.store.chats import Line
from stilltrue.store.database import Database
from stilltrue.store.secret_context import surroundings
from stilltrue.text.secrets.masker import Masker
from stilltrue.text.secrets.names import mentions_a_secret


def mask_results(memory: object, assistant: str, database: Database, settings: Settings) -> None:
    """Wraps every public method of an assistant's `Memory`, so that a new method cannot be overlooked."""

    def masking(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(*arguments: Any, **options: Any) -> Any:
            result = method(*arguments, **options)
            if result is None or may_see_secrets(settings, "assistants", assistant):
                return result
            masker = Masker()
            masker.learn_from(result, partial(surroundings, database))
            return masker.mask_result(result)

        return call

    for name, _ in inspect.getmembers(type(memory), inspect.isfunction):
        if not name.startswith("_"):
            setattr(memory, name, masking(getattr(memory, name)))


def masker_of(context: Context, question: str, draft: Draft) -> Masker:
    """One that knows the secrets behind an answer."""
    masker = Masker()
    masker.learn_from([draft.sources, draft.earlier, draft.facts], partial(surroundings, context.database), draft.value)
    masker.learn_answer(question, draft.value, [source.text for source in (*draft.sources, *draft.earlier)])
    return masker


def masked_draft(context: Context, question: str, draft: Draft) -> Draft:
    """Before it is streamed or stored in the assistant's chat."""
    masker = masker_of(context, question, draft)
    shown = {name: getattr(draft, name) for name in ("text", "value", "sources", "earlier", "related", "follow_ups")}
    return replace(draft, **{name: masker.mask_result(value) for name, value in shown.items()})


def is_about_a_secret(context: Context, question: str, draft: Draft) -> bool:
    """Whether a model that sees none could not give this answer."""
    if not (draft.has_answer and (draft.value or mentions_a_secret(question))):
        return False
    return masker_of(context, question, draft).mask(shown := draft.value or draft.text) != shown


def masked_lines(context: Context, lines: list[Line], budget: Budget) -> list[Line]:
    """An earlier answer may open with a bare password, which only its question or its sources give away."""
    if (masker := budget.masker) is None or not lines:
        return lines
    with read_facts(context) as fact_reader:
        said = [history.message(fact_reader, line, context.settings.get("user.name")) for line in lines]
        cited = fact_reader.named(source.id for one in said for source in one.sources if source.id.kind == "fact")
    around = partial(surroundings, context.database)
    masker.learn_from(cited, around)
    for question, message in zip(["", *(line.text for line in lines)], said, strict=False):
        value, has_more, _ = message.text.partition("\n\n")
        masker.learn(message.text)
        masker.learn_from(message.sources, around, value)
        if message.sources:
            masker.learn_answer(question, value if has_more else None, [message.text])
    return [line._replace(text=masker.mask(line.text)) for line in lines]
