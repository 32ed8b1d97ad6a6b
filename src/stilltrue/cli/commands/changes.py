"""`changes`, and accepting or dismissing one."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Group, Run, warn

ChangeId = Annotated[str, typer.Argument(metavar="ID", help="Such as change_12 or fact_3.")]


def changes(
    run: Run,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Nothing before this: 2026-03-02, or March.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Nothing after this.")] = None,
    dismissed: Annotated[bool, typer.Option("--dismissed", help="Those that you dismissed too.")] = False,
    seconds: Annotated[float, typer.Option(metavar="N", min=0, help="How long to look through new text first.")] = 120,
) -> None:
    """List what has changed, each with its old and new source."""
    from stilltrue.facts.changes.change_text import still_waiting

    memory = run.open()
    memory.changes(since, until, seconds=0)  # A wrong time is refused before the wait.
    with rendering.progress.bar() as progress:
        search = memory.find_changes(seconds, progress=progress)
    run.print(memory.changes(since, until, dismissed=dismissed, seconds=0), rendering.changes.listing)
    for note in (
        *search.notes,
        *([f"{still_waiting(search.waiting)} Run this again to go on."] * bool(search.waiting)),
    ):
        warn(note)


def accept(run: Run, change: ChangeId) -> None:
    """Make a change a fact."""
    run.print(run.open().accept_change(change), rendering.changes.reviewed)


def dismiss(run: Run, change: ChangeId) -> None:
    """Say that it is no change. Answers then keep to the old value."""
    run.print(run.open().dismiss_change(change), rendering.changes.reviewed)


GROUP = Group("changes", changes, [accept, dismiss])
