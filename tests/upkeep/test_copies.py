import io
import json
import threading
from dataclasses import replace

import pytest

from stilltrue import Memory, StilltrueError

PHRASE = "a passphrase for the backup"


@pytest.fixture
def memory(keyword_memory, home, write):
    keyword_memory.add([write("house.md", "# House\n\nThe boiler was serviced.\n\n## Garden\n\nThe hose leaks.")])
    keyword_memory.add({"text": "Line one\u2028and two ✓", "author": "Ana", "thread": "t", "ref": "m-1"})
    for town in ("Berlin", "Lisbon", "Oslo"):
        keyword_memory.remember(f"I live in {town}.")
    keyword_memory.undo(keyword_memory.facts()[0].id)
    keyword_memory.alias("db", "database")
    keyword_memory.ask("Where do I live?"), keyword_memory.ask("Was the boiler serviced?")
    with Memory(home, scope="shop", now="2026-03-01") as shop:
        shop.remember("We use Jest for tests.")
    return keyword_memory


def exported(memory):
    memory.export(file := io.StringIO())
    return file.getvalue()


def test_a_backup_restores_elsewhere_with_nothing_but_its_passphrase(memory, tmp_path):
    memory.lock("the key's own passphrase")
    memory.backup(tmp_path / "b", PHRASE)
    assert b"Lisbon" not in (tmp_path / "b").read_bytes()
    Memory(tmp_path / "new").close()
    Memory.restore(tmp_path / "b", PHRASE, tmp_path / "new")
    with Memory(tmp_path / "new", now="2026-03-09T12:00") as restored:
        assert exported(restored) == exported(memory)
        assert restored.facts() == memory.facts()
        assert restored.config.get("embedder.model") == "none"
        assert restored.doctor().ok
        with restored._database.read() as ours, memory._database.read() as theirs:
            assert ours.meta("device") != theirs.meta("device")


def test_a_statement_that_was_not_yet_judged_in_a_backup_is_judged_on_restoring(memory, tmp_path, monkeypatch):
    memory.remember("My locker code is 11.")
    with monkeypatch.context() as patch:
        patch.setattr("stilltrue.facts.judge.queue.judge_statements", lambda *_: (0, None))
        memory.remember("My locker code is 22.")
    memory.backup(tmp_path / "b", PHRASE)
    Memory.restore(tmp_path / "b", PHRASE, tmp_path / "new")
    with Memory(tmp_path / "new") as restored:
        assert len(memory.facts("locker")) == 2 and [fact.value for fact in restored.facts("locker")] == ["22"]


def test_a_backup_is_of_one_moment_while_another_thread_writes(memory, tmp_path):
    done = threading.Event()

    def write():
        for number in range(10**6):
            memory.remember(f"My locker code is {number}.")
            if done.is_set():
                return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for number in range(3):
            memory.backup(tmp_path / "b", PHRASE)
            Memory.restore(tmp_path / "b", PHRASE, tmp_path / str(number))
            with Memory(tmp_path / str(number)) as restored:
                assert restored.doctor().ok
                assert len(restored.facts("locker")) == 1
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize(
    ("spoil", "phrase", "fix"),
    [
        (lambda data: data, "another passphrase", "not the passphrase"),
        (lambda data: data[:-5000], PHRASE, "not a whole backup"),
        (lambda data: data[:9000] + b"\xff" * 9 + data[9009:], PHRASE, "damaged"),
        (lambda data: data[:8192] + data[-512:], PHRASE, "damaged"),
        (lambda data: data[-512:], PHRASE, "damaged"),
        (lambda data: b"", PHRASE, "not a whole backup"),
    ],
)
def test_a_bad_backup_changes_nothing(memory, home, tmp_path, spoil, phrase, fix):
    path, before = tmp_path / "b", exported(memory)
    memory.backup(path, PHRASE)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(StilltrueError, match=fix):
        Memory.restore(path, phrase, home, replace=True)
    with Memory(home) as reopened:
        assert exported(reopened) == before


