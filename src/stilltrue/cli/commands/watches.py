"""`watch`: re-import folders, files, URLs and mailboxes when they change."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated

import typer

from stilltrue.cli import options, rendering
from stilltrue.cli.app import CommandContext, read_secret
from stilltrue.cli.options import argument, flag, option
from stilltrue.errors import UsageError
from stilltrue.results.progress import ProgressCallback

if TYPE_CHECKING:
    from stilltrue.memory import Memory


def watch(
    ctx: CommandContext,
    sources: Annotated[list[str] | None, argument("[PATH|URL]...", "What to watch from now on.")] = None,
    once: Annotated[bool, flag("--once", "Check now and exit. With no path or URL, check all.")] = False,
    listing: Annotated[bool, flag("--list", "List the watches.")] = False,
    remove: Annotated[str | None, option("ID|PATH|URL", "Stop watching this. Its text is kept.")] = None,
    every: Annotated[
        str | None, option("DURATION", "How often to fetch: 15m, 1d. Default: 1h, or 5m for mail.")
    ] = None,
    subject: Annotated[str | None, option("NAME", "Track the page as a fact about this: Red line.")] = None,
    attribute: Annotated[str | None, option("NAME", "What the page says about the subject: status.")] = None,
    kind: options.FactKindOption = None,
    select: options.SelectorOption = None,
    line: options.LineFilterOption = None,
    learn: options.LearnFactsOption = False,
    me: options.OwnNamesOption = None,
    date_order: options.DateOrderOption = None,
) -> None:
    """Keep folders, files, URLs and mailboxes current, until you press Ctrl-C.

    Watches are saved. Run `watch` with no arguments to resume all of them.

    A mailbox is imaps://USER@HOST/FOLDER, and is only read. Its password is asked for, or read from
    STILLTRUE_IMAP_PASSWORD, and kept in the system's keychain.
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
    first_checks = []
    for source in sources or ():
        with _progress_bar_when_needed() as progress:
            first_checks.append(start(source, password=_ask_password, progress=progress))
    if once and not sources:
        with rendering.progress.progress_bar() as progress:
            first_checks = memory.check_watches(progress=progress)
    ctx.print(first_checks, rendering.watched_sources.print_check_results)
    for check in first_checks:
        rendering.watched_sources.print_check_warnings(check)
    if once:
        raise typer.Exit(any(check.watch.error for check in first_checks))
    return _watch_until_interrupted(ctx, memory)


@contextmanager
def _progress_bar_when_needed() -> Iterator[ProgressCallback]:
    """Show the bar only once there is progress, since it would wipe out the prompt for a password."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(rendering.progress.progress_bar()))
        yield lambda step: bar()(step)


def _ask_password(account: str) -> str:
    from stilltrue.ingest.watch.mail_login import PASSWORD_VARIABLE

    return read_secret(f"Password for {account}", (PASSWORD_VARIABLE,))


def _watch_until_interrupted(ctx: CommandContext, memory: "Memory") -> None:
    rendering.watched_sources.print_running_notice(memory.watches())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    printer = rendering.watched_sources.WatchCheckPrinter(quiet=ctx.json)
    with suppress(KeyboardInterrupt), closing(memory.keep_watching()) as checks:
        for check in checks:
            printer.show(check)
