"""Edits that devices make to one trip without knowing of each other."""

import json
import os
import re
import shlex
import shutil
from contextlib import ExitStack, suppress
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest
from cities import place, reply, village
from devices import NOW, PASSPHRASE, Carrier, assert_agree, device, opened, rows, settle

from stilltrue import Memory, StilltrueError
from stilltrue.errors import UsageError

SEEDS = int(os.environ.get("STILLTRUE_TRIP_SEEDS", "2"))
RELEASE = Path(__file__).parents[1] / "releases" / "homes" / "0.1.0.zip"
SHI = [place(90 + n, f"Tower {n}", 20, 0.1 * n, tourism="museum", wikipedia=f"en:T{n}") for n in range(4)]


def stops(trip):
    return [stop for day in trip.days for stop in day.stops]


def names(spots):
    return {spot.name for spot in spots}


def plan_of(memory):
    """Return the plan without fact ids, which differ between devices."""
    trip = memory.trips.show()
    return trip.name, trip.legs, [[(stop.place, stop.start, stop.end) for stop in day.stops] for day in trip.days]


def assert_sound(trip):
    assert len(names(stops(trip))) == len(stops(trip)) and all(a.date < b.date for a, b in pairwise(trip.days))
    assert all(a.end <= b.start for day in trip.days for a, b in pairwise(day.stops))
    for leg in trip.legs:
        days = [
            day
            for day in trip.days
            if 0 <= (date.fromisoformat(day.date) - date.fromisoformat(leg.start)).days < leg.days
        ]
        assert not names(leg.skip) & {*names(leg.see), *(stop.name for day in days for stop in day.stops)}


def merged(*memories):
    settle(*memories)
    assert_agree(*memories)
    assert all(plan_of(memory) == plan_of(memories[0]) for memory in memories)
    assert_sound(trip := memories[0].trips.show())
    return trip


def start(first, *others):
    first.trips.add("Mura", file=reply(village()))
    first.trips.add("Shi", file=reply(SHI))
    first.trips.plan("Mura", "2026-04-14", 2, skip="Gallery H")
    settle(first, *others)
    return first, *others


@pytest.fixture
def planned(pair):
    return start(*pair)


def close(memory, name):
    memory.remember("Shut for repairs.", subject=name, attribute="closure", value="repairs", kind="closure")


def repair(memory):
    close(memory, "Old Castle")
    memory.trips.repair()


def dismiss(memory):
    memory.remember("Entry is free.", subject="Paper Museum", attribute="opening hours", value="08:00-19:00")
    assert memory.trips.notices() and not memory.trips.dismiss().notices


def plan(memory, *arguments):
    return memory.trips.plan(*arguments, name="trip_1", replace=True)


# Each edit, and what shows that a trip has it.
EDITS = {
    "skip": (lambda m: m.trips.change(skip="Bell Temple"), lambda t: "Bell Temple" in names(t.legs[0].skip)),
    "see": (lambda m: m.trips.change(see="Lookout H"), lambda t: "Lookout H" in names(t.legs[0].see) & names(stops(t))),
    "clear": (lambda m: m.trips.change(clear="Gallery H"), lambda t: "Gallery H" not in names(t.legs[0].skip)),
    "base": (lambda m: m.trips.change(base="Hill Inn"), lambda t: t.legs[0].base and t.days[0].stops[0].travel),
    "days": (lambda m: plan(m, "Mura", None, 3), lambda t: t.legs[0].days == 3 and t.days[2].stops),
    "start": (lambda m: plan(m, "Mura", "2026-04-10"), lambda t: t.name == "Mura, 10 Apr 2026" and t.days[0].stops),
    "leg": (lambda m: plan(m, "Shi", "2026-04-20", 1), lambda t: "Tower 0" in names(t.days[-1].stops)),
    "repair": (repair, lambda t: "Old Castle" not in names(stops(t))),
    "dismiss": (dismiss, lambda t: not t.notices),
}
PAIRS = [*pairwise([*EDITS, "skip"]), ("repair", "see"), ("dismiss", "base")]


@pytest.mark.parametrize("kinds", PAIRS, ids="+".join)
def test_different_edits_on_two_devices_are_both_kept(planned, kinds):
    for memory, kind in zip(planned, kinds, strict=True):
        EDITS[kind][0](memory)
    trip = merged(*planned)
    assert [kind for kind in kinds if not EDITS[kind][1](trip)] == [] and "devices" not in str(trip.notices)


