"""Whether `ask` gives the value that is still true, beside the first hits of mem0 and plain FTS5.

Answers are graded by `grade.py`, which lies with the public data. With STILLTRUE_MODEL set, that model is used, with
the other settings of your own memory.
"""

import argparse
import importlib
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from corpora import DATA, read_lines, table
from lives import read_lives
from peers import Mem0, PlainFts5

from stilltrue import Memory
from stilltrue.search.filters import SearchFilters
from stilltrue.settings import SETTINGS_FILE, find_home

SETS = ("lives", "beam", "given-lives", "beam-development")
PEERS = {"mem0": Mem0, "fts5": PlainFts5}
# BEAM's chats up to this number were looked at while the answers were built. The rest shaped nothing.
DEVELOPMENT_CHATS = 5


def stores(name: str) -> Iterator[tuple[str, list[dict], list[dict]]]:
    """Each store's name, records and questions."""
    if name == "lives":
        yield from ((f"test-{life.name}", life.records, life.questions) for life in read_lives("test"))
        return
    folder = "beam" if name.startswith("beam") else "lives"
    for asked in sorted((DATA / folder).glob("*.questions.jsonl")):
        stem = asked.name.removesuffix(".questions.jsonl")
        if folder == "lives" or (int(stem.rpartition("-")[2]) <= DEVELOPMENT_CHATS) == name.endswith("development"):
            yield f"{folder}-{stem}", read_lines(asked.with_name(f"{stem}.jsonl")), read_lines(asked)


def as_answer(refs: list[str], texts: dict[str, str]) -> SimpleNamespace:
    """A peer's first hit, as a sure answer."""
    sources = [SimpleNamespace(ref=ref) for ref in refs[:1]]
    return SimpleNamespace(found=bool(refs), text=texts[refs[0]] if refs else "", sources=sources)


def timed(times: list[float], call, *arguments):
    began = time.perf_counter()
    result = call(*arguments)
    times.append(time.perf_counter() - began)
    return result


def measure(name: str, folder: Path, options: argparse.Namespace) -> None:
    grade = importlib.import_module("grade")
    counts, found, times = defaultdict(Counter), defaultdict(list), defaultdict(list)
    for store, records, questions in list(stores(name))[: options.stores]:
        with Memory(folder / store, now=questions[0]["now"]) as memory, tempfile.TemporaryDirectory() as scratch:
            if (settings := find_home(None) / SETTINGS_FILE).exists():
                shutil.copy(settings, folder / store)
            memory.add(records)
            memory.ask(questions[0]["question"], incognito=True)
            peers = {label: PEERS[label](records, Path(scratch)) for label in options.peers}
            texts = {record["ref"]: record["text"] for record in records}
            for question in questions:
                text = question["question"]
                chat = memory.ask(question["after"]).chat if "after" in question else None
                answers = {"stilltrue": timed(times["ask"], memory.ask, text, chat)}
                timed(times["plain search"], memory._searcher.search, text, 10, SearchFilters())
                hits = {"stilltrue": [hit.ref for hit in timed(times["search"], memory.search, text).hits]}
                hits |= {label: peer.search(f"{question.get('after', '')} {text}") for label, peer in peers.items()}
                answers |= {label: as_answer(hits[label], texts) for label in peers}
                for label, answer in answers.items():
                    outcome = grade.outcome(question, answer)
                    counts[label, "all"][outcome] += 1
                    counts[label, question["category"]][outcome] += 1
                    if question["category"] == "update":
                        found[label].append(not set(question["evidence"]).isdisjoint(hits[label][:5]))
                    if options.verbose and label == "stilltrue" and outcome != "right":
                        print(f"{outcome}: {text} {question['values']}\n    {' '.join(answer.text.split())[:420]}")
    rows = [
        [label, category, of.total(), *(100 * of[outcome] / of.total() for outcome in grade.OUTCOMES)]
        for (label, category), of in sorted(counts.items(), key=lambda entry: entry[0][0] != "stilltrue")
        if label == "stilltrue" or category == "all" or name.startswith("beam")
    ]
    table([f"{name}, %", "category", "questions", *grade.OUTCOMES], rows)
    print("The newest statement in the first five hits:", *(f"{k} {sum(v) / len(v):.0%}" for k, v in found.items()))
    plain = median(times["plain search"])
    print(f"Against a search that does not follow ({1000 * plain:.1f} ms):", end=" ")
    print(*(f"{call} {median(times[call]) / plain:.2f}" for call in ("search", "ask")), "\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS[:2], help=f"Any of {', '.join(SETS)}.")
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--stores", type=int, help="Only the first so many of each set.")
    parser.add_argument("--keep", type=Path, help="A folder in which to keep the memories for the next run.")
    parser.add_argument("--verbose", action="store_true", help="Print each answer that is not right.")
    arguments = parser.parse_args()
    sys.path.append(str(DATA))
    with tempfile.TemporaryDirectory() as temporary:
        for chosen in arguments.sets:
            measure(chosen, arguments.keep or Path(temporary), arguments)
