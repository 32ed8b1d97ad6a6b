"""One fast call says what a message is. Code keeps only as much of that as it can check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.draft import Draft
from stilltrue.answer.extractive.question_kinds import kind_of_question
from stilltrue.answer.verify.grounding import names_in
from stilltrue.answer.verify.numbers import numbers_in
from stilltrue.facts.intents import intents
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.prompts import TEXT, YES_OR_NO, line_in
from stilltrue.results.answers import Route
from stilltrue.text.periods.tokens import ORDINALS
from stilltrue.text.sentence_types import FRAMING
from stilltrue.text.terms import telling, terms

_LONGEST_QUESTION = 200
# A longer message stands by itself, and would take long to write out again.
_LONGEST_REWRITTEN = 400
_POINTING = FRAMING.union(terms(" ".join([*ORDINALS, "one last next mean meant yes ok thanks"])))
_HAS_PARTS = re.compile(
    r"\b(?:and|or|than|both|compar\w+|versus|vs|differ\w*|each|same|then|after|before|between)\b", re.I
)
_OF_THEIR_LIFE = re.compile(
    r"\b(?:my|our|mine)\b|\b(?:did|was|were|have|had|am|are) (?:I|we)\b"
    r"|\b(?:where|when|who|what|which)(?: \w+)? do (?:I|we)\b"
    r"|\b(?:I|we) (?:\w+ed|read|saw|said|wrote|met|went|had|bought|was|were)\b|\babout me\b|\b(?:remember|remind)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Routing:
    question: str
    route: Route = "search"
    intent: str | None = None
    is_complex: bool = False
    clarification: str = ""


def route(message: str, chat_history: ChatHistory, budget: Budget) -> Routing:
    schema = prompts.shape(
        route=prompts.one_of(*get_args(Route)),
        question=TEXT,
        intent=prompts.one_of(*intents()),
        complex=YES_OR_NO,
        clarify=TEXT,
    )
    system = prompts.instructions(__package__, "prompts/route").replace("{intents}", ", ".join(intents()))
    data = {"Conversation": chat_history.said, "Message": message[: 2 * _LONGEST_REWRITTEN]}
    reply = budget.call("route", prompts.prompt(system, data, 300, schema))
    return checked(prompts.object_in(reply.message.text) or {}, message, chat_history)


def checked(given: Mapping[str, Any], message: str, chat_history: ChatHistory) -> Routing:
    known = " ".join([message, *(text for said in chat_history.said for text in said.values())])
    question, asked = line_in(given, "question"), line_in(given, "clarify")
    wanted = telling(message) - _POINTING
    is_kept = len(wanted - telling(question)) <= len(wanted) // 3
    is_rewritten = chat_history.said and telling(question) and max(len(message), len(question)) <= _LONGEST_REWRITTEN
    is_rewritten = is_rewritten and terms(question) != terms(message)
    question = question if is_rewritten and is_kept and _adds_nothing(question, known) else message
    route: Any = next((name for name in get_args(Route) if name == line_in(given, "route").lower()), "search")
    has_just_asked = bool(chat_history.read) and chat_history.read[-1].turn.intent == "clarify"
    if route == "clarify" and (has_just_asked or not is_fair_question(asked, known) or asked == message):
        route = "search"
    intent = line_in(given, "intent").lower()
    return Routing(question, route, intent if intent in intents() else None, given.get("complex") is True, asked)


def settled(routing: Routing, draft: Draft) -> Route:
    """General knowledge cannot answer a question about the user's life, and what memory plainly answers is clear."""
    findings = draft.findings
    if routing.route == "clarify":
        return "search" if draft.opening or findings.settles else "clarify"
    is_personal = draft.names_an_author or _OF_THEIR_LIFE.search(routing.question)
    if draft.opening or (is_personal and kind_of_question(routing.question) != "advice"):
        return "search"
    is_small_talk = len(telling(routing.question)) <= 2 and "?" not in routing.question
    is_known = draft.has_answer and not is_small_talk
    return "mixed" if routing.route == "chat" and (is_known or findings.reminders) else routing.route


def needs_no_writing(question: str, draft: Draft) -> bool:
    """The question wants a value, and memory has given it or is known to lack it. A small model can only spoil that."""
    if draft.value:
        return True
    if _HAS_PARTS.search(question):
        return False
    is_of_memory = draft.has_answer or draft.related or draft.names_an_author or _OF_THEIR_LIFE.search(question)
    return bool(draft.decision and is_of_memory) and kind_of_question(question) not in ("passage", "advice", "count")


def needs_a_plan(routing: Routing, draft: Draft) -> bool:
    """A small model calls half of all questions complex. One that is short and has no parts is not."""
    question = routing.question.replace(draft.range.phrase, "") if draft.range else routing.question
    has_parts = _HAS_PARTS.search(question) or len(telling(question)) > 3 or not question.isascii()
    return routing.is_complex and bool(has_parts)


def is_fair_question(text: str, known: str) -> bool:
    """One short question, which brings in no name, number, address or citation of its own."""
    is_one = re.fullmatch(r"[^\[\]<>?!]+[?？]", text) and not re.search(r"[a-z]{3}\. |://|www\.|_\d", text)
    owned = {term for word in re.findall(r"(?i)\byour (\w+)", text) for term in terms(word)}
    return bool(is_one) and owned <= set(terms(known)) and len(text) <= _LONGEST_QUESTION and _adds_nothing(text, known)


def _adds_nothing(text: str, known: str) -> bool:
    present = set(terms(known))
    return numbers_in(text) <= numbers_in(known) and all(present.issuperset(terms(name)) for name in names_in(text))
