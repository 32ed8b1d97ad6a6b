import json

import pytest
from cities import CENTRE, place, reply, village
from hypothesis import given
from hypothesis import strategies as st
from servers.json_service import HANG_UP, Reply
from servers.travel import TIMED_OUT, town

from stilltrue import StilltrueError
from stilltrue.travel.sources import osm_client
from stilltrue.travel.sources.osm import parse_places


def facts_about(memory, subject, **options):
    return {fact.attribute: fact for fact in memory.facts(subject=subject, **options)}


def test_each_tag_is_a_fact_of_its_kind_dated_by_the_data(traveller):
    fetched = traveller.trips.add("Mura")
    assert (fetched.added, fetched.as_of.hour) == (len(village()), 11)
    castle, museum = facts_about(traveller, "way/1"), facts_about(traveller, "Paper Museum")
    assert (castle["local name"].value, castle["fee"].kind, castle["coordinates"].kind) == ("城", "price", "geography")
    hours = museum["opening hours"]
    assert (hours.kind, hours.confirmed, hours.tier) == ("hours", fetched.as_of, "cold")
    assert hours.url == "https://www.openstreetmap.org/node/2"
    [shown] = traveller.trips.destinations()
    assert (shown.country, shown.zone, shown.is_online) == ("Japan", "Asia/Tokyo", True)


def test_a_second_fetch_confirms_replaces_and_retracts(traveller, services, later, tag):
    traveller.trips.add("Mura")
    later("2026-03-20")
    tag("Paper Museum", opening_hours="We-Su 10:00-17:00")
    tag("Old Castle", fee=None)
    services.elements = [one for one in services.elements if one["id"] != 4]
    fetched = traveller.trips.add("Mura")
    assert (fetched.added, fetched.changed, fetched.retracted, fetched.confirmed) == (0, 2, 1, len(village()) - 3)
    hours = [fact for fact in traveller.facts(subject="node/2", retired=True) if fact.kind == "hours"]
    assert [(fact.value[:2], fact.status) for fact in hours] == [("We", "current"), ("Tu", "superseded")]
    assert facts_about(traveller, "way/1", retired=True)["fee"].status == "retracted"
    assert traveller.facts(subject="node/4") == []
    assert facts_about(traveller, "relation/3")["opening hours"].confirmed.day == 20
    assert facts_about(traveller, "relation/3", as_of="2026-03-15")["opening hours"].confirmed.day == 9
    before = traveller.facts(retired=True)
    traveller.reindex()
    assert traveller.facts(retired=True) == before and traveller.doctor().ok


def test_a_place_is_known_by_its_id_and_not_its_name(traveller):
    twins = [
        place(n, "Inari", n, 0, kind, amenity="cafe", opening_hours=f"0{n}:00-17:00")
        for n, kind in enumerate(("node", "way"))
    ]
    twins[1]["id"] = twins[0]["id"] = 7
    traveller.trips.add("Mura", file=reply(twins))
    assert sorted(fact.value for fact in traveller.facts(subject="Inari") if fact.kind == "hours") == [
        "00:00-17:00",
        "01:00-17:00",
    ]
    twins[0]["tags"]["name"] = "Fox Café"
    assert traveller.trips.add("Mura", file=reply(twins, "2026-03-09T11:30:00Z")).changed == 1
    assert {fact.status for fact in traveller.facts(subject="node/7", retired=True)} == {"current"}


def test_a_reply_that_timed_out_neither_confirms_nor_retracts(traveller, services, later, tag):
    traveller.trips.add("Mura")
    later("2026-03-12")
    tag("Old Castle", fee=None, wheelchair="yes")
    whole, services.elements, services.remark = services.elements, services.elements[:3], TIMED_OUT
    fetched = traveller.trips.add("Mura")
    assert (fetched.confirmed, fetched.retracted) == (0, 0) and "timed out" in fetched.notes[0]
    assert {"fee", "wheelchair access"} <= facts_about(traveller, "way/1").keys()
    assert facts_about(traveller, "node/2")["opening hours"].confirmed.day == 9 and traveller.facts(subject="node/4")
    later("2026-03-13")
    services.elements, services.remark = whole, None
    traveller.trips.add("Mura")
    assert "fee" not in facts_about(traveller, "way/1")


