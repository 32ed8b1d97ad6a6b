"""Build the made-up example in a temporary memory."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stilltrue.clock import Clock
from stilltrue.memory import Memory

EXAMPLE_NOW = "2026-03-09T12:00"
_PACKAGE = Path(__file__).parent.parent
# A wheel carries the files inside the package. A checkout has them at the top.
_EXAMPLE_FOLDERS = (_PACKAGE / "example", _PACKAGE.parent.parent / "examples" / "demo")
_RULE = {"subject": "Norvale", "attribute": "entry rule", "kind": "visa", "source": "consulate"}
_HOURS = {"subject": "Harbour bakery", "attribute": "opening hours", "kind": "hours", "source": "shop window"}
_FARE = {"subject": "Norvale ferry", "attribute": "fare", "kind": "price", "time": "2026-03-05"}
_STATEMENTS: tuple[tuple[str, dict[str, Any]], ...] = (
    ("I live in Porto.", {"time": "2023-09-01"}),
    ("I moved to Berlin.", {"time": "2024-10-12"}),
    ("I moved to Lisbon.", {"time": "2025-11-03"}),
    ("I'm allergic to peanuts.", {"time": "2025-06-14"}),
    ("We use Jest for tests.", {"time": "2025-08-20"}),
    ("We switched from Jest to Vitest.", {"time": "2026-02-02"}),
    ("Visitors can enter Norvale without a visa.", {**_RULE, "value": "no visa", "time": "2026-02-20"}),
    ("Visitors to Norvale now need an e-visa.", {**_RULE, "value": "e-visa", "time": "2026-03-06"}),
    ("The harbour bakery is open from 7 to 15.", {**_HOURS, "value": "7:00 to 15:00", "time": "2026-02-22"}),
    ("The ferry to Norvale costs 12 crowns.", {**_FARE, "value": "12 crowns", "source": "timetable"}),
    ("The ferry to Norvale costs 15 crowns.", {**_FARE, "value": "15 crowns", "source": "guidebook"}),
)


def copy_example_files(to: Path) -> Path:
    return Path(shutil.copytree(next(folder for folder in _EXAMPLE_FOLDERS if folder.is_dir()), to))


def read_kyoto_places() -> bytes:
    return next(folder.with_name("kyoto.json") for folder in _EXAMPLE_FOLDERS if folder.is_dir()).read_bytes()


@contextmanager
def open_example_memory(clock: Clock) -> Iterator[Memory]:
    with TemporaryDirectory(prefix="stilltrue-") as folder, Memory(Path(folder, "home"), now=clock) as memory:
        report = memory.add(copy_example_files(Path(folder, "example")))
        if report.notes:  # Offline, each statement would wait for the embedding model.
            memory.config.set("embedder.model", "none")
        for text, options in _STATEMENTS:
            memory.remember(text, **options)
        yield memory
