import json
import threading

import httpx2
import pytest
from processes import eventually

HARBOUR = {"text": "Let's meet at the harbour.", "time": "2026-03-02T09:30", "author": "Ana", "app": "Signal"}


def events(reply):
    blocks = [block.split("\n") for block in reply.text.strip().split("\n\n")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def test_results_are_those_of_the_command_line(api, cli):
    api.post("/add", json={"source": [HARBOUR]})
    api.post("/facts", json={"text": "I live in Lisbon."})
    for route, command in (("/search?q=harbour last week", ["search", "harbour last week"]), ("/facts", ["facts"])):
        result = api.get(route).json()
        assert result and result == json.loads(cli("--now", "2026-03-09T12:00", *command, "--json").stdout)


def test_an_answer_streams_its_events_and_ends_with_the_whole(api, keyword_memory, cast):
    keyword_memory.add(HARBOUR)
    cast(answer="At the harbour [[chunk_1]].")
    reply = api.post("/ask", json={"question": "Where do we meet?", "chat": None})
    *before, (last, answer) = events(reply)
    assert reply.headers["content-type"].startswith("text/event-stream") and last == "answer"
    assert "".join(event["text"] for name, event in before if name == "text") == answer["text"]
    assert answer["trace"] == [event for name, event in before if name != "text"]
    assert [message["role"] for message in api.get(f"/chats/{answer['chat']}").json()] == ["user", "assistant"]


def test_a_client_that_goes_away_cancels_its_answer(api, keyword_memory, cast):
    keyword_memory.add(HARBOUR)
    has_left, threads = threading.Event(), set(threading.enumerate())
    model = cast(step=lambda _: has_left.wait(60) and "Enough.", answer="At the harbour [[chunk_1]].")
    with api.stream("POST", "/ask", json={"question": "Where do we meet?"}) as reply:
        lines = reply.iter_lines()
        assert next(lines) and eventually(lambda: "step" in model.stages)
        [asking] = [thread for thread in set(threading.enumerate()) - threads if thread.name == "stream"]
    api.get("/revision")  # By now the server has seen the connection close.
    has_left.set()
    asking.join(60)
    assert "answer" not in model.stages and keyword_memory.chats() == []


def test_a_search_does_not_wait_for_writers_however_many_do(api, keyword_memory, sql):
    keyword_memory.add(HARBOUR)
    writers = [
        threading.Thread(target=api.post, args=["/facts"], kwargs={"json": {"text": f"N{n}"}}) for n in range(45)
    ]
    with (importing := sql()):
        importing.execute("UPDATE meta SET value = value")
        for writer in writers:
            writer.start()
        assert eventually(lambda: sum("AnyIO" in thread.name for thread in threading.enumerate()) >= 40)
        assert api.get("/search?q=harbour").json()["hits"]
    for writer in writers:
        writer.join()
    assert len(keyword_memory.facts()) == 45


def test_a_file_is_read_by_its_name_and_dated_by_its_last_change(api, keyword_memory):
    reply = api.post("/files?name=fares.csv&changed=2025-05-01T10:00:00Z", content="Shop;Fare\nFerry;12\nBus;3\n")
    assert [name for name, _ in events(reply)][-2:] == ["progress", "report"]
    [hit] = keyword_memory.search("ferry").hits
    assert (hit.text, hit.title, f"{hit.time:%F}") == ("Shop: Ferry\nFare: 12", "fares", "2025-05-01")
    assert "keys or passwords" in api.post("/files?name=.env", content="KEY=made-up").text


def test_the_server_runs_watches_and_embeds_in_the_background(api, keyword_memory, write, model_folder):
    keyword_memory.config.set("embedder.model", None)
    assert api.post("/watches", json={"source": str(write("a.md", "One.").parent)}).is_success
    write("b.md", "The dog was taken to the vet.")
    assert eventually(lambda: api.get("/search?q=puppy at the animal doctor").json()["hits"], 60)
    assert api.delete("/watches/watch_1").is_success and api.get("/watches").json() == []


def test_the_revision_grows_with_each_kind_of_change(api, keyword_memory):
    revisions = [api.get("/revision").json()["revision"]]
    for change in (
        lambda: keyword_memory.add(HARBOUR),
        lambda: keyword_memory.remember("I live in Lisbon."),
        lambda: keyword_memory.ask("Where do we meet?"),
        lambda: keyword_memory.rename("chat_1", "Plans"),
        lambda: keyword_memory.forget("chat_1"),
        lambda: keyword_memory.forget("chunk_1"),
    ):
        change()
        revisions.append(api.get("/revision").json()["revision"])
    assert revisions == sorted(set(revisions))


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "expected"),
    [
        ("GET", "/show/chunk_9", None, 404, "no chunk_9"),
        ("GET", "/search?q=a&limit=many", None, 400, "limit"),
        ("GET", "/nothing", None, 404, "openapi.json"),
        ("POST", "/ask", {"question": " "}, 400, "question"),
        ("POST", "/forget", {"app": "Signal", "from": "2026-03-05"}, 400, "from"),
        ("POST", "/forget?dry_run=true", {"app": "Signal"}, 400, "in the body"),
        ("POST", "/add", {"source": "."}, 400, "whole path"),
        ("POST", "/lock", {"passphrase": ["made-up secret"]}, 400, "passphrase"),
    ],
)
def test_a_mistake_is_a_message_that_names_it(api, method, route, body, status, expected):
    reply = api.request(method, route, json=body)
    assert reply.status_code == status and expected in reply.json()["error"] and "made-up" not in reply.text