@pytest.mark.parametrize("remark", [None, TIMED_OUT])
def test_an_empty_reply_changes_nothing(traveller, services, later, remark):
    traveller.trips.add("Mura")
    later("2026-03-12")
    before, services.elements, services.remark = traveller.facts(), [], remark
    with pytest.raises(StilltrueError, match="nothing was changed"):
        traveller.trips.add("Mura")
    assert traveller.facts() == before


def test_a_busy_overpass_is_asked_again_after_a_pause(traveller, services, monkeypatch):
    monkeypatch.setattr(osm_client, "RETRY_DELAYS_SECONDS", (0.01, 0.01))
    services.faults = [None, Reply(429), Reply(504)]
    assert traveller.trips.add("Mura").added
    services.faults = [Reply(504)] * 3
    with pytest.raises(StilltrueError, match="too busy"):
        traveller.trips.add("Mura")
    services.faults, asked = [Reply(429, headers={"Retry-After": "3600"})], len(services.requests)
    with pytest.raises(StilltrueError, match="too busy"):
        traveller.trips.add("Mura")
    assert len(services.requests) == asked + 1


@pytest.mark.parametrize("fault", [HANG_UP, Reply(200, b"<html>Sign in</html>"), Reply(403), Reply(200, {"error": 1})])
def test_a_broken_service_is_named_with_its_setting(traveller, services, fault):
    services.faults = [fault]
    with pytest.raises(StilltrueError, match=r"trip\.nominatim_url"):
        traveller.trips.add("Mura")
    assert traveller.trips.destinations() == []


def test_nominatim_is_asked_once_for_a_name_and_once_a_second(traveller, services):
    traveller.trips.find("Mura")
    traveller.trips.add("MURA")
    with pytest.raises(StilltrueError, match="Check the spelling"):
        traveller.trips.add("Nowhere")
    assert len(services.searched) == 2
    assert [one.purpose for one in traveller.outbound()] == ["find a destination", "fetch places", "find a destination"]


def test_an_ambiguous_name_is_asked_about(traveller, services):
    services.towns["mura"] = [
        town("Mura", 48, 2, "fr", "Far"),
        town("Mura", *CENTRE, importance=0.65),
        town("Mura", 9, 9, importance=0.2),
    ]
    for pick in (None, 3):
        with pytest.raises(StilltrueError, match=r"--pick[\s\S]*1\. Mura, Far[\s\S]*2\. Mura, Made-up Prefecture, JP$"):
            traveller.trips.add("Mura", pick=pick)
    assert traveller.trips.add("Mura", pick=2).added


def test_a_town_is_meant_rather_than_the_region_named_after_it(traveller, services):
    region = town("Mura Prefecture", CENTRE[0] - 0.4, CENTRE[1], importance=0.75, rank=8, reach=0.6)
    services.towns["mura"].insert(0, region)
    assert [one.name for one in traveller.trips.find("Mura")] == ["Mura"]


def test_a_file_needs_no_network_and_retracts_only_for_the_same_query(traveller, services):
    traveller.remember("I have a British passport.")
    traveller.trips.add("Mura", file=reply(village(), "2026-03-01T00:00:00Z"))
    only_food = [one for one in village() if one["tags"].get("amenity") == "restaurant"]
    assert traveller.trips.add("Mura", file=reply(only_food, "2026-03-02T00:00:00Z")).retracted == 0
    assert traveller.trips.add("Mura", file=reply(village()[1:], "2026-03-03T00:00:00Z")).retracted == 1
    assert "older" in traveller.trips.add("Mura", file=reply(village(), "2026-03-02T00:00:00Z")).notes[0]
    assert traveller.facts(subject="way/1") == []
    assert traveller.trips.plan("mura", "2026-04-14").days[0].stops
    traveller.check_watches()
    assert services.requests == [] and traveller.outbound() == []


