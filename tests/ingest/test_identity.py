"""Which files are one document, which are two, and which is a newer version of another. All of it is made up."""

import io
import os
import shutil
from datetime import UTC, datetime

import pytest
from devices import PASSPHRASE, device, settle, texts
from exports import calendar, event

from stilltrue.ingest.importer import Upload

ALLERGIES = "Allergic to peanuts and to penicillin. Carries two pens in the blue bag, and sees the clinic in May."
TABLE = "Allergen,Severity\npeanuts,high\npenicillin,low\n"
LEASE = "# Lease\n\nThe rent is £825 a month.\n\n# Deposit\n\nIt is held by the agent, and no pets may be kept here."
INVOICE = "Invoice {}\n\nFrom the plumber, for work on the boiler. Please pay {} within thirty days of this date."


@pytest.fixture
def memory(keyword_memory):
    return keyword_memory


def upload(name, text, day=1):
    return Upload(name, io.BytesIO(text.encode()), datetime(2026, 3, day, tzinfo=UTC))


def saved(path, time):
    os.utime(path, (time, time))
    return path


@pytest.mark.parametrize(
    ("ana", "ivan", "content"),
    [
        ("Ana allergies.md", "Ivan allergies.md", ALLERGIES),
        ("ana/allergies.md", "ivan/allergies.md", ALLERGIES),
        ("Ana.csv", "Ivan.csv", TABLE),
        ("ana/allergies.csv", "ivan/allergies.csv", TABLE),
    ],
)
def test_equal_files_are_two_documents_and_each_is_erased_alone(memory, write, ana, ivan, content):
    hers, his = write(ana, content), write(ivan, content)
    each = memory.add(hers).added
    assert memory.add(his).added == each and memory.search("peanuts", source=his).hits[0].url == his.as_uri()
    assert len(memory.search("peanuts").hits) == (2 if "/" not in ana else 1)
    assert memory.forget(source=his).counts["chunks"] == each
    assert memory.add([write(ana, content + "\n"), his]).left_out == each
    assert len(texts(memory)) == each and memory.search("peanuts").hits[0].url == hers.as_uri()


def test_a_row_of_two_overlapping_exports_is_one_and_outlives_either(memory, write):
    january, february, march = (f"2026-0{month}-05,Rent,825\n" for month in "123")
    first = write("Statement 2026-02.csv", f"Date,What,Sum\n{january}{february}")
    assert memory.add([first, write("Statement 2026-03.csv", f"Date,What,Sum\n{february}{march}")]).added == 3
    memory.forget(source=first)
    assert {hit.title for hit in memory.search("rent").hits} == {"Statement 2026-03"} and len(texts(memory)) == 2


def test_the_same_files_on_two_devices_are_one_document_each(tmp_path, write):
    with device(tmp_path / "a") as one, device(tmp_path / "b") as other:
        one.add([write("a/Ana.md", ALLERGIES), write("a/Ivan.md", ALLERGIES)])
        other.add(write("b/Ivan.md", ALLERGIES))
        for memory in (one, other):
            memory.sync(tmp_path / "remote", PASSPHRASE)
        settle(one, other)
        assert other.add(write("b/Ana.md", ALLERGIES)).added == 0
        assert sorted(hit.title for hit in other.search("peanuts").hits) == ["Ana", "Ivan"]
        assert "a/Ivan.md" in " ".join(other.forget(source=tmp_path / "files/b/Ivan.md", dry_run=True).notes)


def test_a_moved_folder_keeps_its_ids(memory, write):
    for name in ("a.md", "b.md", "c.csv"):
        folder = write(f"old/{name}", TABLE).parent
    memory.add(folder)
    report = memory.add(moved := folder.rename(folder.with_name("new")))
    assert (report.added, report.removed) == (0, 0)
    assert {memory.show(f"chunk_{number}").url for number in range(1, 5)} == {one.as_uri() for one in moved.iterdir()}


