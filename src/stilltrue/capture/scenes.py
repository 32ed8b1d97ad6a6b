"""Turn screenshots into scenes: the visible parts of each window, with everything excluded painted over first."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stilltrue.capture import firefox
from stilltrue.capture.displays import Pixels, ScreenRect, Screenshot, Window
from stilltrue.capture.privacy import toolbars
from stilltrue.capture.privacy.exclusions import ExclusionRules
from stilltrue.capture.seen_lines import REVISIT_TIMEOUT_MICROS
from stilltrue.capture.window_state import TrackedWindow, WindowSession
from stilltrue.sources import app_names
from stilltrue.sources.pictures.line_detection import Rect, bounding_box
from stilltrue.sources.pictures.line_recognition import CachedLineRecognizer

MASK_COLOR = 0xFF807870
# A private window is known only by its badge, so a browser is not recorded until this much of its toolbar was seen.
_MIN_TOOLBAR_SHARE = 0.9
# A translucent panel that is larger than this share of its monitor is an overlay, with little on it.
_MAX_PANEL_SHARE = 0.25
# Chromium's private windows are dark, and below about 600 pixels their badge has no word.
_MIN_BADGE_WIDTH = 700
# A browser's tabs end above this many pixels.
_TABS_HEIGHT = 80
_DESKTOP_ID = -1

_Layout = dict[int, list[Rect]]
"""The visible parts of each window on one monitor, by window id."""


@dataclass(frozen=True)
class VisibleWindow:
    """The part of a window that can be seen on one monitor."""

    session: WindowSession
    parts: tuple[Rect, ...]
    is_wallpaper: bool = False
    top: int = 0
    """The top of the whole window, which may be covered or off the monitor."""
    toolbar: int = 0
    """The height of a browser's tabs and address, which are no part of its page."""


@dataclass(frozen=True)
class MaskedScene:
    time: int
    monitor: str
    scale: float
    pixels: Pixels
    windows: tuple[VisibleWindow, ...]
    """Front to back."""
    hidden: frozenset[int]
    """The ids of the excluded windows that were painted over."""
    has_windows: bool
    """Whether the desktop lists its windows. If not, only the text can reveal that something excluded is shown."""
    rules: ExclusionRules


