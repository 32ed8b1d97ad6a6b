"""The web page in the window. It stays on its server, and opens every other link in the system's browser."""

from pathlib import Path

from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWebEngineCore import (
    QWebEngineDownloadRequest,
    QWebEngineNavigationRequest,
    QWebEngineNewWindowRequest,
    QWebEnginePage,
    QWebEngineProfile,
    QWebEngineSettings,
)
from PySide6.QtWebEngineWidgets import QWebEngineView
from PySide6.QtWidgets import QFileDialog, QMenu

from stilltrue.server.discovery import ServerAddress

# Stored text can hold any link, and the system would start a program for another scheme.
_OUTSIDE_SCHEMES = ("http", "https", "mailto")
_WAITING = '<body style="display:grid;place-items:center;height:90vh;font:1rem system-ui;color:#777">Starting…'
_SMALLEST_ZOOM, _LARGEST_ZOOM = 0.5, 3.0
_Action = QWebEnginePage.WebAction


class WebViewController:
    """Replaces pywebview's page, which follows any link and injects a bridge that the app's policy forbids."""

    def __init__(self, view: QWebEngineView, profile: QWebEngineProfile, background: str) -> None:
        self._view = view
        self._origin: tuple[str, str, int] | None = None
        self._page = QWebEnginePage(profile, view)
        self._page.setBackgroundColor(QColor(background))
        self._page.settings().setAttribute(QWebEngineSettings.WebAttribute.JavascriptCanAccessClipboard, True)
        self._page.navigationRequested.connect(self._navigate)
        self._page.newWindowRequested.connect(self._open)
        self._page.permissionRequested.connect(lambda permission: permission.deny())
        profile.downloadRequested.connect(self._save)
        replaced = view.page()
        replaced.blockSignals(True)
        replaced.deleteLater()
        view.setPage(self._page)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._show_menu)
        self.show_loading()

    def show_loading(self) -> None:
        self._origin = None
        self._page.setHtml(_WAITING)

    def load(self, address: ServerAddress) -> None:
        self._origin = _origin(QUrl(address.url))
        self._page.load(QUrl(address.login_link))
        self._view.setFocus()

    def zoom(self, step: float | None) -> None:
        """Zoom by a step, or with `None` back to the usual size."""
        wanted = self._page.zoomFactor() + step if step else 1
        self._page.setZoomFactor(min(max(wanted, _SMALLEST_ZOOM), _LARGEST_ZOOM))

    def _navigate(self, request: QWebEngineNavigationRequest) -> None:
        url = request.url()
        if _origin(url) == self._origin or (self._origin is None and url.scheme() == "data"):
            request.accept()
            return
        request.reject()
        if request.navigationType() == QWebEngineNavigationRequest.NavigationType.LinkClickedNavigation:
            _open_externally(url)

    def _open(self, request: QWebEngineNewWindowRequest) -> None:
        url = request.requestedUrl()
        if _origin(url) == self._origin:
            self._page.load(url)
        elif request.isUserInitiated():
            _open_externally(url)

    def _save(self, download: QWebEngineDownloadRequest) -> None:
        suggested = Path(download.downloadDirectory(), download.downloadFileName())
        chosen, _ = QFileDialog.getSaveFileName(self._view, "Save", str(suggested))
        if chosen:
            download.setDownloadDirectory(str(Path(chosen).parent))
            download.setDownloadFileName(Path(chosen).name)
            download.accept()

    def _show_menu(self, position: QPoint) -> None:
        request = self._view.lastContextMenuRequest()
        if request.isContentEditable():
            actions = [_Action.Cut, _Action.Copy, _Action.Paste, _Action.SelectAll]
        elif request.selectedText():
            actions = [_Action.Copy]
        else:
            actions = [_Action.Back, _Action.Forward, _Action.Reload]
        if request.linkUrl().isValid():
            actions.insert(0, _Action.CopyLinkToClipboard)
        menu = QMenu(self._view)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions([self._page.action(action) for action in actions])
        menu.popup(self._view.mapToGlobal(position))


def _origin(url: QUrl) -> tuple[str, str, int]:
    return url.scheme(), url.host(), url.port()


def _open_externally(url: QUrl) -> None:
    if url.scheme() in _OUTSIDE_SCHEMES:
        QDesktopServices.openUrl(url)
