"""Small fitted models whose weights ship in `fitted/`. The scripts in benchmarks/training make them."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WEIGHTS_FOLDER = Path(__file__).with_name("fitted")

FeatureColumns = Mapping[str, ArrayLike]
"""For each feature's name, a value for each case. A single number applies to all cases."""


class FeatureScorer:
    """A probability from named features: a logistic regression, with or without one hidden layer."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._names: list[str] = stored["features"]
        self._lowest, self._highest = (np.array(stored[bound], np.float32) for bound in ("lowest", "highest"))
        self._layers = [(np.array(layer["weights"], np.float32), np.array(layer["bias"])) for layer in stored["layers"]]

    def logits(self, features: FeatureColumns) -> NDArray[np.float64]:
        # Beyond the range that it was fitted on, a network's output means nothing.
        values = np.clip(as_matrix(features, self._names), self._lowest, self._highest)
        for weights, bias in self._layers[:-1]:
            values = np.maximum(np.einsum("ij,jk->ik", values, weights) + bias, 0)
        weights, bias = self._layers[-1]
        logits: NDArray[np.float64] = np.einsum("ij,j->i", values, weights[:, 0]) + bias[0]
        return logits

    def __call__(self, features: FeatureColumns) -> NDArray[np.float64]:
        return np.exp(-np.logaddexp(0, -self.logits(features)))


class BagOfWordsScorer:
    """A linear model over the tokens that a text has, with one output for each class."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.classes: list[str] = stored["classes"]
        self._weights: dict[str, list[float]] = stored["weights"]
        self._bias: list[float] = stored["bias"]

    def words_for(self, name: str) -> list[str]:
        """Return the single words that count toward a class."""
        column = self.classes.index(name)
        return [token for token, weights in self._weights.items() if " " not in token and weights[column] > 0]

    def logits(self, tokens: Iterable[str]) -> list[float]:
        known = [self._weights[token] for token in self._weights.keys() & tokens]
        sums = [math.fsum(column) / math.sqrt(len(known)) for column in zip(*known, strict=True)]
        return [total + bias for total, bias in zip(sums, self._bias, strict=True)] if known else self._bias


def as_matrix(features: FeatureColumns, names: Iterable[str]) -> NDArray[np.float32]:
    columns = [np.asarray(features[name]) for name in names]
    matrix = np.empty((max((len(column) for column in columns if column.ndim), default=1), len(columns)), np.float32)
    for index, column in enumerate(columns):
        matrix[:, index] = column
    return matrix


@cache
def load_scorer(name: str) -> FeatureScorer:
    return FeatureScorer(json.loads((WEIGHTS_FOLDER / f"{name}.json").read_bytes()))


@cache
def load_word_scorer(name: str) -> BagOfWordsScorer:
    return BagOfWordsScorer(json.loads((WEIGHTS_FOLDER / f"{name}.json").read_bytes()))