def test_a_memory_is_only_replaced_when_asked_and_is_then_kept_aside(memory, home, tmp_path):
    memory.backup(tmp_path / "b", PHRASE)
    memory.remember("I moved to Porto.")
    memory.close()
    with pytest.raises(StilltrueError, match="--replace"):
        Memory.restore(tmp_path / "b", PHRASE, home)
    Memory.restore(tmp_path / "b", PHRASE, home, replace=True)
    for folder, town in ((home, "Lisbon"), (next(home.glob("replaced-*")), "Porto")):
        with Memory(folder) as opened:
            assert opened.facts("home")[0].value == town


def test_neither_copy_overwrites_another_kind_of_file(memory, home, write):
    for path in (write("thesis.txt", "Years of work."), home / "memory.db", home):
        with pytest.raises(StilltrueError, match="Name a new file"):
            memory.backup(path, PHRASE)
        with pytest.raises(StilltrueError, match="Name a new file"):
            memory.export(path)


def test_an_export_is_read_back_whole_and_only_once(memory, tmp_path):
    memory.export(path := tmp_path / "all.jsonl")
    with Memory(tmp_path / "new", now="2026-03-09T12:00") as new:
        new.config.set("embedder.model", "none")
        assert new.add(path).skipped == []
        assert exported(new) == exported(memory)
        assert new.facts(retired=True) == memory.facts(retired=True)
        for again in (new.add(path), memory.add(path), new.add(tmp_path / "files" / "house.md")):
            assert (again.added, again.observations, again.skipped) == (0, 0, [])
        assert new.doctor().ok
        assert new.forget("fact_2").counts["messages"] == 1


def test_a_confined_caller_exports_its_scope_and_imports_into_it(memory, home):
    with Memory(home, scope="shop", now="2026-03-09T12:00") as shop:
        assert "Lisbon" not in exported(shop)
        before = memory.facts("home")
        shop.add(io.StringIO(exported(memory)))
        [copy] = shop.facts("home")
    assert replace(copy, id="", chunk="", scope="personal") == replace(before[0], id="", chunk="")


def test_an_export_in_a_folder_or_on_a_page_or_from_an_assistant_states_no_facts(memory, tmp_path, write, site):
    path = write("downloads/all.jsonl", exported(memory))
    site.pages["/all.jsonl"] = (200, {}, path.read_bytes())
    for source, assistant in ((path.parent, None), (f"{site.url}/all.jsonl", None), (path, "coder")):
        with Memory(tmp_path / "new", assistant=assistant) as new:
            assert "add the file itself" in new.add(source).skipped[0].reason
            assert new.facts() == []


@pytest.mark.parametrize("change", [{"act": "shout"}, {"id": "x"}, {"time": None}, {"confidence": 9}, {"value": None}])
def test_an_invalid_line_is_named_and_the_rest_is_read(memory, tmp_path, change):
    lines = [json.loads(line) for line in exported(memory).split("\n") if line]
    number = next(n for n, line in enumerate(lines) if line.get("value") == "Jest")
    lines[number] |= change
    with Memory(tmp_path / "new") as new:
        [skipped] = new.add(lines, embed=False).skipped
        assert skipped.reason.startswith(f"Record {number + 1}: ")
        assert [fact.value for fact in new.facts()] == ["Lisbon"]


def test_an_empty_memory_does_not_overwrite_a_good_copy(memory, tmp_path):
    for copy in (lambda of: of.backup(tmp_path / "b", PHRASE), lambda of: of.export(tmp_path / "e")):
        copy(memory)
        before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
        with Memory(tmp_path / "typo") as empty, pytest.raises(StilltrueError, match="left as it is"):
            copy(empty)
        assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_outside_text_states_nothing_about_the_user(memory, tmp_path):
    lines = [json.loads(line) | {"trust": "outside"} for line in exported(memory).split("\n") if line]
    with Memory(tmp_path / "new") as new:
        new.add(lines, embed=False)
        assert [fact.subject for fact in new.facts(retired=True)] == ["we"]
