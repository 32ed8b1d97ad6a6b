import json
import os
import pty
import re
import subprocess
import sys
import time

import pytest
from icalendar import Calendar
from servers.scripted import Say

from stilltrue import Memory, StilltrueError


def writing(path="a.txt", content="one"):
    return "write_file", {"path": path, "content": content}


def decisions(task):
    return [action.decision for action in task.actions]


def test_with_no_model_it_says_how_to_set_one(keyword_memory, folder, cli):
    done = cli("do", "tidy up", "--workspace", folder)
    assert done.returncode == 1 and "stilltrue models use" in done.stderr and keyword_memory.chats() == []


def test_it_writes_up_what_memory_holds_and_cites_only_what_it_read(keyword_memory, act, folder):
    keyword_memory.add([{"text": "Rust libraries return typed errors.", "time": "2026-02-17"}, {"text": "Unread."}])
    search = "search", {"query": "Rust errors", "period": "last month"}
    task = act(
        search, writing("n/notes.md", "# Errors\n"), reply="Written [[chunk_1]] [[chunk_2]].", allow="write_file"
    )
    assert "typed errors" in act.told and (folder / "n/notes.md").read_text() == "# Errors\n"
    assert (task.status, task.text, [one.id for one in task.sources]) == ("done", "Written [[chunk_1]].", ["chunk_1"])
    assert task == keyword_memory.tasks.show() and task.usage.calls == 3 == keyword_memory.status().usage.calls
    assert [one.role for one in keyword_memory.messages(task.chat)] == ["user", "assistant"]


def test_a_replaced_fact_is_not_given_as_true(keyword_memory, act):
    keyword_memory.remember("We use Jest for tests.", time="2026-01-01")
    keyword_memory.remember("We switched from Jest to Vitest.")
    [action] = act(("search", {"query": "use Jest for tests"})).actions
    assert "Vitest" in action.result and "We use Jest" not in action.result


def test_the_file_tools_list_search_read_and_edit(act, folder):
    (folder / "a.py").write_bytes(b"x = 1\r\ny = 1\r\n" + b"# pad\r\n" * 2000)
    edits = [("edit_file", {"path": "a.py", "old": old, "new": ""}) for old in ("= 1", "z", "x = 1\n")]
    reads = [("list_files", {}), ("search_files", {"query": "Y ="}), ("read_file", {"path": "a.py"})]
    results = [one.result for one in act(*edits, *reads, writing("empty", ""), allow="write_file").actions]
    assert "2 times" in results[0] and "0 times" in results[1] and results[3:5] == ["a.py", "a.py:1: y = 1"]
    assert re.search(r"Cut here, of 14,007 characters\. Go on with start=\d+", results[5])
    assert (folder / "a.py").read_bytes().startswith(b"y = 1\r\n# pad\r\n") and (folder / "empty").read_text() == ""


def test_a_long_file_is_written_whole_and_a_cut_call_not_at_all(act, folder):
    cut = "write_file", '{"path": "b.txt", "content": "half of'
    task = act(writing(content="x" * 50_000), cut, ("write_file", {"path": 3}), ("rm", {}), allow="write_file")
    assert [path.stat().st_size for path in folder.iterdir()] == [50_000] and decisions(task)[1:] == ["invalid"] * 3
    assert all(words in act.told for words in ("whole JSON object", "content: Field required", "no such tool"))


def test_with_nobody_to_ask_only_reading_is_done(keyword_memory, act, folder, site, sandbox):
    event = "create_event", {"title": "T", "start": "2026-03-10T09:00"}
    calls = (
        writing(),
        ("shell", {"command": "touch b"}),
        ("fetch", {"url": site.url}),
        ("remember", {"text": "A b c."}),
        event,
    )
    task = act(("list_files", {}), *calls)
    assert (
        decisions(task) == ["allowed", *["unasked"] * 5]
        and len(task.notes) == 5
        and "--allow 'shell:touch b'" in task.notes[1]
    )
    assert list(folder.iterdir()) == site.asked == keyword_memory.facts() == []


