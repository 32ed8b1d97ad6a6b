"""Of pairs of statements a month apart: how many real changes retire the old fact, and how many facts go wrongly.

The pairs are made up and model-labelled. `retires` is part of the value that should end, or null if nothing should.
"""

import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from corpora import OWN, read_lines, table

from stilltrue import Memory

SETS = ("statement_pairs", "statement_pairs_blind")
TIMES = ("2026-02-09T12:00", "2026-03-09T12:00")


@dataclass
class Tally:
    changes: int = 0
    missed: list[str] = field(default_factory=list)
    doubted: int = 0
    """Of the missed, those where the second statement is shown beside the old fact."""
    wrong: list[str] = field(default_factory=list)


def measure(pairs: list[dict[str, str]], route: str) -> Tally:
    """`route` is `remember` or `ask`. Each pair has a scope of its own."""
    tally = Tally()
    with tempfile.TemporaryDirectory() as home:
        with Memory(home) as memory:
            memory.config.set("embedder.model", "none")
        for number, pair in enumerate(pairs):
            for now, text in zip(TIMES, (pair["first"], pair["second"]), strict=True):
                with Memory(home, now=now, scope=f"pair-{number}") as memory:
                    held = {fact.id for fact in memory.facts()}
                    getattr(memory, route)(text)
                    before = [fact for fact in memory.facts(retired=True) if fact.id in held]
            ended = [fact for fact in before if fact.valid_until]
            wanted, shown = (pair["retires"] or "").casefold(), f"{pair['first']} / {pair['second']}"
            right = [fact for fact in ended if wanted and wanted in f"{fact.value} {fact.text}".casefold()]
            tally.changes += bool(wanted)
            tally.missed += [shown] if wanted and not right else []
            tally.doubted += bool(wanted and not right and any(fact.doubts for fact in before))
            tally.wrong += [shown] if len(ended) > min(len(right), 1) else []
    return tally


if __name__ == "__main__":
    rows = []
    for path in [Path(name) for name in sys.argv[1:]] or [OWN / f"{name}.jsonl" for name in SETS]:
        pairs = read_lines(path)
        for route in ("remember", "ask"):
            tally = measure(pairs, route)
            for label, listed in (("missed", tally.missed), ("WRONG", tally.wrong)):
                for shown in listed:
                    print(f"{label} by {route}: {shown}", file=sys.stderr)
            caught = 100 * (1 - len(tally.missed) / tally.changes)
            rows.append(
                [
                    path.stem,
                    route,
                    len(pairs),
                    tally.changes,
                    caught,
                    100 * tally.doubted / tally.changes,
                    len(tally.wrong),
                ]
            )
    table(["set", "through", "pairs", "real changes", "caught, %", "only doubted, %", "wrongly retired"], rows)
