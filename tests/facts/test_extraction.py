from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.facts.extraction import extract
from stilltrue.recall.periods import Calendar

CALENDAR = Calendar(datetime(2026, 3, 9, 12, tzinfo=UTC), UTC)


def claims(text, loosely=True):
    said = extract(text, CALENDAR, first_person=True, loosely=loosely)
    return [
        f"{c.act} {c.subject}|{c.attribute}|{c.value}" for sentence in said for c in sentence.claims if not c.if_held
    ]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("I moved to Lisbon last week!", "state user|home city|Lisbon"),
        ("i live in nether wallop", "state user|home city|nether wallop"),
        ("I’m based in the Netherlands", "state user|home country|the Netherlands"),
        ("My name's Sam Reyes.", "state user|name|Sam Reyes"),
        ("Ines is my sister.", "state user|sister|Ines"),
        ("I have a dog called Rex.", "state user|dog|Rex"),
        ("By the way, I'm a vegetarian.", "state user|diet|vegetarian"),
        ("I have a severe nut allergy.", "state user|allergy|nut"),
        ("I can't stand crowds.", "state user|crowd tolerance|low"),
        ("I like to travel slowly.", "state user|travel pace|slow"),
        ("I don't like olives.", "state user|dislikes|olives"),
        ("I don't like olives any more.", "retract user|likes|olives"),
        ("We use ruff for linting.", "state we|tool for linting|ruff"),
        ("My birthday is on 3 May.", "state user|birthday|3 May"),
        ("My rent is now €975.", "state user|rent|€975"),
        ("Ana's favourite tea is sencha.", "state Ana|favourite tea|sencha"),
        ("My sister's phone number is 555 0100.", "state user's sister|phone number|555 0100"),
        ("I'm vegan, so what can I cook?", "state user|diet|vegan"),
    ],
)
@pytest.mark.parametrize("loosely", [True, False])
def test_a_plain_statement_finds_its_slot(text, wanted, loosely):
    assert claims(text, loosely) == [wanted]


@pytest.mark.parametrize(
    "text",
    [
        "My question is Why.",
        "My code is slow.",
        "My build is broken.",
        "I love it!",
        "I like your answer.",
        "I'm tired.",
        "I use it for work.",
        "The error code is 500.",
        "My meeting is at 3.",
        "It's my turn.",
        "Let's go.",
        "I have a question.",
        "> I live in Rome.",
    ],
)
def test_passing_talk_in_a_chat_claims_nothing(text):
    assert claims(text, loosely=False) == []


def test_each_fact_of_a_sentence_has_its_own_words(keyword_memory):
    keyword_memory.remember("I live in Berlin and work at Corvid. I'm allergic to peanuts, eggs and shellfish.")
    keyword_memory.remember("I moved to Lisbon. I'm no longer allergic to eggs.")
    assert sorted(fact.text for fact in keyword_memory.facts()) == [
        "I moved to Lisbon.",
        "I work at Corvid.",
        "I'm allergic to peanuts.",
        "I'm allergic to shellfish.",
    ]


def test_an_old_statement_that_comes_late_does_not_outlive_a_switch(keyword_memory):
    keyword_memory.remember("We switched from Jest to Vitest.")
    keyword_memory.remember("We use Jest for tests.", time="2025-01-01")
    assert {fact.value: fact.status for fact in keyword_memory.facts(retired=True)} == {
        "Vitest": "current",
        "Jest": "superseded",
    }


def test_what_has_no_slot_is_a_note_beside_the_fact_that_it_may_contradict(keyword_memory):
    keyword_memory.remember("I live in Cork. I work at Corvid.", time="2026-01-01")
    [verdict] = keyword_memory.remember("Cork is behind me for good.", time="2026-02-01")
    assert (verdict.action, verdict.fact.kind, [fact.value for fact in verdict.similar]) == (
        "coexist",
        "note",
        ["Cork"],
    )
    assert {fact.value: len(fact.doubts) for fact in keyword_memory.facts(subject="user")} == {"Cork": 1, "Corvid": 0}
    assert "may contradict that: “Cork is behind me" in keyword_memory.ask("Where do I live?").text
    keyword_memory.confirm(verdict.similar[0].id)
    assert "behind me" not in keyword_memory.ask("Where do I live?").text


def test_no_longer_ends_the_one_note_that_said_it(keyword_memory):
    for text in ("I take piano lessons.", "I take the bus.", "I no longer take piano lessons."):
        keyword_memory.remember(text)
    assert [fact.text for fact in keyword_memory.facts()] == ["I take the bus."]


def test_the_i_of_another_source_is_not_the_user(keyword_memory):
    assert keyword_memory.remember("I am vegan.", source="a blog")[0].fact.subject is None


@pytest.mark.parametrize("route", ["remember", "ask"])
@pytest.mark.parametrize(
    ("name", "least"), [("written with the rules", 0.9), ("tuning", 0.65), ("held out, plain", 0.8)]
)
def test_the_pairs_catch_most_changes_and_retire_nothing_wrongly(route, name, least, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import changes

    tally = changes.measure(changes.sets()[name], route)
    assert tally.wrong == []
    assert 1 - len(tally.missed) / tally.changes >= least


WORDS = "I we my our Ana Ana's the is am not no longer live in use for moved from to and , . ? \" ' then 3 May Oslo \n"


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3), max_size=14).map(" ".join))
def test_any_text_gives_whole_claims_and_loses_no_word(text):
    said = extract(text, CALENDAR, first_person=True, loosely=True)
    assert "".join("".join(sentence.text.split()) for sentence in said) == "".join(text.split())
    assert all(bool(c.subject) == bool(c.attribute) and c.sentence and c.value != "" for s in said for c in s.claims)