def test_the_user_sees_the_diff_and_allows_once_or_for_the_chat_or_not(keyword_memory, act, folder, tmp_path):
    (folder / "a.txt").write_text("old\n")
    answers, asked = ["no", "no", "once", "chat"], []

    def approve(approval):
        asked.append(approval)
        return answers.pop(0) if answers else "no"

    task = act(
        *(writing(content=text) for text in ("1\x1b[2K\u202e", "2", "1\x1b[2K\u202e", "3", "4", "5")), approve=approve
    )
    assert decisions(task) == ["declined", "declined", "declined", "once", "chat", "allowed"]
    assert "-old" in asked[0].detail and r"+1\x1b[2K\u202e" in asked[0].detail
    assert decisions(act(writing("b"), chat=task.chat, workspace=None)) == ["allowed"] and (folder / "b").exists()
    (other := tmp_path / "other").mkdir()
    assert decisions(act(writing())) == decisions(act(writing(), chat=task.chat, workspace=other)) == ["unasked"]
    assert keyword_memory.tasks.revoke(task.id).rules == []
    assert decisions(act(writing(), chat=task.chat)) == ["unasked"]


def test_deny_wins_and_stays_with_the_chat(act, folder):
    task = act(writing("a.md"), writing("src/b.md"), writing("c.py"), allow="write_file:*.md", deny="write_file:src")
    assert decisions(task) == ["allowed", "denied", "unasked"]
    assert decisions(act(writing("src/b.md"), chat=task.chat, allow="*", approve=lambda _: "once")) == ["denied"]
    with pytest.raises(StilltrueError, match="no tool 'shel'"):
        act(deny="shel")


def test_a_file_that_changes_while_the_user_reads_its_diff_is_left(act, folder):
    def approve(_):
        (folder / "a.txt").write_text("mine")
        return "once"

    assert "changed meanwhile" in act(writing(), approve=approve).actions[0].result
    assert (folder / "a.txt").read_text() == "mine"


def test_the_time_that_the_user_takes_is_not_counted(act, monkeypatch):
    real, waited = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(waited))
    assert act(writing(), approve=lambda _: time.sleep(0.2) or waited.append(3600) or "once").status == "done"


def test_undo_puts_files_back_but_loses_no_later_edit(keyword_memory, act, folder):
    for name in "ab":
        (folder / name).write_text("first")
    (folder / "a").chmod(0o755)
    act(writing("a"), writing("a", "two"), writing("b"), writing("c"), allow="write_file")
    (folder / "b").write_text("the user's")
    undone = keyword_memory.tasks.undo()
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a": "first", "b": "the user's"}
    assert os.access(folder / "a", os.X_OK) and "b was left as it is" in undone.notes[0]
    (folder / "b").unlink()
    assert (
        all(one.is_undone for one in keyword_memory.tasks.undo(path="b").files)
        and (folder / "b").read_text() == "first"
    )


def test_what_the_agent_remembers_cannot_retire_the_users_word(keyword_memory, act):
    keyword_memory.remember("I live in Porto.", time="2026-01-01")
    act(("remember", {"text": "I moved to Oslo."}), allow="remember")
    assert {(fact.value, fact.status, *fact.sources) for fact in keyword_memory.facts()} == {
        ("Porto", "contested", "user"),
        ("Oslo", "contested", "agent"),
    }


