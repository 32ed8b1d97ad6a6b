import threading
import time
from email.utils import formatdate

import pytest
from servers.json_service import HANG_UP, STALL, TRICKLE, JsonService, Reply

from stilltrue.errors import StilltrueError
from stilltrue.net import JsonRequest, NetworkClient, NoResponseError, is_loopback


class Service(JsonService):
    def answer(self, request):
        return Reply(200, [1])


@pytest.fixture
def server():
    with Service() as running:
        yield running


def call(url, seconds=30, log=lambda purpose, url: None):
    return NetworkClient(log).request_json(
        "fetch places", JsonRequest(url, {"X-Key": "secret"}, {"q": "private"}), seconds
    )


def test_a_call_is_logged_before_it_is_made_and_without_its_query(server):
    log = []
    assert call(server.url, log=lambda *entry: log.append((*entry, len(server.requests)))).json == [1]
    assert log == [("fetch places", server.url, 0)] and server.requests[0].query == {"q": "private"}


def test_a_call_that_is_logged_too_late_is_never_made(server):
    free, workers = threading.Event(), []

    def log(*_):
        workers.append(threading.current_thread())
        free.wait(30)

    with pytest.raises(StilltrueError, match="could not be logged"):
        call(server.url, 0.2, log)
    free.set()
    workers[0].join(30)
    assert server.requests == []


def test_a_redirect_does_not_take_the_key_elsewhere(server):
    with Service() as elsewhere:
        server.faults = [Reply(307, headers={"Location": elsewhere.url})]
        assert call(server.url).status == 307 and elsewhere.requests == []


def test_a_local_server_is_not_reached_through_a_proxy(server, monkeypatch):
    with Service() as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert call(server.url).json == [1] and proxy.requests == []


def test_loopback_is_known_in_each_of_its_spellings():
    assert all(is_loopback(f"http://{host}:1/v1") for host in ("LocalHost", "127.0.0.2", "[::1]", "0.0.0.0"))
    assert not any(is_loopback(f"http://{host}") for host in ("localhost.example", "127.0.0.1.example", "192.0.2.1"))


@pytest.mark.parametrize("fault", [STALL, TRICKLE])
def test_the_deadline_holds_whatever_the_server_does(server, fault):
    server.faults, start = [fault], time.monotonic()
    with pytest.raises(NoResponseError, match="in time"):
        call(server.url, 1)
    assert time.monotonic() - start < 15


@pytest.mark.parametrize(
    "fault", [HANG_UP, Reply(200, b"[", {"Content-Length": 9}), Reply(200, b"[]", {"Content-Encoding": "gzip"})]
)
def test_a_broken_reply_is_no_answer(server, fault):
    server.faults = [fault]
    with pytest.raises(NoResponseError, match="broken reply"):
        call(server.url)


def test_an_endless_reply_is_cut_off(server, monkeypatch):
    monkeypatch.setattr("stilltrue.net.MAX_RESPONSE_BYTES", 2**20)
    server.faults = [Reply(200, b" " * 2**21)]
    with pytest.raises(NoResponseError, match="over 1 MB"):
        call(server.url)


@pytest.mark.parametrize("url", ["http://[::1", "http://127.0.0.1:port"])
def test_an_address_that_cannot_be_read_is_an_expected_failure(url):
    with pytest.raises(NoResponseError):
        call(url)


def test_retry_after_is_seconds_or_a_date(server):
    values = ["7", formatdate(time.time() + 3600, usegmt=True), "soon"]
    server.faults = [Reply(429, headers={"Retry-After": value}) for value in values]
    assert [call(server.url).retry_after for _ in values] == [7, pytest.approx(3600, abs=120), None]
