"""`remember`, a look-up and an answer at 100,000 facts against 1,000, with mem0 at 1,000 beside them.

The facts are made up. They come in as an export does, and every statement is embedded.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from corpora import table
from peers import Mem0

from stilltrue import Memory
from stilltrue.documents import digest

ATTRIBUTES = ("opening hours", "price", "owner", "phone number", "address")
SYLLABLES = "ba ce di fo gu ha ki lo mu ne pi ro sa tu ve wi xo yu za lin".split()
ROUNDS = 100


def place(number: int) -> str:
    powers = range(4 if number < 20**4 else 5)
    return "".join(SYLLABLES[number // 20**power % 20] for power in powers).capitalize() + " Museum"


def statement(number: int) -> dict[str, Any]:
    """One in ten is a liking of the user's, and one in ten a note. The rest are about places, five to each."""
    name, attribute, value = place(number // 5), ATTRIBUTES[number % 5], f"v{number}"
    if number % 50 < 5:
        return {"text": f"I like {name} {value}.", "subject": "user", "attribute": "likes", "value": f"{name} {value}"}
    if number % 50 < 10:
        return {"text": f"The guide at {name} spoke of {value}."}
    return {"text": f"The {attribute} of {name} is {value}.", "subject": name, "attribute": attribute, "value": value}


def exported(count: int) -> Iterator[dict[str, Any]]:
    for number in range(count):
        said, gid = statement(number), digest(number).hex()
        common = {"id": gid, "text": said["text"], "time": "2026-03-08T12:00:00+00:00", "scope": "personal"}
        origins = {"document": gid, "position": 0, "origins": [["", gid]]}
        yield {"stilltrue": "chunk", **common, **origins, "kind": "statement", "author": "user", "dated": True}
        voice = {"source": "user", "trust": "user", "confidence": 1}
        yield {"stilltrue": "observation", **common, **said, **voice, "act": "state", "chunk": gid}


def operations(memory: Memory, count: int) -> dict[str, Callable[[int], object]]:
    chance = random.Random(1)

    def known() -> str:
        return place(chance.randrange(count // 50) * 10 + 2 + chance.randrange(8))

    def supersede(round: int) -> None:
        [verdict] = memory.remember(f"It costs €{round} now.", subject=known(), attribute="price", value=f"€{round}")
        assert verdict.action == "supersede"

    def look_up(_: int) -> None:
        name = known()
        assert memory.facts(f"who is the owner of {name}?")[0].subject == name

    return {
        "remember, replacing a value": supersede,
        "remember, from plain text": lambda round: memory.remember(f"I love {place(round)} cakes."),
        "remember, a note": lambda round: memory.remember(f"The queue at {known()} was long on day {round}."),
        "facts(query)": look_up,
        "facts(subject=)": lambda _: memory.facts(subject=known()),
        "facts(query), a common word": lambda _: memory.facts("price"),
        "facts(query), by meaning alone": lambda _: memory.facts("admission charges proprietors galleries"),
        "ask": lambda _: memory.ask(f"Who is the owner of {known()}?"),
    }


def milliseconds(operation: Callable[[int], object], round: int) -> float:
    start = time.perf_counter()
    operation(round)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="A folder in which to keep the memories for another run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes, suites = (1000, options.facts), []
        for size in sizes:
            memory = Memory((options.keep or Path(folder)) / str(size), now="2026-03-09T12:00")
            if memory.status().facts < size:
                assert not memory.add(exported(size)).skipped
            suites.append(operations(memory, size))
        offset, rows = time.time_ns() // 10**9 % 100_000, []
        # Reading comes first, while the small memory is still as small as it says.
        for name in sorted(suites[0], key=lambda name: name.startswith("remember")):
            # In turns, so that the machine's moods fall on both alike.
            times = [[milliseconds(suite[name], offset + round) for suite in suites] for round in range(ROUNDS)]
            small, large = map(statistics.median, zip(*times, strict=True))
            rows.append([name, small, large, f"{large / small:.2f}"])
        table(["median, ms", *(f"{size:,} facts" for size in sizes), "ratio"], rows)
        peer = Mem0([{"text": statement(number)["text"], "ref": str(number)} for number in range(1000)], Path(folder))
        calls = {
            "add": lambda round: peer.add({"text": f"I love {place(round)} cakes.", "ref": "new"}),
            "search": lambda round: peer.search(f"who is the owner of {place(round)}?"),
        }
        medians = [statistics.median(milliseconds(call, round) for round in range(100)) for call in calls.values()]
        ours = {row[0]: row[1] for row in rows}
        pairs = zip(calls, medians, (ours["remember, from plain text"], ours["facts(query)"]), strict=True)
        table(
            ["mem0, 1,000 memories", "ms", "times ours"],
            [[name, theirs, theirs / own] for name, theirs, own in pairs],
        )
