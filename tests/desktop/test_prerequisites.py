import json
import subprocess
import sys

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": ""}


def test_a_missing_extra_gives_the_command_for_this_python():
    without = "import sys; sys.modules['webview'] = None; from stilltrue.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", without, "desktop", "--json"], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    [command] = [line for line in json.loads(done.stdout)["error"].splitlines() if "pip" in line]
    assert sys.executable in command and command.endswith('-m pip install "stilltrue[desktop]"')


def test_with_no_display_it_points_to_the_browser_and_makes_no_home(qt, cli, home):
    done = cli("desktop", env=NO_DISPLAY)
    assert done.returncode == 1 and "no display" in done.stderr and "stilltrue serve" in done.stderr
    assert not home.exists()


def test_a_display_that_cannot_be_opened_is_a_message_and_no_abort(screen, cli):
    done = cli("desktop", env={**screen.environment, "WAYLAND_DISPLAY": "", "DISPLAY": "no-such-display"})
    assert done.returncode == 1 and "The display no-such-display cannot be opened" in done.stderr


def test_a_library_that_qt_lacks_is_named(screen, cli, write):
    broken = write("libxcb-icccm.so.4", b"")
    done = cli("desktop", env={**screen.environment, "WAYLAND_DISPLAY": "", "LD_LIBRARY_PATH": str(broken.parent)})
    assert done.returncode == 1 and broken.name in done.stderr and "apt install" in done.stderr


def test_the_sandbox_stays_on_for_a_user_where_pywebview_would_turn_it_off(screen):
    as_a_user_on_arch = """
import os
from PySide6 import QtCore, QtWebEngineCore
os.geteuid = lambda: 1000
QtCore.QSysInfo.productType = lambda: "arch"
# The engine would refuse to start as root, so it is stopped where it reads its flags.
QtWebEngineCore.QWebEngineProfile = lambda _: print(os.environ["QTWEBENGINE_CHROMIUM_FLAGS"], flush=True) or os._exit(0)
from stilltrue.desktop.application import DesktopApplication
DesktopApplication()
"""
    flags = subprocess.check_output([sys.executable, "-c", as_a_user_on_arch], env=screen.environment, text=True)
    assert flags.split() == ["--no-proxy-server"]
