"""Fit the scorers that learn a project's decisions, on data/projects/train. Figures are cross-validated by project."""

import argparse
import pickle
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from corpora import OWN
from histories import History, Label, Turn, read_histories
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from training.fitting import fit_scorer, save, stacked

from stilltrue import Memory
from stilltrue.facts.decisions import reversals, sentence_scores, turns
from stilltrue.facts.decisions.reversals import DecisionInContext
from stilltrue.facts.decisions.sentence_scores import NGRAM_BUCKETS, SCORES, SentenceScorer
from stilltrue.models import hub
from stilltrue.models.scorers import FeatureScorer
from stilltrue.settings import SETTINGS

FOLDS = 5
# The tag that each kind of single sentence would have in a history, and how often it counts.
SENTENCE_KINDS = {"accepts": ("y", 3), "declines": (None, 3), "other": (None, 1)}
SENTENCE_KINDS |= {f"{change}{kind}": (kind[0], 1) for change in ("", "reversed ") for kind in ("decision", "rule")}
EMBEDDING_SIZE = 384
# How much each group of features counts, once the statement model's outputs are standardised.
NGRAM_SCALE, EMBEDDING_SCALE, OUTPUT_SCALE = 4.0, 2.0, 0.1
Cases = list[tuple[int, dict, list[bool]]]
"""Each history's index, with a table of features and its labels."""


class CachedScorer(SentenceScorer):
    """Keeps the models' outputs between runs, and scores with the weights that are set on it."""

    def __init__(self, path: Path | None) -> None:
        with TemporaryDirectory() as home, Memory(home) as memory:
            model = memory._context.statement_model.get(lambda _: None)
            name = SETTINGS["embedder.model"].default
            embedder = hub.find_embedder(name) or hub.download_embedder(name, memory._network)
        super().__init__(model, embedder)
        self.stored = pickle.loads(path.read_bytes()) if path and path.exists() else {}
        self.embed = self._cached("embed", embedder.embed_one)
        self.features = self._features
        model.pooled_outputs = self._cached("outputs", model.pooled_outputs)
        model.supersedes_logit = self._cached("ends", model.supersedes_logit)
        self.weights = None

    def _cached(self, name: str, function: Callable) -> Callable:
        def call(*arguments):
            if (key := (name, *arguments)) not in self.stored:
                self.stored[key] = function(*arguments)
            return self.stored[key]

        return call

    def scores(self, sentence: str) -> dict[str, float]:
        logits = self.weights[:, :-1] @ self.features(sentence) + self.weights[:, -1]
        return dict(zip(SCORES, logits.tolist(), strict=True))


def single_sentences() -> list[History]:
    """Return the sentences that come without a conversation, as a history of lone turns for each fold."""
    paths = sorted((OWN / "projects").glob("sentences-*.txt"))
    lines = [line.split(" | ", 1) for path in paths for line in path.read_text("utf-8").splitlines()[1:] if line]
    histories = [History("") for _ in range(FOLDS)]
    for place, (kind, text) in enumerate(lines):
        tag, weight = SENTENCE_KINDS[kind]
        labels = [Label(tag, None, (0,) * kind.startswith("reversed"), (), 0, len(text), text)] if tag else []
        histories[place % FOLDS].turns.extend([Turn(place, "", "", True, text, labels)] * weight)
    return histories


def labelled_sentences(turn: Turn, before: Turn | None = None) -> Iterator[tuple[turns.TurnSentence, dict[str, bool]]]:
    """Yield each sentence with the scores that it teaches."""
    sentences = turns.split_turn(turn.text)
    labels = [turn.label_at(one.start, one.start + len(one.text)) for one in sentences]
    paste_starts = [label.start for label in turn.labels if label.tag == "p"]
    # Only a turn that decides something is asked whether it reverses something.
    decided = [label for label in (turn if turn.is_user else before or turn).labels if label.tag in "drwy"]
    near = {"near_reversal": any(label.replaces for label in decided)} if decided else {}
    for sentence, label in zip(sentences, labels, strict=True):
        tag, end = label.tag if label else "-", sentence.start + len(sentence.text)
        if not turn.is_user:
            yield sentence, {"suggests": tag == "s"} | (near if sentence is sentences[0] else {})
            continue
        taught = {"pasted": tag == "p", "introduces_paste": any(0 <= start - end < 8 for start in paste_starts)}
        if tag != "p":
            taught |= {"lasting": tag in "drw", "accepts": tag == "y"}
        if tag in "drw":
            taught |= {"reverses": bool(label.replaces)} | ({"rule": tag == "r"} if tag != "w" else {})
        yield sentence, taught | (near if tag == "-" else {})


