"""`capture`: control screen recording."""

import signal
import sys
from functools import partial
from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup
from stilltrue.cli.commands.forget import preview_and_erase
from stilltrue.cli.options import SinceOption, UntilOption, YesOption, argument, flag, option
from stilltrue.errors import UsageError


def record(
    ctx: CommandContext, once: Annotated[bool, flag("--once", "Record each monitor now, and exit.")] = False
) -> None:
    """Record the screen, until you press Ctrl-C.

    It keeps the text and an encrypted picture of every monitor, and no sound. Password managers, private windows
    and stilltrue itself are left out.
    """
    memory = ctx.open_memory()
    if once:
        return ctx.print(memory.screen.once(), rendering.capture.print_frames)
    ctx.print(memory.screen.start(), rendering.capture.print_recording_started)
    # A logout sends SIGTERM. Leave recording switched on, so that `serve` resumes it at the next login.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        memory.screen.run()
    except KeyboardInterrupt:
        memory.screen.stop()
    if not ctx.json:
        ctx.print(ended := memory.screen.status(), rendering.capture.print_recording_state)
        raise typer.Exit(bool(ended.notes))
    return None


def pause(
    ctx: CommandContext, duration: Annotated[list[str] | None, argument("[DURATION]", "Such as 15m or 2h.")] = None
) -> None:
    """Pause for a time, or until you resume."""
    state = ctx.open_memory().screen.pause(" ".join(duration) if duration else None)
    ctx.print(state, rendering.capture.print_recording_state)


def resume(ctx: CommandContext) -> None:
    """Resume recording after a pause."""
    ctx.print(ctx.open_memory().screen.resume(), rendering.capture.print_recording_state)


def stop(ctx: CommandContext) -> None:
    """Turn recording off, in whichever process it runs."""
    ctx.print(ctx.open_memory().screen.stop(), rendering.capture.print_recording_state)


def status(ctx: CommandContext) -> None:
    """Show whether the screen is being recorded, when it last was, and any gaps."""
    ctx.print(ctx.open_memory().screen.status(), rendering.capture.print_status)


def exclude(
    ctx: CommandContext,
    app: Annotated[list[str] | None, option("NAME", "A part of a program's name.")] = None,
    title: Annotated[list[str] | None, option("TEXT", "A part of a window's title.")] = None,
    site: Annotated[list[str] | None, option("HOST", "A site, including its subdomains.")] = None,
    remove: Annotated[bool, flag("--remove", "Record these again.")] = False,
) -> None:
    """Never record an app, a title or a site. With none named, list them."""
    from stilltrue.capture.privacy.exclusions import parse_exclusion

    memory = ctx.open_memory()
    by_kind = {"app": app, "title": title, "site": site}
    rules = [parse_exclusion(kind, pattern) for kind, patterns in by_kind.items() for pattern in patterns or ()]
    if remove and not rules:
        raise UsageError("Name what to record again, with --app, --title or --site.")
    for rule in rules:
        memory.screen.exclude(rule.kind, rule.pattern, remove=remove)
    has_new = bool(rules) and not remove
    ctx.print(memory.screen.status().exclusions, partial(rendering.capture.print_exclusions, has_new=has_new))


def forget(
    ctx: CommandContext,
    duration: Annotated[list[str] | None, argument("[DURATION]", "By default 15m.")] = None,
    yes: YesOption = False,
) -> None:
    """Erase the last minutes of the screen: text, pictures and times."""
    from stilltrue.clock import Clock
    from stilltrue.documents import SCREEN_KIND

    since = Clock(ctx.now).ago(" ".join(duration or ["15m"])).isoformat()
    erase = partial(ctx.open_memory().forget, since=since, source=SCREEN_KIND)
    # Recording continues while the user reads the preview, and those new frames should be erased too.
    preview_and_erase(ctx, erase, [], yes=yes, up_to_now=True)


def time(ctx: CommandContext, since: SinceOption = None, until: UntilOption = None) -> None:
    """Show the time spent in each app and window. With no period, today's."""
    ctx.print(ctx.open_memory().screen.time(since, until), rendering.capture.print_screen_time)


GROUP = CommandGroup("capture", record, [pause, resume, stop, status, exclude, forget, time])
