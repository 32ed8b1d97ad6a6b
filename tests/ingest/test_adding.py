import io
import os

import pytest

from stilltrue import StilltrueError, net
from stilltrue.sources.files import plain_text

HTML = {"Content-Type": "text/html"}


def test_one_bad_file_is_reported_and_the_rest_go_on(keyword_memory, write):
    write("a.txt", "alpha")
    write("broken.docx", b"not a zip")
    write("broken.pdf", b"%PDF-1.7 and no more")
    write("empty.md", "\n\n")
    write("noise.txt", bytes(range(256)) * 20)
    report = keyword_memory.add(write("z/last.md", "omega").parent.parent)
    assert report.added == 2
    assert [(os.path.basename(entry.path), entry.reason[:14]) for entry in report.skipped] == [  # noqa: PTH119
        ("broken.docx", "It is damaged,"),
        ("broken.pdf", "It is damaged,"),
        ("empty.md", "It has no text"),
        ("noise.txt", "It is not text"),
    ]


def test_hidden_folders_packages_and_keys_are_passed_over(keyword_memory, write):
    pem = "-----BEGIN OPENSSH PRIVATE KEY-----\nsecret\n"
    for name in (
        ".git/notes.txt",
        "node_modules/x/README.md",
        "env/pyvenv.cfg",
        "env/x.txt",
        ".env",
        "id_rsa",
        "a.pem",
    ):
        write(name, "secret")
    write("innocent.txt", pem)
    write("song.mp3", b"ID3")
    folder = write("README", "wanted").parent
    (folder / "link.txt").symlink_to(folder / "id_rsa")
    (folder / "loop").symlink_to(folder)
    report = keyword_memory.add([folder, folder / ".env"])
    assert report.added == 1 and keyword_memory.search("secret").hits == []
    assert any("1 file of other kinds (.mp3)" in note for note in report.notes)


def test_the_home_is_never_imported(keyword_memory, home, write):
    write("a.txt", "alpha")
    assert keyword_memory.add([home.parent, home, home / "key"]).added == 1


def test_a_named_pipe_is_not_waited_on(keyword_memory, write):
    folder = write("a.txt", "alpha").parent
    os.mkfifo(folder / "pipe.txt")
    assert "not a regular file" in keyword_memory.add(folder).skipped[0].reason


def test_a_file_whose_name_is_not_utf8_is_read(stored, write):
    [chunk] = stored(write(os.fsdecode(b"caf\xe9.txt"), "alpha"))
    assert chunk.title == "caf\ufffd"


@pytest.mark.parametrize("source", ["no/such/file.txt", "Some text that is no path.", 7, b"bytes", None])
def test_what_cannot_be_a_source_is_an_error(keyword_memory, source):
    with pytest.raises(StilltrueError):
        keyword_memory.add(source)


def test_a_stream_is_read_as_records_or_as_text(stored):
    stored(io.BytesIO(b'{"text": "alpha", "author": "Ana"}\n{"text": "beta"}\n'))
    chunks = stored(io.StringIO("Just a line."))
    assert [(chunk.text, chunk.author) for chunk in chunks] == [
        ("alpha", "Ana"),
        ("beta", None),
        ("Just a line.", None),
    ]


def test_a_file_past_the_limit_is_refused(keyword_memory, write, monkeypatch):
    monkeypatch.setattr(plain_text, "MAX_MB", 1)
    assert "limit of 1 MB" in keyword_memory.add(write("big.txt", "word " * 300_000)).skipped[0].reason


def test_text_is_searchable_before_it_is_embedded(memory):
    seen = []

    def progress(step):
        if step.stage == "embedding" and not step.done:
            seen.append((step.total, len(memory.search("beagle").hits), memory.status().unembedded))

    assert memory.add({"text": "Our beagle turned nine."}, progress=progress).embedded == 1
    assert seen == [(1, 1, 1)]


def test_a_page_is_fetched_logged_and_replaced_when_it_changes(keyword_memory, site):
    site.pages["/old"] = 302, {"Location": "/hours"}, b""
    for hour in ("nine", "ten"):
        site.pages["/hours"] = 200, HTML, f"<title>Shop</title><p>We open at {hour}.</p>".encode()
        keyword_memory.add(f"{site.url}/old#top")
    [hit] = keyword_memory.search("open").hits
    assert (hit.text, hit.title, hit.url, hit.time.day) == ("We open at ten.", "Shop", f"{site.url}/old", 9)
    assert [request.url.removeprefix(site.url) for request in keyword_memory.outbound()] == site.asked
    assert site.asked == ["/old", "/hours"] * 2


def test_a_password_in_a_url_is_neither_stored_nor_logged(keyword_memory, site):
    site.pages["/a.txt"] = 200, {"Content-Type": "text/plain; charset=koi8-r"}, "да".encode("koi8-r")
    keyword_memory.add(site.url.replace("//", "//me:hunter2@") + "/a.txt")
    assert keyword_memory.show("chunk_1").text == "да"
    assert "hunter2" not in repr([keyword_memory.show("chunk_1"), keyword_memory.outbound()])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, {}, b""), "404"),
        ((302, {"Location": "/"}, b""), "redirects"),
        ((302, {"Location": "file:///nothing.txt"}, b""), "only http"),
        ((200, {"Content-Length": 999}, b"cut"), "could not be fetched"),
        ((200, {}, b"x" * 3000), "over"),
    ],
    ids=["missing", "loop", "to a file", "cut short", "too large"],
)
def test_a_failed_fetch_is_reported_with_its_cause(keyword_memory, site, monkeypatch, reply, cause):
    monkeypatch.setattr(net, "MAX_RESPONSE_BYTES", 2000)
    site.pages["/"] = reply
    report = keyword_memory.add([site.url, {"text": "The rest goes on."}])
    assert report.added == 1 and cause in report.skipped[0].reason
