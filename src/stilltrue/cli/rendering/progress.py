"""A progress bar on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from stilltrue.results.progress import Progress, ProgressCallback

_LABELS = {
    "reading": "Reading",
    "downloading": "Downloading the search model, once",
    "fetching": "Downloading",
    "fetching the reader": "Downloading the model that reads answers, once",
    "fetching the statement model": "Downloading the model that finds facts and changes, once",
    "fetching the multilingual embedder": "Some of this text is not English. Downloading a model for it, once",
    "embedding in other languages": "Indexing for searches across languages",
    "finding changes": "Looking for changes",
    "converting": "Preparing it for this machine",
    "receiving": "Receiving",
    "sending": "Sending",
    "indexing": "Indexing",
    "embedding": "Indexing by meaning (you can search already)",
}
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_bar() -> Iterator[ProgressCallback]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _plain_text_progress(console)
        return
    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TextColumn("{task.fields[count]}")
    display = bars.Progress(*columns, bars.TimeRemainingColumn(), console=console, transient=True, refresh_per_second=4)
    with display:
        tasks: dict[str, bars.TaskID] = {}

        def report(step: Progress) -> None:
            if step.stage not in tasks:
                for task in tasks.values():
                    display.update(task, visible=False)
                tasks[step.stage] = display.add_task(_LABELS[step.stage], total=step.total, count="")
            display.update(tasks[step.stage], completed=step.done, total=step.total, count=_format_amount(step))

        yield report


def _plain_text_progress(console: Console) -> ProgressCallback:
    """Report progress as occasional lines, for a log file in which a bar cannot be redrawn."""
    last, announced = time.monotonic(), set[str]()

    def report(step: Progress) -> None:
        nonlocal last
        is_announced = step.stage.startswith(("downloading", "fetching the")) and step.stage not in announced
        announced.add(step.stage)
        if is_announced or time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            console.print(f"{_LABELS[step.stage]} {_format_amount(step)}".strip(), highlight=False)

    return report


def _format_amount(step: Progress) -> str:
    if step.stage in ("downloading", "converting"):
        return ""
    if step.stage.startswith("fetching"):
        return f"{step.done // 2**20:,}{f' of {step.total // 2**20:,}' if step.total else ''} MB"
    unit = "changes" if step.stage in ("receiving", "sending") else "passages"
    return f"{step.done:,} of {step.total:,} {unit}" if step.total else f"{step.done:,} {unit}"
