"""Fit the map from a decision to its topic, on data/projects/topics-*.txt, with a contrastive loss."""

import numpy as np
from corpora import OWN
from scipy import sparse

from stilltrue.facts.decisions import topics
from stilltrue.models import hub
from stilltrue.settings import SETTINGS
from stilltrue.text.terms import content_terms

SIZE, STEPS, TOPICS_PER_STEP = 160, 500, 128
TEMPERATURE, LEARNING_RATE, TERM_DROPOUT, DECAY = 0.15, 0.004, 0.3, 2.0


def read_topics() -> list[list[str]]:
    texts = (path.read_text("utf-8") for path in sorted((OWN / "projects").glob("topics-*.txt")))
    return [list(filter(None, part.splitlines()[1:])) for text in texts for part in text.split("\n## ")[1:]]


def gradient(vectors: np.ndarray) -> np.ndarray:
    """Return the gradient of the loss. Each row of the first half must pick out its partner in the second."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    units = vectors / norms
    logits = units @ units.T / TEMPERATURE
    np.fill_diagonal(logits, -np.inf)
    errors = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    errors -= np.roll(np.eye(len(units)), len(units) // 2, axis=1)
    by_unit = (errors + errors.T) @ units
    return (by_unit - units * (by_unit * units).sum(axis=1, keepdims=True)) / norms


def fit(groups: list[list[str]], embeddings: np.ndarray) -> dict[str, np.ndarray]:
    sentences, random = [sentence for group in groups for sentence in group], np.random.default_rng(0)
    terms = sorted({term for sentence in sentences for term in content_terms(sentence)})
    positions = {term: position for position, term in enumerate(terms)}
    cells = [(row, positions[term]) for row, sentence in enumerate(sentences) for term in content_terms(sentence)]
    counts = sparse.csr_matrix((np.ones(len(cells), np.float32), tuple(zip(*cells, strict=True))))
    # It starts as the embedder's own main directions, and decays toward them.
    directions = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False)[2][:SIZE].T
    start = np.vstack([directions, np.zeros((len(terms), SIZE))]).astype(np.float32)
    weights, mean, variance, width = start.copy(), 0 * start, 0 * start, embeddings.shape[1]
    ends = np.cumsum([len(group) for group in groups])
    for step in range(1, STEPS + 1):
        chosen = random.choice(len(groups), TOPICS_PER_STEP, replace=False)
        rows = np.array([ends[at] - 1 - random.choice(len(groups[at]), 2, replace=False) for at in chosen]).T.ravel()
        words = counts[rows]
        words.data *= random.random(len(words.data)) > TERM_DROPOUT
        back = gradient(embeddings[rows] @ weights[:width] + words @ weights[width:]).astype(np.float32)
        change = np.vstack([embeddings[rows].T @ back, words.T @ back])
        mean, variance = 0.9 * mean + 0.1 * change, 0.99 * variance + 0.01 * change**2
        adam = mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-3)
        weights -= (
            LEARNING_RATE
            * (1 - step / STEPS)
            * (adam * np.where(start.any(1, keepdims=True), 1, 0.3) + DECAY * (weights - start))
        )
    rows = weights[width:] * (1 - TERM_DROPOUT)
    return {"projection": weights[:width].astype(np.float16), "rows": rows.astype(np.float16), "terms": np.array(terms)}


def main() -> None:
    groups, embedder = read_topics(), hub.find_embedder(SETTINGS["embedder.model"].default)
    np.savez_compressed(topics.WEIGHTS_FILE, **fit(groups, embedder.embed([one for group in groups for one in group])))


if __name__ == "__main__":
    main()
