"""The public data that the benchmarks read. It is not part of the project: docs/benchmarks.md says where it is from."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("STILLTRUE_BENCH_DATA") or Path(__file__).parents[2] / "shared" / "data")
OWN = Path(__file__).parent / "data"
# LoCoMo's fifth category has no answer in the conversation.
_ADVERSARIAL = 5


@dataclass(frozen=True)
class Corpus:
    """One store's records, and the questions that have evidence among them."""

    path: Path
    records: list[dict[str, Any]]
    questions: list[dict[str, Any]]


def read_lines(path: Path) -> list[dict[str, Any]]:
    if not path.exists():
        sys.exit(f"{path} is missing. Set STILLTRUE_BENCH_DATA to the folder that docs/benchmarks.md describes.")
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def corpora(name: str, *, translated: bool = False) -> Iterator[Corpus]:
    for asked in sorted((DATA / name).glob("*.questions.jsonl")) or [DATA / name / "questions.jsonl"]:
        if asked.name.startswith("paragraphs-") != translated:  # XQuAD in other languages.
            continue
        questions = [q for q in read_lines(asked) if q["evidence"] and q.get("category") != _ADVERSARIAL]
        path = asked.with_name(asked.name.replace(".questions", ""))
        yield Corpus(path, read_lines(path), questions)


def table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    print(flush=True)
