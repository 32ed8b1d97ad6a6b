"""Place a decision by its topic, so that "we're on pg-boss" lies near "BullMQ for background work".

The embedder does not know that these are alternatives. A linear map of its vector and of the sentence's words is fitted
on decisions that are grouped by topic, by `benchmarks/training/project_topics.py`.
"""

from functools import cache
from typing import Any

import numpy as np

from stilltrue.facts.decisions.sentence_scores import Vector
from stilltrue.models.scorers import WEIGHTS_FOLDER
from stilltrue.text.terms import content_terms

WEIGHTS_FILE = WEIGHTS_FOLDER / "project_topics.npz"
"""`projection` maps an embedding, and `rows` has a row for each of `terms`."""


def topic_vector(sentence: str, embedding: Vector) -> Vector:
    projection, rows, positions = load_weights()
    known = [positions[term] for term in sorted(content_terms(sentence)) if term in positions]
    vector = np.einsum("i,ij->j", embedding, projection) + rows[known].sum(axis=0, dtype=np.float32)
    unit: Vector = vector / np.linalg.norm(vector)
    return unit


@cache
def load_weights() -> tuple[Vector, Any, dict[str, int]]:
    with np.load(WEIGHTS_FILE) as stored:
        positions = {term: position for position, term in enumerate(stored["terms"].tolist())}
        return stored["projection"].astype(np.float32), stored["rows"], positions
