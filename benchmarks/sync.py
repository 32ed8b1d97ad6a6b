"""One change at two sizes, and a new device beside importing and embedding afresh."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from corpora import corpora, table

from stilltrue import Memory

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


def start(folder: Path, count: int) -> list[object]:
    remote = folder / "remote"
    with Memory(folder / "first") as first, Memory(folder / "second") as second:
        afresh = timed(lambda: (first.add(records(count)), first.search(QUERY)))
        alone = first.status().bytes
        sending = timed(lambda: first.sync(remote, PASSPHRASE))
        joining = timed(lambda: (second.sync(remote, PASSPHRASE), second.search(QUERY)))
        status = second.status()
        if (status.chunks, status.unembedded) != (first.status().chunks, 0) or second.search(QUERY).notes:
            raise SystemExit("The new device is not whole.")
        size = sum(path.stat().st_size for path in remote.rglob("*") if path.is_file())
        return [count, afresh, joining, afresh / joining, sending, size / 1e6, alone / 1e6, first.status().bytes / 1e6]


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
    sizes = SMALL, parser.parse_args().chunks
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("small", "large")]
        with Memory(Path(scratch, "warm")) as memory:  # Neither side pays for loading the embedder.
            memory.add(records(8))
        header = ["chunks", "import and embed, s", "new device, s", "times as fast", "first send, s", "remote, MB"]
        table([*header, "database, MB", "with sync, MB"], list(map(start, folders, sizes)))
        small, large = one_change(folders)
        table([*(f"one change at {size:,}, ms" for size in sizes), "ratio"], [[small, large, f"{large / small:.2f}"]])


if __name__ == "__main__":
    main()
