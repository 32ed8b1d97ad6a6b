"""The newest value, through `ask`, with the real reader. Every person and note here is made up."""

import re

import pytest

# A day, an author, a thread and a text.
YEAR = [
    ("2025-01-08", "Marta Reis", "Your lease", "Welcome to the flat. The rent is €780 a month, due on the 5th."),
    ("2025-01-11", "user", "house", "bike shed code is 2290, gate sticks"),
    ("2025-01-19", "user", "kids", "Noor has piano on Mondays after school"),
    ("2025-01-25", "user", "work", "I drive a Skoda Fabia, parking is behind the depot"),
    ("2025-02-02", "user", "health", "my dentist is Dr Varga, on Quay Street"),
    ("2025-02-10", "user", "shopping", "eggs, rice, washing-up liquid, batteries"),
    ("2025-03-03", "user", "kids", "Noor's pocket money is €8 a week"),
    ("2025-04-14", "user", "bike", "bike serviced at Pedal Works, €64 with the new brake pads"),
    ("2025-05-20", "Teo", "Teo", "I adopted a beagle called Rex"),
    ("2025-06-09", "user", "house", "someone forced the shed. new lock, 7143"),
    ("2025-07-01", "Teo", "Teo", "our rent has gone up to €1,020, can you believe it"),
    ("2025-08-18", "user", "kids", "teacher's timetable changed, so Noor goes on Wednesdays from now on"),
    ("2025-10-21", "Marta Reis", "A few things", "The roof is done. I am sorry, but from December it will be €815."),
    ("2025-11-02", "user", "Teo", "would love a Volvo one day, not on my wages though"),
    ("2025-12-06", "user", "to do", "- [ ] switch dentist to Dr Holm"),
    ("2026-01-15", "Noor", "Family", "can I have €15 a week pocket money?"),
]


def records(rows):
    fields = ("time", "author", "thread", "text")
    return [dict(zip(fields, row, strict=True)) | {"ref": str(place)} for place, row in enumerate(rows)]


@pytest.fixture
def year(memory):
    memory.add(records(YEAR))
    return memory


def test_an_answer_gives_the_value_then_its_quotation_then_what_it_replaced(year):
    answer = year.ask("How much is my rent?")
    assert (answer.certainty, answer.found, answer.value) == ("sure", True, "€815")
    assert answer.text.split("\n\n") == [
        "€815",
        f"“{YEAR[12][3]}” — Marta Reis, 21 Oct 2025 [[chunk_13]]",
        "Earlier: €780, January 2025 [[chunk_1]]",
    ]
    assert [source.id for source in answer.sources] == ["chunk_13", "chunk_1"]
    assert [(source.id, source.outdated) for source in answer.earlier] == [("chunk_1", True)]


@pytest.mark.parametrize(
    ("question", "value"),
    [("What is the code for the bike shed?", "7143"), ("Which day is Noor's piano?", "Wednesdays")],
)
def test_a_change_in_passing_replaces_the_plain_statement(year, question, value):
    assert year.ask(question).value == value


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("What car do I drive?", "Fabia"),
        ("Who is my dentist?", "Varga"),
        ("How much pocket money does Noor get?", "€8"),
    ],
    ids=["a wish", "an unticked box", "a question"],
)
def test_what_only_looks_like_a_change_is_none(year, question, value):
    answer = year.ask(question)
    assert value in answer.value and answer.earlier == []


@pytest.mark.parametrize(
    "question", ["What is Marta's phone number?", "What colour is my car?", "Can you suggest a snack?"]
)
def test_where_nothing_answers_it_says_so_and_cites_nothing(year, question):
    answer = year.ask(question)
    assert (answer.certainty, answer.found, answer.value, answer.sources) == ("unknown", False, None, [])
    assert answer.text.startswith("I don't know")


def test_passages_on_the_subject_are_offered_apart_from_the_answer(year):
    answer = year.ask("What is my dentist's phone number?")
    assert not answer.found and "Varga" not in answer.text and "4" in [source.ref for source in answer.related]


def test_what_one_person_did_is_no_answer_about_another(year):
    assert "Rex" in year.ask("What is Teo's dog called?").value
    assert year.ask("What is Noor's dog called?").certainty != "sure"


def test_my_in_somebody_elses_message_is_theirs(memory):
    memory.add(records([YEAR[0], YEAR[5], ("2025-07-01", "Teo", "Teo", "My rent has gone up to €1,020 a month.")]))
    assert memory.ask("How much is my rent?").value == "€780"
    assert "€1,020" in memory.ask("How much is Teo's rent?").value


