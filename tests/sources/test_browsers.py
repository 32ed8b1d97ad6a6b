import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime

import apsw
import pytest

NEW_YEAR = 1_704_067_200 * 10**6
CHROMIUM_NEW_YEAR = 13_348_540_800 * 10**6
HOUR = 3600 * 10**6


@pytest.fixture
def chromium(write):
    """Open and locked, as while the browser runs."""
    write("Chrome/Default/Preferences", "{}")
    with closing(apsw.Connection(str(write("Chrome/Default/History", b"")))) as sql:
        sql.execute(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE;"
            "CREATE TABLE urls (id INTEGER PRIMARY KEY, url, title, hidden);"
            "CREATE TABLE visits (id INTEGER PRIMARY KEY, url, visit_time, transition)"
        ).fetchall()
        yield sql


def visit(sql, url, title, hour, transition=0x30000001):
    sql.execute(
        "INSERT INTO urls VALUES (NULL, ?, ?, 0); INSERT INTO visits VALUES (NULL, last_insert_rowid(), ?, ?)",
        (url, title, CHROMIUM_NEW_YEAR + hour * HOUR, transition),
    )


def test_a_page_counts_once_a_day_without_frames_and_redirects(stored, chromium):
    for hour in (9, 15, 33):
        visit(chromium, "https://example.org/knots", "(3) Knots", hour)
    visit(chromium, "https://example.org/advert", "Frame", 9, 3)
    visit(chromium, "https://example.org/hop", "Hop", 9, 0x10000000)
    visit(chromium, "chrome://settings", "Settings", 9)
    chunks = stored(chromium.filename)
    assert [(chunk.text, chunk.app, chunk.url) for chunk in chunks] == [
        ("Knots", "Chrome", "https://example.org/knots")
    ] * 2
    assert [chunk.time for chunk in chunks] == [datetime(2024, 1, day, 9, tzinfo=UTC) for day in (1, 2)]


def test_login_tokens_are_not_stored(stored, chromium):
    visit(chromium, "https://ana:made-up@example.org/reset?q=knots&access_token=made-up#id_token=made-up", None, 9)
    [chunk] = stored(chromium.filename)
    assert "made-up" not in f"{chunk.text} {chunk.url}" and "q=knots" in chunk.url


def test_visits_outlive_the_browsers_own_memory(keyword_memory, chromium):
    visit(chromium, "https://example.org/old", "Old", 9)
    keyword_memory.add(chromium.filename)
    chromium.execute("DELETE FROM visits")
    visit(chromium, "https://example.org/new", "New", 3000)
    report = keyword_memory.add(chromium.filename)
    assert (report.added, report.removed, keyword_memory.status().chunks) == (1, 0, 2)


def test_of_a_profile_only_history_and_bookmarks_are_read(stored, chromium, write):
    visit(chromium, "https://example.org/knots", "Knots", 9)
    link = {"type": "url", "name": "Tides", "url": "https://example.org/tides", "date_added": str(CHROMIUM_NEW_YEAR)}
    roots = {"bookmark_bar": {"children": [{"type": "folder", "name": "Boats", "children": [link]}]}}
    write("Chrome/Default/Bookmarks", json.dumps({"checksum": "0", "roots": roots}, indent=3))
    write("Chrome/Default/Extensions/a/README.md", "No.")
    bookmark, seen = stored(write("Chrome/Local State", "{}").parent)
    assert (bookmark.text, bookmark.heading, bookmark.time.year, seen.text) == (
        "Tides",
        "Bookmarks › Boats",
        2024,
        "Knots",
    )


def test_exported_bookmarks(stored, write):
    page = """<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p><DT><H3>Boats</H3><DL><p>
        <DT><A HREF="https://example.org/?a=1&amp;b=2" ADD_DATE="1704067200">Tides &amp; times</A></DL><p>
        <DT><A HREF="javascript:go()">Script</A><DT><A HREF="https://example.org/top">Top</A></DL>"""
    assert [(chunk.text, chunk.heading, chunk.url) for chunk in stored(write("bookmarks.html", page))] == [
        ("Tides & times", "Bookmarks › Boats", "https://example.org/?a=1&b=2"),
        ("Top", "Bookmarks", "https://example.org/top"),
    ]


