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


@pytest.fixture
def folder(write):
    first, *_ = [write(f"things/{name}", text) for name, text in FILES.items()]
    return first.parent


def test_a_dropped_folder_is_read_as_one_on_disk_and_says_what_it_left_out(page, keyword_memory, folder, tmp_path):
    with Memory(tmp_path / "other") as other:
        other.add(folder, embed=False)
        assert texts(other) == READ
    uploads = []
    page.on("request", lambda request: uploads.append(request.url) if "/api/files" in request.url else None)
    page.goto("/welcome")
    box, chromium = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    drag = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        chromium.send("Input.dispatchDragEvent", {"type": step, **drag})
    expect(page.get_by_text("Added 3 passages.")).to_be_visible()
    expect(page.get_by_text("Passed over 1 file of other kinds (.mov)")).to_be_visible()
    expect(page.get_by_text("site.pem: It looks like a file of keys")).to_be_visible()
    assert texts(keyword_memory) == READ
    assert uploads and not any(word in url for url in uploads for word in ("pem", "Login", "LICENSE", "mov"))
    page.audit()


@pytest.mark.parametrize("path", ["loose.md", "", "a/" * 200 + "deep.md"])
def test_a_listing_that_is_not_of_a_folder_is_refused(api, path):
    assert "FOLDER/NAME" in api.post("/folder", json={"paths": [path]}).json()["error"]
