"""Tasks over HTTP, with no browser."""

import json
import time

import pytest
from servers.scripted import Say

WRITING = Say(calls=[("write_file", {"path": "a.txt", "content": "one\n"})])


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "work").mkdir()
    return made


@pytest.fixture
def do(api, cast, folder):
    """Open the stream of a task that wants to write a file."""
    cast(act=[WRITING, "Done."])
    return lambda **body: api.stream("POST", "/do", json={"task": "Do it.", "workspace": str(folder)} | body)


def events(reply):
    for line in reply.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def first(received, wanted):
    return next(value for name, value in received if name == wanted)


def test_an_unattended_task_is_refused_what_needs_approval(do, folder):
    with do() as reply:
        received = dict(events(reply))
    assert "approval" not in received and list(folder.iterdir()) == []
    assert [action["decision"] for action in received["task"]["actions"]] == ["unasked"]
    assert received["task"]["notes"][0].startswith("Not done: write_file a.txt")


def test_an_approval_is_answered_once_and_can_be_revoked_and_undone(do, api, folder):
    with do(attended=True) as reply:
        approval = first(received := events(reply), "approval")
        assert "+one" in approval["detail"] and list(folder.iterdir()) == []
        answers = [api.post(f"/approvals/{approval['id']}", json={"answer": word}) for word in ("yes", "chat", "no")]
        task = first(received, "task")
    assert [answer.status_code for answer in answers] == [400, 200, 404]
    assert (folder / "a.txt").read_text() == "one\n" and task["rules"][0]["tool"] == "write_file"
    assert api.post(f"/tasks/{task['id']}/revoke").json()["rules"] == []
    assert api.post(f"/tasks/{task['id']}/undo", json={"path": "b.txt"}).status_code == 409
    assert api.post(f"/tasks/{task['id']}/undo").json()["files"][0]["is_undone"] and list(folder.iterdir()) == []


def test_disconnecting_stops_the_task_and_closes_its_approval(do, api, folder):
    with do(attended=True) as reply:
        approval = first(events(reply), "approval")
    deadline = time.monotonic() + 30
    while (status := api.get("/tasks").json()[0]["status"]) == "running" and time.monotonic() < deadline:
        time.sleep(0.05)
    assert status == "stopped"
    assert api.post(f"/approvals/{approval['id']}", json={"answer": "once"}).status_code == 404
    assert list(folder.iterdir()) == []


def test_an_unknown_approval_or_task_is_404(api):
    assert api.post("/approvals/none", json={"answer": "once"}).status_code == 404
    assert api.get("/tasks/task_9").status_code == 404


@pytest.mark.parametrize("workspace", [None, "work"])
def test_the_workspace_is_a_whole_path(do, api, workspace):
    with do(workspace=workspace) as reply:
        assert reply.status_code == 400 and b"whole path" in reply.read()
    assert api.get("/tasks").json() == []