def test_firefox_gives_visits_that_are_only_in_its_log_and_is_left_untouched(keyword_memory, write, kept):
    path = write("places.sqlite", b"")
    with closing(apsw.Connection(str(path))) as sql:
        sql.execute(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
            "CREATE TABLE moz_places (id INTEGER PRIMARY KEY, url, title, hidden);"
            "CREATE TABLE moz_historyvisits (place_id, visit_date, visit_type);"
            "CREATE TABLE moz_bookmarks (id INTEGER PRIMARY KEY, type, fk, parent, title, dateAdded);"
            "INSERT INTO moz_places VALUES (1, 'https://example.org/', 'Knots', 0), (2, 'place:sort=8', NULL, 0);"
            f"INSERT INTO moz_bookmarks VALUES (8, 1, 1, 3, 'Ties', {NEW_YEAR}), (9, 1, 2, 3, 'Query', {NEW_YEAR})"
        ).fetchall()
        keyword_memory.add(path)
        sql.execute("INSERT INTO moz_historyvisits VALUES (1, ?, 1)", (NEW_YEAR + HOUR,))
        before = {file: file.stat().st_mtime_ns for file in path.parent.iterdir()}
        assert keyword_memory.add(path).added == 1
        assert before == {file: file.stat().st_mtime_ns for file in path.parent.iterdir()}
    assert [(chunk.text, chunk.app, chunk.time.hour) for chunk in kept()] == [
        ("Ties", "Firefox", 0),
        ("Knots", "Firefox", 1),
    ]


def test_a_cut_database_gives_what_can_be_reached(keyword_memory, chromium, write):
    with chromium:
        for number in range(2000):
            visit(chromium, f"https://example.org/{number}", f"Page {number}", number)
    whole = chromium.serialize("main")
    report = keyword_memory.add(write("History", whole[: len(whole) // 2]))
    assert 500 < report.added < 1500 and "cut short" in report.skipped[0].reason


def test_another_database_is_named_as_such(keyword_memory, write):
    with closing(apsw.Connection(str(path := write("a.db", b"")))) as sql:
        sql.execute("CREATE TABLE a (b)")
    assert "not Chromium's" in keyword_memory.add(path).skipped[0].reason


def test_the_history_of_a_real_chromium_is_read_while_it_runs(keyword_memory, site, tmp_path, kept, missing):
    program = shutil.which("chromium") or missing("Chromium is not installed. scripts/debian installs it in CI.")
    site.pages["/hop"] = 302, {"Location": "/knots"}, b""
    site.pages["/knots"] = 200, {"Content-Type": "text/html"}, b"<title>Eight knots</title>"
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--no-proxy-server"]
    flags += [
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    flags += [f"--user-data-dir={tmp_path / 'chromium'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    browser = subprocess.Popen([program, *flags, site.url + "/hop"], stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        deadline = time.monotonic() + 90  # It writes its history every ten seconds.
        while not kept() and time.monotonic() < deadline:
            time.sleep(1)
            keyword_memory.add([tmp_path / "chromium/Default/History"])
        assert browser.poll() is None
    finally:
        os.killpg(browser.pid, signal.SIGKILL)
        browser.wait()
    assert [(chunk.text, chunk.url) for chunk in kept()] == [("Eight knots", site.url + "/knots")]
    assert abs(kept()[0].time.timestamp() - time.time()) < 600


def test_the_copy_has_no_name_on_the_disk_while_it_is_read(keyword_memory, chromium, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    with chromium:
        for number in range(2500):
            visit(chromium, f"https://example.org/{number}", "Page", number)
    seen = []
    keyword_memory.add(chromium.filename, embed=False, progress=lambda _: seen.append(list(temporary.iterdir())))
    assert len(seen) > 2 and not any(seen)


def test_a_title_that_repeats_its_address_loses_the_secret_too(stored, chromium):
    visit(chromium, "https://example.org/reset?token=made-up", "example.org/reset?token=made-up", 9)
    assert [chunk.text for chunk in stored(chromium.filename)] == ["example.org/reset?token="]
