"""A window's life: it finds a server, follows it, hides while that has work, and leaves nothing behind."""

from collections.abc import Callable

from stilltrue.desktop import dialogs
from stilltrue.desktop.application import NAME, Application
from stilltrue.desktop.background import is_working
from stilltrue.desktop.instance import Instance
from stilltrue.desktop.servers import Attached, Sidecar, Target, attach
from stilltrue.desktop.tray import Tray
from stilltrue.desktop.window import Window
from stilltrue.errors import LockedError, StilltrueError
from stilltrue.server.discovery import Address

# Soon enough to feel at once. Python also sees a signal only when a timer runs it.
_TICK_MILLISECONDS = 200


class Session:
    def __init__(
        self,
        target: Target,
        passphrase: str | None,
        instance: Instance | None,
        ready: Callable[[str, bool], None],
        *,
        has_reader: bool,
    ) -> None:
        """`ready` is told the first server's URL, and whether that is a sidecar."""
        self._target, self._passphrase, self._instance, self._ready = target, passphrase, instance, ready
        self._has_reader = has_reader
        self._server: Sidecar | Attached | None = None
        self._address: Address | None = None
        self._was_ready = False
        self._failure: StilltrueError | None = None
        self._application = Application()
        title = f"{NAME} ({target.scope})" if target.scope else NAME
        self._window = Window(self._application, title, self._close)
        self._tray = Tray(self._application.windowIcon(), title, self._window.show, self._application.leave)

    def run(self) -> None:
        try:
            self._window.run(self._begin)
        finally:
            self._tray.remove()
            if self._server:
                self._server.stop()
        if self._failure:
            raise self._failure

    def _begin(self) -> None:
        # Two timers, since one that is waiting on a dialog does not fire.
        self._application.every(_TICK_MILLISECONDS, self._stay_reachable)
        self._application.every(_TICK_MILLISECONDS, self._follow_server)

    def _stay_reachable(self) -> None:
        was_knocked = self._instance and self._instance.was_knocked()
        if was_knocked or (self._window.frame.isHidden() and not self._tray.exists):
            self._window.show()

    def _follow_server(self) -> None:
        if self._application.is_leaving:
            return
        try:
            self._server = self._server or attach(self._target) or self._start_sidecar()
            address = self._server.poll()
        except StilltrueError as error:
            self._fail(error)
            return
        if address and not self._address:
            self._address = address
            self._window.page.load(address)
            if not self._was_ready:
                self._was_ready = True
                self._ready(address.url, isinstance(self._server, Sidecar))

    def _start_sidecar(self) -> Sidecar:
        return Sidecar(self._target, self._passphrase or dialogs.unlock(self._window.frame, self._target.home))

    def _fail(self, error: StilltrueError) -> None:
        if not self._address:
            # It may be the cause, so another try asks for it.
            self._passphrase = None
        self._server = self._address = None
        was_cancelled = isinstance(error, LockedError)
        if not was_cancelled and (self._was_ready or not self._has_reader):
            self._window.show()
            if dialogs.wants_another_try(self._window.frame, str(error)):
                self._window.page.wait()
                return
        self._failure = error
        self._application.leave()

    def _close(self) -> None:
        if not self._address or not is_working(self._address):
            self._application.leave()
        elif self._tray.exists:
            self._window.frame.hide()
            self._tray.explain_once()
        elif isinstance(self._server, Attached) or dialogs.wants_to_quit(self._window.frame):
            self._application.leave()
        else:
            self._window.frame.showMinimized()
