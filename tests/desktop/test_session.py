import os
import signal
import time
from functools import partial

import httpx2
import pytest
from processes import eventually

from stilltrue.server import web_app
from stilltrue.server.discovery import find_running_server

APP, STOPPED, UNLOCK = "stilltrue", "stilltrue has stopped", "Unlock stilltrue"
PASSPHRASE = "a quiet harbour"


def status(address):
    bearer = {"Authorization": f"Bearer {address.token}"}
    return httpx2.get(f"{address.url}/api/status", headers=bearer, trust_env=False, timeout=30).json()


@pytest.fixture
def locked(start, cli):
    assert cli("lock", env={"STILLTRUE_PASSPHRASE": PASSPHRASE}).returncode == 0


def test_the_app_opens_logged_in_and_takes_a_typed_question(screen, start, keyword_memory, missing):
    if not web_app.is_app_built():
        missing(web_app.APP_NOT_BUILT_MESSAGE)
    keyword_memory.add({"text": "The ferry leaves at nine."})
    app = start("desktop", "--json")
    app.printed()
    screen.focus(APP)
    # Keys that never pause can keep Chromium from loading the page.
    assert eventually(lambda: screen.do("sleep", 1, "type", "when does the ferry leave\r") or keyword_memory.chats())
    assert "js:" not in app.errors


def test_closing_with_nothing_in_the_background_quits_whatever_the_proxy(screen, start, home, site):
    screen.add_tray()
    proxies = dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy"), site.url)
    app = start("desktop", "--json", **proxies, NO_PROXY="", no_proxy="")
    assert app.printed() == {"url": find_running_server(home).url, "how": "started"}
    assert app.sidecars()
    assert app.ends(partial(screen.press, APP, "alt+F4")) == 0
    assert not (home / "server.json").exists() and site.asked == []


@pytest.mark.parametrize(
    ("send", "number", "expected"), [(os.killpg, signal.SIGINT, 0), (os.kill, signal.SIGKILL, -signal.SIGKILL)]
)
def test_a_signal_leaves_no_process_though_watches_are_on(screen, start, home, watching, send, number, expected):
    screen.add_tray()
    app = start("desktop", "--json")
    assert app.printed()["how"] == "started" and app.sidecars()
    assert app.ends(partial(send, app.process.pid, number)) == expected
    assert not (home / "server.json").exists()


def test_while_watching_it_hides_in_the_tray_and_comes_back(screen, start, watching, keyword_memory):
    def hide():
        screen.press(APP, "alt+F4")
        assert eventually(lambda: not screen.find(APP))

    def open_the_menu():
        screen.click_tray(3)
        time.sleep(0.5)  # A menu that is closed again at once does not count.
        return eventually(screen.menu, 15)

    def quit_from_the_tray():
        # A click some 100 ms after the window hid can be lost, probably as Qt closes menus on losing the focus.
        assert open_the_menu() or open_the_menu()
        screen.choose_last(screen.menu())

    screen.add_tray()
    app = start("desktop", "--json")
    url = app.printed()["url"]
    hide()
    (watching / "second.md").write_text("The lighthouse opens in May.")
    assert eventually(lambda: keyword_memory.search("lighthouse").hits)
    screen.click_tray(1)
    hide()
    second = start("desktop", "--json")
    assert second.printed() == {"url": url, "how": "raised"} and second.process.wait(60) == 0
    hide()
    assert app.ends(quit_from_the_tray) == 0


def test_without_a_tray_the_window_stays_within_reach(screen, start, watching):
    screen.add_tray()
    app = start("desktop", "--json")
    app.printed()
    screen.press(APP, "alt+F4")
    assert eventually(lambda: not screen.find(APP))
    screen.tray.terminate()
    screen.focus(APP)
    window = screen.find(APP)
    screen.press(APP, "alt+F4")
    screen.press("Still at work", "Return")
    assert eventually(lambda: not screen.find(APP))
    # As a task bar would. That does nothing to a window that is hidden.
    screen.do("windowactivate", window)
    screen.press(APP, "alt+F4")
    assert app.ends(partial(screen.press, "Still at work", "alt+q")) == 0


def test_a_running_server_is_used_and_left_running_but_not_for_one_scope(screen, start, home):
    url = start("serve", "--json", "--port", "0").printed()["url"]
    whole, scoped = start("desktop", "--json"), start("--scope", "shop", "desktop", "--json")
    assert whole.printed() == {"url": url, "how": "attached"} and not whole.sidecars()
    assert scoped.printed()["url"] != url
    assert "--scope=shop" in scoped.descendants()[scoped.sidecars()[0]]
    assert scoped.ends(scoped.process.terminate) == 0
    assert whole.ends(partial(screen.press, APP, "ctrl+q")) == 0
    assert status(find_running_server(home))["home"] == str(home)


def test_a_server_that_ends_is_reported_and_can_be_started_again(screen, start, home):
    server = start("serve", "--json", "--port", "0")
    server.printed()
    app = start("desktop", "--json")
    assert app.printed()["how"] == "attached"
    server.process.terminate()
    screen.press(STOPPED, "Return")
    assert eventually(lambda: app.sidecars() and find_running_server(home))
    assert status(find_running_server(home))["watches"] == []
    os.kill(app.sidecars()[0], signal.SIGKILL)
    assert app.ends(partial(screen.press, STOPPED, "alt+q")) == 1
    assert "killed by signal 9" in app.errors
    assert app.printed()["how"] == "attached"


def test_a_locked_memory_asks_until_the_passphrase_is_right(screen, start, home, locked):
    app = start("desktop", STILLTRUE_PASSPHRASE="not this one")
    screen.press(STOPPED, "Return")
    screen.focus(UNLOCK)
    screen.do("type", f"nor this one\r{PASSPHRASE}\r")
    assert eventually(lambda: find_running_server(home))
    assert status(find_running_server(home))["home"] == str(home)
    assert not [line for line in app.descendants().values() if PASSPHRASE in line]
    assert app.ends(app.process.terminate) == 0


def test_a_sidecar_that_cannot_start_gives_its_reason_once(start):
    app = start("--now", "teatime", "desktop", "--json")
    reason = app.printed()["error"]
    assert "teatime" in reason and app.process.wait(60) == 2 and app.errors.count(reason) == 1
