"""Fit the scorers that decide an answer, on data/lives/calibrate, which the reader's adapter has not seen.

Each scorer feeds the next, so the next is fitted on what the one before says of lives that it was not fitted on.
"""

import argparse
import shelve
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from corpora import table
from lives import Life, overlap, read_lives
from training.fitting import fit_scorer, save, stacked

from stilltrue import Memory
from stilltrue.answer import retrieval
from stilltrue.answer.extractive import decide, features, read_and_follow
from stilltrue.answer.extractive.candidates import AnswerCandidate, CandidateBuilder
from stilltrue.answer.question import ContextualQuestion
from stilltrue.models.reader.model import ExtractiveReader, PassageReading
from stilltrue.models.scorers import FeatureColumns, FeatureScorer
from stilltrue.search.filters import SearchFilters
from stilltrue.text.value_kinds import is_same_value

FOLDS = 5
NO_ANSWER = ("unanswerable", "wrong person")


class CachedReader:
    def __init__(self, reader: ExtractiveReader, cache: MutableMapping) -> None:
        self._reader, self._cache = reader, cache

    def read(self, question: str, passages: Sequence, after: object = None) -> list[PassageReading]:
        keys = [repr((question, passage, after)) for passage in passages]
        new = {key: passage for key, passage in zip(keys, passages, strict=True) if key not in self._cache}
        self._cache.update(zip(new, self._reader.read(question, list(new.values()), after), strict=True))
        return [self._cache[key] for key in keys]


@dataclass
class Case:
    life: Life
    fold: int
    memory: Memory
    question: dict
    inquiry: read_and_follow.ReaderQuery
    candidates: list[AnswerCandidate] = field(default_factory=list)

    def states(self, candidate: AnswerCandidate) -> bool:
        """Whether the passage asserts a value of the question's matter."""
        own = [label for label in self.life.labels if label.key == self.question["key"]]
        end = candidate.start + len(candidate.passage.text)
        inside = [label for label in own if label.ref == candidate.chunk.ref and candidate.start <= label.start < end]
        if inside:
            return any(label.sign != "~" for label in inside)
        # A record that repeats the present value in passing often has no label.
        return (
            any(is_same_value(candidate.value, value) for value in self.question["values"])
            and candidate.best_reading.evidence > 0
        )

    def is_right(self, candidate: AnswerCandidate) -> bool:
        if candidate.has_ended or not self.question["values"]:
            return False
        gives_old = any(overlap(candidate.value, wrong) for wrong in self.question["wrong"])
        return overlap(candidate.value, self.question["values"][0]) and not gives_old


def cases_of(life: Life, fold: int, memory: Memory, wordings: int) -> list[Case]:
    memory.add(life.records)
    evidence = {question["question"]: question["evidence"] for question in life.questions}
    cases = []
    for question in life.questions:
        for wording in question["wordings"][:wordings]:
            asked = ContextualQuestion(wording, SearchFilters(), previous=question.get("after"))
            found = retrieval.search(memory._context, asked)
            pinned = [hit for hit in found.result.hits if hit.ref in evidence.get(asked.previous, ())][:2]
            if found.state:
                inquiry = read_and_follow.ReaderQuery(asked.full_text, found, found.result.hits, pinned)
                cases.append(Case(life, fold, memory, question, inquiry))
    return cases


def cross_fitted(
    name: str, cases: list[Case], rows: list[FeatureColumns], labels: list[list[bool]], fit: Callable[..., dict]
) -> list[np.ndarray]:
    """Save the scorer, and return for each case what one that was fitted without its life says."""

    def fitted(fold: int | None) -> dict:
        kept = [place for place, case in enumerate(cases) if case.fold != fold and labels[place]]
        return fit(stacked(rows[place] for place in kept), [label for place in kept for label in labels[place]])

    save(name, fitted(None))
    scorers = [FeatureScorer(fitted(fold)) for fold in range(FOLDS)]
    chances = [scorers[case.fold](row) for case, row in zip(cases, rows, strict=True)]
    given = np.concatenate([chance for chance, own in zip(chances, labels, strict=True) if own])
    loss = -np.log(np.where(np.concatenate([own for own in labels if own]), given, 1 - given)).mean()
    print(f"{name}: log loss {loss:.4f} on {len(given):,} cases", flush=True)
    return chances


