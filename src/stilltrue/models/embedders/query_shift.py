"""Shift a query vector toward the passages that would change its answer.

A question embeds near plain statements. A later change is worded differently, and names its subject only
loosely. The shift is a constant plus a low-rank linear map of the query, fitted on made-up lives.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from stilltrue.models.scorers import WEIGHTS_FOLDER

WEIGHTS_FILE = WEIGHTS_FOLDER / "query_shift.npy"
"""The rows are the constant, then the map's first factor, then its second."""
TRAINED_EMBEDDER = "Xenova/all-MiniLM-L6-v2"


def compute_shift(queries: NDArray[np.float32], embedder: str) -> NDArray[np.float32]:
    """Return the shift to add to each query. It is zero for any embedder but the one that it was fitted on."""
    if embedder != TRAINED_EMBEDDER:
        return np.zeros_like(queries)
    constant, down, up = load_weights()
    shifts: NDArray[np.float32] = constant + np.einsum("ar,rj->aj", np.einsum("aj,rj->ar", queries, down), up)
    return shifts


@cache
def load_weights() -> list[NDArray[np.float32]]:
    rows = np.load(WEIGHTS_FILE).astype(np.float32)
    return [rows[0], *np.split(rows[1:], 2)]
