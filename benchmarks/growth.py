"""How `search` and `ask` slow as the memory grows, beside a search that does not follow, and their peak memory."""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path
from statistics import median

import derived
from corpora import table
from million import warm

from stilltrue import Memory
from stilltrue.search.filters import SearchFilters

QUESTIONS = 60


def measure(home: Path, questions: list[str]) -> list[float]:
    """Median milliseconds of each call, which take turns, and then the peak resident megabytes of this process."""
    with Memory(home, now="2026-01-01") as memory:
        calls = (
            lambda question: memory._searcher.search(question, 10, SearchFilters()),
            memory.search,
            lambda question: memory.ask(question, incognito=True),
        )
        times = [[] for _ in calls]
        for place, question in enumerate(questions):
            # Whichever comes first reads the pages that the others then find in the cache.
            for turn in range(len(calls)):
                which, began = (place + turn) % len(calls), time.perf_counter()
                calls[which](question)
                times[which].append(1000 * (time.perf_counter() - began))
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return [*(median(own[3:]) for own in times), peak]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the stores here for the next run.")
    parser.add_argument("--chunks", type=int, nargs=2, default=[100_000, 1_000_000], metavar=("SMALL", "LARGE"))
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.chunks:
            derived.build(folder := (arguments.keep or Path(scratch)) / str(size), size)
            warm(folder / "home" / "memory.db")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                rows.append([f"{size:,}", *pool.apply(measure, (folder / "home", derived.questions()[:QUESTIONS]))])
    rows.append(["growth", *(f"{large / small:.2f}" for small, large in zip(rows[0][1:], rows[1][1:], strict=True))])
    table(["chunks", "search that does not follow, ms", "`search`, ms", "`ask`, ms", "peak MB"], rows)
