import json
import threading
import time

import pytest
from cities import reply, village
from servers.json_service import HANG_UP, Reply
from servers.travel import gov_uk, state_feed

from stilltrue import StilltrueError

NEW_ENTRY = (
    "<h2>Visa requirements</h2><p>You can visit for 90 days. You need an e-visa.</p><h2>Customs</h2><p>Declare.</p>"
)


@pytest.fixture
def british(traveller):
    traveller.remember("I'm British.")
    traveller.trips.add("Mura")
    return traveller.trips.plan("Mura", "2026-04-14", 2)


def rule(trip):
    return next(fact for fact in trip.advice if "Visa" in fact.attribute and not fact.valid_until)


def test_official_text_is_quoted_with_its_link_and_date(traveller, british):
    fact = rule(british)
    assert (fact.attribute, fact.kind) == ("entry rule (British passport): Visa requirements", "visa")
    assert (fact.published.day, fact.confirmed.day, british.notices) == (1, 9, [])
    answer = traveller.ask("Do I need a visa for Japan?")
    assert [source.id for source in answer.sources] == [fact.id]
    assert "published 1 Mar 2026, https://www.gov.uk/foreign-travel-advice/japan/entry-requirements" in answer.text
    assert "Crime is rare" in traveller.ask("Is it safe to travel to Japan?").text


def test_a_change_raises_a_notice_with_old_beside_new(traveller, british, services, later, cli, home):
    later("2026-03-11")
    parts = {"entry-requirements": NEW_ENTRY, "warnings": "<h2>Earthquake</h2><p>Trains have stopped.</p>"}
    services.advice["japan"] = gov_uk("Japan", parts, "2026-03-10T10:00:00Z", ["avoid_all_travel_to_parts"])
    traveller.check_watches()
    assert [(one.before, one.after) for one in traveller.status().notices] == [
        (None, "The FCDO advises against all travel to parts of the country."),
        ("No visa is needed.", "You need an e-visa."),
        ("Crime is rare.", None),
        (None, "Trains have stopped."),
    ]
    printed = cli("--now", "2026-03-11T13:00", "status").stdout
    assert "~~No visa is needed.~~" in printed and "You need an e-visa." in printed
    answer = traveller.ask("Do I need a visa for Japan?").text
    assert "e-visa" in answer and "No visa is needed" not in answer
    assert [hit.outdated for hit in traveller.search("visa").hits if "No visa" in hit.text] == [True]
    dismissed = traveller.trips.dismiss()
    assert dismissed.notices == [] and "FCDO advises against" in dismissed.warnings[-1]


def test_the_schedule_fetches_daily_and_a_304_confirms(traveller, british, services, later):
    traveller.check_watches()
    assert len(services.asked("japan")) == 1
    for day in ("2026-03-10", "2026-03-30"):
        later(day)
        traveller.check_watches()
    assert [one.headers.get("If-None-Match") is None for one in services.asked("japan")] == [True, False, False]
    assert {(fact.status, fact.confirmed.day) for fact in traveller.trips.show().advice} == {("current", 30)}
    assert len(services.asked("interpreter")) == 1
    later("2026-04-17")
    traveller.check_watches()
    assert len(services.asked("japan")) == 3


def test_a_running_watcher_keeps_the_schedule(traveller, british, services, later):
    later("2026-03-11")
    stop = threading.Event()
    watcher = threading.Thread(target=lambda: list(traveller.keep_watching(stop)))
    watcher.start()
    deadline = time.monotonic() + 60
    while rule(traveller.trips.show()).confirmed.day != 11 and time.monotonic() < deadline:
        time.sleep(0.05)
    stop.set()
    watcher.join()
    assert rule(traveller.trips.show()).confirmed.day == 11


def test_places_are_fetched_for_a_plan_that_needs_it_or_weekly_by_choice(traveller, trip, services, later):
    later("2026-03-12")
    traveller.trips.change()
    later("2026-03-17")
    traveller.check_watches()
    assert len(services.asked("interpreter")) == 1
    traveller.trips.change()
    assert len(services.asked("interpreter")) == 2
    later("2026-03-25")
    traveller.config.set("trip.refresh_places", "weekly")
    traveller.check_watches()
    assert len(services.asked("interpreter")) == 3


@pytest.mark.parametrize(
    "fault", [Reply(500), Reply(404), HANG_UP, Reply(200, b"<html>"), Reply(200, gov_uk("Japan", {}))]
)
def test_a_failed_fetch_confirms_nothing(traveller, british, services, later, fault):
    later("2026-04-05")
    services.faults = [fault]
    traveller.check_watches()
    traveller.check_watches()
    shown = traveller.trips.show()
    assert len(services.asked("japan")) == 2 and {fact.confirmed.day for fact in shown.advice} == {9}
    assert any("nothing was confirmed" in note for note in traveller.status().notes)
    assert any("as of 9 Mar 2026, not confirmed since" in warning for warning in shown.warnings)
    assert traveller.ask("Is it safe to travel to Japan?").text.startswith("As of 9 Mar 2026, not confirmed since")


