"""A fact is replaced, on another device, and no route gives the old value as if it held."""

import json
import re
import threading
from dataclasses import asdict

import httpx2
import pytest
from cities import CENTRE, village
from devices import PASSPHRASE, device, settle
from servers.cast import data_of
from servers.scripted import Say
from servers.travel import Travel, town

from stilltrue.clock import Clock
from stilltrue.server.context import ServerState
from stilltrue.server.process import AppServer

OLD, NEW = "Porto", "Lisbon"
QUESTIONS = ["Where do I live?", f"Do I live in {OLD}?", "What is my home city?", "What do you know about me?"]
_MARKED = re.compile(r"outdated|no longer|superseded|replaced|until \d|before that|^earlier:", re.IGNORECASE)


@pytest.fixture
def moved(memory, tmp_path):
    memory.remember(f"I live in {OLD}.", time="2025-01-01")
    memory.add({"text": f"I live in {OLD}, near the river.", "author": "user", "time": "2025-02-01"}, learn=True)
    assert OLD in memory.ask("Where do I live?").text
    memory.sync(tmp_path / "remote", PASSPHRASE)
    with device(tmp_path / "second") as second:
        second.remember(f"I moved to {NEW}.", time="2026-03-01")
        second.sync(tmp_path / "remote", PASSPHRASE)
        settle(memory, second)
    return memory


def unmarked(result):
    """The records in a result that have the old value and do not say that it has ended."""
    if isinstance(result, list):
        return [found for item in result for found in unmarked(item)]
    if not isinstance(result, dict):
        return []
    inner = unmarked(list(result.values()))
    has_ended = result.get("outdated") or result.get("status") == "superseded"
    is_record = "id" in result and OLD in str(result.get("text"))
    return [result] * (is_record and not has_ended) + inner


def unmarked_in(text):
    return [part for part in re.split(r"\n\s*\n", text) if OLD in part and not _MARKED.search(part)]


def test_the_library(moved):
    assert [fact.value for fact in moved.facts()] == [NEW] and OLD not in moved.brief().text
    hits = moved.search(f"live in {OLD}").hits
    assert sum(OLD in hit.text for hit in hits) == 2
    results = [*hits, *moved.facts(retired=True), *map(moved.show, ("chunk_1", "chunk_2", "fact_1"))]
    assert unmarked(list(map(asdict, results))) == []
    assert [source.outdated for source in moved.messages("chat_1")[1].sources] == [True]
    for chat in (None, "chat_1"):
        for question in QUESTIONS:
            answer = moved.ask(question, chat)
            assert NEW in answer.text and unmarked_in(answer.text) == unmarked(asdict(answer)) == []


def test_the_command_line(moved, cli):
    for command in (
        ["facts"],
        ["brief"],
        ["search", OLD],
        ["show", "chunk_2"],
        ["show", "fact_1"],
        ["ask", QUESTIONS[0]],
    ):
        printed = cli("--now", "2026-03-09", *command).stdout
        assert (OLD in printed or NEW in printed) and unmarked_in(printed) == []


def test_http(moved):
    server = AppServer(ServerState(moved, Clock("2026-03-09")), 0)
    (thread := threading.Thread(target=server.run)).start()
    bearer = {"Authorization": f"Bearer {server.address.token}"}
    try:
        with httpx2.Client(base_url=f"{server.address.url}/api", headers=bearer, timeout=60, trust_env=False) as api:
            paths = f"/search?q={OLD}", "/facts?retired=true", "/show/chunk_2", "/chats/chat_1"
            results = [api.get(path).raise_for_status().json() for path in paths]
            answer = json.loads(api.post("/ask", json={"question": QUESTIONS[1]}).text.rpartition("data: ")[2])
    finally:
        server.stop()
        thread.join()
    assert all(OLD in str(result) for result in results) and unmarked([*results, answer]) == []
    assert NEW in answer["text"] and unmarked_in(answer["text"]) == []


def test_mcp(moved, connect, tmp_path):
    assistant = connect(tmp_path, "--scope", "all")
    results = [assistant("search", query=OLD), assistant("show", id="chunk_2"), assistant("facts", query="live")]
    for result in (*results, assistant("ask", question=QUESTIONS[0])):
        lines = "\n\n".join(result["said"].splitlines())
        assert NEW in result["all"] and unmarked_in(lines) == unmarked(result) == []


def test_a_model_that_answers_or_acts(moved, cast, tmp_path):
    model = cast(answer=[f"You live in {OLD} [[fact_1]].", f"You live in {OLD} [[chunk_2]]."])
    for _ in range(2):
        answer = moved.ask(QUESTIONS[0])
        assert NEW in answer.text and unmarked_in(answer.text) == []
    assert unmarked_in("\n\n".join(data_of(model.of("answer")[0]).splitlines())) == []

    (workspace := tmp_path / "workspace").mkdir()
    cast(act=[Say(calls=[("search", {"query": f"live in {OLD}"})]), "Done."])
    [action] = moved.do("Find where I live.", workspace=workspace).actions
    assert NEW in action.result and unmarked_in("\n\n".join(action.result.splitlines())) == []


def test_a_plan(keyword_memory):
    with Travel() as services:
        services.towns["mura"], services.elements = [town("Mura", *CENTRE)], village()
        services.serve(keyword_memory)
        keyword_memory.remember("I am vegetarian.", time="2025-01-01")
        keyword_memory.trips.add("Mura")
        assert "I am vegetarian." in str(keyword_memory.trips.plan("Mura", "2026-04-14", 2).preferences)
        keyword_memory.remember("I am no longer vegetarian.")
        trip = keyword_memory.trips.show()
    holding = {fact.id for fact in keyword_memory.facts()}
    assert trip.preferences == [] and "you are vegetarian" not in keyword_memory.trips.export().lower()
    assert {name for day in trip.days for stop in day.stops for name in stop.facts} <= holding
