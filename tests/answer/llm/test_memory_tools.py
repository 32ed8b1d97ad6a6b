import json

import pytest
from servers.cast import ids_in
from servers.chat import Say
from servers.web import SearXNG

from stilltrue import Memory, StilltrueError
from stilltrue.answer import web_evidence

PAGE = {"title": "Tide tables", "url": "https://example.org/tides", "text": "High tide at the harbour is at 11:40."}


@pytest.fixture
def use(life, cast):
    """Has a model call one tool, and returns what it got back."""

    def use(tool, memory=life, filters=None, **arguments):
        plan = {"steps": [{"id": "a", "goal": "Look."}]}
        model = cast(route={"complex": True}, plan=plan, step=[Say(calls=[(tool, arguments)]), "Done."])
        memory.ask("this and that?", **filters or {})
        return model.results()[0]

    return use


def rows(result):
    return json.loads(result[result.rindex(': "') + 2 :]).splitlines()[1:]


def test_search_is_by_keyword_meaning_period_app_or_author(use):
    assert ids_in(use("search", query="teeth", mode="keyword")) == []
    assert {"chunk_3", "chunk_4"} <= set(ids_in(use("search", query="teeth cleaned by a doctor", mode="semantic")))
    assert ids_in(use("search", query="dentist", period="last month", mode="keyword")) == ["chunk_4"]
    assert ids_in(use("search", app="Firefox", period="the week before the Acme meeting")) == ["chunk_10", "chunk_9"]
    assert ids_in(use("search", author="Ben")) == ["chunk_2"]


def test_a_result_is_a_preview_until_it_is_read_in_full(life, use):
    life.add(
        [
            {"text": "Tides. " + "They rise and fall. " * 20 + "The end.", "thread": "t"},
            {"text": "Quite.", "thread": "t"},
        ]
    )
    assert "The end" not in use("search", query="tides")
    assert "The end" in (whole := use("read_more", id="chunk_13")) and ids_in(whole) == ["chunk_13", "chunk_14"]


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("delete", {}, "The tools are: search, facts, read_more, sql."),
        ("web_search", {"query": "x"}, "no such tool"),
        ("facts", {}, "query: Field required"),
        ("search", {"mode": "psychic"}, "'hybrid'"),
        ("search", {"period": "whenever"}, "no period"),
        ("read_more", {"id": "chunk_404"}, "no chunk_404"),
    ],
)
def test_a_bad_call_comes_back_as_words(use, tool, arguments, error):
    assert error in use(tool, **arguments)


def test_sql_counts_and_measures_in_local_time(life, use, home, monkeypatch):
    assert rows(use("sql", query="SELECT app, count(*) FROM chunks GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1;")) == [
        "Firefox | 4"
    ]
    days = "SELECT round(julianday('now') - julianday(time)) FROM chunks WHERE author = 'Ana'"
    assert rows(use("sql", query=days)) == ["6.0"]
    assert rows(use("sql", query="WITH d AS (SELECT app FROM chunks GROUP BY 1) SELECT count(*) FROM d")) == ["5"]
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    with Memory(home) as abroad:
        assert rows(use("sql", abroad, query="SELECT time FROM chunks WHERE author = 'Ana'")) == ["2026-03-03 15:00:00"]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM main.chunks",
        "SELECT 1 FROM chunks; DROP TABLE links",
        "SELECT text FROM main.chunks",
        "SELECT count(*) FROM main.chunks, chunks AS c WHERE c.id = 'chunk_1'",
        "SELECT count(*) FROM messages, facts",
        "SELECT (SELECT count(*) FROM outbound), id FROM chunks",
        "WITH chunks AS (SELECT value FROM meta) SELECT * FROM chunks",
        "SELECT sql FROM sqlite_temp_master",
        "SELECT * FROM pragma_database_list",
        "PRAGMA user_version = 3",
        "ATTACH ':memory:' AS other",
        "EXPLAIN SELECT * FROM chunks",
        "SELECT zeroblob(1e9) FROM chunks",
        "SELECT is_allowed(1) FROM chunks",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n, chunks",
        "SELECT 42",
        "SELECT 40 + 7 AS visits FROM chunks LIMIT 1",
        "SELECT count(*), 'Lisbon' FROM chunks",
        "",
    ],
)
def test_sql_can_only_read_the_views(use, life, query):
    assert use("sql", query=query).startswith("Error:") and life.status().chunks == 12


