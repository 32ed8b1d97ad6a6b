"""A real S3 server, and two relays that share each kind of store."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from devices import PASSPHRASE, assert_agree, opened, settle, texts
from servers import seaweed

from stilltrue import StilltrueError
from stilltrue.sync.relay.app import RelayAccounts, open_store
from stilltrue.sync.remotes import relay_client


@contextmanager
def relays(store, count=2):
    command = [sys.executable, "-m", "stilltrue", "relay", "--store", str(store), "--port", "0", "--json"]
    with ExitStack() as running:
        started = [running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(count)]
        for process in started:
            running.callback(process.kill)
        yield [(json.loads(process.stdout.readline())["url"], process) for process in started]


def copy_to_folder(store, under, folder):
    """Copy the blobs to a folder, where `opened` can read them."""
    for name in ["stilltrue.key", *batch_names(store, under)]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(store.get(f"{under}/{name}"))
    return folder


def batch_names(store, under):
    streams = [f"{root}/{device}" for root in store.folders(under) for device in store.folders(f"{under}/{root}")]
    return [f"{stream}/{file}" for stream in streams for file in store.files(f"{under}/{stream}")]


def sync_concurrently(laptop, desktop):
    """Both write and sync at the same time, and then one erases."""

    def work(memory, name):
        for n in range(5):
            memory.add({"text": f"Note {n} of the {name}."})
            assert memory.sync().faults == []

    laptop.add({"text": "The safe's code is zq4471."})
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, (laptop, desktop), ("laptop", "desktop")))
    settle(laptop, desktop)
    assert desktop.forget(matching="zq4471").counts["chunks"] == 1
    settle(desktop, laptop)
    assert len(texts(laptop)) == 10
    assert_agree(laptop, desktop)


def two_relays_serve_two_accounts(address, new, tmp_path):
    store = open_store(address)
    tokens = {name: RelayAccounts(store).add(name) for name in ("first", "second")}
    with relays(address) as ((one, process), (other, _)):
        laptop, desktop, stranger = new("laptop-r"), new("desktop-r"), new("stranger")
        laptop.sync(one, PASSPHRASE, token=tokens["first"])
        desktop.sync(other, PASSPHRASE, token=tokens["first"])
        sync_concurrently(laptop, desktop)
        assert "new remote" in stranger.sync(one, PASSPHRASE, token=tokens["second"]).notes[0]
        assert texts(stranger) == []

        def claim(n):
            with closing(relay_client.RelayRemote((one, other)[n % 2], tokens["second"], lambda _: None)) as client:
                return client.put("claim", b"%d" % n, replace=False)

        with ThreadPoolExecutor(8) as pool:
            claims = list(pool.map(claim, range(8)))
        assert sum(claims) == 1 and store.get("blobs/second/claim") == b"%d" % claims.index(True)

        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        laptop.add({"text": "After one relay has gone."})
        assert laptop.sync(other, token=tokens["first"]).sent == 2
    readable = opened(copy_to_folder(store, "blobs/first", tmp_path / "copy-r"))
    assert b"Note 4" in readable and b"zq4471" not in readable


def test_two_relays_share_a_folder(new, tmp_path):
    two_relays_serve_two_accounts(str(tmp_path / "store"), new, tmp_path)


def test_a_real_s3_server_on_its_own_and_behind_two_relays(new, tmp_path, missing, monkeypatch):
    """One test, since the server takes seconds to start."""
    if not seaweed.PROGRAM:
        missing("SeaweedFS is not installed. scripts/seaweedfs installs it.")
    address, laptop, desktop = f"s3://{seaweed.BUCKET}/mine", new("laptop"), new("desktop")
    with seaweed.seaweed(tmp_path) as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        two_relays_serve_two_accounts(f"s3://{seaweed.BUCKET}/relay", new, tmp_path)

        with pytest.raises(StilltrueError, match=r"NoSuchBucket|AccessDenied"):
            laptop.sync("s3://absent", PASSPHRASE)
        with monkeypatch.context() as wrong, pytest.raises(StilltrueError, match="refused the keys") as raised:
            wrong.setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
            laptop.sync(address, PASSPHRASE)
        assert "another-secret" not in str(raised.value) and laptop.syncing.status() is None

        laptop.sync(address, PASSPHRASE)
        with pytest.raises(StilltrueError, match=f"Did you mean {address}"):
            desktop.sync(address + "e", PASSPHRASE)
        desktop.sync(address, PASSPHRASE)
        store = open_store(f"s3://{seaweed.BUCKET}")
        # What was given once is used from then on, whatever a shell has for other work.
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for-other-work")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "for-other-work")
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"{environment['AWS_ENDPOINT_URL']}/elsewhere")
        sync_concurrently(laptop, desktop)
        readable = opened(copy_to_folder(store, "mine", tmp_path / "copy"))
        assert b"Note 4" in readable and b"zq4471" not in readable
    assert {(request.purpose, request.url.rpartition("/")[2]) for request in desktop.outbound()} == {
        ("sync", "memories")
    }
    assert len(desktop.outbound()) == 1 and desktop.status().outbound_requests > 20


def test_s3_is_not_asked_without_keys(new, monkeypatch):
    monkeypatch.setattr("obstore.store.S3Store", lambda *_, **__: pytest.fail("It would look for keys by itself."))
    with pytest.raises(StilltrueError, match="AWS_ACCESS_KEY_ID"):
        new("laptop").sync("s3://bucket", PASSPHRASE)


@contextmanager
def serving(answer):
    """`answer` is given the request, and returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_PUT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_store_without_conditional_writes_is_read_before_writing(monkeypatch):
    blobs = {}

    def answer(request):
        if request.headers["If-None-Match"]:
            return 501, {}, b"<Error><Code>NotImplemented</Code></Error>"
        if request.command == "PUT":
            blobs[request.path] = request.body
            return 200, {"ETag": '"1"'}, b""
        if request.path in blobs:
            return 200, {"ETag": '"1"', "Last-Modified": "Mon, 09 Mar 2026 12:00:00 GMT"}, blobs[request.path]
        return 404, {}, b"<Error><Code>NoSuchKey</Code></Error>"

    with serving(answer) as url:
        for name, value in (seaweed.KEYS | {"AWS_ENDPOINT_URL": url}).items():
            monkeypatch.setenv(name, value)
        store = open_store("s3://bucket")
        assert [store.put("name", data, replace=False) for data in (b"first", b"second")] == [True, False]
        assert store.get("name") == b"first"


