import shutil
from contextlib import closing
from datetime import UTC, datetime

import pytest
from drawn import RecorderHarness
from screens import Screen

MORNING = datetime(2026, 3, 9, 9, tzinfo=UTC)


@pytest.fixture
def harness(keyword_memory):
    return RecorderHarness(keyword_memory, MORNING)


@pytest.fixture
def text(kept):
    """Returns all the text that is stored."""
    return lambda: "\n".join(" ".join(filter(None, (one.text, one.title, one.url))) for one in kept())


@pytest.fixture
def screen(tmp_path_factory, missing, monkeypatch):
    """A real X display, which is the one that is recorded."""
    if not all(map(shutil.which, ("Xvfb", "openbox", "xdotool", "xterm", "xrandr", "chromium"))):
        missing("Install xvfb, openbox, xdotool, xterm, x11-xserver-utils and chromium.")
    with closing(Screen(tmp_path_factory.mktemp("x"))) as opened:
        opened.open("1600x900")
        monkeypatch.setenv("DISPLAY", opened.variables["DISPLAY"])
        yield opened
