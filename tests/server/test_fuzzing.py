import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error

from stilltrue.capture import displays
from stilltrue.errors import UnreadableInputError
from stilltrue.net import NetworkClient


@pytest.fixture
def described(api, keyword_memory, monkeypatch, tmp_path):
    """A generated request reaches no network, no keychain, no screen, and no path but the test's own."""

    def refuse(*_):
        raise UnreadableInputError("No network.")

    monkeypatch.setattr(NetworkClient, "authorise", refuse)
    monkeypatch.setattr(displays, "open_display", refuse)
    keyword_memory.add({"text": "Let's meet at the harbour.", "time": "2026-03-02T09:30", "author": "Ana"})
    keyword_memory.remember("I live in Lisbon.")
    keyword_memory.ask("Where do we meet?")
    return schemathesis.openapi.from_dict(api.get("/openapi.json").json())


def test_schemathesis_finds_no_server_error(described, server, tmp_path):
    (files := tmp_path / "files").mkdir()
    ids = hypothesis.strategies.sampled_from([None, "chunk_1", "fact_1", "chat_1", "chunk_99999999999999999999"])
    operations = [result.ok() for result in described.get_all_operations()]
    assert len(operations) > 25
    for operation in operations:
        cases = [operation.as_strategy(mode) for mode in schemathesis.GenerationMode]

        @hypothesis.settings(max_examples=15, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(hypothesis.strategies.one_of(cases), ids)
        def check(case, known):
            if isinstance(case.body, dict) and isinstance(source := case.body.get("source"), str):
                case.body["source"] = f"{files}/x{source.replace('/', '')}"
            if isinstance(case.body, dict) and isinstance(remote := case.body.get("remote"), str):
                case.body["remote"] = f"{files}/y{remote.replace('/', '')}"
            if known and "id" in (case.path_parameters or {}):
                case.path_parameters["id"] = known
            reply = case.call(server.address.url, headers={"Authorization": f"Bearer {server.address.token}"})
            case.validate_response(reply, checks=[not_a_server_error])
            assert "unexpected reason" not in reply.text  # A stream reports a server error this way.

        check()
