"""`watch`: re-import folders, files and URLs when they change."""

import signal
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import options, rendering
from stilltrue.cli.app import CommandContext
from stilltrue.cli.options import argument, flag, option
from stilltrue.errors import UsageError

if TYPE_CHECKING:
    from stilltrue.memory import Memory


def watch(
    ctx: CommandContext,
    sources: Annotated[list[str] | None, argument("[PATH|URL]...", "What to watch from now on.")] = None,
    once: Annotated[bool, flag("--once", "Check now and exit. With no path or URL, check all.")] = False,
    listing: Annotated[bool, flag("--list", "List the watches.")] = False,
    remove: Annotated[str | None, option("ID|PATH|URL", "Stop watching this. Its text is kept.")] = None,
    every: Annotated[str | None, option("DURATION", "How often to fetch a URL: 15m, 1h (default), 1d.")] = None,
    subject: Annotated[str | None, option("NAME", "Track the page as a fact about this: Red line.")] = None,
    attribute: Annotated[str | None, option("NAME", "What the page says about the subject: status.")] = None,
    kind: options.FactKindOption = None,
    select: options.SelectorOption = None,
    line: options.LineFilterOption = None,
    learn: options.LearnFactsOption = False,
    me: options.OwnNamesOption = None,
    date_order: options.DateOrderOption = None,
) -> None:
    """Keep folders, files and URLs current, until you press Ctrl-C.

    Watches are saved. Run `watch` with no arguments to resume all of them.
    """
    if sum(map(bool, (sources or once, listing, remove is not None))) > 1:
        raise UsageError("Watch, list or remove: one at a time.")
    if not sources and any((every, subject, attribute, kind, select, line, learn, me, date_order)):
        raise UsageError("Name the folder, file or URL that these options are for.")
    memory = ctx.open_memory()
    if listing:
        return ctx.print(memory.watches(), rendering.watched_sources.print_watches)
    if remove is not None:
        return ctx.print(memory.unwatch(remove), rendering.watched_sources.print_removed)
    if not (sources or memory.watches() or memory.trips.all()):
        raise UsageError("Nothing is watched yet. Name a folder, a file or a URL.")
    start = partial(memory.watch, every=every, learn=learn, me=me, date_order=date_order, embed=once)
    start = partial(start, subject=subject, attribute=attribute, kind=kind, select=select, line=line)
    with rendering.progress.progress_bar() as progress:
        first_checks = [start(source, progress=progress) for source in sources or ()]
        if once and not sources:
            first_checks = memory.check_watches(progress=progress)
    ctx.print(first_checks, rendering.watched_sources.print_check_results)
    for check in first_checks:
        rendering.watched_sources.print_check_warnings(check)
    if once:
        raise typer.Exit(any(check.watch.error for check in first_checks))
    return _watch_until_interrupted(ctx, memory)


def _watch_until_interrupted(ctx: CommandContext, memory: "Memory") -> None:
    rendering.watched_sources.print_running_notice(memory.watches())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    printer = rendering.watched_sources.WatchCheckPrinter(quiet=ctx.json)
    with suppress(KeyboardInterrupt), closing(memory.keep_watching()) as checks:
        for check in checks:
            printer.show(check)
