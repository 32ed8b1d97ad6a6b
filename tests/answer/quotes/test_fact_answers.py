import pytest

from stilltrue import Memory
from stilltrue.facts import intents, prefetch
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.mcp.memory import McpMemory
from stilltrue.store import chats

LIFE = (
    "I work at Corvid. I'm allergic to peanuts. I'm vegetarian. I love jazz. I hate olives. I hate crowds. "
    "My sister lives in Rome. Ana lives in Paris. We use Jest for tests. My dog is called Rex."
)
QUESTIONS = {
    "Where do I live?": ["Lisbon"],
    "Who is my employer?": ["Corvid"],
    "Where does my sister live?": ["Rome"],
    "where does ana live": ["Paris"],
    "Where does Ben live?": [],
    "What do I like?": ["jazz"],
    "What do we use for tests?": ["Jest"],
    "What is my dog's name?": ["Rex"],
    "Where should we go for dinner?": ["peanuts", "vegetarian"],
    "Where did we go for dinner?": [],
    "Plan a trip to Kyoto": ["low"],
    "What is the capital of Peru?": [],
}


def fill(memory):
    memory.remember("I live in Berlin.", time="2024-05-01")
    memory.remember("I moved to Lisbon.", time="2026-02-01")
    memory.remember(LIFE)


def values(memory, question):
    by_id = {fact.id: fact.value for fact in memory.facts(retired=True)}
    answer = memory.ask(question)
    return [by_id[source.id] for source in answer.sources if source not in answer.earlier]


@pytest.mark.parametrize("embedder", ["memory", "keyword_memory"])
@pytest.mark.parametrize("prefetching", ["on", "off"])
def test_the_same_facts_answer_with_or_without_prefetch_and_embedder(request, embedder, prefetching):
    memory = request.getfixturevalue(embedder)
    memory.config.set("facts.prefetch", prefetching)
    fill(memory)
    assert {question: sorted(values(memory, question)) for question in QUESTIONS} == QUESTIONS
    rate = memory.status().prefetch_hit_rate
    assert rate is None if prefetching == "off" else 0.5 < rate <= 1


def test_a_constraint_reaches_a_question_that_has_no_word_of_food(memory):
    fill(memory)
    assert "peanuts" in values(memory, "I'm starving, what can I make?")


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Where did I live before?", ["Lisbon", "Berlin"]),
        ("Where did I use to live?", ["Lisbon", "Berlin"]),
        ("Where did I live as of last March?", ["Berlin"]),
        ("Where did I live in 2025?", ["Berlin"]),
        ("Where did I live in 2020?", []),
        ("Do I still live in Berlin?", ["Lisbon", "Berlin"]),
    ],
)
def test_history_is_reached_and_always_marked(memory, question, wanted):
    fill(memory)
    assert values(memory, question) == wanted
    lines = [line for line in memory.ask(question).text.splitlines() if "I live in Berlin" in line]
    assert all(line.startswith("No longer true") for line in lines)
    assert len(lines) == ("Berlin" in wanted)


def test_a_weekday_in_a_question_does_not_go_back_to_an_old_value(memory):
    for value, day in (("9 to 17", "2026-03-01"), ("10 to 16", "2026-03-08")):
        memory.remember(f"Open {value}.", subject="museum", attribute="hours", value=value, time=day)
    assert values(memory, "When is the museum open on Tuesday?") == ["10 to 16"]


def test_an_older_passage_with_a_replaced_value_is_not_quoted(memory):
    memory.add([{"text": "I live in Berlin, near the canal.", "time": "2025-01-01"}])
    fill(memory)
    assert "Berlin" not in memory.ask("Where do I live?").text.partition("Earlier:")[0]
    assert memory.ask("Where did I live before?").value == "Berlin"


def test_facts_come_before_passages(memory):
    memory.add([{"text": "I live in Lisbon, near the river.", "time": "2026-03-01"}])
    fill(memory)
    answer = memory.ask("Where do I live?")
    assert (answer.value, answer.sources[0].id, answer.certainty) == ("Lisbon", "fact_2", "sure")


