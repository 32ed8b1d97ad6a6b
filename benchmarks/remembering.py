"""What `remember` costs: beside a search, and with 1,000 values in one slot against 100."""

import statistics
import tempfile
import time
from collections.abc import Callable

from corpora import table
from lives import read_lives
from retiring import pairs_in

from stilltrue import Memory
from stilltrue.search.filters import SearchFilters

STATEMENTS = 150


def seconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def beside_a_search() -> None:
    """In one life's memory, which gains everyday statements as it goes. The two take turns."""
    life, pairs = read_lives("test")[0], pairs_in("calibrate")[::4][:STATEMENTS]
    questions = [question["question"] for question in life.questions]
    with tempfile.TemporaryDirectory() as home, Memory(home, now=life.now) as memory:
        memory.add(life.records)
        for pair in pairs:
            memory.remember(pair["first"])
        times = [
            (
                seconds(memory._searcher.search, questions[place % len(questions)], 10, SearchFilters()),
                seconds(memory.remember, pair["second"]),
            )
            for place, pair in enumerate(pairs)
        ]
    searches, statements = zip(*times, strict=True)
    search = statistics.median(searches)
    rows = [("Median", statistics.median(statements)), ("95th percentile", statistics.quantiles(statements, n=20)[-1])]
    table(
        ["remember", "ms", "in searches that do not follow"], [[name, 1000 * own, own / search] for name, own in rows]
    )


def in_one_slot() -> None:
    ways = {
        "Slot given": lambda memory, value: memory.remember(
            "The price.", subject="zoo", attribute="price", value=value
        ),
        "Read from text": lambda memory, value: memory.remember(f"My locker code is {value}."),
    }
    rows = []
    for name, remember in ways.items():
        with tempfile.TemporaryDirectory() as home, Memory(home) as memory:
            memory.remember("I live in Oslo.")
            times = [seconds(remember, memory, str(value)) for value in range(1000, 2000)]
            assert len(memory.facts()) == 2
        rows.append([name, sum(times[:100]), sum(times), sum(times) / sum(times[:100])])
    table(["values in one slot", "100, s", "1,000, s", "ratio"], rows)


if __name__ == "__main__":
    beside_a_search()
    in_one_slot()
