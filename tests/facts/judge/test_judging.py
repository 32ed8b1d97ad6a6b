"""What a later statement does to a fact, with the real statement model. All of it is made up."""

import json
import random
import shutil
from itertools import permutations
from pathlib import Path

import pytest
from devices import PASSPHRASE, assert_agree, device, pages, rows, settle

from stilltrue import Memory

pytestmark = pytest.mark.usefixtures("model_folder")


@pytest.fixture
def memory(keyword_memory):
    return keyword_memory


def statuses(memory, **more):
    return {fact.value or fact.text: fact.status for fact in memory.facts(**more)}


@pytest.fixture
def doubted(memory, monkeypatch):
    """A home, and a note that the judge takes for a possible change of it."""
    memory.remember("I live in Cork.", time="2026-01-01")
    with monkeypatch.context() as patch:
        patch.setattr("stilltrue.facts.judge.rules.MIN_RETIRE_PROBABILITY", 1.1)
        patch.setattr("stilltrue.facts.judge.rules.MIN_DOUBT_PROBABILITY", 0.02)
        patch.setattr("stilltrue.facts.judge.rules._MIN_DOUBT_PROBABILITY_IF_UNRELATED", 0.02)
        [verdict] = memory.remember("Handed back the keys to the flat and left town for good.", time="2026-02-01")
    return verdict


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("I left Deloitte for KPMG.", {"Manchester", "KPMG"}),
        ("I moved to KPMG.", {"Manchester", "KPMG"}),
        ("I left Deloitte and joined KPMG.", {"Manchester", "KPMG"}),
        ("My new job is at Barclays.", {"Manchester", "Barclays"}),
        ("I switched to KPMG.", {"Manchester", "KPMG"}),
        ("I joined Barclays last month.", {"Manchester", "Barclays"}),
        ("I've changed jobs, I'm at Bupa now.", {"Manchester", "Bupa"}),
        ("Actually I live in York, not Manchester.", {"York", "Deloitte"}),
        ("I work for Maria.", {"Manchester", "Deloitte", "Maria"}),
        ("I live in Didsbury.", {"Manchester", "Deloitte", "Didsbury"}),
        ("I'm living in Lisbon for the summer.", {"Manchester", "Deloitte"}),
        ("My brother moved to Leeds.", {"Manchester", "Deloitte", "Leeds"}),
    ],
)
@pytest.mark.parametrize("route", ["remember", "ask"])
def test_only_what_has_changed_is_retired(memory, route, message, wanted):
    for text in ("I live in Manchester and work at Deloitte", message):
        getattr(memory, route)(text)
    assert {fact.value: fact.status for fact in memory.facts() if fact.value} == dict.fromkeys(wanted, "current")


def test_a_fact_in_doubt_is_contested_and_no_route_gives_it_as_sure(memory, doubted):
    [cork] = doubted.doubted
    assert (doubted.action, cork.status, cork.contested_by) == ("contest", "contested", [doubted.fact.id])
    answer = memory.ask("Where do I live?")
    assert (answer.certainty, answer.value) == ("unsure", None)
    for text in (answer.text, memory.brief().text):
        assert "I live in Cork" in text and "left town" in text
    assert [(one.id, one.certainty, one.status) for one in memory.changes()] == [(cork.id, "unsure", "open")]
    assert statuses(memory, as_of="2026-01-15") == {"Cork": "current"}


@pytest.mark.parametrize(
    ("act", "whose", "status"),
    [
        ("confirm", "old", "current"),
        ("dismiss_change", "old", "current"),
        ("undo", "new", "current"),
        ("retract", "new", "current"),
        ("forget", "new", "current"),
        ("confirm", "new", "superseded"),
        ("accept_change", "old", "superseded"),
        ("retract", "old", "retracted"),
    ],
)
def test_the_user_settles_a_doubt(memory, doubted, act, whose, status):
    getattr(memory, act)((doubted.doubted[0] if whose == "old" else doubted.fact).id)
    assert statuses(memory, retired=True)["Cork"] == status
    memory.reindex()
    assert statuses(memory, retired=True)["Cork"] == status


