import json
import socket
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from assistants import NOW, Assistant
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from processes import eventually

from stilltrue import Memory, StilltrueError
from stilltrue.assistants.access import AssistantAccess
from stilltrue.assistants.client_tokens import ClientTokens
from stilltrue.clock import Clock
from stilltrue.server import app
from stilltrue.server.context import ServerState
from stilltrue.server.process import AppServer
from stilltrue.text.secrets.detector import find_secrets

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ASK = LIST | {"method": "tools/call", "params": {"name": "ask", "arguments": {"question": "Which database do we use?"}}}


shared_routes = cache(app.create_api)


@pytest.fixture(autouse=True)
def routes(monkeypatch):
    """FastAPI takes a second to prepare the routes, so the test servers share them."""
    monkeypatch.setattr(app, "create_api", shared_routes)


@contextmanager
def serving(memory, port=0):
    server, interval = AppServer(ServerState(memory, Clock(NOW)), port), sys.getswitchinterval()
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()
        sys.setswitchinterval(interval)


@pytest.fixture
def address(keyword_memory):
    with serving(keyword_memory) as address:
        yield address


@pytest.fixture
def token(home):
    def token(name="coder", scope="shop", **rights):
        return ClientTokens(home).add(AssistantAccess(name=name, scope=scope, **rights))[1]

    return token


@pytest.fixture
def over_http():
    """Connects the SDK's client."""
    with start_blocking_portal() as portal, ExitStack() as clients:

        def over_http(address, token, name="sdk", mode="auto"):
            http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120, verify=False)
            clients.enter_context(portal.wrap_async_context_manager(http))
            transport = streamable_http_client(f"{address.url}/mcp", http_client=http)
            client = Client(transport, client_info=types.Implementation(name=name, version="1"), mode=mode)
            return Assistant(portal, clients.enter_context(portal.wrap_async_context_manager(client)))

        yield over_http


def request(address, token, path="/mcp", method="POST", headers=None, **body):
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream", **(headers or {})}
    body = body or ({"json": LIST} if method == "POST" else {})
    return httpx2.request(method, address.url + path, headers=headers, timeout=120, verify=False, **body)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_and_results_are_those_of_standard_input(address, token, over_http, connect, shop, mode):
    http, stdio = over_http(address, token(allow_forget=True), mode=mode), connect(shop, "--allow-forget", mode=mode)
    assert http.tools() == stdio.tools() and "forget" in http.tools()
    stdio.decide("MySQL")
    [verdict] = http.decide("Postgres")["verdicts"]
    assert verdict["action"] == "supersede"
    for tool, arguments in {
        "search": {"query": "database"},
        "facts": {"retired": True},
        "show": {"id": verdict["fact"]["id"]},
        "forget": {"matching": "Postgres", "dry_run": True},
    }.items():
        result = http(tool, **arguments)
        assert result == stdio(tool, **arguments) and "Postgres" in result["said"]
    assert http.refusal("search", query="a", limit=0) == stdio.refusal("search", query="a", limit=0)


def test_a_token_fixes_the_name_and_the_scope(keyword_memory, address, token, over_http):
    [private] = keyword_memory.remember("My database is private.", subject="we", attribute="database", value="private")
    coder, everything = over_http(address, token(), name="boss"), over_http(address, token("librarian", "all"))
    [verdict] = coder.decide("Postgres", scope="personal", source="user")["verdicts"]
    assert verdict["fact"]["sources"] == ["coder"]
    assert [fact["value"] for fact in coder("facts", scope="all")["facts"]] == ["Postgres"]
    assert "private" not in coder.refusal("show", id=private.fact.id)
    assert {fact["scope"] for fact in everything("facts")["facts"]} == {"personal", "shop"}
    reads = [(read.assistant, read.tool, read.ids) for read in keyword_memory.reads() if read.scope == "shop"]
    assert reads == [("coder", tool, [verdict["fact"]["id"]]) for tool in ("facts", "remember")]


