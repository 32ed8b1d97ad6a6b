"""Neither a new plan nor an export takes the place of what the user made."""

import json
import os
import stat
from pathlib import Path

import pytest
from cities import reply, village
from icalendar import Calendar

from stilltrue import Memory, StilltrueError


def names(trip):
    return {stop.name for day in trip.days for stop in day.stops}


def close(memory, place):
    memory.remember("Shut for repairs.", subject=place, attribute="closure", value="repairs", kind="closure")


@pytest.mark.parametrize(
    "edit", [{"skip": "Moss Garden"}, {"see": "Lookout H"}, {"base": "Hill Inn"}, "repair"], ids=str
)
def test_an_edited_trip_is_planned_again_only_with_replace(traveller, trip, edit):
    if edit == "repair":
        close(traveller, "Old Castle")
    edited = traveller.trips.repair() if edit == "repair" else traveller.trips.change(**edit)
    for start, name in (("2026-04-14", None), (None, trip.name.upper()), ("2026-10-01", trip.id)):
        with pytest.raises(StilltrueError, match=r"Mura, 14 Apr.*which you have edited.*replace"):
            traveller.trips.plan("Mura", start, 1, name=name)
    assert traveller.trips.show().days == edited.days and len(traveller.trips.all()) == 1
    assert traveller.trips.plan("Mura", "2026-04-14", 1, name="Alone").id == "trip_2"
    again = traveller.trips.plan("Mura", "2026-04-14", 1, replace=True)
    [was], [leg] = edited.legs, again.legs
    assert (again.id, leg.days, leg.base, leg.see, leg.skip) == (trip.id, 1, was.base, was.see, was.skip)


def test_an_unedited_trip_is_planned_again_but_its_name_does_not_move_it(traveller, trip):
    assert traveller.trips.plan("Mura", "2026-04-14", 1).id == trip.id
    with pytest.raises(StilltrueError, match="1 day in Mura from 14 Apr 2026"):
        traveller.trips.plan("Mura", "2026-10-01", name=trip.name)


def test_an_assistant_cannot_plan_a_trip_again(traveller, trip, home):
    with Memory(home, assistant="coder") as assistant:
        assert "An assistant cannot" in assistant.ask("Replan one day in Mura on 14 April 2026").text
    assert traveller.trips.show().days == trip.days


def test_a_skipped_stop_goes_even_if_it_is_flagged_and_would_fit_later(traveller, later, tag):
    traveller.trips.add("Mura")
    [*_, last] = [stop for stop in traveller.trips.plan("Mura", "2026-04-14", 1).days[0].stops if stop.role == "sight"]
    later("2026-03-12")
    tag(last.name, opening_hours="16:30-18:00")
    traveller.trips.refresh()
    [flag] = [stop.flag for stop in traveller.trips.show().days[0].stops if stop.flag]
    assert flag.problem and flag.replacement.name == last.name
    assert last.name not in names(traveller.trips.change(skip=last.place))


def test_the_commands_refuse_and_name_the_fix(cli, write, keyword_memory):
    def run(*arguments):
        return cli("--now", "2026-03-09T12:00", "trip", *arguments)

    keyword_memory.trips.add("Mura", file=reply(village()))
    keyword_memory.trips.plan("Mura", "2026-04-14", 2, skip="Moss Garden")
    refused = run("plan", "Mura", "--start", "14 April", "--days", "1")
    assert refused.returncode == 1 and "--replace" in refused.stderr and len(keyword_memory.trips.show().days) == 2
    again = run("plan", "Mura", "--start", "14 April", "--days", "1", "--replace", "--json")
    assert len(json.loads(again.stdout)["days"]) == 1
    notes = write("notes.md", "My own notes.")
    assert run("export", "-o", notes).returncode == 1 and notes.read_text() == "My own notes."


@pytest.mark.parametrize("format", ["md", "html", "ics"])
def test_an_export_replaces_only_an_unchanged_export_of_the_same_trip(traveller, trip, tmp_path, format):
    path = tmp_path / f"trip.{format}"
    path.touch(mode=0o644)
    traveller.trips.export(trip.id, format, file=path)
    traveller.trips.change(skip="Moss Garden")
    traveller.trips.export(trip.id, format, file=path)
    written = path.read_bytes()
    assert b"Moss Garden" not in written and b"Old Castle" in written
    assert os.name != "posix" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert format != "ics" or Calendar.from_ical(written).walk("VEVENT")

    other = traveller.trips.plan("Mura", "2026-10-01", 1)
    annotated = written.replace(b"Old Castle", b"Old Castle: tickets are in the drawer")
    for id, content in ((other.id, written), (trip.id, annotated), (trip.id, written + b"Mine."), (trip.id, b"\xff\0")):
        path.write_bytes(content)
        with pytest.raises(StilltrueError, match="left as it is"):
            traveller.trips.export(id, format, file=path)
        assert path.read_bytes() == content


def test_an_export_follows_a_link_and_refuses_what_is_no_file(traveller, trip, tmp_path):
    (link := tmp_path / "link.md").symlink_to(tmp_path / "trip.md")
    traveller.trips.export(file=link)
    assert link.is_symlink() and "Old Castle" in (tmp_path / "trip.md").read_text()
    for wrong in (tmp_path, tmp_path / "missing" / "trip.md", "a\0.md"):
        with pytest.raises(StilltrueError, match="Name another"):
            traveller.trips.export(file=wrong)


def test_a_failed_export_leaves_the_earlier_one_and_no_part_of_its_own(traveller, trip, tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("The first half")
        raise OSError(28, "No space left on device")

    (folder := tmp_path / "out").mkdir()
    traveller.trips.export(file=folder / "trip.md")
    earlier = (folder / "trip.md").read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(StilltrueError, match="No space"):
        traveller.trips.export(file=folder / "trip.md")
    assert [path.read_bytes() for path in folder.iterdir()] == [earlier]
