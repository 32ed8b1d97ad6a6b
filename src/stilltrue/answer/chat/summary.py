"""What a model is told of the chat so far: the last turns word for word, and a summary of those before."""

from dataclasses import dataclass, field

from stilltrue.answer.verify import citations
from stilltrue.documents import plain
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ModelError
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.store.chats import Line

MOST_TOKENS = 1500
VERBATIM = 4
_SUMMARY_TOKENS = 250
_MOST_SUMMARISED = 2500
# For the role, and the marks around it.
_EACH = 16


@dataclass
class ChatHistory:
    said: list[dict[str, str]] = field(default_factory=list)
    read: list[Line] = field(default_factory=list)
    summary: str | None = None
    """A new one, which is to be stored."""
    summarised: list[Line] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def build(lines: list[Line], budget: Budget) -> ChatHistory:
    """Older turns stay as they are while there is room, so that a summary is paid for only now and then."""
    if sum(map(_size, map(_bare, lines))) < MOST_TOKENS:
        return ChatHistory([{line.role: _bare(line)} for line in lines], lines)
    older, last = lines[:-VERBATIM], lines[-VERBATIM:]
    context = ChatHistory(read=lines)
    summary = next((line.text for line in older if line.role == "summary"), "")
    if turns := [line for line in older if line.role != "summary"]:
        try:
            summary = context.summary = _summarise(summary, turns, budget)
            context.summarised = older
        except ModelError as error:
            context.notes.append(f"The older turns of this chat were left out, since no summary was made. {error}")
    room = MOST_TOKENS - 1 - (_size(summary) if summary else 0)
    context.said = ([{"summary": summary}] if summary else []) + _fitted(last, room)
    return context


def cut(text: str, tokens: int) -> str:
    """No token is longer than a few characters, so this ends in a few passes."""
    if estimate_tokens(text[: 20 * tokens]) <= tokens and len(text) <= 20 * tokens:
        return text
    text = text[: 8 * tokens]
    while (size := estimate_tokens(text)) >= tokens and text:
        text = text[: len(text) * (tokens - 1) // (size + 1)]
    return text + "…"


def _summarise(earlier: str, turns: list[Line], budget: Budget) -> str:
    data = {"Earlier summary": earlier, "Conversation": _fitted(turns, _MOST_SUMMARISED)}
    prompt = prompts.prompt(prompts.instructions(__package__, "summary"), data, _SUMMARY_TOKENS)
    summary = " ".join(citations.without(plain(budget.call("summary", prompt).message.text)).split())
    if not summary:
        raise ModelError("refused", "The model's reply was empty.")
    return cut(summary, _SUMMARY_TOKENS)


def _fitted(lines: list[Line], room: int) -> list[dict[str, str]]:
    """The short stay whole, and the long share what is left."""
    texts = {}
    for left, line in zip(range(len(lines), 0, -1), sorted(lines, key=lambda line: _size(_bare(line))), strict=True):
        texts[line.gid] = cut(_bare(line), max(room // left - _EACH, 1))
        room -= _size(texts[line.gid])
    return [{line.role: texts[line.gid]} for line in lines]


def _bare(line: Line) -> str:
    """With no citations, since this answer has not read what they point at."""
    return citations.without(line.text)


def _size(text: str) -> int:
    return estimate_tokens(text) + _EACH