def test_the_calendar_gives_free_time_and_takes_events(keyword_memory, act, folder, write):
    event = "BEGIN:VEVENT\nUID:1\nSUMMARY:Dentist\nDTSTART:20260310T090000Z\nDTEND:20260310T103000Z\nEND:VEVENT"
    keyword_memory.add(write("c.ics", f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n"))
    made = [("create_event", {"title": f"Run\nEND:VEVENT {n}", "start": f"2026-03-10T1{n}:00"}) for n in (2, 3)]
    task = act(
        *made, ("list_events", {"period": "tomorrow"}), ("free_time", {"period": "Tuesday"}), allow="create_event"
    )
    assert len(task.actions[2].result.splitlines()) == 3 and "Dentist" in task.actions[2].result
    assert task.actions[3].result == "Tue 2026-03-10: 08:00 to 09:00, 10:30 to 12:00, 14:00 to 20:00"
    assert [one.start.hour for one in Calendar.from_ical((folder / "calendar.ics").read_bytes()).events] == [12, 13]


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (Say(status=401), "failed", "key"),
        (Say(calls=[("list_files", {})]), "failed", "kept making calls"),
        (lambda asked: Say(calls=[("read_file", {"path": str(len(asked.messages))})]), "incomplete", "agent.max_calls"),
    ],
    ids=["refused", "stuck", "endless"],
)
def test_a_task_that_cannot_end_says_why(keyword_memory, act, reply, status, words):
    keyword_memory.config.set("agent.max_calls", "6")
    task = act(reply=reply)
    assert task.status == status and words in task.notes[0] and task.usage.calls <= 6


def test_old_results_are_dropped_when_the_prompt_is_too_long(act, folder):
    for name in "ab":
        (folder / name).write_text(f"text of {name}")
    task = act(*(("read_file", {"path": name}) for name in "ab"), Say(status=400, error="too long"))
    assert task.status == "done" and "text of a" not in act.told and "text of b" in act.told


@pytest.mark.parametrize(
    "how", [{"matching": "swordfish"}, {"matching": "marlin"}, {"ids": "chunk_1"}, {"ids": "task_1"}]
)
def test_forget_reaches_the_log_and_the_copies_of_files(keyword_memory, act, folder, sql, how):
    keyword_memory.add({"text": "The code is swordfish."})
    (folder / "a.txt").write_text("marlin")
    act(("search", {"query": "code"}), writing(content="a big fish"), allow="write_file")
    keyword_memory.forget(*filter(None, [how.get("ids")]), matching=how.get("matching"))
    for table in ("tasks", "actions", "changes", "rules", "messages"):
        assert sql().execute(f"SELECT count(*) FROM {table}").get == 0


def test_a_task_ends_when_what_it_read_is_erased(keyword_memory, act, folder):
    keyword_memory.add({"text": "The code is swordfish."})

    def approve(_):
        keyword_memory.forget("chunk_1")
        return "once"

    with pytest.raises(StilltrueError, match="was erased"):
        act(("search", {"query": "code"}), writing(content="swordfish"), approve=approve)
    assert list(folder.iterdir()) == keyword_memory.chats() == []


def test_a_scope_sees_only_its_own_and_an_assistant_cannot_act(keyword_memory, act, cast, home, folder):
    keyword_memory.add({"text": "The code is swordfish."})
    act()
    cast(act=[Say(calls=[("search", {"query": "code"})]), "No."])
    with Memory(home, scope="shop") as confined, Memory(home, assistant="coder") as assistant:
        assert confined.tasks.all() == [] and "swordfish" not in str(confined.do("Find it.", workspace=folder))
        with pytest.raises(StilltrueError, match="An assistant cannot"):
            assistant.do("Find it.", workspace=folder)


def test_the_command_prints_an_account_and_keeps_a_log(keyword_memory, cast, cli, folder):
    cast(act=[Say(calls=[writing(), ("shell", {"command": "ls"})]), "Wrote it."])
    done = cli("do", "Write it", "--workspace", folder, "--allow", "write_file,shell", "--deny", "shell", "--json")
    assert (done.returncode, json.loads(done.stdout)["text"]) == (
        0,
        "Wrote it.",
    ) and "Not done: shell ls" in done.stderr
    assert "task_1" in cli("tasks").stdout and "write_file a.txt" in cli("tasks", "show").stdout
    assert cli("tasks", "undo").stdout == "Undone: a.txt\n" and cli("tasks", "undo").returncode == 1


