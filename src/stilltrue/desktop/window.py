"""pywebview's window, with our page and keyboard shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import webview
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from stilltrue.desktop import dialogs
from stilltrue.desktop.application import DesktopApplication
from stilltrue.desktop.page import WebViewController

_SIZE, _SMALLEST = (1180, 800), (360, 480)
_ZOOM_STEP = 0.1


class MainWindow:
    frame: QWidget
    page: WebViewController

    def __init__(self, application: DesktopApplication, title: str, closed: Callable[[], None]) -> None:
        """`closed` is called when the user closes the window, and decides whether to hide or quit."""
        self._application, self._title, self._closed = application, title, closed
        self._background = "#141816" if application.is_dark_theme else "#f7f6f2"

    def run(self, opened: Callable[[], None]) -> None:
        """Show the window, and return when the application quits."""
        room = self._application.primaryScreen().availableSize() * 0.9
        window: Any = webview.create_window(
            self._title,
            width=min(_SIZE[0], room.width()),
            height=min(_SIZE[1], room.height()),
            min_size=_SMALLEST,
            background_color=self._background,
        )
        window.events.before_show += self._set_up_page
        window.events.closing += self._may_close
        QTimer.singleShot(0, opened)
        webview.start(gui="qt", private_mode=True)
        self.frame.hide()
        # A page must go before its profile does.
        self.frame.deleteLater()
        self._application.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def show(self) -> None:
        self.frame.setWindowState(self.frame.windowState() & ~Qt.WindowState.WindowMinimized)
        self.frame.show()
        self.frame.raise_()
        self.frame.activateWindow()

    def _set_up_page(self, window: Any) -> None:
        # Not earlier, since pywebview has just taken Ctrl-C for itself.
        self._application.quit_on_signals()
        self.frame, view = window.native, window.native.webview
        self.page = WebViewController(view, self._application.profile, self._background)
        view.renderProcessTerminated.connect(lambda *_: QTimer.singleShot(0, partial(self._offer_reload, view.reload)))
        keys = {
            "Ctrl+Q": self._application.request_quit,
            "Ctrl+W": self._closed,
            "Ctrl+R; F5": view.reload,
            "Alt+Left": view.back,
            "Alt+Right": view.forward,
            "Ctrl++; Ctrl+=": partial(self.page.zoom, _ZOOM_STEP),
            "Ctrl+-": partial(self.page.zoom, -_ZOOM_STEP),
            "Ctrl+0": partial(self.page.zoom, None),
        }
        for names, action in keys.items():
            shortcut = QShortcut(self.frame)
            shortcut.setKeys(QKeySequence.listFromString(names))
            shortcut.activated.connect(action)

    def _offer_reload(self, reload: Callable[[], None]) -> None:
        if self._application.is_leaving:
            return
        self.show()
        if dialogs.confirm_restart(self.frame, "The page has crashed. What was stored is safe."):
            reload()
        else:
            self._application.request_quit()

    def _may_close(self) -> bool:
        if self._application.is_leaving or self._application.isSavingSession():
            return True
        QTimer.singleShot(0, self._closed)
        return False
