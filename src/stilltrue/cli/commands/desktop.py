"""`desktop`: open the app in its own window."""

import sys
from typing import TYPE_CHECKING

from stilltrue.cli.app import CommandContext

if TYPE_CHECKING:
    from stilltrue.desktop.launch import LaunchResult


def desktop(ctx: CommandContext) -> None:
    """Open the app in its own window.

    It uses the server that is running, or else starts one and stops it on quitting. While watches are on, closing
    the window hides it to the tray.
    """
    from stilltrue.desktop.launch import launch
    from stilltrue.desktop.servers import LaunchTarget
    from stilltrue.settings import find_home

    def announce(result: "LaunchResult") -> None:
        ctx.print(result, _print_launch_result)
        # Only one JSON value may be printed, so a later error goes to standard error alone.
        ctx.json = False

    target = LaunchTarget(find_home(ctx.home), ctx.now, ctx.scope)
    launch(target, announce, has_reader=ctx.json or bool(sys.stderr and sys.stderr.isatty()))


def _print_launch_result(result: "LaunchResult") -> None:
    messages = {
        "started": "The window is open. Ctrl-C quits.",
        "attached": f"The window is open on the server at {result.url}, which keeps running after you quit.",
        "raised": "The window was open already, and has come forward.",
    }
    print(messages[result.how])
