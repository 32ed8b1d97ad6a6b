import io
import json
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import pytest
from cities import CENTRE, generated, place, reply, village
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from icalendar import Calendar
from lxml import html
from opening_hours import OpeningHours, ParserError

from stilltrue import Memory, StilltrueError


def stops(trip):
    return [stop for day in trip.days for stop in day.stops]


def named(trip):
    return {stop.name: stop for stop in stops(trip)}


def is_closed(hours, day, stop, zone="Asia/Tokyo", country="JP"):
    try:
        read = OpeningHours(hours, timezone=ZoneInfo(zone), country=country)
    except ParserError:
        return False
    start, end = (
        datetime.fromisoformat(f"{day}T{hour}").replace(tzinfo=ZoneInfo(zone)) for hour in (stop.start, stop.end)
    )
    return any(read.is_closed(start + timedelta(minutes=n)) for n in range(0, (end - start).seconds // 60, 5))


def calendar(*events):
    lines = [f"BEGIN:VEVENT\nUID:{n}\nSUMMARY:Talk\n{event}\nEND:VEVENT\n" for n, event in enumerate(events)]
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(lines)}END:VCALENDAR\n"


def tokyo(day, start, end):
    return f"DTSTART;TZID=Asia/Tokyo:{day:%Y%m%d}T{start:02}0000\nDTEND;TZID=Asia/Tokyo:{day:%Y%m%d}T{end:02}0000"


PREFERENCES = {
    "vegetarian": "I'm vegetarian.",
    "shellfish": "I'm allergic to shellfish.",
    "wheelchair": "I use a wheelchair.",
    "crowds": "I hate crowds.",
    "slow": "I like to travel slowly.",
    "museums": "I dislike museums.",
}


@settings(max_examples=24, suppress_health_check=list(HealthCheck))
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([5, 40, 120]),
    start=st.dates(date(2026, 3, 10), date(2027, 3, 1)),
    days=st.integers(1, 4),
    wants=st.sets(st.sampled_from(sorted(PREFERENCES))),
    busy=st.none() | st.integers(8, 18),
    age=st.sampled_from([0, 40]),
)
def test_no_plan_has_a_closed_stop_a_broken_constraint_or_an_uncited_claim(seed, size, start, days, wants, busy, age):
    city = generated(size, seed, km=3)
    tags = {f"{one['type']}/{one['id']}": one["tags"] for one in city}
    see, *skip = list(tags)[:4]
    with TemporaryDirectory() as folder, Memory(folder, now="2026-03-09T12:00") as memory:
        memory.config.set("embedder.model", "none")
        memory.trips.add("Town", file=reply(city, (datetime(2026, 3, 9) - timedelta(age)).isoformat()))
        for want in wants:
            memory.remember(PREFERENCES[want])
        if busy:
            memory.add(io.BytesIO(calendar(tokyo(start, busy, busy + 2)).encode()))
        trip = memory.trips.plan("Town", start, days, see=see, skip=skip)
        facts = {fact.id: fact for fact in memory.facts()}
    chosen = [stop.place for stop in stops(trip)]
    assert len(trip.days) == days and len(set(chosen)) == len(chosen) and not set(skip) & set(chosen)
    assert see in chosen or any(tags[see]["name"] + " is not in the plan" in warning for warning in trip.warnings)
    assert size < 120 or all(day.stops for day in trip.days)
    assert len(trip.preferences) == len(wants) and trip.notices == []
    assert ("shellfish" in wants and any(s.role != "sight" for s in stops(trip))) == any(
        "vouched" in w for w in trip.warnings
    )
    for day in trip.days:
        for one, following in pairwise(day.stops):
            gap = datetime.strptime(following.start, "%H:%M") - datetime.strptime(one.end, "%H:%M")
            assert gap >= timedelta(minutes=following.travel.minutes)
        assert "slow" not in wants or sum(stop.role == "sight" for stop in day.stops) <= 3
        for stop in day.stops:
            own, is_wanted = tags[stop.place], stop.place == see
            assert not is_closed(own.get("opening_hours", "24/7"), day.date, stop) and "access" not in own
            if busy and day.date == start.isoformat():
                assert stop.end <= f"{busy:02}:00" or stop.start >= f"{busy + 2:02}:00"
            if "vegetarian" in wants and "yes" not in (own.get("diet:vegetarian"), own.get("diet:vegan")):
                assert own.get("diet:vegetarian") != "no" and own.get("cuisine") not in ("steak_house", "sushi")
            assert not ("shellfish" in wants and own.get("cuisine") == "sushi")
            assert not ("wheelchair" in wants and own.get("wheelchair") == "no")
            assert not ("museums" in wants and own.get("tourism") == "museum") or is_wanted
            if "crowds" in wants and {"heritage", "wikipedia"} <= own.keys() and not is_wanted:
                assert not "10:00" < stop.start < "15:30"
            assert any(stop.place in facts[name].subject for name in stop.facts) and facts.keys() >= set(stop.facts)
            assert all(reason.facts and set(reason.facts) <= set(stop.facts) for reason in stop.reasons)
            assert all(caution.facts for caution in stop.cautions) and stop.flag is None
            assert not (age and any(reason.text.startswith("Open") for reason in stop.reasons))