def test_an_undated_file_is_no_fresher_for_being_added_again(traveller, later):
    undated = json.dumps({"elements": village()}).encode()
    traveller.trips.add("Mura", file=undated)
    later("2026-04-09")
    traveller.trips.add("Mura", file=undated)
    assert facts_about(traveller, "node/2", retired=True)["opening hours"].status == "stale"


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (b"", "not JSON"),
        (reply(village())[:500], "cut short"),
        (b'{"type": "FeatureCollection", "features": []}', "GeoJSON"),
        (b'<?xml version="1.0"?><osm version="0.6"/>', r"\[out:json\]"),
        (b"[" * 100_000, "not JSON"),
        (reply([place(1, "Far", 900, 0, tourism="zoo")]), "another name"),
    ],
    ids=["empty", "cut", "geojson", "xml", "nested", "elsewhere"],
)
def test_a_wrong_file_names_the_fix(traveller, content, fix):
    traveller.trips.add("Mura", file=reply(village()))
    with pytest.raises(StilltrueError, match=fix):
        traveller.trips.add("Mura", file=content)


def test_a_way_is_placed_by_its_box_its_outline_or_its_nodes():
    corners = [{"lat": 1, "lon": 1}, {"lat": 3, "lon": 5}]
    shapes = [
        {"bounds": {"minlat": 1, "minlon": 1, "maxlat": 3, "maxlon": 5}},
        {"geometry": corners},
        {"nodes": [0, 1]},
    ]
    elements = [{"type": "way", "id": n, "tags": {"name": "A"}, **shape} for n, shape in enumerate(shapes)]
    elements += [{"type": "node", "id": n, **corner} for n, corner in enumerate(corners)]
    assert [item.statements[1].value for item in parse_places({"elements": elements}).items] == ["2.00000, 3.00000"] * 3


_KEYS = st.sampled_from("type id lat lon center bounds nodes geometry tags name name:en amenity node way".split())
_ANY = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | _KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=6),
)


@given(st.lists(st.dictionaries(_KEYS, _ANY), max_size=4))
def test_no_element_breaks_the_reader(changes):
    read = parse_places({"elements": [place(n, "A", tourism="zoo") | change for n, change in enumerate(changes)]})
    assert all(item.title and item.statements[1].attribute == "coordinates" for item in read.items)


def test_thousands_of_places_hide_nothing_that_the_user_said(memory):
    memory.remember("My favourite restaurant is Blue Door.")
    memory.add({"text": "The restaurant by the harbour was lovely.", "time": "2026-03-09T09:00"})
    memory.trips.add(
        "Mura", file=reply([place(n, f"Restaurant {n}", amenity="restaurant") for n in range(1, 200)] + village()[:2])
    )
    assert "Blue Door" in memory.ask("What is my favourite restaurant?").text
    assert {hit.app for hit in memory.search("restaurant", 2).hits} == {None}
    assert [fact.value for fact in memory.brief().facts] == [memory.facts()[0].value] == ["Blue Door"]
    assert "OpenStreetMap" not in memory.ask("What did I do today?").text
    assert memory.status().unembedded == 0 and memory.doctor().ok


def test_a_newer_reply_ends_a_tag_that_another_query_had_given(traveller, tag):
    traveller.trips.add("Mura", file=reply(village(), "2026-03-01T00:00:00Z"))
    tag("Old Castle", fee=None)
    traveller.trips.add("Mura")
    assert "fee" not in facts_about(traveller, "way/1")


def test_a_place_that_cannot_be_read_is_kept_and_holds_up_nothing(traveller):
    traveller.trips.add("Mura", file=reply(village(), "2026-03-01T00:00:00Z"))
    newer = village()[:-1]
    del newer[0]["center"]
    fetched = traveller.trips.add("Mura", file=reply(newer))
    assert (fetched.retracted, len(fetched.notes)) == (1, 1) and traveller.facts(subject="way/1")


def test_the_users_own_note_and_brother_come_before_places(traveller):
    traveller.add({"text": "We sat for hours in a nice cafe by the river, and talked of this and that."})
    traveller.remember("Paul is my brother.")
    traveller.trips.add(
        "Mura", file=reply([place(n, "Paul" if n == 1 else f"Cafe {n}", amenity="cafe") for n in range(1, 250)])
    )
    assert traveller.search("cafe").hits[0].app is None and "cafe" not in traveller.ask("Who is Paul?").text
