"""`facts-0.1.0.zip` is what 0.1.0 made of some made-up files and statements, of which it then erased two."""

import json
import shutil
from pathlib import Path

import pytest
from devices import NOW, PASSPHRASE, device, pages
from pydantic_core import to_jsonable_python

from stilltrue import Memory

ERASED = ("marmalade", "quinces")
SAME = ("text", "subject", "attribute", "value", "kind", "status", "valid_from", "valid_until", "sources", "reason")


@pytest.fixture
def stored(tmp_path, model_folder):
    shutil.unpack_archive(Path(__file__).with_name("facts-0.1.0.zip"), tmp_path)
    return json.loads((tmp_path / "facts.json").read_text())


@pytest.fixture(params=["home", "backup", "export", "remote"])
def opened(request, tmp_path, stored):
    if request.param == "backup":
        Memory.restore(tmp_path / "backup", PASSPHRASE, tmp_path / "new")
    with device(tmp_path / ("home" if request.param == "home" else "new"), now=NOW) as memory:
        if request.param == "export":
            assert memory.add(tmp_path / "export.jsonl").skipped == []
        elif request.param == "remote":
            assert memory.sync(tmp_path / "remote", PASSPHRASE).faults == []
        memory.way = request.param
        yield memory


def history(facts, trails):
    steps = ([(step["time"], step["act"], step["text"], step["action"]) for step in trail] for trail in trails)
    return sorted(json.dumps([*map(fact.get, SAME), own]) for fact, own in zip(facts, steps, strict=True))


def history_of(memory):
    facts = memory.facts(retired=True)
    return history(to_jsonable_python(facts), to_jsonable_python([memory.why(fact.id).steps for fact in facts]))


def test_facts_and_history_from_0_1_0_stay_intact(opened, stored):
    assert history_of(opened) == history(stored["facts"], stored["trails"])
    opened.reindex()
    assert history_of(opened) == history(stored["facts"], stored["trails"])


def test_its_erasures_hold_and_the_same_files_and_statements_add_nothing(opened, stored, tmp_path):
    assert not any(word.encode() in pages(opened) for word in ERASED)
    if opened.way == "export":  # An export has no record of what was erased.
        (tmp_path / "files" / "gate.txt").unlink()
        chat = tmp_path / "files" / "_chat.txt"
        chat.write_text("".join(line for line in chat.read_text().splitlines(True) if ERASED[1] not in line))
    assert opened.add(tmp_path / "files").added == 0
    for text, time in stored["said"]:
        assert {verdict.action for verdict in opened.remember(text, time=time)} == {"merge"}
    assert history_of(opened) == history(stored["facts"], stored["trails"])
    opened.add(tmp_path / "files", learn=True, me="Ana")
    assert [fact.value for fact in opened.facts(retired=True)].count("Porto") == 1
    assert not any(word.encode() in pages(opened) for word in ERASED)


def test_a_note_that_may_end_a_fact_still_puts_it_in_doubt(opened):
    assert opened.ask("Which city do I live in?", incognito=True).certainty == "unsure"
    assert [one.old.value for one in opened.changes() if one.status == "open" and one.old.value != "Portugal"] == [
        "Lisbon"
    ]


def test_a_new_statement_is_judged_against_its_facts(opened):
    verdicts = opened.remember("I've moved to Oslo for good.")
    assert {fact.value for verdict in verdicts for fact in verdict.retired} >= {"Lisbon", "Portugal"}
