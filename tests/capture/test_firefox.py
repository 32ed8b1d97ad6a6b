"""A Firefox that never remembers history. Its stand-in is a process that keeps a profile open, as Firefox does."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from stilltrue.capture.firefox import is_always_private

PAGE = "The safe opens with marmalade and zeppelin"
ON, OFF = (f'user_pref("browser.privatebrowsing.autostart", {value});\n' for value in ("true", "false"))
FORCED = json.dumps({"policies": {"PrivateBrowsingModeAvailability": 2}})


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    """Starts one with these files, in `profile/` or in `program/`, and returns its process id."""
    monkeypatch.setenv("HOME", str(tmp_path))

    def start(files, *options, name="first"):
        for path, content in {"profile/.parentlock": "", "program/firefox": "", **files}.items():
            (file := tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content)
        program = shutil.copy(shutil.which("sh"), tmp_path / name / "program/firefox")
        with (tmp_path / name / "profile/.parentlock").open() as lock:
            command = [program, "-c", "read line", *options]
            return running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=lock)).pid

    with ExitStack() as running:
        yield start


@pytest.mark.parametrize(
    ("files", "is_private"),
    [
        ({"profile/prefs.js": ON}, True),
        ({"profile/prefs.js": OFF, "profile/user.js": ON}, True),
        ({"profile/prefs.js": ON, "profile/user.js": OFF}, False),
        ({"profile/prefs.js": "", "profile/user.js": f"// {ON}/* Never remember history\n{ON}*/"}, False),
        ({"program/defaults/pref/own.js": ON.removeprefix("user_")}, True),
        ({"program/defaults/pref/own.js": ON.removeprefix("user_"), "profile/prefs.js": OFF}, False),
        ({"program/firefox.cfg": ON.replace("user_pref", "lockPref"), "profile/prefs.js": OFF}, True),
        ({"program/distribution/policies.json": FORCED}, True),
        ({"program/distribution/policies.json": "[cut short"}, False),
    ],
)
def test_the_setting_is_read_where_firefox_reads_it(firefox, files, is_private):
    assert is_always_private(firefox(files)) == is_private


def test_the_private_option_counts_and_one_private_window_does_not(firefox):
    assert is_always_private(firefox({}, "--private"))
    assert not is_always_private(firefox({}, "--private-window", name="second"))


def test_any_profile_counts_where_the_process_shows_none(firefox, tmp_path):
    assert not is_always_private(0)
    (profile := tmp_path / ".var/app/org.mozilla.firefox/.mozilla/firefox/made.up").mkdir(parents=True)
    (profile / "prefs.js").write_text(ON)
    assert is_always_private(0) and not is_always_private(firefox({}))


def test_its_windows_are_not_recorded_and_another_profiles_are(firefox, harness, text):
    ordinary, private = firefox({"profile/prefs.js": OFF}), firefox({"profile/prefs.js": ON}, name="second")
    show = harness.desktop.show
    show(1, "firefox-esr", "Ferries — Mozilla Firefox", "The ferry leaves hourly", (0, 0, 1000, 300), process=ordinary)
    show(2, "firefox-esr", "Gifts — Mozilla Firefox", PAGE, (0, 300, 1000, 300), process=private)
    harness.wait()
    assert "ferry" in text() and "zeppelin" not in text() and "Gifts" not in text()
    assert any("never remember history" in note for note, holds in harness.recorder.notes.items() if holds)


def test_a_desktop_that_lists_no_windows_is_not_recorded_while_that_firefox_runs(firefox, harness, text, tmp_path):
    harness.desktop.tells_windows = False
    harness.desktop.show(1, "firefox", "Gifts", PAGE, process=firefox({"profile/prefs.js": ON}))
    harness.wait()
    assert "zeppelin" not in text()
    (tmp_path / "first/profile/prefs.js").write_text(OFF)
    harness.wait()
    assert "zeppelin" in text()
