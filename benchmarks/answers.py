"""Scores `ask` on LoCoMo, with the model that your settings or STILLTRUE_MODEL name, or with none.

A hosted model is paid for each question.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from corpora import corpora, read_lines, table
from peers import PlainFts5

from stilltrue import Memory
from stilltrue.search.filters import SearchFilters
from stilltrue.settings import SETTINGS_FILE, find_home
from stilltrue.text.terms import stemmed_words

CATEGORIES = {1: "several pieces", 2: "temporal", 3: "inference", 4: "one piece"}
# These were looked at while the answers were built. The others shaped only the ranking of search.
DEVELOPMENT = ("conv-26", "conv-30")
_UNSCORED = {"a", "an", "the", "and"}


def scored(text: str, refs: list[str | None], question: dict[str, Any]) -> list[float]:
    """The share of the gold answer's words that it has, word F1, and whether it cites the evidence."""
    given, gold = (
        Counter(t for t in stemmed_words(str(part)) if t not in _UNSCORED) for part in (text, question["answer"])
    )
    common = (given & gold).total()
    recall, f1 = common / max(gold.total(), 1), 2 * common / max(given.total() + gold.total(), 1)
    return [100 * recall, 100 * f1, 100.0 * any(ref in question["evidence"] for ref in refs)]


def main(limit: int | None, development: bool) -> None:
    sets = [corpus for corpus in corpora("locomo") if (corpus.path.stem in DEVELOPMENT) == development]
    asked = {corpus.path: [*corpus.questions, *of_the_wrong_person(corpus.path)] for corpus in sets}
    every = [json.dumps(question) for questions in asked.values() for question in questions]
    drawn = set(random.Random(0).sample(every, min(limit, len(every))) if limit else every)
    scores, costs, models, wrong_person = defaultdict(list), [], Counter(), Counter()
    for corpus in sets:
        questions = [question for question in asked[corpus.path] if json.dumps(question) in drawn]
        with tempfile.TemporaryDirectory() as home, Memory(home, now=corpus.records[-1]["time"]) as memory:
            if (settings := find_home(None) / SETTINGS_FILE).exists():
                shutil.copy(settings, Path(home) / SETTINGS_FILE)
                (Path(home) / "models").symlink_to(settings.with_name("models"))
            memory.add(corpus.path if questions else [])
            peer, said = PlainFts5(corpus.records, Path(home)), {record["ref"]: record for record in corpus.records}
            for question in questions:
                began = time.perf_counter()
                answer = memory.ask(question["question"], incognito=True)
                answered = time.perf_counter()
                memory._searcher.search(question["question"], 10, SearchFilters())
                costs.append((answered - began, time.perf_counter() - answered, *vars(answer.usage).values()))
                models[answer.model or "quotation"] += 1
                if question["category"] not in CATEGORIES:
                    wrong_person[answer.certainty] += 1
                    continue
                row = scored(re.sub(r"\[\[\w+\]\]", "", answer.text), [s.ref for s in answer.sources], question)
                is_sure = answer.certainty == "sure"
                row += [100.0 * is_sure, row[-1] * is_sure, 100.0 * (not answer.found)]
                scores["stilltrue"].append(row)
                scores[f"stilltrue, {CATEGORIES[question['category']]}"].append(row)
                refs = peer.search(question["question"])[:1]
                quoted = " ".join(f"{said[ref]['text']} {said[ref]['author']} {_day(said[ref])}" for ref in refs)
                row = scored(quoted, refs, question)
                scores["plain FTS5, its first hit"].append([*row, 100.0 * bool(refs), row[-1], 100.0 * (not refs)])
    rows = [[name, len(found), *map(statistics.mean, zip(*found, strict=True))] for name, found in scores.items()]
    columns = ["gold words given", "word F1", "cites evidence", "sure", "sure and cites it", "unknown"]
    table(["system", "questions", *columns], sorted(rows))
    print(f"Asked of the wrong person: {dict(wrong_person)}.")
    seconds, searching, calls, read, written = zip(*costs, strict=True)
    print(f"Written by: {', '.join(f'{name} {count}' for name, count in models.most_common())}.")
    ratio = statistics.median(seconds) / statistics.median(searching)
    print(f"Median {statistics.median(seconds):.3f} s, which is {ratio:.1f} searches that do not follow.", end=" ")
    print(f"Mean {statistics.mean(calls):.1f} calls, ", end="")
    print(f"{statistics.mean(read):.0f} tokens in and {statistics.mean(written):.0f} out.")


def of_the_wrong_person(records: Path) -> list[dict[str, Any]]:
    """LoCoMo's fifth category."""
    questions = read_lines(records.with_suffix(".questions.jsonl"))
    return [question for question in questions if question["category"] not in CATEGORIES]


def _day(record: dict[str, Any]) -> str:
    return time.strftime("%d %b %Y", time.strptime(record["time"][:10], "%Y-%m-%d")).lstrip("0")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limit", nargs="?", type=int, help="Ask only so many, drawn at random.")
    parser.add_argument("--development", action="store_true", help="Use the conversations that shaped the answers.")
    main(**vars(parser.parse_args()))