@pytest.mark.parametrize(("typed", "status"), [(b"o\n", 0), (b"\x03", 130)])
def test_a_terminal_is_asked_and_ctrl_c_stops(keyword_memory, cast, folder, typed, status):
    cast(act=[Say(calls=[writing()]), "Wrote it."])
    ours, theirs = pty.openpty()
    command = ["setsid", "-c", sys.executable, "-m", "stilltrue", "do", "Write it"]
    process, shown = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder), b""
    os.close(theirs)
    while b"[N]o" not in shown:
        shown += os.read(ours, 4096)
    os.write(ours, typed)
    assert process.wait(120) == status and b"+one" in shown and (folder / "a.txt").exists() == (not status)
    assert keyword_memory.tasks.show().status == ("stopped" if status else "done")


def test_undo_stops_at_a_change_that_a_command_made(keyword_memory, act, folder, sandbox):
    (folder / "old").write_text("precious")
    edit = "edit_file", {"path": "a.txt", "old": "one", "new": "two"}
    act(writing(), ("shell", {"command": "cat old >> a.txt; rm old"}), edit, allow="*")
    assert "only as far" in keyword_memory.tasks.undo().notes[0] and (folder / "a.txt").read_text() == "oneprecious"


def test_a_change_of_encoding_or_line_ending_is_never_unseen(act, folder):
    (folder / "latin").write_bytes(b"caf\xe9\n")
    (folder / "crlf").write_bytes(b"a\r\n")
    (folder / os.fsdecode(b"caf\xe9")).touch()
    diffs, edit = [], ("edit_file", {"path": "latin", "old": "c", "new": "é"})
    task = act(
        writing("latin", "caf\ufffd\n"),
        writing("crlf", "a\n"),
        edit,
        ("list_files", {}),
        approve=lambda one: diffs.append(one.detail),
    )
    assert (
        r"-caf\xe9" in diffs[0]
        and r"-a\r" in diffs[1]
        and "not UTF-8" in task.actions[2].result
        and task.status == "done"
    )


def test_forgetting_never_lifts_a_deny(keyword_memory, act, folder):
    task = act(deny="read_file:salary*")
    assert keyword_memory.forget(matching="salary").counts["rules"] == 1
    assert decisions(act(("read_file", {"path": "salary.txt"}), chat=task.chat)) == ["denied"]


def test_what_a_task_made_of_an_erased_chunk_goes_too(keyword_memory, act, site):
    keyword_memory.add({"text": "The code is swordfish."})
    site.pages["/a"] = 302, {"Location": "/fish"}, b""
    calls = (
        ("search", {"query": "code"}),
        ("fetch", {"url": site.url + "/a"}),
        ("remember", {"text": "It is a big fish."}),
    )
    act(*calls, approve=lambda _: "chat")
    assert keyword_memory.forget("chunk_1").counts["tasks"] == 1 and keyword_memory.facts() == []
    assert not any(one.url.startswith(site.url) for one in keyword_memory.outbound())


def test_an_earlier_reply_that_is_no_longer_true_is_marked(keyword_memory, act):
    keyword_memory.remember("I live in Lisbon.", time="2026-01-01")
    chat = act(("facts", {"query": "live"}), reply="In Lisbon [[fact_1]].").chat
    keyword_memory.remember("I moved to Porto.")
    act(chat=chat)
    assert "no longer true.) In Lisbon" in act.told


@pytest.mark.parametrize("call", [("read_file", {"path": "notes/safe.txt"}), ("search_files", {"query": "opens"})])
def test_forgetting_a_file_erases_the_log_of_a_task_that_read_it_from_the_disk(keyword_memory, act, folder, sql, call):
    (folder / "notes").mkdir()
    (folder / "notes" / "safe.txt").write_text("The safe opens with swordfish.")
    act(call)
    other = act(("list_files", {"path": "notes"}))
    assert b"swordfish" in sql().serialize("main")
    assert keyword_memory.forget(source=folder / "notes" / "safe.txt").counts["tasks"] == 1
    assert b"swordfish" not in sql().serialize("main") and keyword_memory.tasks.show(other.id)
