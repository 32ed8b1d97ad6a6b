"""Prints chats and answers: progress, streamed text, sources and the `--explain` trace."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from stilltrue.cli.rendering import passages, progress
from stilltrue.cli.rendering.terminal import (
    console,
    format_datetime,
    line_width,
    one_line,
    print_limit_hint,
    print_table,
    print_wrapped,
)
from stilltrue.documents import sanitize_text
from stilltrue.ids import find_id
from stilltrue.results.answers import (
    Answer,
    AnswerTextEvent,
    Chat,
    ChatMessage,
    DownloadProgressEvent,
    EvidenceRankedEvent,
    ModelCallEvent,
    PlanEvent,
    RouteEvent,
    SentenceWithheldEvent,
    StepStartedEvent,
    TokenUsage,
    ToolCallEvent,
    TraceEvent,
)
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.text.formatting import format_count

_CITATION = re.compile(r"\[\[(\w+)\]\]")
_MAX_IDS = 8
_STYLES = {"sure": "bold green", "unsure": "bold yellow", "unknown": "bold"}


class LiveAnswerDisplay:
    """Shows an answer's progress and streams its text to the terminal."""

    def __init__(self, status: Status | None, is_shown: bool) -> None:
        self._status, self._is_shown = status, is_shown
        self._column: int | None = None
        self._bars = ExitStack()
        self._download: ProgressCallback | None = None

    def __call__(self, event: TraceEvent) -> None:
        if isinstance(event, DownloadProgressEvent):
            if self._download is None:
                self._stop()
                self._download = self._bars.enter_context(progress.progress_bar())
            self._download(Progress("fetching the reader" if event.total else "converting", event.done, event.total))
        elif isinstance(event, AnswerTextEvent):
            self._stop()
            if self._is_shown and not event.is_quotation:
                self._write(event.text)
        elif self._status and (activity := _status_text(event)):
            self._status.update(Text(activity[:70], "dim"))

    def end(self) -> None:
        self._stop()
        if self._column is not None:
            console().print("\n")
            self._column = None

    def _stop(self) -> None:
        self._bars.close()
        if self._status:
            self._status.stop()
            self._status = None

    def _write(self, text: str) -> None:
        """Print streamed text, wrapping it here because a line's start is printed before its end is known."""
        column, wrapped = self._column or 0, ""
        for gap, word in re.findall(r"(\s*)(\S+)", text):
            if "\n" not in gap and column and column + len(gap + word) > line_width():
                gap = "\n"
            column = len((gap + word).rpartition("\n")[2]) + (0 if "\n" in gap else column)
            wrapped += gap + word
        self._column = column
        console().print(_highlight_citations(wrapped), end="", soft_wrap=True)


@contextmanager
def live_answer_display(*, is_shown: bool) -> Iterator[LiveAnswerDisplay]:
    errors = Console(stderr=True)
    status = errors.status(Text("Thinking", "dim")) if errors.is_terminal else None
    display = LiveAnswerDisplay(status, is_shown)
    try:
        if status:
            status.start()
        yield display
    finally:
        display.end()


def print_answer(question: str, result: Answer, *, explain: bool = False) -> None:
    """Print an answer with its sources. Text that a model wrote has been streamed already, and is left out."""
    passages.print_time_range(result.range)
    if result.model:
        for source in result.sources:
            passages.print_source(question, source)
    else:
        _print_blocks(question, result)
    if result.related:
        print_wrapped(Text("On the subject, but not the answer:", "dim"))
        for source in result.related:
            passages.print_related_passage(source)
    if result.model:
        for follow_up in result.follow_ups:
            print_wrapped(Text(f"Next: {follow_up}", "dim"))
    if explain:
        _print_trace(result)
    if result.usage.calls:
        _print_usage(result)


def _print_blocks(question: str, result: Answer) -> None:
    """Print the headline in the colour of its certainty, and each quoted source once, in place of its quotations."""
    blocks = [block for block in result.blocks if block.text]
    if blocks and blocks[0].kind == "headline":
        print_wrapped(Text(blocks.pop(0).text, _STYLES[result.certainty]))
        if blocks or result.related:
            print_wrapped()
    unshown = {source.id: source for source in result.sources}
    for block in blocks:
        if block.kind != "quotation":
            print_with_citations(block.text)
            if result.sources:
                print_wrapped()
        elif block.source in unshown:
            passages.print_source(question, unshown.pop(block.source))


