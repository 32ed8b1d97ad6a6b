"""The list of changes, with the real models. Every person and note here is made up."""

import json
import threading
import time

import pytest
from devices import PASSPHRASE, assert_agree, device, pages, rows, settle

from stilltrue import Memory, StilltrueError

YEAR = [
    ("2025-01-08", "Marta Reis", "Your lease", "Welcome to the flat. The rent is €780 a month, due on the 5th."),
    ("2025-01-11", "user", "house", "bike shed code is 2290, gate sticks"),
    ("2025-02-10", "user", "shopping", "eggs, rice, washing-up liquid, batteries"),
    ("2025-06-09", "user", "house", "someone forced the shed. new lock, 7143"),
    ("2025-07-01", "Teo", "Teo", "our rent has gone up to €1,020, can you believe it"),
    ("2025-10-21", "Marta Reis", "A few things", "The roof is done. I am sorry, but from December it will be €815."),
]
RECORDS = [dict(zip(("time", "author", "thread", "text"), row, strict=True)) | {"app": "Mail"} for row in YEAR]
FOUND = [("€780", "€815"), ("2290", "7143")]


@pytest.fixture
def year(memory):
    memory.add(RECORDS)
    return memory


def values(changes):
    return [(one.old.value, one.new.value) for one in changes]


def test_changes_made_in_passing_are_listed_with_both_sources_and_become_no_fact(year):
    rent, _ = found = year.changes()
    assert values(found) == FOUND and year.facts(retired=True) == []
    assert (rent.topic, rent.old.source.id, rent.new.source.id, rent.status) == ("Rent", "chunk_1", "chunk_6", "open")
    assert rent.time == rent.new.source.time and rent.new.source.quote in rent.new.source.text
    assert (
        values(year.changes(since="2025-07-01")) == FOUND[:1] and values(year.changes(until="2025-07-01")) == FOUND[1:]
    )


def test_old_material_that_comes_late_is_paired_with_what_changed_it(memory):
    for record in reversed(RECORDS):
        memory.add(record)
        found = memory.changes()
    assert values(found) == FOUND


def test_a_second_change_is_listed_against_the_value_that_it_replaced(year):
    year.add(RECORDS[-1] | {"time": "2026-02-01", "text": "From March the rent goes up again, to €840."})
    assert values(year.changes())[:2] == [("€815", "€840"), FOUND[0]]


def test_a_change_of_a_fact_is_listed_once(memory):
    said = {"2025-01-05": "I live in Porto.", "2025-06-20": "I moved to Lisbon."}
    memory.add([{"text": text, "time": time, "author": "user"} for time, text in said.items()], learn=True)
    [change] = memory.changes()
    assert (change.topic, change.old.value, change.new.value, change.status) == (
        "Home city",
        "Porto",
        "Lisbon",
        "accepted",
    )
    memory.dismiss_change(change.id)
    assert {fact.status for fact in memory.facts(retired=True)} == {"current"} and memory.changes() == []


def test_the_question_gives_the_list_for_its_period(year):
    answer = year.ask("What has changed since last August?")
    assert "Rent: €780 → €815, from Marta Reis's mail of 21 Oct 2025 [[chunk_1]] [[chunk_6]]" in answer.text
    assert [source.id for source in answer.sources] == ["chunk_1", "chunk_6"]
    assert year.ask("What changed in 2019?").certainty == "unknown"


def test_an_accepted_change_is_a_fact_and_a_dismissed_one_leaves_the_old_value(year):
    rent = year.changes()[0]
    assert year.accept_change(rent.id).status == "accepted"
    assert {fact.value: fact.status for fact in year.facts(retired=True)} == {"€780": "superseded", "€815": "current"}
    assert values(year.changes()) == FOUND and year.ask("How much is my rent?").value == "€815"
    year.dismiss_change(rent.id)
    assert year.facts(retired=True) == [] and values(year.changes()) == FOUND[1:]
    assert year.changes(dismissed=True)[0].status == "dismissed"
    answer = year.ask("How much is my rent?")
    assert "€780" in answer.text and "€815" not in answer.text
    assert all("chunk_6" not in hit.later for hit in year.search("rent").hits if hit.id == "chunk_1")


def test_another_persons_figure_does_not_change_a_remembered_fact(memory):
    memory.remember("My rent is €780.", time="2025-01-08")
    memory.add(RECORDS[4])
    assert memory.changes() == []


