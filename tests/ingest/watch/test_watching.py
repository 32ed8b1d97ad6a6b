import json
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest
from exports import calendar, event, mail

from stilltrue import Memory, StilltrueError
from stilltrue.ingest.watch.check import retry_seconds

NOW = datetime(2026, 3, 9, 12)
LINES = "<html><body><p>Updated {}</p><ul><li id=red>Red line: {}</li><li>Blue line: closed</li></ul></body></html>"


def texts(chunks):
    return sorted(chunk.text for chunk in chunks)


def serve(site, body, status=200, **headers):
    site.pages["/"] = status, {"Content-Type": "text/html", **headers}, body.encode()
    return site.url + "/"


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(memory):
    stop, checks = threading.Event(), queue.Queue()
    thread = threading.Thread(target=lambda: [checks.put(checked) for checked in memory.keep_watching(stop)])
    thread.start()
    try:
        yield checks
    finally:
        stop.set()
        thread.join()


def test_changed_moved_and_deleted_files(keyword_memory, write, kept):
    edited, moved, deleted = (write(f"{name}.md", f"To be {name}.") for name in ("edited", "moved", "deleted"))
    assert keyword_memory.watch(edited.parent).report.added == 3
    [before] = keyword_memory.search("moved").hits
    edited.write_text("Now edited.")
    moved = moved.rename(write("inner/new.md", ""))
    deleted.unlink()
    [checked] = keyword_memory.check_watches()
    assert (checked.report.added, checked.report.removed, texts(kept())) == (1, 2, ["Now edited.", "To be moved."])
    assert keyword_memory.show(before.id).url == moved.as_uri()


def test_a_deleted_file_leaves_its_messages_and_what_a_copy_holds(keyword_memory, write, kept):
    gone = [write("a.eml", bytes(mail("1", "Mailed."))), write("a.md", "Twice.")]
    keyword_memory.watch(write("b.md", "Twice.").parent)
    for path in gone:
        path.unlink()
    keyword_memory.check_watches()
    assert texts(kept()) == ["Mailed.", "Twice."] and kept()[1].url.endswith("b.md")


def test_a_folder_that_is_missing_fails_and_keeps_its_text(keyword_memory, write, kept):
    folder = write("a.md", "Kept.").parent
    keyword_memory.watch(folder)
    away = folder.rename(folder.with_name("away"))
    keyword_memory.check_watches()
    assert texts(kept()) == ["Kept."] and "Its text is kept" in keyword_memory.status().watches[0].error
    away.rename(folder)
    assert keyword_memory.check_watches()[0].watch.error is None


def test_a_running_watch_sees_changes_as_they_come(keyword_memory, write, kept, home):
    first = write("notes/a.md", "One.")
    with running(keyword_memory):
        with Memory(home, now=NOW) as other:
            other.watch(first.parent)
        write("notes/deep/er/b.md", "Two.")
        until(lambda: keyword_memory.search("two").hits)
        write("notes/.a.md.tmp", "Three.").replace(first)
        shutil.rmtree(first.parent / "deep")
        until(lambda: not keyword_memory.search("one").hits + keyword_memory.search("two").hits)
    assert texts(kept()) == ["Three."]


def test_a_running_watch_embeds_what_it_reads(memory, write):
    memory.watch(write("a.md", "One.").parent, embed=False)
    with running(memory):
        write("b.md", "The dog was taken to the vet.")
        until(lambda: memory.search("puppy at the animal doctor").hits)


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_a_page_is_fetched_only_if_it_has_changed(keyword_memory, site, kept, header):
    keyword_memory.watch(serve(site, "<p>Open at nine.</p>", **{header: "Mon, 02 Mar 2026 09:00:00 GMT"}))
    keyword_memory.check_watches()
    serve(site, "<p>Open at ten.</p>", **{header: "Tue, 03 Mar 2026 09:00:00 GMT"})
    keyword_memory.check_watches()
    assert (site.answered, texts(kept())) == ([200, 304, 200], ["Open at ten."])


def test_a_page_is_fetched_on_schedule_and_once_however_many_run(home, site):
    with Memory(home) as one, Memory(home) as two:
        one.config.set("embedder.model", "none")
        one.watch(serve(site, "<p>Open.</p>"), every="1s")
        with running(one), running(two):
            started = time.monotonic()
            until(lambda: len(site.asked) > 3)
        assert len(site.asked) <= 2 + time.monotonic() - started


