"""Builds the chat history for a model's prompt: the last turns verbatim, and a summary of the earlier ones."""

from dataclasses import dataclass, field

from stilltrue.answer.verify import citations
from stilltrue.documents import sanitize_text
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store.chats import ChatMessageRow

MAX_HISTORY_TOKENS = 1500
VERBATIM_MESSAGES = 4
_SUMMARY_TOKENS = 250
_MAX_SUMMARISED_TOKENS = 2500
# Tokens for a message's role and delimiters.
_MESSAGE_OVERHEAD_TOKENS = 16


@dataclass
class ChatHistory:
    messages: list[dict[str, str]] = field(default_factory=list)
    read: list[ChatMessageRow] = field(default_factory=list)
    summary: str | None = None
    """A newly written summary that must be stored."""
    summarised: list[ChatMessageRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def build_chat_history(lines: list[ChatMessageRow], budget: CallBudget) -> ChatHistory:
    """Build the history. Older turns stay verbatim while they fit, so that a summary is seldom paid for."""
    if sum(map(_size, map(_without_citations, lines))) < MAX_HISTORY_TOKENS:
        return ChatHistory([{line.role: _without_citations(line)} for line in lines], lines)
    older, last = lines[:-VERBATIM_MESSAGES], lines[-VERBATIM_MESSAGES:]
    history = ChatHistory(read=lines)
    summary = next((line.text for line in older if line.role == "summary"), "")
    if turns := [line for line in older if line.role != "summary"]:
        try:
            summary = history.summary = _summarise(summary, turns, budget)
            history.summarised = older
        except ModelError as error:
            history.notes.append(f"The older turns of this chat were left out, since no summary was made. {error}")
    room = MAX_HISTORY_TOKENS - 1 - (_size(summary) if summary else 0)
    history.messages = ([{"summary": summary}] if summary else []) + _fit_to_tokens(last, room)
    return history


def truncate_to_tokens(text: str, tokens: int) -> str:
    """Cut text to about this many tokens. Tokens are only a few characters long, so few passes are needed."""
    if estimate_tokens(text[: 20 * tokens]) <= tokens and len(text) <= 20 * tokens:
        return text
    text = text[: 8 * tokens]
    while (size := estimate_tokens(text)) >= tokens and text:
        text = text[: len(text) * (tokens - 1) // (size + 1)]
    return text + "…"


def _summarise(earlier: str, turns: list[ChatMessageRow], budget: CallBudget) -> str:
    data = {"Earlier summary": earlier, "Conversation": _fit_to_tokens(turns, _MAX_SUMMARISED_TOKENS)}
    prompt = prompts.build_prompt(prompts.load_instructions(__package__, "summary"), data, _SUMMARY_TOKENS)
    summary = " ".join(citations.strip(sanitize_text(budget.call("summary", prompt).message.text)).split())
    if not summary:
        raise ModelError("refused", "The model's reply was empty.")
    return truncate_to_tokens(summary, _SUMMARY_TOKENS)


def _fit_to_tokens(lines: list[ChatMessageRow], room: int) -> list[dict[str, str]]:
    """Fit messages into a token budget. Short ones stay whole, and long ones share what is left."""
    texts = {}
    shortest_first = sorted(lines, key=lambda line: _size(_without_citations(line)))
    for left, line in zip(range(len(lines), 0, -1), shortest_first, strict=True):
        texts[line.gid] = truncate_to_tokens(_without_citations(line), max(room // left - _MESSAGE_OVERHEAD_TOKENS, 1))
        room -= _size(texts[line.gid])
    return [{line.role: texts[line.gid]} for line in lines]


def _without_citations(line: ChatMessageRow) -> str:
    """Return the message's text without citations, since the new answer has not read their sources."""
    return citations.strip(line.text)


def _size(text: str) -> int:
    return estimate_tokens(text) + _MESSAGE_OVERHEAD_TOKENS
