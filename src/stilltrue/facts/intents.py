"""Classify a chat turn's intent and predict the next turn's, so that useful facts can be prefetched."""

import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np

from stilltrue.documents import digest
from stilltrue.errors import EmbedderError
from stilltrue.facts import vocabulary
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.store.database import Database
from stilltrue.store.index.vectors import FloatArray
from stilltrue.text.terms import stemmed_words

FALLBACK_INTENT = "recall"
# A question needs this cosine to an intent's centroid to be classified by meaning.
MIN_COSINE = 0.35
MAX_PREDICTED_INTENTS = 2
# Separate `ask`s that are this close are one conversation.
_CONVERSATION_GAP_MICROS = 30 * 60 * 10**6


@dataclass(frozen=True)
class Intent:
    examples: list[str]
    words: str
    next: dict[str, int]
    always: list[str] = field(default_factory=list)
    wants: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)


@cache
def load_intents() -> dict[str, Intent]:
    return {name: Intent(**fields) for name, fields in vocabulary.load_toml("intents").items()}


def classify(question: str, vector: FloatArray | None, centroids: FloatArray | None) -> list[str]:
    """Return the closest intent by meaning, followed by the intents that share words with the question."""
    present = set(stemmed_words(question))
    shared = {name: len(present.intersection(stemmed_words(intent.words))) for name, intent in load_intents().items()}
    found = sorted(filter(shared.get, shared), key=lambda name: -shared[name])
    if vector is not None and centroids is not None and (cosines := centroids @ vector).max() >= MIN_COSINE:
        found.insert(0, list(load_intents())[int(cosines.argmax())])
    return list(dict.fromkeys(found)) or [FALLBACK_INTENT]


def predict_next(current: str, turns: list[tuple[int, int, str]]) -> list[str]:
    """Predict the next intents. The shipped prior counts as ten turns, so the user's habits soon outweigh it."""
    counts = Counter(load_intents()[current].next)
    for (chat, time, intent), (next_chat, next_time, next_intent) in pairwise(turns):
        is_same_conversation = chat == next_chat or 0 <= next_time - time < _CONVERSATION_GAP_MICROS
        if intent == current and next_intent in load_intents() and is_same_conversation:
            counts[next_intent] += 1
    del counts[current]
    return [name for name, _ in counts.most_common(MAX_PREDICTED_INTENTS)]


def intent_centroids(database: Database, embedder: Embedder) -> FloatArray | None:
    """Return a unit vector for each intent. They are cached in the database, being too slow to embed per command."""
    examples = [intent.examples for intent in load_intents().values()]
    version = digest(embedder.fingerprint, json.dumps(examples))
    with database.read() as tx:
        stored = tx.meta("intents") or b""
    if stored[:16] != version:
        try:
            vectors = embedder.embed([example for group in examples for example in group])
        except EmbedderError:
            return None  # This turn is classified by its words, and the next tries again.
        ends = np.cumsum([len(group) for group in examples])
        means = np.stack([group.mean(axis=0) for group in np.split(vectors, ends[:-1])])
        stored = version + (means / np.linalg.norm(means, axis=1, keepdims=True)).astype("<f4").tobytes()
        with database.write() as tx:
            tx.set_meta("intents", stored)
    return np.frombuffer(stored[16:], "<f4").reshape(len(examples), -1)
