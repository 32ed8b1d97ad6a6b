"""The display back end for X11. Windows are listed again only after the server reports a change."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from Xlib import X, display, error

from stilltrue.capture.displays import Display, DisplayError, ScreenRect, Screenshot, Window
from stilltrue.capture.displays.screenshots import ScreenGrabber

_LOCKERS = re.compile(r"screensaver|screenlocker|lock$|locker$", re.IGNORECASE)
_POPUPS = ("DROPDOWN_MENU", "POPUP_MENU", "TOOLTIP", "NOTIFICATION", "COMBO", "DND")
_SAVER_IS_ON = 1
# How deeply a window manager's frame may nest a program's window.
_MAX_FRAME_DEPTH = 3


def open_display(home: Path) -> Display:
    if not os.environ.get("DISPLAY"):
        raise DisplayError("There is no display to record. Run this in a desktop session, or set DISPLAY.")
    with _translate_x_errors():
        return X11Display()


@contextmanager
def _translate_x_errors() -> Iterator[None]:
    try:
        yield
    except (error.DisplayError, error.ConnectionClosedError, error.XauthError, error.XError, OSError) as cause:
        raise DisplayError(
            f"The display {os.environ.get('DISPLAY')} cannot be reached. Run this in a desktop session, "
            "or check DISPLAY and XAUTHORITY."
        ) from cause


class X11Display:
    def __init__(self) -> None:
        self._x = display.Display()
        self._x.set_error_handler(lambda *_: None)  # A window may be gone by the time that it is asked about.
        self._root = self._x.screen().root
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask | X.PropertyChangeMask)
        if self._x.has_extension("RANDR"):
            self._root.xrandr_select_input(0xF)
        self._grabber = ScreenGrabber()
        self._windows: list[Window] | None = None
        self._monitors: list[tuple[str, ScreenRect, float]] = []

    def take_screenshots(self) -> list[Screenshot]:
        with _translate_x_errors():
            if self._windows is None:
                self.windows()
            try:
                return self._grabber.take_screenshots(self._monitors)
            except DisplayError:  # A monitor may have gone since they were listed.
                return self._grabber.take_screenshots(self._list_monitors())

    def windows(self) -> list[Window]:
        with _translate_x_errors():
            self._x.sync()
            while self._x.pending_events():
                self._x.next_event()
                self._windows = None
            if self._windows is None:
                self._monitors = self._list_monitors()
                self._windows = list(self._list_windows())
            return self._windows

    def idle_seconds(self) -> float:
        saver = self._screensaver_info()
        return float(saver.idle) / 1000 if saver else 0

    def is_locked(self) -> bool:
        saver = self._screensaver_info()
        if saver and saver.state == _SAVER_IS_ON:
            return True
        # A locker covers the screen with a window that the window manager leaves alone.
        return any(window.is_popup and _LOCKERS.search(window.app or window.title) for window in self.windows())

    def close(self) -> None:
        with suppress(Exception):  # Its server may be gone.
            self._grabber.close()
        with suppress(error.ConnectionClosedError, OSError):
            self._x.close()

    def _screensaver_info(self) -> Any:
        with _translate_x_errors():
            return self._root.screensaver_query_info() if self._x.has_extension("MIT-SCREEN-SAVER") else None

    def _list_monitors(self) -> list[tuple[str, ScreenRect, float]]:
        dpi = re.search(r"Xft\.dpi:\s*(\d+)", self._text_property(self._root, "RESOURCE_MANAGER"))
        scale, screen = max(int(dpi[1]) / 96, 1) if dpi else 1, self._root.get_geometry()
        found = self._root.xrandr_get_monitors().monitors if hasattr(self._root, "xrandr_get_monitors") else []
        named = {}  # By area, so that mirrored monitors count once.
        for monitor in found:
            area = ScreenRect(monitor.x, monitor.y, monitor.width_in_pixels, monitor.height_in_pixels)
            if area.left + area.width <= screen.width and area.top + area.height <= screen.height:
                named[area] = self._x.get_atom_name(monitor.name)
        named = named or {ScreenRect(0, 0, screen.width, screen.height): "screen"}
        return [(name, area, scale) for area, name in named.items()]

    def _list_windows(self) -> Iterator[Window]:
        active = next(iter(self._int_property(self._root, "_NET_ACTIVE_WINDOW")), 0)
        is_composited = bool(self._x.get_selection_owner(self._x.get_atom("_NET_WM_CM_S0")))
        for frame in reversed(self._root.query_tree().children):
            with suppress(error.BadWindow, error.BadDrawable):
                attributes = frame.get_attributes()
                if attributes.map_state == X.IsViewable and attributes.win_class != X.InputOnly:
                    yield from self._describe_window(frame, attributes, active, is_composited)

    def _describe_window(self, frame: Any, attributes: Any, active: int, is_composited: bool) -> Iterator[Window]:
        client = self._client_in(frame)
        client.change_attributes(event_mask=X.PropertyChangeMask)
        types = self._int_property(client, "_NET_WM_WINDOW_TYPE")

        def is_a(*names: str) -> bool:
            return any(self._x.get_atom(f"_NET_WM_WINDOW_TYPE_{name}") in types for name in names)

        box = frame.get_geometry()
        left, right, top, bottom = [*self._int_property(client, "_GTK_FRAME_EXTENTS"), 0, 0, 0, 0][:4]  # Its shadow.
        width, height = box.width + 2 * box.border_width, box.height + 2 * box.border_width
        area = ScreenRect(box.x + left, box.y + top, width - left - right, height - top - bottom)
        has_alpha = client.get_geometry().depth == 32 and not self._int_property(client, "_NET_WM_OPAQUE_REGION")
        opacities = (self._int_property(window, "_NET_WM_WINDOW_OPACITY") for window in (frame, client))
        is_faded = any(opacity not in ([], [2**32 - 1]) for opacity in opacities)
        is_shaped = self._x.has_extension("SHAPE") and frame.shape_query_extents().bounding_shaped
        if min(area.width, area.height) > 1 and not is_a("DESKTOP"):
            yield Window(
                client.id,
                self._text_property(client, "WM_CLASS").strip("\0").rpartition("\0")[2],
                self._text_property(client, "_NET_WM_NAME") or self._text_property(client, "WM_NAME"),
                area,
                process=next(iter(self._int_property(client, "_NET_WM_PID")), 0),
                has_focus=client.id == active,
                is_popup=is_a(*_POPUPS) or bool(client is frame and attributes.override_redirect and not is_a("DOCK")),
                is_panel=is_a("DOCK"),
                is_translucent=bool(is_shaped or (is_composited and (has_alpha or is_faded))),
            )

    def _client_in(self, frame: Any) -> Any:
        level = [frame]
        for _ in range(_MAX_FRAME_DEPTH + 1):
            for window in level:
                if self._int_property(window, "WM_STATE") and window.get_attributes().map_state == X.IsViewable:
                    return window
            level = [child for window in level for child in window.query_tree().children]
        return frame

    def _int_property(self, window: Any, name: str) -> list[int]:
        found = window.get_full_property(self._x.get_atom(name), X.AnyPropertyType)
        return list(found.value) if found and found.format == 32 else []

    def _text_property(self, window: Any, name: str) -> str:
        found = window.get_full_property(self._x.get_atom(name), X.AnyPropertyType, 1024)
        if not found or found.format != 8:
            return ""
        is_utf8 = found.property_type == self._x.get_atom("UTF8_STRING")
        return bytes(found.value).decode("utf-8" if is_utf8 else "latin-1", "replace")
