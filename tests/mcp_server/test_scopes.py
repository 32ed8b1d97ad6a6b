import shutil

import pytest

from stilltrue import Memory
from stilltrue.assistants.access import AssistantAccess
from stilltrue.mcp.open_memory import open_memory


def served_scope(folder):
    opened = open_memory(AssistantAccess(project=str(folder)))
    opened.memory.close()
    with Memory() as memory:
        assert opened.scope == memory.project(folder).scope
    return opened.scope


def test_a_confined_server_tells_nothing_of_another_scope(memory, home, shop, connect):
    memory.add({"text": "The zq7 diagnosis came back.", "author": "Dr Zq7", "app": "Zq7Mail"})
    memory.add({"text": "A zq7 letter that waits to be embedded."}, embed=False)
    with Memory(home, scope="zq7blog", now="2026-03-01") as blog:
        blog.remember("We use Zq7DB.", subject="we", attribute="database", value="Zq7DB")
    memory.remember("I'm allergic to zq7 nuts.")
    coder = connect(shop, "--allow-forget")
    results = [coder("search", query="diagnosis"), coder.decide("Postgres"), coder("facts", retired=True)]
    results += [coder("search", query=query, scope="all") for query in ("diagnosis letter", "database", "today")]
    results += [
        coder("ask", question=question) for question in ("Which database?", "What can I eat?", "What happened today?")
    ]
    results += [coder("facts", query="allergy"), coder("forget", matching="diagnosis")]
    assert not [result for result in results if "zq7" in result["all"].lower() or "embedded" in result["all"]]
    assert results[-1]["counts"] == {"chunks": 0, "facts": 0}
    for tool, key, more in (("show", "id", {}), ("forget", "id", {}), ("remember", "replaces", {"text": "No."})):
        for kind in ("fact", "chunk"):
            hidden, absent = (coder.refusal(tool, **{key: f"{kind}_{number}"}, **more) for number in (1, 99))
            assert hidden == absent.replace("99", "1")
    assert {fact.value for fact in memory.facts(subject="we")} == {"Zq7DB", "Postgres"}
    assert "zq7" in connect(shop, "--scope", "all")("search", query="diagnosis")["said"]


def test_the_project_comes_from_the_option_then_claude_code_then_the_folder(keyword_memory, shop, repository, connect):
    blog, wiki = repository("blog"), repository("wiki")
    named = {"CLAUDE_PROJECT_DIR": str(blog)}
    servers = [connect(shop, "--project", wiki, env=named), connect(shop, env=named)]
    servers.append(connect(shop, "--project", "${workspaceFolder}"))
    assert [server("facts")["scope"] for server in servers] == ["wiki", "blog", "shop"]


def test_imported_transcripts_are_in_the_scope_that_the_server_sees(keyword_memory, shop, write, connect):
    message = {"role": "user", "content": "Invoices are numbered by year."}
    event = {"sessionId": "s", "uuid": "u", "type": "user", "cwd": str(shop), "timestamp": "2026-03-01T10:00:00Z"}
    keyword_memory.add(write("talk.jsonl", [{**event, "message": message}]))
    assert connect(shop)("search", query="invoices")["hits"][0]["app"] == "Claude Code"


def test_two_repositories_of_one_name_get_a_scope_each(repository, git):
    first, second = repository("work/api"), repository("hobby/api")
    git(second, "worktree", "add", "../fix")
    assert served_scope(first) == "api"
    assert served_scope(second).startswith("api-") and served_scope(second.with_name("fix")) == served_scope(second)
    assert served_scope(first) == "api"
    (second / ".git" / "stilltrue-scope").write_text("api\n")
    assert served_scope(second) == "api"


def test_a_second_clone_and_a_moved_repository_keep_the_scope(repository, tmp_path):
    assert served_scope(repository("a/api", "git@example.org:acme/api.git")) == "api"
    assert served_scope(repository("b/api", "https://me:made-up@example.org/acme/api")) == "api"
    shutil.rmtree(tmp_path / "a")
    assert served_scope(repository("c/api", "https://example.org/other/api")) != "api"
    assert served_scope(repository("old/blog")) == "blog"
    assert served_scope((tmp_path / "old").rename(tmp_path / "new") / "blog") == "blog"


@pytest.mark.parametrize("bare", ["store/shop.git", "store/shop/.bare"])
def test_a_bare_repositorys_worktrees_share_its_scope(shop, git, tmp_path, bare):
    git(tmp_path, "clone", "--bare", shop, bare)
    git(tmp_path / bare, "worktree", "add", tmp_path / "feature")
    assert served_scope(tmp_path / "feature") == "shop"


def test_no_folder_opens_the_users_own_scope(repository, user, git):
    named = repository("x")
    (named / ".git" / "stilltrue-scope").write_text("ALL")
    git(user, "init")
    (user / "notes").mkdir()
    folders = [repository("Personal"), named, user / "notes", "/"]
    assert list(map(served_scope, folders)) == ["project-personal", "project-all", "notes", "project"]