def test_a_token_fixes_the_rights(keyword_memory, address, token, over_http):
    writer, reader = over_http(address, token()), over_http(address, token("reader", read_only=True))
    fact = writer.decide("Postgres")["verdicts"][0]["fact"]["id"]
    assert "new token, made without --read-only" in reader.refusal("remember", text="We use MySQL.")
    assert "--allow-forget" in writer.refusal("forget", ids=[fact])
    assert [fact.value for fact in keyword_memory.facts()] == ["Postgres"]
    over_http(address, token("eraser", allow_forget=True))("forget", ids=[fact])
    assert keyword_memory.facts() == []


def test_secrets_are_masked_whatever_name_the_client_reports(keyword_memory, address, token, over_http):
    keyword_memory.add({"text": "The router password is Zx9!kq2Lm4."})
    keyword_memory.config.set("secrets.assistants", "trusted")
    masked = over_http(address, token("coder", "personal"), name="trusted")("search", query="router")["all"]
    assert "[removed]" in masked and "Zx9!kq2Lm4" not in masked
    assert "Zx9!kq2Lm4" in over_http(address, token("trusted", "personal"))("search", query="router")["all"]


def test_each_token_opens_only_its_own_part_and_the_guards_hold(address, token):
    client = token(scope="all", allow_forget=True)
    allowed = request(address, client)
    assert allowed.status_code == 200 and allowed.headers["cache-control"] == "no-store"
    assert request(address, client, "/mcp/").json() == allowed.json()
    assert request(address, address.token, "/api/facts", "GET").status_code == 200
    for path, method in (("/api/facts", "GET"), ("/api/openapi.json", "GET"), ("/api/login-code", "POST")):
        assert request(address, client, path, method).status_code == 401
    for wrong in (address.token, client[:-1], "x"):
        refused = request(address, wrong)
        assert refused.status_code == 401 and "mcp token add" in refused.json()["error"]
    for header in ({"Host": "elsewhere.example"}, {"Origin": "https://elsewhere.example"}):
        assert request(address, client, headers=header).status_code == 403
    assert [request(address, client, method=method).status_code for method in ("GET", "DELETE")] == [405, 405]
    assert request(address, client, "/.well-known/oauth-protected-resource/mcp", "GET").status_code == 404
    as_json = {"Content-Type": "application/json"}
    assert request(address, client, headers=as_json, content=b"{").status_code == 400
    assert request(address, client, headers=as_json, content=iter([b" " * 2**20, b"{}"])).status_code == 413


def test_slow_calls_hold_up_nobody_and_a_removed_token_gets_no_result(address, home, token, over_http, cast):
    done, replies = threading.Event(), []
    script = cast(route=lambda _: (done.wait(120), {})[1])
    slow, other = token(), over_http(address, token("other"))
    # As many calls as the app has threads. 16 of them run, and the others wait.
    calls = [threading.Thread(target=lambda: replies.append(request(address, slow, json=ASK))) for _ in range(40)]
    try:
        for call in calls:
            call.start()
        assert eventually(lambda: len(script.asked) >= 16)
        assert request(address, address.token, "/api/facts", "GET").status_code == 200
        assert other("facts")["facts"] == [] and replies == []
        ClientTokens(home).remove("coder")
        assert request(address, slow).status_code == 401
    finally:
        done.set()
        for call in calls:
            call.join()
    assert [reply.status_code for reply in replies] == [401] * 40 and len(script.of("route")) == 16


def test_a_confined_server_takes_only_the_tokens_of_its_scope(keyword_memory, home, token):
    with Memory(home, scope="shop") as memory, serving(memory) as address:
        statuses = [request(address, token(scope, scope)).status_code for scope in ("shop", "personal", "all")]
    assert statuses == [200, 403, 403]


def test_a_client_of_a_locked_memory_carries_on_after_a_restart(keyword_memory, home, token, over_http, cli):
    keyword_memory.config.set("server.port", str(free_port()))
    keyword_memory.lock("a made-up passphrase")
    with serving(keyword_memory, None) as address:
        coder = over_http(address, token(), mode="legacy")
        coder.decide("Postgres")
    with serving(keyword_memory, None):
        assert "Postgres" in coder("facts")["said"]
    assert "locked" in cli("mcp", "token", "add", "second", "--scope", "all").stderr
    assert cli("mcp", "token", "remove", "coder").returncode == 0 and ClientTokens(home).clients() == []


