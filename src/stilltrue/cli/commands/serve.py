"""`serve` and `autostart`."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from stilltrue.cli.app import CommandContext, warn
from stilltrue.cli.options import argument, flag, option
from stilltrue.errors import UsageError

if TYPE_CHECKING:
    from stilltrue.server.context import ServerState
    from stilltrue.server.discovery import ServerAddress


def serve(
    ctx: CommandContext,
    port: Annotated[int | None, option("N", "Instead of server.port. 0 picks a free one.", min=0, max=65535)] = None,
    no_browser: Annotated[bool, flag("--no-browser", "Only print the link.")] = False,
    until_input_closes: Annotated[bool, flag("--until-input-closes", "Exit when standard input closes.")] = False,
) -> None:
    """Open the app, until you press Ctrl-C.

    It also serves the API and MCP, and runs the watches, the recorder and sync.
    """
    from stilltrue.clock import Clock
    from stilltrue.server.discovery import find_running_server
    from stilltrue.settings import find_home

    is_default_view = ctx.scope is None and ctx.now is None
    home = find_home(ctx.home) if is_default_view else None
    if home and port is None and not (ctx.json or until_input_closes) and (address := find_running_server(home)):
        print(f"stilltrue is running already, at {address.login_link}")
        return None if no_browser else _open_browser(address)
    from stilltrue.server.context import ServerState

    state = ServerState(ctx.open_memory(), Clock(ctx.now))
    return run_server(ctx, state, port, home, open_browser=not no_browser, until_input_closes=until_input_closes)


def autostart(ctx: CommandContext, state: Annotated[Literal["on", "off"] | None, argument("[on|off]")] = None) -> None:
    """Start `serve` whenever you log in, or show whether that is on."""
    from stilltrue.settings import find_home
    from stilltrue.upkeep import autostart

    if ctx.scope or ctx.now:
        raise UsageError("What starts at login serves the whole memory, as it is now. Leave out --scope and --now.")
    result = autostart.configure_autostart(find_home(ctx.home), None if state is None else state == "on")
    on = f"stilltrue starts when you log in, through {result.path}. `stilltrue serve` then opens the app."
    ctx.print(result, lambda _: print(on if result.is_on else "stilltrue does not start when you log in."))


def run_server(
    ctx: CommandContext,
    state: "ServerState",
    port: int | None,
    home: Path | None,
    *,
    open_browser: bool,
    until_input_closes: bool = False,
) -> None:
    from stilltrue.server import web_app
    from stilltrue.server.process import AppServer

    server = AppServer(state, port)

    def announce() -> None:
        message = f"stilltrue is at {server.address.login_link}\nThat link logs you in. Ctrl-C stops."
        ctx.print(server.address, lambda _: print(message))
        if not web_app.is_app_built():
            warn(web_app.APP_NOT_BUILT_MESSAGE)
        elif open_browser and not ctx.json:
            threading.Thread(target=_open_browser, args=(server.address,), daemon=True).start()

    def stop_at_the_end_of_input() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        server.stop()

    if until_input_closes:
        threading.Thread(target=stop_at_the_end_of_input, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run(home, announce)


def _open_browser(address: "ServerAddress") -> None:
    """Open the app in a browser, logged in. A failure is ignored, since the link has been printed."""
    import webbrowser

    import httpx2

    # With no display, a text browser would take over the terminal.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        return
    with suppress(httpx2.HTTPError):
        bearer = {"Authorization": f"Bearer {address.token}"}
        code = httpx2.post(f"{address.url}/api/login-code", headers=bearer, trust_env=False).raise_for_status().json()
        webbrowser.open(f"{address.url}/#code={code}")
