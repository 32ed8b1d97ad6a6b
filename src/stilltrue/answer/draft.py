"""An answer before it is stored."""

from dataclasses import dataclass, field

from stilltrue.answer.quoting.facts import Findings
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk, Period, Source
from stilltrue.store.chats import Turn

MOST_FOUND = 24


@dataclass
class Draft:
    text: str = ""
    sources: list[Source] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    """All that shaped the text."""
    range: Period | None = None
    notes: list[str] = field(default_factory=list)
    turn: Turn = Turn()  # noqa: RUF009 (it is immutable)
    found: list[tuple[str, bool]] = field(default_factory=list)
    """What a follow-up can point at, and whether each has been shown."""
    is_answer: bool = True
    """If not, its sources only explain why there is none."""

    # What a model starts from.
    hits: list[Chunk] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)
    names_an_author: bool = False
    warm: list[Fact] = field(default_factory=list)
    opening: "Draft | None" = None
    """The start of the text, which names the event that the period was counted from."""
    is_strict: bool = False
    """Nothing outside that period can answer."""

    # What a model leaves.
    model: str | None = None
    read: list[str] = field(default_factory=list)
    follow_ups: list[str] = field(default_factory=list)

    @property
    def has_answer(self) -> bool:
        return self.is_answer and bool(self.sources)


def listed(shown: list[str], others: list[str]) -> list[tuple[str, bool]]:
    return [(name, name in shown) for name in dict.fromkeys([*shown, *others])][: max(MOST_FOUND, len(shown))]


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def once_each(*sources: Source) -> list[Source]:
    first: dict[str, Source] = {}
    for source in sources:
        first.setdefault(source.id, source)
    return list(first.values())
