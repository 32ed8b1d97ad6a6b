"""An answer while it is being built, and the functions that assemble its text."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from stilltrue.answer.extractive.decide import AnswerDecision
from stilltrue.answer.quotes.select_facts import SelectedFacts
from stilltrue.ids import Id, cited_ids
from stilltrue.results.answers import AnswerBlock, Certainty
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk, CitedSource, TimeRange
from stilltrue.store.chats import TurnStats

MAX_FOLLOW_UP_RESULTS = 24


class AnswerText(str):
    """Text that knows its blocks. Combine it with `join_paragraphs`, since any string operation leaves plain prose."""

    blocks: tuple[AnswerBlock, ...]

    @classmethod
    def from_blocks(cls, blocks: Iterable[AnswerBlock]) -> "AnswerText":
        blocks = tuple(blocks)
        text = cls("\n\n".join(block.text for block in blocks))
        text.blocks = blocks
        return text


@dataclass
class AnswerDraft:
    text: str = ""
    sources: list[CitedSource] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    """Every fact that influenced the text."""
    range: TimeRange | None = None
    notes: list[str] = field(default_factory=list)
    turn: TurnStats = TurnStats()  # noqa: RUF009 (it is immutable)
    found: list[tuple[Id, bool]] = field(default_factory=list)
    """The results that a follow-up question can refer to, and whether each has been shown."""
    is_answer: bool = True
    """If false, the sources only explain why there is no answer."""
    is_sure: bool = True
    value: str | None = None
    earlier: list[CitedSource] = field(default_factory=list)
    related: list[CitedSource] = field(default_factory=list)

    # Input for a language model.
    hits: list[Chunk] = field(default_factory=list)
    decision: AnswerDecision | None = None
    findings: SelectedFacts = field(default_factory=SelectedFacts)
    is_checked: bool = True
    """False if there were passages to read but the reader model was unavailable."""
    names_an_author: bool = False
    prefetched: list[Fact] = field(default_factory=list)
    opening: "AnswerDraft | None" = None
    """The opening paragraphs, which name the event that the question's period is counted from."""
    is_strict: bool = False
    """Whether only passages inside that period may answer."""

    # Set when a language model writes the text.
    model: str | None = None
    read: list[Id] = field(default_factory=list)
    follow_ups: list[str] = field(default_factory=list)

    @property
    def has_answer(self) -> bool:
        return self.is_answer and bool(self.sources)

    @property
    def certainty(self) -> Certainty:
        return "unknown" if not self.has_answer else "sure" if self.is_sure else "unsure"

    def final_text(self, noted: str) -> AnswerText:
        """Return the text to show and store: what was `noted`, then the answer with its headline marked."""
        blocks = blocks_of(self.text)
        opens_with_verdict = not self.model and (self.value or self.certainty != "sure")
        if opens_with_verdict and blocks and blocks[0].kind == "prose" and not cited_ids(blocks[0].text):
            blocks[0] = replace(blocks[0], kind="headline")
        return AnswerText.from_blocks([AnswerBlock("noted", noted), *blocks] if noted else blocks)

    def as_unsure(self, reason: str) -> "AnswerDraft":
        """Make a sure answer unsure, replacing its value with a line that gives the reason."""
        if self.certainty != "sure":
            return self
        body = split_headline(self.text)[1] if self.value else self.text
        return replace(self, text=join_paragraphs(unsure_message(reason), body), is_sure=False, value=None)

    def with_note(self, note: str) -> "AnswerDraft":
        return replace(self, notes=[*self.notes, note])


def unsure_message(reason: str) -> str:
    return f"I am not sure: {reason}."


def follow_up_results(shown: list[Id], others: list[Id]) -> list[tuple[Id, bool]]:
    limit = max(MAX_FOLLOW_UP_RESULTS, len(shown))
    return [(name, name in shown) for name in dict.fromkeys([*shown, *others])][:limit]


def blocks_of(text: str) -> list[AnswerBlock]:
    """Return the blocks of an `AnswerText`, or each paragraph of a plain string as prose."""
    if isinstance(text, AnswerText):
        return list(text.blocks)
    return [AnswerBlock("prose", paragraph) for paragraph in text.split("\n\n")] if text else []


def join_paragraphs(*parts: str) -> str:
    """Join the parts that are not empty with blank lines, keeping their blocks."""
    return AnswerText.from_blocks(block for part in parts for block in blocks_of(part))


def split_headline(text: str) -> tuple[str, str]:
    """Return the first paragraph and the rest, keeping their blocks."""
    blocks = blocks_of(text)
    return AnswerText.from_blocks(blocks[:1]), AnswerText.from_blocks(blocks[1:])


def unique_sources(*sources: CitedSource) -> list[CitedSource]:
    by_id: dict[str, CitedSource] = {}
    for source in sources:
        by_id.setdefault(source.id, source)
    return list(by_id.values())