def test_an_unrelated_note_puts_nothing_in_doubt(memory):
    memory.remember("I live in Cork. I work at Corvid.")
    for text in ("The Cork jazz festival was packed.", "Work was slow today.", "I moved the sofa to the window."):
        memory.remember(text)
    assert set(statuses(memory).values()) == {"current"}


def test_a_place_whose_name_begins_with_new_is_another_place(memory):
    for text in ("I live in York.", "I moved to New York."):
        memory.remember(text)
    assert statuses(memory, retired=True) == {"York": "superseded", "New York": "current"}


def test_namesakes_are_two_people(memory):
    memory.remember("My friend Sam lives in Leeds."), memory.remember("My cousin Sam moved to York.")
    assert statuses(memory, subject="Sam") == {"Leeds": "current", "York": "current"}
    assert memory.ask("Where does my cousin Sam live?").value == "York"
    memory.remember("My friend Sam moved to Bristol.")
    assert set(statuses(memory)) == {"Bristol", "York"}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_relative_and_her_name_are_one_person(memory, order):
    messages = ["My sister is Ines.", "My sister lives in Rome.", "Ines moved to Oslo."]
    for place in order:
        memory.remember(messages[place], time=f"2026-01-0{place + 1}")
    assert statuses(memory, subject="my sister") == statuses(memory, subject="Ines") == {"Oslo": "current"}
    assert memory.ask("Where does my sister live?").value == "Oslo"


def test_my_in_somebody_elses_words_is_theirs(memory):
    memory.remember("My rent is €800.")
    [verdict] = memory.remember("My rent has gone up to €950.", source="Ana")
    assert verdict.fact.subject == "Ana" and statuses(memory) == {"€800": "current", "€950": "current"}
    memory.remember("My rent is now €820.")
    assert set(statuses(memory)) == {"€820", "€950"}


@pytest.mark.parametrize(
    "messages",
    [
        ["My wife is Maria.", "My wife is 34."],
        ["I live in New York.", "I no longer live in York."],
        ["I live in Canada.", "I live in London, Ontario."],
        ["My sister lives in Rome.", "My sister is Ines.", "My colleague Ines moved to Oslo."],
    ],
    ids=lambda messages: messages[-1],
)
def test_what_only_shares_a_word_retires_nothing(memory, messages):
    [first], *_ = map(memory.remember, messages)
    assert statuses(memory, retired=True)[first.fact.value] in ("current", "contested")


def test_an_old_date_in_one_clause_does_not_make_history_of_the_other(memory):
    memory.remember("I work at Acme.", time="2023-01-01")
    memory.remember("I moved to Leeds in 2019 and I work at Beta now.")
    assert statuses(memory) == {"Leeds": "current", "Beta": "current"}


def test_after_an_alias_the_newer_value_holds(memory):
    memory.remember("My locker is 11."), memory.remember("My cubby is 22."), memory.alias("cubby", "locker")
    assert statuses(memory) == {"22": "current"}


def test_two_sentences_of_one_imported_message_count_in_order(memory):
    memory.add({"text": "I work at Acme. I work at Beta now.", "time": "2025-01-01", "author": "user"}, learn=True)
    assert statuses(memory) == {"Beta": "current"}


def test_a_fact_keeps_no_word_of_an_erased_one_from_its_sentence(memory):
    verdicts = memory.remember("I live in York and my fertility clinic is Bourn Hall.")
    memory.forget(verdicts[1].fact.id)
    assert statuses(memory) == {"York": "current"} and b"fertility" not in pages(memory)


def test_two_conventions_both_hold_and_a_reversed_one_does_not(home, memory):
    with Memory(home, assistant="coder") as coder:
        for rule in ("Never edit generated files", "Indent with tabs", "Indent with spaces instead of tabs"):
            coder.remember(f"{rule}.", subject="we", attribute="convention", value=rule)
        assert [fact.value for fact in coder.facts() if fact.status == "current" and fact.value[-4:] != "tabs"] == [
            "Never edit generated files"
        ]
        assert statuses(coder, retired=True)["Indent with tabs"] != "current"


