"""Trips and their map, in real Chromium. Every place, rule and traveller here is made up."""

import io
import json
import re

import pytest
from browsing import HOSTILE, PHONE, button
from PIL import Image
from playwright.sync_api import expect
from processes import eventually
from servers.json_service import JsonService, Reply

from stilltrue import Memory
from stilltrue.clock import Clock
from stilltrue.server import example_memory

TEMPLE = "Temple of the Paper Moon"


def places(time="2026-03-08T00:00:00Z", **tags):
    """The example's Kyoto, with these tags on the temple."""
    reply = json.loads(example_memory.read_kyoto_places())
    reply["osm3s"]["timestamp_osm_base"] = time
    next(one for one in reply["elements"] if one["tags"]["name:en"] == TEMPLE)["tags"] |= tags
    return json.dumps(reply).encode()


class World(JsonService):
    """Nominatim, which knows two Kyotos; Overpass; GOV.UK; and a tile server."""

    visa = "You do not need a visa."

    def answer(self, request):
        if request.path == "/search":
            return Reply(200, [self._town("Kyoto, Norvale", 60, 5, "no"), self._town("Kyoto, Japan", 35, 135.75, "jp")])
        if request.path == "/overpass":
            return Reply(200, json.loads(places()))
        if request.path == "/foreign-travel-advice/japan":
            dangers = "".join(f"<h2>Danger {number}</h2><p>Mind danger {number}.</p>" for number in range(30))
            parts = [
                {"slug": "safety-and-security", "title": "Safety", "body": dangers},
                {"slug": "entry-requirements", "title": "Entry", "body": f"<h2>Visas</h2><p>{self.visa}</p>"},
            ]
            about = {"base_path": request.path, "public_updated_at": "2026-02-01T10:00:00Z"}
            return Reply(200, {**about, "details": {"country": {"name": "Japan"}, "parts": parts}})
        picture = io.BytesIO()
        Image.new("RGB", (256, 256), "wheat").save(picture, "png")
        return Reply(200, picture.getvalue(), {"Content-Type": "image/png"})

    @staticmethod
    def _town(label, lat, lon, country):
        box = [lat - 0.1, lat + 0.1, lon - 0.1, lon + 0.1]
        where = {"lat": lat, "lon": lon, "boundingbox": box, "address": {"country_code": country}}
        return {"name": "Kyoto", "display_name": label, "category": "place", "place_rank": 16, **where}

    def asked(self, start):
        return [request.path for request in self.requests if request.path.startswith(start)]


@pytest.fixture
def clock():
    return Clock("2026-03-09T12:00")


@pytest.fixture
def keyword_memory(home, clock):
    with Memory(home, now=clock) as opened:
        opened.config.set("embedder.model", "none")
        yield opened


@pytest.fixture(autouse=True)
def services(keyword_memory):
    with World() as service:
        for name, path in {"nominatim": "", "overpass": "/overpass", "gov_uk": "", "state": "/state"}.items():
            keyword_memory.config.set(f"trip.{name}_url", service.url + path)
        yield service


@pytest.fixture
def trip(keyword_memory):
    keyword_memory.trips.add("Kyoto", file=places())
    return keyword_memory.trips.plan("Kyoto", "2026-04-14", 1, name="Spring", see=TEMPLE)


def tab(page, name):
    return page.get_by_role("navigation", name="This trip").get_by_role("link", name=name)


def pin(page, name):
    return page.get_by_role("region", name="Map").get_by_role("button", name=name)


def stop(page, name):
    return page.locator(".stop").filter(has=page.get_by_role("heading", name=name))


def ask(page, question):
    page.get_by_role("region", name="Chat").get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, PHONE], ids=["desk", "phone"])
