"""Classifies a message with one fast model call, and keeps only the parts of the reply that code can check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.draft import AnswerDraft
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.verify.grounding import find_proper_names
from stilltrue.answer.verify.numbers import number_values
from stilltrue.facts.intents import load_intents
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.prompts import BOOLEAN_SCHEMA, STRING_SCHEMA, get_text_field
from stilltrue.results.answers import AnswerRoute
from stilltrue.text.periods.tokens import ORDINALS
from stilltrue.text.sentence_types import QUESTION_FILLER_TERMS
from stilltrue.text.terms import content_terms, stemmed_words

_LONGEST_QUESTION = 200
# A longer message is self-contained, and would take the model long to write out again.
_LONGEST_REWRITTEN = 400
_REFERENCE_TERMS = QUESTION_FILLER_TERMS.union(
    stemmed_words(" ".join([*ORDINALS, "one last next mean meant yes ok thanks"]))
)
_HAS_PARTS = re.compile(
    r"\b(?:and|or|than|both|compar\w+|versus|vs|differ\w*|each|same|then|after|before|between)\b", re.I
)
_PERSONAL_QUESTION = re.compile(
    r"\b(?:my|our|mine)\b|\b(?:did|was|were|have|had|am|are) (?:I|we)\b"
    r"|\b(?:where|when|who|what|which)(?: \w+)? do (?:I|we)\b"
    r"|\b(?:I|we) (?:\w+ed|read|saw|said|wrote|met|went|had|bought|was|were)\b|\babout me\b|\b(?:remember|remind)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class MessageClassification:
    """What kind of message the user sent, and so how it is to be answered."""

    question: str
    route: AnswerRoute = "search"
    intent: str | None = None
    is_complex: bool = False
    clarification: str = ""


def route_message(message: str, chat_history: ChatHistory, budget: CallBudget) -> MessageClassification:
    schema = prompts.object_schema(
        route=prompts.enum_schema(*get_args(AnswerRoute)),
        question=STRING_SCHEMA,
        intent=prompts.enum_schema(*load_intents()),
        complex=BOOLEAN_SCHEMA,
        clarify=STRING_SCHEMA,
    )
    system = prompts.load_instructions(__package__, "prompts/route").replace("{intents}", ", ".join(load_intents()))
    data = {"Conversation": chat_history.messages, "Message": message[: 2 * _LONGEST_REWRITTEN]}
    reply = budget.call("route", prompts.build_prompt(system, data, 300, schema))
    return validate_routing(prompts.parse_json_object(reply.message.text) or {}, message, chat_history)


def validate_routing(reply: Mapping[str, Any], message: str, chat_history: ChatHistory) -> MessageClassification:
    known = " ".join([message, *(text for entry in chat_history.messages for text in entry.values())])
    question, clarification = get_text_field(reply, "question"), get_text_field(reply, "clarify")
    wanted = content_terms(message) - _REFERENCE_TERMS
    is_kept = len(wanted - content_terms(question)) <= len(wanted) // 3
    is_short = max(len(message), len(question)) <= _LONGEST_REWRITTEN
    is_changed = content_terms(question) and stemmed_words(question) != stemmed_words(message)
    is_rewritten = chat_history.messages and is_changed
    if not (is_rewritten and is_short and is_kept and _has_no_new_names_or_numbers(question, known)):
        question = message
    route: Any = get_text_field(reply, "route").lower()
    route = route if route in get_args(AnswerRoute) else "search"
    has_just_asked = bool(chat_history.read) and chat_history.read[-1].turn.intent == "clarify"
    may_clarify = not has_just_asked and clarification != message and is_grounded_question(clarification, known)
    if route == "clarify" and not may_clarify:
        route = "search"
    intent, is_complex = get_text_field(reply, "intent").lower(), reply.get("complex") is True
    return MessageClassification(
        question, route, intent if intent in load_intents() else None, is_complex, clarification
    )


def final_route(routing: MessageClassification, draft: AnswerDraft) -> AnswerRoute:
    """Correct the model's route: personal questions need a search, and what memory answers needs no clarification."""
    findings = draft.findings
    if routing.route == "clarify":
        return "search" if draft.opening or findings.has_exact_answer else "clarify"
    is_personal = draft.names_an_author or _PERSONAL_QUESTION.search(routing.question)
    if draft.opening or (is_personal and classify_question(routing.question) != "advice"):
        return "search"
    is_small_talk = len(content_terms(routing.question)) <= 2 and "?" not in routing.question
    is_known = draft.has_answer and not is_small_talk
    return "mixed" if routing.route == "chat" and (is_known or findings.reminders) else routing.route


def can_skip_generation(question: str, draft: AnswerDraft) -> bool:
    """Return whether memory gave the value asked for or is known to lack it. A small model could only spoil that."""
    if draft.value:
        return True
    if _HAS_PARTS.search(question):
        return False
    is_of_memory = draft.has_answer or draft.related or draft.names_an_author or _PERSONAL_QUESTION.search(question)
    return bool(draft.decision and is_of_memory) and classify_question(question) not in ("passage", "advice", "count")


def needs_a_plan(routing: MessageClassification, draft: AnswerDraft) -> bool:
    """Return whether to plan. A small model calls half of all questions complex, so short ones are overruled."""
    question = routing.question.replace(draft.range.phrase, "") if draft.range else routing.question
    has_parts = _HAS_PARTS.search(question) or len(content_terms(question)) > 3 or not question.isascii()
    return routing.is_complex and bool(has_parts)


def is_grounded_question(text: str, known: str) -> bool:
    """Return whether the text is one short question that adds no name, number, address or citation to `known`."""
    is_one = re.fullmatch(r"[^\[\]<>?!]+[?？]", text) and not re.search(r"[a-z]{3}\. |://|www\.|_\d", text)
    owned = {term for word in re.findall(r"(?i)\byour (\w+)", text) for term in stemmed_words(word)}
    is_grounded = owned <= set(stemmed_words(known)) and _has_no_new_names_or_numbers(text, known)
    return bool(is_one) and len(text) <= _LONGEST_QUESTION and is_grounded


def _has_no_new_names_or_numbers(text: str, known: str) -> bool:
    present = set(stemmed_words(known))
    has_known_names = all(present.issuperset(stemmed_words(name)) for name in find_proper_names(text))
    return has_known_names and number_values(text) <= number_values(known)