def test_a_mail_that_changes_a_remembered_fact_does_not_replace_it_unasked(memory):
    memory.remember("My rent is €780.", time="2025-01-08")
    memory.add(RECORDS[-1] | {"text": "I am sorry, but from December the rent will be €815."})
    [change] = memory.changes()
    assert [fact.value for fact in memory.facts()] == ["€780"] and memory.ask("What is my rent?").value != "€780"
    memory.accept_change(change.id)
    assert [(fact.attribute, fact.value) for fact in memory.facts()] == [("rent", "€815")]
    memory.forget(change.new.source.id)
    assert [fact.value for fact in memory.facts()] == ["€780"]


@pytest.mark.parametrize(("chunk", "value"), [("chunk_1", "€780"), ("chunk_6", "€815")])
def test_forgetting_either_side_erases_the_change_and_its_facts(year, chunk, value):
    year.accept_change(year.changes()[0].id)
    year.forget(chunk)
    assert values(year.changes(dismissed=True)) == FOUND[1:] and year.facts(retired=True) == []
    assert value.encode() not in pages(year) and rows(year, "SELECT * FROM reviews") == []


def test_accepting_ends_an_old_value_that_was_also_remembered(year):
    year.remember("My rent is €780.", time="2025-03-01")
    year.accept_change(year.changes()[0].id)
    assert [fact.value for fact in year.facts()] == ["€815"]


@pytest.mark.parametrize("erased", ["the passage between", "the new fact"])
def test_erasing_either_side_of_a_second_change_erases_what_was_derived_from_it(year, erased):
    year.add(RECORDS[-1] | {"time": "2026-02-01", "text": "From March the rent goes up again, to €840."})
    year.accept_change(year.changes()[0].id)
    year.forget("chunk_6" if erased == "the passage between" else year.facts()[0].id)
    assert year.facts(retired=True) == []


def test_a_follow_up_about_one_change_is_no_request_for_the_list(year):
    assert "7143" not in year.ask("When did it change?", year.ask("How much is my rent?").chat).text


def test_a_review_outlasts_a_reindex_and_travels_by_export_and_sync(year, tmp_path):
    year.dismiss_change(year.changes()[0].id)
    year.reindex()
    year.export(tmp_path / "all.jsonl")
    year.sync(tmp_path / "remote", PASSPHRASE)
    with device(tmp_path / "imported", embeds=True) as imported, device(tmp_path / "other", embeds=True) as other:
        imported.add(tmp_path / "all.jsonl"), other.sync(tmp_path / "remote", PASSPHRASE)
        assert [values(one.changes()) for one in (year, imported, other)] == [FOUND[1:]] * 3
        other.accept_change(other.changes()[0].id)
        settle(year, other)
        assert [fact.value for fact in year.facts()] == ["7143"]
        year.forget("chunk_4")
        settle(year, other)
        assert_agree(year, other)
        assert other.facts(retired=True) == [] and b"7143" not in pages(other)


def test_the_watcher_finds_changes_by_itself(year):
    stop = threading.Event()
    watching = threading.Thread(target=lambda: list(year.keep_watching(stop)))
    watching.start()
    deadline = time.monotonic() + 120
    while not year.changes(seconds=0) and time.monotonic() < deadline:
        time.sleep(0.1)
    stop.set(), watching.join()
    assert values(year.changes(seconds=0)) == FOUND


def test_a_scope_sees_only_its_own_and_an_assistant_cannot_review(year, home):
    with Memory(home, scope="shop") as shop, Memory(home, assistant="coder") as coder:
        assert shop.changes() == [] and values(coder.changes()) == FOUND
        with pytest.raises(StilltrueError, match="no change_1"):
            shop.accept_change("change_1")
        with pytest.raises(StilltrueError, match="assistant cannot"):
            coder.accept_change("change_1")


def test_the_command_lists_and_reviews(year, cli):
    assert "Rent: €780 → €815, from Marta Reis's mail of 21 Oct 2025" in cli("changes").stdout
    [rent] = json.loads(cli("changes", "--since", "2025-07-01", "--json").stdout)
    assert "a fact now" in cli("changes", "accept", rent["id"]).stdout
    assert (
        cli("changes", "--since", "whenever").returncode == 2 and cli("changes", "dismiss", "change_99").returncode == 1
    )


def test_an_assistant_gets_the_list_and_the_log_has_what_it_read(year, tmp_path, connect):
    found = connect(tmp_path, "--scope", "all")("changes", since="2025-07-01")
    assert [(one["old"]["value"], one["new"]["value"]) for one in found["changes"]] == FOUND[:1]
    assert "[[chunk_6]]" in found["said"] and set(year.reads()[0].ids) == {"chunk_1", "chunk_6"}
