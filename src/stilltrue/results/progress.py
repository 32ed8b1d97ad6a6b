"""Progress reports of long calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

ProgressStage = Literal[
    "reading",
    "downloading",
    "fetching",
    "fetching the reader",
    "fetching the statement model",
    "fetching the multilingual embedder",
    "converting",
    "indexing",
    "embedding",
    "embedding in other languages",
    "finding changes",
    "receiving",
    "sending",
]


@dataclass(frozen=True)
class Progress:
    stage: ProgressStage
    done: int
    total: int | None = None


ProgressCallback = Callable[[Progress], None]
