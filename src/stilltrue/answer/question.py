"""A question, with all that the chat and the caller add to it."""

from collections.abc import Callable
from dataclasses import dataclass

from stilltrue.answer.extractive.decide import Decision
from stilltrue.ids import Id
from stilltrue.results.answers import OnEvent
from stilltrue.results.search import Period, Source
from stilltrue.search.filters import Filters


@dataclass(frozen=True)
class Asked:
    text: str
    filters: Filters
    intent: str | None = None
    """As a model named it."""
    within: Period | None = None
    """A strict period that was counted from an event."""
    without: frozenset[Id] = frozenset()
    """The chunks of that event."""
    cited: tuple[Source, ...] = ()
    """What the last answer in this chat cited. The first is what "that" is."""
    after: str | None = None
    """The earlier question, if this one cannot be understood without it."""
    on_event: OnEvent | None = None
    second_opinion: Callable[[str, Decision], Decision] | None = None
    """A language model's, on which candidate answers."""

    @property
    def in_full(self) -> str:
        return f"{self.after} {self.text}" if self.after else self.text
