"""Cases in which the newest passage is not simply the answer. Every person and note here is made up."""

import pytest

from stilltrue import Memory
from stilltrue.answer.compound_questions import split
from stilltrue.text.value_kinds import is_same_value

RENT = {"text": "The rent is £825 a month.", "time": "2025-01-08", "author": "Marta"}
RISE = {"text": "From 1 September the rent will be £870.", "time": "2025-07-20", "author": "Marta"}
HOMES = [
    {"text": "I live in York.", "time": "2021-03-01", "author": "user"},
    {"text": "I have moved house, and now live in Leeds.", "time": "2023-03-01", "author": "user"},
    {"text": "I have moved again, and now live in Bristol.", "time": "2025-03-01", "author": "user"},
]


def test_a_dated_question_that_finds_nothing_is_unknown(memory):
    assert memory.ask("What was the rent in March 2025?").certainty == "unknown"
    memory.add([RENT, RISE])
    assert memory.ask("What was the rent in March 2025?", since="2025-06-01").value is None


@pytest.mark.parametrize("later", ["Should I book the hotel?", "If I book the hotel, you pay for dinner."])
def test_whoever_asks_or_supposes_did_not_do_it(memory, later):
    memory.add({"text": "I booked the hotel.", "time": "2026-01-05", "author": "Bo"})
    memory.add({"text": later, "time": "2026-01-09", "author": "Ana"})
    assert memory.ask("Who booked the hotel?").value == "Bo"


def test_the_old_value_said_again_before_a_change_starts_is_not_sure_afterwards(memory):
    memory.add([RENT, RISE, RENT | {"text": "The rent is £825, and is due on Friday.", "time": "2025-08-04"}])
    answer = memory.ask("How much is the rent?")
    assert answer.value in (None, "£870") and "£870" in answer.text and "Earlier: £870" not in answer.text


def test_a_value_that_has_not_started_says_when_it_does(home):
    with Memory(home, now="2025-07-25") as memory:
        memory.add(RISE)
        assert memory.ask("How much is the rent?").value == "£870 (from 1 Sep 2025)"
    with Memory(home, now="2025-12-01") as memory:
        assert memory.ask("What was the rent in August 2025?").value is None


def test_a_statement_that_was_undone_takes_no_part(memory):
    memory.add(RENT)
    memory.remember("I live in Leeds.")
    memory.undo(memory.remember("The rent is £900 a month.")[0].fact.id)
    answer = memory.ask("How much is the rent?")
    assert answer.value.startswith("£825") and "900" not in answer.text


def test_one_scopes_value_does_not_replace_anothers(memory, home):
    for scope, time, name in (("shop", "2025-01-05", "Postgres"), ("blog", "2025-06-05", "MySQL")):
        with Memory(home, now="2026-03-09", scope=scope) as confined:
            confined.add({"text": f"We use {name} as our database.", "time": time})
    answer = memory.ask("Which database do we use?")
    assert (answer.certainty, answer.earlier) == ("unsure", []) and "Postgres" in answer.text and "MySQL" in answer.text


@pytest.mark.parametrize(("one", "other"), [("Block A", "Block B"), ("gate A12", "gate B12"), ("£50", "€50")])
def test_a_letter_or_a_currency_tells_values_apart(one, other):
    assert not is_same_value(one, other) and is_same_value(one, f"the {one}")


def test_a_passage_from_a_superseded_document_is_not_sure(memory, write):
    memory.add(write("adr.md", "# Storage\n\nStatus: superseded\n\nWe use MongoDB."))
    answer = memory.ask("Do we use MongoDB?")
    assert answer.certainty == "unsure" and "no longer applies" in answer.text


def test_a_long_list_is_never_sure_with_an_item_missing(memory):
    names = ["ramipril", "metformin", "atorvastatin", "aspirin", "omeprazole", "sertraline", "levothyroxine"]
    memory.add({"text": f"My medicines are {', '.join(names)}.", "author": "user"})
    answer = memory.ask("Which medicines am I on?")
    assert all(name in (answer.value or answer.text) for name in names)


@pytest.mark.parametrize(
    ("side", "value"), [("before Leeds", "York"), ("before Bristol", "Leeds"), ("after York", "Leeds")]
)
def test_a_question_that_names_a_value_gets_its_neighbour(memory, side, value):
    memory.add(HOMES)
    assert memory.ask(f"Where did I live {side}?").value == value


def test_nothing_is_sure_while_later_text_waits_for_its_vectors(memory):
    memory.add(RENT)
    memory.add({"text": "Sorry, it has gone up to £870.", "time": "2025-07-20", "author": "Marta"}, embed=False)
    answer = memory.ask("How much is the rent?")
    assert answer.certainty == "unsure" and "not been indexed" in answer.text


def test_a_period_alone_asks_the_same_of_that_time(memory):
    memory.add([RENT, RISE])
    chat = memory.ask("What is the rent?").chat
    assert memory.ask("What about March 2025?", chat).value.startswith("£825")


def test_another_name_does_not_take_the_place_of_a_month(memory):
    memory.add({"text": "I paid £40 for the course.", "time": "2025-03-04", "author": "user"})
    chat = memory.ask("How much did I pay in March 2025?").chat
    assert "Sam pay in March" in memory.ask("And Sam?", chat).trace[0].question


def test_a_period_before_two_questions_holds_for_both():
    assert split("In March, what was the rent and who was the landlord?")[1] == "In March, who was the landlord?"


def test_a_replaced_passage_stays_marked_when_it_is_pointed_at(memory):
    memory.add([RENT, RISE])
    chat = memory.ask("How much is the rent?").chat
    for _ in range(2):
        answer = memory.ask("the second one", chat)
        assert answer.text.startswith("Earlier, and since replaced: “The rent is £825") and answer.sources[0].outdated


def test_double_brackets_in_a_quotation_are_kept(memory):
    memory.add({"text": "The first model in the list is fits[[1]] in our R script."})
    assert "fits[[1]]" in memory.ask("What did I write about the first model in the R script?").text
