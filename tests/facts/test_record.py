import re
from datetime import UTC, datetime

import pytest

from stilltrue import Memory, StilltrueError


@pytest.fixture
def memory(keyword_memory):
    return keyword_memory


@pytest.fixture
def say(memory):
    def say(value, day, source="user", **more):
        given = {"subject": "museum", "attribute": "director", "source": source, "time": f"2026-02-{day:02}", **more}
        [verdict] = memory.remember(f"It is {value}.", value=value, **given)
        return verdict

    return say


def statuses(memory, **more):
    return {fact.value: fact.status for fact in memory.facts(**more)}


def test_a_newer_value_supersedes_and_the_old_one_keeps_its_period(memory, say):
    first, second = say("Ana", 1), say("Ben", 5)
    assert (first.action, second.action) == ("add", "supersede")
    [old] = second.retired
    assert (old.id, old.status, old.superseded_by) == (first.fact.id, "superseded", second.fact.id)
    assert old.valid_until == second.fact.valid_from == datetime(2026, 2, 5, tzinfo=UTC)
    assert statuses(memory) == {"Ben": "current"}
    assert statuses(memory, as_of="2026-02-04") == {"Ana": "current"}
    assert statuses(memory, as_of="2026-01-31") == {}


def test_a_late_import_takes_its_place_in_history(memory, say):
    say("Ana", 1), say("Cy", 9)
    late = say("Ben", 5)
    assert (late.action, late.retired, late.fact.status) == ("add", [], "superseded")
    assert statuses(memory) == {"Cy": "current"}
    assert [fact.value for fact in memory.why(late.fact.id).history] == ["Ana", "Ben", "Cy"]


def test_a_verdict_is_worded_without_internal_terms(memory):
    verdicts = [
        *memory.remember("I live in Berlin."),
        *memory.remember("I live in Lisbon."),
        *memory.remember("Nuts", attribute="allergy", value="nuts"),
        *memory.remember("What a long week that was."),
    ]
    assert [verdict.action for verdict in verdicts] == ["add", "supersede", "coexist", "coexist"]
    assert not any(re.search(r"slot|chunk|observation|tier|fact_\d", verdict.reason) for verdict in verdicts)


def test_a_source_cannot_confirm_itself(say):
    say("Ana", 1, "gazette")
    assert say("ANA ", 2, "Gazette").fact.corroboration == 1
    merged = say("ana", 3, "radio")
    assert (merged.action, merged.fact.corroboration, merged.fact.confirmed.day) == ("merge", 2, 3)


def test_a_fact_keeps_its_id_when_an_older_statement_of_it_arrives(memory, say):
    first = say("Ana", 5).fact
    assert say("Ana", 1).fact.id == first.id
    memory.reindex()
    assert [fact.id for fact in memory.facts()] == [first.id]


@pytest.mark.parametrize(
    ("value", "source", "winner"), [("Ben", "e", "Ben"), ("Ana", "e", "Ana"), ("Ben", "user", "Ben")]
)
def test_an_unsure_source_contests_until_a_second_source_or_the_user_speaks(memory, say, value, source, winner):
    for name in "abc":
        say("Ana", 1, name)
    assert say("Ben", 2, "d", confidence=0.5).action == "contest"
    say("Ben", 3, "d", confidence=0.5), say("Ana", 4, "a")
    assert statuses(memory) == {"Ana": "contested", "Ben": "contested"}
    assert [len(fact.contested_by) for fact in memory.facts()] == [1, 1]
    assert say(value, 5, source, confidence=0.5).action == "supersede"
    assert statuses(memory) == {winner: "current"}
    assert statuses(memory, as_of="2026-02-04") == {"Ana": "contested", "Ben": "contested"}


def test_an_unsure_source_supersedes_two(say):
    say("Ana", 1, "a"), say("Ana", 1, "b")
    assert say("Ben", 2, "c", confidence=0.5).action == "supersede"


def test_two_sources_at_one_time_contest_and_the_user_settles_it(memory, say):
    ana = say("Ana", 1, "b").fact
    assert say("Ben", 1, "a").action == "contest"
    assert [fact.value for fact in memory.confirm(ana.id).retired] == ["Ben"]
    assert statuses(memory) == {"Ana": "current"}