def network(rows: FeatureColumns, labels: list[bool]) -> dict:
    return fit_scorer(rows, labels, hidden=12, decay=30, members=4)


def small_network(rows: FeatureColumns, labels: list[bool]) -> dict:
    return fit_scorer(rows, labels, hidden=6, decay=35, members=8)


def linear(rows: FeatureColumns, labels: list[bool]) -> dict:
    return fit_scorer(rows, labels, decay=5)


def fit(cases: list[Case], reader: CachedReader) -> list[decide.AnswerDecision]:
    def each(describe: Callable) -> list:
        return [describe(case.inquiry.text, case.inquiry.found, case.candidates) for case in cases]

    def labels() -> list[list[bool]]:
        return [list(map(case.states, case.candidates)) for case in cases]

    for case in cases:
        maker = CandidateBuilder(case.inquiry.found, "")
        case.candidates = read_and_follow.read_hits(case.memory._database, reader, maker, case.inquiry)
    cross_fitted("answers_alone", cases, each(features.standalone_features), labels(), linear)
    for case in cases:
        case.candidates = read_and_follow.collect_candidates(case.memory._database, reader, case.inquiry, "")
    for case, chances in zip(
        cases, cross_fitted("states", cases, each(features.assertion_features), labels(), network), strict=True
    ):
        for candidate, chance in zip(case.candidates, chances.tolist(), strict=True):
            candidate.p_asserted = chance

    rankings = [decide.rank_candidates(case.candidates) for case in cases]
    pairs = list(zip(cases, rankings, strict=True))
    rows = [
        features.confidence_features(case.inquiry.text, case.inquiry.found, case.candidates, ranked)
        for case, ranked in pairs
    ]
    is_right = [
        [] if case.question["category"] in ("list", "past", "ended") else [case.is_right(ranked[0][1])]
        for case, ranked in pairs
    ]
    right = cross_fitted("right", cases, rows, is_right, small_network)
    none = cross_fitted(
        "unanswerable", cases, rows, [[c.question["category"] in NO_ANSWER] for c in cases], small_network
    )
    return [
        decide.apply_thresholds(case.candidates, ranked, float(one[0]), float(other[0]))
        for (case, ranked), one, other in zip(pairs, right, none, strict=True)
    ]


def report(cases: list[Case], decisions: list[decide.AnswerDecision]) -> None:
    counts = defaultdict(Counter)
    for case, decision in zip(cases, decisions, strict=True):
        category, is_right = case.question["category"], any(map(case.is_right, decision.shown))
        if category not in ("list", "past", "ended"):
            outcome = {
                "sure": "right" if is_right else "wrong",
                "unsure": "shown" if is_right else "unsure",
                "unknown": "right" if category in NO_ANSWER else "declined",
            }[decision.certainty]
            for group in (category, "all"):
                counts[f"{case.life.name.partition('-')[0]}, {group}"][outcome] += 1
    outcomes = ["right", "shown", "unsure", "declined", "wrong"]
    rows = [
        [name, of.total(), *(100 * of[one] / of.total() for one in outcomes)] for name, of in sorted(counts.items())
    ]
    table(["cross-validated, %", "questions", *outcomes], rows)


def main(wordings: int, keep: Path | None) -> tuple[list[Case], list[decide.AnswerDecision]]:
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        cases = []
        for place, life in enumerate(read_lives("calibrate")):
            memory = stack.enter_context(Memory(folder / life.name, now=life.now))
            cases += cases_of(life, place % FOLDS, memory, wordings)
        cache = stack.enter_context(shelve.open(folder / "readings"))
        decisions = fit(cases, CachedReader(memory._context.reader.get(lambda _: None), cache))
    report(cases, decisions)
    return cases, decisions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wordings", type=int, default=1, help="How many of each question.")
    parser.add_argument("--keep", type=Path, help="A folder in which to keep the readings, for one adapter.")
    main(**vars(parser.parse_args()))
