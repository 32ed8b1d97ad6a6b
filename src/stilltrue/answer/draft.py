"""An answer before it is stored."""

from dataclasses import dataclass, field, replace

from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.answer.quotes.select_facts import SelectedFacts
from stilltrue.ids import Id
from stilltrue.results.answers import Certainty
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk, CitedSource, TimeRange
from stilltrue.store.chats import TurnStats

MAX_FOLLOW_UP_RESULTS = 24


@dataclass
class AnswerDraft:
    text: str = ""
    sources: list[CitedSource] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    """All that shaped the text."""
    range: TimeRange | None = None
    notes: list[str] = field(default_factory=list)
    turn: TurnStats = TurnStats()  # noqa: RUF009 (it is immutable)
    found: list[tuple[Id, bool]] = field(default_factory=list)
    """What a follow-up can point at, and whether each has been shown."""
    is_answer: bool = True
    """If not, its sources only explain why there is none."""
    is_sure: bool = True
    value: str | None = None
    earlier: list[CitedSource] = field(default_factory=list)
    related: list[CitedSource] = field(default_factory=list)

    # What a model starts from.
    hits: list[Chunk] = field(default_factory=list)
    decision: AnswerDecision | None = None
    findings: SelectedFacts = field(default_factory=SelectedFacts)
    is_checked: bool = True
    """If not, there were passages to read, and no reader for them."""
    names_an_author: bool = False
    warm: list[Fact] = field(default_factory=list)
    opening: "AnswerDraft | None" = None
    """The start of the text, which names the event that the period was counted from."""
    is_strict: bool = False
    """Nothing outside that period can answer."""

    # What a model leaves.
    model: str | None = None
    read: list[Id] = field(default_factory=list)
    follow_ups: list[str] = field(default_factory=list)

    @property
    def has_answer(self) -> bool:
        return self.is_answer and bool(self.sources)

    @property
    def certainty(self) -> Certainty:
        return "unknown" if not self.has_answer else "sure" if self.is_sure else "unsure"

    def as_unsure(self, line: str) -> "AnswerDraft":
        """A sure answer becomes unsure, and opens with the line that says why in the place of its value."""
        if self.certainty != "sure":
            return self
        body = self.text.partition("\n\n")[2] if self.value else self.text
        return replace(self, text=join_paragraphs(line, body), is_sure=False, value=None)


def follow_up_results(shown: list[Id], others: list[Id]) -> list[tuple[Id, bool]]:
    return [(name, name in shown) for name in dict.fromkeys([*shown, *others])][
        : max(MAX_FOLLOW_UP_RESULTS, len(shown))
    ]


def join_paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def unique_sources(*sources: CitedSource) -> list[CitedSource]:
    first: dict[str, CitedSource] = {}
    for source in sources:
        first.setdefault(source.id, source)
    return list(first.values())
