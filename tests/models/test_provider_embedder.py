import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from servers.embeddings import KEY, MODEL, Embeddings, vector_of
from servers.json_service import HANG_UP, STALL, Reply

from stilltrue.models.embedders import provider_embedder
from stilltrue.models.embedders.endpoints import PROVIDER_DEFAULTS, resolve_endpoint
from stilltrue.models.embedders.provider_embedder import MAX_ATTEMPTS, ProviderEmbedder
from stilltrue.models.providers.catalog import PROVIDER_SPECS
from stilltrue.net import NetworkClient

NOTES = [{"text": "Our beagle turned nine."}, {"text": "Rent goes up in June."}]
FERRY = {"text": "The ferry leaves at nine."}


def vectors(*rows, index=None):
    return Reply(200, {"data": [{"index": n if index is None else index, "embedding": r} for n, r in enumerate(rows)]})


@pytest.fixture
def memory(keyword_memory):
    return keyword_memory


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between tries, which take no time."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=lambda: time.monotonic() + sum(waits))
    monkeypatch.setattr(provider_embedder, "time", clock)
    return waits


@pytest.fixture
def use(memory, monkeypatch):
    """Starts a provider, and makes it the memory's embedder."""

    def use(provider="openai", dimensions=768):
        server = stack.enter_context(Embeddings(provider, dimensions))
        memory.config.set("embedder.model", f"{provider}:{MODEL}")
        memory.config.set("embedder.base_url", server.url)
        if variable := PROVIDER_SPECS[provider].key_variable:
            monkeypatch.setenv(variable, KEY)
        return server

    with ExitStack() as stack:
        yield use


def found(memory, query):
    return [hit.text for hit in memory.search(query).hits][:1]


@pytest.mark.parametrize(
    ("provider", "dimensions"), list(zip(PROVIDER_DEFAULTS, [1536, 3072, 1024, 768, 101], strict=True))
)
def test_each_provider_finds_by_meaning_and_every_request_is_logged(memory, use, provider, dimensions):
    server = use(provider, dimensions)
    # More than any batch, and than the scan hands on without looking at the sign bits.
    assert memory.add([*NOTES, *({"text": f"Shelf s{n} holds item i{n}."} for n in range(450))]).embedded == 452
    assert found(memory, "dog") == [NOTES[0]["text"]]
    assert "beagle" in memory.ask("Our dog turned what?").text
    logged = [(entry.purpose, entry.url) for entry in memory.outbound()]
    assert logged == [("embed text", server.url + request.path) for request in server.requests]
    assert memory.doctor().ok


@pytest.mark.parametrize("provider", ["qwen", "google"])
def test_vectors_come_in_order_at_unit_length_and_no_text_is_empty_or_too_long(memory, use, provider):
    server, texts = use(provider, 13), [f"text {n}" for n in range(110)]
    embedder = ProviderEmbedder(
        resolve_endpoint(provider, MODEL, memory.config), NetworkClient(lambda *_: None), None, None
    )
    made = embedder.embed([*texts, "", " \n", "€" * 3000])
    expected = np.stack([vector_of(text, 13) for text in texts])
    assert np.allclose(made[:110], expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-4)
    assert np.linalg.norm(made[110:], axis=1) == pytest.approx([1, 1, 1])
    assert all(text.strip() and len(text.encode()) <= 2048 for text in server.texts)


@pytest.mark.parametrize(
    ("provider", "endings", "path"),
    [
        ("ollama", ["", "/", "/v1", "/v1/", "/api", "/api/embed", "/api/embeddings"], "/v1/embeddings"),
        ("ollama", ["/llm", "/llm/v1"], "/llm/v1/embeddings"),
        ("google", ["", "/", "/v1beta", "/v1beta/", "/v1beta/models"], "/v1beta/models/m:batchEmbedContents"),
        ("openai-compatible", ["", "/v1/", "/v1/embeddings"], "/v1/embeddings"),
        ("openai-compatible", ["/api/v3"], "/api/v3/embeddings"),
    ],
)
def test_an_address_is_taken_as_people_type_it(memory, use, provider, endings, path):
    server = use(provider)
    for ending in endings:
        memory.config.set("embedder.base_url", server.url + ending)
        assert resolve_endpoint(provider, "m", memory.config).embed_url == server.url + path


def test_the_address_is_the_embedders_then_the_providers_then_the_usual_one(memory):
    def address():
        return resolve_endpoint("ollama", MODEL, memory.config).url

    memory.config.set("model.provider", "openai")
    memory.config.set("model.base_url", "http://other.example/v1")
    assert address() == PROVIDER_SPECS["ollama"].base_url
    memory.config.set("model.provider", "ollama")
    memory.config.set("model.base_url", "http://chat.example/v1")
    memory.config.set("model.provider", "none")
    assert address() == "http://chat.example/v1"
    memory.config.set("embedder.base_url", "http://own.example/v1")
    assert address() == "http://own.example/v1"


