import pytest
from made_up_secrets import CARD, KEY, PASSWORD, leaks
from servers.chat import Say
from servers.embeddings import KEY as PROVIDERS_KEY
from servers.embeddings import MODEL, Embeddings
from servers.web import SearXNG

from stilltrue import Memory
from stilltrue.models.providers.catalog import may_be_sent_secrets

QUESTION = "what is our wifi password?"
# The key lies where a preview and an excerpt are cut.
LONG = "Deploying the shop " + "takes long " * 15 + KEY + " and so on" * 36 + f" {KEY} is it."
NOTES = [{"text": f"The wifi password is {PASSWORD}."}, {"text": f"We pay with the card {CARD}."}, {"text": LONG}]


@pytest.fixture
def memory_with_secrets(memory):
    memory.add(NOTES)
    return memory


def script_calling(*calls):
    return {
        "route": {"complex": True},
        "plan": {"steps": [{"id": "a", "goal": "Look."}]},
        "step": [Say(calls=calls), "."],
    }


def test_no_tool_or_hook_gives_an_assistant_a_secret(memory_with_secrets, connect, tmp_path, cli):
    slot = {"subject": "router", "attribute": "admin password"}
    memory_with_secrets.remember("Use sunflowers for it.", **slot, value="sunflowers", time="2026-01-01")
    memory_with_secrets.remember("From now on it takes marigolds.", **slot, value="marigolds")
    assistant = connect(tmp_path, "--scope", "all", "--allow-forget")
    results = [
        assistant("ask", question=QUESTION),
        *(assistant("search", query=query) for query in ("wifi password", "deploying", "use it from now on")),
        *(assistant("show", id=name) for name in ("chunk_1", "chunk_2", "chunk_3", "chunk_4", "fact_1", "fact_2")),
        assistant("facts", retired=True),
        assistant("changes"),
        assistant("forget", matching="wifi", dry_run=True),
        assistant("remember", text="The router is in the hall.", subject="router", attribute="place", value="hall"),
    ]
    brief = cli("brief", "--hook", "--scope", "all").stdout
    for sent in (*(result["all"] for result in results), brief):
        assert "[removed]" in sent and not leaks(sent, KEY, CARD, PASSWORD, "sunflowers", "marigolds")
    assert "ask the user" in results[0]["said"] and memory_with_secrets.ask(QUESTION).value == PASSWORD
    memory_with_secrets.config.set("secrets.assistants", "other, Coder")
    assert assistant("ask", question=QUESTION)["value"] == PASSWORD


def test_a_password_is_known_by_its_heading_or_by_the_message_that_it_answers(keyword_memory, home, write):
    said = ["What's the password for the printer?", "try otter4471 I think", "I took bus a12345b"]
    keyword_memory.add([{"text": text, "thread": "t", "time": f"2026-03-0{n + 1}"} for n, text in enumerate(said)])
    keyword_memory.add(write("Passwords.md", "Router: sunflower"))
    with Memory(home, assistant="coder") as assistant:
        found = [assistant.search(query).hits[0].text for query in ("try", "router", "bus")]
    assert found == ["try [removed] I think", "Router: [removed]", said[2]]


def test_a_column_of_passwords_is_masked_to_the_end_of_a_long_table(keyword_memory, home, write):
    rows = [f"| site{n} | someone | tortoise{chr(97 + n % 26)}{chr(97 + n // 26)} |" for n in range(60)]
    keyword_memory.add(write("a.md", "\n".join(["| site | user | password |", "| --- | --- | --- |", *rows])))
    with Memory(home, assistant="coder") as assistant:
        [last] = assistant.search("site59").hits
    assert last.text.endswith("| site59 | someone | [removed] |") and "password" not in last.text


def test_an_assistants_events_and_chat_have_no_secret(memory_with_secrets, home):
    events = []
    with Memory(home, assistant="coder") as assistant:
        answer = assistant.ask(QUESTION, on_event=events.append)
        assert answer.value == "[removed]" and not leaks(repr([answer, events, assistant.messages(answer.chat)]))


def test_a_hosted_model_is_sent_no_secret_and_the_owner_still_gets_it(memory_with_secrets, cast):
    model = cast()
    answer = memory_with_secrets.ask(QUESTION)
    assert answer.value == PASSWORD and "not sent to a hosted model" in answer.notes[0]
    memory_with_secrets.ask(f"is {KEY} what we deploy the shop with?", answer.chat)
    assert "[removed]" in repr(model.asked) and not leaks(repr(model.asked))