@pytest.mark.parametrize(
    ("name", "file", "zone", "country", "best"),
    [
        ("Nara", "nara_rebuilt", "Asia/Tokyo", "JP", {"Yakushiji Temple", "Toshodaiji temple", "Nara National Museum"}),
        ("Rouen", "overpass_rouen", "Europe/Paris", "FR", {"Musée de la Céramique", "Maison natale Pierre Corneille"}),
    ],
)
def test_the_real_samples_give_whole_days(traveller, samples, name, file, zone, country, best):
    path = samples / "osm" / f"{file}.json"
    tags = {f"{one['type']}/{one['id']}": one["tags"] for one in json.loads(path.read_bytes())["elements"]}
    traveller.trips.add(name, file=path)
    trip = traveller.trips.plan(name, "2026-04-29", 3)
    assert trip.legs[0].zone == zone and best <= named(trip).keys() and len(named(trip)) == len(stops(trip))
    for day in trip.days:
        assert {"sight", "lunch", "dinner"} <= {stop.role for stop in day.stops} and day.walk_km < 8
        assert not any(
            is_closed(tags[s.place].get("opening_hours", "24/7"), day.date, s, zone, country) for s in day.stops
        )
    assert sum("does not give" in warning for warning in trip.warnings) == 1


def test_a_public_holiday_of_the_destination_closes_a_place(traveller):
    traveller.trips.add("Mura", file=reply([place(1, "Hall", tourism="museum", opening_hours="09:00-17:00; PH off")]))
    trip = traveller.trips.plan("Mura", "2026-04-29", 2)  # Shōwa Day.
    assert [[stop.name for stop in day.stops] for day in trip.days] == [[], ["Hall"]]


def test_preferences_are_cited_and_count_as_used(traveller):
    [diet], [crowds] = traveller.remember("I'm vegetarian."), traveller.remember("I dislike crowds.")
    traveller.trips.add("Mura")
    trip = traveller.trips.plan("Mura", "2026-04-14", 2)
    assert diet.fact.id in named(trip)["Green Table"].facts and "Steak Barn" not in named(trip)
    [reason] = [one for one in named(trip)["Old Castle"].reasons if crowds.fact.id in one.facts]
    assert "estimate" in reason.text
    used = {fact.id: fact.hits for fact in traveller.facts() if fact.hits}
    assert used == dict.fromkeys((name for stop in stops(trip) for name in stop.facts), 1)


def test_a_changed_fact_flags_its_stop_with_a_replacement(traveller, trip, later, tag):
    later("2026-03-12")
    tag("Paper Museum", opening_hours="Sa,Su 10:00-17:00")
    tag("Old Castle", fee="no")
    traveller.trips.refresh()
    flags = {name: stop.flag for name, stop in named(traveller.trips.show()).items() if stop.flag}
    assert {name: flag.problem for name, flag in flags.items()} == {
        "Paper Museum": "It is closed that day.",
        "Old Castle": None,
    }
    assert flags["Paper Museum"].changes[0].old.status == "superseded"
    assert {pin.name for pin in traveller.trips.map().pins if pin.retired} == set(flags)
    assert [notice.place for notice in traveller.trips.dismiss().notices] == ["node/2"]
    repaired = traveller.trips.repair()
    assert named(repaired).keys() ^ named(trip).keys() == {"Paper Museum", flags["Paper Museum"].replacement.name}
    assert repaired.notices == []


@pytest.mark.parametrize("cause", ["gone", "told", "diet", "event"])
def test_whatever_breaks_a_stop_flags_it(traveller, trip, services, later, write, cause):
    later("2026-03-12")
    if cause == "gone":
        services.elements = services.elements[1:]
        traveller.trips.refresh()
    elif cause == "told":
        traveller.remember(
            "Shut for repairs.", subject="Old Castle", attribute="closure", value="repairs", kind="closure"
        )
    elif cause == "diet":
        traveller.remember("I'm vegan.")
    else:
        traveller.add(write("a.ics", calendar(*(tokyo(date(2026, 4, day), 8, 18) for day in (14, 15)))))
    broken = "Steak Barn" if cause == "diet" else "Old Castle"
    assert named(traveller.trips.show())[broken].flag.problem
    assert any(broken in notice.text for notice in traveller.status().notices)
    assert broken not in named(repaired := traveller.trips.repair()) and repaired.notices == []


