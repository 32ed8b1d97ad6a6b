"""Turn screenshots into scenes: the visible parts of each window, with everything excluded painted over first."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class _Poll:
    """What is known of the desktop while the scenes of one poll are built."""

    time: int
    rules: ExclusionRules
    has_windows: bool
    windows: list[Window]
    shown: list[Window]
    """The windows that can be seen on some monitor."""
    layouts: list[tuple[Screenshot, _Layout]]
    hidden: set[int]
    """The ids of the excluded windows."""
    sessions: dict[int, WindowSession] = field(default_factory=dict)
    """The session of each window that may be recorded, by window id."""

    @property
    def focused(self) -> Window | None:
        front = next((window for window in self.shown if not window.is_popup), None)
        return next((window for window in self.windows if window.has_focus), front)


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
        poll = _Poll(time, rules, listed is not None, windows, shown, layouts, hidden)
        self._add_window_sessions(poll)
        self._add_popup_sessions(poll)
        poll.sessions[_DESKTOP_ID] = self._session(_DESKTOP_ID, app_names.DESKTOP_APP, "", time)
        focused_id = poll.focused.id if poll.focused else 0 if poll.has_windows else _DESKTOP_ID
        return [self._build_scene(poll, shot, layout) for shot, layout in layouts], poll.sessions.get(focused_id)

    def _add_window_sessions(self, poll: _Poll) -> None:
        """Give each ordinary window a session, or hide it if it is a browser that must not be recorded."""
        for window in poll.shown:
            if window.id in poll.hidden or window.is_popup or window.is_panel:
                continue
            if _is_browser(window) and not self._may_record_browser(poll, window):
                poll.hidden.add(window.id)
            else:
                app = app_names.display_name(window.app)
                poll.sessions[window.id] = self._session(window.id, app, window.title, poll.time)

    def _add_popup_sessions(self, poll: _Poll) -> None:
        """Give each pop-up its owner's session, or hide it."""
        for popup in (window for window in poll.shown if window.is_popup and window.id not in poll.hidden):
            owners = [
                other for other in poll.windows if not other.is_popup and _is_popup_of(popup, other, poll.focused)
            ]
            # A browser's own pop-ups offer saved cards and passwords.
            if any(owner.id in poll.hidden or _is_browser(owner) for owner in owners):
                poll.hidden.add(popup.id)
            else:
                session = next((poll.sessions[owner.id] for owner in owners if owner.id in poll.sessions), None)
                app = app_names.display_name(popup.app)
                poll.sessions[popup.id] = session or self._session(hash(popup.app), app, "", poll.time)

    def _build_scene(self, poll: _Poll, shot: Screenshot, layout: _Layout) -> MaskedScene:
        """Paint over the windows that have no session, and divide the rest among the other windows and the desktop."""
        masked = [window.id for window in poll.shown if window.id not in poll.sessions and layout[window.id]]
        visible, taken = [], [part for id in masked for part in layout[id]]
        for part in taken:
            mask_rect(shot.pixels, part)
        for window in poll.shown:
            if window.id in poll.sessions and (parts := _subtract_rects(layout[window.id], taken)):
                visible.append(self._visible_window(window, poll.sessions[window.id], parts, shot, poll.rules))
                taken += parts
        if parts := _subtract_rects(layout[_DESKTOP_ID], taken):
            visible.append(VisibleWindow(poll.sessions[_DESKTOP_ID], tuple(parts), is_wallpaper=poll.has_windows))
        windows, hidden = tuple(visible), frozenset(masked) & poll.hidden
        return MaskedScene(
            poll.time, shot.monitor, shot.scale, shot.pixels, windows, hidden, poll.has_windows, poll.rules
        )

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

    def _may_record_browser(self, poll: _Poll, window: Window) -> bool:
        tracked, rules = self._tracked.setdefault(window.id, TrackedWindow()), poll.rules
        tracked.seen = poll.time
        self._read_toolbar(window, tracked, poll.layouts)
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
