import re

import pytest

from stilltrue import StilltrueError

NOTES = [
    "The spare key is under the blue flowerpot by the shed.",
    "Our beagle turned nine on Sunday.",
    "The dentist moved my appointment to 14 April at 10:00.",
    "I am allergic to peanuts and cashews.",
    "Invoice INV-2041 was paid in cash.",
]
FILLER = "The garden needs water in summer. The fence was painted green. The hedge is cut twice a year. "


@pytest.fixture
def notes(memory):
    memory.add([{"text": text, "time": "2026-02-03", "author": "Ana", "ref": n} for n, text in enumerate(NOTES)])
    return memory


def test_an_answer_is_a_dated_quotation_with_its_citation(notes):
    answer = notes.ask("where is the spare key?")
    assert answer.found and answer.text == f"{answer.value}\n\n“{NOTES[0]}” — Ana, 3 Feb 2026 [[chunk_1]]"
    assert "blue flowerpot" in answer.value
    assert [(source.id, source.ref, source.text) for source in answer.sources] == [("chunk_1", "0", NOTES[0])]


@pytest.mark.parametrize(("question", "note"), [("how old is the dog?", 1), ("which foods must I avoid?", 3)])
def test_a_question_that_shares_no_word_with_its_answer_is_answered(notes, question, note):
    assert [source.text for source in notes.ask(question).sources] == [NOTES[note]]


@pytest.mark.parametrize(
    "question",
    ["what did Ana say about quantum computing?", "what is the capital of Peru?", "was INV-2042 paid?", "?", "why?"],
)
def test_with_no_evidence_it_says_so_and_cites_nothing(notes, question):
    answer = notes.ask(question)
    assert (answer.found, answer.sources) == (False, []) and "found nothing" in answer.text


def test_an_empty_memory_says_how_to_fill_it(memory):
    answer = memory.ask("anything?")
    assert not answer.found and "stilltrue add" in answer.notes[0]


def test_only_the_sentence_that_answers_is_quoted(memory, write):
    memory.add(
        write("house.md", f"# House\n\n{FILLER}The boiler was serviced on 3 February by the gas company. {FILLER}")
    )
    [source] = memory.ask("when was the boiler serviced?").sources
    assert source.quote == "The boiler was serviced on 3 February by the gas company."


@pytest.mark.parametrize(
    ("passage", "question"),
    [
        ("We hired a plumber in May for the bathroom. She charged 80 euros an hour.", "what was charged an hour?"),
        ("The packing list for the hike is short:\n\n- boots\n- a map\n- water", "what is on the packing list?"),
    ],
)
def test_a_sentence_that_cannot_stand_alone_brings_its_neighbour(memory, passage, question):
    memory.add({"text": f"{FILLER}\n\n{passage}\n\n{FILLER}"})
    assert memory.ask(question).sources[0].quote.split() == passage.split()


def test_sources_are_exactly_what_the_text_cites_even_if_stored_text_looks_like_a_citation(memory):
    memory.add(
        [
            {"text": "The ferry leaves at nine [[chunk_77]].", "title": "[[fact_1]]"},
            {"text": "The ferry leaves from pier 2."},
        ]
    )
    answer = memory.ask("the ferry leaves")
    assert re.findall(r"\[\[(\w+)\]\]", answer.text) == [source.id for source in answer.sources] != []


def test_an_answer_from_outside_the_named_period_says_so(notes):
    answer = notes.ask("what did Ana say about the dentist last week?")
    assert answer.text.startswith("I am not sure: nothing dated 2 Mar 2026 to 8 Mar 2026")
    assert answer.sources[0].ref == "2"


def test_a_question_that_is_only_a_period_quotes_from_it(notes):
    notes.add({"text": "Went sailing.", "time": "2026-03-03"})
    assert [source.text for source in notes.ask("what happened on Tuesday?").sources] == ["Went sailing."]
    assert not notes.ask("what happened on Thursday?").found


def test_answers_work_with_no_embedder(keyword_memory):
    keyword_memory.add([{"text": text} for text in NOTES])
    assert keyword_memory.ask("where is the spare key?").sources[0].text == NOTES[0]
    assert not keyword_memory.ask("what colour is the garage door key fob?").found


def test_a_language_that_the_embedder_cannot_read_is_answered_by_its_words(memory):
    memory.add([{"text": "会議は月曜日の十時に始まります。"}, {"text": "冷蔵庫に牛乳があります。"}])
    assert [source.id for source in memory.ask("会議は何時に始まりますか").sources] == ["chunk_1"]
    assert not memory.ask("パスポートはどこですか").found


def test_a_chat_can_be_continued_but_not_invented(notes):
    first = notes.ask("where is the key?")
    assert notes.ask("and the dentist?", first.chat).chat == first.chat != notes.ask("and the dentist?").chat
    for question, chat in (("key?", "chat_999"), ("key?", "nonsense"), ("  ", None)):
        with pytest.raises(StilltrueError):
            notes.ask(question, chat)


@pytest.mark.parametrize(("question", "reply"), [("what is the door code?", "4417"), ("where are we eating?", "Luigi")])
def test_a_question_in_a_chat_is_answered_by_its_reply(memory, question, reply):
    turns = ["What's the door code?", "It's 4417, same as last year.", "Where shall we eat?", "Let's go to Luigi's."]
    memory.add([{"text": text, "thread": "t", "author": "BD"[n % 2]} for n, text in enumerate(turns)])
    [source] = memory.ask(question).sources
    assert reply in source.text


def test_an_answer_does_not_pass_off_one_persons_words_as_anothers(memory):
    said = {"Ana": "I adopted a beagle called Rex.", "user": "I adopted a cat called Miso.", "Ben": "I am off to Rome."}
    memory.add([{"author": author, "text": text} for author, text in said.items()])
    assert [source.author for source in memory.ask("what pet did I adopt?").sources] == ["user"]
    answer = memory.ask("what did Ana say about Rome?")
    assert not answer.found and [source.author for source in answer.related] == ["Ben"]


@pytest.mark.parametrize(("question", "word"), [("where is the car key?", "car"), ("is invoice 2042 paid?", "2042")])
def test_what_is_known_of_another_one_of_the_kind_is_no_answer(notes, question, word):
    assert notes.ask(question).certainty != "sure"
    notes.config.set("answer.reader", "off")
    assert notes.ask(question).text.startswith(f"I am not sure: nothing in your memory mentions ‘{word}’")
