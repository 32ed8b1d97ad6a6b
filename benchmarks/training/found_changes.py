"""Fit the two scorers that find changes, on data/lives/calibrate: which earlier chunk, and whether it is changed."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from changes import changes_in, label_of
from lives import Life, overlap, read_lives
from training.fitting import fit_scorer, save, stacked

from stilltrue import Memory
from stilltrue.facts.changes import detect, earlier_passages
from stilltrue.models.scorers import load_scorer
from stilltrue.store import chunks
from stilltrue.store.index import vectors


@contextmanager
def opened(life: Life, folder: Path) -> Iterator[tuple]:
    with Memory(folder / life.name, now=life.now) as memory:
        memory.add(life.records)
        with memory._database.read() as tx:
            space = vectors.get_embedding_space(tx)
            index = earlier_passages.ChunkScanArrays(
                *memory._searcher.load_columns_and_bits(tx, space), space.dimensions
            )
            rows = chunks.fetch(tx, list(range(len(index.columns["time"]))))
            yield tx, index, rows, memory._context.statement_model.get(print)


def fit_antecedents(lives: list[Life], folder: Path) -> None:
    cases, labels, passed, looked_at = [], [], [], []
    for life in lives:
        with opened(life, folder) as (tx, index, rows, _):
            for chunk in rows.values():
                own, is_worded = (
                    [one for one in changes_in(life) if one.ref == chunk.ref],
                    earlier_passages.change_worded_spans(chunk),
                )
                passed += [bool(is_worded)] * len(own)
                looked_at.append(bool(is_worded))
                olds, features = earlier_passages.earlier_chunk_features(tx, index, chunk) if is_worded else ([], {})
                stating = {
                    old.ref
                    for new in own
                    for old in life.labels
                    if old.key == new.key and old.sign in "=>" and not overlap(old.value, new.value)
                }
                cases += [features] * bool(olds)
                labels += [old.ref in stating for old in olds]
    print(f"{np.mean(passed):.0%} of changes are worded as one, and {np.mean(looked_at):.0%} of all chunks.")
    save("antecedent", fit_scorer(stacked(cases), labels, hidden=6, decay=10))


def fit_changes(lives: list[Life], folder: Path) -> None:
    cases, labels, keys = [], [], []
    for life in lives:
        with opened(life, folder) as (tx, index, rows, model):
            for chunk in rows.values():
                for changes, features in detect.candidate_changes(tx, index, model, chunk, ""):
                    cases.append(features)
                    for one in changes:
                        old, new = rows[one.old].text[slice(*one.old_span)], chunk.text[slice(*one.new_span)]
                        labels.append(
                            label_of(life, (rows[one.old].ref, old), (chunk.ref, None if one.has_ended else new))
                        )
                        keys.append((life.name, one.new, one.new_span))
    features = stacked(cases)
    save("change", fit_scorer(features, list(map(bool, labels))))
    best = {
        key: (chance, label)
        for chance, _, key, label in sorted(
            zip(load_scorer("change")(features), range(len(keys)), keys, labels, strict=True)
        )
    }
    wanted = sum(len(changes_in(life)) for life in lives)
    print(f"{len(labels)} pairs were read.")
    for least in (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        listed = [(key[0], label) for key, (chance, label) in best.items() if chance >= least]
        found = {pair for pair in listed if pair[1] and pair[1].sign != "="}
        real = np.mean([bool(label) for _, label in listed])
        print(f"From {least}: {real:.0%} are real, and {len(found) / wanted:.0%} are found.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the stores here for the next run.")
    parser.add_argument("--lives", type=int, help="Use only so many.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for fit in (fit_antecedents, fit_changes):
            fit(read_lives("calibrate")[: arguments.lives], arguments.keep or Path(scratch))
