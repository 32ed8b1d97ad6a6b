"""The recorder's part of the app, in real Chromium. All that is on these screens is made up."""

import io
import re
import shutil
from contextlib import closing
from datetime import datetime

import pytest
from browsing import PHONE, button
from drawn import RecorderHarness, drawing
from playwright.sync_api import expect
from screens import Screen

from stilltrue.capture import runner
from stilltrue.capture.displays import ScreenRect
from stilltrue.clock import to_micros

HOSTILE = "<script>alert(2)</script>"
EDITOR = 1, "code", "main.rs - harbour", "The boat is moored at berth seven"
CHAT = 2, "slack", f"Ana {HOSTILE}", "The ferry leaves at ten"


@pytest.fixture
def start_recording(keyword_memory, page):
    """Return a function that starts a recording session at a given time. The memory's clock is at noon on 9 March."""
    page.allowed.append("blob:")
    return lambda start, size=(1000, 600): RecorderHarness(
        keyword_memory, datetime.fromisoformat(start).astimezone(), size
    )


def indicator(page):
    return page.locator(".rail .indicator")


def picture_at(page, time):
    return page.get_by_role("img", name=f"The screen at {time}")


def test_recording_is_off_at_first_and_a_start_that_fails_names_the_fix(page):
    page.get_by_role("link", name="Recording is off").click()
    expect(page.locator(".introduction")).to_contain_text("Password managers, private windows and stilltrue itself")
    page.allowed.append("409")
    button(page, "Start recording").click()
    expect(page.get_by_role("alert")).to_contain_text("set DISPLAY")
    expect(indicator(page)).to_have_text("Recording is off")
    page.audit()


def test_the_controls_record_a_real_display_and_every_view_shows_the_state(
    page, server, keyword_memory, tmp_path_factory, monkeypatch, missing
):
    if not all(map(shutil.which, ("Xvfb", "openbox"))):
        missing("Install xvfb and openbox.")
    page.allowed += ["blob:", "ERR_CONNECTION", "ERR_EMPTY"]
    with closing(Screen(tmp_path_factory.mktemp("x"))) as screen:
        screen.open("640x480")
        monkeypatch.setenv("DISPLAY", screen.variables["DISPLAY"])
        page.set_viewport_size(PHONE)
        page.get_by_role("link", name="Screen", exact=True).click()
        button(page, "Start recording").click()
        expect(indicator(page)).to_have_text("Recording")
        button(page, "15 min").click()
        expect(indicator(page)).to_have_text("Recording is paused until 12:15")
        button(page, "Resume").click()
        expect(button(page, "Stop")).to_be_visible()
        expect(button(page, "1 hour")).to_be_visible()
        page.get_by_role("link", name="Facts").click()
        keyword_memory.screen.pause()
        expect(indicator(page)).to_have_text("Recording is paused")
        expect(indicator(page)).to_be_in_viewport()
        indicator(page).click()
        button(page, "Stop").click()
        expect(indicator(page)).to_have_text("Recording is off")
        assert keyword_memory.screen.status().state == "off"
        server.stop()
        expect(indicator(page)).to_have_text("Recording may be on or off")


def test_a_recorder_that_rests_fails_or_is_missing_is_not_shown_as_recording(page, api):
    state = api.get("/screen").json() | {"state": "on", "frames": 1}
    page.route("**/api/screen", lambda route: route.fulfill(json=state))
    state["gaps"] = [{"start": "2026-03-09T08:00:00Z", "end": "2026-03-09T08:20:00Z", "reason": "It was asleep."}]
    indicator(page).click()
    for doing, notes, expected in (
        ("idle", [], "Recording is on, and resting"),
        ("failing", ["The display is gone."], "Recording is failing"),
        (None, ["Run `stilltrue capture`."], "On, but nothing is recording"),
    ):
        state |= {"doing": doing, "notes": notes}
        expect(indicator(page)).to_have_text(expected)
    expect(page.locator(".note code")).to_have_text("stilltrue capture")
    expect(page.locator(".gaps")).to_contain_text("It was asleep.08:00 to 08:20")
    page.set_viewport_size(PHONE)
    page.audit()


def test_the_example_shows_the_users_own_recording_and_has_no_controls(page, api, model_folder):
    def fake_status(route):
        is_of_example = "x-stilltrue-example" in route.request.headers
        route.fulfill(json=state | ({} if is_of_example else {"state": "on", "doing": "recording"}))

    state = api.get("/screen").json()
    page.route("**/api/screen", fake_status)
    button(page, "Open the made-up example").click()
    expect(indicator(page)).to_have_text("Your own memory: recording")
    indicator(page).click()
    expect(page.get_by_text("The example does not record")).to_be_visible()
    expect(button(page, "Stop")).to_have_count(0)


