"""The interface between the recorder and a desktop. Each operating system has a small back end."""

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stilltrue.errors import StilltrueError

Pixels = NDArray[np.uint8]


class DisplayError(StilltrueError):
    """There is no display, or no permission to see it. The recorder opens it again later."""


class CaptureDeclinedError(DisplayError):
    """The user declined to share the screen. Retrying would prompt again, so recording is turned off."""


class ScreenRect(NamedTuple):
    """A rectangle in the desktop's own units, which are pixels except on macOS and Wayland."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Window:
    id: int
    app: str
    """The system's name for the program, such as "chromium", "Code.exe" or "Safari". Empty if unknown."""
    title: str
    area: ScreenRect
    """Includes the title bar and borders."""
    process: int = 0
    has_focus: bool = False
    is_popup: bool = False
    """A menu, a tooltip or a notification."""
    is_panel: bool = False
    """A task bar or a dock, which repeats the titles of other windows."""
    is_translucent: bool = False
    """Whether the windows behind may show through, as with an overlay."""
    may_be_private: bool = False
    """Whether this is a browser window that is private, or that cannot be shown to be an ordinary one."""


@dataclass(frozen=True)
class Screenshot:
    monitor: str
    area: ScreenRect
    pixels: Pixels
    """Rows of BGRA, which the caller may modify. There may be more pixels than `area` has units."""
    scale: float = 1
    """How much larger than usual the system draws its controls, in pixels: 2 on most dense screens."""


class Display(Protocol):
    """A desktop, used by one thread. Every expected failure is a `DisplayError` that names the fix."""

    def take_screenshots(self) -> list[Screenshot]:
        """Take a screenshot of each connected monitor."""

    def windows(self) -> list[Window] | None:
        """List the visible windows front to back, without the wallpaper. Return `None` if the system hides them."""

    def idle_seconds(self) -> float:
        """Return the time since the last key press or mouse movement, or 0 if the system does not report it."""

    def is_locked(self) -> bool: ...

    def close(self) -> None: ...


def open_display(home: Path) -> Display:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "x11")
    # Under Wayland there is a DISPLAY too, on which only the older programs can be seen.
    if system == "x11" and (os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"):
        system = "wayland"
    display: Display = import_module(f"{__name__}.{system}").open_display(home)
    return display
