"""How near in meaning two statements are."""

import numpy as np

from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations
from stilltrue.store.index import vectors


def observation_cosines(tx: Transaction, one: int, others: list[int]) -> dict[int, float]:
    """Between the chunks behind these observations, where they have been embedded."""
    space = vectors.get_embedding_space(tx) if others else None
    if space is None:
        return {}
    chunks = observations.chunk_numbers(tx, [one, *others])
    numbers, matrix = vectors.fetch(tx, np.unique(list(chunks.values())), space.dimensions)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    unit = dict(zip(numbers.tolist(), units, strict=True))
    if chunks.get(one) not in unit:
        return {}
    return {number: float(unit[chunks[one]] @ unit[chunks[number]]) for number in others if chunks[number] in unit}
