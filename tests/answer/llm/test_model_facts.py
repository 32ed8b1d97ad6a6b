import pytest
from servers.cast import part
from servers.chat import Say

UNPACKED = "Finally unpacked my last box in Faro."
FARO = {"quote": "unpacked my last box in Faro", "subject": "user", "attribute": "home city", "value": "Faro"}


@pytest.fixture
def moved(memory):
    memory.add({"text": "I live in Porto, by the river.", "author": "user", "time": "2025-01-01"})
    memory.remember("I live in Porto.", time="2024-01-01")
    memory.remember("I moved from Porto to Lisbon.", time="2026-02-01")
    return memory


@pytest.mark.parametrize(
    "claim",
    [
        "You live in Porto [[fact_1]].",
        "You live in Porto [[fact_2]].",
        "You live in porto [[chunk_1]].",
        "You still live by the river, as you stated [[chunk_1]].",
        "You live in Porto.",
    ],
)
@pytest.mark.parametrize("route", ["search", "mixed"])
def test_a_model_cannot_give_a_replaced_fact_as_true(moved, cast, claim, route):
    cast(route={"route": route}, answer=claim)
    answer = moved.ask("where should I say that I live, is it Porto?")
    assert answer.model is None and "Lisbon" in answer.sources[0].text


def test_history_can_be_told_and_code_marks_it_and_adds_what_holds(moved, cast):
    cast(answer="You lived in Porto [[fact_1]].")
    text = moved.ask("where did I live before?").text
    assert text.startswith("You lived in Porto (no longer true") and "to Lisbon" in text and text.endswith("[[fact_2]]")


def test_a_stale_fact_is_given_only_as_of_its_date(memory, cast):
    memory.remember(
        "Entry is 5 euros.", subject="Zoo", attribute="price", value="5 euros", source="zoo", time="2025-01-01"
    )
    cast(answer="Entry is 5 euros [[fact_1]].")
    assert "(as of 1 Jan 2025, not confirmed since)" in memory.ask("what is the price of the Zoo?").text


def test_a_constraint_is_given_though_the_model_leaves_it_out(memory, cast):
    memory.remember("I'm allergic to peanuts.")
    model = cast(route={"route": "chat", "intent": "food"}, answer="Satay is quick to make.")
    answer = memory.ask("what should I cook tonight?")
    assert "general knowledge" in answer.text and answer.text.endswith("[[fact_1]]") and "Keep in mind" in answer.text
    assert "peanuts" in model.of("step")[0].messages[0][1]


def test_a_fact_that_answers_needs_no_step_and_only_what_is_cited_is_promoted(memory, cast):
    memory.remember("I live in Lisbon. I work at Acme.")
    model = cast(answer="You live in Lisbon [[fact_1]].")
    memory.ask("where do I live?")
    assert model.stages == ["route", "answer"]
    assert {fact.value: fact.hits for fact in memory.facts()} == {"Lisbon": 1, "Acme": 0}


def test_a_model_proposes_a_fact_from_the_users_words_and_it_is_erased_with_them(life, cast):
    model = cast(facts={"facts": [FARO]}, answer="Ana chose the harbour [[chunk_1]].")
    answer = life.ask(f"{UNPACKED} Where does Ana want to meet?")
    assert model.stages == ["facts", "route", "answer"] and part(model.asked[0], "Sentences") == [UNPACKED]
    [verdict] = answer.learnt
    assert (answer.extraction, verdict.fact.value, verdict.fact.text) == ("learnt", "Faro", UNPACKED)
    life.forget(verdict.fact.id)
    assert life.chats() == []


def test_a_proposal_is_judged_like_any_other_claim(moved, cast):
    cast(facts={"facts": [FARO]})
    answer = moved.ask(UNPACKED)
    assert [(verdict.fact.attribute, verdict.fact.value) for verdict in answer.learnt] == [("home city", "Faro")]
    assert [fact.value for fact in moved.facts() if fact.status == "current"] == ["Faro"]
    moved.confirm(answer.learnt[0].fact.id)
    assert [fact.value for fact in moved.facts()] == ["Faro"]


@pytest.mark.parametrize(
    ("message", "proposal"),
    [
        (UNPACKED, FARO | {"quote": "I live in Faro"}),
        (UNPACKED, FARO | {"value": "Madrid"}),
        (UNPACKED, FARO | {"subject": "Zed"}),
        ("My desk is tidy, and I would love a flat in Faro.", FARO | {"quote": "a flat in Faro"}),
        ("I don't mind shrimp at all.", FARO | {"quote": "mind shrimp", "attribute": "allergy", "value": "shrimp"}),
        ("My sister unpacked her boxes in Faro.", FARO | {"quote": "in Faro"}),
        (UNPACKED, FARO | {"ended": True}),
        ("My boxes are not in Faro.", FARO | {"quote": "in Faro"}),
        ("My desk is tidy. Is my last box in Faro?", FARO | {"quote": "my last box in Faro"}),
    ],
)
def test_a_proposal_that_the_words_do_not_bear_out_is_dropped(keyword_memory, cast, message, proposal):
    cast(facts={"facts": [proposal]})
    keyword_memory.ask(message)
    held = [(fact.subject, fact.attribute, fact.value) for fact in keyword_memory.facts(retired=True)]
    assert (proposal["subject"], proposal["attribute"], proposal["value"]) not in held


def test_an_answer_says_when_extraction_failed_or_was_skipped(life, cast):
    cast(facts="Sure!")
    failed = life.ask(UNPACKED)
    assert failed.extraction == "failed" and "kept as a note" in failed.notes[-1]
    assert life.ask(UNPACKED, incognito=True).extraction == "skipped"


def test_remember_asks_the_model_only_for_what_the_rules_cannot_place(keyword_memory, cast):
    model = cast(facts={"facts": [FARO]})
    keyword_memory.remember("I work at Acme.")
    assert model.asked == []
    verdicts = keyword_memory.remember(f"{UNPACKED} The lift is broken again.")
    assert {verdict.fact.value for verdict in verdicts} == {None, "Faro"} and keyword_memory.status().usage.calls == 1


def test_remember_keeps_a_note_when_the_model_fails(keyword_memory, cast):
    cast(facts=Say(status=401))
    [verdict] = keyword_memory.remember(UNPACKED)
    assert verdict.fact.text == UNPACKED and "The model could not" in verdict.reason


@pytest.mark.parametrize("claim", ["not allergic to peanuts", "allergic to shellfish", "allergic to peanuts and eggs"])
def test_a_cited_fact_cannot_be_denied_or_given_another_value(memory, cast, claim):
    memory.remember("I'm allergic to peanuts.")
    cast(answer=f"You are {claim} [[fact_1]].")
    assert memory.ask("what am I allergic to?").model is None


def test_a_remark_names_the_value_that_it_is_about(moved, cast):
    cast(answer="You previously lived in Porto and now live in Lisbon [[fact_1]] [[fact_2]].")
    assert "Lisbon (Porto: no longer true" in moved.ask("where did I live before?").text


def test_a_replaced_fact_is_caught_though_it_is_not_in_the_evidence(moved, cast):
    cast(route={"route": "chat"}, answer="Home is Porto.")
    assert "Porto" not in moved.ask("thanks, say again").text


@pytest.mark.parametrize("heading", ["**Home in Porto**", "| Home | Porto |", "You live in Porto:"])
def test_a_heading_cannot_give_a_replaced_fact(moved, cast, heading):
    cast(answer=f"{heading}\nYou moved to Lisbon [[fact_2]].")
    assert moved.ask("do I live in Porto?").text == "You moved to Lisbon [[fact_2]]."
