"""Retrieval quality and warm speed through the public `add` and `search`, beside plain FTS5 and mem0."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

from corpora import Corpus, corpora, table
from peers import Mem0, PlainFts5, Records

from stilltrue import Memory

SETS = ("locomo", "longmemeval", "xquad")
TURN = 20


class Stilltrue:
    def __init__(self, records: Records, folder: Path) -> None:
        self._home, self._now = folder / "home", max(record["time"] for record in records)
        self._memory = Memory(self._home, now=self._now)
        self._memory.add(records)

    def set_clock(self, now: str) -> None:
        if now != self._now:
            self._memory.close()
            self._now = now
            self._memory = Memory(self._home, now=self._now)
            self._memory.search("warm up")

    def search(self, question: str) -> list[str]:
        return [hit.ref or "" for hit in self._memory.search(question, limit=10).hits]


@contextmanager
def holding(held: list[Corpus]) -> Iterator[dict[str, Any]]:
    """Each system, with these corpora in one store. Refs and threads are only unique within a corpus."""
    records = [
        record | {field: f"{corpus.path.stem}/{record[field]}" for field in ("ref", "thread")}
        for corpus in held
        for record in corpus.records
    ]
    with tempfile.TemporaryDirectory() as folder:
        systems = {"stilltrue": Stilltrue, "plain FTS5": PlainFts5, "mem0": Mem0}
        yield {label: system(records, Path(folder)) for label, system in systems.items()}


def measure(name: str, pooled: dict[str, Any] | None) -> list[list[object]]:
    scores: dict[str, list[tuple[float, bool, float]]] = defaultdict(list)
    by_category: dict[object, list[float]] = defaultdict(list)
    for corpus in corpora(name):
        with nullcontext(pooled) if pooled else holding([corpus]) as systems:
            ours, end = systems["stilltrue"], max(record["time"] for record in corpus.records)
            # The systems take turns, so that a change in the machine's speed falls on all alike.
            for start, (label, system) in product(range(0, len(corpus.questions), TURN), systems.items()):
                system.search("warm up")
                for question in corpus.questions[start : start + TURN]:
                    if system is ours:  # A question with no date of its own is asked when the records end.
                        ours.set_clock(question.get("now") or end)
                    started = time.perf_counter()
                    refs = system.search(question["question"])
                    seconds = time.perf_counter() - started
                    evidence = {f"{corpus.path.stem}/{ref}" for ref in question["evidence"]}
                    recall = len(evidence.intersection(refs)) / len(evidence)
                    scores[label].append((recall, bool(evidence.intersection(refs[:1])), seconds))
                    if system is ours and "category" in question:
                        by_category[question["category"]].append(recall)
    for category, recalls in sorted(by_category.items()):
        print(f"{name}, category {category}: {100 * mean(recalls):.1f} on {len(recalls)} questions")
    own_time = median(row[2] for row in scores["stilltrue"])
    rows = []
    for label, results in scores.items():
        recalls, firsts, times = zip(*results, strict=True)
        figures = 100.0 * mean(recalls), 100.0 * mean(firsts), 1000 * median(times), f"{median(times) / own_time:.2f}"
        rows.append([f"{name} ({len(results)})", label, *figures])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--pooled", action="store_true", help="Put all the sets in one store.")
    arguments = parser.parse_args()
    with holding([one for name in SETS for one in corpora(name)]) if arguments.pooled else nullcontext() as pooled:
        rows = [row for name in arguments.sets for row in measure(name, pooled)]
    table(["set (questions)", "system", "recall@10", "first hit right", "median ms", "time against ours"], rows)