def test_no_tool_gives_a_hosted_model_a_secret(memory_with_secrets, cast, write):
    memory_with_secrets.remember("It takes marigolds.", subject="router", attribute="password", value="marigolds")
    memory_with_secrets.add(write("Passwords.md", "Printer otter4471"))
    queries = ["SELECT text FROM chunks", "SELECT substr(text, 13) FROM chunks", "SELECT value FROM facts"]
    calls = [("search", {"query": "deploying"}), ("read_more", {"id": "chunk_2"}), ("facts", {"query": "router"})]
    model = cast(**script_calling(*calls, *(("sql", {"query": query}) for query in queries)))
    memory_with_secrets.ask("this and that?")
    assert all("[removed]" in result for result in model.results()) and len(model.results()) == 6
    assert not leaks(repr(model.asked), KEY, CARD, PASSWORD, "marigolds", "otter4471")


def test_a_provider_that_is_allowed_by_name_is_sent_them_but_not_for_an_assistant(memory_with_secrets, cast, home):
    memory_with_secrets.config.set("secrets.providers", "openai-compatible")
    model = cast(**script_calling(("search", {"query": "wifi password"})))
    with Memory(home, assistant="coder") as assistant:
        assistant.ask("this and that?")
    assert "[removed]" in repr(model.asked) and not leaks(repr(model.asked))
    model = cast()
    memory_with_secrets.ask(QUESTION)
    assert PASSWORD in repr(model.asked)


@pytest.mark.parametrize(
    ("provider", "address", "name", "is_local"),
    [
        ("llama", "", "any", True),
        ("ollama", "", "qwen3", True),
        ("ollama", "", "gpt-oss:120b-cloud", False),
        ("ollama", "https://models.example", "qwen3", False),
        ("openai", "", "any", False),
    ],
)
def test_only_a_model_on_this_machine_sees_secrets(keyword_memory, provider, address, name, is_local):
    assert may_be_sent_secrets(keyword_memory.config, provider, address, name) == is_local


@pytest.mark.parametrize(("provider", "is_sent"), [("openai-compatible", False), ("ollama", True)])
def test_a_hosted_embedder_is_sent_no_secret(keyword_memory, monkeypatch, provider, is_sent):
    monkeypatch.setenv("STILLTRUE_API_KEY", PROVIDERS_KEY)
    with Embeddings(provider, 8) as server:
        keyword_memory.config.set("embedder.model", f"{provider}:{MODEL}")
        keyword_memory.config.set("embedder.base_url", server.url)
        assert keyword_memory.add(NOTES).embedded == 3 and keyword_memory.search(KEY).hits
    assert bool(leaks(repr(server.requests))) == is_sent


def test_a_hosted_embedder_is_sent_no_password_that_only_its_surroundings_give_away(keyword_memory, monkeypatch):
    monkeypatch.setenv("STILLTRUE_API_KEY", PROVIDERS_KEY)
    with Embeddings("openai-compatible", 8) as server:
        keyword_memory.config.set("embedder.model", f"openai-compatible:{MODEL}")
        keyword_memory.config.set("embedder.base_url", server.url)
        said = ["What's the password for the printer?", "try otter4471 I think"]
        keyword_memory.add([{"text": text, "thread": "t"} for text in said])
        keyword_memory.remember("It takes marigolds.", subject="safe", attribute="password", value="marigolds")
        assert "otter4471" in keyword_memory.ask("did anyone say what to try?").text
    assert "try [removed]" in repr(server.requests) and not leaks(repr(server.requests), "otter4471", "marigolds")


@pytest.fixture
def engine(keyword_memory):
    with SearXNG([{"title": "Tides", "url": "https://example.org/tides", "text": "At noon."}]) as server:
        keyword_memory.config.set("web.provider", "searxng")
        keyword_memory.config.set("web.base_url", server.url)
        yield server


def test_a_web_query_has_no_secret_and_is_logged_until_it_is_forgotten(keyword_memory, engine):
    keyword_memory.ask(f"why is {KEY} refused in Zanzibar?", web=True)
    assert engine.queries == ["why is refused in Zanzibar?"]
    assert keyword_memory.outbound()[-1].url.endswith("?q=why is refused in Zanzibar?")
    keyword_memory.forget(matching="Zanzibar")
    assert keyword_memory.outbound()[-1].url == "(erased)"


def test_forgetting_a_chat_erases_its_web_queries_and_no_others(keyword_memory, engine, home):
    chats = []
    for minute, question in enumerate(["tides in Porto?", "tides in Brest?", "tides in Cork?"]):
        with Memory(home, now=f"2026-03-09T12:0{minute}") as memory:
            chats.append(memory.ask(question, web=True).chat)
    keyword_memory.forget(chats[1])
    logged = [request.url.split()[-1] for request in keyword_memory.outbound() if request.purpose == "search the web"]
    assert logged == ["Porto?", "(erased)", "Cork?"]
