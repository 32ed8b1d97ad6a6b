"""The window is attached to a page of the test's own, which does what the app never would, and reports back."""

import os
import signal
from functools import partial

import pytest
from processes import eventually, running

from stilltrue.server.discovery import ServerAddress, publish_address

APP, TOKEN = "stilltrue", "a-token-to-keep-off-the-disk"
PAGE = """<!doctype html><body><script>
const tell = (what) => fetch("/told/" + what);
const follow = (href, more) => Object.assign(document.createElement("a"), {href}, more).click();
const outside = "http://localhost:" + location.port;
const keys = {
  a: () => follow(outside + "/blank", {target: "_blank"}),
  b: () => follow(outside + "/plain"),
  c: () => follow("ssh://localhost", {target: "_blank"}),
  d: () => { location.href = outside + "/scripted"; },
  e: () => follow(URL.createObjectURL(new Blob(["kept"])), {download: "export.txt"}),
  f: () => follow("/facts", {target: "_blank"}),
  h: () => tell("here"),
  m: () => navigator.mediaDevices.getUserMedia({audio: true}).then(() => tell("heard"), () => tell("refused")),
  w: () => navigator.clipboard.writeText("copied").then(() => tell("copied")),
};
onkeydown = (event) => keys[event.key]?.();
localStorage.token ??= document.cookie = location.hash.slice(1);
onload = () => tell(localStorage.token);
</script>"""


@pytest.fixture
def opened(screen, write):
    """Lists what the system was asked to open, with any passphrase that the opener inherited."""
    log = write("opened", "")
    opener = write("bin/xdg-open", f'#!/bin/sh\necho "$1$STILLTRUE_PASSPHRASE" >> "{log}"\n')
    opener.chmod(0o700)
    screen.variables["PATH"] = f"{opener.parent}{os.pathsep}{os.environ['PATH']}"
    return lambda: log.read_text().split()


@pytest.fixture
def app(start, opened, site, home):
    site.pages["/"] = site.pages["/facts"] = (200, {"Content-Type": "text/html"}, PAGE.encode())
    with publish_address(home, ServerAddress(site.url, TOKEN)):
        microphone = "--use-fake-device-for-media-stream"
        app = start("desktop", "--json", QTWEBENGINE_CHROMIUM_FLAGS=microphone, STILLTRUE_PASSPHRASE="not-to-be-passed")
        assert eventually(lambda: f"/told/token={TOKEN}" in site.asked, 90), app.errors
        yield app


def reach_the_page(screen, site):
    """Chromium drops the keys that come before a page is drawn."""
    before = site.asked.count("/told/here")
    assert eventually(lambda: screen.press(APP, "h") or site.asked.count("/told/here") > before)


def test_the_page_gets_no_microphone_stays_on_its_server_and_hands_over_only_web_links(screen, app, site, opened):
    outside = site.url.replace("127.0.0.1", "localhost")
    reach_the_page(screen, site)
    screen.press(APP, "m", "w")
    assert eventually(lambda: {"/told/refused", "/told/copied"} <= set(site.asked))
    screen.press(APP, "a")
    assert eventually(lambda: opened() == [f"{outside}/blank"])
    screen.press(APP, "--delay", 300, "c", "d", "alt+Left", "b")
    assert eventually(lambda: f"{outside}/plain" in opened())
    screen.press(APP, "f")
    assert eventually(lambda: "/facts" in site.asked)
    assert eventually(lambda: sorted(opened()) == [f"{outside}/{name}" for name in ("blank", "plain", "scripted")])
    assert not {"/blank", "/plain", "/scripted"} & set(site.asked)
    assert "js:" not in app.errors


def test_the_window_outlives_a_crash_and_writes_only_what_the_user_saves(screen, app, site, home, tmp_path):
    # A renderer may keep the name of the process that it was forked from, but it is the last of its line.
    parents = running()
    for pid in app.descendants().keys() - set(parents.values()):
        if parents.get(pid, app.process.pid) != app.process.pid:
            os.kill(pid, signal.SIGKILL)
    screen.press("stilltrue has stopped", "Return")
    assert eventually(lambda: site.asked.count(f"/told/token={TOKEN}") == 2)
    reach_the_page(screen, site)
    screen.press(APP, "e")
    screen.focus("Save")
    saved = tmp_path / "saved.txt"
    screen.do("key", "ctrl+a", "type", f"{saved}\r")
    assert eventually(lambda: saved.exists() and saved.read_text() == "kept")
    assert app.ends(partial(screen.press, APP, "ctrl+q")) == 0
    files = [file for folder in (screen.folder, home) for file in folder.rglob("*") if file.is_file()]
    secrets = (TOKEN.encode(), TOKEN.encode("utf-16-le"), site.url.encode())
    assert [file for file in files if any(map(file.read_bytes().count, secrets))] == [home / "server.json"]
