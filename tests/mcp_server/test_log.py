import json

import pytest

from stilltrue import StilltrueError
from stilltrue.mcp.memory import McpMemory

SECRET = "zq7xkvw93"


@pytest.fixture
def coder(home, keyword_memory):
    with McpMemory(home, scope="shop", assistant="coder", now="2026-03-09T12:00") as opened:
        yield opened


def queries(memory):
    return [read.query for read in memory.reads()][::-1]


def test_each_call_is_logged_with_what_it_returned(keyword_memory, home, shop, connect, cli):
    coder = connect(shop)
    coder.decide("MySQL")
    coder("search", query="mysql")
    coder("ask", question="Which database do we use?")
    coder("show", id="chunk_1")
    connect(shop, "--scope", "all", name="helper")("facts", query="kittens")
    log = [(read.assistant, read.scope, read.tool, read.query, read.ids) for read in keyword_memory.reads()]
    assert log == [
        ("helper", "all", "facts", "kittens", []),
        ("coder", "shop", "show", None, ["chunk_1", "fact_1"]),
        ("coder", "shop", "ask", "Which database do we use?", ["fact_1"]),
        ("coder", "shop", "search", "mysql", ["chunk_1"]),
        ("coder", "shop", "remember", None, ["fact_1"]),
    ]
    assert "9 Mar 2026 12:00  coder in shop  search “mysql”\n  chunk_1\n" in cli("mcp", "log").stdout
    [last] = json.loads(cli("--scope", "shop", "mcp", "log", "--limit", "1", "--json").stdout)
    assert (last["tool"], last["time"]) == ("show", "2026-03-09T12:00:00+00:00")
    with pytest.raises(StilltrueError, match="whole number"):
        keyword_memory.reads(0)


def test_erased_text_stays_in_no_page_of_the_file(keyword_memory, repository, connect, sql, cli):
    project = repository(f"{SECRET}/shop")
    coder = connect(project, "--allow-forget", name=f"{SECRET} bot")
    coder("search", query=f"is {SECRET.upper()} the code")
    coder("facts", subject=SECRET)
    coder("search", query="boiler")
    coder("forget", matching=SECRET, dry_run=True)
    assert "2 logged questions" in cli("forget", "--matching", SECRET, "--dry-run").stdout
    assert SECRET.encode() in sql().serialize("main")
    keyword_memory.forget(matching=SECRET)
    assert SECRET.encode() not in sql().serialize("main").lower()
    assert queries(keyword_memory) == ["(erased)", "(erased)", "boiler", None]


@pytest.mark.parametrize("erased", ["fact_1", "chunk_1"])
def test_a_logged_question_is_erased_with_what_it_found_or_repeats(keyword_memory, coder, erased):
    keyword_memory.remember(f"The staging password is {SECRET}.", subject="staging", attribute="password", value=SECRET)
    coder.log_read("ask", "how do I get into the test site", ["fact_1"])
    coder.log_read("search", "the way in", ["chunk_1"])
    coder.log_read("search", f"who else knows {SECRET}", [])
    coder.log_read("search", "staging password", [])
    coder.log_read("search", "boiler", [])
    assert keyword_memory.forget(erased).counts["queries"] == 4
    assert queries(keyword_memory) == ["(erased)"] * 4 + ["boiler"]
    assert keyword_memory.reads()[-1].ids == ["fact_1"]
    coder.log_read("ask", "a question that was under way", ["fact_1"])
    assert keyword_memory.reads()[0].query == "(erased)"


def test_a_period_erases_its_questions_and_a_confined_caller_only_its_own(keyword_memory, home, coder):
    coder.log_read("search", "plans", [])
    with McpMemory(home, scope="blog", assistant="writer", now="2026-03-01") as writer:
        writer.log_read("search", "plans for spring", [])
        writer.log_read("search", "drafts", [])
        writer.forget(matching="plans")
    assert queries(keyword_memory) == ["plans", "(erased)", "drafts"]
    keyword_memory.forget(since="2026-03-05")
    assert queries(keyword_memory) == ["(erased)", "(erased)", "drafts"]
