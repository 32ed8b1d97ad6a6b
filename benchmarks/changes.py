"""Of pairs of statements a month apart: how many real changes retire the old fact, and how many facts go wrongly.

The pairs are made up and model-labelled. `retires` is part of the value that should end, or null if nothing should.
"""

import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from corpora import OWN, read_lines, table

from stilltrue import Memory
from stilltrue.clock import Clock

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
            with Memory(home, now=(clock := Clock(TIMES[0])), scope=f"pair-{number}") as memory:
                getattr(memory, route)(pair["first"])
                clock.move_to(TIMES[1])
                held = {fact.id for fact in memory.facts()}
                getattr(memory, route)(pair["second"])
                before = [fact for fact in memory.facts(retired=True) if fact.id in held]
            ended = [fact for fact in before if fact.valid_until]
            wanted, shown = (pair["retires"] or "").casefold(), f"{pair['first']} / {pair['second']}"
            right = [fact for fact in ended if wanted and wanted in f"{fact.value} {fact.text}".casefold()]
            tally.changes += bool(wanted)
            tally.missed += [shown] if wanted and not right else []
            tally.doubted += bool(wanted and not right and any(fact.doubts for fact in before))
            tally.wrong += [shown] if len(ended) > min(len(right), 1) else []
    return tally


def sets() -> dict[str, list[dict[str, str]]]:
    held_out = read_lines(OWN / "statement_pairs_held_out.jsonl")
    return {
        "written with the rules": read_lines(OWN / "statement_pairs.jsonl"),
        "tuning": read_lines(OWN / "statement_pairs_tuning.jsonl"),
        **{f"held out, {style}": [pair for pair in held_out if pair["style"] == style] for style in ("plain", "loose")},
    }


if __name__ == "__main__":
    rows = []
    for name, pairs in ({path: read_lines(Path(path)) for path in sys.argv[1:]} or sets()).items():
        kept, chatted = measure(pairs, "remember"), measure(pairs, "ask")
        for shown in kept.wrong + chatted.wrong:
            print(f"WRONG: {shown}", file=sys.stderr)
        # The held-out misses are not shown, so that nobody tunes on them.
        for shown in [] if name.startswith("held out") else kept.missed:
            print(f"missed: {shown}", file=sys.stderr)
        caught = [100 * (1 - len(tally.missed) / tally.changes) for tally in (kept, chatted)]
        wrong = len(kept.wrong + chatted.wrong)
        rows.append([name, len(pairs), kept.changes, *caught, 100 * kept.doubted / kept.changes, wrong])
    table(["set", "pairs", "changes", "caught by remember, %", "by ask, %", "only doubted, %", "wrongly retired"], rows)