@pytest.mark.parametrize(
    ("model", "key", "fix"),
    [
        ("anthropic:claude", KEY, "openai, google, qwen, ollama, openai-compatible"),
        ("llama:tiny", KEY, "openai, google, qwen, ollama, openai-compatible"),
        ("openai", KEY, "openai:text-embedding-3-small"),
        ("openai:m", "", "Set OPENAI_API_KEY"),
        ("openai:m", f"“{KEY}”", "the key alone"),
    ],
)
def test_what_is_not_set_up_says_how_and_sends_nothing(memory, use, monkeypatch, model, key, fix):
    server = use()
    memory.config.set("embedder.model", model)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    for [note] in (memory.add(NOTES).notes, memory.search("rent").notes, memory.status().notes):
        assert fix in note and KEY not in note
    assert server.requests == []


@pytest.mark.parametrize("address", ["http://[::1", "http://127.0.0.1:port"])
def test_an_address_that_cannot_be_read_names_the_setting(memory, use, address):
    use()
    memory.config.set("embedder.base_url", address)
    assert "Set embedder.base_url" in memory.add(NOTES).notes[0]


def test_a_redirect_does_not_take_the_key_elsewhere(memory, use):
    elsewhere, server = use(), use()
    server.faults = [Reply(307, headers={"Location": elsewhere.url})]
    assert "Set embedder.base_url" in memory.add(NOTES).notes[0] and elsewhere.requests == []


def test_a_batch_may_be_larger_than_any_chat_reply(memory, use):
    use(dimensions=8192)
    assert memory.add([{"text": f"note {n}"} for n in range(128)]).embedded == 128


def test_a_provider_with_no_usual_address_asks_for_one(memory):
    memory.config.set("embedder.model", "qwen:m")
    assert "config set embedder.base_url" in memory.add(NOTES).notes[0]


