"""The display back end for macOS 11 and later, using Quartz."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stilltrue.capture.displays import Display, DisplayError, ScreenRect, Screenshot, Window, safari
from stilltrue.capture.displays.screenshots import ScreenGrabber

# The levels of CGWindowLevel.h. Those below the normal one are the wallpaper and its icons.
NORMAL_LEVEL, DOCK_LEVEL, MENU_BAR_LEVEL, STATUS_LEVEL = 0, 20, 24, 25
ANY_INPUT_EVENT = 0xFFFFFFFF
MAX_MONITORS = 32
MAX_TOOLBAR_POINTS = 150  # More than a browser's tabs and address bar together.

NO_PERMISSION_MESSAGE = (
    "stilltrue may not see the screen. In System Settings, under Privacy & Security and then Screen Recording, "
    "allow the program that you start stilltrue from, such as Terminal. Then quit that program and open it again."
)
NO_SESSION_MESSAGE = "There is no screen to record. Start stilltrue while logged in at this Mac, not over SSH."


class MacOSDisplay:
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
        self._pool = objc.autorelease_pool  # Without a pool, a thread with no event loop never frees objects.
        if Quartz.CGSessionCopyCurrentDictionary() is None:
            raise DisplayError(NO_SESSION_MESSAGE)
        # The system prompts only the first time, and returns without waiting for the answer.
        if not Quartz.CGPreflightScreenCaptureAccess() and not Quartz.CGRequestScreenCaptureAccess():
            raise DisplayError(NO_PERMISSION_MESSAGE)
        self._grabber = ScreenGrabber()
        self._accessibility = safari.AccessibilityReader(HIServices)
        self._private_titles = safari.private_title_pattern()

    def take_screenshots(self) -> list[Screenshot]:
        with self._pool():
            self._check_permission()
            return self._grabber.take_screenshots([(str(number), area, 1) for number, area in self._monitors().items()])

    def windows(self) -> list[Window]:
        quartz = self._quartz
        with self._pool():
            self._check_permission()
            options = quartz.kCGWindowListOptionOnScreenOnly | quartz.kCGWindowListExcludeDesktopElements
            if (infos := quartz.CGWindowListCopyWindowInfo(options, quartz.kCGNullWindowID)) is None:
                raise DisplayError(NO_SESSION_MESSAGE)
            windows = parse_windows(infos, list(self._monitors().values()))
            return safari.flag_private_windows(windows, self._accessibility.window_titles, self._private_titles)

    def idle_seconds(self) -> float:
        state = self._quartz.kCGEventSourceStateCombinedSessionState
        return float(self._quartz.CGEventSourceSecondsSinceLastEventType(state, ANY_INPUT_EVENT))

    def is_locked(self) -> bool:
        with self._pool():
            session = self._quartz.CGSessionCopyCurrentDictionary() or {}
            return bool(session.get("CGSSessionScreenIsLocked") or not session.get("kCGSSessionOnConsoleKey"))

    def close(self) -> None:
        self._grabber.close()

    def _check_permission(self) -> None:
        # Without the permission no call fails, but titles are missing and screenshots show only the wallpaper.
        if not self._quartz.CGPreflightScreenCaptureAccess():
            raise DisplayError(NO_PERMISSION_MESSAGE)

    def _monitors(self) -> dict[int, ScreenRect]:
        failure, numbers, count = self._quartz.CGGetActiveDisplayList(MAX_MONITORS, None, None)
        if failure:
            raise DisplayError(NO_SESSION_MESSAGE)
        monitors: dict[int, ScreenRect] = {}
        for number in numbers[:count]:
            (left, top), (width, height) = self._quartz.CGDisplayBounds(number)
            if (area := _area(left, top, width, height)) not in monitors.values():  # A mirror has the same place.
                monitors[number] = area
        return monitors


def parse_windows(infos: Iterable[Mapping[str, Any]], monitors: list[ScreenRect]) -> list[Window]:
    """Convert the result of CGWindowListCopyWindowInfo to windows, front to back."""
    windows = []
    has_focus = False
    for info in infos:
        try:
            layer, alpha = info["kCGWindowLayer"], info["kCGWindowAlpha"]
            area = _area(*(info["kCGWindowBounds"][key] for key in ("X", "Y", "Width", "Height")))
            app, title = (str(info.get(key) or "") for key in ("kCGWindowOwnerName", "kCGWindowName"))
            window = Window(int(info["kCGWindowNumber"]), app, title, area, int(info["kCGWindowOwnerPID"]))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise DisplayError("macOS described a window in an unknown way. Update stilltrue.") from error
        if layer < NORMAL_LEVEL or not alpha or not area.width or not area.height:
            continue
        if layer >= DOCK_LEVEL and _fills_monitor(area, monitors):
            # The Dock and Notification Centre draw in screen-sized windows, which as panels would mask everything.
            window = replace(window, is_popup=True, is_translucent=True)
        elif layer in (DOCK_LEVEL, MENU_BAR_LEVEL, STATUS_LEVEL):
            window = replace(window, is_panel=True, is_translucent=True)
        elif layer != NORMAL_LEVEL:
            window = replace(window, is_popup=layer > STATUS_LEVEL, is_translucent=True)
        else:
            # Quartz does not tell the focus. An untitled strip in front is a browser's link preview or full-screen bar.
            is_strip = not title and area.height < MAX_TOOLBAR_POINTS
            window = replace(window, has_focus=not (has_focus or is_strip), is_popup=is_strip)
            window = replace(window, is_translucent=alpha < 1 or not title)
            has_focus |= window.has_focus
        windows.append(window)
    return windows


def _fills_monitor(area: ScreenRect, monitors: list[ScreenRect]) -> bool:
    """Allow for screen-sized windows that leave out the menu bar."""
    return any(area.width >= monitor.width and area.height > monitor.height / 2 for monitor in monitors)


def _area(left: float, top: float, width: float, height: float) -> ScreenRect:
    """Round outwards, so that a mask covers the window's edges."""
    x, y = math.floor(left), math.floor(top)
    return ScreenRect(x, y, math.ceil(left + width) - x, math.ceil(top + height) - y)


def open_display(home: Path) -> Display:
    return MacOSDisplay()