def test_one_source_at_one_time_is_taken_in_order(memory):
    for town in ("Oslo", "Rome", "Oslo"):
        memory.remember(f"I live in {town}.")
    assert [(fact.value, fact.status) for fact in memory.why("fact_1").history] == [
        ("Oslo", "superseded"),
        ("Rome", "superseded"),
        ("Oslo", "current"),
    ]
    assert {hit.text: hit.outdated for hit in memory.search("live").hits} == {
        "I live in Oslo.": False,
        "I live in Rome.": True,
    }


def test_if_any_statement_says_many_the_slot_holds_many_until_that_is_undone(memory, say):
    say("Ana", 1), say("Ben", 2)
    many = say("Cy", 3, many=True)
    assert say("Di", 4).action == "coexist"
    assert len(statuses(memory)) == 4
    memory.undo(many.observation)
    assert statuses(memory) == {"Di": "current"}


def test_a_rule_that_starts_later_does_not_hold_yet(memory, say):
    say("Ana", 1), say("Ben", 1, time="2026-04-01")
    assert statuses(memory) == {"Ana": "current"}
    assert statuses(memory, as_of="2026-04-02") == {"Ben": "current"}
    assert "Ben" not in memory.ask("Who is the museum's director?").text


@pytest.mark.parametrize("attribute", ["lives in", "Home  City", "home_city", "residence"])
@pytest.mark.parametrize("subject", ["user", " User", "me"])
def test_other_names_find_the_same_slot(memory, subject, attribute):
    memory.remember("I live in Berlin.")
    assert memory.remember("Now Lisbon.", subject=subject, attribute=attribute, value="Lisbon")[0].action == "supersede"


@pytest.mark.parametrize(
    ("one", "other", "action"),
    [
        ("9:00 - 17:00", "9:00-17:00", "merge"),
        ("$5", "€5", "supersede"),
        ("1 5", "15", "supersede"),
        ("A+", "A-", "supersede"),
    ],
)
def test_values_match_whatever_the_spacing_but_signs_count(say, one, other, action):
    say(one, 1)
    assert say(other, 2).action == action


def test_similarity_proposes_and_an_alias_joins_two_slots(memory, say):
    first = say("Ana", 1).fact
    other = say("Ben", 2, attribute="acting director")
    assert (other.action, [fact.id for fact in other.similar]) == ("add", [first.id])
    memory.alias("acting director", "director")
    assert statuses(memory) == {"Ben": "current"}
    memory.alias("acting director", "acting director")
    assert statuses(memory) == {"Ana": "current", "Ben": "current"}
    assert memory.doctor().ok


def test_an_alias_joins_two_subjects(memory, say):
    say("Ana", 1), say("Ben", 2, subject="Town Museum")
    memory.alias("town museum", "museum", subject=True)
    assert statuses(memory, subject="Town Museum") == statuses(memory) == {"Ben": "current"}


def test_a_slot_under_two_names_is_noticed_by_meaning(home, model_folder):
    with Memory(home) as memory:
        memory.remember(
            "The shop stores its orders in Postgres.", subject="shop", attribute="database", value="Postgres"
        )
        memory.remember("Refunds take ten days.", subject="shop", attribute="refunds", value="ten days")
        [verdict] = memory.remember("The shop stores orders in MySQL.", subject="shop", attribute="db", value="MySQL")
    assert [fact.value for fact in verdict.similar] == ["Postgres"]


def test_scopes_keep_their_own_facts(home, memory):
    memory.remember("We use Jest for tests.")
    with Memory(home, scope="shop") as shop:
        assert shop.remember("We use Vitest for tests.")[0].action == "add"
        assert statuses(shop) == statuses(shop, query="tests") == {"Vitest": "current"}
        assert "Jest" not in shop.ask("What do we use for tests?").text + shop.brief().text
        for act in (shop.why, shop.show, shop.confirm, shop.retract, shop.undo, shop.forget):
            with pytest.raises(StilltrueError, match="no fact_1"):
                act("fact_1")
    assert statuses(memory, as_of="2100-01-01") == {"Jest": "current", "Vitest": "current"}


