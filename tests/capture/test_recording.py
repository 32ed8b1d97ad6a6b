"""What the recorder stores, and how much work it does."""

import io
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from drawn import RecorderHarness, drawing
from PIL import Image

from stilltrue import StilltrueError
from stilltrue.capture import backlog, recorder, runner
from stilltrue.capture.displays import ScreenRect
from stilltrue.clock import from_micros, to_micros
from stilltrue.models import ocr

TOWNS = "Lisbon Porto Braga Faro Evora Coimbra Aveiro Leiria Viseu Guarda Beja Tomar Sintra Lagos Tavira Elvas".split()
LINES = [f"The morning train to {town} leaves from the upper platform" for town in TOWNS]


@pytest.fixture
def lines_read(harness, monkeypatch):
    engine, counts = type(ocr.create_engine(harness.memory.config)), []
    read = engine.read_lines
    monkeypatch.setattr(engine, "read_lines", lambda self, crops: counts.append(len(crops)) or read(self, crops))
    return counts


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("engine", ["rapidocr", "tesseract"])
def test_a_window_is_kept_with_its_app_title_places_and_picture(keyword_memory, engine, dark):
    keyword_memory.config.set("ocr.engine", engine)
    harness = RecorderHarness(keyword_memory, keyword_memory.status().recording.now)
    harness.desktop.show(1, "org.kde.kate", "trains.md", "\n".join(LINES[:3]), (100, 50, 800, 300), dark)
    harness.wait()
    [hit] = keyword_memory.search("Porto").hits
    assert (hit.app, hit.title, hit.text.split()) == ("Kate", "trains.md", " ".join(LINES[:3]).split())
    frame = keyword_memory.screen.frame(hit.id, "porto")
    [box] = frame.boxes
    assert box.text == "Porto" and 265 < box.left < 295 and 110 < box.top < 125
    picture = Image.open(io.BytesIO(keyword_memory.screen.picture(frame.id)))
    assert np.abs(np.asarray(picture, int) - harness.desktop.take_screenshots()[0].pixels[..., 2::-1]).max() <= 25


def test_recording_needs_only_the_packages_of_its_extra(keyword_memory, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    harness = RecorderHarness(keyword_memory, keyword_memory.status().recording.now)
    harness.desktop.show(1, "kate", "trains.md", LINES[0])
    harness.wait()
    assert keyword_memory.search("Lisbon").hits and keyword_memory.outbound() == []


def test_an_edit_of_one_character_is_seen_and_only_its_line_is_read(harness, text, lines_read):
    for code in ("4417", "4411"):
        lines_read.clear()
        harness.desktop.show(1, "kate", "notes", "\n".join([*LINES[:8], f"The room code is {code}"]))
        harness.wait(10)
    assert "code is 4417" in text() and "code is 4411" in text()
    assert sum(lines_read) == 1


def test_scrolled_text_is_neither_read_nor_stored_again(harness, text, lines_read, sql):
    for top in (0, 3, 6, 2):
        harness.desktop.show(1, "kate", "trains.md", "\n".join(LINES[top : top + 10]))
        harness.wait()
    assert [text().count(town) for town in TOWNS] == [1] * 16 and sum(lines_read) == 16
    assert sql().execute("SELECT count(*) FROM documents").get == 1


def test_a_line_that_the_window_cuts_through_is_not_read(harness, text, lines_read):
    harness.desktop.show(1, "kate", "trains.md", "\n".join(LINES[:5]), (0, 0, 800, 151))
    harness.wait()
    assert sum(lines_read) == text().count("morning") == 4


def test_a_still_screen_and_a_blinking_caret_give_no_more_frames(harness):
    for blink in range(12):
        picture = drawing(LINES[0], (1000, 600))
        picture.paste("black" if blink % 2 else "white", (600, 44, 601, 62))
        harness.desktop.show(1, "kate", "notes", picture)
        harness.wait()
    assert len(harness.memory.screen.frames()) == 1


def test_a_line_that_is_being_typed_is_kept_once(harness, text):
    for length in (18, 30, 41, 100):
        harness.desktop.show(1, "kate", "notes", LINES[0][:length])
        harness.wait()
    assert text().count("morning") == 1 and LINES[0] in text()


def test_columns_are_read_one_after_the_other(harness, text):
    page = drawing("\n".join(LINES[:5]), (1100, 600))
    page.paste(drawing("\n".join(LINES[5:10]), (540, 600)), (560, 0))
    harness.desktop.monitors["main"] = ScreenRect(0, 0, 1100, 600)
    harness.desktop.show(1, "evince", "paper.pdf", page, (0, 0, 1100, 600))
    harness.wait()
    assert sorted(TOWNS[:10], key=text().index) == TOWNS[:10]


def test_an_address_is_read_from_the_bar_and_made_exact_by_the_history(harness, sql):
    harness.desktop.browse(1, "Night trains", "rail.example/night", LINES[0], tabs=["Weather in Oslo"])
    harness.wait()
    [hit] = harness.memory.search("Lisbon").hits
    assert (hit.title, hit.url, hit.text) == ("Night trains", "https://rail.example/night", LINES[0])
    whole = "https://www.rail.example/day?from=Porto"
    harness.memory.add({"text": "Day trains", "title": "Day trains", "url": whole, "time": "2026-03-09T08:59"})
    sql().execute("UPDATE documents SET kind = 'visit' WHERE kind = 'record'")
    harness.desktop.browse(1, "Day trains", "rail.example/day", LINES[2])
    harness.wait()
    assert harness.memory.search("Braga").hits[0].url == whole


@pytest.mark.parametrize(("state", "doing"), [({"idle": 301}, "idle"), ({"locked": True}, "locked")])
def test_nothing_is_recorded_while_the_user_is_away(harness, text, state, doing):
    harness.desktop.show(1, "kate", "notes", LINES[0])
    vars(harness.desktop).update(state)
    assert harness.wait(10) == doing
    assert (text(), harness.memory.screen.time().seconds) == ("", 0)


def test_reading_waits_for_mains_power(harness, text, monkeypatch):
    battery = SimpleNamespace(power_plugged=False)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: battery)
    monkeypatch.setattr(recorder, "_POWER_SECONDS", 0)
    harness.desktop.show(1, "kate", "notes", LINES[0])
    harness.wait(reads=False)
    assert not harness.recorder.may_process() and len(harness.recorder.backlog) == 1
    battery.power_plugged = True
    harness.wait(reads=False)
    assert harness.recorder.may_process() and harness.recorder.process_next_frame() and "Lisbon" in text()