def test_two_skips_are_both_kept_and_change_no_other_stop(planned):
    laptop, desktop = planned
    before = {(stop.name, stop.start) for stop in stops(laptop.trips.show())}
    laptop.trips.change(skip="Moss Garden")
    desktop.trips.change(skip="Old Castle")
    trip = merged(laptop, desktop)
    assert names(trip.legs[0].skip) == {"Gallery H", "Moss Garden", "Old Castle"} and len(stops(trip)) == len(before)
    assert {name for name, _ in before - {(stop.name, stop.start) for stop in stops(trip)}} == {
        "Moss Garden",
        "Old Castle",
    }
    desktop.trips.change(clear="Moss Garden")
    assert names(merged(laptop, desktop).legs[0].skip) == {"Gallery H", "Old Castle"}


def test_of_two_edits_to_one_thing_the_later_holds_and_a_slow_clock_can_still_edit(joined):
    behind, ahead = start(joined("behind"), joined("ahead", now=NOW + timedelta(hours=1)))
    ahead.trips.change(see="Moss Garden")
    behind.trips.change(skip="Moss Garden")
    assert names(merged(ahead, behind).legs[0].see) == {"Moss Garden"}
    behind.trips.change(skip="Moss Garden")
    ahead.trips.change(skip="Old Castle")
    assert "Moss Garden" in names(merged(ahead, behind).legs[0].skip)


# Two edits to one thing, and what a trip has of that thing.
CONFLICTS = {
    "base": ({"base": "Hill Inn"}, {"base": "35.0, 135.77"}, lambda leg: leg.base),
    "wish": ({"skip": "Moss Garden"}, {"see": "Moss Garden"}, lambda leg: (leg.see, names(leg.skip))),
    "days": ((None, 3), (None, 1), lambda leg: leg.days),
    "start": (("2026-04-10",), ("2026-04-12",), lambda leg: leg.start),
}


@pytest.mark.parametrize("thing", CONFLICTS)
def test_an_edit_that_loses_is_a_notice_whose_command_brings_it_back(joined, cli, thing):
    early, late = start(joined("early"), joined("late", now=NOW + timedelta(hours=1)))
    *edits, read = CONFLICTS[thing]
    lost, kept = (
        read((memory.trips.change(**edit) if isinstance(edit, dict) else plan(memory, "Mura", *edit)).legs[0])
        for memory, edit in zip((early, late), edits, strict=True)
    )
    trip = merged(early, late)
    [notice] = trip.notices
    assert read(trip.legs[0]) == kept and late.status().notices == [notice]
    command = shlex.split(re.search("`stilltrue (.*)`", notice.text)[1])
    done = cli("--home", early._database.home, "--now", NOW.isoformat(), *command)
    assert done.returncode == 0, done.stderr
    trip = merged(early, late)
    assert read(trip.legs[0]) == lost and trip.notices == late.trips.notices() == []


def test_a_lost_edit_is_reported_until_it_is_dismissed_on_any_device(planned, joined):
    laptop, desktop = planned
    laptop.trips.change(base="Hill Inn")
    desktop.trips.change(base="Halt")
    merged(laptop, desktop)
    laptop.trips.change(skip="Old Castle")
    [notice] = merged(laptop, desktop, phone := joined("phone")).notices
    assert "Hill Inn" in notice.text and "Halt" in notice.text and phone.trips.notices() == [notice]
    laptop.trips.change(skip="Moss Garden")
    assert phone.trips.dismiss().notices == merged(laptop, desktop, phone).notices == []


def test_edits_that_agree_or_follow_each_other_give_no_notice(planned, joined):
    laptop, desktop = planned
    for base in ("Hill Inn", "Halt"):
        laptop.trips.change(base=base)
        laptop.sync()
    desktop.trips.change(base="Halt")
    assert merged(laptop, desktop).notices == []
    desktop.trips.change(base="Hill Inn", see="Gallery H")
    assert merged(laptop, desktop, joined("phone")).notices == []


@pytest.mark.parametrize("erased", ["Hill Inn", "Halt"])
def test_a_notice_never_names_an_erased_place(planned, erased):
    laptop, desktop = planned
    laptop.trips.change(base="Hill Inn")
    desktop.trips.change(base="Halt")
    merged(laptop, desktop)
    laptop.forget(matching=erased)
    assert erased not in str(merged(laptop, desktop).notices) + str(desktop.trips.notices())


def test_legs_that_come_to_overlap_keep_their_lengths_and_the_trip_says_so(planned):
    laptop, desktop = planned
    plan(laptop, "Mura", None, 3)
    plan(desktop, "Shi", None, 1)
    trip = merged(laptop, desktop)
    assert [(leg.start, leg.days) for leg in trip.legs] == [("2026-04-14", 3), ("2026-04-17", 1)]
    assert "Shi now starts on 17 Apr 2026" in trip.warnings[0] and trip.days[-1].stops
    assert "now starts" not in str(desktop.trips.dismiss().warnings)

    laptop.trips.change(without="Mura")
    desktop.trips.change(without="Shi")
    assert len(merged(laptop, desktop).legs) == 1


