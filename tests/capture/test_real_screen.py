"""The command, on a real X display with a window manager, Chromium and xterm."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial

import pytest
from articles import BREAD, RUST, publish
from drawn import read_again
from processes import eventually

from stilltrue import Memory
from stilltrue.capture import displays, recorder, runner, save_frame


@contextmanager
def capturing(*options):
    command = [sys.executable, "-m", "stilltrue", *options, "capture"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A job in the background inherits ignoring it.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heeding) as process:
        try:
            assert "without sound" in process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.fixture
def live(home):
    """On the real clock."""
    with Memory(home) as memory:
        memory.config.set("embedder.model", "none")
        yield memory


@pytest.fixture
def recording(live, screen, monkeypatch):
    """A quick recorder in a thread, as the server has one."""
    monkeypatch.setattr(recorder, "POLL_INTERVAL_SECONDS", 0.2)
    monkeypatch.setattr(runner, "_MAX_RETRY_SECONDS", 0.2)
    stop = threading.Event()
    thread = threading.Thread(target=live.screen.run, args=(stop,))
    thread.start()
    yield live.screen
    stop.set()
    thread.join()


def finds(memory, word, seconds=60):
    return eventually(lambda: any(word in hit.text for hit in memory.search(word).hits), seconds)


def test_an_article_is_found_a_month_later_with_its_picture_and_the_secret_beside_it_is_nowhere(
    screen, site, cli, home, model_folder, sql, tmp_path
):
    article = publish(site, "blog.example", "/2026/errors", RUST)
    screen.terminal("Vault", "echo The safe opens with zeppelin; sleep 600", "40x8+1100+40", name="KeePassXC")
    screen.browser(publish(site, "food.example", "/starter", BREAD, dark=True), size=(1050, 800))
    screen.focus("Keeping a sourdough.*")
    with capturing("--now", "2026-02-10T10:00") as process, Memory(home) as memory:
        assert finds(memory, "refrigerator")
        screen.press("Keeping a sourdough.*", "ctrl+l")
        screen.do("type", article + "\n")
        assert finds(memory, "Unwinding")
        before = len(memory.screen.frames("2026-02-10"))
        screen.browser(publish(site, "gifts.example", "/", "Presents\nA narwhal for the birthday"), "--incognito")
        screen.focus("Presents.*")
        screen.terminal("shell", "echo Pelicans fly in a line; sleep 600", "40x8+1100+400")
        assert finds(memory, "Pelicans") and len(memory.screen.frames("2026-02-10")) > before
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0 and memory.screen.status().state == "off"

    question = "What was that article about Rust error handling I read last month?"
    source = json.loads(cli("--now", "2026-03-12", "ask", "--json", question).stdout)["sources"][0]
    assert (source["title"], source["url"], source["app"]) == ("Error handling in Rust", article, "Chromium")
    assert source["time"].startswith("2026-02-10T10:0")
    assert cli("--now", "2026-03-12", "show", source["id"], "--picture", tmp_path / "proof.png").returncode == 0
    with Memory(home, now="2026-03-12") as memory, closing(sql()) as database:
        assert "question mark operator" in read_again(memory, (tmp_path / "proof.png").read_bytes())
        seen = [read_again(memory, memory.screen.picture(one.id)) for one in memory.screen.frames("2026-02-10")]
        for (table,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            seen.append(repr(database.execute(f"SELECT * FROM {table}").fetchall()))
    assert "Pelicans" in "".join(seen)
    assert [word for word in ("zeppelin", "vault", "narwhal", "presents") if word in "".join(seen).lower()] == []


def test_once_records_and_leaves_recording_off(screen, cli, live):
    screen.terminal("shell", "echo Pelicans fly in a line; sleep 600")
    assert eventually(lambda: "XTerm · shell" in cli("capture", "--once").stdout and live.search("Pelicans").hits)
    assert live.screen.status().state == "off"


def test_nothing_is_recorded_until_it_is_started_or_while_it_is_paused(recording, screen, live):
    screen.terminal("shell", "echo Pelicans fly in a line; sleep 600")
    assert not finds(live, "Pelicans", 1.5)
    recording.start()
    assert finds(live, "Pelicans")
    assert recording.pause().state == "paused"
    screen.terminal("other", "echo Walruses sleep on the ice; sleep 600", "60x10+700+400")
    assert not finds(live, "Walruses", 1.5)
    assert recording.pause("1s").paused_until
    assert finds(live, "Walruses") and recording.status().state == "on"


def test_it_starts_itself_again_after_a_fault_and_shows_the_gap(recording, screen, live, monkeypatch):
    screen.terminal("shell", "echo Pelicans fly in a line; sleep 600")
    with monkeypatch.context() as patch:
        patch.setattr(save_frame, "_store", lambda *_: 1 / 0)
        recording.start()
        assert eventually(lambda: recording.status().gaps)
    assert finds(live, "Pelicans")
    assert "ZeroDivisionError" in recording.status().gaps[0].reason


def test_a_display_that_goes_away_is_reported_and_one_that_comes_back_is_recorded(recording, screen, live, monkeypatch):
    recording.start()
    assert eventually(lambda: recording.status().doing == "recording")
    screen.server.terminate()
    assert eventually(lambda: recording.status().doing == "failing") and "display" in live.status().notes[0]
    screen.open()
    monkeypatch.setenv("DISPLAY", screen.variables["DISPLAY"])
    screen.terminal("shell", "echo Pelicans fly in a line; sleep 600")
    assert finds(live, "Pelicans")


def test_recording_stays_on_after_the_process_ends_and_the_gap_is_shown(screen, live, home, cli):
    screen.terminal("shell", "echo Pelicans fly in a line; sleep 600")
    with capturing() as process:
        assert finds(live, "Pelicans")
        process.terminate()
        assert process.wait(60) == 0
    status = cli("--now", (live.screen.status().now + timedelta(days=3)).isoformat(), "status")
    assert "On, but no recorder is running" in status.stdout and "the last 72 h ago" in status.stdout
    assert "The recorder was not running" in status.stdout and "stilltrue serve" in status.stderr
    assert "off" in cli("capture", "stop").stdout


def test_x11_reports_new_monitors_and_a_screen_saver(screen, home):
    def run(*command):
        subprocess.run(command, env=screen.environment, check=True, capture_output=True)

    with closing(displays.open_display(home)) as display:
        assert [shot.area for shot in display.take_screenshots()] == [(0, 0, 1600, 900)] and not display.is_locked()
        run("xrandr", "--setmonitor", "left", "1000/200x900/200+0+0", "screen")
        run("xrandr", "--setmonitor", "right", "600/200x500/200+1000+0", "none")
        display.windows()
        assert {shot.monitor: shot.pixels.shape[:2] for shot in display.take_screenshots()} == {
            "left": (900, 1000),
            "right": (500, 600),
        }
        run("xset", "s", "activate")
        assert display.is_locked()


def test_with_no_display_it_says_so_and_stays_off(cli, live):
    done = cli("capture")
    assert done.returncode == 1 and "no display" in done.stderr and live.screen.status().state == "off"


def test_exclusions_and_pauses_from_the_command_line(cli, live):
    assert "bank.example" in cli("capture", "exclude", "--site", "HTTPS://Bank.example", "--app", "Signal").stdout
    left = json.loads(cli("capture", "exclude", "--remove", "--app", "signal", "--json").stdout)
    assert left == [{"kind": "site", "pattern": "bank.example"}]
    assert "15m" in cli("capture", "pause", "10").stderr
    assert "Nothing matches" in cli("capture", "forget", "5", "min", "--yes").stdout
