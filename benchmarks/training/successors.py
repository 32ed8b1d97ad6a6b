"""Fit the scorers that follow a passage forward, on data/lives/train."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from lives import Life, read_lives
from peers import default_embedder
from training import query_shift
from training.fitting import fit_scorer, fit_word_scorer, save, stacked

from stilltrue import Memory
from stilltrue.search import later_hits, successor_chunks
from stilltrue.search.filters import SearchFilters
from stilltrue.store import chunks
from stilltrue.text.terms import split_words

HELD_OUT = 4  # One life in so many.


@contextmanager
def holding(life: Life) -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as home, Memory(home, now=life.now) as memory:
        memory.add(life.records)
        yield memory


def change_wording(lives: list[Life]) -> dict:
    texts, labels, groups = [], [], []
    for life in lives:
        changes = {label.ref for label in life.labels if label.sign in ">-"}
        texts += [successor_chunks.unigrams_and_bigrams(split_words(record["text"])) for record in life.records]
        labels += [record["ref"] in changes for record in life.records]
        groups += [life.name] * len(life.records)
    return fit_word_scorer(texts, labels, groups, least_groups=5, decay=0.5)


def cases_of(
    life: Life,
) -> Iterator[
    tuple[successor_chunks.AnchorSuccessorPairs, list[successor_chunks.AnchorChunk], dict, set[str], set[str]]
]:
    """For each wording of each question: its pairs, their chunks, and the records on its matter and that change it."""
    with holding(life) as memory:
        for question in life.questions:
            own = [label for label in life.labels if label.key == question["key"]]
            changes = {label.ref for label in own if label.sign in ">-"}
            for wording in question["wordings"][:2] if "after" not in question else ():
                found = memory._searcher.search(wording, 10, SearchFilters())
                anchors = later_hits.select_anchors(found.result.hits)
                known = [hit.id.number for hit in found.result.hits]
                with memory._database.read() as tx:
                    if found.state and (pairs := successor_chunks.candidate_pairs(tx, found.state, anchors, known)):
                        rows = chunks.fetch(tx, pairs.chunks.tolist())
                        yield pairs, anchors, rows, {label.ref for label in own}, changes


def labels_of(
    pairs: successor_chunks.AnchorSuccessorPairs, anchors: list, rows: dict, own: set[str], changes: set[str]
) -> list[bool]:
    return [
        anchors[place].chunk.ref in own and rows[number].ref in changes
        for place, number in zip(pairs.anchors.tolist(), pairs.chunks.tolist(), strict=True)
    ]


def main() -> None:
    lives, embedder = read_lives("train"), default_embedder()
    changes = {life.name: query_shift.changes_of(life, embedder) for life in lives}

    def fit_inputs(these: list[Life]) -> None:
        query_shift.fit_and_save([found for life in these if (found := changes[life.name])])
        save("change_wording", change_wording(these))

    # The shift and the wording's scorer would look better than they are on lives that they were fitted on.
    fit_inputs([life for place, life in enumerate(lives) if place % HELD_OUT])
    cases = [case for life in lives[::HELD_OUT] for case in cases_of(life)]
    labels = np.concatenate([labels_of(*case) for case in cases])
    save("successor_by_vectors", fit_scorer(stacked(case[0].features for case in cases), labels))

    features, labels = [], []
    for pairs, anchors, rows, *refs in cases:
        best = pairs.keep_best(later_hits.MAX_SCORED_CHUNKS)
        kept = {number: rows[number] for number in best.chunks.tolist()}
        features.append({**best.features, **successor_chunks.text_features(best, anchors, kept)})
        labels += labels_of(best, anchors, rows, *refs)
    save("successor", fit_scorer(stacked(features), labels, hidden=8, decay=10, members=3))
    fit_inputs(lives)
    print(f"{len(labels):,} pairs, of which {sum(labels):,} are changes.")


if __name__ == "__main__":
    main()