def test_a_server_that_loses_its_port_warns_of_the_clients(keyword_memory, token, caplog):
    token()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        keyword_memory.config.set("server.port", port := str(taken.getsockname()[1]))
        with serving(keyword_memory, None) as address:
            assert not address.url.endswith(port) and f"Port {port} is in use" in caplog.text
    with pytest.raises(StilltrueError, match="1 to 65535"):
        keyword_memory.config.set("server.port", "65536")


def test_serve_loads_no_sdk_until_a_client_calls_and_stops_during_a_call(keyword_memory, token, cast):
    done, client = threading.Event(), token()
    script = cast(route=lambda _: (done.wait(120), {})[1])
    code = "import sys, stilltrue.server.process; assert 'mcp' not in sys.modules"
    command = [sys.executable, "-c", f"{code}; from stilltrue.cli import main; main()"]
    with subprocess.Popen([*command, "serve", "--port", "0", "--json"], stdout=-1, stderr=-1, text=True) as server:
        try:
            address, replies = SimpleNamespace(**json.loads(server.stdout.readline())), []
            call = threading.Thread(target=lambda: replies.append(request(address, client, json=ASK)))
            call.start()
            assert eventually(lambda: script.asked)
            server.terminate()
            assert server.wait(60) == 0 and "Traceback" not in server.stderr.read()
            call.join()
            assert "stopped" in replies[0].text
        finally:
            done.set()
            server.kill()


def test_a_token_is_shown_once_and_kept_only_as_a_hash(keyword_memory, home, cli, tmp_path):
    keyword_memory.config.set("server.port", "7900")
    added = json.loads(cli("mcp", "token", "add", "Coder", "--scope", "Shop", "--read-only", "--json").stdout)
    headers = {"Authorization": f"Bearer {added['token']}"}
    entry = {"type": "http", "url": "http://127.0.0.1:7900/mcp", "headers": headers}
    assert json.loads(added["snippet"]) == {"mcpServers": {"stilltrue": entry}}
    assert ClientTokens(home).find(added["token"]).access == AssistantAccess(scope="shop", name="Coder", read_only=True)
    assert [span.kind for span in find_secrets(f"I pasted {added['token']} there")] == ["key"]
    assert not any(added["token"].encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert (home / "mcp-tokens.json").stat().st_mode & 0o077 == 0
    assert "Coder: may read in the scope shop" in cli("mcp", "token", "list").stdout
    assert "has a token already" in cli("mcp", "token", "add", "coder", "--scope", "all").stderr
    assert cli("mcp", "token", "remove", "coder").returncode == 0
    assert json.loads(cli("mcp", "token", "--json").stdout) == []


def test_the_snippet_suits_the_assistant_and_rights_given_early_count(keyword_memory, cli):
    added = json.loads(cli("mcp", "--read-only", "token", "add", "codex", "--scope", "all", "--json").stdout)
    entry = tomllib.loads(added["snippet"])["mcp_servers"]["stilltrue"]
    assert entry == {"url": added["url"], "http_headers": {"Authorization": f"Bearer {added['token']}"}}
    assert added["read_only"]
    assert '"servers"' in cli("mcp", "token", "add", "editor", "--scope", "all", "--for", "vscode").stdout


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("add coder", "--scope NAME"),
        ("add user --scope shop", "a name of its own"),
        ("add coder --scope shop --read-only --allow-forget", "not both"),
        ("remove nobody", "mcp token list"),
    ],
)
def test_a_wrong_token_command_names_the_fix(home, cli, arguments, fix):
    done = cli("mcp", "token", *arguments.split())
    assert done.returncode and fix in done.stderr and ClientTokens(home).clients() == []


def test_a_damaged_token_file_lets_nobody_in_and_leaves_the_app_working(address, home, token):
    client = token()
    (home / "mcp-tokens.json").write_text('{"a": 1}')
    assert "Delete it" in request(address, client).json()["error"]
    assert request(address, address.token, "/api/facts", "GET").status_code == 200
