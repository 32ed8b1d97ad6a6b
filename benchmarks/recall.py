"""Retrieval quality and warm speed through the public `add` and `search`, beside plain FTS5 and mem0."""

import argparse
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean, median

from corpora import Corpus, corpora, table
from peers import Mem0, PlainFts5

from stilltrue import Memory

SETS = ("locomo", "longmemeval", "xquad")
TURN = 20


class Stilltrue:
    def __init__(self, corpus: Corpus, folder: Path) -> None:
        self._home = folder / "home"
        self._end = max(record["time"] for record in corpus.records)
        self._now = self._end
        self._memory = Memory(self._home, now=self._now)
        self._memory.add(corpus.path)

    def set_clock(self, now: str | None) -> None:
        """A question with no date of its own is asked when the records end."""
        if (now or self._end) != self._now:
            self._memory.close()
            self._now = now or self._end
            self._memory = Memory(self._home, now=self._now)
            self._memory.search("warm up")

    def search(self, question: str) -> list[str]:
        return [hit.ref or "" for hit in self._memory.search(question, limit=10).hits]


def measure(name: str) -> list[list[object]]:
    scores: dict[str, list[tuple[float, bool, float]]] = defaultdict(list)
    by_category: dict[object, list[float]] = defaultdict(list)
    for corpus in corpora(name):
        with tempfile.TemporaryDirectory() as folder:
            ours = Stilltrue(corpus, Path(folder))
            peers = {"plain FTS5": PlainFts5, "mem0": Mem0}
            systems = {"stilltrue": ours, **{k: peer(corpus.records, Path(folder)) for k, peer in peers.items()}}
            # The systems take turns, so that a change in the machine's speed falls on all alike.
            for start, (label, system) in product(range(0, len(corpus.questions), TURN), systems.items()):
                system.search("warm up")
                for question in corpus.questions[start : start + TURN]:
                    if system is ours:
                        ours.set_clock(question.get("now"))
                    started = time.perf_counter()
                    refs = system.search(question["question"])
                    seconds = time.perf_counter() - started
                    evidence = set(question["evidence"])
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
    rows = [row for name in parser.parse_args().sets for row in measure(name)]
    table(["set (questions)", "system", "recall@10", "first hit right", "median ms", "time against ours"], rows)
