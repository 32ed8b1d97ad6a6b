"""From what a desktop shows to what may be kept of it. Whatever is excluded is painted over here, before all else."""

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
# A clear panel that is larger than this share of its monitor is an overlay, with little on it.
_MAX_PANEL_SHARE = 0.25
# Chromium's private windows are dark, and below about 600 pixels their badge has no word.
_MIN_BADGE_WIDTH = 700
# The tabs end above this.
_TABS_HEIGHT = 80
_DESKTOP_ID = -1


@dataclass(frozen=True)
class VisibleWindow:
    """As much of a window as can be seen on one monitor."""

    session: WindowSession
    parts: tuple[Rect, ...]
    is_wallpaper: bool = False
    top: int = 0
    """Of the window, which may be covered or off the monitor."""
    toolbar: int = 0
    """The height of a browser's tabs and address, which are no part of its page."""


@dataclass(frozen=True)
class MaskedScene:
    time: int
    monitor: str
    scale: float
    pixels: Pixels
    windows: tuple[VisibleWindow, ...]
    """The foremost first."""
    hidden: frozenset[int]
    """The excluded windows that were painted over."""
    has_windows: bool
    """If not, only its text can tell whether it shows something excluded."""
    rules: ExclusionRules


class SceneBuilder:
    def __init__(self, reader: CachedLineRecognizer, visited_urls: Callable[[str, int], list[str]]) -> None:
        self._reader, self._visited_urls = reader, visited_urls
        self._tracked: dict[int, TrackedWindow] = {}
        self._private: set[int] = set()

    def build_scenes(
        self, shots: list[Screenshot], listed: list[Window] | None, rules: ExclusionRules, time: int
    ) -> tuple[list[MaskedScene], WindowSession | None]:
        """And the stretch that has the focus."""
        windows = [one for one in listed or () if not _is_overlay(one, shots)]
        self._tracked = {key: one for key, one in self._tracked.items() if time - one.seen < REVISIT_TIMEOUT_MICROS}
        layouts = [_visible_parts(shot, windows) for shot in shots]
        shown = [one for one in windows if any(layout[one.id] for layout in layouts)]
        hidden = {one.id for one in windows if rules.excludes_window(one) or one.id in self._private}
        sessions: dict[int, WindowSession] = {}
        for window in shown:
            if not (window.id in hidden or window.is_popup or window.is_panel):
                if self._may_see(window, shots, layouts, rules, time):
                    sessions[window.id] = self._window_session(
                        window.id, app_names.display_name(window.app), window.title, time
                    )
                else:
                    hidden.add(window.id)
        focused = next((one for one in windows if one.has_focus), next((w for w in shown if not w.is_popup), None))
        for popup in (one for one in shown if one.is_popup and one.id not in hidden):
            owners = [one for one in windows if not one.is_popup and _is_popup_of(popup, one, focused)]
            # A browser's own pop-ups offer saved cards and passwords.
            if any(
                one.id in hidden or app_names.is_in_category("browser", app_names.display_name(one.app))
                for one in owners
            ):
                hidden.add(popup.id)
            else:
                own = next((sessions[one.id] for one in owners if one.id in sessions), None)
                sessions[popup.id] = own or self._window_session(
                    hash(popup.app), app_names.display_name(popup.app), "", time
                )
        sessions[_DESKTOP_ID] = self._window_session(_DESKTOP_ID, app_names.DESKTOP_APP, "", time)
        scenes = []
        for shot, layout in zip(shots, layouts, strict=True):
            covered = [one.id for one in shown if one.id not in sessions and layout[one.id]]
            visible, taken = [], [part for number in covered for part in layout[number]]
            for cover in taken:
                mask_rect(shot.pixels, cover)
            for window in shown:
                if window.id in sessions and (parts := _subtract_rects(layout[window.id], taken)):
                    visible.append(self._visible_window(window, sessions[window.id], parts, shot, rules))
                    taken += parts
            if parts := _subtract_rects(layout[_DESKTOP_ID], taken):
                visible.append(VisibleWindow(sessions[_DESKTOP_ID], tuple(parts), is_wallpaper=listed is not None))
            masked, is_told = frozenset(covered) & hidden, listed is not None
            scenes.append(
                MaskedScene(time, shot.monitor, shot.scale, shot.pixels, tuple(visible), masked, is_told, rules)
            )
        return scenes, sessions.get(focused.id if focused else _DESKTOP_ID if listed is None else 0)

    def _visible_window(
        self, window: Window, session: WindowSession, parts: list[Rect], shot: Screenshot, rules: ExclusionRules
    ) -> VisibleWindow:
        whole = _in_pixels(window.area, shot)
        tracked = self._tracked.get(window.id, TrackedWindow())
        tabs, toolbar = tracked.address_rows
        if window.area == shot.area and not tracked.latest.addresses:  # A full screen has no toolbar.
            toolbar = 0
        if tracked.strip and not toolbar:
            tabs = round(_TABS_HEIGHT * shot.scale)
        if rules.hides_tabs:  # The other tabs show their titles.
            for cut in filter(None, (part.intersection(whole._replace(bottom=whole.top + tabs)) for part in parts)):
                mask_rect(shot.pixels, cut)
        return VisibleWindow(session, tuple(parts), top=whole.top, toolbar=toolbar)

    def _window_session(self, number: int, app: str, title: str, time: int) -> WindowSession:
        tracked = self._tracked.setdefault(number, TrackedWindow())
        tracked.seen = time
        return tracked.current_session(app, title, time, self._visited_urls)

    def _may_see(
        self,
        window: Window,
        shots: list[Screenshot],
        layouts: list[dict[int, list[Rect]]],
        rules: ExclusionRules,
        time: int,
    ) -> bool:
        if not app_names.is_in_category("browser", app_names.display_name(window.app)):
            return True
        tracked, strips, share = self._tracked.setdefault(window.id, TrackedWindow()), [], 0.0
        tracked.seen = time
        for shot, layout in zip(shots, layouts, strict=True):
            whole = _in_pixels(window.area, shot)
            strip = whole._replace(bottom=min(whole.top + round(toolbars.TOOLBAR_HEIGHT * shot.scale), whole.bottom))
            if parts := [cut for part in layout[window.id] if (cut := part.intersection(strip))]:
                share += sum(map(_size, parts)) / _size(strip)
                strips.append((_crop_to_parts(shot.pixels, parts), shot.scale))
        digest = window.title, [zlib.crc32(strip.data) for strip, _ in strips]
        if share >= _MIN_TOOLBAR_SHARE and digest != tracked.strip:
            tracked.strip = digest
            # A full screen has no toolbar, and so no badge. Only Firefox says in its title that it is private.
            may_hide_badge = any(window.area == shot.area for shot in shots) and not firefox.is_firefox(window.app)
            for pixels, scale in strips:
                tracked.update_toolbar(window.title, toolbars.read_toolbar(pixels, scale, self._reader))
                if may_hide_badge and not tracked.latest.url:
                    continue
                is_light = np.median(pixels[: round(_TABS_HEIGHT * scale), :, 1]) > 128
                tracked.shows_no_badge |= (
                    bool(is_light) or sum(one.shape[1] / its for one, its in strips) >= _MIN_BADGE_WIDTH
                )
        if tracked.is_private:
            self._private.add(window.id)
        may_be_private = tracked.is_private or tracked.latest.is_dark_popup or not tracked.shows_no_badge
        if may_be_private or any(map(rules.excludes_site, tracked.latest.addresses)):
            return False
        if toolbar := tracked.toolbars.get(window.title):
            return not any(map(rules.excludes_site, toolbar.addresses))
        return not rules.has_sites


def mask_rect(pixels: Pixels, box: Rect) -> None:
    pixels.view(np.uint32)[box.slices] = MASK_COLOR


def _is_popup_of(popup: Window, window: Window, focused: Window | None) -> bool:
    if popup.process and window.process:
        return popup.process == window.process
    return popup.app.lower() == window.app.lower() if popup.app else window is focused


def _is_overlay(window: Window, shots: list[Screenshot]) -> bool:
    smallest = min((shot.area.width * shot.area.height for shot in shots), default=0)
    is_large = window.area.width * window.area.height > _MAX_PANEL_SHARE * smallest
    return window.is_translucent and is_large and (window.is_panel or (window.is_popup and not window.has_focus))


def _visible_parts(shot: Screenshot, windows: list[Window]) -> dict[int, list[Rect]]:
    """The parts of each that no opaque window covers."""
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
    """With nothing of what covers them."""
    box = bounding_box(parts)
    cut = np.zeros((box.bottom - box.top, box.right - box.left, 4), np.uint8)
    for part in parts:
        cut[part.offset_by(-box.left, -box.top).slices] = pixels[part.slices]
    return cut