def test_the_openai_key_goes_to_no_other_provider(memory, use, monkeypatch):
    server = use("openai-compatible")
    monkeypatch.delenv("STILLTRUE_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "STILLTRUE_API_KEY" in memory.add(NOTES).notes[0] and "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize("provider", ["openai", "google"])
def test_a_wrong_key_is_not_retried_or_shown(memory, use, monkeypatch, provider):
    server, variable = use(provider), PROVIDER_SPECS[provider].key_variable
    monkeypatch.setenv(variable, "wrong-key")
    [note] = memory.add(NOTES).notes
    assert f"Check {variable}" in note and "wrong-key" not in note and len(server.requests) == 1


@pytest.mark.parametrize(("provider", "fix"), [("ollama", f"ollama pull {MODEL}"), ("google", "embedder.model")])
def test_an_unknown_model_is_not_retried(memory, use, provider, fix):
    server = use(provider)
    server.models.clear()
    assert fix in memory.add(NOTES).notes[0] and len(server.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [
        Reply(429),
        Reply(500, {"error": {"message": f"No route for {KEY}\x1b[2J"}}),
        HANG_UP,
        Reply(200, b"<h1>Sign in</h1>"),
        Reply(200, {"data": ["a", "b"]}),
        vectors([1, float("nan")], [1, 2]),
        vectors([1, float("inf")], [1, 2]),
        vectors([0, 0], [1, 2]),
        vectors([1, None], [1, 2]),
        vectors([], []),
        vectors([1], [1, 2]),
        vectors([[1, 2]], [[1, 2]]),
        vectors([1, 2], [1, 2], [1, 2]),
        vectors([1, 2], [1, 2], index=0),
    ],
)
def test_an_import_retries_a_few_times_a_search_never_and_nothing_is_lost(memory, use, waits, fault):
    server = use(dimensions=2)
    memory.add(FERRY)
    server.faults = [fault] * (MAX_ATTEMPTS + 1)
    [note] = memory.add(NOTES).notes
    assert "reindex --missing" in note and KEY not in note and note.isprintable() and waits == [0.5, 1, 2, 4]
    result = memory.search("rent")
    assert len(result.hits) == 1 and "keyword only" in result.notes[-1] and len(waits) == 4 and not server.faults
    assert memory.reindex(missing=True).embedded == 2


@pytest.mark.parametrize(
    "busy", [Reply(429, headers={"Retry-After": 41}), Reply(429, {"error": {"details": [{"retryDelay": "41s"}]}})]
)
def test_an_import_waits_as_long_as_it_is_told(memory, use, waits, busy):
    use("google").faults = [None, busy]
    assert memory.add(NOTES).embedded == 2 and waits == [41]


def test_an_import_does_not_wait_for_hours_and_keeps_what_it_has_paid_for(memory, use, waits):
    use("qwen").faults = [None, None, Reply(429, headers={"Retry-After": 7200})]
    assert "Wait 7,200 s" in memory.add([{"text": f"note {n}"} for n in range(15)]).notes[0]
    assert waits == [] and memory.status().unembedded == 5


def test_a_stall_is_retried_by_an_import_and_left_by_a_search(memory, use, monkeypatch):
    server = use()
    memory.add(FERRY)
    monkeypatch.setattr(provider_embedder, "IMPORT_TIMEOUT_SECONDS", 2)
    monkeypatch.setattr(provider_embedder, "SEARCH_TIMEOUT_SECONDS", 1)
    server.faults = [STALL, None, STALL]
    assert memory.add(NOTES).embedded == 2
    result = memory.search("rent")
    assert len(result.hits) == 1 and "in time (1 s)" in result.notes[0]


def test_a_search_does_not_wait_out_a_writer_to_log_its_request(memory, use, sql, monkeypatch):
    use()
    memory.add(NOTES)
    monkeypatch.setattr(provider_embedder, "SEARCH_TIMEOUT_SECONDS", 0.3)
    writer = sql()
    writer.execute("BEGIN IMMEDIATE")
    result = memory.search("rent")
    writer.close()
    assert len(result.hits) == 1 and "could not be logged" in result.notes[0]


@pytest.mark.parametrize("answered", [0, 1, 2], ids=["question", "intents", "sentences"])
def test_an_answer_outlives_a_failure_at_any_step(memory, use, waits, answered):
    server = use()
    memory.add(NOTES)
    memory.remember("I live in Porto.")
    server.faults = [None] * answered + [Reply(503)]
    answer = memory.ask("What did I say about the rent?")
    assert "June" in answer.text and not server.faults and waits == []
    assert any("keyword only" in note for note in answer.notes) == (answered != 1)


def test_a_statement_is_kept_without_waiting_for_a_failing_provider(memory, use, waits):
    use().faults = [Reply(503)]
    memory.remember("I live in Porto.")
    assert (memory.status().facts, memory.status().unembedded, waits) == (1, 1, [])


def test_another_dimension_under_the_same_name_is_caught_until_reindex(memory, use):
    server = use(dimensions=1536)
    memory.add(NOTES)
    memory.remember("I live in Porto.")
    memory.ask("Where do I live?")
    server.dimensions = 768
    offer = "now gives 768 dimensions, but the index has 1536. Run `stilltrue reindex`."
    assert memory.search("rent").notes[0].endswith(offer) and found(memory, "dog") == []
    assert memory.add(FERRY).notes[0].endswith(offer) and memory.status().unembedded == 1
    assert any(offer in check.detail for check in memory.doctor().checks)
    assert memory.reindex().embedded == 4
    assert found(memory, "boat") == [FERRY["text"]] and "Porto" in memory.ask("Where do I live?").text


def test_another_model_of_the_same_dimension_is_caught_before_any_request(memory, use):
    server = use()
    memory.add(NOTES)
    server.models, server.requests = {"embed-2"}, []
    memory.config.set("embedder.model", "openai:embed-2")
    for notes in (memory.add(FERRY).notes, memory.search("dog").notes, memory.status().notes):
        assert "Run `stilltrue reindex`." in notes[0]
    assert server.requests == [] and memory.reindex().embedded == 3 and found(memory, "dog") == [NOTES[0]["text"]]


def test_a_reindex_that_cannot_start_leaves_the_old_vectors(memory, use):
    use()
    memory.add(NOTES)
    memory.config.set("embedder.model", "openai:mistyped")
    assert "Then run `stilltrue reindex`." in memory.reindex().notes[0]
    memory.config.set("embedder.model", f"OpenAI: {MODEL}")
    assert found(memory, "dog") == [NOTES[0]["text"]]


def test_a_memory_moves_to_a_provider_and_back(memory, use, model_folder):
    memory.config.set("embedder.model", None)
    memory.add(NOTES)
    for change in (use, lambda: memory.config.set("embedder.model", None)):
        change()
        assert "Run `stilltrue reindex`." in memory.search("dog").notes[0]
        assert memory.reindex().embedded == 2 and found(memory, "dog") == [NOTES[0]["text"]]


def test_status_makes_no_request(memory, use):
    server = use()
    memory.add(NOTES)
    server.requests.clear()
    assert (memory.status().embedder, memory.status().notes, server.requests) == (f"openai:{MODEL}", [], [])


@pytest.mark.parametrize("is_default", [True, False])
def test_a_search_imports_only_what_its_embedder_needs(memory, use, request, is_default):
    if is_default:
        request.getfixturevalue("model_folder")
        memory.config.set("embedder.model", None)
    else:
        use()
    memory.add(NOTES)
    script = "import sys, stilltrue; assert stilltrue.Memory().search('dog').hits; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=120)
    heavy = {"httpx2", "onnxruntime", "huggingface_hub", "openai", "pydantic_ai"}.intersection(loaded.stdout.split())
    assert heavy == {"onnxruntime" if is_default else "httpx2"}
    assert {"stilltrue.results.trips", "stilltrue.results.upkeep"}.isdisjoint(loaded.stdout.split())
