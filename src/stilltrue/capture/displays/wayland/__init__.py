"""The display back end for Wayland, which shares the monitors that the user chooses and usually hides windows."""

import time
from pathlib import Path

from stilltrue.capture.displays import (
    CaptureDeclinedError,
    Display,
    DisplayError,
    Pixels,
    ScreenRect,
    Screenshot,
    Window,
)
from stilltrue.capture.displays.wayland import streams, sway
from stilltrue.capture.displays.wayland.portal import RETRY_HINT, ScreencastSession, SharedMonitor
from stilltrue.capture.displays.wayland.presence import PresenceMonitor
from stilltrue.capture.displays.wayland.streams import MAX_LAG_SECONDS, MonitorResizedError, PipeWireStream

# A stream can break a moment before the portal reports that the screen cast has ended.
CAST_END_WAIT_SECONDS = 0.5
# The portal can report the end of a screen cast a moment after the lock or monitor change that caused it.
INTERRUPTION_GRACE_SECONDS = 5


class WaylandDisplay:
    def __init__(self, home: Path) -> None:
        streams.check_gstreamer()  # Before the user is asked for a permission that could not be used.
        self._home = home
        self._presence = PresenceMonitor()
        self._screencast: ScreencastSession | None = None
        self._streams: list[tuple[SharedMonitor, PipeWireStream]] = []
        self._interrupted_until = 0.0
        self._outputs: list[sway.SwayMonitor] = []

    def take_screenshots(self) -> list[Screenshot]:
        self.ensure_screencast()
        # A frame from before this call could show a window that `windows` no longer lists, and so is not masked.
        until = time.monotonic() + MAX_LAG_SECONDS
        try:
            frames = [(source, stream.latest_frame(until)) for source, stream in self._streams]
        except MonitorResizedError:
            self._stop()
            return []
        except DisplayError:
            if self._stop_if_ended(CAST_END_WAIT_SECONDS):
                return []
            raise
        return [
            _to_screenshot(source, pixels, sway.match_monitor(source, self._outputs))
            for source, pixels in frames
            if pixels is not None
        ]

    def windows(self) -> list[Window] | None:
        self.ensure_screencast()
        # Window positions are useless unless it is known which monitor each screenshot shows.
        if not all(sway.match_monitor(source, self._outputs) for source, _ in self._streams):
            return None
        tree = sway.read_tree()
        return sway.list_windows(tree) if tree else None

    def idle_seconds(self) -> float:
        return self._presence.idle_seconds()

    def is_locked(self) -> bool:
        return self._presence.is_locked()

    def close(self) -> None:
        self._stop()
        self._presence.close()

    def ensure_screencast(self) -> None:
        tree = sway.read_tree()
        if (outputs := sway.list_monitors(tree) if tree else []) != self._outputs:
            self._stop()
            self._outputs = outputs
        self._stop_if_ended(0)
        # Asking while the screen is locked would fail, and use up the saved permission.
        if not self._screencast and not self._presence.is_locked():
            self._screencast = ScreencastSession(self._home)
            self._interrupted_until = 0
            for source in self._screencast.sources:
                self._streams.append((source, PipeWireStream(self._screencast.open_pipewire_fd(), source.node)))

    def _stop_if_ended(self, seconds: float) -> bool:
        has_ended = bool(self._screencast and self._screencast.has_ended(seconds))
        if self._presence.had_lock_or_monitor_change():
            self._interrupted_until = time.monotonic() + INTERRUPTION_GRACE_SECONDS
        if has_ended:
            self._stop()
            # The portal gives no reason. If no lock or monitor change explains it, the user stopped it: respect that.
            if time.monotonic() > self._interrupted_until:
                raise CaptureDeclinedError(f"Sharing the screen was stopped from the desktop. {RETRY_HINT}")
        return has_ended

    def _stop(self) -> None:
        while self._streams:
            self._streams.pop()[1].close()
        if self._screencast:
            self._screencast.close()
            self._screencast = None


def _to_screenshot(source: SharedMonitor, pixels: Pixels, output: sway.SwayMonitor | None) -> Screenshot:
    if output:
        if output.transform != "normal":
            # The frame arrives untransformed, so masks would land in the wrong place.
            raise DisplayError(f"{output.name} is turned or flipped, and cannot be recorded. Share another screen.")
        return Screenshot(output.name, output.area, pixels, pixels.shape[1] / output.area.width)
    area = ScreenRect(*(source.position or (0, 0)), *(source.size or (pixels.shape[1], pixels.shape[0])))
    name = f"{area.left},{area.top}" if source.position else str(source.node)  # A node lasts only for one cast.
    return Screenshot(name, area, pixels, pixels.shape[1] / area.width)


def open_display(home: Path) -> Display:
    display = WaylandDisplay(home)
    try:
        display.ensure_screencast()
    except BaseException:
        display.close()
        raise
    return display
