"""Canvases, reports, queued messages and projects: what assistants' exports hold outside their ordinary turns."""

import json

import pytest
from exports import chatgpt

LIST = {"name": "Packing", "type": "document", "content": "Take six pegs.\nTake a stove."}


def call(tool, arguments):
    content = {"content_type": "code", "text": json.dumps(arguments)}
    return {"author": {"role": "assistant"}, "recipient": f"canmore.{tool}_textdoc", "content": content}


def edit(pattern, replacement, multiple=False):
    return call("update", {"updates": [{"pattern": pattern, "replacement": replacement, "multiple": multiple}]})


def result(**metadata):
    return {"author": {"role": "tool"}, "content": {"content_type": "text", "parts": ["Done."]}, "metadata": metadata}


@pytest.fixture
def export(write):
    return lambda folder, *turns: write(f"{folder}/conversations.json", json.dumps([chatgpt("a", *turns)]))


@pytest.mark.parametrize(
    ("calls", "text"),
    [
        ([edit(r"six (\w+)", r"nine \1")], "Take nine pegs.\nTake a stove."),
        ([edit("Take", "Pack", multiple=True)], "Pack six pegs.\nPack a stove."),
        ([edit(".*", r"See C:\Users\lists", multiple=True)], r"See C:\Users\lists"),
        ([edit("typed by hand", "Take rope.")], "Take six pegs.\nTake a stove.\n\nTake rope."),
        ([edit("(", "Take rope."), result(canvas={"is_failure": True})], LIST["content"]),
    ],
)
def test_a_canvas_is_stored_as_it_was_last_edited(stored, export, calls, text):
    stored(export("early", "Make a list.", call("create", LIST)))
    _, canvas = stored(export("late", "Make a list.", call("create", LIST), *calls))
    assert (canvas.text, canvas.heading, canvas.author, canvas.title) == (text, "Packing", "assistant", "Boats")
    assert [chunk.text for chunk in stored(export("early again", "Make a list.", call("create", LIST)))][1:] == [text]


def test_an_edit_goes_to_the_canvas_that_the_tool_names(stored, export):
    first, second = (result(canvas={"textdoc_id": name}) for name in "12")
    turns = call("create", LIST), first, call("create", LIST | {"content": "Soup"}), second, edit(".*", "Rope"), first
    assert [chunk.text for chunk in stored(export("a", *turns))] == ["Rope", "Soup"]


def test_an_erased_canvas_stays_out_after_an_edit(keyword_memory, stored, export):
    [canvas] = stored(export("early", call("create", LIST)))
    keyword_memory.forget(canvas.id)
    assert stored(export("late", call("create", LIST), edit("a stove", "some rope"))) == []


def test_a_research_report_is_stored_once_without_citation_marks(stored, export):
    report = {"content": {"parts": ["A heat pump pays. \ue200cite\ue202turn1\ue201"]}}
    widget = result(chatgpt_sdk={"widget_state": json.dumps({"report_message": report})})
    [chunk] = stored(export("a", widget, widget))
    assert (chunk.text, chunk.author) == ("A heat pump pays.", "assistant")


def event(kind, minute=0, **fields):
    return {"type": kind, "sessionId": "s", "timestamp": f"2024-03-01T08:{minute:02}:00Z", **fields}


ENQUEUE = event("queue-operation", 1, operation="enqueue", content="Use ISO dates.")
REMOVE, DEQUEUE, POP = (event("queue-operation", 2, operation=name) for name in ("remove", "dequeue", "popAll"))


def queued(prompt, **fields):
    return event("attachment", 2, uuid="q", attachment={"type": "queued_command", "prompt": prompt, **fields})


@pytest.mark.parametrize(
    ("events", "count"),
    [
        ([ENQUEUE, REMOVE, queued("Use ISO dates.", commandMode="prompt")], 1),
        ([queued([{"type": "text", "text": "Use ISO dates."}], origin={"kind": "human"})], 1),
        ([ENQUEUE, REMOVE], 1),
        ([ENQUEUE, DEQUEUE, event("user", 2, uuid="u", message={"content": "Use ISO dates."})], 1),
        ([ENQUEUE, POP], 0),
        ([queued("Task done.", commandMode="task-notification")], 0),
        ([queued("Review this.", origin={"kind": "peer"})], 0),
    ],
)
def test_a_message_typed_while_claude_code_worked_is_stored_once(stored, write, events, count):
    chunks = stored(write("s.jsonl", [*events, event("assistant", 3, uuid="a", message={"content": "Done."})]))
    assert [(one.author, one.text) for one in chunks] == [("user", "Use ISO dates.")] * count + [("assistant", "Done.")]


@pytest.fixture
def manifest(write, zipped):
    said = {"uuid": "m", "sender": "human", "text": "Which knot?", "created_at": "2024-03-01T08:00:00Z"}
    project = {"uuid": "p", "name": "Boat", "is_private": True, "prompt_template": "Be brief."}
    parts = {
        "conversations-000.zip": {"conversations.json": [{"uuid": "c", "name": "Knots", "chat_messages": [said]}]},
        "light_metadata-000.zip": {"users.json": [{"uuid": "u", "full_name": "Ana"}]},
        "projects-000.zip": {"projects/p.json": project | {"docs": [{"filename": "hull.md", "content": "Larch."}]}},
    }
    for name, files in parts.items():
        zipped(name, {inner: json.dumps(value) for inner, value in files.items()})
    listed = [{"export_url": "https://example.org/secret", "filename": name} for name in parts]
    return write("manifest-1.json", json.dumps({"total_files": 3, "data_files": listed}))


@pytest.mark.parametrize("choose", [lambda it: it, lambda it: it.parent, lambda it: sorted(it.parent.iterdir())])
def test_claudes_export_is_read_from_its_manifest_its_folder_or_its_files(stored, manifest, choose):
    assert [(chunk.title, chunk.text) for chunk in stored(choose(manifest))] == [
        ("Knots", "Which knot?"),
        ("Boat", "Larch."),
    ]


def test_a_manifest_names_the_parts_that_are_missing(keyword_memory, manifest):
    manifest.with_name("conversations-000.zip").unlink()
    assert "not beside it: conversations-000.zip" in keyword_memory.add(manifest).skipped[0].reason
    manifest.with_name("projects-000.zip").unlink()
    assert "only lists the ZIPs" in keyword_memory.add(manifest).skipped[0].reason