def fit_sentence_weights(scorer: CachedScorer, histories: list[History]) -> np.ndarray:
    examples = [
        pair
        for history in histories
        for before, turn in pairwise([None, *history.turns])
        for pair in labelled_sentences(turn, before)
    ]
    examples = [(sentence.text, taught) for sentence, taught in examples]
    matrix = np.stack([scorer.features(text) for text, _ in examples])
    dense = NGRAM_BUCKETS + EMBEDDING_SIZE
    mean, scale = np.zeros(matrix.shape[1]), np.full(matrix.shape[1], NGRAM_SCALE)
    scale[NGRAM_BUCKETS:dense] = EMBEDDING_SCALE
    mean[dense:], scale[dense:] = matrix[:, dense:].mean(axis=0), OUTPUT_SCALE / (matrix[:, dense:].std(axis=0) + 1e-3)
    scaled, rows = sparse.csr_matrix(((matrix - mean) * scale).astype(np.float32)), []
    for name in SCORES:
        chosen = [index for index, (_, taught) in enumerate(examples) if name in taught]
        labels = [examples[index][1][name] for index in chosen]
        linear = LogisticRegression(max_iter=200, tol=1e-3).fit(scaled[chosen], labels)
        weights = linear.coef_[0] * scale
        rows.append([*weights, linear.intercept_[0] - weights @ mean])
    return np.array(rows, np.float32)


def decision_cases(scorer: CachedScorer, history: History) -> Iterator[tuple[dict, list[bool]]]:
    for turn in history.turns:
        if turn.is_user and (pairs := list(labelled_sentences(turn))):
            features = turns.decision_features([sentence for sentence, _ in pairs], scorer.scores)
            yield features, [taught.get("lasting", False) for _, taught in pairs]


def suggestion_cases(scorer: CachedScorer, history: History) -> Iterator[tuple[dict, list[bool]]]:
    for reply, turn in zip(history.turns, history.turns[1:], strict=False):
        sentences = turns.split_turn(turn.text)
        if reply.is_user or reply.conversation != turn.conversation or not sentences:
            continue
        if suggestions := turns.candidate_suggestions(reply.text, sentences, scorer.scores):
            accepted = {label.number for label in turn.labels if label.tag == "y"}
            labels = (reply.label_at(one.start, one.start + len(one.text)) for one in suggestions)
            features = turns.suggestion_features(suggestions, sentences, scorer.scores)
            yield features, [bool(label and label.number in accepted) for label in labels]


def reversal_cases(scorer: CachedScorer, history: History) -> Iterator[tuple[dict, list[bool]]]:
    holding: list[tuple[int | None, DecisionInContext]] = []
    for index, turn in enumerate(history.turns if history.name else ()):
        for label in (label for label in turn.labels if label.tag in "drwy"):
            said = index - (label.tag == "y")
            text = next((one.text for one in history.turns[said].labels if one.number == label.number), label.text)
            following = history.turns[said + 1 : said + 2]
            reply = next((one.text for one in following if one.conversation == turn.conversation), "")
            new, replaced = (
                DecisionInContext(text, history.turns[said].text, reply),
                set(map(history.original, label.replaces)),
            )
            if holding:
                indexes, features = reversals.reversal_features(scorer, new, [old for _, old in holding])
                yield features, [holding[at][0] in replaced for at in indexes]
            holding = [*(one for one in holding if one[0] not in replaced), (history.original(label.number), new)]


def fit(cases: Cases, hidden: int) -> dict:
    features, labels = stacked(case[1] for case in cases), [label for case in cases for label in case[2]]
    return fit_scorer(features, labels, hidden, decay=8.0 if hidden else 1.0)


def report(name: str, cases: Cases, hidden: int) -> None:
    probabilities, labels = [], []
    for fold in range(FOLDS):
        fitted = FeatureScorer(fit([case for case in cases if case[0] % FOLDS != fold], hidden))
        for _, features, truth in (case for case in cases if case[0] % FOLDS == fold):
            probabilities, labels = probabilities + fitted(features).tolist(), labels + truth
    probabilities, labels = np.array(probabilities), np.array(labels)
    print(f"{name}: {labels.sum()} of {len(labels)}. Precision and recall from")
    for least in (0.1, 0.2, 0.3, 0.4, 0.5, 0.7):
        chosen = probabilities >= least
        print(f"  {least}: {labels[chosen].mean():.2f}, {chosen[labels].mean():.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="Keep the models' outputs in this file.")
    cache = parser.parse_args().cache
    scorer, histories = CachedScorer(cache), read_histories("train") + single_sentences()
    makers = {"project_decision": decision_cases, "accepted_suggestion": suggestion_cases}
    makers |= {"reversed_decision": reversal_cases}
    cases: dict[str, Cases] = {name: [] for name in makers}
    # The scorers that follow learn from sentence scores that are as good as those on a new project, and no better.
    for fold in range(FOLDS):
        scorer.weights = fit_sentence_weights(scorer, [one for at, one in enumerate(histories) if at % FOLDS != fold])
        for at in range(fold, len(histories), FOLDS):
            for name, make in makers.items():
                cases[name] += [(at, *case) for case in make(scorer, histories[at])]
    if cache:
        cache.write_bytes(pickle.dumps(scorer.stored))
    for name, hidden in zip(makers, (6, 0, 6), strict=True):
        report(name, cases[name], hidden)
        save(name, fit(cases[name], hidden))
    np.save(sentence_scores.WEIGHTS_FILE, fit_sentence_weights(scorer, histories).astype(np.float16))


if __name__ == "__main__":
    main()