def test_a_failing_page_backs_off_shows_in_status_and_keeps_its_text(keyword_memory, site, kept, cli):
    watch = keyword_memory.watch(serve(site, "<p>Open.</p>"), every="5m").watch
    serve(site, "Down.", 503)
    waits = [keyword_memory.check_watches()[0].watch.due - watch.checked for _ in range(3)]
    assert waits == [timedelta(minutes=minutes) for minutes in (10, 20, 40)] and texts(kept()) == ["Open."]
    shown = cli("status")
    assert "1 failing" in shown.stdout and f"watch on {site.url}" in shown.stderr and "503" in shown.stderr
    serve(site, "Slow down.", 429, **{"Retry-After": 86400})
    assert keyword_memory.check_watches()[0].watch.due - watch.checked == timedelta(days=1)
    serve(site, "<p>Open.</p>")
    assert keyword_memory.check_watches()[0].watch.failures == 0


def test_the_wait_after_failures_has_a_ceiling():
    assert [retry_seconds(every, 10**6, None) / 3600 for every in (60, 86400)] == [6, 24]


@pytest.mark.parametrize("pick", [{"select": "#red"}, {"line": "RED line"}])
def test_a_tied_page_replaces_its_fact_when_its_part_changes(keyword_memory, site, home, pick):
    keyword_memory.watch(serve(site, LINES.format(0, "good service")), subject="Red line", attribute="status", **pick)
    for hour, state in enumerate(["good service", "severe delays", "severe delays", "good service"], 1):
        serve(site, LINES.format(hour, state))
        with Memory(home, now=NOW + timedelta(hours=hour)) as later:
            assert len(later.check_watches()[0].report.learnt) == (hour % 2 == 0)
            [fact] = later.facts()
            answer = later.ask("What is the status of the Red line?")
            assert state in fact.value and state in answer.text and answer.sources
    with Memory(home, now=NOW + timedelta(hours=9)) as later:
        assert "severe delays" in later.facts(as_of=NOW + timedelta(hours=3))[0].value


def test_a_page_that_stays_the_same_keeps_its_fact_fresh(keyword_memory, site, home):
    url = serve(site, '{"shops": [{"hours": "9 to 5"}]}', ETag="a", **{"Content-Type": "application/json"})
    keyword_memory.watch(url, subject="Bakery", attribute="hours", select="shops[0].hours", kind="hours")
    with Memory(home, now=NOW + timedelta(days=20)) as later:
        assert later.facts() == []
        later.check_watches()
        assert site.answered[-1] == 304 and later.facts()[0].freshness > 0.99


def test_a_page_that_lost_its_part_fails_and_leaves_the_fact(keyword_memory, site):
    keyword_memory.watch(serve(site, LINES.format(0, "good")), subject="Red line", attribute="status", select="#red")
    serve(site, "<html><p>We have a new look.</p></html>")
    assert "'#red'" in keyword_memory.check_watches()[0].watch.error
    assert [fact.value for fact in keyword_memory.facts()] == ["Red line: good"]


def test_a_page_replaces_what_was_known_of_its_slot(keyword_memory, site):
    keyword_memory.remember("It opens at 8.", subject="Bakery", attribute="hours", value="8 to 4", time="2026-03-08")
    keyword_memory.watch(serve(site, "<html><p>9 to 5</p></html>"), subject="Bakery", attribute="hours")
    assert [fact.value for fact in keyword_memory.facts()] == ["9 to 5"]


def test_an_erased_value_stays_out_until_the_page_changes(keyword_memory, site, home):
    keyword_memory.watch(serve(site, "<html><p>9 to 5</p></html>"), subject="Bakery", attribute="hours")
    keyword_memory.forget(keyword_memory.facts()[0].id)
    with Memory(home, now=NOW + timedelta(hours=1)) as later:
        later.check_watches()
        assert later.facts() == []
        serve(site, "<html><p>9 to 6</p></html>")
        later.check_watches()
        assert [fact.value for fact in later.facts()] == ["9 to 6"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"every": "10"}, "with its unit"),
        ({"every": 0}, "from a minute"),
        ({"subject": "Bakery"}, "give both"),
        ({"subject": "me", "attribute": "city"}, "about you"),
        ({"subject": "Bakery", "attribute": "hours", "select": "#none"}, "It is not watched"),
        ({"subject": "Bakery", "attribute": "hours", "select": "[["}, "no CSS selector"),
        ({"learn": True}, "Leave out --learn"),
    ],
)
def test_a_mistaken_watch_is_not_kept(keyword_memory, site, options, told):
    with pytest.raises(StilltrueError, match=told):
        keyword_memory.watch(serve(site, "<html><p>Open.</p></html>"), **options)
    assert keyword_memory.watches() == []


