"""`desktop`."""

import sys
from typing import TYPE_CHECKING

from stilltrue.cli.app import CommandContext

if TYPE_CHECKING:
    from stilltrue.desktop.launch import LaunchResult


def desktop(run: CommandContext) -> None:
    """Open the app in its own window.

    It uses the server that is running, or else starts one and stops it on quitting. While watches are on, closing
    the window hides it to the tray.
    """
    from stilltrue.desktop.launch import launch
    from stilltrue.desktop.servers import LaunchTarget
    from stilltrue.settings import find_home

    def opened(result: "LaunchResult") -> None:
        run.print(result, _render)
        # The one JSON value is out, so a later failure goes to standard error alone.
        run.json = False

    target = LaunchTarget(find_home(run.home), run.now, run.scope)
    launch(target, opened, has_reader=run.json or bool(sys.stderr and sys.stderr.isatty()))


def _render(opened: "LaunchResult") -> None:
    said = {
        "started": "The window is open. Ctrl-C quits.",
        "attached": f"The window is open on the server at {opened.url}, which goes on after you quit.",
        "raised": "The window was open already, and has come forward.",
    }
    print(said[opened.how])