def test_the_example_is_kept_apart_from_the_users_memory(api, keyword_memory, model_folder):
    facts = api.get("/facts", headers={"X-Stilltrue-Example": "1"}).json()
    assert "peanuts" in [fact["value"] for fact in facts] and keyword_memory.status().chunks == 0
    for route, body in (("/lock", {"passphrase": "made-up secret"}), ("/screen/pause", {}), ("/do", {"task": "Go."})):
        refused = api.post(route, json=body, headers={"X-Stilltrue-Example": "1"})
        assert refused.status_code == 409 and "Leave it first" in refused.text


def test_every_route_requires_the_token(api, server):
    described = api.get("/openapi.json").json()["paths"]
    routes = [("get", "/api/openapi.json"), ("post", "/api/login-code")]
    routes += [(method, path) for path, methods in described.items() for method in methods]
    with httpx2.Client(base_url=server.address.url, trust_env=False) as stranger:
        for header in ("", "Bearer wrong", server.address.token):
            statuses = {stranger.request(*route, headers={"Authorization": header}).status_code for route in routes}
            assert len(routes) > 25 and statuses == {401}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1.example.org"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(api, server, headers):
    for method, url in (("GET", "/status"), ("OPTIONS", "/status"), ("GET", server.address.url)):
        reply = api.request(method, url, headers=headers)
        assert reply.status_code == 403 and not any(name.startswith("access-control") for name in reply.headers)


@pytest.mark.parametrize("states_its_length", [True, False])
def test_a_body_has_a_limit(api, states_its_length):
    body = json.dumps({"text": "a" * 2**20}).encode()
    reply = api.post("/facts", content=body if states_its_length else iter([body]))
    assert reply.status_code == 413 and "over 1 MB" in reply.json()["error"]


def test_a_login_code_works_once(api, server):
    code = {"code": api.post("/login-code").json()}
    first, second = (httpx2.post(f"{server.address.url}/login", json=code, trust_env=False) for _ in range(2))
    assert (first.json(), second.status_code) == (server.address.token, 401)


def test_no_file_outside_the_app_is_served(api, server):
    for path in ("/..%2Fpages.py", "/assets/..%2F..%2Fpages.py"):
        assert "import" not in api.get(server.address.url + path).text
