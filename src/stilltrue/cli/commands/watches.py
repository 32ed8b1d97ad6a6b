"""`watch`."""

import signal
from contextlib import closing, suppress
from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext
from stilltrue.cli.options import (
    DateOrderOption,
    FactKindOption,
    LearnFactsOption,
    LineFilterOption,
    OwnNamesOption,
    SelectorOption,
)
from stilltrue.errors import UsageError


def watch(
    ctx: CommandContext,
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH|URL]...", help="What to watch from now on.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Look now, and exit. With nothing named, look at all.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the watches.")] = False,
    remove: Annotated[str | None, typer.Option(metavar="ID|PATH|URL", help="Stop watching. Its text stays.")] = None,
    every: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How often to fetch a URL: 15m, 1h (default), 1d.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tie the page to a slot with this subject…")
    ] = None,
    attribute: Annotated[str | None, typer.Option(metavar="NAME", help="…and this attribute.")] = None,
    kind: FactKindOption = None,
    select: SelectorOption = None,
    line: LineFilterOption = None,
    learn: LearnFactsOption = False,
    me: OwnNamesOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Keep folders, files and URLs current, until you press Ctrl-C.

    Watches are stored. With nothing named, this runs those that there are.
    """
    if sum(map(bool, (sources or once, listing, remove is not None))) > 1:
        raise UsageError("Watch, list or remove: one at a time.")
    if not sources and any((every, subject, attribute, kind, select, line, learn, me, date_order)):
        raise UsageError("Name the folder, file or URL that these options are for.")
    memory = ctx.open_memory()
    if listing:
        return ctx.print(memory.watches(), rendering.watches.print_watches)
    if remove is not None:
        return ctx.print(memory.unwatch(remove), rendering.watches.print_removed)
    if not (sources or memory.watches() or memory.trips.all()):
        raise UsageError("Nothing is watched yet. Name a folder, a file or a URL.")
    fact_options = {"subject": subject, "attribute": attribute, "kind": kind, "select": select, "line": line}
    with rendering.progress.progress_bar() as progress:
        first_checks = [
            memory.watch(
                source,
                every=every,
                **fact_options,
                learn=learn,
                me=me,
                date_order=date_order,
                embed=once,
                progress=progress,
            )
            for source in sources or ()
        ] or (memory.check_watches(progress=progress) if once else [])
    ctx.print(first_checks, rendering.watches.print_check_results)
    for check in first_checks:
        rendering.watches.print_check_warnings(check)
    if once:
        raise typer.Exit(any(check.watch.error for check in first_checks))
    rendering.watches.print_running_notice(memory.watches())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    printer = rendering.watches.WatchCheckPrinter(quiet=ctx.json)
    with suppress(KeyboardInterrupt), closing(memory.keep_watching()) as checks:
        for check in checks:
            printer.show(check)
    return None
