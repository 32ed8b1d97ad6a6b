"""The interface that local and provider embedders share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

CPU_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Embedder(Protocol):
    """Thread-safe. Every failure is an `EmbedderError` that names the fix and holds no key."""

    @property
    def fingerprint(self) -> str:
        """Identifies the vector space. Vectors can be compared only if their fingerprints match."""
        ...

    @property
    def dimensions(self) -> int: ...

    @property
    def folder(self) -> Path | None:
        """The folder of a local model's files."""
        ...

    @property
    def batch(self) -> int:
        """How many texts an import embeds between two commits."""
        ...

    @property
    def may_see_secrets(self) -> bool: ...

    def embed_one(self, text: str) -> NDArray[np.float32]: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text. There must be at least one text."""
        ...

    def vocabulary_coverage(self, text: str) -> float:
        """Return the share of the text that the model's vocabulary covers."""
        ...
