"""On a real D-Bus and the real GStreamer. The desktop's services are ours, and a pipe stands in for PipeWire."""

import json
import select
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("Wayland is for Linux.", allow_module_level=True)

from servers.portal import PORTAL, Desktop

from stilltrue.capture.displays import CaptureDeclinedError, DisplayError, ScreenRect, open_display
from stilltrue.capture.displays.wayland import portal, sway

GNOME = (PORTAL, "org.gnome.ScreenSaver", "org.gnome.Mutter.IdleMonitor")
RED, BLUE = (0, 0, 255, 255), (255, 0, 0, 255)
TREES = json.loads(Path(__file__).with_name("sway_trees.json").read_text())  # As sway 1.7 gave them, less unread keys.

BUS = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
PIPED = "fdsrc FD blocksize=65536 ! rawvideoparse format=bgrx width=640 height=480"
LAUNCH = """#!/bin/bash
all="$*"
remote=$(grep -o 'fd=[0-9]*' <<< "$all" | head -1)
exec {} ${{all%%pipewiresrc*}} ${{SOURCE/FD/$remote}} ! ${{all#*!}}
"""


@pytest.fixture(scope="module")
def bus(tmp_path_factory, missing):
    if not shutil.which("dbus-daemon"):
        missing("Install dbus-daemon.")
    folder = tmp_path_factory.mktemp("bus")
    (folder / "bus.conf").write_text(BUS.format(folder / "socket"))
    command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={folder / 'bus.conf'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        yield daemon.stdout.readline().strip()
        daemon.terminate()


@pytest.fixture(scope="module")
def programs(tmp_path_factory, missing):
    launch = shutil.which("gst-launch-1.0")
    if not launch or subprocess.run(["gst-inspect-1.0", "rawvideoparse"], capture_output=True).returncode:
        missing("Install gstreamer1.0-tools and gstreamer1.0-plugins-base.")
    folder = tmp_path_factory.mktemp("bin")
    for name, script in {"gst-launch-1.0": LAUNCH.format(launch), "gst-inspect-1.0": "#!/bin/sh\n"}.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture
def services(bus, programs, home, monkeypatch):
    """A desktop that has not been started."""
    home.mkdir()
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    monkeypatch.setenv("SOURCE", PIPED)
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-test")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus)
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bus)
    monkeypatch.delenv("SWAYSOCK", raising=False)
    with closing(Desktop(bus)) as desktop:
        yield desktop


@pytest.fixture
def desktop(services):
    services.start(*GNOME)
    return services


@pytest.fixture
def opened(services, home):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_display(home)))


@pytest.fixture
def swaysock(tmp_path_factory, services, monkeypatch):
    path = tmp_path_factory.mktemp("sway") / "socket"
    monkeypatch.setenv("SWAYSOCK", str(path))
    tree = json.loads(json.dumps(TREES["stacked"]))

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    assert connection.recv(14) == b"i3-ipc" + struct.pack("=II", 0, 4)
                    body = json.dumps(tree).encode()
                    connection.sendall(b"i3-ipc" + struct.pack("=II", len(body), 4) + body)

    with socket.create_server(str(path), family=socket.AF_UNIX) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield path, tree
        server.shutdown(socket.SHUT_RDWR)


def show(desktop, colour, monitor=-1):
    desktop.remotes[monitor].write(bytes(colour) * (640 * 480))
    desktop.remotes[monitor].flush()


def colours(display):
    return [tuple(shot.pixels[-1, -1]) for shot in display.take_screenshots()]


def wait_until(is_so):
    deadline = time.monotonic() + 5
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_every_shared_monitor_is_seen_in_its_place(desktop, opened):
    desktop.monitors.append((41, {"position": ("(ii)", (640, 0)), "size": ("(ii)", (320, 240))}))
    display = opened()
    show(desktop, RED, 0)
    show(desktop, BLUE, 1)
    shots = display.take_screenshots()
    assert [(shot.area, shot.pixels.shape, shot.scale, tuple(shot.pixels[0, 0])) for shot in shots] == [
        (ScreenRect(0, 0, 640, 480), (480, 640, 4), 1, RED),
        (ScreenRect(640, 0, 320, 240), (480, 640, 4), 2, BLUE),
    ]
    assert shots[0].monitor != shots[1].monitor
    assert display.windows() is None


