"""A dropped folder gives what `add` reads of it. All of it is made up."""

import pytest
from devices import texts
from playwright.sync_api import expect

from stilltrue import Memory

FILES = {
    "boat.adoc": "The mooring costs 90 euros.",
    "notes/README": "The key is under the step.",
    "notes/said.jsonl": '{"text": "Bring the oars."}',
    "notes/settings.json": '{"theme": "dark"}',
    "notes/film.mov": "not text",
    "notes/site.pem": "a made-up key",
    "notes/.hidden.md": "Hidden.",
    "node_modules/left-pad/README.md": "Installed.",
    "env/pyvenv.cfg": "home = /usr/bin",
    "env/LICENSE.txt": "Installed too.",
    "profile/History": "",
    "profile/Login Data": "A made-up login.",
}
READ = ["Bring the oars.", "The key is under the step.", "The mooring costs 90 euros."]
HIDDEN = "4 items (env, node_modules, .hidden.md, Login Data)"


@pytest.fixture
def folder(write):
    first, *_ = [write(f"things/{name}", text) for name, text in FILES.items()]
    return first.parent


def drop(page, folder):
    page.goto("/welcome")
    box, chromium = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    drag = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        chromium.send("Input.dispatchDragEvent", {"type": step, **drag})


def test_a_dropped_folder_is_read_as_one_on_disk_and_says_what_it_left_out(page, keyword_memory, folder, tmp_path):
    with Memory(tmp_path / "other") as other:
        assert any(HIDDEN in note for note in other.add(folder, embed=False).notes)
        assert texts(other) == READ
    uploads = []
    page.on("request", lambda request: uploads.append(request.url) if "/api/files" in request.url else None)
    drop(page, folder)
    expect(page.get_by_text("Added 3 passages.")).to_be_visible()
    expect(page.get_by_text("Passed over 1 file of other kinds (.mov)")).to_be_visible()
    expect(page.get_by_text("site.pem: It looks like a file of keys")).to_be_visible()
    expect(page.get_by_text(HIDDEN)).to_be_visible()
    assert texts(keyword_memory) == READ
    assert uploads and not any(word in url for url in uploads for word in ("pem", "Login", "LICENSE", "mov"))
    page.audit()


def test_dropped_notes_are_dated_and_told_apart_by_their_folders(page, write, kept):
    texts = {
        "03": "Ran to the pier and back.",
        "04": "Ran to the pier and back.",
        "05": "Ran to the pier and back again.",
    }
    first, *_ = [write(f"Journal/2024/{month}/14.md", text) for month, text in texts.items()]
    drop(page, first.parents[2])
    expect(page.get_by_text("Added 3 passages.")).to_be_visible()
    expect(page.get_by_text("a new version")).to_have_count(0)
    assert [f"{chunk.time:%F}" for chunk in kept()] == ["2024-03-14", "2024-04-14", "2024-05-14"]


@pytest.mark.parametrize("path", ["loose.md", "", "a/" * 200 + "deep.md"])
def test_a_listing_that_is_not_of_a_folder_is_refused(api, path):
    assert "FOLDER/NAME" in api.post("/folder", json={"paths": [path]}).json()["error"]