def test_on_battery_a_frame_is_read_rather_than_dropped(harness, monkeypatch):
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(power_plugged=False))
    monkeypatch.setattr(backlog, "MAX_FRAMES", 3)
    for count, line in enumerate(LINES[:3], 1):
        harness.desktop.show(1, "kate", "notes", line)
        harness.wait(reads=False)
        assert harness.recorder.may_process() == (count == 3)


def test_reading_stops_when_the_budget_is_spent(harness):
    assert harness.recorder.may_process()
    harness.recorder.budget.spend(60)
    assert not harness.recorder.may_process()


def test_a_full_queue_drops_what_was_shown_most_briefly(harness, text, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_FRAMES", 3)
    for line, seconds in zip(LINES, (20, 4, 20, 4, 20), strict=False):
        harness.desktop.show(1, "kate", "notes", line)
        harness.wait(seconds, reads=False)
    assert (len(harness.recorder.backlog), len(harness.recorder.dropped)) == (3, 2)
    harness.wait()
    assert [town for town in TOWNS if town in text()] == ["Lisbon", "Braga", "Evora"]


def test_a_black_frame_is_skipped_and_reported(harness):
    harness.wait()
    assert harness.memory.screen.frames() == []
    assert [note[:32] for note, holds in harness.recorder.notes.items() if holds] == [
        "A monitor shows one plain colour"
    ]


def test_monitors_may_come_and_go_and_change_their_size(harness, text):
    desktop, main = harness.desktop, harness.desktop.monitors
    desktop.show(2, "kate", "beside", LINES[1], (1000, 0, 700, 300))
    for line, monitors in zip(
        LINES[2:],
        (main | {"side": ScreenRect(1000, 0, 700, 500)}, {}, {"main": ScreenRect(0, 0, 801, 451)}),
        strict=False,
    ):
        desktop.monitors = monitors
        desktop.show(1, "kate", "notes", line)
        harness.wait()
    frames = harness.memory.screen.frames()
    assert [(one.monitor, one.width) for one in frames] == [("main", 1000), ("side", 700), ("main", 801)]
    assert [town for town in TOWNS if town in text()] == ["Porto", "Braga", "Evora"]


@pytest.mark.parametrize("limit", ["age", "quota"])
def test_old_pictures_expire_and_their_text_stays(harness, limit, sql):
    memory, start = harness.memory, harness.now
    for day, line in enumerate(LINES[:2]):
        harness.now = start + day * 50 * 86_400 * 10**6
        harness.desktop.show(1, "kate", "notes", line)
        harness.wait()
    if limit == "quota":
        memory.config.set("capture.picture_mb", "1")
        sql().execute("DELETE FROM pictures WHERE frame = 1; INSERT INTO pictures VALUES (1, NULL, zeroblob(999999))")
    later = from_micros(start, memory._database.clock.zone) + timedelta(days=91 if limit == "age" else 51)
    runner.expire_pictures(memory._database, memory.config, to_micros(later))
    old, new = (memory.search(town).hits[0].id for town in TOWNS[:2])
    assert memory.screen.picture(new) and not memory.screen.frame(old).has_picture
    with pytest.raises(StilltrueError, match="expired"):
        memory.screen.picture(old)


def test_a_nearly_full_disk_gets_text_and_no_pictures(harness, text, monkeypatch):
    monkeypatch.setattr(recorder, "MIN_FREE_DISK_MB", 10**12)
    harness.desktop.show(1, "kate", "notes", LINES[0])
    harness.wait()
    assert "Lisbon" in text() and [frame.has_picture for frame in harness.memory.screen.frames()] == [False]


def test_an_edited_line_follows_its_old_version(harness, text):
    for count in "35":
        harness.desktop.show(1, "kate", "notes", f"{LINES[0]}\nThe number of retries is {count}\n{LINES[1]}")
        harness.wait(10)
    assert text().index("retries is 3") < text().index("retries is 5")


def test_an_article_is_found_by_its_words_alone(harness):
    harness.desktop.browse(1, "Herons", "birds.example/herons", "Grey herons nest in colonies by the river")
    harness.wait()
    assert harness.memory.ask("what was that article about herons I read today?").sources[0].title == "Herons"
