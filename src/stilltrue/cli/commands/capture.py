"""`capture`."""

import signal
import sys
from functools import partial
from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run
from stilltrue.cli.commands.forget import with_preview
from stilltrue.cli.options import Since, Until, Yes
from stilltrue.errors import UsageError


def record(
    run: Run,
    once: Annotated[bool, typer.Option("--once", help="Record each monitor now, and exit.")] = False,
) -> None:
    """Record the screen, until you press Ctrl-C.

    It keeps the text and an encrypted picture of every monitor, and no sound. Password managers, private windows
    and stilltrue itself are left out.
    """
    memory = run.open()
    if once:
        return run.print(memory.screen.once(), rendering.capture.frames)
    run.print(memory.screen.start(), rendering.capture.started)
    # A logout is not the user's choice to stop, so `serve` goes on recording after it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        memory.screen.run()
    except KeyboardInterrupt:
        memory.screen.stop()
    if not run.json:
        run.print(ended := memory.screen.status(), rendering.capture.choice)
        raise typer.Exit(bool(ended.notes))
    return None


def pause(
    run: Run,
    duration: Annotated[list[str] | None, typer.Argument(metavar="[DURATION]", help="Such as 15m or 2h.")] = None,
) -> None:
    """Pause for a time, or until you resume."""
    run.print(run.open().screen.pause(" ".join(duration) if duration else None), rendering.capture.choice)


def resume(run: Run) -> None:
    """End a pause."""
    run.print(run.open().screen.resume(), rendering.capture.choice)


def stop(run: Run) -> None:
    """Turn recording off, in whichever process it runs."""
    run.print(run.open().screen.stop(), rendering.capture.choice)


def status(run: Run) -> None:
    """Show whether it records, the age of the last frame, and any gaps."""
    run.print(run.open().screen.status(), rendering.capture.status)


def exclude(
    run: Run,
    app: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A part of a program's name.")] = None,
    title: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A part of a window's title.")] = None,
    site: Annotated[list[str] | None, typer.Option(metavar="HOST", help="With its subdomains.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Record these again.")] = False,
) -> None:
    """Never record an app, a title or a site. With none named, list them."""
    from stilltrue.capture.privacy.exclusions import checked

    memory = run.open()
    given = {"app": app, "title": title, "site": site}
    rules = [checked(kind, pattern) for kind, patterns in given.items() for pattern in patterns or ()]
    if remove and not rules:
        raise UsageError("Name what to record again, with --app, --title or --site.")
    for rule in rules:
        memory.screen.exclude(rule.kind, rule.pattern, remove=remove)
    run.print(
        memory.screen.status().exclusions, partial(rendering.capture.exclusions, has_new=bool(rules) and not remove)
    )


def forget(
    run: Run,
    duration: Annotated[list[str] | None, typer.Argument(metavar="[DURATION]", help="By default 15m.")] = None,
    yes: Yes = False,
) -> None:
    """Erase the last minutes of the screen: text, pictures and times."""
    from stilltrue.clock import Clock
    from stilltrue.documents import SCREEN

    since = Clock(run.now).ago(" ".join(duration or ["15m"])).isoformat()
    # The recorder goes on while the user reads the preview, and what is showing is what should go.
    with_preview(run, partial(run.open().forget, since=since, source=SCREEN), [], yes=yes, up_to_now=True)


def time(run: Run, since: Since = None, until: Until = None) -> None:
    """Show the time spent in each app and window. With no period, today's."""
    run.print(run.open().screen.time(since, until), rendering.capture.time)
