"""Check that this machine can open a Qt window, and name the fix if it cannot."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

from stilltrue.errors import StilltrueError, install_hint

_EXTRA = ("webview", "qtpy", "PySide6")
_SERVE_HINT = "`stilltrue serve` shows the same app in a browser."
_LIBRARIES = (
    "On Debian or Ubuntu, run: sudo apt install libegl1 libnss3 libxkbfile1 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def check() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise StilltrueError(f"The window needs Qt. {install_hint('desktop')}\nWithout it, {_SERVE_HINT}")
    if sys.platform == "linux":
        _check_display()
    try:
        import_module("PySide6.QtWebEngineWidgets")
    except ImportError as error:
        raise _qt_load_error(str(error)) from error


def _check_display() -> None:
    display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY") or os.environ.get("QT_QPA_PLATFORM")
    if not display:
        raise StilltrueError(
            "There is no display to open a window on: neither DISPLAY nor WAYLAND_DISPLAY is set. "
            f"Run this from a graphical desktop. {_SERVE_HINT}"
        )
    probe = subprocess.run(
        [sys.executable, "-P", "-m", "stilltrue.desktop.display_probe"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if probe.returncode == 0:
        return
    if lacking := probe.stdout.strip():
        raise _qt_load_error(lacking)
    raise StilltrueError(
        f"The display {display} cannot be opened. Run this from a graphical desktop, as the user who is logged in "
        f"to it. {_SERVE_HINT}"
    )


def _qt_load_error(cause: str) -> StilltrueError:
    fix = f"Install the library that it names. {_LIBRARIES}" if sys.platform == "linux" else "Install PySide6 again."
    return StilltrueError(f"Qt cannot be loaded ({cause}). {fix}")