def test_a_mistaken_change_leaves_the_watch_as_it_was(keyword_memory, site):
    tie = {"subject": "Red line", "attribute": "status"}
    keyword_memory.watch(serve(site, LINES.format(0, "good")), select="#red", **tie)
    with pytest.raises(StilltrueError, match="#rde"):
        keyword_memory.watch(site.url + "/", select="#rde", **tie)
    assert keyword_memory.check_watches()[0].watch.error is None


def test_a_watch_stays_in_its_scope_whoever_runs_it(keyword_memory, write, home, kept):
    with Memory(home, scope="shop") as shop, Memory(home, scope="other") as other:
        shop.watch(write("a.md", "One.").parent)
        assert other.watches() == []
    write("b.md", "Two.")
    keyword_memory.check_watches()
    assert [chunk.scope for chunk in kept()] == ["shop", "shop"]


def test_forgetting_a_source_ends_its_watch(keyword_memory, write):
    folder = write("a.md", "One.").parent
    keyword_memory.watch(folder)
    assert keyword_memory.forget(source=folder).counts["watches"] == 1 and keyword_memory.watches() == []


def test_the_command_stores_runs_lists_and_removes(cli, keyword_memory, write, site):
    folder, url = write("a.md", "One.").parent, serve(site, "<p>Open.</p>").replace("//", "//ana:made-up@")
    assert cli("watch", folder, url, "--once").returncode == 0
    listed = cli("watch", "--list").stdout
    assert "every hour" in listed and str(folder) in listed and "made-up" not in listed
    with subprocess.Popen([sys.executable, "-m", "stilltrue", "watch"], stdout=subprocess.PIPE, text=True) as process:
        try:
            write("b.md", "Two.")
            until(lambda: keyword_memory.search("two").hits)
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert cli("watch", "--remove", folder).returncode == 0 and keyword_memory.search("one").hits
    assert [watch["id"] for watch in json.loads(cli("watch", "--list", "--json").stdout)] == ["watch_2"]


@pytest.mark.parametrize("instead", ["", "<html><p>Please sign in.</p></html>", "BEGIN:VCALENDAR\nBEGIN:VEVENT\n"])
def test_a_calendar_outlives_a_wrong_reply_and_recovers(keyword_memory, site, kept, instead):
    whole = calendar(event("a", "Survey", ":20240301T090000Z"))
    keyword_memory.watch(serve(site, whole, ETag="a", **{"Content-Type": "text/calendar"}))
    serve(site, instead, ETag="b")
    assert keyword_memory.check_watches()[0].watch.error and texts(kept()) == ["Survey, 09:00"]
    serve(site, whole, ETag="a", **{"Content-Type": "text/calendar"})
    assert keyword_memory.check_watches()[0].watch.error is None and texts(kept()) == ["Survey, 09:00"]


def test_deleting_the_later_calendar_brings_back_the_earlier_ones_event(keyword_memory, write, kept):
    write("a.ics", calendar(event("a", "Survey", ":20240301T090000Z", "DTSTAMP:20240201T000000Z")))
    later = write("b.ics", calendar(event("a", "Survey", ":20240301T110000Z", "DTSTAMP:20240202T000000Z")))
    keyword_memory.watch(later.parent)
    later.unlink()
    keyword_memory.check_watches()
    assert texts(kept()) == ["Survey, 09:00"]


def test_a_heading_brings_the_short_lines_under_it(keyword_memory, site):
    page = "<html><h2>Opening hours</h2><p>Mon-Fri 8-18</p><p>Sun closed</p><h2>About us</h2><p>Since 1990</p></html>"
    keyword_memory.watch(serve(site, page), subject="Bakery", attribute="hours", line="opening hours")
    assert keyword_memory.facts()[0].value == "Opening hours: Mon-Fri 8-18; Sun closed"
