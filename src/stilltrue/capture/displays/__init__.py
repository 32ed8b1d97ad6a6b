"""What the recorder needs of a desktop. Each system has a small back end."""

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
    """The user said no. To open it again would be to ask again, so recording is turned off."""


class ScreenRect(NamedTuple):
    """In the desktop's own units, which are pixels except on macOS and Wayland."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Window:
    id: int
    app: str
    """As the system names its program, such as "chromium", "Code.exe" or "Safari". Empty if it does not."""
    title: str
    area: ScreenRect
    """With its title bar and borders."""
    process: int = 0
    has_focus: bool = False
    is_popup: bool = False
    """A menu, a tooltip or a notification."""
    is_panel: bool = False
    """A task bar or a dock, which repeats the titles of other windows."""
    is_translucent: bool = False
    """What is behind it may show through, as through an overlay."""
    may_be_private: bool = False
    """A browser window that the system says is private, or of which it cannot tell."""


@dataclass(frozen=True)
class Screenshot:
    monitor: str
    area: ScreenRect
    pixels: Pixels
    """Rows of BGRA, which the back end does not use again. There may be more pixels than units."""
    scale: float = 1
    """How much larger than usual the system draws its controls, in pixels: 2 on most dense screens."""


class Display(Protocol):
    """One thread uses it. Every expected failure is a `DisplayError` that names the fix."""

    def take_screenshots(self) -> list[Screenshot]:
        """Of the monitors that there are now."""

    def windows(self) -> list[Window] | None:
        """Those that are shown, the foremost first, without the wallpaper. `None` if the system does not tell."""

    def idle_seconds(self) -> float:
        """Since the last key or mouse movement. 0 if the system does not tell."""

    def is_locked(self) -> bool: ...

    def close(self) -> None: ...


def open_display(home: Path) -> Display:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "x11")
    # Under Wayland there is a DISPLAY too, on which only the older programs can be seen.
    if system == "x11" and (os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland"):
        system = "wayland"
    display: Display = import_module(f"{__name__}.{system}").open_display(home)
    return display