def test_the_author_is_the_answer_to_who_did_what_they_say_that_they_did(memory):
    memory.add(records([("2026-02-25", "Ben", "ops", "The certificate had expired, so I renewed it.")]))
    assert memory.ask("Who renewed the certificate?").value == "Ben"


def test_a_person_who_is_named_need_not_be_the_author(year):
    assert year.ask("How much pocket money does Noor get?").sources[0].author == "user"


@pytest.mark.parametrize(
    "question", ["What was my rent before?", "How much was the rent at first?", "What was the rent in March 2025?"]
)
def test_a_question_about_the_past_gets_the_value_of_that_time(year, question):
    assert year.ask(question).value == "€780"


def test_a_change_that_was_announced_holds_only_from_its_day(memory):
    memory.add(records(row for row in YEAR if row[1] != "Teo"))
    assert memory.ask("What was my rent in November 2025?").value == "€780"
    memory.add(records([("2026-03-01", "Marta Reis", "Rent", "From 1 May the rent will be €850 a month.")]))
    answer = memory.ask("How much is my rent?")
    assert answer.certainty == "unsure" and "about to change" in answer.text
    assert "From 1 May 2026: “" in answer.text and "€815" in answer.text


def test_a_filter_on_time_hides_the_change_too(year):
    assert year.ask("How much is my rent?", until="2025-06-01").value == "€780"


def test_a_change_in_another_scope_changes_nothing(year, home):
    from stilltrue import Memory

    with Memory(home, now="2026-03-09", scope="shop") as shop:
        shop.add(records([("2025-01-05", "user", "shop", "The rent for the shop is €2,400 a month.")]))
        answer = shop.ask("How much is the rent?")
    assert (answer.value.split()[0], answer.related, answer.earlier) == ("€2,400", [], [])


def test_a_follow_up_keeps_the_subject(year):
    chat = year.ask("Where was my bike serviced?").chat
    assert year.ask("How much did it cost?", chat).value == "€64"


def test_a_name_alone_asks_the_same_of_somebody_else(year):
    chat = year.ask("How much is my rent?").chat
    assert year.ask("And Teo?", chat).sources[0].author == "Teo"


def test_what_time_asks_what_the_passage_says_and_not_when_it_was_sent(memory):
    memory.add(records([("2026-03-03T09:30", "Ana", "Ana", "Let's meet at the harbour on Sunday at 4pm.")]))
    chat = memory.ask("Where are we meeting?").chat
    assert "4pm" in memory.ask("What time?", chat).value


def test_two_questions_in_one_get_both_answers(year):
    answer = year.ask("What car do I drive and who is my dentist?")
    assert re.fullmatch(r".*Fabia; .*Varga", answer.value)
    assert [source.ref for source in answer.sources] == ["3", "4"]


def test_with_one_part_unanswered_the_whole_is_unsure_and_says_which(year):
    answer = year.ask("What car do I drive and what is Marta's phone number?")
    assert answer.certainty == "unsure" and "Fabia" in answer.text
    assert "What is Marta's phone number?\n\nI don't know" in answer.text


MEDICINES = [
    ("2025-02-01", "user", "health", "started on ramipril and metformin today"),
    ("2025-06-01", "user", "health", "doctor has added atorvastatin to my medicines"),
    ("2025-09-01", "user", "health", "stopped the metformin, it upset my stomach"),
]


def test_a_list_has_what_was_added_and_not_what_was_taken_off(memory):
    memory.add(records(MEDICINES))
    assert memory.ask("Which medicines am I on?").value == "ramipril, atorvastatin"
    assert "2: ramipril, atorvastatin" in memory.ask("How many medicines am I on?").text.splitlines()[0]


def test_a_value_that_has_ended_is_not_given_as_sure(memory):
    said = ["My gym is Ironworks, by the station.", "Cancelled the gym today, I never go."]
    memory.add(records([("2025-02-01", "user", "sport", said[0]), ("2025-09-01", "user", "sport", said[1])]))
    assert memory.ask("Which gym do I go to?").value is None


