"""Score one sentence of a coding conversation: is it a decision, a rule, an agreement, a paste?

The scores are linear in the sentence's word n-grams, its embedding, and the statement model's outputs. Neither model is
tuned for this. `benchmarks/training/project_decisions.py` fits the weights.
"""

import re
import zlib
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stilltrue.models.embedders.protocol import Embedder
from stilltrue.models.scorers import WEIGHTS_FOLDER
from stilltrue.models.statements.model import StatementModel
from stilltrue.text.english import STOP_WORDS

Vector = NDArray[np.float32]

WEIGHTS_FILE = WEIGHTS_FOLDER / "project_sentences.npy"
"""A row for each of `SCORES`. The last column is the bias."""
SCORES = ("lasting", "rule", "reverses", "accepts", "suggests", "pasted", "introduces_paste", "near_reversal")
"""`lasting` is a decision or a rule, and `rule` tells those two apart. `suggests` is for an assistant's sentence.
`near_reversal` is for the other sentences of a turn that reverses something, and for the start of its reply."""
NGRAM_BUCKETS = 8192

_TOKEN = re.compile(r"[a-z]+|\d+|[^\s\w]")
# People often type "dont" and "lets", so a word is the same with its apostrophe and without.
_APOSTROPHE = re.compile(r"(?<=[a-z])['’](?=[a-z])")
_FUNCTION_WORDS = {word + ending for word in STOP_WORDS for ending in ("", "t", "s", "ll", "re", "ve")}
_MAX_TOKENS = 60


class SentenceScorer:
    def __init__(self, model: StatementModel, embedder: Embedder) -> None:
        self.model = model
        self.embed = lru_cache(maxsize=4096)(lambda text: embedder.embed_one(text))
        self.features = lru_cache(maxsize=1024)(self._features)

    def scores(self, sentence: str) -> dict[str, float]:
        """Return the log odds of each of `SCORES`."""
        weights = load_weights()
        logits = np.einsum("ij,j->i", weights[:, :-1], self.features(sentence)) + weights[:, -1]
        return dict(zip(SCORES, logits.tolist(), strict=True))

    def _features(self, sentence: str) -> Vector:
        return np.concatenate([_ngram_counts(sentence), self.embed(sentence), self.model.pooled_outputs(sentence)])


def _ngram_counts(sentence: str) -> Vector:
    """Hash the words, their pairs, and the n-grams of the sentence's shape, in which content words are blanked."""
    words = ["0" if token.isdigit() else token for token in _TOKEN.findall(_APOSTROPHE.sub("", sentence.lower()))]
    words = ["^", *words[:_MAX_TOKENS], "$"]
    shape = [word if word in _FUNCTION_WORDS or not word.isalpha() else "_" for word in words]
    shape = [word for before, word in pairwise(["", *shape]) if word != "_" or before != "_"]
    grams = {" ".join(words[at : at + size]) for size in (1, 2) for at in range(len(words))}
    grams |= {"shape " + " ".join(shape[at : at + size]) for size in (2, 3) for at in range(len(shape) - 1)}
    counts = np.zeros(NGRAM_BUCKETS, np.float32)
    counts[[zlib.crc32(gram.encode()) % NGRAM_BUCKETS for gram in grams]] = len(grams) ** -0.5
    return counts


@cache
def load_weights() -> Vector:
    weights: Vector = np.load(WEIGHTS_FILE).astype(np.float32)
    return weights
