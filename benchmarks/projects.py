"""What an assistant's brief holds after ten conversations, with no language model and no call to `remember`."""

import argparse
import json
import tempfile
from collections import Counter
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from corpora import table
from histories import History, read_histories

from stilltrue import Memory
from stilltrue.assistants.access import AssistantAccess
from stilltrue.mcp.startup_hook import startup_brief
from stilltrue.results.facts import Fact


def play(history: History, folder: Path) -> AssistantAccess:
    """Add each conversation as a transcript of Claude Code, as a hook's worker would."""
    (project := folder / history.name).mkdir()
    now = f"{max(turn.day for turn in history.turns)}T23:00"
    with Memory(folder / "home", now=now) as memory:
        for number, turns in groupby(history.turns, key=lambda turn: turn.conversation):
            events = [
                {
                    "type": "user" if turn.is_user else "assistant",
                    "uuid": f"{number}-{place}",
                    "sessionId": str(number),
                    "cwd": str(project),
                    "timestamp": (
                        datetime.fromisoformat(turn.day) + timedelta(minutes=60 * number + place)
                    ).isoformat(),
                    "message": {"content": turn.text},
                }
                for place, turn in enumerate(turns)
            ]
            (transcript := folder / f"{number}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in events))
            memory.add(transcript, learn=True)
    return AssistantAccess(str(folder / "home"), now, project=str(project))


def grade(history: History, given: list[Fact]) -> Counter[str]:
    """A line stands for the labelled statement whose words it has."""
    labels = [label for turn in history.turns for label in turn.labels]
    current, reversed_ = history.outcomes()
    counts, shown, doubted = Counter(current=len(current), reversed=len(reversed_)), set(), set()
    for fact in given:
        own = [label for label in labels if label.text in fact.text or fact.text in label.text]
        numbers = {history.original(label.number) for label in own}
        (doubted if fact.doubts else shown).update(numbers)
        if not fact.doubts and not numbers & (current | reversed_):
            tags = {label.tag for label in own}
            counts["pasted" if "p" in tags else "declined" if "s" in tags else "other"] += "w" not in tags
    found = {"given": shown & current, "doubted": (doubted - shown) & current, "stale": shown & reversed_}
    return counts + Counter({name: len(numbers) for name, numbers in found.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", default="test", choices=("test", "train"))
    parser.add_argument("--limit", type=int, help="Only so many histories.")
    parser.add_argument("--show", action="store_true", help="Print each brief.")
    options = parser.parse_args()
    totals = {400: Counter[str](), 800: Counter[str]()}
    for history in read_histories(options.part)[: options.limit]:
        with tempfile.TemporaryDirectory() as folder:
            access = play(history, Path(folder))
            for tokens, total in totals.items():
                total.update(grade(history, (brief := startup_brief(access, tokens)).facts))
                if options.show and tokens == 400:
                    print(brief.text, end="\n\n")
    header = ["tokens", "current", "given, %", "given as in doubt, %", "reversed", "given as current, %"]
    rows = [
        [
            *(tokens, one["current"], 100 * one["given"] / one["current"], 100 * one["doubted"] / one["current"]),
            *(one["reversed"], 100 * one["stale"] / one["reversed"], one["pasted"], one["declined"], one["other"]),
        ]
        for tokens, one in totals.items()
    ]
    table([*header, "pasted lines", "declined suggestions", "other lines"], rows)


if __name__ == "__main__":
    main()