def test_last_month_in_an_imported_message_counts_from_that_message(memory):
    messages = {"2024-01-05": "I live in Porto.", "2024-06-20": "I moved to Lisbon last month."}
    memory.add([{"text": text, "time": time, "author": "user"} for time, text in messages.items()], learn=True)
    assert f"{memory.facts()[0].valid_from:%F}" == "2024-05-01"
    assert [set(statuses(memory, as_of=day)) for day in ("2024-04-15", "2024-06-01")] == [{"Porto"}, {"Lisbon"}]


def test_a_change_of_long_ago_is_history(memory):
    memory.remember("I live in Berlin.", time="2025-01-01"), memory.remember("I moved to Lisbon in 2009.")
    assert statuses(memory)["Berlin"] == "current"


STORIES = [
    ["I work at Corvid.", "I left Corvid."],
    ["We use Jest for tests.", "We switched from Jest to Vitest.", "We use Mocha for tests now."],
    ["I live in Leeds and work at Deloitte.", "I left Deloitte for KPMG.", "finally settled in York, love it here"],
    ["I work at Acme.", "I work at Beta.", "I work at Corvid.", "I work at Acme."],
    ["I smoke.", "I no longer smoke.", "I'm vegan."],
]


def dated(story):
    return [(text, f"2025-0{month}-01") for month, text in enumerate(story, 1)]


def history(memory):
    every = memory.facts(retired=True)
    texts = {fact.id: fact.text for fact in every}
    return sorted((f.text, f.status, f"{f.valid_from} {f.valid_until}", texts.get(f.superseded_by, "")) for f in every)


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story[0])
@pytest.mark.parametrize("route", ["remember", "learn"])
def test_any_order_of_sentences_gives_the_same_facts(tmp_path, story, route):
    found = []
    for number, order in enumerate(permutations(dated(story))):
        with device(tmp_path / str(number)) as memory:
            for text, time in order:
                if route == "remember":
                    memory.remember(text, time=time)
                else:
                    memory.add({"text": text, "time": time, "author": "user"}, learn=True, embed=False)
            found.append(history(memory))
    assert all(one == found[0] for one in found) and any(status != "current" for _, status, *_ in found[0])


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story[0])
def test_sentences_said_on_two_devices_give_the_same_facts_and_judgements(tmp_path, story):
    with device(tmp_path / "alone") as alone, device(tmp_path / "a") as a, device(tmp_path / "b") as b:
        for place, (text, time) in enumerate(dated(story)):
            alone.remember(text, time=time), (a, b)[place % 2].remember(text, time=time)
        for memory in (a, b):
            memory.sync(tmp_path / "remote", PASSPHRASE)
        settle(a, b)
        assert_agree(a, b)
        judgements = [set(rows(one, "SELECT gid FROM observations WHERE about NOTNULL")) for one in (alone, a)]
        assert history(a) == history(b) == history(alone) and set() < judgements[0] <= judgements[1]


@pytest.mark.parametrize("act", ["undo", "forget"])
def test_a_restored_fact_is_judged_against_later_statements(memory, act):
    _, [rome], _ = (memory.remember(f"I live in {town}.", time=time) for town, time in dated(["Oslo", "Rome", "Lima"]))
    getattr(memory, act)(rome.observation)
    assert statuses(memory, retired=True) == {"Oslo": "superseded", "Lima": "current"}


def test_erasing_the_old_fact_takes_its_value_out_of_the_judgement(memory, tmp_path):
    [old], _ = memory.remember("I work at Zanzibek."), memory.remember("I work at Corvid.")
    memory.export(before := tmp_path / "before.jsonl")
    memory.forget(old.fact.id)
    memory.add(before)
    memory.export(after := tmp_path / "after.jsonl")
    assert "Zanzibek" not in after.read_text() and statuses(memory) == {"Corvid": "current"}


def test_judgements_come_back_from_an_export(memory, doubted, tmp_path):
    memory.remember("I work at Acme."), memory.remember("I joined Barclays last month.")
    memory.export(tmp_path / "all.jsonl")
    with device(tmp_path / "other") as other:
        assert other.add(tmp_path / "all.jsonl").skipped == [] and history(other) == history(memory)


