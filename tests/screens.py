"""A virtual desktop with a window manager, and real programs on it."""

import os
import subprocess
from contextlib import ExitStack

from processes import eventually

# Each window of Chromium would load two hidden pages for its address bar's suggestions, at two seconds of work.
POPUPS = "WebUIOmniboxPopup,WebUIOmniboxAimPopup"


class Screen:
    def __init__(self, folder):
        self.folder = folder
        self._stack = ExitStack()
        (folder / "run").mkdir(mode=0o700, parents=True)
        # Nothing may reach the desktop of whoever runs the tests.
        self.variables = {
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "XDG_RUNTIME_DIR": str(folder / "run"),
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "QT_QPA_PLATFORM": "xcb",
        }

    @property
    def environment(self):
        foreign = ("XDG_", "QT", "WAYLAND_", "KDE_", "GNOME_", "DESKTOP_", "SESSION_MANAGER")
        return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | self.variables

    def open(self, size="1000x700"):
        self.server = server = self.start(
            "Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset"
        )
        self.variables["DISPLAY"] = f":{int(server.stdout.readline())}"
        self.start("openbox", "--startup", "echo ready").stdout.readline()

    def close(self):
        self._stack.close()

    def add_tray(self):
        self.tray = self.start("trayer", "--edge", "top", "--align", "left", "--widthtype", "pixel", "--width", "24")
        assert eventually(lambda: self.do("search", "--onlyvisible", "--class", "trayer"))

    def browser(self, url, *flags, place=(0, 0), size=(1000, 700)):
        """A second call opens another window of the same Chromium."""
        quiet = "no-first-run no-default-browser-check disable-gpu disable-quic disable-background-networking "
        quiet += "disable-component-update disable-sync disable-extensions test-type new-window password-store=basic"
        quiet += " no-sandbox" * (os.geteuid() == 0)
        return self.start(
            *("chromium", *(f"--{flag}" for flag in quiet.split()), f"--user-data-dir={self.folder / 'chromium'}"),
            "--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *("--no-proxy-server", "--window-position={},{}".format(*place), "--window-size={},{}".format(*size)),
            *(f"--disable-features={POPUPS}", *flags, url),
        )

    def terminal(self, title, script, geometry="80x24+0+0", name="XTerm", dark=False):
        colours = ("-bg", "#1e1e1e", "-fg", "#d4d4d4") if dark else ("-bg", "white", "-fg", "black")
        self.start(
            *("xterm", "-class", name, "-T", title, "-geometry", geometry, "-fa", "DejaVu Sans Mono", "-fs", "11"),
            *(*colours, "-u8", "-e", "sh", "-c", script),
        )
        self.focus(title)

    def click_tray(self, button):
        self.do("mousemove", 12, 12, "click", button)

    def menu(self):
        for window in self.do("search", "--onlyvisible", "--class", "stilltrue").split():
            if (
                b"POPUP_MENU"
                in subprocess.run(["xprop", "-id", window], env=self.environment, capture_output=True).stdout
            ):
                return window
        return None

    def choose_last(self, menu):
        self.do("mousemove", "--window", menu, 30, self._height(menu) - 10, "sleep", 0.2, "click", 1)

    def do(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60).stdout.strip()

    def find(self, title):
        """The window with that title, if it can be seen. The tray's icon has the app's title too, but is small."""
        for window in self.do("search", "--onlyvisible", "--name", f"^{title}$").split():
            if self._height(window) > 60:
                return window
        return None

    def focus(self, title):
        def is_active():
            window = self.find(title)
            return window and self.do("windowactivate", window, "getactivewindow") == window

        assert eventually(is_active), f"No window is called {title}."

    def press(self, title, *keys):
        self.focus(title)
        self.do("key", *keys)

    def _height(self, window):
        return int(self.do("getwindowgeometry", window).rpartition("x")[2] or 0)

    def start(self, *command):
        process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        return process
