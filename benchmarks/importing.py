"""Import speed beside the bare embedder, and the peak memory of an import as its input grows."""

import argparse
import json
import tempfile
import time
from itertools import cycle, groupby
from pathlib import Path
from statistics import median

from corpora import corpora, table
from exports import measured
from peers import default_embedder

from stilltrue import Memory
from stilltrue.clock import Clock
from stilltrue.search.embedding import text_to_embed
from stilltrue.store.database import Database
from stilltrue.store.index import vectors

ROUNDS = 3


def throughput(source: Path) -> tuple[int, float, float]:
    """Chunks, and chunks a second for the whole `add` and for the embedder alone on the same texts."""
    with tempfile.TemporaryDirectory() as home, Memory(home) as memory:
        memory.add(source, embed=False)
        with Database(Path(home), None, Clock()).read() as tx:
            texts = [text_to_embed(chunk.title, chunk.heading, chunk.text) for chunk in vectors.queued_chunks(tx, -1)]
    embedder, whole, bare = default_embedder(), [], []
    embedder.embed(texts[:8])
    for _ in range(ROUNDS):
        started = time.perf_counter()
        embedder.embed(texts)
        bare.append(time.perf_counter() - started)
        with tempfile.TemporaryDirectory() as home:
            started = time.perf_counter()
            with Memory(home) as memory:
                memory.add(source)
            whole.append(time.perf_counter() - started)
    return len(texts), len(texts) / median(whole), len(texts) / median(bare)


def write_articles(folder: Path) -> Path:
    folder.mkdir()
    for number, (title, records) in enumerate(groupby(next(corpora("xquad")).records, lambda r: r["title"])):
        sentences = [record["text"] for record in records]
        paragraphs = (" ".join(sentences[start : start + 4]) for start in range(0, len(sentences), 4))
        (folder / f"{number}.md").write_text("\n\n".join([f"# {title}", *paragraphs]), encoding="utf-8")
    return folder


def peak_memory(path: Path, megabytes: int) -> tuple[float, float]:
    """Peak MB and seconds of the `add` command on a file of real turns, repeated and numbered."""
    with path.open("w", encoding="utf-8") as file:
        for number, record in enumerate(cycle(next(corpora("longmemeval")).records)):
            text = f"{number}. {record['text']}"
            line = json.dumps({**record, "text": text, "ref": number}) if path.suffix == ".jsonl" else text + "\n"
            file.write(line + "\n")
            if file.tell() > megabytes * 2**20:
                break
    with tempfile.TemporaryDirectory() as home:
        return measured("-m", "stilltrue", "add", "--no-embed", str(path), home=home)


def speed(scratch: Path) -> None:
    inputs = {"short records": next(corpora("locomo")).path, "Markdown files": write_articles(scratch / "md")}
    speeds = {name: throughput(source) for name, source in inputs.items()}
    rows = [[name, *figures, 100 * figures[1] / figures[2]] for name, figures in speeds.items()]
    table(["input", "chunks", "`add`, chunks/s", "bare embedder, chunks/s", "%"], rows)


def memory(scratch: Path, megabytes: list[int]) -> None:
    sizes = [(name, size) for name in ("records.jsonl", "one.txt") for size in megabytes]
    rows = [[name, size, *peak_memory(scratch / name, size)] for name, size in sizes]
    table(["input", "MB", "peak resident MB", "seconds until searchable"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("speed", "memory"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[5, 50], metavar="MB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "memory":
            speed(Path(folder))
        if arguments.only != "speed":
            memory(Path(folder), arguments.sizes)
