"""macOS 11 and later, through Quartz."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stilltrue.capture.displays import Area, Display, DisplayError, Shot, Window, safari
from stilltrue.capture.displays.screenshots import Grabber

# The levels of CGWindowLevel.h. Those below the normal one are the wallpaper and its icons.
NORMAL, DOCK, MENU_BAR, STATUS = 0, 20, 24, 25
ANY_INPUT = 0xFFFFFFFF
MOST_MONITORS = 32
STRIP_POINTS = 150  # More than a browser's tabs and address bar together.

PERMISSION = (
    "stilltrue may not see the screen. In System Settings, under Privacy & Security and then Screen Recording, "
    "allow the program that you start stilltrue from, such as Terminal. Then quit that program and open it again."
)
NO_SESSION = "There is no screen to record. Start stilltrue while logged in at this Mac, not over SSH."


class MacOS:
    def __init__(self) -> None:
        try:
            import HIServices
            import objc
            import Quartz
        except ImportError as error:
            raise DisplayError(
                "Recording on macOS needs PyObjC. Install it with: "
                "pip install pyobjc-framework-Quartz pyobjc-framework-ApplicationServices"
            ) from error
        self._quartz = Quartz
        self._pool = objc.autorelease_pool  # A thread with no event loop would otherwise keep all that it was told.
        if Quartz.CGSessionCopyCurrentDictionary() is None:
            raise DisplayError(NO_SESSION)
        # The system prompts only the first time, and returns without waiting for the answer.
        if not Quartz.CGPreflightScreenCaptureAccess() and not Quartz.CGRequestScreenCaptureAccess():
            raise DisplayError(PERMISSION)
        self._grabber = Grabber()
        self._accessibility, self._private_titles = safari.Accessibility(HIServices), safari.private_titles()

    def shots(self) -> list[Shot]:
        with self._pool():
            self._check_permission()
            return self._grabber.shots([(str(number), area, 1) for number, area in self._monitors().items()])

    def windows(self) -> list[Window]:
        quartz = self._quartz
        with self._pool():
            self._check_permission()
            shown = quartz.kCGWindowListOptionOnScreenOnly | quartz.kCGWindowListExcludeDesktopElements
            if (described := quartz.CGWindowListCopyWindowInfo(shown, quartz.kCGNullWindowID)) is None:
                raise DisplayError(NO_SESSION)
            windows = read_windows(described, list(self._monitors().values()))
            return safari.marked(windows, self._accessibility.titles, self._private_titles)

    def idle_seconds(self) -> float:
        state = self._quartz.kCGEventSourceStateCombinedSessionState
        return float(self._quartz.CGEventSourceSecondsSinceLastEventType(state, ANY_INPUT))

    def is_locked(self) -> bool:
        with self._pool():
            session = self._quartz.CGSessionCopyCurrentDictionary() or {}
            return bool(session.get("CGSSessionScreenIsLocked") or not session.get("kCGSSessionOnConsoleKey"))

    def close(self) -> None:
        self._grabber.close()

    def _check_permission(self) -> None:
        # Without it nothing fails: titles are left out, and pictures show only the wallpaper.
        if not self._quartz.CGPreflightScreenCaptureAccess():
            raise DisplayError(PERMISSION)

    def _monitors(self) -> dict[int, Area]:
        failure, numbers, count = self._quartz.CGGetActiveDisplayList(MOST_MONITORS, None, None)
        if failure:
            raise DisplayError(NO_SESSION)
        monitors: dict[int, Area] = {}
        for number in numbers[:count]:
            (left, top), (width, height) = self._quartz.CGDisplayBounds(number)
            if (area := _area(left, top, width, height)) not in monitors.values():  # A mirror has the same place.
                monitors[number] = area
        return monitors


def read_windows(described: Iterable[Mapping[str, Any]], monitors: list[Area]) -> list[Window]:
    """From what CGWindowListCopyWindowInfo gives, the foremost first."""
    windows = []
    has_focus = False
    for one in described:
        try:
            layer, alpha = one["kCGWindowLayer"], one["kCGWindowAlpha"]
            area = _area(*(one["kCGWindowBounds"][key] for key in ("X", "Y", "Width", "Height")))
            app, title = (str(one.get(key) or "") for key in ("kCGWindowOwnerName", "kCGWindowName"))
            window = Window(int(one["kCGWindowNumber"]), app, title, area, int(one["kCGWindowOwnerPID"]))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise DisplayError("macOS described a window in an unknown way. Update stilltrue.") from error
        if layer < NORMAL or not alpha or not area.width or not area.height:
            continue
        if layer >= DOCK and _fills(area, monitors):
            # The Dock and Notification Centre draw in sheets as large as the screen: as a panel, one would hide it all.
            window = replace(window, is_popup=True, is_clear=True)
        elif layer in (DOCK, MENU_BAR, STATUS):
            window = replace(window, is_panel=True, is_clear=True)
        elif layer != NORMAL:
            window = replace(window, is_popup=layer > STATUS, is_clear=True)
        else:
            # Quartz does not tell the focus. An untitled strip in front is a browser's link preview or full-screen bar.
            is_strip = not title and area.height < STRIP_POINTS
            window = replace(window, has_focus=not (has_focus or is_strip), is_popup=is_strip)
            window = replace(window, is_clear=alpha < 1 or not title)
            has_focus |= window.has_focus
        windows.append(window)
    return windows


def _fills(area: Area, monitors: list[Area]) -> bool:
    """Some sheets leave out the menu bar."""
    return any(area.width >= monitor.width and area.height > monitor.height / 2 for monitor in monitors)


def _area(left: float, top: float, width: float, height: float) -> Area:
    """Rounded outwards, so that a mask leaves no edge."""
    x, y = math.floor(left), math.floor(top)
    return Area(x, y, math.ceil(left + width) - x, math.ceil(top + height) - y)


def open_display(home: Path) -> Display:
    return MacOS()
