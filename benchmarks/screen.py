"""The recorder, with each engine, beside reading every changed frame whole. All watch the same stretch at once."""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import mss
import numpy as np
import psutil
from corpora import table
from peers import default_embedder
from PIL import Image
from sitting import Sitting, words_in

from stilltrue import Memory
from stilltrue.capture.backlog import cpu_seconds
from stilltrue.capture.recorder import POLL_INTERVAL_SECONDS
from stilltrue.text.terms import content_terms, stemmed_words

ENGINES = ("tesseract", "rapidocr")
SETTLING_SECONDS, STILL_SECONDS, DAY_SECONDS = 15, 60, 8 * 3600


class Baseline:
    """It grabs while the script runs and reads afterwards, so that it neither misses a frame nor slows the rest."""

    def __init__(self, display: str) -> None:
        self.frames: list[bytes] = []
        self.cpu = self.bytes = 0.0
        self.stop = threading.Event()
        threading.Thread(target=self._grab, args=(display,), daemon=True).start()

    def _grab(self, display: str) -> None:
        with mss.MSS(display=display) as grabber:
            last = b""
            while not self.stop.wait(POLL_INTERVAL_SECONDS):
                started = time.thread_time()
                has_changed = last != (last := bytes(grabber.grab(grabber.monitors[0]).raw))
                self.cpu += time.thread_time() - started
                self.frames += [zlib.compress(last, 1)] if has_changed else []

    def read(self) -> set[str]:
        """Tesseract, tuned for screens: grey, twice as large, dark themes inverted, Sauvola, sparse text."""
        cv2.setNumThreads(1)
        words = set()
        for frame in self.frames:
            pixels = np.frombuffer(zlib.decompress(frame), np.uint8).reshape(1080, 1920, 4)
            started, grey = cpu_seconds(), cv2.cvtColor(pixels, cv2.COLOR_BGRA2GRAY)
            grey = np.where(cv2.medianBlur(grey, 51) < 128, 255 - grey, grey)
            page = cv2.imencode(".pgm", cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))[1].tobytes()
            command = ["tesseract", "stdin", "stdout", "--psm", "11", "-c", "thresholding_method=2"]
            read = subprocess.run(command, input=page, capture_output=True, env={**os.environ, "OMP_THREAD_LIMIT": "1"})
            Image.fromarray(pixels[..., 2::-1]).save(file := io.BytesIO(), "WEBP", lossless=True, method=3, quality=30)
            self.cpu, self.bytes = self.cpu + cpu_seconds() - started, self.bytes + file.tell()
            words |= words_in(read.stdout.decode())
        return words


class Recording:
    """The `capture` command, with its default settings."""

    def __init__(self, home: Path, engine: str, display: str) -> None:
        self.home, self.resident = home, []
        with Memory(home) as memory:
            memory.config.set("ocr.engine", engine)
            memory.add({"text": "The vectors' first block is made before the size is taken."})
        self.empty = self.size()
        command = [sys.executable, "-m", "stilltrue", "--home", str(home), "capture"]
        environment = {"DISPLAY": display, "WAYLAND_DISPLAY": "", "XDG_SESSION_TYPE": "x11"}
        self.process = psutil.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE)
        self.process.stdout.readline()

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:4])

    def catch_up(self) -> None:
        with Memory(self.home) as memory:
            while memory.screen.status().waiting or memory.status().unembedded:
                time.sleep(2)

    def size(self) -> int:
        return (self.home / "memory.db").stat().st_size

    def end(self) -> None:
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait()


def found(sitting: Sitting, has: Callable[[str, str], bool]) -> list[float]:
    """The share of each window's distinct words, stop words apart, by app and theme and then in all."""
    groups = defaultdict(list)
    for (app, theme, title), words in sitting.shown.items():
        groups[app, theme == "dark"] += [has(title, word) for word in words if content_terms(word)]
    everything = [hit for hits in groups.values() for hit in hits]
    return [*(100 * np.mean(hits) for hits in (*map(groups.get, sorted(groups)), everything)), len(everything)]


def searching(memory: Memory) -> Callable[[str, str], bool]:
    memory.config.set("embedder.model", "none")

    def has(title: str, word: str) -> bool:
        hits = memory.search(f'"{word}"', 100).hits
        return any(hit.title == title and set(stemmed_words(word)) <= set(stemmed_words(hit.text)) for hit in hits)

    return has


def still_cost(sitting: Sitting, ours: dict[str, Recording]) -> dict[str, float]:
    """Percent of a core. The mouse is moved so that no recorder rests as idle, and what that changes is read first."""
    sitting.screen.do("mousemove", 700, 990)
    time.sleep(SETTLING_SECONDS)
    for one in ours.values():
        one.catch_up()
    before = {engine: one.cpu() for engine, one in ours.items()}
    time.sleep(STILL_SECONDS)
    shares = {engine: 100 * (one.cpu() - before[engine]) / STILL_SECONDS for engine, one in ours.items()}
    for one in ours.values():
        with Memory(one.home) as memory:
            if memory.screen.status().doing != "recording":
                raise RuntimeError("A recorder did not look at the still screen.")
    return shares


def main(folder: Path, minutes: int, *, alone: bool) -> None:
    default_embedder()
    with ExitStack() as stack:
        sitting = stack.enter_context(closing(Sitting(folder / "desktop")))
        display = sitting.screen.variables["DISPLAY"]
        ours = {engine: Recording(folder / engine, engine, display) for engine in ENGINES[: 1 if alone else None]}
        for one in ours.values():
            stack.callback(one.end)
        baseline, started = Baseline(display), time.monotonic()
        if alone:
            baseline.stop.set()
        for number in range(minutes):
            sitting.minute(number)
            for one in ours.values():
                one.resident.append(one.process.memory_info().rss / 10**6)
        baseline.stop.set()
        seconds = time.monotonic() - started
        for one in ours.values():  # What still waits is charged to the stretch.
            one.catch_up()
        busy = {engine: one.cpu() for engine, one in ours.items()}
        still = still_cost(sitting, ours)
    shares, costs, day = {}, [], DAY_SECONDS / seconds / 10**6
    if not alone:
        words, count = baseline.read(), len(baseline.frames)
        shares["whole frames"] = found(sitting, lambda _, word: word in words)
        costs.append(["whole frames", count, 100 * baseline.cpu / seconds, 100.0, "", baseline.bytes * day, ""])
    for engine, one in ours.items():
        with Memory(one.home) as memory:
            shares[engine], count = found(sitting, searching(memory)), memory.screen.status().frames
        resident = " → ".join(f"{one.resident[at]:.0f}" for at in (minutes // 4, minutes // 2, -1))
        cpu = 100 * busy[engine] / seconds, "" if alone else 100 * busy[engine] / baseline.cpu, f"{still[engine]:.2f}"
        costs.append([engine, count, *cpu, (one.size() - one.empty) * day, resident])
    columns = ["browser, light", "browser, dark", "terminal, light", "terminal, dark", "all", "of"]
    table(["words found, %", *columns], [[name, *figures] for name, figures in shares.items()])
    table(["", "frames", "% of a core", "% of the baseline", "still, %", "MB in 8 h", "resident MB"], costs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=8)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep the recordings in this new folder.")
    parser.add_argument("--alone", action="store_true", help="Only Tesseract's recorder, for a long run.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.keep or Path(scratch), arguments.minutes, alone=arguments.alone)
