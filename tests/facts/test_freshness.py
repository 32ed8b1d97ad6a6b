import pytest

from stilltrue import Memory, StilltrueError

HOURS = {"subject": "Museum", "attribute": "opening hours", "value": "9 to 17", "source": "sign"}


@pytest.fixture
def on(home, keyword_memory):
    opened = []

    def on(day):
        opened.append(Memory(home, now=day))
        return opened[-1]

    yield on
    for memory in opened:
        memory.close()


@pytest.mark.parametrize(("kind", "days"), [("advisory", 5), ("hours", 7), ("visa", 14), ("transit", 21)])
def test_freshness_halves_with_each_half_life(on, kind, days):
    on("2026-01-01").remember("Open 9 to 17.", **HOURS, kind=kind)
    assert on(f"2026-01-{1 + days:02}").facts()[0].freshness == 0.5


def test_a_stale_fact_is_kept_and_only_given_with_its_date(on):
    on("2026-01-01").remember("The museum is open 9 to 17.", **HOURS)
    assert on("2026-01-11").ask("When is the museum open?").text.split("\n\n")[1].startswith("Confirmed 10 days ago: ")
    late = on("2026-01-21")
    assert (late.facts(), late.brief().facts, late.facts(retired=True)[0].status) == ([], [], "stale")
    answer = late.ask("When is the museum open?")
    assert answer.certainty == "unsure" and "\n\nAs of 1 Jan 2026, not confirmed since: " in answer.text
    assert late.search("museum").hits[0].outdated
    assert late.show("chunk_1").outdated
    assert late.facts(as_of="2026-01-08T00:00")[0].freshness == 0.5
    assert late.confirm("fact_1").fact.freshness == 1
    assert not late.search("museum").hits[0].outdated
    assert late.facts(as_of="2026-01-08T00:00")[0].freshness == 0.5


def test_a_contest_ends_when_one_side_has_gone_stale(on):
    first = on("2026-01-01")
    (
        first.remember("Open 9 to 17.", **HOURS),
        first.remember("Open 9 to 18.", **HOURS | {"value": "9 to 18", "source": "b"}),
    )
    on("2026-01-15").remember("Open 9 to 17.", **HOURS)
    assert [fact.status for fact in on("2026-01-16").facts()] == ["contested", "contested"]
    assert [(fact.value, fact.status) for fact in on("2026-01-25").facts()] == [("9 to 17", "current")]


def test_half_lives_are_settings(on):
    memory = on("2026-03-01")
    memory.remember("Open 9 to 17.", **HOURS, time="2026-01-01")
    memory.config.set("half_life.hours", "Never")
    assert memory.facts()[0].freshness == 1
    for wrong in ("0", "-3", "soon", "nan"):
        with pytest.raises(StilltrueError, match="number of days above 0"):
            memory.config.set("half_life.hours", wrong)


def test_what_is_about_to_go_stale_is_listed_soonest_first(on):
    memory = on("2026-01-12")
    for kind in ("hours", "advisory", "place", "personal"):
        memory.remember(kind, subject="town", attribute=kind, value="x", kind=kind, time="2026-01-01")
    assert [fact.kind for fact in memory.facts(expiring=10)] == ["advisory", "hours"]


def test_a_fact_about_the_user_turns_cold_but_never_retires(on):
    memory = on("2026-01-01")
    memory.config.set("half_life.personal", "1")
    assert memory.remember("I live in Oslo.")[0].fact.tier == "warm"
    [fact] = on("2046-01-01").facts()
    assert (fact.status, fact.tier) == ("current", "cold")


def test_a_new_fact_is_never_hot(on):
    memory = on("2026-01-01")
    for number in range(10):
        [verdict] = memory.remember("Open 9 to 17.", **HOURS | {"source": f"source {number}"})
    assert verdict.fact.tier == "warm"


def test_only_being_cited_or_opened_is_a_use(on):
    memory = on("2026-01-01")
    memory.ask("I live in Oslo. I work at Corvid.")
    memory.search("Oslo"), memory.facts("Oslo"), memory.brief(), memory.why("fact_1"), memory.ask("What is my name?")
    assert [fact.hits for fact in memory.facts()] == [0, 0]
    memory.ask("Where do I live?"), memory.ask("Where do I live?"), memory.show("fact_1")
    memory.remember("I live in Oslo."), memory.reindex()
    assert [(fact.value, fact.hits, fact.tier) for fact in memory.facts()] == [
        ("Oslo", 3, "hot"),
        ("Corvid", 0, "warm"),
    ]
    assert [on(day).facts()[0].tier for day in ("2026-02-01", "2027-01-01")] == ["warm", "cold"]


def test_a_brief_keeps_to_its_budget_and_starts_with_constraints(on):
    memory = on("2026-01-01")
    memory.remember("I'm allergic to peanuts.", time="2020-01-01")
    for number in range(40):
        memory.remember(f"Shelf {number} holds [[fact_999]].", subject=f"shelf {number}")
    brief = memory.brief(100)
    assert (brief.facts[0].value, brief.more) == ("peanuts", True)
    assert len(brief.text) < 400
    assert "[[fact_999]]" not in brief.text
    assert (len(memory.brief(5000).facts), memory.brief(5000).more) == (41, False)


@pytest.mark.parametrize("retired", [False, True])
def test_a_limit_gives_the_start_of_the_whole_list(on, retired):
    memory = on("2026-02-01")
    for day in range(1, 29):
        memory.remember("Open.", **HOURS | {"subject": f"shop {day % 9}", "value": str(day)}, time=f"2026-01-{day:02}")
    for as_of in (None, "2026-01-20"):
        assert memory.facts(None, None, as_of, retired, limit=4) == memory.facts(None, None, as_of, retired)[:4]


def test_the_uses_of_an_undone_statement_go_with_it(on):
    memory = on("2026-02-01")
    for day in (5, 1, 9):
        memory.remember("I live in Oslo.", time=f"2026-01-0{day}")
    memory.show("fact_1"), memory.undo("observation_1"), memory.show("fact_2")
    assert memory.facts()[0].hits == 1
    memory.undo("observation_4")
    assert memory.facts()[0].hits == 2
