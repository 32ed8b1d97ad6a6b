"""A question, with all that the chat and the caller add to it."""

from collections.abc import Callable
from dataclasses import dataclass

from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.ids import Id
from stilltrue.results.answers import EventCallback
from stilltrue.results.search import CitedSource, TimeRange
from stilltrue.search.filters import SearchFilters


@dataclass(frozen=True)
class ContextualQuestion:
    text: str
    filters: SearchFilters
    intent: str | None = None
    """As a model named it."""
    within: TimeRange | None = None
    """A strict period that was counted from an event."""
    without: frozenset[Id] = frozenset()
    """The chunks of that event."""
    cited: tuple[CitedSource, ...] = ()
    """What the last answer in this chat cited. The first is what "that" is."""
    after: str | None = None
    """The earlier question, if this one cannot be understood without it."""
    on_event: EventCallback | None = None
    second_opinion: Callable[[str, AnswerDecision], AnswerDecision] | None = None
    """A language model's, on which candidate answers."""

    @property
    def full_text(self) -> str:
        return f"{self.after} {self.text}" if self.after else self.text
