"""`capture`."""

import signal
import sys
from functools import partial
from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext
from stilltrue.cli.commands.forget import preview_and_erase
from stilltrue.cli.options import SinceOption, UntilOption, YesOption
from stilltrue.errors import UsageError


def record(
    run: CommandContext,
    once: Annotated[bool, typer.Option("--once", help="Record each monitor now, and exit.")] = False,
) -> None:
    """Record the screen, until you press Ctrl-C.

    It keeps the text and an encrypted picture of every monitor, and no sound. Password managers, private windows
    and stilltrue itself are left out.
    """
    memory = run.open_memory()
    if once:
        return run.print(memory.screen.once(), rendering.capture.print_frames)
    run.print(memory.screen.start(), rendering.capture.print_recording_started)
    # A logout is not the user's choice to stop, so `serve` goes on recording after it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        memory.screen.run()
    except KeyboardInterrupt:
        memory.screen.stop()
    if not run.json:
        run.print(ended := memory.screen.status(), rendering.capture.print_recording_state)
        raise typer.Exit(bool(ended.notes))
    return None


def pause(
    run: CommandContext,
    duration: Annotated[list[str] | None, typer.Argument(metavar="[DURATION]", help="Such as 15m or 2h.")] = None,
) -> None:
    """Pause for a time, or until you resume."""
    run.print(
        run.open_memory().screen.pause(" ".join(duration) if duration else None),
        rendering.capture.print_recording_state,
    )


def resume(run: CommandContext) -> None:
    """End a pause."""
    run.print(run.open_memory().screen.resume(), rendering.capture.print_recording_state)


def stop(run: CommandContext) -> None:
    """Turn recording off, in whichever process it runs."""
    run.print(run.open_memory().screen.stop(), rendering.capture.print_recording_state)


def status(run: CommandContext) -> None:
    """Show whether it records, the age of the last frame, and any gaps."""
    run.print(run.open_memory().screen.status(), rendering.capture.print_status)


def exclude(
    run: CommandContext,
    app: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A part of a program's name.")] = None,
    title: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A part of a window's title.")] = None,
    site: Annotated[list[str] | None, typer.Option(metavar="HOST", help="With its subdomains.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Record these again.")] = False,
) -> None:
    """Never record an app, a title or a site. With none named, list them."""
    from stilltrue.capture.privacy.exclusions import parse_exclusion

    memory = run.open_memory()
    given = {"app": app, "title": title, "site": site}
    rules = [parse_exclusion(kind, pattern) for kind, patterns in given.items() for pattern in patterns or ()]
    if remove and not rules:
        raise UsageError("Name what to record again, with --app, --title or --site.")
    for rule in rules:
        memory.screen.exclude(rule.kind, rule.pattern, remove=remove)
    run.print(
        memory.screen.status().exclusions,
        partial(rendering.capture.print_exclusions, has_new=bool(rules) and not remove),
    )


def forget(
    run: CommandContext,
    duration: Annotated[list[str] | None, typer.Argument(metavar="[DURATION]", help="By default 15m.")] = None,
    yes: YesOption = False,
) -> None:
    """Erase the last minutes of the screen: text, pictures and times."""
    from stilltrue.clock import Clock
    from stilltrue.documents import SCREEN_KIND

    since = Clock(run.now).ago(" ".join(duration or ["15m"])).isoformat()
    # The recorder goes on while the user reads the preview, and what is showing is what should go.
    preview_and_erase(
        run, partial(run.open_memory().forget, since=since, source=SCREEN_KIND), [], yes=yes, up_to_now=True
    )


def time(run: CommandContext, since: SinceOption = None, until: UntilOption = None) -> None:
    """Show the time spent in each app and window. With no period, today's."""
    run.print(run.open_memory().screen.time(since, until), rendering.capture.print_screen_time)
