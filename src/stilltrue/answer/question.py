"""A question together with its filters and its context from the chat."""

from collections.abc import Callable
from dataclasses import dataclass

from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.ids import Id
from stilltrue.results.answers import DownloadProgressEvent, EventCallback
from stilltrue.results.progress import Progress
from stilltrue.results.search import CitedSource, TimeRange
from stilltrue.search.filters import SearchFilters


@dataclass(frozen=True)
class ContextualQuestion:
    text: str
    filters: SearchFilters
    intent: str | None = None
    """The intent that the routing model chose."""
    event_period: TimeRange | None = None
    """A period counted from an event. Only passages inside it may answer."""
    excluded_chunks: frozenset[Id] = frozenset()
    """Chunks to exclude, such as those that describe that event."""
    cited: tuple[CitedSource, ...] = ()
    """The sources of the chat's last answer. The word "that" refers to the first."""
    previous: str | None = None
    """The previous question, if this one cannot be understood without it."""
    on_event: EventCallback | None = None
    second_opinion: Callable[[str, AnswerDecision], AnswerDecision] | None = None
    """Asks a language model which candidate answers, and returns the revised decision."""

    @property
    def full_text(self) -> str:
        return f"{self.previous} {self.text}" if self.previous else self.text

    def report_download(self, step: Progress) -> None:
        if self.on_event:
            self.on_event(DownloadProgressEvent(step.done, step.total))