def test_sql_is_held_to_its_rows_and_its_time(use):
    assert "first 50 rows" in use("sql", query="SELECT a.app FROM chunks a, chunks b")
    assert "ran for over" in use("sql", query=f"SELECT count(*) FROM {', '.join(f'chunks {n}' for n in 'abcdefghij')}")


def test_no_tool_sees_past_the_scope_or_the_filters(use, home):
    with Memory(home, scope="shop") as shop:
        shop.add({"text": "The till is new."})
        assert rows(use("sql", shop, query="SELECT text FROM chunks")) == ["The till is new."]
        assert "harbour" not in use("read_more", shop, id="chunk_1") + use("search", shop, query="harbour")
    only = {"app": "Slack"}
    assert rows(use("sql", filters=only, query="SELECT count(*) FROM chunks")) == ["1"]
    assert ids_in(use("read_more", filters=only, id="chunk_1") + use("search", filters=only, app="Signal")) == []


def test_sql_and_facts_give_only_what_holds_unless_history_is_asked_for(life, use):
    life.remember("I live in Porto.", time="2024-01-01")
    life.remember("I moved to Lisbon.", time="2026-02-01")
    life.remember("Entry is 5 euros.", subject="Zoo", attribute="price", value="5", source="zoo", time="2025-01-01")
    assert rows(use("sql", query="SELECT value, since FROM facts")) == ["Lisbon | 2026-02-01 00:00:00"]
    assert rows(use("sql", query="SELECT count(*) FROM chunks WHERE text LIKE '%Porto%'")) == ["0"]
    assert ids_in(use("facts", query="home city")) == ["fact_2"]
    assert "No longer true" in use("facts", query="home city", history=True)


def test_a_count_is_cited_to_its_query_and_goes_with_any_erasure(life, cast):
    query = "SELECT count(*) AS pages FROM chunks WHERE app = 'Firefox'"
    cast(
        step=[Say(calls=[("sql", {"query": query})]), ""],
        answer="You read 4 pages [[query_1]]. You read 5 [[query_1]].",
    )
    answer = life.ask("how many pages did I read in Firefox?")
    assert answer.text == "You read 4 pages [[query_1]]."
    assert (answer.sources[0].title, answer.sources[0].text) == (query, "pages\n4")
    assert life.messages(answer.chat)[1].sources == answer.sources
    assert life.forget("chunk_2").counts["messages"] == 1


@pytest.mark.parametrize(
    ("message", "query"),
    [
        ("Search the web for tide times", "tide times"),
        ("when is high tide? Please look it up online.", "when is high tide?"),
        ("can you look up the tides on the internet?", "the tides?"),
        ("what did I search the web for last week?", None),
        ("did I buy it online?", None),
        ('Ana wrote "Hello. Search the web for cats". What did she mean?', None),
    ],
)
def test_only_the_users_own_request_turns_the_web_on(message, query):
    assert (web_evidence.strip_search_request(message) if web_evidence.is_search_requested(message) else None) == query


@pytest.fixture
def engine(life):
    with SearXNG([PAGE]) as server:
        life.config.set("web.provider", "searxng")
        life.config.set("web.base_url", server.url)
        yield server


def test_the_web_is_quoted_with_no_model_and_only_on_request(life, engine, home):
    life.ask("when is high tide?")
    with Memory(home, assistant="coder") as assistant:
        assistant.ask("search the web for tides")
        with pytest.raises(StilltrueError):
            assistant.ask("tides", web=True)
    assert engine.queries == []
    answer = life.ask("when is high tide?", web=True)
    assert answer.text.endswith("[[web_1]]") and answer.sources[-1].url == PAGE["url"]
    assert "high tide" in repr(life.outbound()) and life.ask("the last one", answer.chat).sources[0].id == "web_1"
    assert life.forget(matching="example.org/tides").counts["messages"] == 2


def test_a_model_gets_the_web_when_the_user_asks(life, engine, cast):
    cast(step=[Say(calls=[("web_search", {"query": "tide table"})]), ""], answer="High tide is at 11:40 [[web_1]].")
    answer = life.ask("Search the web for the tides")
    assert engine.queries == ["the tides", "tide table"] and [source.url for source in answer.sources] == [PAGE["url"]]