def test_a_dropped_leg_stays_dropped_beside_another_edit(planned):
    laptop, desktop = planned
    plan(laptop, "Shi", None, 1)
    settle(laptop, desktop)
    laptop.trips.change(without="Shi")
    desktop.trips.change(skip=["Tower 0", "Old Castle"])
    trip = merged(laptop, desktop)
    [leg], [notice] = trip.legs, trip.notices
    assert "Old Castle" in names(leg.skip) and "dropped Shi" in notice.text and "skip Tower 0" in notice.text
    assert desktop.trips.dismiss().notices == merged(laptop, desktop).notices == []


def test_two_devices_that_plan_the_same_days_have_both_trips(planned):
    for memory, skipped in zip(planned, ("Old Castle", "Moss Garden"), strict=True):
        memory.trips.plan("Mura", "2026-10-01", 1, skip=skipped)
    settle(*planned)
    for memory in planned:
        skipped = {memory.trips.show(id).legs[0].skip[0].name for id in ("trip_2", "trip_3")}
        assert skipped == {"Old Castle", "Moss Garden"}
        with pytest.raises(StilltrueError, match="trip_2 or trip_3"):
            memory.trips.plan("Mura", "2026-10-01", 2, replace=True)


def test_a_destination_that_two_devices_added_has_the_places_of_both(pair):
    laptop, desktop = pair
    laptop.trips.add("Mura", file=reply(village()[:25]))
    desktop.trips.add("Mura", file=reply(village()[15:]))
    laptop.trips.plan("Mura", "2026-04-14", 1)
    merged(laptop, desktop)
    assert [one.places for one in desktop.trips.destinations()] == [len(village())]


@pytest.mark.parametrize("first", [0, 1])
def test_an_erasure_takes_one_place_out_of_a_trip_and_its_history_and_leaves_other_edits(planned, remote, first):
    laptop, desktop = planned
    desktop.trips.change(skip=["Old Castle", "Moss Garden"])
    laptop.trips.change(skip="Bell Temple")
    gids = [gid for (gid,) in rows(laptop, "SELECT lower(hex(gid)) FROM observations")]
    laptop.forget(matching="Old Castle")
    [*erased] = set(gids) - {gid for (gid,) in rows(laptop, "SELECT lower(hex(gid)) FROM observations")}
    trip = merged(planned[first], planned[1 - first])
    assert names(trip.legs[0].skip) == {"Gallery H", "Moss Garden", "Bell Temple"}
    stored = opened(remote) + str(rows(desktop, "SELECT body FROM trips")).encode()
    assert erased and not any(gid.encode() in stored for gid in erased)


def test_an_export_of_the_memory_carries_a_merged_trip(planned, tmp_path):
    laptop, desktop = planned
    laptop.trips.change(base="35.0, 135.77")
    repair(desktop)
    merged(laptop, desktop)
    laptop.export(tmp_path / "all.jsonl")
    with device(tmp_path / "copy") as copy:
        assert copy.add(tmp_path / "all.jsonl").skipped == [] and plan_of(copy) == plan_of(laptop)
        assert "Moss Garden" not in names(stops(copy.trips.change(skip="Moss Garden")))


def test_a_trip_of_0_1_0_is_merged_like_any_other(new, tmp_path):
    shutil.unpack_archive(RELEASE, tmp_path / "old")
    devices = new("laptop"), new("desktop")
    for memory in devices:
        memory.sync(tmp_path / "old" / "remote", PASSPHRASE)
    stored = json.loads((tmp_path / "old" / "readings.json").read_text())["trip"]["days"][0]["stops"]
    assert [stop.name for stop in stops(devices[0].trips.show())] == [stop["name"] for stop in stored]
    for memory, stop in zip(devices, stored, strict=False):
        memory.trips.change(skip=stop["place"])
    (late := new("late")).sync(tmp_path / "old" / "remote", PASSPHRASE)
    assert names(merged(*devices, late).legs[0].skip) == {stop["name"] for stop in stored[:2]}


def store_as_0_1_0(memory):
    with memory._database.write() as tx:
        tx.rows("UPDATE trips SET body = json_remove(body, '$.history', '$.inherited', '$.stays[0].id')")