def test_what_has_left_the_screen_is_not_in_the_shot(desktop, opened):
    display = opened()
    for colour in [RED] * 8 + [BLUE]:
        show(desktop, colour)
    assert colours(display) == [BLUE]
    threading.Timer(0.05, show, (desktop, RED)).start()  # The desktop holds a change back, to keep to the rate.
    assert colours(display) == [RED]


def test_still_screen_is_seen_again_whatever_was_done_to_the_last_shot(desktop, opened):
    display = opened()
    show(desktop, RED)
    display.take_screenshots()[0].pixels[:] = 0
    assert colours(display) == [RED]


def test_new_size_starts_a_new_stream_and_gives_no_garbled_shot(desktop, opened, monkeypatch):
    part = "videotestsrc num-buffers={} ! video/x-raw,format=BGRx,width={},height=480 ! both."
    monkeypatch.setenv("SOURCE", f"{part.format(1, 640)} {part.format(-1, 800)} concat name=both")
    display = opened()
    assert display.take_screenshots() == []
    monkeypatch.setenv("SOURCE", PIPED)
    display.windows()
    show(desktop, BLUE)
    assert (colours(display), desktop.prompts) == ([BLUE], 1)


def test_user_is_asked_only_once(desktop, home):
    for _ in range(3):
        open_display(home).close()
    assert desktop.prompts == 1
    assert [(path.name, path.stat().st_mode & 0o777) for path in home.iterdir()] == [("screencast-token", 0o600)]


@pytest.mark.parametrize(("answer", "message"), [(1, "declined"), (2, "not shared"), (None, "not answered")])
def test_anything_but_a_yes_is_a_refusal(desktop, opened, monkeypatch, answer, message):
    monkeypatch.setattr(portal, "PROMPT_TIMEOUT_SECONDS", 0.5)
    desktop.answer = answer
    with pytest.raises(CaptureDeclinedError, match=message):
        opened()
    assert not desktop.is_prompting


@pytest.mark.parametrize("is_damaged", [False, True])
def test_failure_to_restore_a_permission_is_tried_again(desktop, opened, home, is_damaged):
    open_display(home).close()
    desktop.answer = 2
    if is_damaged:
        (home / "screencast-token").write_bytes(b"\xff\x00")
    with pytest.raises(DisplayError) as caught:
        opened()
    assert not isinstance(caught.value, CaptureDeclinedError)
    desktop.answer = 0
    opened()


def test_sharing_that_the_user_stopped_is_not_started_again(desktop, opened):
    display = opened()
    desktop.end_cast()
    with pytest.raises(CaptureDeclinedError, match="stopped"):
        display.take_screenshots()


@pytest.mark.parametrize("cause", ["lock", "monitors"])
def test_sharing_that_the_desktop_ended_goes_on_without_a_prompt(desktop, opened, cause):
    display = opened()
    if cause == "lock":
        desktop.lock(True)
        desktop.lock(False)
    else:
        desktop.change_monitors()
    desktop.end_cast()
    wait_until(lambda: display.windows() or len(desktop.remotes) == 2)
    show(desktop, RED)
    assert (colours(display), desktop.prompts) == ([RED], 1)


def test_nothing_is_asked_while_the_screen_is_locked(desktop, opened):
    desktop.is_locked = True
    display = opened()
    assert (display.is_locked(), display.take_screenshots(), desktop.prompts) == (True, [], 0)
    desktop.is_locked, desktop.idle_milliseconds = False, 61_500
    display.windows()
    assert (display.is_locked(), display.idle_seconds(), desktop.prompts) == (False, 61.5, 1)


