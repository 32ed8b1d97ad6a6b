"""Detect Safari's private windows. Only a window's accessibility title reveals that it is private."""

import plistlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from stilltrue.capture.displays import ScreenRect, Window

RESOURCES_DIR = Path("/System/Library/PrivateFrameworks/Safari.framework/Resources")
_APPS = ("Safari", "Safari Technology Preview")
# In Safari's translations, the titles of a private window with a page and without one.
_WITH_PAGE, _WITHOUT_PAGE = "%@, Private Browsing", "Private Browsing (window title)"
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_TIMEOUT_SECONDS = 0.5
# Quartz's areas are rounded outwards.
_TOLERANCE = 2

WindowTitles = Sequence[tuple[ScreenRect, str]]
"""The area and the accessibility title of each window of one process."""


def private_title_pattern(resources: Path = RESOURCES_DIR) -> re.Pattern[str] | None:
    """Match a private window's title in any of Safari's languages. Return `None` if its translations are unreadable."""
    tables: list[Any] = []
    for path in (*resources.glob("*.lproj/Localizable.strings"), *resources.glob("Localizable.loctable")):
        with suppress(OSError, ValueError, ExpatError):
            plist = plistlib.loads(path.read_bytes())
            tables += plist.values() if path.suffix == ".loctable" else [plist]
    translated = [table for table in tables if isinstance(table, dict) and _WITH_PAGE in table]
    forms = {str(table.get(key, key)) for table in (*translated, {}) for key in (_WITH_PAGE, _WITHOUT_PAGE)}
    parts = [re.split(r"%(?:1\$)?@", _DIRECTION_MARKS.sub("", form)) for form in (*forms, "Private Browsing")]
    return re.compile("|".join(".*".join(map(re.escape, form)) for form in parts), re.DOTALL) if translated else None


def flag_private_windows(
    windows: list[Window], titles_of: Callable[[int], WindowTitles], private: re.Pattern[str] | None
) -> list[Window]:
    """Flag each Safari window as private, unless its accessibility title was read and is an ordinary one."""
    safari_windows = [window for window in windows if window.app in _APPS and not (window.is_popup or window.is_panel)]
    processes = {window.process for window in safari_windows}
    titles = {process: titles_of(process) for process in processes} if private else {}

    def is_private(window: Window) -> bool:
        # Two windows may have the same area, so all the titles there must be ordinary.
        matching = [title for area, title in titles.get(window.process, ()) if _is_same_area(area, window.area)]
        plain = [_DIRECTION_MARKS.sub("", title).strip() for title in matching]
        return not (private and plain and all(title and not private.fullmatch(title) for title in plain))

    flagged = set(filter(is_private, safari_windows))
    return [replace(window, may_be_private=True) if window in flagged else window for window in windows]


class AccessibilityReader:
    """Reads window titles through the macOS Accessibility API. Without that permission there are none."""

    def __init__(self, services: Any) -> None:
        self._services, self._has_asked = services, False

    def window_titles(self, process: int) -> WindowTitles:
        services = self._services
        if not self._has_asked:  # If the permission is missing, macOS asks the user for it and returns at once.
            self._has_asked = True
            services.AXIsProcessTrustedWithOptions({services.kAXTrustedCheckOptionPrompt: True})
        app = services.AXUIElementCreateApplication(process)
        services.AXUIElementSetMessagingTimeout(app, _TIMEOUT_SECONDS)
        found = []
        for window in self._attribute(app, "AXWindows") or ():
            position, size = self._attribute(window, "AXPosition"), self._attribute(window, "AXSize")
            if position is None or size is None:  # It could be the private one of two in the same place.
                return []
            _, point = services.AXValueGetValue(position, services.kAXValueCGPointType, None)
            _, extent = services.AXValueGetValue(size, services.kAXValueCGSizeType, None)
            found.append((ScreenRect(*map(round, (*point, *extent))), str(self._attribute(window, "AXTitle") or "")))
        return found

    def _attribute(self, element: Any, name: str) -> Any:
        failure, value = self._services.AXUIElementCopyAttributeValue(element, name, None)
        return None if failure else value


def _is_same_area(first: ScreenRect, second: ScreenRect) -> bool:
    return all(abs(a - b) <= _TOLERANCE for a, b in zip(first, second, strict=True))
