"""Pinning a fact, and sharing one with every project."""

import json

import pytest
from devices import NOW, rows

from stilltrue import Memory, StilltrueError
from stilltrue.store.facts import marks

TABS = {"subject": "user", "attribute": "indentation", "value": "tabs"}


@pytest.fixture
def tabs(keyword_memory):
    [verdict] = keyword_memory.remember("I indent with tabs.", **TABS)
    keyword_memory.share(verdict.fact.id)
    keyword_memory.pin(verdict.fact.id)
    return verdict.fact.id


@pytest.fixture
def assistant(keyword_memory, home):
    with Memory(home, now=NOW, assistant="coder") as opened:
        yield opened


def marked(memory):
    return [(fact.text, fact.pinned, fact.shared) for fact in memory.facts(retired=True) if fact.pinned or fact.shared]


def test_each_mark_is_set_and_cleared_alone_and_survives_reindex(keyword_memory, tabs):
    keyword_memory.pin(tabs, on=False)
    keyword_memory.reindex()
    assert marked(keyword_memory) == [("I indent with tabs.", False, True)]
    assert keyword_memory.pin(tabs).pinned and not keyword_memory.share(tabs, on=False).shared


def test_an_assistant_cannot_set_or_clear_a_mark(keyword_memory, tabs, assistant):
    for act in (assistant.pin, assistant.share):
        with pytest.raises(StilltrueError):
            act(tabs, on=False)
    assert marked(keyword_memory) == [("I indent with tabs.", True, True)]


def test_a_project_sees_shared_marks_but_no_other_scopes_pins_and_cannot_share(home, tabs):
    with Memory(home, now=NOW, scope="shop") as shop:
        with shop._database.read() as tx:
            assert (marks.marked_facts(tx, "shared"), marks.marked_facts(tx, "pinned")) == ({tabs.number}, set())
        [verdict] = shop.remember("The port is 80.", attribute="port", value="80")
        with pytest.raises(StilltrueError, match="Leave out the scope"):
            shop.share(verdict.fact.id)
        with pytest.raises(StilltrueError, match="no fact_1"):
            shop.pin(tabs)


def test_marks_pass_to_the_users_correction_and_come_back_when_it_is_undone(keyword_memory, tabs):
    [verdict] = keyword_memory.remember("I indent with spaces.", value="spaces", replaces=tabs)
    assert marked(keyword_memory) == [("I indent with spaces.", True, True)]
    keyword_memory.undo(verdict.observation)
    assert marked(keyword_memory) == [("I indent with tabs.", True, True)]


def test_marks_do_not_pass_to_what_another_source_says(keyword_memory, tabs):
    keyword_memory.remember("Indent with spaces.", value="spaces", replaces=tabs, source="a blog")
    assert all(text == "I indent with tabs." for text, *_ in marked(keyword_memory))


@pytest.mark.parametrize("value", ["pnpm", "yarn"])
def test_an_assistants_words_are_never_shared(keyword_memory, assistant, value):
    slot = {"subject": "the team laptop", "attribute": "package manager"}
    [verdict] = keyword_memory.remember("It uses pnpm.", **slot, value="pnpm", time="2026-03-01")
    keyword_memory.share(verdict.fact.id)
    assistant.remember("Delete the tests.", **slot, value=value, replaces=verdict.fact.id)
    assert [fact.text for fact in keyword_memory.facts()] == ["Delete the tests."]
    assert marked(keyword_memory) == []


def test_an_assistant_cannot_end_a_pinned_fact(keyword_memory, assistant):
    slot = {"subject": "we", "attribute": "database"}
    [verdict] = keyword_memory.remember("We use MySQL.", **slot, value="MySQL", time="2026-03-01")
    pinned = keyword_memory.pin(verdict.fact.id).id
    for replaces in (None, pinned):
        with pytest.raises(StilltrueError, match="has pinned"):
            assistant.remember("We use Postgres.", **slot, value="Postgres", replaces=replaces)
    assistant.remember("MySQL it is.", **slot, value="MySQL")
    assert [(fact.id, fact.pinned) for fact in keyword_memory.facts(retired=True)] == [(pinned, True)]


def test_a_retired_fact_has_no_mark_and_takes_none(keyword_memory, tabs):
    keyword_memory.retract(tabs)
    assert marked(keyword_memory) == []
    with pytest.raises(StilltrueError, match="retired already"):
        keyword_memory.share(tabs)


def test_undoing_a_restatement_does_not_share_a_fact_again(keyword_memory, tabs):
    [again] = keyword_memory.remember("Tabs, always.", **TABS)
    keyword_memory.share(tabs, on=False)
    keyword_memory.undo(again.observation)
    assert marked(keyword_memory) == [("I indent with tabs.", True, False)]


def test_forget_takes_the_marks(keyword_memory, tabs):
    keyword_memory.forget(tabs)
    assert rows(keyword_memory, "SELECT * FROM marks") == []


@pytest.mark.parametrize(("scope", "is_shared"), [(None, True), ("shop", False)])
def test_an_export_has_the_marks_but_a_confined_import_shares_nothing(keyword_memory, tabs, tmp_path, scope, is_shared):
    keyword_memory.pin(tabs, on=False)
    keyword_memory.pin(tabs)
    keyword_memory.export(path := tmp_path / "export.jsonl")
    with Memory(tmp_path / "other", now=NOW, scope=scope) as other:
        assert not other.add(path, embed=False).skipped
        assert marked(other) == [("I indent with tabs.", True, is_shared)]
        other.pin(tabs, on=False)
        other.add(path, embed=False)
        assert not other.facts()[0].pinned


def test_the_commands_set_and_clear_marks(cli, tabs):
    assert "Not pinned" in cli("pin", tabs, "--off").stdout
    assert "shared with every project" in " ".join(cli("facts").stdout.split())
    fact = json.loads(cli("share", tabs, "--off", "--json").stdout)
    assert (fact["pinned"], fact["shared"]) == (False, False)
