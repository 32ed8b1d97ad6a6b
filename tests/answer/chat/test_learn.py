"""What is typed into a chat and is no question. All of it is made up."""

import pytest

from stilltrue import Memory

KEY = "Remember that the shed key is under the blue pot"


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        (KEY, "under the blue pot"),
        ("The plumber said that the boiler needs a new valve.", "needs a new valve"),
        ("Do not use the side door after 6, the alarm is on then.", "side door"),
        ("Was promoted to team lead today", "team lead"),
        ("note: lent Tom my drill", "Tom"),
    ],
)
def test_a_statement_is_kept_and_the_reply_says_what(memory, message, kept):
    answer = memory.ask(message)
    [fact] = memory.facts()
    assert answer.text.startswith("Noted.") and kept in answer.text and "I don't know" not in answer.text
    assert kept in fact.text and "emember" not in fact.text and answer.extraction == "learnt"


def test_what_was_kept_answers_and_its_message_is_erased_with_it(memory):
    [verdict] = memory.ask(KEY).learnt
    assert "blue pot" in memory.ask("Where is the shed key?").text
    memory.forget(verdict.fact.id)
    assert all("blue pot" not in message.text for chat in memory.chats() for message in memory.messages(chat.id))


@pytest.mark.parametrize(
    "message",
    [
        "wifi password",
        "boiler service date",
        "I need the gate code",
        "thanks, that helps",
        "remember when we went to Rome?",
    ],
)
def test_a_search_or_a_greeting_is_not_kept(memory, message):
    assert memory.ask(message).learnt == [] == memory.facts(retired=True)


def test_an_incognito_chat_and_an_assistants_question_keep_nothing(memory, home):
    memory.ask(KEY, incognito=True)
    with Memory(home, assistant="coder") as coder:
        coder.ask(KEY)
    assert memory.facts(retired=True) == [] and memory.status().chunks == 0
