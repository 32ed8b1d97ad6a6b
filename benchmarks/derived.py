"""A large store, derived from real chunks, since embedding a million takes hours.

Each chunk is the first half of one real sentence and the second half of another, so words are as common as
they are in real text. Its vector is the sum of those two sentences' real vectors, a smaller share of a
third's, and noise, so that no two are alike and they cluster as real ones do.
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from corpora import corpora
from numpy.typing import NDArray
from peers import default_embedder

from stilltrue import Memory
from stilltrue.clock import Clock
from stilltrue.store.database import Database
from stilltrue.store.index import vectors
from stilltrue.text.sentences import sentence_spans

SETS = ("locomo", "longmemeval", "xquad")
START = datetime(2021, 1, 1)
YEARS = 5
THREAD_LENGTH = 20
# One real sentence for so many chunks, up to the most.
CHUNKS_PER_SENTENCE, MOST_SENTENCES = 40, 12_000
BATCH = 50_000
THIRD_SHARE, NOISE = 0.4, 0.015


def questions() -> list[str]:
    asked = [question["question"] for name in SETS for corpus in corpora(name) for question in corpus.questions]
    return random.Random(0).sample(asked, len(asked))


def run(measure: Callable[[Path, int], None], description: str | None, usual_size: int) -> None:
    """A benchmark's command line. `measure` gets the folder of a store, and its size."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--chunks", type=int, default=usual_size)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the store here for the next run.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)) / str(arguments.chunks)
        build(folder, arguments.chunks)
        measure(folder, arguments.chunks)


def build(folder: Path, size: int) -> None:
    """Makes `folder/home`, and `folder/vectors.npy` with the exact vectors in chunk order. Reuses both."""
    if (folder / "complete").exists():
        return
    sentences, authors = _real_sentences(min(max(size // CHUNKS_PER_SENTENCE, 100), MOST_SENTENCES))
    real = default_embedder().embed(sentences)
    chance = np.random.default_rng(0)
    picks = chance.integers(len(sentences), size=(size, 3))
    with Memory(folder / "home") as memory:
        records = _records(sentences, authors, picks)
        memory.add([next(records)])  # One really embedded, so that the store records its embedder.
        memory.add(records, embed=False)
        if memory.status().chunks != size:
            raise RuntimeError("A derived record did not become exactly one chunk.")
    exact = np.lib.format.open_memmap(folder / "vectors.npy", "w+", np.float32, (size, real.shape[1]))
    database = Database(folder / "home", None, Clock())
    for start in range(0, size, BATCH):
        first, second, third = picks[start : start + BATCH].T
        mixed = real[first] + real[second] + THIRD_SHARE * real[third]
        mixed += NOISE * chance.standard_normal(mixed.shape, np.float32)
        exact[start : start + BATCH] = mixed = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
        with database.write() as tx:
            if start == 0:
                vectors.enqueue(tx, 1)
            within = "SELECT ticket FROM unembedded WHERE chunk BETWEEN ? AND ? ORDER BY chunk"
            tickets = [ticket for (ticket,) in tx.rows(within, start + 1, start + BATCH)]
            vectors.put(tx, vectors.get_embedding_space(tx), tickets, mixed)
    database.close()
    exact.flush()
    (folder / "complete").touch()


def _real_sentences(count: int) -> tuple[list[str], list[str]]:
    records = [record for name in SETS for corpus in corpora(name) for record in corpus.records]
    found = {r["text"][start:end].strip() for r in records for start, end in sentence_spans(r["text"])}
    usable = sorted(sentence for sentence in found if 60 <= len(sentence) <= 300)
    authors = sorted({record["author"] for record in records if "author" in record})
    return random.Random(0).sample(usable, min(count, len(usable))), authors


def _records(sentences: list[str], authors: list[str], picks: NDArray[np.int64]) -> Iterator[dict[str, Any]]:
    split = [sentence.split() for sentence in sentences]
    step = timedelta(days=365 * YEARS) / len(picks)
    for number, (first, second, _) in enumerate(picks.tolist()):
        one, other, thread = split[first], split[second], number // THREAD_LENGTH
        yield {
            "text": " ".join(one[: len(one) // 2] + other[len(other) // 2 :]),
            "time": START + step * number,
            "author": authors[(thread + number % 2) % len(authors)],
            "thread": str(thread),
        }