def test_the_tour_strikes_the_old_rule_through_and_the_next_answer_rests_on_the_new(page, model_folder, size):
    page.set_viewport_size(size)
    page.goto("/welcome")
    button(page, "Try it on a made-up example").click()
    page.get_by_role("link", name="Follow a made-up trip").click()
    go_on = page.get_by_role("region", name="A made-up story").get_by_role("button")
    answers, notices = page.locator(".trip-chat .quotation"), page.get_by_role("region", name="Notices")
    go_on.click()
    expect(page.locator(".trip-day")).to_have_count(3)
    expect(page.locator(".honoured")).to_contain_text(re.compile("vegetarian.*Crowd"))
    expect(page.locator(".pin.is-stop").first).to_be_visible()
    expect(page.locator(".pin.is-retired")).to_have_count(0)
    page.audit()

    button(page, "Ask about a visa").click()
    expect(answers).to_have_text([re.compile("without a visa")])
    expect(answers).to_be_in_viewport()
    expect(page.locator("main del")).to_have_count(0)

    button(page, "Let three weeks pass").click()
    expect(page.locator(".banner")).to_contain_text("30 Mar 2026")
    expect(notices.locator("del").first).to_have_text("90 days without a visa")
    expect(notices.locator("del").first).to_have_css("text-decoration-line", "line-through")
    expect(notices.locator("del").first).to_be_in_viewport()
    expect(notices.locator("ins").first).to_contain_text("an e-visa")
    new_rule = notices.get_by_role("link", name="Now").first.get_attribute("href").rpartition("=")[2]
    expect(page.locator(".pin.is-retired del")).to_be_visible()
    expect(page.get_by_role("link", name="Trips 2 notices")).to_be_visible()
    page.audit()

    button(page, "Ask again").click()
    expect(answers).to_have_text([re.compile("No longer true"), re.compile("now need an e-visa")])
    expect(answers.locator("del")).to_have_text([re.compile("without a visa")])
    expect(answers.last).to_be_in_viewport()
    expect(go_on).to_have_count(0)
    page.audit()
    answers.last.get_by_role("link", name="Source 1").click()
    expect(page).to_have_url(re.compile(f"show={new_rule}$"))
    expect(page.get_by_role("dialog").locator(".history del")).to_contain_text("without a visa")


def test_an_ambiguous_name_is_picked_and_the_advice_is_quoted_and_followed(page, keyword_memory, services, clock):
    keyword_memory.remember("I have a British passport.")
    page.goto("/trips")
    expect(page.get_by_text("No trips yet")).to_be_visible()
    button(page, "New trip").click()
    page.get_by_label("Where to?").fill("Kyoto")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Which one?").get_by_role("button")).to_have_count(2)
    page.audit()
    assert services.asked("/overpass") == []
    button(page, "Kyoto, Japan").click()
    page.get_by_label("First day").fill("2026-04-14")
    page.audit()
    button(page, "Plan the days").click()
    expect(page).to_have_url("/trips/trip_1")
    expect(page.locator(".trip-day h2")).to_have_text(["Tuesday 14 Apr", "Wednesday 15 Apr", "Thursday 16 Apr"])

    tab(page, "Advice").click()
    expect(page.locator(".advice summary")).to_have_count(31)
    expect(page.locator(".official blockquote")).to_have_text([services.visa])
    expect(page.locator(".official")).to_contain_text("Published 1 Feb 2026")
    expect(page.get_by_role("link", name="gov.uk")).to_have_attribute("href", re.compile("japan/entry-requirements$"))
    clock.set_time("2026-03-09T18:00")
    services.visa = "You need an e-visa."
    button(page, "Refresh").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 changed")
    page.audit()
    page.keyboard.press("Escape")
    expect(page.locator(".official blockquote")).to_have_text([services.visa, "You do not need a visa."])
    expect(page.locator(".official del")).to_have_text("You do not need a visa.")
    page.audit()
    page.get_by_role("link", name="Facts").click()
    page.get_by_role("link", name="Trips 1 notice").click()
    page.get_by_role("link", name="1 change").click()
    button(page, "Dismiss").click()
    expect(page.get_by_role("region", name="Notices")).to_have_count(0)
    expect(page.locator(".rail .count")).to_have_count(0)


