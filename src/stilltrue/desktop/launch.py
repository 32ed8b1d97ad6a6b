"""From the command to a window, and back."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

from stilltrue.desktop import prerequisites
from stilltrue.desktop.instance import Instance
from stilltrue.desktop.servers import Target
from stilltrue.server.discovery import running
from stilltrue.store.keys import PASSPHRASE_VARIABLE


@dataclass(frozen=True)
class Opened:
    url: str | None
    """`None` if the window that came forward has no server yet."""
    how: Literal["started", "attached", "raised"]


def launch(target: Target, opened: Callable[[Opened], None], *, has_reader: bool) -> None:
    """Returns when the user quits. Unless someone reads what is printed, a failure to start is shown in a dialog."""
    # Neither the web engine nor a browser that a link starts should inherit it.
    passphrase = os.environ.pop(PASSPHRASE_VARIABLE, None)
    prerequisites.check()
    with ExitStack() as stack:
        instance = Instance(target.home) if target.is_whole else None
        if instance:
            if not instance.claim():
                address = running(target.home)
                opened(Opened(address.url if address else None, "raised"))
                return
            stack.callback(instance.release)

        from stilltrue.desktop.session import Session

        def ready(url: str, is_own: bool) -> None:
            opened(Opened(url, "started" if is_own else "attached"))

        Session(target, passphrase, instance, ready, has_reader=has_reader).run()
