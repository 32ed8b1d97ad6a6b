"""Fit the small scorers with scikit-learn, and write their weights into the package."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from stilltrue.models import scorers
from stilltrue.models.scorers import FeatureColumns, as_matrix


def stacked(cases: Iterable[FeatureColumns]) -> dict[str, np.ndarray]:
    cases = list(cases)
    names = list(cases[0])
    return dict(zip(names, np.concatenate([as_matrix(case, names) for case in cases]).T, strict=True))


def fit_scorer(
    features: FeatureColumns, labels: Sequence[bool], hidden: int = 0, decay: float = 1.0, members: int = 4
) -> dict:
    """With `hidden` units, several networks are fitted and their logits averaged, which is one wider network."""
    names = list(features)
    matrix = as_matrix(features, names).astype(float)
    mean, scale = matrix.mean(axis=0), np.maximum(matrix.std(axis=0), 1e-6)
    standard = (matrix - mean) / scale
    if hidden:
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = [
            MLPClassifier((hidden,), solver="lbfgs", alpha=decay, max_iter=150, random_state=seed).fit(standard, labels)
            for seed in range(members)
        ]
        first = np.hstack([one.coefs_[0] for one in fitted]), np.hstack([one.intercepts_[0] for one in fitted])
        last = (
            np.vstack([one.coefs_[1] for one in fitted]) / members,
            np.mean([one.intercepts_[1] for one in fitted], 0),
        )
        layers = [first, last]
    else:
        linear = LogisticRegression(C=1 / decay, max_iter=1000).fit(standard, labels)
        layers = [(linear.coef_.T, linear.intercept_)]
    weights, bias = layers[0]
    layers[0] = weights / scale[:, None], bias - (mean / scale) @ weights
    return {
        "features": names,
        "lowest": rounded(matrix.min(axis=0)),
        "highest": rounded(matrix.max(axis=0)),
        "layers": [{"weights": rounded(weights), "bias": rounded(bias)} for weights, bias in layers],
    }


def fit_word_scorer(texts: list[list[str]], labels: list, groups: list, least_groups: int, decay: float) -> dict:
    """A token counts only if it is in `least_groups` groups, which keeps out the names of any one life."""
    spread = Counter(
        token for token, _ in {(token, g) for text, g in zip(texts, groups, strict=True) for token in text}
    )
    vocabulary = sorted(token for token, count in spread.items() if count >= least_groups)
    vectorizer = TfidfVectorizer(analyzer=list, vocabulary=vocabulary, binary=True, use_idf=False)
    linear = LogisticRegression(C=1 / decay, max_iter=1000).fit(vectorizer.fit_transform(texts), labels)
    return {
        "classes": [str(name) for name in linear.classes_[-len(linear.coef_) :]],
        "bias": rounded(linear.intercept_),
        "weights": dict(zip(vocabulary, np.round(linear.coef_.T, 2).tolist(), strict=True)),
    }


def save(name: str, fitted: dict) -> None:
    (scorers.WEIGHTS_FOLDER / f"{name}.json").write_text(json.dumps(fitted, separators=(",", ":")) + "\n", "utf-8")
    scorers.load_scorer.cache_clear()
    scorers.load_word_scorer.cache_clear()


def rounded(array: np.ndarray) -> list:
    return np.round(np.asarray(array, float), 5).tolist()
