"""Start Qt and its web engine with our own flags, before pywebview can start them with its defaults."""

import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWebEngineCore import QWebEngineProfile
from PySide6.QtWidgets import QApplication

APP_NAME = "stilltrue"
_FLAGS = "QTWEBENGINE_CHROMIUM_FLAGS"


class DesktopApplication(QApplication):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        flags = [os.environ.get(_FLAGS, ""), "--no-proxy-server"]
        if sys.platform == "linux" and os.geteuid() == 0:
            flags.append("--no-sandbox")
        os.environ["QT_API"] = "pyside6"
        import_module("webview.platforms.qt")
        # That import turns Chromium's sandbox off on five distributions, which this undoes.
        os.environ[_FLAGS] = " ".join(flags).strip()
        super().__init__([APP_NAME])
        self.setApplicationName(APP_NAME)
        self.setWindowIcon(QIcon(str(Path(__file__).with_name("icon.svg"))))
        self.setQuitOnLastWindowClosed(False)
        self.is_leaving = False
        # With no name, a profile stays in RAM. The first one also fixes the flags, to which pywebview would later
        # add one that grants the camera and microphone unasked.
        self.profile = QWebEngineProfile(self)

    @property
    def is_dark_theme(self) -> bool:
        return bool(self.styleHints().colorScheme() == Qt.ColorScheme.Dark)

    def request_quit(self) -> None:
        self.is_leaving = True
        # Through the loop, since one that has yet to start would forget an exit.
        QTimer.singleShot(0, self.exit)

    def quit_on_signals(self) -> None:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        for number in numbers:
            signal.signal(number, lambda *_: self.request_quit())

    def run_every(self, milliseconds: int, action: Callable[[], None]) -> None:
        timer = QTimer(self)
        timer.timeout.connect(action)
        timer.start(milliseconds)

    def event(self, event: QEvent) -> bool:
        # The system's own Quit closes each window, and a window that only hid would cancel it.
        if event.type() == QEvent.Type.Quit:
            self.request_quit()
        return bool(super().event(event))
