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
    "converting",
    "indexing",
    "embedding",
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
