"""The result of `forget`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk

ErasureReason = Literal["named", "text", "title", "author", "path", "conditions", "derived"]
"""Why an item is erased: its id was `named`; the phrase is in its `text`, `title`, `author` or `path`; it meets the
`conditions` of period, app or source; or it was `derived` from another erased item, and cannot be kept without it."""


@dataclass(frozen=True)
class ErasureItem:
    id: str
    """The id to pass in `keep` or `only`."""
    kind: str
    reason: ErasureReason
    text: str
    """The text that is erased. For a chunk, that may be only some sentences."""
    origin: str | None
    """Where the item is from, or the title, author or path that has the phrase."""
    time: datetime | None


@dataclass(frozen=True)
class ErasureReport:
    erased: bool
    """False for a preview, which lists what would be erased."""
    chunks: list[Chunk]
    """The chunks as they were. A preview lists all `chunks`, `facts` and `items`, and an erasure the first 200."""
    facts: list[Fact]
    counts: dict[str, int]
    revived: list[Fact]
    """Older facts that become current again after the erasure, unless they are retracted."""
    notes: list[str]
    items: list[ErasureItem] = field(default_factory=list)
    blocks: bool = False
    """Whether the text that was matched stays out of later imports."""
    summary: str = ""
    """The counts in words, such as "2 passages, 1 fact". Empty if nothing matched."""