def test_a_holiday_in_the_calendar_and_the_plans_own_events_block_nothing(traveller, trip, write):
    traveller.add(write("a.ics", calendar("DTSTART;VALUE=DATE:20260413\nDTEND;VALUE=DATE:20260417")))
    assert traveller.add(write("b.ics", traveller.trips.export(format="ics"))).added
    assert traveller.trips.show().days == trip.days


def test_a_trip_has_legs_that_share_no_day_and_no_stop(traveller):
    traveller.trips.add("Mura")
    traveller.trips.add("Shi", file=reply([place(99, "Tower", 20, 0, tourism="zoo")]))
    traveller.trips.plan("Mura", "2026-04-14", 1, name="Spring", base="Hill Inn")
    traveller.trips.plan("Shi", days=1, name="spring", base=f"{CENTRE[0]}, {CENTRE[1]}")
    trip = traveller.trips.plan("Mura", "2026-04-16", 1, name="Spring")
    assert [(leg.destination, leg.start[-2:]) for leg in trip.legs] == [("Mura", "14"), ("Shi", "15"), ("Mura", "16")]
    assert (
        trip.legs[0].base.name == "Hill Inn" and trip.days[0].stops[0].travel and len(named(trip)) == len(stops(trip))
    )
    with pytest.raises(StilltrueError, match="Give other dates"):
        traveller.trips.plan("Shi", days=2, name="Spring")
    assert [day.destination for day in traveller.trips.change("Spring", without="shi").days] == ["Mura"] * 2


def test_choosing_a_place_changes_little_else(traveller, trip):
    skipped = traveller.trips.change(skip="moss garden")
    assert named(trip).keys() - named(skipped).keys() == {"Moss Garden"}
    other = next(one["tags"]["name"] for one in village()[4:20] if one["tags"]["name"] not in named(skipped))
    added = traveller.trips.change(see=other)
    days = [{stop.name: day.date for day in one.days for stop in day.stops} for one in (skipped, added)]
    assert other in named(added) and len(days[0].items() - days[1].items()) <= 3 and "Moss Garden" not in named(added)
    assert "Moss Garden" in named(traveller.trips.change(see="relation/3"))
    for name, fix in (
        ("Inn Diner", "No place here"),
        ("Diner", "Give one's id"),
        ("Papr Museum", "Did you mean Paper Museum"),
    ):
        with pytest.raises(StilltrueError, match=fix):
            traveller.trips.change(clear=name)


def test_exports_keep_a_hostile_name_as_text(traveller):
    name = "<script>[x](javascript:1)\nEND:VEVENT"
    traveller.trips.add("Mura", file=reply([place(1, "城", name__en=name, historic="castle")]))
    [stop] = stops(traveller.trips.plan("Mura", "2026-04-14", 1, name="<b>{body}"))
    [event] = Calendar.from_ical(traveller.trips.export(format="ics")).walk("VEVENT")
    assert event.start == datetime.combine(date(2026, 4, 14), time.fromisoformat(stop.start), ZoneInfo("Asia/Tokyo"))
    assert r"\<script\>\[x\]" in traveller.trips.export()
    page = html.fromstring(traveller.trips.export(format="html"))
    assert not page.xpath("//script | //b | //*[@src] | //link") and page.xpath("//a[starts-with(@href, 'geo:')]")
    assert all(text in page.text_content() for text in ("城", "<script>", "OpenStreetMap contributors"))


def test_an_export_of_the_memory_brings_a_trip_back_whole(traveller, trip, later, tag, tmp_path):
    later("2026-03-20")
    tag("Old Castle", fee=None)
    traveller.trips.refresh()
    traveller.export(tmp_path / "all.jsonl")
    for scope in (None, "other"):
        with Memory(tmp_path / str(scope), now="2026-03-20T12:00", scope=scope) as other:
            other.config.set("embedder.model", "none")
            for _ in range(2):
                assert other.add(tmp_path / "all.jsonl").skipped == []
            assert other.trips.export() == traveller.trips.export() and len(other.trips.all()) == 1
            assert [fact.confirmed for fact in other.facts()] == [fact.confirmed for fact in traveller.facts()]


