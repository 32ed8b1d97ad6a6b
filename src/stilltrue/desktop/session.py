"""Run one window: find or start a server, monitor it, hide while it has work, and clean up at exit."""

from collections.abc import Callable

from stilltrue.desktop import dialogs
from stilltrue.desktop.application import APP_NAME, DesktopApplication
from stilltrue.desktop.background import has_background_work
from stilltrue.desktop.servers import AttachedServer, LaunchTarget, SidecarServer, attach_to_running_server
from stilltrue.desktop.single_instance import SingleInstanceLock
from stilltrue.desktop.tray import TrayIcon
from stilltrue.desktop.window import MainWindow
from stilltrue.errors import LockedError, StilltrueError
from stilltrue.server.discovery import ServerAddress

# Short enough to feel instant. Python also handles a signal only when a timer runs Python code.
_TICK_MILLISECONDS = 200


class DesktopSession:
    def __init__(
        self,
        target: LaunchTarget,
        passphrase: str | None,
        instance: SingleInstanceLock | None,
        ready: Callable[[str, bool], None],
        *,
        has_reader: bool,
    ) -> None:
        """`ready` is called with the first server's URL, and whether that server is a sidecar."""
        self._target, self._passphrase, self._instance, self._ready = target, passphrase, instance, ready
        self._has_reader = has_reader
        self._server: SidecarServer | AttachedServer | None = None
        self._address: ServerAddress | None = None
        self._was_ready = False
        self._failure: StilltrueError | None = None
        self._application = DesktopApplication()
        title = f"{APP_NAME} ({target.scope})" if target.scope else APP_NAME
        self._window = MainWindow(self._application, title, self._close)
        self._tray = TrayIcon(self._application.windowIcon(), title, self._window.show, self._application.request_quit)

    def run(self) -> None:
        try:
            self._window.run(self._start_timers)
        finally:
            self._tray.remove()
            if self._server:
                self._server.stop()
        if self._failure:
            raise self._failure

    def _start_timers(self) -> None:
        # Two timers, since one that is waiting on a dialog does not fire.
        self._application.run_every(_TICK_MILLISECONDS, self._show_if_needed)
        self._application.run_every(_TICK_MILLISECONDS, self._poll_server)

    def _show_if_needed(self) -> None:
        should_raise = self._instance and self._instance.take_raise_request()
        if should_raise or (self._window.frame.isHidden() and not self._tray.is_available):
            self._window.show()

    def _poll_server(self) -> None:
        if self._application.is_leaving:
            return
        try:
            self._server = self._server or attach_to_running_server(self._target) or self._start_sidecar()
            address = self._server.poll()
        except StilltrueError as error:
            self._fail(error)
            return
        if address and not self._address:
            self._address = address
            self._window.page.load(address)
            if not self._was_ready:
                self._was_ready = True
                self._ready(address.url, isinstance(self._server, SidecarServer))

    def _start_sidecar(self) -> SidecarServer:
        passphrase = self._passphrase or dialogs.prompt_for_passphrase(self._window.frame, self._target.home)
        return SidecarServer(self._target, passphrase)

    def _fail(self, error: StilltrueError) -> None:
        if not self._address:
            # A wrong passphrase may be the cause, so the next try asks for it.
            self._passphrase = None
        self._server = self._address = None
        was_cancelled = isinstance(error, LockedError)
        if not was_cancelled and (self._was_ready or not self._has_reader):
            self._window.show()
            if dialogs.confirm_restart(self._window.frame, str(error)):
                self._window.page.show_loading()
                return
        self._failure = error
        self._application.request_quit()

    def _close(self) -> None:
        if not self._address or not has_background_work(self._address):
            self._application.request_quit()
        elif self._tray.is_available:
            self._window.frame.hide()
            self._tray.show_hint_once()
        elif isinstance(self._server, AttachedServer) or dialogs.confirm_quit(self._window.frame):
            self._application.request_quit()
        else:
            self._window.frame.showMinimized()
