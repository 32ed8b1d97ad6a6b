import json
import random
import zipfile

import pytest
from exports import chatgpt, mail, mbox

EXPORT = json.dumps([chatgpt(str(n), f"Question {random.Random(n).random()}") for n in range(200)])


def test_a_zip_is_read_as_its_folder_would_be(keyword_memory, zipped, kept):
    files = {"Takeout/Mail/All.mbox": mbox(mail("a", "Mailed.")), "vault/2024-03-04.md": "Noted.", "a.jpg": b"\xff"}
    hidden = {".obsidian/a.md": "No.", "__MACOSX/vault/._a.md": "No.", "id_rsa": "No."}
    report = keyword_memory.add(zipped("takeout.zip", files | hidden))
    assert [(chunk.text, chunk.time.day) for chunk in kept()] == [("Mailed.", 1), ("Noted.", 4)]
    assert "1 file of other kinds" in report.notes[0]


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


@pytest.mark.parametrize("is_in_folder", [False, True])
def test_an_export_in_a_zip_inside_a_zip_is_read(stored, zipped, is_in_folder):
    files = {"conversations-000.json": json.dumps([chatgpt("a", "Which knot?")]), "chat.html": "<p>Which knot?</p>"}
    inner = zipped("inner", files).read_bytes()
    path = zipped("Downloads/openai.zip", {"User Online Activity/Conversations__1-chatgpt-0001.zip": inner})
    assert [chunk.text for chunk in stored(path.parent if is_in_folder else path)] == ["Which knot?"]


def test_zips_are_followed_only_so_deep(keyword_memory, zipped, kept):
    files = {}
    for level in (3, 2, 1, 0):
        path = zipped("a.zip", files | {"note.md": f"Level {level}."})
        files = {"inner.zip": path.read_bytes()}
    assert "too deep" in keyword_memory.add(path).notes[0]
    assert sorted(chunk.text for chunk in kept()) == ["Level 0.", "Level 1.", "Level 2."]


def test_inner_zips_share_the_limit_of_the_outer_one(keyword_memory, zipped):
    inner = zipped("inner", {"zeros.bin": bytes(20 * 2**20)}).read_bytes()
    [skipped] = keyword_memory.add(zipped("a.zip", {"1.zip": inner, "2.zip": inner, "a.md": "Fine."})).skipped
    assert skipped.reason.startswith("2.zip: It unpacks to over")
