"""The icon in the system's tray."""

from collections.abc import Callable

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QMenu, QSystemTrayIcon


class TrayIcon:
    def __init__(self, icon: QIcon, title: str, show: Callable[[], None], leave: Callable[[], None]) -> None:
        self._show = show
        self._has_explained = False
        self._menu = QMenu()
        self._menu.addAction(f"Open {title}").triggered.connect(show)
        self._menu.addAction("Quit").triggered.connect(leave)
        self._icon = QSystemTrayIcon(icon)
        self._icon.setToolTip(title)
        self._icon.setContextMenu(self._menu)
        self._icon.activated.connect(self._activated)
        self._icon.show()

    @property
    def is_available(self) -> bool:
        """Checked each time, since a desktop's tray can appear and disappear."""
        return bool(QSystemTrayIcon.isSystemTrayAvailable())

    def show_hint_once(self) -> None:
        if not self._has_explained:
            self._has_explained = True
            self._icon.showMessage("Still at work", "Click this icon to open the window, or quit from its menu.")

    def remove(self) -> None:
        self._icon.hide()

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != QSystemTrayIcon.ActivationReason.Context:
            self._show()
