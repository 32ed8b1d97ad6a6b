"""Faults that other memories are known for."""

import pytest

from stilltrue import Memory


def test_after_a_change_of_name_only_the_new_one_comes_back(memory):
    memory.remember("My name is Sam Reyes.")
    memory.remember("I changed my name to Sam Okafor.")
    assert [fact.value for fact in memory.facts("name")] == ["Sam Okafor"]
    for text in (memory.ask("What is my name?").text.partition("Earlier:")[0], memory.brief().text):
        assert "Okafor" in text
        assert "Reyes" not in text


def test_after_love_and_then_hate_the_newer_holds(memory):
    memory.remember("I love olives.")
    memory.remember("I hate olives.")
    assert [fact.text for fact in memory.facts()] == ["I hate olives."]
    assert [source.text for source in memory.ask("Do I like olives?").sources if not source.outdated] == [
        "I hate olives."
    ]


def test_a_new_fact_retires_only_its_own_slot(memory):
    memory.remember("I live in Berlin. I love Berlin. I'm allergic to peanuts. Ana lives in Berlin.")
    verdicts = memory.remember("I moved to Lisbon. I'm allergic to shellfish.")
    assert [fact.text for verdict in verdicts for fact in verdict.retired] == ["I live in Berlin."]
    assert len(memory.facts()) == 5


@pytest.mark.parametrize("query", ["Where do I live?", "I live in Berlin"])
def test_the_chunk_behind_a_retired_fact_is_outdated_and_ranks_below_its_replacement(memory, query):
    memory.remember("I live in Berlin.")
    memory.remember("I moved to Lisbon.")
    hits = memory.search(query).hits
    assert [(hit.text, hit.outdated) for hit in hits] == [("I moved to Lisbon.", False), ("I live in Berlin.", True)]


def test_only_lasting_statements_by_the_user_become_facts(home, memory):
    memory.add({"text": "I am vegan. I live in Rome.", "author": "Ana"})
    for text in (
        "Do I live in Rome?",
        "I wish I lived in Rome.",
        'Ana said "I live in Rome".',
        "I used to live in Rome.",
    ):
        memory.ask(text)
    with Memory(home, assistant="coder") as assistant:
        assistant.ask("I live in Rome. Where do I live?")
    assert [fact.text for fact in memory.facts() if fact.subject == "user"] == []
