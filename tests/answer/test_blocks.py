"""An answer's paragraphs keep their kinds, in the result and in the stored chat."""

import json
import re
from contextlib import closing

import pytest
from made_up_secrets import PASSWORD

from stilltrue import Memory
from stilltrue.results.answers import AnswerBlock

WHERE = "Where do I live?"


@pytest.fixture
def moved(memory):
    memory.remember("I live in Porto.", time="2024-01-01")
    memory.remember("I moved from Porto to Lisbon.", time="2026-02-01")
    return memory


def checked_kinds(memory, answer):
    """Return the kinds of an answer's blocks, after checking them against its text and its stored message."""
    assert "\n\n".join(block.text for block in answer.blocks) == answer.text
    assert memory.messages(answer.chat)[-1].blocks == answer.blocks
    return [block.kind for block in answer.blocks]


def test_a_sure_answer_has_a_headline_a_quotation_and_the_earlier_value(moved):
    answer = moved.ask(WHERE)
    assert checked_kinds(moved, answer) == ["headline", "quotation", "earlier"]
    headline, quotation, earlier = answer.blocks
    assert headline == AnswerBlock("headline", "Lisbon")
    assert (quotation.source, quotation.quote) == ("fact_2", "I moved from Porto to Lisbon.")
    assert (earlier.source, earlier.standing) == ("fact_1", "Earlier: Porto, January 2024")


def test_a_quotation_carries_its_standing(moved):
    answer = moved.ask("Do I live in Porto?")
    checked_kinds(moved, answer)
    assert next(block for block in answer.blocks if block.source == "fact_1").standing.startswith("No longer true")


def test_what_was_learnt_comes_first_and_no_answer_is_a_headline(memory):
    assert checked_kinds(memory, memory.ask("Who painted the bridge?")) == ["headline"]
    assert checked_kinds(memory, memory.ask(f"I moved to Faro. {WHERE}")) == ["noted", "headline", "quotation"]


def test_quoted_words_that_look_like_an_answer_stay_one_quotation(keyword_memory):
    words = "Earlier: the harbour was “shut” — Ana said so 🚢"
    keyword_memory.add({"text": words, "author": "Ben"})
    answer = keyword_memory.ask("what was said about the harbour?")
    checked_kinds(keyword_memory, answer)
    assert [(block.source, block.quote) for block in answer.blocks if block.source] == [("chunk_1", words)]


def test_a_models_text_is_prose_and_what_code_adds_is_a_quotation(moved, cast):
    cast(answer="You lived in Porto [[fact_1]].")
    assert checked_kinds(moved, moved.ask("where did I live before?")) == ["prose", "quotation"]


def test_only_kinds_and_offsets_are_stored_and_a_message_without_them_is_prose(moved, sql):
    answer = moved.ask(WHERE)
    with closing(sql()) as connection:
        [(stored,)] = connection.execute("SELECT blocks FROM messages WHERE role = 'assistant'")
        connection.execute("UPDATE messages SET blocks = NULL")
    assert set(re.findall(r"[A-Za-z]+", stored)) == {"headline", "quotation", "earlier", "null"}
    assert moved.messages(answer.chat)[-1].blocks == [AnswerBlock("prose", block.text) for block in answer.blocks]


def test_an_assistant_sees_no_secret_in_the_blocks(memory, home):
    memory.add({"text": f"The wifi password is {PASSWORD}."})
    owners = memory.ask("what is our wifi password?")
    with Memory(home, assistant="tester") as assistant:
        answer = assistant.ask("what is our wifi password?")
        assert checked_kinds(assistant, answer) == ["headline", "quotation"]
        stored = assistant.messages(owners.chat)[-1]
    assert "\n\n".join(block.text for block in stored.blocks) == stored.text
    assert PASSWORD in owners.blocks[1].quote
    assert PASSWORD not in json.dumps([vars(block) for block in (*answer.blocks, *stored.blocks)])