class SceneBuilder:
    def __init__(self, reader: CachedLineRecognizer, visited_urls: Callable[[str, int], list[str]]) -> None:
        self._reader, self._visited_urls = reader, visited_urls
        self._tracked: dict[int, TrackedWindow] = {}
        self._private: set[int] = set()

    def build_scenes(
        self, shots: list[Screenshot], listed: list[Window] | None, rules: ExclusionRules, time: int
    ) -> tuple[list[MaskedScene], WindowSession | None]:
        """Return a scene for each screenshot, and the session of the window that has the focus."""
        windows = [window for window in listed or () if not _is_overlay(window, shots)]
        self._tracked = {id: old for id, old in self._tracked.items() if time - old.seen < REVISIT_TIMEOUT_MICROS}
        layouts = [(shot, _visible_parts(shot, windows)) for shot in shots]
        shown = [window for window in windows if any(layout[window.id] for _, layout in layouts)]
        hidden = {window.id for window in windows if rules.excludes_window(window) or window.id in self._private}
        focused = _focused_window(windows, shown)
        sessions = self._window_sessions(shown, layouts, hidden, rules, time)
        self._add_popup_sessions(sessions, shown, windows, focused, hidden, time)
        sessions[_DESKTOP_ID] = self._session(_DESKTOP_ID, app_names.DESKTOP_APP, "", time)
        scenes, has_windows = [], listed is not None
        for shot, layout in layouts:
            masked = [window.id for window in shown if window.id not in sessions and layout[window.id]]
            visible = self._mask_and_split(shot, layout, masked, shown, sessions, rules, has_windows)
            excluded = frozenset(masked) & hidden
            scenes.append(
                MaskedScene(time, shot.monitor, shot.scale, shot.pixels, visible, excluded, has_windows, rules)
            )
        return scenes, sessions.get(focused.id if focused else 0 if has_windows else _DESKTOP_ID)

    def _window_sessions(
        self,
        shown: list[Window],
        layouts: list[tuple[Screenshot, _Layout]],
        hidden: set[int],
        rules: ExclusionRules,
        time: int,
    ) -> dict[int, WindowSession]:
        """Return the sessions of the ordinary windows that may be recorded, and add the others to `hidden`."""
        sessions = {}
        for window in shown:
            if window.id in hidden or window.is_popup or window.is_panel:
                continue
            if not _is_browser(window) or self._may_record_browser(window, layouts, rules, time):
                sessions[window.id] = self._session(window.id, app_names.display_name(window.app), window.title, time)
            else:
                hidden.add(window.id)
        return sessions

    def _add_popup_sessions(
        self,
        sessions: dict[int, WindowSession],
        shown: list[Window],
        windows: list[Window],
        focused: Window | None,
        hidden: set[int],
        time: int,
    ) -> None:
        """Give each pop-up its owner's session, or add it to `hidden`."""
        for popup in (window for window in shown if window.is_popup and window.id not in hidden):
            owners = [window for window in windows if not window.is_popup and _is_popup_of(popup, window, focused)]
            # A browser's own pop-ups offer saved cards and passwords.
            if any(owner.id in hidden or _is_browser(owner) for owner in owners):
                hidden.add(popup.id)
            else:
                session = next((sessions[owner.id] for owner in owners if owner.id in sessions), None)
                sessions[popup.id] = session or self._session(
                    hash(popup.app), app_names.display_name(popup.app), "", time
                )

    def _mask_and_split(
        self,
        shot: Screenshot,
        layout: _Layout,
        masked: list[int],
        shown: list[Window],
        sessions: dict[int, WindowSession],
        rules: ExclusionRules,
        has_windows: bool,
    ) -> tuple[VisibleWindow, ...]:
        """Paint over the `masked` windows, and divide the rest of the screenshot among the others and the desktop."""
        visible, taken = [], [part for id in masked for part in layout[id]]
        for part in taken:
            mask_rect(shot.pixels, part)
        for window in shown:
            if window.id in sessions and (parts := _subtract_rects(layout[window.id], taken)):
                visible.append(self._visible_window(window, sessions[window.id], parts, shot, rules))
                taken += parts
        if parts := _subtract_rects(layout[_DESKTOP_ID], taken):
            visible.append(VisibleWindow(sessions[_DESKTOP_ID], tuple(parts), is_wallpaper=has_windows))
        return tuple(visible)

    def _visible_window(
        self, window: Window, session: WindowSession, parts: list[Rect], shot: Screenshot, rules: ExclusionRules
    ) -> VisibleWindow:
        whole = _in_pixels(window.area, shot)
        tracked = self._tracked.get(window.id, TrackedWindow())
        tabs, toolbar = tracked.address_rows
        if window.area == shot.area and not tracked.latest.addresses:  # A full screen has no toolbar.
            toolbar = 0
        if tracked.toolbar_digest and not toolbar:
            tabs = round(_TABS_HEIGHT * shot.scale)
        if rules.hides_tabs:  # The other tabs show their titles.
            for cut in filter(None, (part.intersection(whole._replace(bottom=whole.top + tabs)) for part in parts)):
                mask_rect(shot.pixels, cut)
        return VisibleWindow(session, tuple(parts), top=whole.top, toolbar=toolbar)

    def _session(self, id: int, app: str, title: str, time: int) -> WindowSession:
        tracked = self._tracked.setdefault(id, TrackedWindow())
        tracked.seen = time
        return tracked.current_session(app, title, time, self._visited_urls)

    def _may_record_browser(
        self, window: Window, layouts: list[tuple[Screenshot, _Layout]], rules: ExclusionRules, time: int
    ) -> bool:
        tracked = self._tracked.setdefault(window.id, TrackedWindow())
        tracked.seen = time
        self._read_toolbar(window, tracked, layouts)
        if tracked.is_private:
            self._private.add(window.id)
        may_be_private = tracked.is_private or tracked.latest.is_dark_popup or not tracked.shows_no_badge
        if may_be_private or any(map(rules.excludes_site, tracked.latest.addresses)):
            return False
        if toolbar := tracked.toolbars.get(window.title):
            return not any(map(rules.excludes_site, toolbar.addresses))
        return not rules.has_sites

    def _read_toolbar(self, window: Window, tracked: TrackedWindow, layouts: list[tuple[Screenshot, _Layout]]) -> None:
        """Update `tracked` from the browser's toolbar, if enough of it is visible and it has changed."""
        strips, share = [], 0.0
        for shot, layout in layouts:
            whole = _in_pixels(window.area, shot)
            strip = whole._replace(bottom=min(whole.top + round(toolbars.TOOLBAR_HEIGHT * shot.scale), whole.bottom))
            if parts := [cut for part in layout[window.id] if (cut := part.intersection(strip))]:
                share += sum(map(_size, parts)) / _size(strip)
                strips.append((_crop_to_parts(shot.pixels, parts), shot.scale))
        digest = window.title, [zlib.crc32(pixels.data) for pixels, _ in strips]
        if share < _MIN_TOOLBAR_SHARE or digest == tracked.toolbar_digest:
            return
        tracked.toolbar_digest = digest
        # A full screen has no toolbar, and so no badge. Only Firefox says in its title that it is private.
        may_hide_badge = any(window.area == shot.area for shot, _ in layouts) and not firefox.is_firefox(window.app)
        is_wide = sum(pixels.shape[1] / scale for pixels, scale in strips) >= _MIN_BADGE_WIDTH
        for pixels, scale in strips:
            tracked.update_toolbar(window.title, toolbars.read_toolbar(pixels, scale, self._reader))
            if tracked.latest.url or not may_hide_badge:
                is_light = np.median(pixels[: round(_TABS_HEIGHT * scale), :, 1]) > 128
                tracked.shows_no_badge |= bool(is_light) or is_wide


