"""Search within and across languages on XQuAD's paragraphs, with the multilingual embedder and without it."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from corpora import Corpus, corpora, table

from stilltrue import Memory

Questions = list[tuple[str, list[str]]]
"""Each question with the refs of its evidence."""

_FIELDS = {"same language": "question", "English": "english"}


def measure(home: Path, records: list[dict[str, Any]], sets: dict[str, Questions]) -> Iterator[list[object]]:
    with Memory(home, now="2026-01-01") as memory:
        memory.config.set("embedder.multilingual", "auto")
        memory.add(records)
        for name, questions in sets.items():
            row: list[object] = [home.name, name, len(questions)]
            for setting in ("off", "auto"):
                memory.config.set("embedder.multilingual", setting)
                found = [([hit.ref for hit in memory.search(text).hits], refs) for text, refs in questions]
                row.append(f"{mean(bool(hits) and hits[0] in refs for hits, refs in found):.1%}")
                row.append(f"{mean(len(set(hits) & set(refs)) / len(refs) for hits, refs in found):.1%}")
            yield row


def asked(questions: list[dict[str, Any]], field: str, step: int) -> Questions:
    return [(question[field], question["evidence"]) for question in questions[::step] if question["evidence"]]


def mixed(foreign: Corpus, english: Corpus, step: int) -> tuple[list[dict[str, Any]], dict[str, Questions]]:
    """Every other article is in English, and a chat is added, so that most of the memory is English."""
    chat = next(iter(corpora("locomo")))
    in_english = list(dict.fromkeys(record["thread"] for record in english.records))[::2]
    pairs = list(zip(english.questions, foreign.questions, strict=True))
    on_english = [one | {"foreign": other["question"]} for one, other in pairs if _article(one) in in_english]
    on_foreign = [other for one, other in pairs if _article(one) not in in_english]
    refs = {ref for question in on_foreign for ref in question["evidence"]}
    records = [record for record in english.records if record["thread"] in in_english]
    records += [*chat.records, *(record for record in foreign.records if record["ref"] in refs)]
    return records, {
        "English on the chat": asked(chat.questions, "question", 1),
        "English on English": asked(on_english, "question", step),
        "English on foreign": asked(on_foreign, "english", step),
        "foreign on English": asked(on_english, "foreign", step),
        "foreign on foreign": asked(on_foreign, "question", step),
    }


def _article(question: dict[str, Any]) -> str:
    return str(question["evidence"][0].rpartition(":")[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=1, help="Ask only one question in so many.")
    parser.add_argument("--homes", type=Path, help="Keep the memories in this folder, to use them again.")
    parser.add_argument("--only", default="", help="Only the memories whose names have this.")
    options = parser.parse_args()
    [english], foreign = corpora("xquad"), list(corpora("xquad", translated=True))
    memories = {
        corpus.path.stem: (
            corpus.records,
            {name: asked(corpus.questions, field, options.step) for name, field in _FIELDS.items()},
        )
        for corpus in foreign
    }
    memories["mixed"] = mixed(foreign[0], english, options.step)
    with tempfile.TemporaryDirectory() as scratch:
        chosen = {name: held for name, held in memories.items() if options.only in name}
        rows = [row for name, held in chosen.items() for row in measure(Path(options.homes or scratch, name), *held)]
    table(["memory", "questions", "n", "first, without", "recall@10, without", "first", "recall@10"], rows)


if __name__ == "__main__":
    main()
