"""The vector step and the whole search at a million chunks, beside sqlite-vec's `vec0`."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import apsw
import derived
import numpy as np
from corpora import table
from numpy.typing import NDArray
from peers import default_embedder

from stilltrue import Memory
from stilltrue.clock import Clock
from stilltrue.search.searcher import CANDIDATES_PER_RETRIEVER
from stilltrue.search.vector_search import VectorScan
from stilltrue.store.database import Database
from stilltrue.store.index import vectors
from stilltrue.store.index.catalog import CatalogReader

Vectors = NDArray[np.float32]


def timed(run: Callable[[Any], Any], inputs: Sequence[Any]) -> tuple[list[Any], list[float]]:
    """The first input only warms up."""
    results, times = [], []
    for given in inputs:
        started = time.perf_counter()
        results.append(run(given))
        times.append(1000 * (time.perf_counter() - started))
    return results[1:], times[1:]


def warm(path: Path) -> None:
    """Brings a file into the system's cache, as `vec0`'s first scan does for its own."""
    with path.open("rb") as file:
        while file.read(2**24):
            pass


def vec0_scans(folder: Path, exact: Vectors, queries: Vectors) -> list[float]:
    import sqlite_vec

    sql = apsw.Connection(str(folder / "vec0.db"))
    sql.enable_load_extension(True)
    sql.load_extension(sqlite_vec.loadable_path())
    if not sql.table_exists(None, "v"):
        with sql:
            sql.execute(f"CREATE VIRTUAL TABLE v USING vec0 (vector float[{exact.shape[1]}])")
            sql.executemany("INSERT INTO v (vector) VALUES (?)", ((row.tobytes(),) for row in exact))
    nearest = "SELECT rowid FROM v WHERE vector MATCH ? AND k = 10"
    return timed(lambda query: sql.execute(nearest, (query.tobytes(),)).fetchall(), list(queries))[1]


def vector_step(folder: Path, exact: Vectors, queries: Vectors) -> tuple[list[float], float]:
    database, catalog, bits = Database(folder / "home", None, Clock()), CatalogReader(), vectors.SignBitsReader()

    def nearest(query: Vectors) -> set[int]:
        with database.read() as tx:
            scan = VectorScan(bits.read(tx, vectors.get_embedding_space(tx)), query)
            chunks, cosines = scan.cosines(tx, scan.shortlist(catalog.read(tx).visible, CANDIDATES_PER_RETRIEVER))
        return set(chunks[np.argsort(-cosines)[:10]].tolist())

    found, times = timed(nearest, list(queries))
    cosines = (row for some in np.array_split(queries[1:], 4) for row in some @ exact.T)
    truths = [np.argpartition(-row, 10)[:10] + 1 for row in cosines]
    return times, float(
        np.mean([len(ours.intersection(truth)) / 10 for ours, truth in zip(found, truths, strict=True)])
    )


def whole_search(home: Path, questions: list[str]) -> tuple[list[float], float]:
    """Runs in a process of its own, so that its peak memory is that of searching alone."""
    with Memory(home, now="2026-01-01") as memory:
        times = timed(memory.search, questions)[1]
    if sys.platform == "darwin":
        return times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # On Linux, ru_maxrss starts from the parent's.
    return times, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main(folder: Path, size: int) -> None:
    exact, questions = np.load(folder / "vectors.npy", mmap_mode="r"), derived.questions()
    queries = default_embedder().embed(questions[:201])
    scan = float(np.median(vec0_scans(folder, exact, queries[:16])))
    warm(folder / "home" / "memory.db")
    step, recall = vector_step(folder, exact, queries)
    warm(folder / "home" / "memory.db")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        whole, resident = pool.apply(whole_search, (folder / "home", questions[:501]))
    figures = {
        "one `vec0` scan, median": scan,
        "vector step, median": float(np.median(step)),
        "whole search, median": float(np.median(whole)),
        "whole search, p95": float(np.percentile(whole, 95)),
    }
    table([f"{size:,} chunks", "ms", "times as fast as `vec0`"], [[k, v, scan / v] for k, v in figures.items()])
    print(f"Recall@10 of the vector step against exact search: {recall:.3f}")
    print(f"Peak resident memory while searching: {resident:.0f} MB")


if __name__ == "__main__":
    derived.run(main, __doc__, 1_000_000)