@pytest.mark.parametrize(
    ("status", "headers", "told", "requests"),
    [
        (404, {}, "is not a stilltrue relay", 1),
        (200, {}, "is not a stilltrue relay", 1),
        (302, {"Location": "/elsewhere"}, "is not a stilltrue relay", 1),
        (401, {relay_client.RELAY_HEADER: "1"}, "does not know that token", 1),
        (503, {}, "likely to pass", 3),
    ],
)
def test_a_server_that_is_no_working_relay_is_named(new, monkeypatch, status, headers, told, requests):
    monkeypatch.setattr(relay_client, "_PAUSES", (0, 0))
    laptop = new("laptop")
    with serving(lambda _: (status, headers, b"<html>")) as url, pytest.raises(StilltrueError, match=told):
        laptop.sync(url, PASSPHRASE, token="a.b")
    assert laptop.status().outbound_requests == requests and laptop.status().sync is None


def test_an_account_reaches_only_its_own_blobs_until_its_token_ends(cli, tmp_path):
    store = tmp_path / "store"
    first, second = (cli("relay", "add", name, "--store", store).stdout.strip() for name in ("first", "second"))
    assert "taken" in cli("relay", "--store", store, "add", "first").stderr
    assert cli("relay", "add", "../x", "--store", store).returncode == cli("relay", "list").returncode == 2
    assert first.encode() not in (store / "accounts" / "first").read_bytes()
    with relays(store, 1) as [(url, _)], httpx2.Client(base_url=f"{url}/v1", trust_env=False) as client:

        def ask(token, method, path, **options):
            headers = {"Authorization": f"Bearer {token}", **options.pop("headers", {})}
            return client.request(method, path, headers=headers, **options).status_code

        assert ask(first, "PUT", "/blobs/a/b", content=b"mine") == 204
        assert [ask(token, "GET", "/blobs/a/b") for token in (first, second)] == [200, 404]
        for token in ("x", "first.", "first.closed", f"first.{second.partition('.')[2]}", f"../accounts/{first}"):
            assert ask(token, "GET", "/blobs/a/b") == 401
        for name in ("%2e%2e/first/a", "..%2ffirst%2fa", "a/%2e%2e/%2e%2e", "%2fetc", "a%00", "a/b/c/d", ""):
            assert ask(second, "GET", f"/blobs/{name}") == ask(second, "PUT", f"/blobs/{name}") == 400
        assert ask(second, "GET", "/files", params={"under": "../first/a"}) == 400
        assert ask(first, "PUT", "/blobs/large", content=bytes(64 * 2**20 + 1)) == 413

        renewed = json.loads(cli("relay", "add", "first", "--renew", "--store", store, "--json").stdout)["token"]
        assert [ask(token, "GET", "/blobs/a/b") for token in (first, renewed)] == [401, 200]
        assert cli("relay", "remove", "first", env={"STILLTRUE_RELAY_STORE": str(store)}).returncode == 0
        assert ask(renewed, "GET", "/blobs/a/b") == 401
    assert cli("relay", "list", "--store", store).stdout == "second\n"


def test_a_folder_without_links_still_keeps_the_first_writer(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    store = open_store(str(tmp_path))
    assert [store.put("a/b", data, replace=False) for data in (b"first", b"second")] == [True, False]
    assert [path.read_bytes() for path in (tmp_path / "a").iterdir()] == [b"first"]
