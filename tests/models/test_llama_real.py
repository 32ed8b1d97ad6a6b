"""The real llama-server, on a real tiny model."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
import tiny_llama
from processes import eventually, grandchildren, running

from stilltrue.models.chat import CallDeadline, ModelCapabilities, ModelError, Prompt, PromptMessage, ToolSpec
from stilltrue.models.llama import command
from stilltrue.models.llama import server as servers
from stilltrue.models.llama.provider import LlamaProvider
from stilltrue.settings import Settings

CAPITAL = (PromptMessage("user", "What is the capital of France?"),)
PARENT = """
import sys
from stilltrue.models.llama.provider import LlamaProvider
from stilltrue.settings import Settings, find_home
llama = LlamaProvider(find_home(None), Settings(find_home(None)))
llama.validate(sys.argv[1])
print("ready", flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def program(missing):
    return tiny_llama.server_path() or missing("There is no llama-server. Run scripts/llama-server.")


@pytest.fixture(scope="module")
def model(program, missing):
    try:
        return str(tiny_llama.model_path())
    except OSError as error:
        missing(f"{tiny_llama.TINY} could not be downloaded: {error}")


@pytest.fixture
def settings(home, program):
    home.mkdir()
    settings = Settings(home)
    settings.set("llama.path", str(program))
    settings.set("llama.context", "512")
    settings.set("llama.start_seconds", "120")
    # Its threads spin as they wait for each other, which is slow on cores that other tests share.
    settings.set("llama.arguments", "--threads 1 --temp 0")
    return settings


@pytest.fixture
def llama(home, settings):
    with closing(LlamaProvider(home, settings)) as llama:
        yield llama


def within():
    return CallDeadline(time.monotonic() + 180)


def test_a_reply_is_streamed(llama, model):
    pieces = []
    reply = llama.chat(model, Prompt("Be brief.", CAPITAL, 12), within(), pieces.append)
    assert "Paris" in reply.message.text and len(pieces) > 1 and "".join(pieces) == reply.message.text
    assert reply.input_tokens > 10 and reply.output_tokens > 1


def test_a_reply_keeps_to_a_schema(llama, model):
    city = {"type": "string", "enum": ["Paris", "Rome"]}
    schema = {"type": "object", "properties": {"zq": city}, "required": ["zq"], "additionalProperties": False}
    reply = llama.chat(model, Prompt("Be brief.", CAPITAL, 40, schema=schema), within())
    assert json.loads(reply.message.text) in ({"zq": "Paris"}, {"zq": "Rome"})


def test_what_the_model_cannot_do_is_known_and_refused(llama, model):
    assert llama.capabilities(model, within()) == ModelCapabilities(tools=False, schema=True, context=512)
    with_tool = Prompt("", CAPITAL, 5, tools=(ToolSpec("search", "Finds notes.", {"type": "object"}),))
    for fault, prompt in (("no tools", with_tool), ("too long", Prompt("word " * 2000, CAPITAL, 5))):
        with pytest.raises(ModelError) as caught:
            llama.chat(model, prompt, within())
        assert caught.value.fault == fault


def test_the_server_leaves_a_taken_port_and_answers_only_to_its_key(settings, model, site, monkeypatch):
    ports = [servers.free_port(), site.server_port]
    monkeypatch.setattr(servers, "free_port", ports.pop)
    server = servers.LlamaServer(command.read_options(settings), Path(model))
    try:
        endpoint = server.wait_for_endpoint(within())
        with httpx2.Client(base_url=endpoint.url, trust_env=False, timeout=60) as client:
            assert ports == [] and client.post("/v1/chat/completions", json={}).status_code == 401
            client.headers["Authorization"] = f"Bearer {endpoint.key}"
            assert [client.get(path).is_success for path in ("/props", "/slots", "/")] == [True, False, False]
    finally:
        server.stop()
        assert server.ended.wait(60)


def test_a_crash_in_mid_reply_is_down_and_the_next_call_is_answered(llama, model):
    before = grandchildren(os.getpid())
    llama.validate(model)
    victims = grandchildren(os.getpid()) - before
    with pytest.raises(ModelError, match="ended by signal 9") as caught:
        story = Prompt("", (PromptMessage("user", "Tell a long story."),), 300)
        llama.chat(model, story, within(), lambda _: victims and os.kill(victims.pop(), signal.SIGKILL))
    assert caught.value.fault == "down"
    assert "Paris" in llama.chat(model, Prompt("Be brief.", CAPITAL, 12), within()).message.text


def test_the_server_does_not_outlive_a_killed_parent(settings, model):
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, model], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline() == b"ready\n"
        [server] = grandchildren(parent.pid)
        parent.kill()
        assert eventually(lambda: server not in running())


def test_a_broken_model_shows_the_log(llama, write):
    # llama-server logs from another thread, and may exit before its last lines are written.
    with pytest.raises(ModelError, match=r"(?s)could not load.*end of its log.*ended with status 1") as caught:
        llama.validate(str(write("broken.gguf", b"GGUF" + b"\xff" * 100)))
    assert caught.value.fault == "setup"