@pytest.mark.parametrize("name", ["lease.md", "lease (1).md"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_newer_of_two_uploaded_versions_replaces_the_older(memory, name, order):
    versions = upload("lease.md", LEASE), upload(name, LEASE.replace("825", "870"), day=5)
    assert "replaces its older version" in [memory.add(one) for one in versions[::order]][1].notes[0]
    assert len(texts(memory)) == 2 and memory.search("870").hits and not memory.search("825").hits


@pytest.mark.parametrize("second", [INVOICE.format(1077, "£120"), "A bill from the dentist, for one filling."])
def test_a_name_alone_replaces_nothing_and_the_user_is_asked(memory, second):
    memory.add(upload("invoice.txt", INVOICE.format(1041, "£85")))
    [pair] = memory.add(upload("invoice.txt", second, day=5)).unclear
    assert len(texts(memory)) == 2
    assert memory.replace(pair.old, pair.new) == 1 and texts(memory) == [second]
    assert memory.forget(source="invoice.txt").counts["chunks"] == 1


@pytest.mark.parametrize(
    "blanks",
    [("Invoice no. 1041", "Invoice no. 1102"), ("Passenger: Ana", "Passenger: Ivan"), ("March, £85", "April, £90")],
)
def test_two_copies_of_one_form_are_two(memory, blanks):
    for day, blank in enumerate(blanks, 1):
        report = memory.add(upload("form.txt", f"Harbour Ferries.\n\n{blank}\n\n{ALLERGIES}", day))
    assert report.unclear and len(texts(memory)) == 2


@pytest.mark.parametrize("name", ["lease.md", "lease (1).md"])
def test_a_replaced_file_is_forgotten_under_either_name_and_does_not_return(memory, write, name):
    folder = saved(write("lease.md", LEASE), 1e9).parent
    memory.add(folder)
    assert memory.ask("What is the rent?").found
    memory.add(write("lease (1).md", LEASE.replace("825", "870")))
    memory.forget(source=folder / name)
    assert memory.add(folder).added == 0 and memory.status().chunks == 0


def test_a_file_that_was_renamed_and_edited_replaces_itself(memory, write):
    old, other = write("lease.md", LEASE), write("Ana.md", f"Ana: {ALLERGIES}")
    memory.add(old.parent)
    old.unlink(), other.unlink()
    write("flat/tenancy.md", LEASE.replace("825", "870")), write("Ivan.md", f"Ivan: {ALLERGIES}")
    report = memory.add(old.parent)
    assert not memory.search("825").hits and memory.search("Ana").hits and report.unclear[0].old == str(other)


def test_like_files_in_two_folders_both_stay(memory, write):
    report = memory.add([write("a/lease.md", LEASE), write("b/lease.md", LEASE.replace("825", "870"))])
    assert (report.removed, report.unclear) == (0, [])


def agenda(*names):
    return calendar(*(event(name, name, f":2026031{ord(name[0]) % 9}T100000Z") for name in names))


def test_a_calendar_that_is_downloaded_again_loses_its_deleted_events(memory, write):
    old = saved(write("work.ics", agenda("Standup", "Review", "Dentist")), 1e9)
    memory.add(old)
    write("work (1).ics", agenda("Standup", "Review", "Offsite"))
    for _ in range(2):
        memory.add(old.parent)
        assert [text.split(",")[0] for text in texts(memory)] == ["Offsite", "Review", "Standup"]


@pytest.mark.parametrize("names", [("Ana.ics", "Bo.ics"), ("ana/work.ics", "bo/work.ics")])
def test_a_colleagues_calendar_replaces_nothing_unasked(cli, memory, write, names):
    memory.add(saved(write(names[0], agenda("Standup", "Review", "Dentist")), 1e9))
    told = cli("add", write(names[1], agenda("Standup", "Review", "Gym"))).stderr
    assert "stilltrue replace" in told and len(texts(memory)) == 4


@pytest.mark.parametrize("inner", ["", "disk"])
def test_a_watch_keeps_the_text_of_a_folder_that_an_empty_one_has_replaced(tmp_path, memory, write, inner):
    folder = write(f"notes/{inner}/deep/a.md", "Kept.").parent.parent
    memory.watch(tmp_path / "files" / "notes")
    away = folder.rename(tmp_path / "away")
    (folder / "lost+found").mkdir(parents=True)
    for _ in range(2):
        assert "looks absent" in memory.check_watches()[0].watch.error and texts(memory) == ["Kept."]
    shutil.rmtree(folder)
    away.rename(folder)
    assert memory.check_watches()[0].watch.error is None
    shutil.rmtree(folder / "deep")
    assert memory.check_watches()[0].watch.error is None and texts(memory) == []


def test_a_newer_version_on_another_device_replaces_the_older(tmp_path, write):
    with device(tmp_path / "a") as one, device(tmp_path / "b", now=datetime(2026, 3, 10)) as other:
        for memory in (one, other):
            memory.sync(tmp_path / "remote", PASSPHRASE)
        old = write("a/work.ics", agenda("Standup", "Review", "Dentist"))
        one.add([upload("lease.md", LEASE), upload("invoice.txt", INVOICE.format(1041, "£85")), old])
        settle(one, other)
        other.add([upload("lease.md", LEASE.replace("825", "870")), upload("invoice.txt", INVOICE.format(1077, "£85"))])
        other.add(write("b/work (1).ics", agenda("Standup", "Review", "Offsite")))
        settle(one, other)
        one.add(old)
        assert texts(one) == texts(other) and len(texts(one)) == 7
        assert not one.search("825").hits + one.search("dentist").hits
