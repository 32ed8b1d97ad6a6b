import json
import random
import zipfile

import pytest
from exports import chatgpt, mail, mbox

EXPORT = json.dumps([chatgpt(str(n), f"Question {random.Random(n).random()}") for n in range(200)])


def test_a_zip_is_read_as_its_folder_would_be(keyword_memory, zipped, kept):
    files = {"Takeout/Mail/All.mbox": mbox(mail("a", "Mailed.")), "vault/2024-03-04.md": "Noted.", "a.jpg": b"\xff"}
    hidden = {".obsidian/a.md": "No.", "__MACOSX/vault/._a.md": "No.", "id_rsa": "No.", "inner.zip": b"PK"}
    report = keyword_memory.add(zipped("takeout.zip", files | hidden))
    assert [(chunk.text, chunk.time.day) for chunk in kept()] == [("Mailed.", 1), ("Noted.", 4)]
    assert "inner.zip is a ZIP inside it" in report.notes[0] and "1 file of other kinds" in report.notes[1]


def test_of_a_zip_that_lies_in_a_folder_only_exports_are_read(stored, zipped):
    path = zipped("Downloads/a.zip", {"README.md": "Some program.", "a.mbox": mbox(mail("a", "Mailed."))})
    assert [chunk.text for chunk in stored(path.parent)] == ["Mailed."]
    assert [chunk.text for chunk in stored(path)] == ["Mailed.", "Some program."]


@pytest.mark.parametrize("name", ["../up.md", "/etc/up.md", "a/../../up.md", "C:\\up.md", "a\\..\\..\\up.md"])
def test_a_zip_that_names_a_path_outside_itself_is_refused_whole(keyword_memory, zipped, name):
    report = keyword_memory.add(zipped("a.zip", {"fine.md": "Fine.", name: "Up."}))
    assert report.added == 0 and "outside itself" in report.skipped[0].reason


@pytest.mark.parametrize("cut", [0, 30])
def test_a_zip_that_expands_without_bound_is_refused(keyword_memory, zipped, cut):
    path = zipped("a.zip", {"a.txt": b"a" * 60_000_000})
    path.write_bytes(path.read_bytes()[: -cut or None])
    report = keyword_memory.add(path)
    assert report.added == 0 and "250 times" in report.skipped[0].reason


def test_a_zip_that_understates_its_size_gives_no_more_than_it_states(keyword_memory, zipped):
    path = zipped("a.zip", {"a.txt": b"a " * 30_000_000})
    path.write_bytes(path.read_bytes().replace((60_000_000).to_bytes(4, "little"), (100).to_bytes(4, "little")))
    report = keyword_memory.add(path)
    assert report.added == 0 and "damaged" in report.skipped[0].reason


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_a_cut_download_gives_what_arrived_and_the_next_the_rest(keyword_memory, zipped, method):
    path = zipped("a.zip", {"a.md": "Noted.", "conversations.json": EXPORT}, method)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    report = keyword_memory.add(path)
    assert 50 < report.added < 150 and "cut short or damaged, at conversations.json" in report.skipped[0].reason
    path.write_bytes(whole)
    assert keyword_memory.add(path).added == 201 - report.added


def test_what_is_no_zip_says_so(keyword_memory, write):
    assert "Download it again" in keyword_memory.add(write("a.zip", "<html>Link expired</html>")).skipped[0].reason
