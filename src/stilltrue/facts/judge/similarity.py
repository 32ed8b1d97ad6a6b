"""Compare statements by their embeddings."""

import numpy as np

from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations
from stilltrue.store.index import vectors


def observation_cosines(tx: Transaction, origin: int, others: list[int]) -> dict[int, float]:
    """Return the cosine between `origin` and each of the other observations whose chunk is embedded."""
    space = vectors.get_embedding_space(tx) if others else None
    if space is None:
        return {}
    chunks = observations.chunk_numbers(tx, [origin, *others])
    numbers, matrix = vectors.fetch(tx, np.unique(list(chunks.values())), space.dimensions)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    by_chunk = dict(zip(numbers.tolist(), units, strict=True))
    if chunks.get(origin) not in by_chunk:
        return {}
    embedded = {number: by_chunk[chunks[number]] for number in others if chunks[number] in by_chunk}
    return {number: float(by_chunk[chunks[origin]] @ vector) for number, vector in embedded.items()}