def test_the_state_departments_feed_is_read_by_name_and_not_by_tag(traveller, trip, services, later):
    traveller.remember("I am a US citizen.")
    services.feed = state_feed(
        {"Jamaica": "Level 3: Reconsider Travel", "Japan": "Level 1: Exercise Normal Precautions"}
    )
    traveller.trips.refresh()
    shown = traveller.trips.show()
    assert shown.advice[0].value.startswith("Level 1") and shown.notices == []
    assert "has no entry rules" in shown.warnings[-1] and not services.asked("japan")
    later("2026-03-11")
    services.feed = state_feed({"Japan": "Level 2: Exercise Increased Caution"})
    traveller.trips.refresh()
    assert [notice.after[:7] for notice in traveller.trips.notices()] == ["Level 2"] * 2
    later("2026-03-12")
    services.feed = state_feed({"Japan": "Level 1: Exercise Normal Precautions"})
    traveller.trips.refresh()
    assert [notice.before[:7] for notice in traveller.trips.notices()] == ["Level 2"] * 2
    assert "trip watch" in traveller.ask("Do I need a visa for Japan?").text


def test_another_passport_is_told_so_and_can_watch_a_page(traveller, british, site, later):
    traveller.retract(british.preferences[0].id)
    traveller.remember("I have an Irish passport.")
    assert "no source of entry rules or warnings for your Irish passport" in traveller.trips.show().warnings[-1]
    for question in ("Do I need a visa for Japan?", "Can I visit Japan for 90 days?"):
        assert "90 days" not in traveller.ask(question).text
    site.pages["/"] = 200, {"Content-Type": "text/html"}, b"<p id=r>No visa.</p>"
    traveller.trips.watch(None, site.url + "/", select="#r")
    later("2026-03-12")
    site.pages["/"] = 200, {"Content-Type": "text/html"}, b"<p id=r>A visa.</p>"
    assert traveller.trips.refresh()[-1].changed == 1
    [notice] = traveller.trips.notices()
    assert (notice.new.attribute, notice.before, notice.after) == ("entry rule (Irish passport)", "No visa.", "A visa.")


def test_a_trips_page_is_watched_until_the_last_trip_to_its_country_is_forgotten(traveller, british, site):
    site.pages["/rule"] = site.pages["/other"] = 200, {"Content-Type": "text/html"}, b"<p>No visa.</p>"
    traveller.trips.watch(None, site.url + "/rule")
    traveller.watch(site.url + "/other", subject="Japan", attribute="rail pass")
    second = traveller.trips.plan("Mura", "2026-10-01", 1)
    assert traveller.forget(british.id).counts["watches"] == 0
    assert traveller.forget(second.id, dry_run=True).counts["watches"] == 1 and len(traveller.watches()) == 2
    traveller.forget(second.id)
    assert [one.attribute for one in traveller.watches()] == ["rail pass"]
    assert rule(traveller.trips.plan("Mura", "2026-10-01", 1)).status == "current"


def test_nothing_is_fetched_for_the_travellers_own_country(traveller, trip, services):
    traveller.remember("I have a British passport.")
    traveller.remember("I have a Japan passport.")
    assert [one.source for one in traveller.trips.refresh()] == ["OpenStreetMap"]


@pytest.mark.parametrize(("country", "sections"), [("turkey", 15), ("albania", 15)])
def test_real_advice_is_read_by_section(traveller, samples, country, sections):
    path = samples / "advisories" / f"govuk_{country}_2017-02-14.json"
    assert traveller.trips.add(country, file=path).added >= sections
    facts = traveller.facts(subject=country, retired=True)
    assert {fact.status for fact in facts} == {"stale"} and not any("<" in fact.value for fact in facts)
    assert "entry rule (British passport): Visas" in {fact.attribute for fact in facts}
    with pytest.raises(StilltrueError, match="not for Japan"):
        traveller.trips.add("Japan", file=json.dumps(json.loads(path.read_bytes())).encode())


def test_the_real_feed_gives_chad_its_own_level(traveller, samples):
    feed = samples / "advisories" / "state_feed_excerpt.xml"
    traveller.trips.add("Chad", file=feed)
    assert any(fact.value.startswith("Level") for fact in traveller.facts(subject="Chad"))
    with pytest.raises(StilltrueError, match="no State Department advisory"):
        traveller.trips.add("Democratic Republic of the Congo", file=feed)


def test_a_trip_from_a_file_is_kept_fresh_once_the_user_has_refreshed_it(traveller, services, later):
    traveller.remember("I have a UK passport.")
    traveller.trips.add("Mura", file=reply(village()))
    assert "have not been fetched" in traveller.trips.plan("Mura", "2026-04-14").warnings[-1]
    traveller.trips.refresh()
    later("2026-03-11")
    traveller.check_watches()
    assert [one.path.rpartition("/")[2] for one in services.requests] == ["japan", "japan"]