def test_pins_warm_and_retire_in_place_and_a_flagged_stop_is_replaced(page, keyword_memory, trip):
    page.goto(f"/trips/{trip.id}")
    planned = {one.name for one in trip.days[0].stops}
    other = next(
        one.name for one in keyword_memory.trips.map().pins if one.group == "sight" and one.name not in planned
    )
    expect(pin(page, other)).to_have_class(re.compile("is-cold"))
    fitted = pin(page, TEMPLE).bounding_box()
    button(page, "Zoom out").click()
    moved = pin(page, TEMPLE).bounding_box()
    assert moved != fitted
    ask(page, f"Where is {other}?")
    expect(pin(page, other)).to_have_class(re.compile("is-warm|is-hot"))

    keyword_memory.trips.add("Kyoto", file=places("2026-03-09T00:00:00Z", opening_hours="Sa 09:00-17:00"))
    expect(pin(page, f"{TEMPLE}, retired").locator("del")).to_be_visible()
    assert pin(page, TEMPLE).bounding_box() == moved
    pin(page, TEMPLE).click()
    expect(page.get_by_role("dialog").locator(".history del")).to_have_text("06:00-18:00")
    page.audit()
    page.get_by_role("dialog").get_by_role("link", name="Sa 09:00-17:00").first.click()
    expect(page.get_by_role("dialog", name="Fact").locator(".steps li")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(pin(page, TEMPLE)).to_be_focused()

    stop(page, TEMPLE).get_by_role("button", name="Go there instead").click()
    expect(stop(page, TEMPLE)).to_have_count(0)
    assert keyword_memory.trips.notices() == []
    assert pin(page, TEMPLE).count() == 1


def test_the_map_follows_the_day_that_is_read_until_it_is_moved(page, keyword_memory):
    keyword_memory.trips.add("Kyoto", file=places())
    trip = keyword_memory.trips.plan("Kyoto", "2026-04-14", 3)
    page.goto(f"/trips/{trip.id}")
    shown, days = page.locator(".map-days [aria-pressed=true]"), page.locator(".trip-day")
    expect(page.locator(".pin.is-stop")).to_have_count(len(trip.days[0].stops))
    days.nth(1).evaluate("day => day.scrollIntoView()")
    expect(shown).to_have_text("Day 2")
    expect(pin(page, f"{len(trip.days[0].stops) + 1} {trip.days[1].stops[0].name}")).to_be_in_viewport()
    button(page, "Zoom in").click()
    days.nth(2).evaluate("day => day.scrollIntoView()")
    page.audit()
    expect(shown).to_have_text("Day 2")
    button(page, "All days").click()
    expect(page.locator(".map-route")).to_have_count(3)
    page.get_by_role("application").focus()
    for one in trip.days[0].stops[:3]:
        page.keyboard.press("Tab")
        expect(pin(page, one.name)).to_be_focused()


def test_tiles_are_fetched_only_once_chosen_and_only_those_in_view(page, keyword_memory, trip, services):
    page.allowed += ["blob:", "409"]
    page.goto(f"/trips/{trip.id}")
    expect(page.locator(".leaflet-control-scale")).to_contain_text("m")
    button(page, "Show streets…").click()
    expect(page.get_by_role("dialog")).to_contain_text("It sees your IP address")
    page.get_by_label("Fetch them from").select_option("Another tile server")
    page.get_by_label("Its address").fill(services.url + "/tiles/{z}/{x}/{y}.png")
    page.audit()
    assert services.requests == []
    button(page, "Show streets").click()
    tiles = page.locator(".map-tiles img")
    expect(tiles.first).to_be_visible()
    expect(page.locator(".map-tiles img:not(.leaflet-tile-loaded)")).to_have_count(0)
    for tile in tiles.all():
        expect(tile).to_be_in_viewport()
        expect(tile).to_have_js_property("naturalWidth", 256)
    assert len(services.asked("/tiles")) == tiles.count()

    services.faults, unanswered = [Reply(503)] * 50, set()
    page.on("request", lambda request: "/api/tiles/" in request.url and unanswered.add(request))
    page.on("response", lambda response: unanswered.discard(response.request))
    page.on("requestfailed", lambda request: unanswered.discard(request))
    button(page, "Zoom in").click()
    expect(page.get_by_role("alert")).to_contain_text("The tile could not be had")
    expect(pin(page, TEMPLE)).to_have_count(1)
    # A tile whose turn came after the streets are off would be a 404.
    assert eventually(lambda: page.wait_for_timeout(100) or not unanswered)
    button(page, "Streets…").click()
    page.get_by_label("Fetch them from").select_option("none")
    button(page, "Turn streets off").click()
    expect(page.locator(".map-tiles, .failure")).to_have_count(0)


def test_a_trip_from_a_file_is_changed_extended_exported_and_erased(page, keyword_memory, services):
    page.allowed += ["blob:", "404", "409"]
    page.goto("/trips")
    button(page, "New trip").click()
    page.get_by_label("Where to?").fill("Kyoto")
    page.get_by_text("Read a saved reply instead").click()
    for content, expected in ((b"{", "not JSON"), (places(), "new, as of 8 Mar 2026")):
        page.get_by_label("A reply of Overpass").set_input_files(
            {"name": "kyoto.json", "mimeType": "application/json", "buffer": content}
        )
        button(page, "Read it").click()
        expect(page.get_by_role("dialog")).to_contain_text(expected)
    page.get_by_label("Days", exact=True).fill("1")
    page.get_by_label("Name of the trip").fill("Spring")
    page.get_by_text("A base, must-sees").click()
    page.get_by_label("Must see").fill(TEMPLE)
    button(page, "Plan the days").click()
    button(page, f"Skip {TEMPLE}").click()
    expect(stop(page, TEMPLE)).to_have_count(0)
    ask(page, f"add {TEMPLE}")
    expect(stop(page, TEMPLE)).to_have_count(1)
    expect(page).to_have_url("/trips/trip_1?chat=chat_1")
    stop(page, TEMPLE).get_by_role("link", name="Source 1").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(TEMPLE)
    page.keyboard.press("Escape")

    keyword_memory.trips.add("Uji", file=places().replace(b"99000", b"98000"))
    tab(page, "Wishes").click()
    button(page, "Add a leg").click()
    button(page, "Plan the days").click()
    expect(page.get_by_role("heading", name="Uji")).to_be_visible()
    page.audit()
    button(page, "Drop this leg…").last.click()
    button(page, "Drop Uji and its days").click()
    expect(page.get_by_role("heading", name="Uji")).to_have_count(0)

    button(page, "Export…").click()
    for name, ending in (("Page for a phone", "html"), ("Calendar", "ics"), ("Markdown", "md")):
        with page.expect_download() as download:
            button(page, f"Download: {name}").click()
        assert download.value.suggested_filename == f"Spring.{ending}"
        assert TEMPLE in download.value.path().read_text(encoding="utf-8")
    page.keyboard.press("Escape")
    button(page, "Forget trip").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 trip")
    button(page, "Erase").click()
    expect(page.get_by_text("No trips yet")).to_be_visible()
    page.audit()
    page.goto("/trips/trip_1")
    expect(page.get_by_text("This trip is not here")).to_be_visible()
    assert services.requests == []


def test_an_official_page_is_watched_and_a_model_refines_the_plan(page, keyword_memory, trip, site, cast):
    keyword_memory.remember("I have an Irish passport.")
    site.pages["/"] = 200, {"Content-Type": "text/html"}, b"<p>Welcome.</p><p id=rule>No visa is needed.</p>"
    cast(answer=json.dumps({"drop": [1], "add": []}))
    page.goto(f"/trips/{trip.id}/advice")
    page.get_by_text("Watch an official page", exact=True).click()
    page.get_by_label("Its address").fill(site.url + "/")
    page.get_by_label("A CSS selector").fill("#rule")
    button(page, "Watch it").click()
    expect(page.locator(".official blockquote")).to_have_text("No visa is needed.")
    page.audit()
    tab(page, "Wishes").click()
    page.get_by_label("Change it in words").fill("A later start")
    button(page, "Refine").click()
    expect(page.locator(".leg dd").last).to_have_text(trip.days[0].stops[0].name)


def test_a_new_trip_replaces_an_edited_one_only_when_the_user_says_so(page, keyword_memory, trip):
    page.allowed.append("409")
    page.goto("/trips")
    button(page, "New trip").click()
    page.get_by_label("Name of the trip").fill("spring")
    button(page, "Plan the days").click()
    expect(page.get_by_role("dialog")).to_contain_text("which you have edited")
    assert keyword_memory.trips.show().days == trip.days
    page.audit()
    page.get_by_label("Days", exact=True).fill("2")
    expect(button(page, "Replace those days")).to_have_count(0)
    button(page, "Plan the days").click()
    button(page, "Replace those days").click()
    expect(page).to_have_url(f"/trips/{trip.id}")
    assert len(keyword_memory.trips.show().days) == 2


def test_a_hostile_name_stays_text_on_the_map_and_places_stay_out_of_the_facts(page, keyword_memory):
    keyword_memory.trips.add(HOSTILE, file=places(name=HOSTILE + "寺", **{"name:en": HOSTILE}))
    keyword_memory.trips.plan(HOSTILE, "2026-04-14", 1, see="node/990000000000001")
    page.goto("/trips/trip_1")
    pin(page, HOSTILE).click()
    for where in ("h1", ".pin.is-stop", ".stop", "dialog h3"):
        expect(page.locator(where).filter(has_text=HOSTILE).first).to_be_attached()
    expect(page.locator("body :is(script, img:not([src='/icon.svg']))")).to_have_count(0)
    page.goto("/facts")
    expect(page.get_by_text("Places are on the map")).to_be_visible()
    expect(page.locator(".slot")).to_have_count(0)
    page.get_by_label("Filter the facts").fill("06:00-18:00")
    expect(page.locator(".slot").first).to_contain_text("Published 8 Mar 2026 · openstreetmap.org")