def test_forgetting_reaches_trips(traveller, trip, sql, later):
    assert traveller.forget(matching="Old Castle").counts["stops"] == 1
    later("2026-03-12")
    traveller.trips.refresh()
    assert "Old Castle" not in traveller.trips.export() + str(traveller.trips.change())
    assert traveller.forget("trip_1", dry_run=True).counts["trips"] == 1 and traveller.trips.all()
    assert traveller.forget(matching="mura").counts["destinations"] == 1
    for table in ("trips", "destinations", "lookups", "contents", "fetches", "tries", "facts"):
        assert sql().execute(f"SELECT count(*) FROM {table}").get == 0
    with pytest.raises(StilltrueError, match="--again"):
        traveller.trips.add("Mura")
    assert traveller.trips.add("Mura", again=True).added == len(village())


def test_a_scope_or_an_assistant_cannot_reach_a_trip(trip, home):
    with Memory(home, scope="work") as confined, Memory(home, assistant="coder") as assistant:
        assert confined.trips.all() == confined.trips.destinations() == confined.status().notices == []
        with pytest.raises(StilltrueError, match="An assistant cannot"):
            assistant.trips.change()


def test_a_pins_tier_rises_as_answers_use_its_facts(traveller, trip):
    tiers = {pin.name: pin.tier for pin in traveller.trips.map().pins}
    assert (tiers["Paper Museum"], tiers["Hill Inn"]) == ("warm", "cold")
    for _ in range(4):
        assert "Tu-Su 10:00-17:00" in traveller.ask("When is the Paper Museum open?").text
    assert [pin.name for pin in traveller.trips.map().pins if pin.tier == "hot"] == ["Paper Museum"]


def test_only_tiles_that_are_viewed_are_fetched_and_they_are_kept_for_a_week(traveller, trip, site, later):
    with pytest.raises(StilltrueError, match=r"map\.tiles"):
        traveller.trips.tile(1, 0, 0)
    traveller.config.set("map.tiles", site.url + "/Map/{z}/{x}/{y}.png")
    site.pages["/Map/1/0/1.png"] = 200, {"Content-Type": "image/png", "ETag": '"a"'}, b"png"
    site.pages["/Map/1/1/1.png"] = 200, {"Content-Type": "text/html"}, b"<script>"
    for day in ("2026-03-09", "2026-03-15", "2026-03-17"):
        later(day)
        assert traveller.trips.tile(1, 0, 1) == (b"png", "image/png")
    assert site.answered == [200, 304]
    for x in (1, 2):
        with pytest.raises(StilltrueError, match="tile"):
            traveller.trips.tile(1, x, 1)
    traveller.forget("trip_1")
    assert not any("Map" in request.url for request in traveller.outbound())


def test_the_commands_add_plan_and_export(cli, write, keyword_memory, tmp_path):
    def run(*arguments):
        return cli("--now", "2026-03-09T12:00", "trip", *arguments)

    assert "ODbL" in run("add", "Old", "Mura", "--file", write("m.json", reply(village()))).stdout
    plan = json.loads(run("plan", "old mura", "--start", "14 April", "--days", "2", "--json").stdout)
    assert [day["date"] for day in plan["days"]] == ["2026-04-14", "2026-04-15"] and plan["warnings"]
    assert {"name", "start", "end", "facts"} <= plan["days"][0]["stops"][0].keys()
    assert "Old Castle (城)" in run("show").stdout and "trip_1" in run("list").stdout
    assert run("export", "trip_1", "-o", tmp_path / "t.HTML").returncode == 0
    assert (tmp_path / "t.HTML").read_text().startswith("<!doctype html>")
    assert [run(*wrong).returncode for wrong in (("plan", "Else"), ("plan", "Old Mura", "--days", "0"))] == [1, 2]


def test_what_the_user_says_in_words_never_opens_a_closed_place(traveller):
    traveller.trips.add("Mura")
    traveller.remember("Paper Museum's opening hours are 10 to 5.")
    traveller.remember("Moss Garden is closed for repairs.")
    monday = traveller.trips.plan("Mura", "2026-04-13", 1, see="Paper Museum")
    assert not {"Paper Museum", "Moss Garden"} & named(monday).keys()
    traveller.remember("Old Castle was shut last week.")
    stop = named(traveller.trips.show())["Old Castle"]
    assert "was shut" in stop.cautions[0].text and stop.flag.changes and traveller.trips.dismiss().notices == []


def test_hours_are_never_given_without_a_closure(traveller, trip):
    traveller.remember("Shut for repairs.", subject="Moss Garden", attribute="closure", value="repairs", kind="closure")
    assert "Shut for repairs" in traveller.ask("Is Moss Garden open?").text


def test_a_trip_that_was_moved_is_not_taken_for_its_old_dates(traveller, trip):
    traveller.trips.plan("Mura", "2026-10-01", name=trip.id)
    traveller.trips.plan("Mura", "2026-04-14")
    assert [one.name for one in traveller.trips.all()] == ["Mura, 14 Apr 2026", "Mura, 1 Oct 2026"]
