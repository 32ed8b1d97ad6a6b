"""How long each hook holds an assistant up: capture beside a bare Python start, the others beside a cold `search`."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from corpora import table

from stilltrue import Memory
from stilltrue.assistants.inbox import Inbox

BARE, SEARCH = "`python -c pass`", "`stilltrue search`"


def timed(command: list[str], payload: dict[str, str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True, check=True)
    assert not done.stderr.startswith(b"stilltrue: "), done.stderr
    return 1000 * (time.perf_counter() - started)


def main(folder: Path, rounds: int, chunks: int) -> None:
    home, project = folder / "home", folder / "shop"
    project.mkdir()
    with Memory(home, scope="shop") as memory:
        memory.add({"text": f"Made-up note {n}: service {n % 97} is reviewed by team {n % 13}."} for n in range(chunks))
        for number in range(20):
            text = f"Service {number} keeps its data in store {number}."
            memory.remember(text, subject="we", attribute="decision", value=text, many=True)
    inbox, times = Inbox(home), {}

    def hook(action: str) -> list[str]:
        return [sys.executable, "-P", "-m", "stilltrue.hooks", action, "codex", str(home)]

    for number in range(rounds):
        prompt = f"Let's have service {number} keep its logs for a week."
        payload = {"session_id": str(number), "cwd": str(project), "prompt": prompt}
        steps = [
            (BARE, BARE, [sys.executable, "-c", "pass"]),
            (SEARCH, SEARCH, [str(Path(sys.executable).with_name("stilltrue")), "--home", str(home), "search", prompt]),
            ("start-up hook", SEARCH, hook("brief")),
            ("hook before a prompt", SEARCH, hook("facts")),
            ("capture hook", BARE, hook("capture")),
            ("start-up hook, straight after a capture", SEARCH, hook("brief")),
        ]
        for name, baseline, command in steps:
            times.setdefault((name, baseline), []).append(timed(command, payload))
        while inbox.unstored() or inbox.is_being_stored():
            time.sleep(0.1)
    medians = {step: median(runs) for step, runs in times.items()}
    rows = [[name, ms, f"{ms / medians[base, base]:.2f}", base] for (name, base), ms in medians.items()]
    table([f"{chunks:,} chunks", "median ms", "ratio", "to"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--chunks", type=int, default=2000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
