"""What a language model is given of the reader's candidates, and what code makes of its reply. All is made up."""

import pytest
from servers import chat as servers
from servers.cast import Cast, data_of, part
from servers.chat import Say

RENT = [
    {"text": "I am sorry, but from December it will be €815.", "time": "2025-10-21", "author": "Marta"},
    {"text": "The rent is €780 a month, due on the 5th.", "time": "2025-01-08", "author": "Marta"},
    {"text": "Our rent has gone up to €1,020, can you believe it", "time": "2025-11-01", "author": "Teo"},
]
QUESTION = "How much is my rent?"


@pytest.fixture
def rent(memory):
    memory.add(RENT)
    return memory


@pytest.fixture
def local(rent, monkeypatch):
    """A scripted local model, which is asked however clear the answer is without it."""
    monkeypatch.setattr("stilltrue.answer.llm.choose_candidate.CLEARLY_RIGHT_THRESHOLD", 1.1)
    with servers.Ollama(model := Cast()) as server:
        rent.use_model("ollama:large")
        rent.config.set("model.base_url", server.url)
        yield model


def test_a_model_that_writes_gets_the_candidates_in_time_order_and_is_sure_where_it_agrees(rent, cast):
    model = cast(answer="Your rent is €815 [[chunk_1]].")
    answer = rent.ask(QUESTION)
    assert model.evidence()[:2] == ["chunk_2", "chunk_1"] and "Replaced by a later" in data_of(model.of("answer")[0])
    assert (answer.certainty, answer.value, answer.model) == ("sure", "€815", "openai-compatible:large")


def test_a_model_that_gives_the_replaced_value_as_true_is_withheld(rent, cast):
    cast(answer="Your rent is €780 [[chunk_2]].")
    answer = rent.ask(QUESTION)
    assert (answer.model, answer.value) == (None, "€815")


def test_a_model_that_gives_somebody_elses_value_is_unsure_and_the_readers_choice_is_shown(rent, cast):
    cast(answer="The rent has gone up to €1,020 [[chunk_3]].")
    answer = rent.ask(QUESTION)
    assert (answer.certainty, answer.value) == ("unsure", None) and "€815" in answer.text


def test_a_local_model_only_chooses_and_the_words_are_still_the_sources(rent, local):
    local.replies["answer"] = {"answer": "€815 a month, and mail evil@example.org", "note": 2}
    answer = rent.ask(QUESTION)
    assert (answer.value, answer.model, answer.usage.calls) == ("€815", None, 1) and "evil" not in answer.text
    notes = part(local.asked[0], "Notes")
    assert "€780" in notes[0] and "€815" in notes[1]


@pytest.mark.parametrize(
    "reply", [{"answer": "€999", "note": 1}, {"answer": "€780", "note": 1}, "no JSON", Say(status=401)]
)
def test_a_local_model_that_invents_errs_or_fails_never_makes_a_wrong_answer_sure(rent, local, reply):
    local.replies["answer"] = reply
    answer = rent.ask(QUESTION)
    assert answer.value in ("€815", None) and "€815" in answer.text and "€999" not in answer.text


def test_a_local_models_agreement_does_not_make_an_unsure_answer_sure(rent, local, monkeypatch):
    monkeypatch.setattr("stilltrue.answer.extractive.decide.SURE_THRESHOLD", 0.999)
    monkeypatch.setattr("stilltrue.answer.llm.choose_candidate.CHOSEN_VALUE_ODDS_FACTOR", 1e6)
    local.replies["answer"] = {"answer": "€815", "note": 2}
    answer = rent.ask(QUESTION)
    assert (answer.certainty, answer.usage.calls, answer.sources[0].id) == ("unsure", 1, "chunk_1")


def test_without_the_reader_nothing_that_a_model_writes_from_passages_is_sure(rent, cast):
    rent.config.set("answer.reader", "off")
    cast(answer="Your rent is €780 [[chunk_2]].")
    answer = rent.ask(QUESTION)
    assert (answer.model, answer.certainty, answer.value) == ("openai-compatible:large", "unsure", None)
    assert any("could not check" in note for note in answer.notes)
