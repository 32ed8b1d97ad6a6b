"""Whether `ask` gives up when it should, and only then.

The questions in `data/` are made up and model-labelled.
"""

import tempfile
from collections import defaultdict
from itertools import cycle

from corpora import OWN, corpora, read_lines, table

from stilltrue import Memory
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import split_words, stem, stemmed_words

Outcomes = dict[str, list[bool]]


def conversations(outcomes: Outcomes) -> None:
    """Each made-up question is put to every conversation that never mentions its subject, about a real author."""
    for corpus in corpora("locomo"):
        mentioned = {term for record in corpus.records for term in stemmed_words(record["text"])}
        authors = cycle(sorted({record["author"] for record in corpus.records}))
        with tempfile.TemporaryDirectory() as home, Memory(home, now=corpus.records[-1]["time"]) as memory:
            memory.add(corpus.path)
            for made_up in read_lines(OWN / "unanswerable.jsonl"):
                if mentioned.isdisjoint(stemmed_words(made_up["subject"])):
                    answer = memory.ask(made_up["question"].format(author=next(authors)))
                    outcomes["LoCoMo, unanswerable: finds nothing"].append(not answer.found)
                    outcomes["LoCoMo, unanswerable: is sure"].append(answer.certainty == "sure")


def five_notes(outcomes: Outcomes) -> None:
    for store in read_lines(OWN / "five_notes.jsonl"):
        name = "five notes"
        with tempfile.TemporaryDirectory() as home, Memory(home) as memory:
            memory.add([{"text": note} for note in store["notes"]])
            for question in store["unanswerable"]:
                outcomes[f"{name}, unanswerable: finds nothing"].append(not memory.ask(question).found)
            for case in store["answerable"]:
                note, sources = store["notes"][case["note"]], memory.ask(case["question"]).sources
                asked = {stem(word) for word in split_words(case["question"]) if word not in STOP_WORDS}
                kind = "no word shared" if asked.isdisjoint(stemmed_words(note)) else "a word shared"
                outcomes[f"{name}, {kind}: cites the right note first"].append(
                    bool(sources) and sources[0].text == note
                )


if __name__ == "__main__":
    results: Outcomes = defaultdict(list)
    five_notes(results)
    conversations(results)
    rows = [[name, len(found), 100 * sum(found) / len(found)] for name, found in sorted(results.items())]
    table(["case", "questions", "%"], rows)