def mask_rect(pixels: Pixels, box: Rect) -> None:
    pixels.view(np.uint32)[box.slices] = MASK_COLOR


def _is_browser(window: Window) -> bool:
    return app_names.is_in_category("browser", app_names.display_name(window.app))


def _focused_window(windows: list[Window], shown: list[Window]) -> Window | None:
    front = next((window for window in shown if not window.is_popup), None)
    return next((window for window in windows if window.has_focus), front)


def _is_popup_of(popup: Window, window: Window, focused: Window | None) -> bool:
    if popup.process and window.process:
        return popup.process == window.process
    return popup.app.lower() == window.app.lower() if popup.app else window is focused


def _is_overlay(window: Window, shots: list[Screenshot]) -> bool:
    smallest = min((shot.area.width * shot.area.height for shot in shots), default=0)
    is_large = window.area.width * window.area.height > _MAX_PANEL_SHARE * smallest
    return window.is_translucent and is_large and (window.is_panel or (window.is_popup and not window.has_focus))


def _visible_parts(shot: Screenshot, windows: list[Window]) -> _Layout:
    """Find the parts of each window, and of the desktop, that no opaque window covers."""
    whole = Rect(0, 0, shot.pixels.shape[1], shot.pixels.shape[0])
    free, layout = [whole], {}
    for window in windows:
        box = _in_pixels(window.area, shot)
        layout[window.id] = [cut for part in free if (cut := part.intersection(box))]
        if layout[window.id] and not window.is_translucent:
            free = _subtract_rects(free, [box])
    return layout | {_DESKTOP_ID: free}


def _in_pixels(area: ScreenRect, shot: Screenshot) -> Rect:
    ratio, left, top = shot.pixels.shape[1] / shot.area.width, area.left - shot.area.left, area.top - shot.area.top
    return Rect(*(round(side * ratio) for side in (left, top, left + area.width, top + area.height)))


def _subtract_rects(parts: list[Rect], holes: list[Rect]) -> list[Rect]:
    for hole in holes:
        rest: list[Rect] = []
        for part in parts:
            if cut := part.intersection(hole):
                beside = cut._replace(left=part.left, right=cut.left), cut._replace(left=cut.right, right=part.right)
                rest += filter(_size, (part._replace(bottom=cut.top), *beside, part._replace(top=cut.bottom)))
            else:
                rest.append(part)
        parts = rest
    return parts


def _size(box: Rect) -> int:
    return (box.right - box.left) * (box.bottom - box.top)


def _crop_to_parts(pixels: Pixels, parts: list[Rect]) -> Pixels:
    """Crop to the parts' bounding box, leaving black whatever covers the rest of it."""
    box = bounding_box(parts)
    cut = np.zeros((box.bottom - box.top, box.right - box.left, 4), np.uint8)
    for part in parts:
        cut[part.offset_by(-box.left, -box.top).slices] = pixels[part.slices]
    return cut