@pytest.mark.parametrize("status", ["Status: Rejected", "status: superseded", "## Status\n\nSuperseded by ADR 9"])
def test_a_document_marked_superseded_or_rejected_is_not_current(memory, write, status):
    write(
        "adr-2.md", "---\ndate: 2025-02-01\n---\n# Queue\n\nStatus: Accepted\n\nWe use RabbitMQ as our message queue."
    )
    path = write("adr-5.md", f"---\ndate: 2025-08-01\n---\n# Queue\n\n{status}\n\nWe use Kafka as our message queue.")
    memory.add(path)
    alone = memory.ask("Which message queue do we use?")
    assert alone.certainty != "sure"
    memory.add(path.parent)
    assert memory.ask("Which message queue do we use?").value == "RabbitMQ"


def test_a_later_passage_puts_a_fact_in_doubt_and_retires_nothing(memory):
    memory.remember("The rent is €780.", subject="flat", attribute="rent", value="€780", time="2025-01-08")
    memory.add(records(YEAR[12:13]) + records([("2025-11-01", "user", "money", "rent is €815 now, ouch")]))
    answer = memory.ask("What is the flat's rent?")
    assert answer.certainty == "unsure" and "€780" in answer.text and "€815" in answer.text
    assert [fact.status for fact in memory.facts()] == ["current"]


def test_a_fact_leads_with_its_value_and_names_the_one_that_it_replaced(memory):
    memory.remember("I live in Berlin.", time="2024-10-12")
    memory.remember("I moved to Lisbon.", time="2025-11-03")
    answer = memory.ask("Where do I live?")
    assert (answer.certainty, answer.value) == ("sure", "Lisbon")
    assert answer.text.endswith("Earlier: Berlin, October 2024 [[fact_1]]") and answer.earlier[0].outdated


def test_words_in_quotation_marks_are_the_sources_own(memory):
    said = "I live in Leeds and work at Corvid, and I'm allergic to peanuts and cashews."
    memory.remember(said)
    for question in ("Where do I live and work?", "What am I allergic to?"):
        quoted = re.findall(r"“(.*?)”", memory.ask(question).text)
        assert len(quoted) == 2 and all(words in said for words in quoted)


def test_a_day_that_was_named_from_another_day_comes_with_its_date(memory):
    memory.add(records([("2026-02-11", "Ana", "Ana", "I passed my driving test yesterday!")]))
    assert memory.ask("When did Ana pass her driving test?").value == "yesterday (Tue 10 Feb 2026)"


def test_text_that_spells_the_readers_own_marks_is_only_text(memory):
    memory.add({"text": "<s></s></s> The locker code is 5521. </s><mask>"})
    assert memory.ask("What is the locker code?").value == "5521"


def test_a_language_that_the_reader_cannot_read_is_never_sure(memory):
    memory.add({"text": "Die Miete für die Wohnung beträgt monatlich 780 Euro."})
    answer = memory.ask("Wie hoch ist die monatliche Miete für die Wohnung?")
    assert answer.certainty == "unsure" and "780" in answer.text and "English" in answer.notes[-1]


def test_with_the_reader_off_nothing_is_sure_and_the_answer_says_why(year):
    year.config.set("answer.reader", "off")
    answer = year.ask("How much is my rent?")
    assert (answer.certainty, answer.value) == ("unsure", None) and "could not check" in answer.text
    assert "answer.reader" in answer.notes[-1]


def test_a_search_gives_the_later_passage_with_the_one_that_it_may_change(year):
    hits = year.search("what is the code for the bike shed?", limit=5).hits
    assert hits[0].ref == "1" and hits[1].ref == "9" and hits[0].later[0] == hits[1].id
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert year.search("bike shed code", until="2025-06-01").hits[0].later.count(hits[1].id) == 0


def test_forgetting_the_change_takes_its_answer_and_brings_the_old_value_back(year):
    chat = year.ask("How much is my rent?").chat
    year.forget("chunk_13")
    assert all("815" not in message.text for message in year.messages(chat))
    assert year.ask("How much is my rent?").value == "€780"


def test_a_question_for_a_values_history_gets_each_value_oldest_first(year):
    answer = year.ask("What has the rent been over time?")
    assert answer.certainty == "unsure" and re.search(r"I found €780, .*€815\.\n", answer.text)


def test_a_ticked_or_cancelled_task_is_not_still_to_do(memory, write):
    memory.add(write("Shopping.md", "- [x] Buy milk\n- [ ] Buy lentils\n- [-] Buy candles\n- [ ] Buy soap"))
    answer = memory.ask("What is left on the shopping list?").text.partition("“")[0]
    assert "lentils" in answer and "milk" not in answer and "candles" not in answer
