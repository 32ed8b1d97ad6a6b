"""Chats and answers: an answer's progress, its text as it comes, its sources, and with `--explain` how it was made."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from stilltrue.cli.rendering import facts, passages, progress
from stilltrue.cli.rendering.terminal import console, grid, latest, one_line, say, when, width
from stilltrue.documents import plain
from stilltrue.ids import cited_ids, find_id
from stilltrue.results.answers import (
    Answer,
    Began,
    Called,
    Chat,
    ChatMessage,
    Downloading,
    Event,
    Planned,
    Ranked,
    Routed,
    Usage,
    UsedTool,
    Withheld,
    Wrote,
)
from stilltrue.results.progress import OnProgress, Progress
from stilltrue.results.search import Source
from stilltrue.text.formatting import counted

_CITATION = re.compile(r"\[\[(\w+)\]\]")
_MOST_IDS = 8
_STYLES = {"sure": "bold green", "unsure": "bold yellow", "unknown": "bold"}


class Live:
    """Shows one answer while it is made."""

    def __init__(self, status: Status | None, is_shown: bool) -> None:
        self._status, self._is_shown = status, is_shown
        self._column: int | None = None
        self._bars = ExitStack()
        self._download: OnProgress | None = None

    def __call__(self, event: Event) -> None:
        if isinstance(event, Downloading):
            if self._download is None:
                self._stop()
                self._download = self._bars.enter_context(progress.bar())
            self._download(Progress("fetching the reader" if event.total else "converting", event.done, event.total))
        elif isinstance(event, Wrote):
            self._stop()
            if self._is_shown and not event.is_quotation:
                self._write(event.text)
        elif self._status and (doing := _doing(event)):
            self._status.update(Text(doing[:70], "dim"))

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
        """Wrapped as it comes, since the end of a line is not known when its start is printed."""
        column, wrapped = self._column or 0, ""
        for gap, word in re.findall(r"(\s*)(\S+)", text):
            if "\n" not in gap and column and column + len(gap + word) > width():
                gap = "\n"
            column = len((gap + word).rpartition("\n")[2]) + (0 if "\n" in gap else column)
            wrapped += gap + word
        self._column = column
        console().print(_with_citations(wrapped), end="", soft_wrap=True)


@contextmanager
def live(*, is_shown: bool) -> Iterator[Live]:
    errors = Console(stderr=True)
    status = errors.status(Text("Thinking", "dim")) if errors.is_terminal else None
    watcher = Live(status, is_shown)
    try:
        if status:
            status.start()
        yield watcher
    finally:
        watcher.end()


def answer(question: str, result: Answer, *, explain: bool = False) -> None:
    """A model's text has been shown already."""
    passages.period(result.range)
    if result.model:
        for source in result.sources:
            passages.source(question, source)
    else:
        quotation(question, _after_its_verdict(result), result.sources)
    if result.related:
        say(Text("On the subject, but not the answer:", "dim"))
        for source in result.related:
            passages.related(source)
    if not result.text.startswith("Noted.") and result.learnt:
        facts.verdicts(result.learnt)
    for follow_up in result.follow_ups if result.model else ():
        say(Text(f"Next: {follow_up}", "dim"))
    if explain:
        for event in result.trace:
            say(Text(_explained(event)), Text(f"{event.at:6.2f} s  ", "dim"))
        if not result.usage.calls:
            say(Text(f"No model was called. This is {result.chat}.", "dim"))
    if result.usage.calls:
        learnt = {"learnt": f"{counted(len(result.learnt), 'statement')} learnt", "nothing": "nothing new learnt"}
        parts = [result.model, spent(result.usage), learnt.get(result.extraction, f"learning {result.extraction}")]
        say(Text(" · ".join(filter(None, [*parts, result.chat if find_id(result.chat) else None])), "dim"))


def _after_its_verdict(result: Answer) -> str:
    """Print the value, or the doubt, in the colour of its certainty. Returns the rest of the text."""
    head, _, rest = result.text.partition("\n\n")
    if result.learnt or _CITATION.search(head) or (result.certainty == "sure" and not result.value):
        return result.text
    say(Text(head, _STYLES[result.certainty]))
    if rest or result.related:
        say()
    return rest


def quotation(question: str, text: str, sources: list[Source]) -> None:
    """Each paragraph that is one quotation stands for its source."""
    unshown = {source.id: source for source in sources}
    for paragraph in filter(None, text.split("\n\n")):
        cited = re.search(r"\[\[(\w+)\]\]$", paragraph)
        if not (cited and "”" in paragraph) or len(_CITATION.findall(paragraph)) > 1 or "\n- Now: " in paragraph:
            prose(paragraph)
            if sources:
                say()
        elif cited[1] in unshown:
            passages.source(question, unshown.pop(cited_ids(cited[0])[0]))


def chats(found: list[Chat], limit: int) -> None:
    if not found:
        return say("There are no chats yet. `stilltrue chat` starts one.")
    grid(
        [
            (
                Text(one.id, "cyan"),
                Text(when(one.updated)),
                Text(counted(one.messages, "message"), "dim"),
                Text(one.title),
            )
            for one in found
        ]
    )
    return latest(found, limit)


def messages(said: list[ChatMessage]) -> None:
    for message in said:
        if message.role == "user":
            say(Text(message.text, "bold"), "> ")
        else:
            prose(message.text)
            for source in message.sources:
                if source.outdated:
                    say(Text(f"{source.id}: {source.standing or 'Its file has changed since'}.", "red"))
        say()


def prose(text: str) -> None:
    say(_with_citations(text))


def spent(usage: Usage) -> str:
    return f"{counted(usage.calls, 'call')}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"


def _with_citations(text: str) -> Text:
    marked = Text(text)
    marked.highlight_regex(_CITATION, "cyan")
    return marked


def _doing(event: Event) -> str | None:
    match event:
        case Routed():
            return "Planning" if event.is_complex else "Searching"
        case Began():
            return f"Looking for: {one_line(event.goal)}"
        case UsedTool():
            return f"Used {event.tool}"
        case Ranked():
            return f"Writing from {counted(len(event.read), 'source')}" if event.read else "Writing"
    return None


def _explained(event: Event) -> str:
    match event:
        case Routed():
            about = ", ".join(filter(None, [event.route, event.intent, "complex" * event.is_complex]))
            return f"route ({about}): {event.question[:300]}"
        case Planned():
            steps = [
                f"{s.id}: {s.goal} ({', '.join([s.skill, *(f'after {n}' for n in s.after)])})" for s in event.steps
            ]
            return "\n  ".join([f"plan: {' → '.join(' + '.join(level) for level in event.levels)}", *steps])
        case Began():
            return f"step {event.step}: {event.goal[:300]}"
        case UsedTool():
            outcome = event.error or _ids(event.found)
            return f"step {event.step} used {event.tool} {event.arguments} in {event.seconds:.2f} s: {outcome}"
        case Called():
            tokens = f"{event.input_tokens:,} tokens in, {event.output_tokens:,} out"
            return plain(f"{event.purpose} call to {event.model} in {event.seconds:.2f} s: {event.error or tokens}")
        case Ranked():
            size = f" of about {event.tokens:,} tokens" if event.tokens else ""
            return f"evidence{size}, leaving out {event.left_out}: {_ids(event.read)}"
        case Withheld():
            return f"withheld a sentence. {event.reason}"
    return event.type


def _ids(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_IDS} more" if len(names) > _MOST_IDS else ""
    return ", ".join(names[:_MOST_IDS]) + more or "nothing"
