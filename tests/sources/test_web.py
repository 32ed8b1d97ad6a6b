import time
from datetime import UTC, datetime

import pytest
from servers.json_service import HANG_UP, TRICKLE, Reply
from servers.web import Brave, SearXNG

from stilltrue.errors import StilltrueError
from stilltrue.net import NetworkClient
from stilltrue.sources import web_search
from stilltrue.sources.web_search import WebResult

KEY = "BSA-test-91c2"
FERRY = {"title": "Ferries", "url": "https://port.example/ferries", "text": "The first boat leaves at nine."}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)


@pytest.fixture(params=[SearXNG, Brave])
def server(request):
    with request.param([FERRY]) as running:
        yield running


def search(server, query="ferry times", ending="", log=lambda *_: None, seconds=30, **options):
    settings = {"web.provider": type(server).__name__.lower(), "web.base_url": server.url + ending}
    return web_search.search(query, settings, NetworkClient(log), seconds=seconds, **options)


def failure(server, **options):
    with pytest.raises(StilltrueError) as caught:
        search(server, **options)
    assert KEY not in str(caught.value) and "ferry" not in str(caught.value)
    return str(caught.value)


def test_a_search_gives_results_and_logs_the_address_with_the_query(server):
    log = []
    assert search(server, "ferry & café?", log=lambda *entry: log.append(entry)) == [WebResult(**FERRY, time=None)]
    assert server.queries == ["ferry & café?"]
    assert log == [("search the web", server.url + server.requests[0].path + "?q=ferry & café?")]


def test_only_brave_gets_the_key(server):
    search(server)
    assert (KEY in str(server.requests[0].headers)) == isinstance(server, Brave)


@pytest.mark.parametrize(
    ("engine", "ending"), [(SearXNG, "/"), (SearXNG, "/search"), (Brave, "/res/v1/"), (Brave, "/res/v1/web/search")]
)
def test_an_address_is_taken_as_people_type_it(engine, ending):
    with engine([FERRY]) as server:
        assert len(search(server, ending=ending)) == 1


def test_results_are_plain_and_bounded(server):
    text = "Fish &amp; <b>chip</b>s<br>1 < 2 <script>alert(1)</script>\x1b[31m&lt;em&gt;\x00\n it&#x27;s"
    server.results = [
        {**FERRY, "title": "<strong>Ferr</strong>ies\x07", "text": text},
        {"title": "t" * 5000, "url": "https://long.example/a b", "text": "word " * 5000},
        {"title": None, "url": "https://bare.example/", "text": 7},
    ]
    marked, long, bare = search(server)
    assert (marked.title, marked.text) == ("Ferries", "Fish & chips 1 < 2 <em> it's")
    assert (len(long.title), len(long.text), long.text[-1], long.url[-5:]) == (200, 1000, "…", "a%20b")
    assert (bare.title, bare.text) == ("bare.example", "")


def test_copies_and_what_is_no_web_link_do_not_count_towards_the_limit(server):
    bad = ["javascript:alert(1)", "file:///notes", "https://", "http://[", None, "https://a.example/\x1b[2J"]
    bad += ["https://bank.example@b.example/", "https://a.example/" + "x" * 2000]
    copies = ["https://a.example/x", "http://A.example/x/", "https://a.example/x#top"]
    server.results = [{**FERRY, "url": url} for url in [*bad, *copies, "https://a.example/x?p=2", "https://c.example"]]
    assert [result.url for result in search(server, limit=2)] == ["https://a.example/x", "https://a.example/x?p=2"]


def test_a_date_is_kept_if_it_can_be_read(server):
    times = ["2026-03-02T09:30:00", "2026-03-02T10:30:00+01:00", "3 days ago", {"year": 2026}]
    server.results = [{**FERRY, "url": f"https://{n}.example", "time": when} for n, when in enumerate(times)]
    assert [result.time for result in search(server)] == [datetime(2026, 3, 2, 9, 30, tzinfo=UTC)] * 2 + [None] * 2


def test_finding_nothing_is_no_failure(server):
    server.results = []
    assert search(server) == []


@pytest.mark.parametrize("query", ["a " * 80, "long" * 200, "is it late !!", "lone \ud800"])
def test_a_query_is_made_acceptable(server, query):
    assert len(search(server, query)) == 1


def test_an_empty_query_is_not_sent(server):
    assert "empty" in failure(server, query=" \x00\n") and server.requests == []


@pytest.mark.parametrize(
    ("provider", "key", "fix"),
    [
        ("none", KEY, "config set web.provider"),
        ("searxng", KEY, "config set web.base_url"),
        ("brave", "", "Set BRAVE_API_KEY"),
        ("brave", f"{KEY}\n{KEY}", "the key alone"),
    ],
)
def test_what_is_not_set_up_says_how_and_sends_nothing(monkeypatch, provider, key, fix):
    monkeypatch.setenv("BRAVE_API_KEY", key)
    with Brave([FERRY]) as server, pytest.raises(StilltrueError, match=fix) as caught:
        settings = {"web.provider": provider, "web.base_url": server.url if provider == "brave" else ""}
        web_search.search("ferry", settings, NetworkClient(lambda *_: None), seconds=30)
    assert KEY not in str(caught.value) and server.requests == []


def test_searxng_without_json_says_how_to_turn_it_on():
    with SearXNG([FERRY], formats=["html"]) as server:
        assert "Add `json` to `search.formats`" in failure(server)


def test_searxng_whose_engines_fail_does_not_pass_for_an_empty_web():
    with SearXNG([FERRY]) as server:
        server.unresponsive = [["duckduckgo", "CAPTCHA"]]
        assert len(search(server)) == 1
        server.results = []
        assert "engines did not answer" in failure(server)


def test_a_wrong_key_names_its_variable():
    with Brave([FERRY], key="another") as server:
        assert "Set BRAVE_API_KEY" in failure(server)


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (Brave.error(429, "RATE_LIMITED"), "Wait"),
        (Reply(503, f"{KEY} ferry".encode()), "Try again later"),
        (Reply(301, headers={"Location": "/moved"}), "redirects"),
        (Reply(404), "Check web.base_url"),
        (Reply(200, b"<h1>Sign in</h1>"), "Check web.base_url"),
        (Reply(200, b"[" * 100_000), "Check web.base_url"),
        (Reply(200, {"results": "none", "type": "search", "web": {"results": 3}}), "Check web.base_url"),
        (HANG_UP, "Check your connection"),
    ],
)
def test_a_failure_names_its_fix(server, fault, fix):
    server.faults = [fault]
    assert fix in failure(server) and len(server.requests) == 1


def test_a_slow_server_is_left_at_the_deadline(server):
    server.faults, start = [TRICKLE], time.monotonic()
    assert "in time" in failure(server, seconds=1) and time.monotonic() - start < 15