def test_the_timeline_scrubs_a_day_and_loses_what_is_forgotten(page, keyword_memory, start_recording):
    morning = start_recording("2026-03-09T11:40")
    morning.desktop.show(*EDITOR)
    morning.wait(20)
    later = start_recording("2026-03-09T11:50")
    later.desktop.show(*CHAT)
    later.wait(20)
    page.get_by_role("link", name="Screen", exact=True).click()
    expect(picture_at(page, "11:50")).to_be_visible()
    expect(page.locator(".frame-head")).to_contain_text(HOSTILE)
    page.audit()
    page.get_by_role("slider").press("ArrowLeft")
    expect(picture_at(page, "11:40")).to_be_visible()
    expect(page).to_have_url("/screen?day=2026-03-09&frame=frame_1")
    page.get_by_text("The text in this frame").click()
    expect(page.get_by_role("link", name="berth seven")).to_be_visible()
    button(page, "Previous day").click()
    expect(page.get_by_text("No frames from 8 Mar 2026")).to_be_visible()
    button(page, "Next day").click()
    page.get_by_role("slider").click(position={"x": 5, "y": 10})
    expect(picture_at(page, "11:40")).to_be_visible()
    button(page, "Next frame").click()
    address = picture_at(page, "11:50").get_attribute("src")

    page.allowed += ["404", "ERR_FILE_NOT_FOUND"]
    button(page, "Forget the last 15 minutes…").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 picture, 1 time span")
    button(page, "Erase").click()
    expect(picture_at(page, "11:40")).to_be_visible()
    expect(page.get_by_text("Slack")).to_have_count(0)
    assert [frame.app for frame in keyword_memory.screen.frames()] == ["VS Code"]
    assert page.evaluate("src => Object.assign(new Image(), {src}).decode().then(() => false, () => true)", address)

    keyword_memory.config.set("capture.picture_days", "1")
    runner.expire_pictures(
        keyword_memory._database, keyword_memory.config, to_micros(datetime(2026, 4, 1).astimezone())
    )
    expect(page.get_by_text("picture has expired")).to_be_visible()
    expect(page.locator(".picture")).to_have_count(0)
    expect(page.get_by_role("link", name="berth seven")).to_be_visible()


def test_a_hit_opens_at_its_boxed_words_and_leads_to_its_moment_and_monitor(page, keyword_memory, start_recording):
    session = start_recording("2026-03-08T09:00", (1920, 1080))
    session.desktop.monitors["side"] = ScreenRect(1920, 0, 800, 600)
    session.desktop.show(*CHAT, (1920, 0, 800, 600))
    session.desktop.show(*EDITOR, (1300, 800, 600, 200))
    session.wait()
    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="Search").click()
    page.get_by_label("Search your memory").fill("berth")
    page.locator(".hits a", has=page.locator("mark")).click()
    box = page.get_by_role("dialog").locator(".box")
    expect(box).to_have_count(1)
    expect(box).to_be_in_viewport(ratio=0.99)
    assert box.bounding_box()["height"] >= 10
    assert "berth" not in page.url
    expect(page.get_by_role("dialog").get_by_text("Recording is off")).to_be_visible()
    page.audit()
    button(page, "Show the whole screen").click()
    expect(page.locator(".wide img")).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Open in the timeline").click()
    expect(page.locator(".frame-head")).to_contain_text("main.rs")
    page.get_by_label("Monitor").select_option("side")
    expect(page.locator(".frame-head")).to_contain_text("Slack")
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 800)
    page.audit()
    page.allowed.append("404")
    keyword_memory.forget(source="screen")
    expect(page.locator(".picture")).to_have_count(0)


def test_time_by_app_and_an_answer_about_it_lead_to_the_window(page, start_recording):
    session = start_recording("2026-03-08T09:00")
    for window, seconds in ((EDITOR, 64), (CHAT, 10)):
        session.desktop.show(*window)
        session.wait(seconds)
    page.goto("/screen/time")
    expect(page.locator(".apps summary")).to_have_text(["VS Code1 min", re.compile(r"Slack\d+ s")])
    expect(page.get_by_role("button", name="1 min Sun 8", pressed=True)).to_be_visible()
    page.locator(".apps summary").first.click()
    page.audit()
    page.get_by_role("link", name="main.rs - harbour").click()
    expect(picture_at(page, "09:00")).to_be_visible()
    page.goto("/")
    page.get_by_label("Your question").fill("How long was I in the editor yesterday?")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/chats/chat_1")
    page.reload()
    expect(page.locator(".quotation")).to_contain_text("1 min in VS Code")


def test_exclusions_and_limits_are_set_and_a_wrong_one_is_explained(page, keyword_memory):
    page.allowed.append("400")
    page.goto("/screen/exclusions")
    page.get_by_label("Exclude by").select_option("site")
    for pattern, where, expected in (
        ("my bank", ".failure", "no site"),
        ("https://Bank.example/", ".rows", "bank.example"),
    ):
        page.get_by_label("What to exclude").fill(pattern)
        page.keyboard.press("Enter")
        expect(page.locator(where)).to_contain_text(expected)
    page.audit()
    button(page, "Remove bank.example").click()
    expect(page.locator(".rows li")).to_have_count(0)
    page.get_by_role("link", name="Limits").click()
    page.get_by_label("Processor").fill("lots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("a whole number")
    page.get_by_label("Processor").fill("25")
    with page.expect_response("**/config/capture.cpu_percent"):
        page.keyboard.press("Enter")
    assert keyword_memory.config.get("capture.cpu_percent") == "25"


def test_a_chosen_screenshot_is_read(page, keyword_memory):
    drawing("The mooring costs ninety euros").save(file := io.BytesIO(), "PNG")
    page.goto("/welcome")
    page.locator("[type=file]").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": file.getvalue()})
    expect(page.get_by_text("Added 1 passage.")).to_be_visible()
    assert keyword_memory.search("mooring").hits