def _print_trace(result: Answer) -> None:
    for event in result.trace:
        print_wrapped(Text(_describe_event(event)), Text(f"{event.at:6.2f} s  ", "dim"))
    if not result.usage.calls:
        print_wrapped(Text(f"No model was called. This is {result.chat}.", "dim"))


def _print_usage(result: Answer) -> None:
    outcomes = {"learnt": f"{format_count(len(result.learnt), 'statement')} learnt", "nothing": "nothing new learnt"}
    learning = outcomes.get(result.extraction, f"learning {result.extraction}")
    parts = [result.model, format_token_usage(result.usage), learning, result.chat if find_id(result.chat) else None]
    print_wrapped(Text(" · ".join(filter(None, parts)), "dim"))


def print_chats(chats: list[Chat], limit: int) -> None:
    if not chats:
        return print_wrapped("There are no chats yet. `stilltrue chat` starts one.")
    print_table([_chat_row(chat) for chat in chats])
    return print_limit_hint(chats, limit)


def _chat_row(chat: Chat) -> tuple[Text, ...]:
    size = format_count(chat.messages, "message")
    return Text(chat.id, "cyan"), Text(format_datetime(chat.updated)), Text(size, "dim"), Text(chat.title)


def print_messages(messages: list[ChatMessage]) -> None:
    for message in messages:
        if message.role == "user":
            print_wrapped(Text(message.text, "bold"), "> ")
        else:
            print_with_citations(message.text)
            for source in message.sources:
                if source.outdated:
                    print_wrapped(Text(f"{source.id}: {source.standing or 'Its file has changed since'}.", "red"))
        print_wrapped()


def print_with_citations(text: str) -> None:
    print_wrapped(_highlight_citations(text))


def format_token_usage(usage: TokenUsage) -> str:
    return f"{format_count(usage.calls, 'call')}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"


def _highlight_citations(text: str) -> Text:
    highlighted = Text(text)
    highlighted.highlight_regex(_CITATION, "cyan")
    return highlighted


def _status_text(event: TraceEvent) -> str | None:
    match event:
        case RouteEvent():
            return "Planning" if event.is_complex else "Searching"
        case StepStartedEvent():
            return f"Looking for: {one_line(event.goal)}"
        case ToolCallEvent():
            return f"Used {event.tool}"
        case EvidenceRankedEvent():
            return f"Writing from {format_count(len(event.read), 'source')}" if event.read else "Writing"
    return None


def _describe_event(event: TraceEvent) -> str:
    match event:
        case RouteEvent():
            about = ", ".join(filter(None, [event.route, event.intent, "complex" if event.is_complex else None]))
            return f"route ({about}): {event.question[:300]}"
        case PlanEvent():
            steps = [
                f"{s.id}: {s.goal} ({', '.join([s.skill, *(f'after {n}' for n in s.after)])})" for s in event.steps
            ]
            return "\n  ".join([f"plan: {' → '.join(' + '.join(level) for level in event.levels)}", *steps])
        case StepStartedEvent():
            return f"step {event.step}: {event.goal[:300]}"
        case ToolCallEvent():
            outcome = event.error or _format_ids(event.found)
            return f"step {event.step} used {event.tool} {event.arguments} in {event.seconds:.2f} s: {outcome}"
        case ModelCallEvent():
            outcome = event.error or f"{event.input_tokens:,} tokens in, {event.output_tokens:,} out"
            return sanitize_text(f"{event.purpose} call to {event.model} in {event.seconds:.2f} s: {outcome}")
        case EvidenceRankedEvent():
            size = f" of about {event.tokens:,} tokens" if event.tokens else ""
            return f"evidence{size}, leaving out {event.left_out}: {_format_ids(event.read)}"
        case SentenceWithheldEvent():
            return f"withheld a sentence. {event.reason}"
    return event.type


def _format_ids(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_IDS} more" if len(names) > _MAX_IDS else ""
    return ", ".join(names[:_MAX_IDS]) + more or "nothing"