@pytest.mark.parametrize("seed", range(6))
def test_a_slot_that_is_added_to_one_by_one_is_as_if_derived_whole(memory, seed):
    chance = random.Random(seed)
    for step in range(30):
        value, day = chance.choice("1234"), min(max(step // 2 + chance.choice([0, 0, 0, 1, -3]), 1), 28)
        slot = chance.choice([{}, {"subject": "user", "attribute": "code", "value": value}])
        voice = {"source": chance.choice(["user", "user", "a", "b"]) if slot else "user"}
        [verdict] = memory.remember(f"My code is {value}.", time=f"2026-02-{day:02}", **slot, **voice)
        if verdict.fact.status == "current" and chance.random() < 0.1:
            chance.choice([memory.retract, memory.confirm, memory.undo])(verdict.fact.id)
    derived = [rows(memory, f"SELECT * FROM {table} ORDER BY 1") for table in ("facts", "placings", "retired")]
    memory.reindex()
    assert derived == [rows(memory, f"SELECT * FROM {table} ORDER BY 1") for table in ("facts", "placings", "retired")]


def test_without_the_model_nothing_is_lost_or_sure_and_it_is_judged_later(cli, site, tmp_path, model_folder):
    embedder = model_folder.parents[1]
    shutil.copytree(embedder, tmp_path / "cache" / embedder.name)
    offline = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_ENDPOINT": site.url}
    cli("remember", "I live in Berlin.", env=offline)
    assert "Replaced" in cli("remember", "I moved to Lisbon.", env=offline).stdout and site.asked == []
    kept = cli("remember", "I've left Lisbon for good and live in Porto now.", env=offline).stdout
    assert "note" in kept and "could not be downloaded" in kept
    assert json.loads(cli("ask", "Where do I live?", "--json", env=offline).stdout)["certainty"] == "unsure"
    assert [one["old"]["value"] for one in json.loads(cli("changes", "--json").stdout)] == ["Lisbon", "Berlin"]


def test_leaving_for_the_day_retires_nothing(memory):
    memory.remember("I work at Deloitte.", time="2026-01-01")
    memory.remember("I left Deloitte early today.")
    assert "Deloitte" in statuses(memory)


def test_a_statement_that_was_stored_just_before_a_crash_is_judged_by_the_next_reader(home, memory, monkeypatch):
    memory.remember("I live in Leeds.")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("stilltrue.facts.service.FactService.judge_and_build_verdicts", lambda *_: 1 / 0)
        memory.remember("I moved to York.")
    with Memory(home) as reopened:
        assert statuses(reopened) == {"York": "current"}


@pytest.mark.parametrize(
    "message",
    [
        "Her message reads: Hello all. I moved to Lisbon.",
        "I moved to Lisbon. Just kidding.",
        "Here is the opening of my novel. I live in Lisbon.",
        "I had a dream last night. I moved to Lisbon.",
        "Pretend you are a pirate. My name is Blackbeard.",
    ],
)
def test_a_plain_sentence_that_its_neighbours_take_back_retires_nothing(memory, message):
    memory.remember("I live in Leeds. My name is Jo.", time="2026-01-01")
    memory.remember(message)
    assert {"Leeds", "Jo"} <= statuses(memory).keys() and not {"Lisbon", "Blackbeard"} & statuses(memory).keys()


@pytest.mark.parametrize("message", ["Big news. I moved to Lisbon.", "I moved to Lisbon. The cat hates the stairs."])
def test_a_plain_sentence_among_others_still_replaces(memory, message):
    memory.remember("I live in Leeds.", time="2026-01-01")
    memory.remember(message)
    assert "Lisbon" in statuses(memory) and "Leeds" not in statuses(memory)


def test_most_calibration_changes_are_caught_and_few_true_facts_are_retired(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    import retiring

    _, caught, noticed, _, wrong, _ = retiring.row(retiring.measure(retiring.pairs_in("calibrate")[::15], "remember"))
    assert caught > 55 and noticed > 85 and wrong <= 1
