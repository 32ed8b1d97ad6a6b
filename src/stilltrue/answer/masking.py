"""Masks the secrets in what an assistant is given, and in the chat that a hosted model is shown."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from stilltrue.answer.chat import history
from stilltrue.answer.draft import AnswerDraft, AnswerText, blocks_of
from stilltrue.context import Context
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.models.budget import CallBudget
from stilltrue.results.answers import Answer, AnswerBlock, ChatMessage
from stilltrue.settings import Settings, may_see_secrets
from stilltrue.store.chats import ChatMessageRow
from stilltrue.store.database import Database
from stilltrue.store.secret_context import load_secret_context
from stilltrue.text.secrets.label_words import mentions_a_secret
from stilltrue.text.secrets.masker import SecretMasker


def mask_results(memory: object, assistant: str, database: Database, settings: Settings) -> None:
    """Wrap every public method of an assistant's `Memory`, so that a new method cannot be overlooked."""

    def masking(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(*arguments: Any, **options: Any) -> Any:
            result = method(*arguments, **options)
            if result is None or may_see_secrets(settings, "assistants", assistant):
                return result
            masker = SecretMasker()
            masker.collect_from_result(result, partial(load_secret_context, database))
            return _with_aligned_blocks(masker.mask_result(result))

        return call

    for name, _ in inspect.getmembers(type(memory), inspect.isfunction):
        if not name.startswith("_"):
            setattr(memory, name, masking(getattr(memory, name)))


def build_masker(context: Context, question: str, draft: AnswerDraft) -> SecretMasker:
    """Return a masker that knows the secrets in an answer's sources."""
    masker, chunk_context = SecretMasker(), partial(load_secret_context, context.database)
    masker.collect_from_result([draft.sources, draft.earlier, draft.facts], chunk_context, draft.value)
    masker.collect_from_answer(question, draft.value, [source.text for source in (*draft.sources, *draft.earlier)])
    return masker


def mask_draft(context: Context, question: str, draft: AnswerDraft) -> AnswerDraft:
    """Mask an answer before it is streamed or stored in an assistant's chat."""
    masker = build_masker(context, question, draft)
    names = ("value", "sources", "earlier", "related", "follow_ups")
    blocks = _align_blocks(masker.mask_result(blocks_of(draft.text)), masker.mask(draft.text))
    masked = {name: masker.mask_result(getattr(draft, name)) for name in names}
    return replace(draft, text=AnswerText.from_blocks(blocks), **masked)


def _with_aligned_blocks(result: Any) -> Any:
    if isinstance(result, list):
        return list(map(_with_aligned_blocks, result))
    if isinstance(result, Answer | ChatMessage):
        return replace(result, blocks=_align_blocks(result.blocks, result.text))
    return result


def _align_blocks(blocks: list[AnswerBlock], masked_text: str) -> list[AnswerBlock]:
    """Cut the blocks afresh from the masked text, so that they show nothing that it hides.

    A secret may be recognisable only from the paragraph before it. Masking keeps every line break.
    """
    lines, aligned = masked_text.split("\n"), []
    for block in blocks:
        length = block.text.count("\n") + 1
        text, lines = "\n".join(lines[:length]), lines[length + 1 :]
        if (block.quote or "") not in text:
            block = AnswerBlock("prose", text)
        aligned.append(replace(block, text=text, standing=block.standing if (block.standing or "") in text else None))
    return aligned


def is_about_a_secret(context: Context, question: str, draft: AnswerDraft) -> bool:
    """Return whether the answer is a secret, which a model that sees only masked text could not give."""
    if not (draft.has_answer and (draft.value or mentions_a_secret(question))):
        return False
    return build_masker(context, question, draft).mask(shown := draft.value or draft.text) != shown


def mask_messages(context: Context, lines: list[ChatMessageRow], budget: CallBudget) -> list[ChatMessageRow]:
    """Mask a chat for a model. An answer may be a bare password, recognisable only by its question or sources."""
    if (masker := budget.masker) is None or not lines:
        return lines
    with fact_read_transaction(context) as fact_reader:
        messages = [history.to_chat_message(fact_reader, line, context.settings.get("user.name")) for line in lines]
        source_ids = [source.id for message in messages for source in message.sources]
        cited = fact_reader.facts_by_ids(name for name in source_ids if name.kind == "fact")
    chunk_context = partial(load_secret_context, context.database)
    masker.collect_from_result(cited, chunk_context)
    for question, message in zip(["", *(line.text for line in lines)], messages, strict=False):
        value, has_more, _ = message.text.partition("\n\n")
        masker.collect_from_text(message.text)
        masker.collect_from_result(message.sources, chunk_context, value)
        if message.sources:
            masker.collect_from_answer(question, value if has_more else None, [message.text])
    return [line._replace(text=masker.mask(line.text), blocks=()) for line in lines]