def test_logind_reports_what_the_desktop_does_not(services, opened):
    services.start(PORTAL, "org.freedesktop.login1")
    display = opened()
    assert (display.is_locked(), display.idle_seconds()) == (False, 0)
    since = int((time.monotonic() - 2) * 1e6)
    services.login = {"IdleHint": ("b", True), "IdleSinceHintMonotonic": ("t", since), "LockedHint": ("b", True)}
    assert display.is_locked()
    assert 2 <= display.idle_seconds() < 30
    services.login = {"Active": ("b", False)}
    assert display.is_locked()


def test_missing_part_is_named(services, opened, monkeypatch, tmp_path):
    with pytest.raises(DisplayError, match="xdg-desktop-portal"):
        opened()
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    with pytest.raises(DisplayError, match="DBUS_SESSION_BUS_ADDRESS"):
        opened()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DisplayError, match=r"gstreamer1\.0-pipewire"):
        opened()


def test_broken_stream_says_why(desktop, opened, monkeypatch):
    monkeypatch.setenv("SOURCE", "filesrc location=/nowhere")
    with pytest.raises(DisplayError, match=r"no pictures \(Resource not found\)"):
        opened().take_screenshots()


def test_gstreamer_dies_with_a_recorder_that_is_killed(desktop, home):
    script = (
        "import pathlib, sys; from stilltrue.capture.displays import open_display;"
        "display = open_display(pathlib.Path(sys.argv[1])); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script, home], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        show(desktop, RED)  # More than a pipe holds, so it has started.
        child.kill()
    watch = select.poll()
    watch.register(desktop.remotes[0], select.POLLERR)
    assert watch.poll(5000)


def test_sway_lists_the_visible_windows_and_the_bars_that_repeat_titles(desktop, swaysock, opened):
    desktop.monitors = [(40, {"size": ("(ii)", (1920, 1080))})]
    assert [(one.app, one.title, one.area, one.has_focus, one.is_panel) for one in opened().windows()] == [
        ("calculator", "Sums", ScreenRect(608, 276, 704, 527), False, False),
        ("editor", "notes.md", ScreenRect(0, 23, 960, 1057), False, False),
        ("sway", "", ScreenRect(960, 23, 960, 50), False, True),
        ("vault", "Passwords", ScreenRect(960, 48, 960, 1032), True, False),
        ("sway", "", ScreenRect(0, 0, 1920, 23), False, True),
    ]


def test_full_screen_window_is_the_only_one():
    assert [(one.app, one.area) for one in sway.list_windows(TREES["fullscreen"])] == [
        ("vault", ScreenRect(0, 0, 1920, 1080))
    ]


def test_unresponsive_sway_is_not_taken_for_an_empty_desktop(desktop, swaysock, opened):
    display = opened()
    swaysock[0].unlink()
    with pytest.raises(DisplayError, match="SWAYSOCK"):
        display.windows()


def test_turned_monitor_is_refused_rather_than_masked_in_the_wrong_place(desktop, swaysock, opened):
    desktop.monitors = [(40, {})]
    swaysock[1]["nodes"][-1]["transform"] = "180"
    display = opened()
    show(desktop, RED)
    with pytest.raises(DisplayError, match="turned"):
        display.take_screenshots()


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (portal.SharedMonitor(1, (0, 0), (3840, 2160)), "dense"),
        (portal.SharedMonitor(1, (0, 0), (1280, 1024), "right"), "right"),
        (portal.SharedMonitor(1, (3200, 0), (1280, 1024)), "right"),
        (portal.SharedMonitor(1, (0, 0), (1280, 1024)), None),
    ],
)
def test_shared_monitor_is_never_guessed(source, name):
    outputs = [
        sway.SwayMonitor("left", ScreenRect(0, 0, 1280, 1024), (1280, 1024), "normal"),
        sway.SwayMonitor("dense", ScreenRect(1280, 0, 1920, 1080), (3840, 2160), "normal"),
        sway.SwayMonitor("right", ScreenRect(3200, 0, 1280, 1024), (1280, 1024), "normal"),
    ]
    assert getattr(sway.match_monitor(source, outputs), "name", None) == name
