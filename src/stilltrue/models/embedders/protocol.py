"""What turns text into unit vectors: a model on this machine, or one that a provider runs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

CPU_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Embedder(Protocol):
    """Threads may share one. Every failure is an `EmbedderError` that names the fix and holds no key."""

    @property
    def fingerprint(self) -> str:
        """Vectors can be compared only if this is the same."""
        ...

    @property
    def dimensions(self) -> int: ...

    @property
    def folder(self) -> Path | None:
        """Where its files are, if it has any."""
        ...

    @property
    def batch(self) -> int:
        """How many texts an import embeds between two commits."""
        ...

    @property
    def may_see_secrets(self) -> bool: ...

    def embed_one(self, text: str) -> NDArray[np.float32]: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each of one or more texts."""
        ...

    def vocabulary_coverage(self, text: str) -> float:
        """How much of the text is words to the model."""
        ...