def test_an_assistant_contests_but_never_retires_what_the_user_said_of_themselves(home, memory):
    own = memory.remember("I live in Berlin.", time="2026-01-01")[0].fact
    for name in ("coder", "planner"):
        with Memory(home, now="2026-02-01", assistant=name) as assistant:
            assistant.remember("The user lives in Lisbon.", source="user", replaces=own.id)
            assert assistant.retract(own.id).action == "contest"
            with pytest.raises(StilltrueError, match="only its own"):
                assistant.undo(own.id)
    assert statuses(memory) == {"Berlin": "contested", "Lisbon": "contested"}
    memory.confirm(own.id)
    assert statuses(memory) == {"Berlin": "current"}


def test_an_assistant_replaces_a_decision(home, memory):
    memory.remember("We use Jest for tests.", time="2026-01-01")
    with Memory(home, now="2026-02-01", assistant="coder") as assistant:
        assert assistant.remember("We use Vitest for tests.")[0].action == "supersede"
    assert [(step.source, step.trust) for step in memory.why("fact_1").steps] == [
        ("user", "user"),
        ("coder", "assistant"),
    ]


def test_only_the_user_or_its_source_retracts_a_value(memory):
    memory.remember("Ana works at Corvid.", source="directory", time="2026-01-01")
    assert memory.remember("Ana no longer works at Corvid.", source="rumour", time="2026-01-02")[0].action == "contest"
    assert statuses(memory) == {"Corvid": "contested"}
    assert memory.remember("Ana no longer works at Corvid.", source="directory")[0].action == "retract"
    assert statuses(memory, retired=True) == {"Corvid": "retracted"}


@pytest.mark.parametrize("name", ["fact_1", "fact_2", "observation_2"])
def test_a_wrong_supersession_is_undone_and_the_undoing_too(memory, say, name):
    say("Ana", 1), say("Ben", 2)
    assert [fact.value for fact in memory.undo(name).restored] == ["Ana"]
    assert statuses(memory, retired=True) == {"Ana": "current"}
    assert [hit.outdated for hit in memory.search("Ben").hits] == [True]
    with pytest.raises(StilltrueError, match="undone already"):
        memory.undo("observation_2")
    memory.undo(memory.why("fact_2").steps[-1].id)
    assert statuses(memory) == {"Ben": "current"}


def test_undo_can_keep_both(memory):
    memory.remember("We use Jest for tests."), memory.remember("We switched from Jest to Vitest.")
    memory.undo("fact_1", keep_both=True)
    assert statuses(memory) == {"Jest": "current", "Vitest": "current"}


def test_a_retraction_is_undone(memory, say):
    fact = say("Ana", 1).fact
    assert memory.retract(fact.id).fact.status == "retracted"
    memory.undo(fact.id)
    assert statuses(memory) == {"Ana": "current"}


def test_a_correction_names_what_it_replaces_in_any_slot(memory):
    [old] = memory.remember("I'm allergic to peanuts.")
    [new] = memory.remember("It is cashews.", value="cashews", replaces=old.fact.id)
    assert (new.action, new.fact.attribute, new.retired[0].superseded_by) == ("supersede", "allergy", new.fact.id)
    [note] = memory.remember("The spare key hangs by the door.")
    [later] = memory.remember("The spare key went to a neighbour.", replaces=note.fact.id)
    assert [fact.status for fact in memory.why(later.fact.id).history] == ["superseded", "current"]
    assert {fact.id for fact in memory.facts()} == {new.fact.id, later.fact.id}


def test_why_says_who_when_and_by_which_rule(memory, say):
    say("Ana", 1, "gazette"), say("Ben", 5, "radio")
    step = memory.why("fact_1").steps[-1]
    assert (step.source, step.time.day, step.action, step.fact) == ("radio", 5, "supersede", "fact_2")
    assert "newer statement by radio" in step.reason