@pytest.mark.parametrize("old", [(0,), (1,), (0, 1)], ids=str)
def test_a_skip_that_was_made_before_upgrading_is_kept(pair, new, remote, old):
    laptop, desktop = pair
    laptop.trips.add("Mura", file=reply(village()))
    for edit in (
        lambda: laptop.trips.plan("Mura", "2026-04-14", 1, skip="Gallery H"),
        lambda: laptop.trips.change(clear="Gallery H"),
    ):
        edit()
        store_as_0_1_0(laptop)
        settle(laptop, desktop)
    laptop.trips.change(skip="Old Castle")
    desktop.trips.change(skip="Moss Garden")
    for at in old:
        store_as_0_1_0(pair[at])
    settle(laptop, desktop)
    (late := new("late")).sync(remote, PASSPHRASE)
    laptop.sync(repair=True)
    assert names(merged(laptop, desktop, late).legs[0].skip) == {"Old Castle", "Moss Garden"}


def edit_at_random(random, memory, unused, wishes):
    """Each place is wished for once at most, so every wish must last unless its place is forgotten."""
    kind = random.choice("skip skip see base days start leg drop afresh repair dismiss forget".split())
    with suppress(UsageError):  # Dates that overlap, or no such leg.
        if kind in ("skip", "see"):
            memory.trips.change(**{kind: (name := unused.pop())})
            wishes[kind].add(name)
        elif kind == "forget":
            memory.forget(matching=(name := random.choice([unused.pop(), *sorted(wishes["see"] | wishes["skip"])])))
            for wished in wishes.values():
                wished.discard(name)
        elif kind == "repair":
            close(memory, name := unused.pop())
            if name in names(stops(memory.trips.show())):
                memory.trips.repair()
        else:
            {
                "base": lambda: memory.trips.change(base=random.choice(["Hill Inn", "Halt"])),
                "days": lambda: plan(memory, "Mura", None, random.randint(1, 2)),
                "start": lambda: plan(memory, "Mura", date(2026, 4, random.randint(12, 14))),
                "leg": lambda: plan(memory, "Shi", date(2026, 4, random.randint(15, 16)), 1),
                "drop": lambda: memory.trips.change(without="Shi"),
                "afresh": memory.trips.change,
                "dismiss": memory.trips.dismiss,
            }[kind]()


def sights(random):
    every = [tags.get("name:en", tags["name"]) for tags in (one["tags"] for one in village()[:19])]
    return random.sample(every, len(every))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_devices_that_edit_and_sync_at_random_keep_every_wish_and_agree(new, tmp_path, seed):
    random = Random(seed)
    carrier, unused, wishes = Carrier(random), sights(random), {"see": set(), "skip": {"Gallery H"}}
    devices, folders = [new(name) for name in "abc"], [tmp_path / f"folder {name}" for name in "abc"]

    def copy_between_remotes():
        for folder in folders * 2:
            carrier.carry(folder)

    for memory, folder in zip(devices, folders, strict=True):
        memory.sync(folder, PASSPHRASE)
        copy_between_remotes()
    start(devices[0])
    settle(*devices, between=copy_between_remotes)
    for _ in range(14):
        at = random.randrange(3)
        edit_at_random(random, devices[at], unused, wishes)
        if random.random() < 0.5:
            carrier.carry(folders[at], 0.7)
            devices[at].sync()
            carrier.carry(folders[at], 0.7)
    settle(*devices, between=copy_between_remotes)
    leg = merged(*devices).legs[0]
    assert {"see": names(leg.see), "skip": names(leg.skip)} == wishes


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_order_of_syncing_does_not_change_the_plan(tmp_path, seed):
    random, live, plans = Random(seed), tmp_path / "live", []
    unused = sights(random)
    with ExitStack() as stack:
        devices = [stack.enter_context(device(live / name)) for name in "abc"]
        for memory in devices:
            memory.sync(live / "remote", PASSPHRASE)
        start(*devices)
        for _ in range(2):
            close(devices[0], unused.pop())
        settle(*devices)
        for memory in devices * 2:
            edit = random.choice([{"skip": unused.pop()}, {"see": unused.pop()}, {"base": "Halt"}, {}, None])
            memory.trips.repair() if edit is None else memory.trips.change(**edit)
    live.rename(tmp_path / "edited")
    for order in ("abc", "cba", "bac"):
        shutil.copytree(tmp_path / "edited", live)
        with ExitStack() as stack:
            devices = [stack.enter_context(Memory(live / name, now=NOW)) for name in order]
            merged(*devices)
            plans.append(plan_of(devices[0]))
        shutil.rmtree(live)
    assert plans[0] == plans[1] == plans[2]
