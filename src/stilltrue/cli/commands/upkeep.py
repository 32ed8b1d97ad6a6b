"""`status`, `doctor`, `reindex` and `outbound`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run


def status(run: Run) -> None:
    """Show what is stored and how it is protected."""
    run.print(run.open().status(), rendering.upkeep.status)


def doctor(run: Run) -> None:
    """Check the database, the indexes, the embedder and the model."""
    diagnosis = run.open().doctor()
    run.print(diagnosis, rendering.upkeep.diagnosis)
    raise typer.Exit(0 if diagnosis.ok else 1)


def reindex(
    run: Run,
    missing: Annotated[bool, typer.Option("--missing", help="Only embed the chunks that have no vector.")] = False,
) -> None:
    """Rebuild the facts, the keyword index and the vectors.

    Search works meanwhile. If it is stopped, running it again goes on from there.
    """
    memory = run.open()
    with rendering.progress.bar() as progress:
        report = memory.reindex(missing=missing, progress=progress)
    run.print(report, rendering.upkeep.reindexed)


def outbound(run: Run) -> None:
    """List every request that has left this machine."""
    run.print(run.open().outbound(), rendering.upkeep.requests)
