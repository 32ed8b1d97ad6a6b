"""One change at two sizes, and a new device beside importing and embedding afresh."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from corpora import corpora, table

from stilltrue import Memory
from stilltrue.clock import Clock
from stilltrue.store.database import Database
from stilltrue.store.index import vectors

PASSPHRASE = "for the benchmark"
SMALL = 1000
ROUNDS = 25
QUERY = "a trip to the mountains"


def records(count: int) -> Iterator[dict[str, Any]]:
    """Short chat turns, numbered. They are the quickest text to embed, and so the hardest case for sync."""
    turns = [record for corpus in corpora("locomo") for record in corpus.records]
    for number, record in enumerate(islice(cycle(turns), count)):
        thread = f"{record['thread']} {number // len(turns)}"
        yield {**record, "text": f"{number}. {record['text']}", "thread": thread, "ref": str(number)}


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def add_with_random_vectors(memory: Memory, folder: Path, count: int) -> None:
    """Embedding them all would take most of an hour, and sync does not look inside a vector."""
    memory.add(records(8))
    memory.add(records(count), embed=False)
    with Database(folder, None, Clock()).write() as tx:
        space, tickets = vectors.get_embedding_space(tx), [chunk.ticket for chunk in vectors.queued_chunks(tx, -1)]
        vectors.put(tx, space, tickets, np.random.default_rng(0).standard_normal((len(tickets), space.dimensions)))


def start(folder: Path, count: int, *, embeds: bool) -> list[object]:
    remote, afresh = folder / "remote", None
    with Memory(folder / "first") as first, Memory(folder / "second") as second:
        if embeds:
            afresh = timed(lambda: (first.add(records(count)), first.search(QUERY)))
        else:
            add_with_random_vectors(first, folder / "first", count)
        alone = first.status().bytes
        sending = timed(lambda: first.sync(remote, PASSPHRASE))
        joining = timed(lambda: (second.sync(remote, PASSPHRASE), second.search(QUERY)))
        status = second.status()
        if (status.chunks, status.unembedded) != (count, 0) or second.search(QUERY).notes:
            raise SystemExit("The new device is not whole.")
        size = sum(path.stat().st_size for path in remote.rglob("*") if path.is_file())
        times = [afresh or "", joining, afresh / joining if afresh else "", sending]
        return [count, *times, size / 1e6, alone / 1e6, first.status().bytes / 1e6]


def one_change(folders: list[Path]) -> list[float]:
    """The median time to send a note and to take it in. The sizes take turns, so that load falls on both alike."""
    pairs = [(Memory(folder / "first"), Memory(folder / "second")) for folder in folders]
    times: list[list[float]] = [[] for _ in folders]
    for number in range(ROUNDS):
        for (first, second), taken in zip(pairs, times, strict=True):
            first.add({"text": f"Change number {number}."})
            taken.append(timed(first.sync) + timed(second.sync))
            if first.status().chunks != second.status().chunks:
                raise SystemExit("The change did not arrive.")
    return [1000 * median(taken) for taken in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--embedded", type=int, default=10_000, help="how many to embed afresh")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, middling, large = (Path(scratch, name) for name in ("small", "middling", "large"))
        with Memory(Path(scratch, "warm")) as memory:  # Neither side pays for loading the embedder.
            memory.add(records(8))
        header = ["chunks", "import and embed, s", "new device, s", "times as fast", "first send, s", "remote, MB"]
        rows = [start(small, SMALL, embeds=True), start(middling, given.embedded, embeds=True)]
        table([*header, "database, MB", "with sync, MB"], [*rows, start(large, given.chunks, embeds=False)])
        times = one_change([small, large])
        header = [f"one change at {size:,}, ms" for size in (SMALL, given.chunks)]
        table([*header, "ratio"], [[*times, f"{times[1] / times[0]:.2f}"]])


if __name__ == "__main__":
    main()
