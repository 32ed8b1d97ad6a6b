"""Open the desktop window, or bring the existing window to the front."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

from stilltrue.desktop import prerequisites
from stilltrue.desktop.servers import LaunchTarget
from stilltrue.desktop.single_instance import SingleInstanceLock
from stilltrue.server.discovery import find_running_server
from stilltrue.store.database_file.keys import PASSPHRASE_VARIABLE


@dataclass(frozen=True)
class LaunchResult:
    url: str | None
    """`None` if the existing window has no server yet."""
    how: Literal["started", "attached", "raised"]


def launch(target: LaunchTarget, opened: Callable[[LaunchResult], None], *, has_reader: bool) -> None:
    """Run until the user quits. `has_reader` says that someone sees our output; if not, errors go to a dialog."""
    # Neither the web engine nor a browser that a link starts should inherit it.
    passphrase = os.environ.pop(PASSPHRASE_VARIABLE, None)
    prerequisites.check()
    with ExitStack() as stack:
        instance = SingleInstanceLock(target.home) if target.may_share_server else None
        if instance:
            if not instance.acquire():
                address = find_running_server(target.home)
                opened(LaunchResult(address.url if address else None, "raised"))
                return
            stack.callback(instance.release)

        from stilltrue.desktop.session import DesktopSession

        def ready(url: str, is_own: bool) -> None:
            opened(LaunchResult(url, "started" if is_own else "attached"))

        DesktopSession(target, passphrase, instance, ready, has_reader=has_reader).run()
