"""A cold `search` command at 100,000 chunks, and `--help`, beside importing numpy and onnxruntime."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import derived
from corpora import table

ROUNDS = 15


def main(folder: Path, size: int) -> None:
    stilltrue = str(Path(sys.executable).with_name("stilltrue"))
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "STILLTRUE_HOME": str(folder / "home")}
    times: dict[str, list[float]] = {}
    for question in derived.questions()[:ROUNDS]:
        commands = {
            'python -c "import numpy, onnxruntime"': [sys.executable, "-c", "import numpy, onnxruntime"],
            "stilltrue --help": [stilltrue, "--help"],
            "stilltrue search QUESTION": [stilltrue, "search", question],
        }
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            times.setdefault(name, []).append(1000 * (time.perf_counter() - started))
    medians = {name: median(runs) for name, runs in times.items()}
    baseline = next(iter(medians.values()))
    table(
        [f"{size:,} chunks", "median ms", "ratio"],
        [[f"`{name}`", ms, f"{ms / baseline:.2f}"] for name, ms in medians.items()],
    )


if __name__ == "__main__":
    derived.run(main, __doc__, 100_000)
