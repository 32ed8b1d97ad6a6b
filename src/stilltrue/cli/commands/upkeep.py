"""`status`, `doctor`, `reindex` and `outbound`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext
from stilltrue.cli.options import flag


def status(ctx: CommandContext) -> None:
    """Show what is stored and how it is protected."""
    ctx.print(ctx.open_memory().status(), rendering.upkeep.print_status)


def doctor(ctx: CommandContext) -> None:
    """Check the database, the search indexes and the models."""
    diagnosis = ctx.open_memory().doctor()
    ctx.print(diagnosis, rendering.upkeep.print_health_report)
    raise typer.Exit(0 if diagnosis.ok else 1)


def reindex(
    ctx: CommandContext,
    missing: Annotated[bool, flag("--missing", "Only index the passages not yet searchable by meaning.")] = False,
) -> None:
    """Rebuild the facts and the search indexes.

    Search keeps working meanwhile. If you stop it, run it again to continue.
    """
    memory = ctx.open_memory()
    with rendering.progress.progress_bar() as progress:
        report = memory.reindex(missing=missing, progress=progress)
    ctx.print(report, rendering.upkeep.print_reindex_report)


def outbound(ctx: CommandContext) -> None:
    """List every request that has left this machine."""
    ctx.print(ctx.open_memory().outbound(), rendering.upkeep.print_outbound_log)