def test_facts_are_derived_again_when_the_vocabulary_has_changed(home, memory, say, sql):
    say("Ana", 1)
    sql().execute("UPDATE meta SET value = 'other' WHERE name = 'vocabulary'; DELETE FROM facts")
    with Memory(home) as reopened:
        assert statuses(reopened) == {"Ana": "current"}


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"text": " "}, "nothing to remember"),
        ({"text": "x" * 10_001}, "stilltrue add"),
        ({"text": ["a"]}, "is a string"),
        ({"confidence": 7}, "from 0 to 1"),
        ({"confidence": float("nan")}, "from 0 to 1"),
        ({"kind": "gossip"}, "Use one of"),
        ({"time": "whenever"}, "not a time"),
        ({"value": "5"}, "needs an attribute"),
        ({"replaces": "fact_9"}, "no fact_9"),
    ],
)
def test_bad_input_names_the_fix_and_stores_nothing(memory, given, fix):
    with pytest.raises(StilltrueError, match=fix):
        memory.remember(**{"text": "I live in Oslo.", **given})
    assert memory.status().chunks == 0


def test_also_joins_what_holds_and_revives_nothing(memory):
    for text in ("I work at Acme.", "I work at Corvid.", "I also work at Pellam.", "I work at Corvid."):
        memory.remember(text)
    assert statuses(memory) == {"Corvid": "current", "Pellam": "current"}
    memory.remember("I work at Tessel now.")
    assert statuses(memory) == {"Tessel": "current"}


@pytest.mark.parametrize("given", [{"text": "I also live in Rome."}, {"text": "I live in Rome.", "many": True}])
def test_an_assistant_cannot_make_the_users_slot_hold_many(home, memory, given):
    memory.remember("I live in Berlin.", time="2026-01-01")
    with Memory(home, now="2026-02-01", assistant="coder") as assistant:
        assert assistant.remember(**given)[0].action == "contest"
    memory.remember("I moved to Oslo.")
    assert statuses(memory) == {"Oslo": "current"}


@pytest.mark.parametrize(
    ("older", "newer", "wanted"),
    [
        ("I work at Corvid.", "I quit my job.", set()),
        ("I smoke.", "I no longer smoke.", set()),
        ("Our database is MySQL.", "We switched from MySQL to Postgres.", {"Postgres"}),
        ("I live in Berlin.", "We moved to Japan.", {"Japan"}),
        ("I live in Ludlow.", "We moved to Japan.", {"Japan"}),
        ("I live in Lisbon.", "I live in Portugal.", {"Lisbon", "Portugal"}),
        ("I live in Portland, Oregon.", "I moved to Portland, Maine.", {"Portland, Maine"}),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_statement_that_comes_late_changes_nothing(memory, older, newer, wanted, order):
    for text, time in [(older, "2025-06-01"), (newer, "2026-01-01")][::order]:
        memory.remember(text, time=time)
    assert set(statuses(memory)) - {None} == wanted
    assert all(fact.valid_from.year == 2026 for fact in memory.facts() if fact.value != "Lisbon")


def test_search_follows_the_clock_for_a_fact_that_starts_later(memory):
    memory.remember("I live in Berlin.", time="2025-01-01"), memory.remember("I live in Oslo.", time="2027-01-01")
    assert [(hit.text, hit.outdated) for hit in memory.search("live").hits] == [
        ("I live in Berlin.", False),
        ("I live in Oslo.", True),
    ]


@pytest.mark.parametrize("time", [None, "2026-02-01"])
def test_a_switch_that_is_repeated_changes_nothing(memory, time):
    memory.remember("We use Jest for tests.", time="2026-01-01")
    actions = [memory.remember("We switched from Jest to Vitest.", time=time)[0].action for _ in range(2)]
    assert (actions, [fact.attribute for fact in memory.facts()]) == (["supersede", "merge"], ["tool for tests"])


def test_the_same_words_for_two_slots_are_erased_apart(memory, say):
    say("Ana", 1), say("Ana", 1, subject="library")
    memory.forget("fact_1")
    assert [fact.subject for fact in memory.facts()] == ["library"]
