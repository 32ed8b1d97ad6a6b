"""Of pairs of statements a month apart: how many real changes retire the old fact, and how many true facts go.

The pairs are made up and model-labelled. `retires` is part of the value that should end, or null if nothing should.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from corpora import read_lines, table
from statements import FOLDER

from stilltrue import Memory
from stilltrue.clock import Clock

TIMES = ("2026-02-09T12:00", "2026-03-09T12:00")


def pairs_in(name: str) -> list[dict[str, str]]:
    return [pair for path in sorted((FOLDER / name).glob("*.jsonl")) for pair in read_lines(path)]


def measure(pairs: list[dict[str, str]], route: str) -> list[tuple[str, str]]:
    """For each pair, what became of the fact that should end, and of the others. Each pair has a scope of its own."""
    outcomes = []
    with tempfile.TemporaryDirectory() as home:
        with Memory(home) as memory:
            memory.config.set("embedder.model", "none")
        for number, pair in enumerate(pairs):
            with Memory(home, now=(clock := Clock(TIMES[0])), scope=f"pair-{number}") as memory:
                getattr(memory, route)(pair["first"])
                clock.set_time(TIMES[1])
                held = {fact.id for fact in memory.facts()}
                getattr(memory, route)(pair["second"])
                before = [fact for fact in memory.facts(retired=True) if fact.id in held]
            wanted = (pair["retires"] or "").casefold()
            meant = [
                fact
                for fact in before
                if wanted and (wanted in (value := (fact.value or fact.text).casefold()) or value in wanted)
            ]
            meant = meant or [
                fact for fact in before if wanted and (wanted in fact.text.casefold() or len(before) == 1)
            ]
            outcomes.append((fate(meant) if wanted else "", fate([fact for fact in before if fact not in meant])))
    return outcomes


def fate(facts: list) -> str:
    if any(fact.valid_until for fact in facts):
        return "retired"
    return "in doubt" if any(fact.status == "contested" for fact in facts) else "kept"


def row(outcomes: list[tuple[str, str]]) -> list[object]:
    changes, others = Counter(own for own, _ in outcomes if own), Counter(other for own, other in outcomes if not own)
    caught = [
        100 * sum(changes[name] for name in names) / changes.total() for names in (["retired"], ["retired", "in doubt"])
    ]
    wrong = sum(other == "retired" for _, other in outcomes)
    return [changes.total(), *caught, others.total(), wrong, 100 * others["in doubt"] / others.total()]


if __name__ == "__main__":
    # The pairs that go wrong are not shown, so that nobody tunes on them.
    given = [pair for path in sys.argv[1:] for pair in read_lines(Path(path))] or pairs_in("test")
    rows = []
    for route in ("remember", "ask"):
        for style in ("plain", "loose"):
            own = [pair for pair in given if pair.get("style", "plain") == style]
            rows.append([route, style, *row(measure(own, route))])
    heads = ["changes", "caught, %", "or in doubt, %", "no change", "true facts retired", "needless doubts, %"]
    table(["route", "wording", *heads], rows)
