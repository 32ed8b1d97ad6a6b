"""`changes`: list the changed values found in imported text, and accept or dismiss them."""

from typing import Annotated

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup, warn
from stilltrue.cli.options import argument, flag, option

ChangeIdArgument = Annotated[str, argument("ID", "Such as change_12 or fact_3.")]


def changes(
    ctx: CommandContext,
    since: Annotated[str | None, option("TIME", "Nothing before this: 2026-03-02, or March.")] = None,
    until: Annotated[str | None, option("TIME", "Nothing after this.")] = None,
    dismissed: Annotated[bool, flag("--dismissed", "Include the changes that you dismissed.")] = False,
    seconds: Annotated[float, option("N", "How long to scan new text for changes first.", min=0)] = 120,
) -> None:
    """List what has changed, each with its old and new source."""
    from stilltrue.facts.changes.change_text import format_backlog_note

    memory = ctx.open_memory()
    memory.changes(since, until, seconds=0)  # Reject an invalid time before the slow scan.
    with rendering.progress.progress_bar() as progress:
        search = memory.find_changes(seconds, progress=progress)
    ctx.print(memory.changes(since, until, dismissed=dismissed, seconds=0), rendering.changes.print_changes)
    for note in search.notes:
        warn(note)
    if search.waiting:
        warn(f"{format_backlog_note(search.waiting)} Run this again to continue.")


def accept(ctx: CommandContext, change: ChangeIdArgument) -> None:
    """Accept a change, and store the new value as a fact."""
    ctx.print(ctx.open_memory().accept_change(change), rendering.changes.print_reviewed_change)


def dismiss(ctx: CommandContext, change: ChangeIdArgument) -> None:
    """Reject a change, so that answers keep the old value."""
    ctx.print(ctx.open_memory().dismiss_change(change), rendering.changes.print_reviewed_change)


GROUP = CommandGroup("changes", changes, [accept, dismiss])