def test_both_sides_of_a_contest_are_given(memory):
    for source, value in (("a", "€5"), ("b", "€7")):
        memory.remember(f"Entry is {value}.", subject="museum", attribute="price", value=value, source=source)
    answer = memory.ask("How much does the museum cost?")
    assert [source.standing for source in answer.sources] == ["Contested, confirmed today"] * 2


def test_a_retracted_fact_is_given_as_ended(memory):
    memory.remember("I'm vegan."), memory.remember("I'm no longer vegan.")
    assert memory.ask("Am I vegan?").text.startswith("No longer true, ended on 9 Mar 2026: “I'm vegan.”")


def test_what_a_question_states_is_learnt_before_it_is_answered(memory):
    fill(memory)
    answer = memory.ask("I moved to Porto. Where do I live?")
    assert [verdict.action for verdict in answer.learnt] == ["supersede"]
    assert (answer.value, answer.sources[0].text) == ("Porto", "I moved to Porto.")


def test_filters_keep_facts_out(memory):
    fill(memory)
    assert not memory.ask("Where do I live?", app="Mail").found
    assert not memory.ask("Where do I live?", scope="shop").found


def test_a_query_finds_facts_by_meaning_when_no_word_does(memory):
    fill(memory)
    assert memory.facts("pets")[0].value == "Rex"
    assert memory.facts("quantum chromodynamics") == []


def test_the_map_of_intents_learns_from_this_users_chats(keyword_memory):
    fill(keyword_memory)

    def predicted():
        with keyword_memory._database.read() as tx:
            return intents.predict_next("food", chats.last_intents(tx, 500))[0]

    assert predicted() == "hours"
    for _ in range(3):
        keyword_memory.ask("Which database is it?", keyword_memory.ask("What is for lunch?").chat)
    assert predicted() == "code"


def test_the_buffer_keeps_to_its_budget_and_no_constraint_is_lost_to_it(home, keyword_memory):
    for number in range(60):
        keyword_memory.remember(f"I'm allergic to additive E{number}.")
    with Memory(home) as memory:
        with fact_read_transaction(memory._context) as ledger:
            assert 5 < len(prefetch.prefetch_facts(ledger, "food", ["code"])) < 30
        assert len(memory.ask("What shall I cook?").sources) == 60


@pytest.mark.parametrize(
    "question",
    [
        "I had a long day, what should I cook?",
        "What is a quick dinner before the film?",
        "I love jazz so tell me a recipe",
    ],
)
def test_a_word_of_the_past_does_not_drop_a_constraint(memory, question):
    fill(memory)
    assert "peanuts" in values(memory, question)


@pytest.mark.parametrize("filters", [{}, {"since": "2025-01-01"}])
def test_a_passage_with_a_replaced_value_leads_to_what_holds(memory, filters):
    memory.add({"text": "Run the tests with Jest.", "time": "2025-07-01"})
    memory.remember("We use Jest for tests.", time="2025-06-01"), memory.remember("We use Vitest for tests.")
    answer = memory.ask("How do I run the tests?", **filters)
    assert [source.text for source in answer.sources if not source.outdated] == ["We use Vitest for tests."]


def test_a_stale_claim_is_not_repeated_as_a_passage(memory):
    text = "A ticket to the museum costs 20 pounds."
    memory.add({"text": text, "time": "2025-01-01"})
    memory.remember(text, subject="museum", attribute="price", value="20 pounds", time="2025-01-01")
    assert [source.outdated for source in memory.ask("What does a museum ticket cost?").sources] == [True]


def test_a_rule_about_another_country_is_no_answer(memory):
    memory.remember("The US needs an ESTA.", subject="US", attribute="entry rule", value="ESTA")
    assert values(memory, "what is the entry rule for japan?") == []
    assert values(memory, "what is the entry rule for the US?") == ["ESTA"]


def test_a_question_in_a_scope_learns_in_that_scope(memory):
    fill(memory)
    assert [(v.action, v.fact.scope) for v in memory.ask("We use Mocha for tests.", scope="shop").learnt] == [
        ("add", "shop")
    ]


