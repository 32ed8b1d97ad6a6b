"""Parsing the window list of Quartz, which can be tested on any system."""

import sys

import pytest

from stilltrue.capture.displays import DisplayError, ScreenRect
from stilltrue.capture.displays.macos import open_display, parse_windows

MONITORS = [ScreenRect(0, 0, 1440, 900)]


def window_info(app, title, layer, bounds, alpha=1.0):
    return {
        "kCGWindowNumber": 7,
        "kCGWindowOwnerPID": 99,
        "kCGWindowOwnerName": app,
        "kCGWindowLayer": layer,
        "kCGWindowAlpha": alpha,
        "kCGWindowBounds": dict(zip(("X", "Y", "Width", "Height"), bounds, strict=True)),
    } | ({} if title is None else {"kCGWindowName": title})


def test_screen_sized_dock_window_hides_nothing_and_takes_no_focus():
    windows = parse_windows(
        [
            window_info("Window Server", "Menubar", 24, (0, 0, 1440, 24)),
            window_info("Dock", "Dock", 20, (0, 0, 1440, 900)),
            window_info("Dock", None, 20, (400, 840, 640, 60)),
            window_info("Google Chrome", "", 0, (0, 878, 300, 22)),
            window_info("Google Chrome", "Rust errors", 0, (0, 24, 900, 876)),
            window_info("1Password", "Vault", 0, (800, 100, 600, 500)),
        ],
        MONITORS,
    )
    assert [(one.is_panel, one.is_translucent) for one in windows[:3]] == [(True, True), (False, True), (True, True)]
    assert [one.title for one in windows if one.has_focus] == ["Rust errors"]
    assert [one.title for one in windows if not one.is_translucent] == ["Rust errors", "Vault"]


def test_only_what_cannot_be_seen_is_left_out():
    windows = parse_windows(
        [
            window_info("1Password", None, 101, (10.5, 20.5, 300, 200)),
            window_info("Helper", None, 0, (0, 0, 1440, 900), alpha=0),
            window_info("Finder", None, -2147483603, (0, 0, 1440, 900)),
        ],
        MONITORS,
    )
    assert [(one.app, one.area, one.is_popup) for one in windows] == [("1Password", ScreenRect(10, 20, 301, 201), True)]


def test_window_without_bounds_fails_the_whole_list():
    with pytest.raises(DisplayError):
        parse_windows([window_info("1Password", "Vault", 0, (0, 0, 9, 9)) | {"kCGWindowBounds": None}], MONITORS)


def test_missing_quartz_names_its_package(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "Quartz", None)
    with pytest.raises(DisplayError, match="pyobjc-framework-Quartz"):
        open_display(home)
