"""What `forget` reports."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk

ErasureReason = Literal["named", "text", "title", "author", "path", "conditions", "derived"]
"""Its id was given; the phrase is in its text, title, author or path; it is of the period, app or source; or it
rests on another item, and cannot be kept without that one."""


@dataclass(frozen=True)
class ErasureItem:
    id: str
    """To pass in `keep` or `only`."""
    kind: str
    reason: ErasureReason
    text: str
    """What goes. Of a chunk, that may be only some sentences."""
    origin: str | None
    """Where it is from, or the title, author or path that has the phrase."""
    time: datetime | None


@dataclass(frozen=True)
class ErasureReport:
    erased: bool
    """If not, this is what would go."""
    chunks: list[Chunk]
    """As they were. A preview has all of these, of `facts` and of `items`. An erasure has the first 200."""
    facts: list[Fact]
    counts: dict[str, int]
    revived: list[Fact]
    """Older facts that hold again without what was erased, unless they are retracted."""
    notes: list[str]
    items: list[ErasureItem] = field(default_factory=list)
    blocks: bool = False
    """Whether the text that was matched stays out of later imports."""
