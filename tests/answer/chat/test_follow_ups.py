import pytest

from stilltrue import Memory
from stilltrue.answer.chat.follow_ups import ResultReference, parse_reference

RESEARCH = "what was I researching the week before the Acme meeting?"


def ids(answer):
    return [source.id for source in answer.sources]


@pytest.mark.parametrize(
    ("message", "reference"),
    [
        ("The second one", ("show", 2)),
        ("and the 3rd?", ("show", 3)),
        ("show me number two, please", ("show", 2)),
        ("What about the other thing you found?", ("show", "next")),
        ("the other one", ("show", "other")),
        ("anything else?", ("show", "others")),
        ("when was that?", ("when", "same")),
        ("When did I read the first one?", ("when", 1)),
        ("who said that", ("who", "same")),
        ("where's that from?", ("where", "same")),
        ("tell me more about the last one", ("more", "last")),
        ("when was the first meeting?", None),
        ("what about the second world war?", None),
        ("who is Ana?", None),
    ],
)
def test_a_reference_to_an_earlier_result_is_parsed(message, reference):
    assert parse_reference(message) == (reference and ResultReference(*reference))


def test_the_list_and_the_place_in_it_outlast_a_restart(life, home):
    chat = life.ask(RESEARCH).chat
    assert ids(life.ask("the second one", chat)) == ["chunk_10"]
    with Memory(home) as later:
        assert later.ask("when was that?", chat).text.startswith("That is from Monday 16 Feb 2026, at 15:00.")
        assert ids(later.ask("and the first one?", chat)) == ["chunk_9"]
        assert later.ask("the fifth one", chat).text == "The last answer found only 2 things."
        assert ids(later.ask("the second one", chat)) == ["chunk_10"]


def test_what_was_found_but_not_shown_can_be_asked_for(life):
    first = life.ask("when was the last time I went to the dentist?")
    assert ids(first) == ["chunk_4"] and first.follow_ups == ["What else did you find?"]
    other = life.ask("what about the other thing you found?", first.chat)
    assert (ids(other), other.follow_ups) == (["chunk_3"], [])
    assert life.ask("anything else?", first.chat).text == "That is all that I found."


def test_when_tells_what_the_passage_means_by_its_own_dates(life):
    chat = life.ask("where does Ana want to meet?").chat
    assert "“Sunday” is Sun 8 Mar 2026" in life.ask("when was that?", chat).text


def test_she_is_whoever_was_just_quoted(life):
    chat = life.ask("what was said about the harbour?").chat
    assert life.ask("what did she say about the certificate?", chat).text.endswith("Nothing by or about Ana does.")


def test_a_fact_that_has_been_replaced_since_is_not_given_as_true(memory):
    memory.remember("I live in Porto.", time="2024-01-01")
    chat = memory.ask("where do I live?").chat
    memory.remember("I moved to Lisbon.")
    again = memory.ask("the first one", chat)
    assert again.text.startswith("No longer true") and ids(again) == ["fact_1", "fact_2"]


def test_erasing_what_was_only_found_keeps_the_answer_and_leaves_no_trace(life, sql):
    chat = life.ask("when was the last time I went to the dentist?").chat
    assert life.forget("chunk_3").counts["messages"] == 0
    assert life.ask("what else?", chat).text == "That is all that I found."
    assert sql().execute("SELECT count(*) FROM found WHERE gid NOT IN (SELECT gid FROM chunks)").get == 0


def test_with_a_model_a_reference_costs_one_call_on_the_result_it_refers_to(life, cast):
    chat = life.ask(RESEARCH).chat
    model = cast(answer="You read it on 16 February 2026 [[chunk_10]].")
    answer = life.ask("tell me about the second one", chat)
    assert (model.stages, list(model.evidence()), ids(answer)) == (["answer"], ["chunk_10"], ["chunk_10"])
    assert life.ask("when was that?", chat).usage.calls == 0
    life.ask("and the first one?", chat)
    assert list(model.evidence()) == ["chunk_9"]


@pytest.mark.parametrize(
    ("messages", "shown"),
    [
        (["thanks", "sorry, I meant the second article"], ["chunk_10"]),
        (["the second one", "the one before that"], ["chunk_9"]),
        (["the one about Postgres"], ["chunk_9"]),
        (["the first two"], ["chunk_9", "chunk_10"]),
        (["the first one", "what did I read 3 days after that?"], ["chunk_9", "chunk_10"]),
        (["and the week after?"], ["chunk_7", "chunk_8", "chunk_12", "chunk_2"]),
        (["what did I do on 25 February?", "what about 5 February?"], ["chunk_4"]),
    ],
)
def test_follow_ups_as_people_put_them(life, messages, shown):
    answer = life.ask(RESEARCH)
    for message in messages:
        answer = life.ask(message, answer.chat)
    assert ids(answer) == shown


@pytest.mark.parametrize("has_model", [False, True])
@pytest.mark.parametrize(
    ("question", "cited"),
    [("what did I do the day after that?", ["chunk_2"]), ("how long has it been since that?", [])],
)
def test_time_is_counted_from_a_fact_that_was_just_given(keyword_memory, cast, has_model, question, cited):
    keyword_memory.remember("I moved to Lisbon.", time="2026-02-01")
    keyword_memory.add({"text": "Bought a kettle.", "time": "2026-02-02T10:00"})
    chat = keyword_memory.ask("where do I live?").chat
    if has_model:
        cast()
    assert ids(keyword_memory.ask(question, chat)) == ["fact_1", *cited]


def test_erasing_a_facts_latest_words_erases_the_answer_that_counted_from_them(keyword_memory):
    keyword_memory.remember("I live in Lisbon.", time="2026-01-01")
    keyword_memory.remember("I am based in Lisbon.", time="2026-02-01")
    chat = keyword_memory.ask("where do I live?").chat
    assert "based" in keyword_memory.ask("how long has it been since that?", chat).text
    keyword_memory.forget("chunk_2")
    assert "based" not in repr(keyword_memory.messages(chat))