def test_a_denial_that_ended_nothing_can_be_recalled(memory):
    memory.ask("I am no longer allergic to shellfish.")
    assert "no longer allergic" in memory.ask("Am I allergic to shellfish?").text


def test_what_was_said_in_a_period_is_listed_with_its_standing(memory):
    fill(memory)
    assert memory.ask("What did I say in May 2024?").text.startswith("No longer true")


@pytest.mark.parametrize("record", [{"text": "I live in Berlin.", "author": "Ben"}, {"text": "Ben lives in Berlin."}])
def test_the_users_move_does_not_hide_where_somebody_else_lives(memory, record):
    memory.add({**record, "time": "2025-01-01"})
    fill(memory)
    assert [source.text for source in memory.ask("Where does Ben live?").sources] == [record["text"]]


def test_an_answer_is_kept_in_its_chat_though_the_statement_before_it_ended_nothing(keyword_memory):
    keyword_memory.remember("I live in Oslo.")
    answer = keyword_memory.ask("I don't live in Paris. Where do I live?")
    assert answer.found
    assert keyword_memory.forget(answer.chat, dry_run=True).counts["messages"] == 2


@pytest.mark.parametrize("question", ["What did we pick to run the tests?", "What did I do in July 2025?"])
def test_a_question_in_the_past_tense_gets_an_overtaken_passage_only_with_a_warning(memory, question):
    memory.add({"text": "We picked Jest to run the tests.", "time": "2025-07-01"})
    memory.remember("We use Jest for tests.", time="2025-06-01"), memory.remember("We use Vitest for tests.")
    answer = memory.ask(question)
    assert "No longer true, replaced on 9 Mar 2026 (tool for tests: Jest): “We picked Jest" in answer.text
    assert [source.outdated for source in answer.sources if source.id == "chunk_1"] == [True]
    assert memory.forget("fact_1").counts["messages"] == 1


def test_a_passage_is_overtaken_though_only_its_title_names_the_subject(keyword_memory):
    keyword_memory.add({"title": "Museum", "text": "A ticket costs 20 pounds.", "time": "2025-01-01"})
    for price, time in (("20 pounds", "2025-01-01"), ("25 pounds", None)):
        keyword_memory.remember(f"A ticket costs {price}.", subject="museum", attribute="price", value=price, time=time)
    assert "20 pounds" not in keyword_memory.ask("What does a museum ticket cost?").text.partition("Earlier:")[0]


def test_a_passage_whose_value_holds_again_is_not_called_untrue(keyword_memory, home):
    keyword_memory.add({"text": "Run the tests with Jest.", "time": "2025-02-01"})
    for month, tool in enumerate(("Jest", "Vitest", "Jest"), 3):
        keyword_memory.remember(f"We use {tool} for tests.", time=f"2025-0{month}-01")
    with McpMemory(home) as served:
        [bearing] = served.chunk_fact_statuses([served.show("chunk_1")])
    assert not bearing.outdated


def test_a_stale_note_that_puts_a_fact_in_doubt_is_given_as_stale(keyword_memory):
    keyword_memory.remember("The road to Cork is open.", time="2024-01-01")
    keyword_memory.remember("The road to Cork is shut now.", kind="closure", source="council", time="2025-01-01")
    answer = keyword_memory.ask("Is the road to Cork open?")
    assert "As of 1 Jan 2025, not confirmed since: “The road to Cork is shut" in answer.text


def test_a_stale_fact_that_ends_later_is_not_said_to_have_ended(keyword_memory):
    for price, time in (("5 euros", "2025-01-01"), ("7 euros", "2026-06-01")):
        keyword_memory.remember(f"Entry is {price}.", subject="zoo", attribute="price", value=price, time=time)
    answer = keyword_memory.ask("What was the zoo's price?")
    assert answer.certainty == "unsure" and "\n\nAs of 1 Jan 2025, not confirmed since" in answer.text
