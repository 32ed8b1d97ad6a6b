import asyncio
import itertools
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from email.utils import formatdate

import pytest
from servers.chat import Anthropic, Compatible, Google, Llama, Ollama, OpenAI, Qwen, Say
from servers.google import SIGNATURE
from servers.scripted import event

from stilltrue.errors import StilltrueError
from stilltrue.models.chat import CallDeadline, ModelCapabilities, ModelError, Prompt, PromptMessage, ToolCall, ToolSpec
from stilltrue.models.providers.catalog import PROVIDER_SPECS
from stilltrue.models.providers.connection import connect
from stilltrue.net import NetworkClient

SERVERS = {"openai": OpenAI, "anthropic": Anthropic, "google": Google, "ollama": Ollama, "qwen": Qwen}
SERVERS |= {"llama": Llama, "openai-compatible": Compatible}
KEY = "sk-test-0123456789abcdef"
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
PROMPT = Prompt("Be brief.", (PromptMessage("user", "Where do I live?"),), 100)
WITH_TOOLS = replace(PROMPT, tools=(ToolSpec("search", "Searches.", SCHEMA), ToolSpec("facts", "Looks up.", SCHEMA)))
LONG = 20  # Seconds, for what should take none.

every_provider = pytest.mark.parametrize("name", SERVERS)
every_wire = pytest.mark.parametrize("name", ["openai", "anthropic", "google"])
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


class Rig:
    def __init__(self, server, name, url, key):
        self.server, self.log, self.pieces = server, [], []
        self.provider = connect(name, url, NetworkClient(lambda *entry: self.log.append(entry)), key)

    def chat(self, stream=False, prompt=PROMPT, model="large", limit=None, on_text=None):
        on_text = on_text or (self.pieces.append if stream else None)
        return self.provider.chat(model, prompt, limit or soon(), on_text)

    def failure(self, *given, **named):
        with pytest.raises(ModelError) as caught:
            self.chat(*given, **named)
        return caught.value

    @property
    def asked(self):
        return self.server.asked[-1]


def soon():
    return CallDeadline(time.monotonic() + LONG)


@pytest.fixture
def rig(no_certificates):
    with ExitStack() as stack:

        def rig(name, say="In Lisbon.", path=None, key=KEY):
            server = stack.enter_context(SERVERS[name](say if callable(say) else lambda asked: say, KEY))
            made = Rig(server, name, server.url if path is None else server.root + path, key)
            stack.enter_context(closing(made.provider))
            return made

        yield rig


# Replies


@every_provider
@both_ways
def test_reply_comes_with_its_counts_from_one_logged_request(rig, name, stream):
    it = rig(name, Say("In Lisbon, near the café.", reasoning="Let me see."))
    turns = (PromptMessage("user", "Hello."), PromptMessage("assistant", "Hi."), *PROMPT.messages)
    reply = it.chat(stream, replace(PROMPT, messages=turns))
    assert reply.message == PromptMessage("assistant", "In Lisbon, near the café.")
    assert (reply.input_tokens, reply.output_tokens, reply.is_whole) == (9, 7, True)
    assert it.pieces == (["In Lisbo", "n, near ", "the café", "."] if stream else [])
    assert (it.asked.model, it.asked.system, it.asked.stream) == ("large", "Be brief.", stream)
    assert it.asked.messages == [(turn.role, turn.text) for turn in turns]
    [(path, _)] = it.server.requests
    assert it.log == [("ask a language model", it.server.root + path.removesuffix("?beta=true"))]


@every_wire
@both_ways
def test_reply_that_reaches_the_limit_is_not_whole_even_if_empty(rig, name, stream):
    for text in ("In Lis", ""):
        reply = rig(name, Say(text, length=True)).chat(stream)
        assert (reply.message.text, reply.is_whole) == (text, False)


@every_wire
@both_ways
def test_reasoning_in_tags_is_never_shown(rig, name, stream):
    it = rig(name, Say(pieces=["<th", "ink>Porto?</", "think>\n\nIn ", "Lisbon. <", "think>Or"]))
    assert it.chat(stream).message.text == "In Lisbon. "
    assert "".join(it.pieces) == ("In Lisbon. " if stream else "")


def test_tag_that_json_quotes_is_kept_and_reasoning_before_json_is_not(rig):
    quoting = '{"query": "what is </think> for"}'
    assert rig("ollama", quoting).chat(prompt=replace(PROMPT, schema=SCHEMA)).message.text == quoting
    assert rig("ollama", "Hm.</think>{}").chat(prompt=replace(PROMPT, schema=SCHEMA)).message.text == "{}"


@every_provider
@both_ways
def test_schema_is_sent_and_its_reply_comes_unparsed(rig, name, stream):
    it = rig(name, '{"query": "home",')
    assert it.chat(stream, replace(PROMPT, schema=SCHEMA)).message.text == '{"query": "home",'
    assert it.asked.schema.items() >= SCHEMA.items()
    assert it.asked.system.startswith("Be brief.")
    assert "additionalProperties" not in SCHEMA


@every_provider
@both_ways
@pytest.mark.parametrize("keeps_native", [True, False])
def test_several_calls_are_made_and_answered(rig, name, stream, keeps_native):
    calls = [("search", {"query": "home"}), ("facts", {"query": "city"})]
    it = rig(name, lambda asked: Say("Looking.", calls, reasoning="Both.") if len(asked.messages) == 1 else "Lisbon.")
    said = it.chat(stream, WITH_TOOLS).message
    assert it.asked.tools == ["search", "facts"]
    assert [(call.name, json.loads(call.arguments)) for call in said.calls] == calls
    assert len({call.id for call in said.calls}) == 2
    results = [PromptMessage("tool", f"From {call.name}.", (call,)) for call in said.calls]
    turns = (*PROMPT.messages, said if keeps_native else replace(said, native=None), *results)
    assert it.chat(stream, replace(WITH_TOOLS, messages=turns)).message.text == "Lisbon."
    assert it.asked.messages[1:] == [("assistant", "Looking."), ("tool", "From search."), ("tool", "From facts.")]
    signed = {"anthropic": '"signature": "signed"', "google": SIGNATURE}.get(name, "Both.")
    assert (signed in json.dumps(it.asked.body)) == keeps_native


@every_wire
def test_call_that_was_dropped_and_tagged_reasoning_are_not_handed_back(rig, name):
    it = rig(name, Say("<think>Both.</think>", [("search", {"query": "home"}), ("facts", {"query": "dropped"})]))
    said = it.chat(prompt=WITH_TOOLS).message
    turns = (*PROMPT.messages, replace(said, calls=said.calls[:1]), PromptMessage("tool", "Found.", said.calls[:1]))
    it.chat(prompt=replace(WITH_TOOLS, messages=turns))
    assert not any(word in json.dumps(it.asked.body) for word in ("dropped", "Both."))


@pytest.mark.parametrize(("name", "stream"), [("openai", False), ("openai", True), ("anthropic", True)])
def test_broken_arguments_come_as_written(rig, name, stream):
    [call] = rig(name, Say(calls=[("search", '{"query": "ho')])).chat(stream, WITH_TOOLS).message.calls
    assert call.arguments == '{"query": "ho'


@both_ways
def test_call_that_gemini_could_not_write_may_be_tried_again(rig, stream):
    assert rig("google", Say(calls=[("search", "{")])).failure(stream, WITH_TOOLS).fault == "cut"


@every_wire
def test_broken_arguments_and_an_empty_turn_can_be_handed_back(rig, name):
    call = ToolCall("call_1", "search", '{"query": "ho')
    turns = (
        *PROMPT.messages,
        PromptMessage("assistant", ""),
        PromptMessage("user", "Well?"),
        PromptMessage("assistant", "", (call,)),
    )
    prompt = replace(WITH_TOOLS, system="", messages=(*turns, PromptMessage("tool", "That is no JSON.", (call,))))
    assert rig(name).chat(prompt=prompt).message.text == "In Lisbon."


@pytest.mark.parametrize(
    ("name", "model", "fields"),
    [
        ("openai", "gpt-4.1", {"max_completion_tokens": 2148, "reasoning_effort": None}),
        ("openai", "gpt-5", {"max_completion_tokens": 8292, "reasoning_effort": "minimal"}),
        ("openai", "gpt-5.6", {"reasoning_effort": "none"}),
        ("openai", "o3", {"reasoning_effort": "low"}),
        ("anthropic", "claude-haiku-4-5", {"max_tokens": 2148, "thinking": None}),
        ("anthropic", "claude-opus-5-5", {"max_tokens": 8292, "output_config": {"effort": "low"}}),
        ("google", "gemini-2.5-pro", {"maxOutputTokens": 8292, "thinkingConfig": {"thinking_budget": 128}}),
        ("google", "models/gemini-2.0-flash", {"maxOutputTokens": 2148, "thinkingConfig": None}),
        ("qwen", "qwen3-32b", {"max_tokens": 2148, "enable_thinking": False}),
        ("qwen", "qwen3-30b-a3b-thinking-2507", {"enable_thinking": None}),
        ("ollama", "llama3.2", {"max_tokens": 2148, "max_completion_tokens": None, "reasoning_effort": None}),
        ("llama", "", {"max_tokens": 100, "chat_template_kwargs": {"enable_thinking": False}}),
        ("openai-compatible", "mistral", {"max_tokens": 2148, "max_completion_tokens": None}),
        ("openai-compatible", "gpt-5", {"max_tokens": None, "max_completion_tokens": 8292}),
    ],
)
def test_limit_and_least_reasoning_are_asked_for_in_each_servers_words(rig, name, model, fields):
    it = rig(name)
    it.chat(prompt=WITH_TOOLS, model=model)
    sent = it.asked.body.get("generationConfig", it.asked.body)
    assert {field: sent.get(field) for field in fields} == fields


# Sloppy servers


@both_ways
def test_bare_json_is_a_reply_even_to_a_request_for_a_stream(rig, stream):
    calls = [{"function": {"name": "search", "arguments": {"query": "home"}}}, {"function": {"name": "facts"}}]
    body = {"choices": [{"message": {"content": "Looking.", "tool_calls": calls}}]}
    it = rig("openai-compatible", Say(raw=json.dumps(body).encode()))
    reply = it.chat(stream, WITH_TOOLS)
    assert (reply.message.text, reply.input_tokens, reply.output_tokens) == ("Looking.", None, None)
    assert [call.arguments for call in reply.message.calls] == ['{"query": "home"}', "{}"]
    assert len({call.id for call in reply.message.calls} - {""}) == 2
    assert it.pieces == (["Looking."] if stream else [])


@pytest.mark.parametrize("end", [b"data: [DONE]", b'data:{"choices":[{"delta":{},"finish_reason":"eos"}]}\n'])
def test_bare_stream_needs_only_one_sign_of_its_end(rig, end):
    deltas = [{"content": "Hi."}, *({"tool_calls": [{"function": {"name": n, "arguments": "{}"}}]} for n in "ab")]
    raw = [b": waiting\n\n", *(event({"choices": [{"delta": delta}]}) for delta in deltas), end]
    reply = rig("openai-compatible", Say(raw=raw)).chat(True, WITH_TOOLS)
    assert (reply.message.text, [call.name for call in reply.message.calls]) == ("Hi.", ["a", "b"])


@every_wire
@both_ways
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"\xff\x00\x1b[2J", b"[1]", b"{}", b'{"choices": 3}'])
def test_body_that_is_not_the_protocol_points_at_the_address(rig, name, stream, body):
    error = rig(name, Say(raw=body)).failure(stream)
    assert (error.fault, "model.base_url" in str(error), str(error).isprintable()) == ("setup", True, True)


@both_ways
def test_error_under_status_200_is_still_an_error(rig, stream):
    say = Say(raw=b'{"error": {"code": 429, "message": "Slow down."}}')
    assert rig("openai-compatible", say).failure(stream).fault == "busy"


# Faults


@every_provider
@both_ways
def test_documented_errors_have_their_faults_and_are_not_retried(rig, name, stream):
    wanted = {"bad key": "setup", "quota": "setup", "overloaded": "down", "filtered": "refused"}
    wanted |= {same: same for same in ("busy", "too long", "no tools", "no schema", "refused")}
    it, found = rig(name), {}
    for error in wanted:
        it.server.script = lambda asked, error=error: Say(error=error)
        found[error] = it.failure(stream).fault
    assert found == wanted
    assert len(it.server.requests) == len(wanted)


@every_wire
def test_status_alone_gives_the_fault(rig, name):
    it = rig(name, lambda asked: Say(status=int(asked.model)))
    wanted = dict.fromkeys((400, 401, 402, 403, 404), "setup") | dict.fromkeys((408, 500, 502, 529), "down")
    wanted |= {413: "too long", 429: "busy"}
    assert {status: it.failure(model=str(status)).fault for status in wanted} == wanted


@every_wire
def test_wait_is_read_from_seconds_or_a_date(rig, name):
    def wait(given):
        return rig(name, Say(status=429, headers={"Retry-After": given})).failure().wait

    assert [wait(given) for given in ("7", "0.5", "-1", "soon", "nan")] == [7, 0.5, None, None, None]
    assert 3500 < wait(formatdate(time.time() + 3600, usegmt=True)) <= 3600


def test_google_names_its_wait_in_the_body(rig):
    assert rig("google", Say(error="busy")).failure().wait == 38


@every_wire
@pytest.mark.parametrize(("error", "fault"), [("overloaded", "down"), ("busy", "busy"), ("too long", "too long")])
def test_error_inside_a_stream_has_its_fault(rig, name, error, fault):
    it = rig(name, Say(pieces=["In ", "Lis"], cut_after=1, error=error))
    assert (it.failure(True).fault, it.pieces) == (fault, ["In "])


@every_wire
@both_ways
@pytest.mark.parametrize("after", [0, 1])
def test_reply_that_ends_early_is_cut_whatever_its_words(rig, name, stream, after):
    words = '\ndata: [DONE] "finish_reason": "stop", "finishReason": "STOP", "type": "message_stop"'
    assert rig(name, Say(pieces=[words, "more"], cut_after=after)).failure(stream).fault == "cut"


@every_wire
def test_connection_lost_amid_a_stream_is_cut(rig, name):
    it = rig(name, Say("In Lisbon, by the river.", drip=0.2))
    assert it.failure(on_text=lambda piece: it.server.__exit__()).fault == "cut"


@every_provider
def test_server_that_has_gone_is_down(rig, name):
    it = rig(name)
    it.server.__exit__()
    error = it.failure()
    assert (error.fault, it.server.url in str(error)) == ("down", True)
    assert ("ollama serve" in str(error)) == (name == "ollama")


def test_https_to_a_plain_server_is_for_the_user_to_mend(rig):
    with closing(connect("ollama", rig("ollama").server.url.replace("http", "https"), None)) as provider:
        with pytest.raises(ModelError, match="no trusted https") as caught:
            provider.list_models()
        assert caught.value.fault == "setup"


@every_wire
@both_ways
def test_message_holds_no_key_no_control_character_and_no_essay(rig, name, stream):
    said = f"Bad\x1b[31m\x07\u202e {KEY} or sk-te****cdef\n" + "and so on " * 500
    error = rig(name, Say(status=500, error=said, cut_after=0)).failure(stream)
    assert "Bad [key] or [key] and so on" in str(error)
    assert str(error).isprintable() and len(str(error)) < 400
    assert error.__cause__ is None and error.__suppress_context__


@every_wire
def test_redirect_is_not_followed(rig, name):
    other = rig(name).server
    error = rig(name, Say(status=307, headers={"Location": other.url})).failure()
    assert (error.fault, other.url in str(error), other.requests) == ("setup", True, [])


# Time and threads


@every_wire
@both_ways
@pytest.mark.parametrize("say", [Say("Late.", delay=600), Say("word " * 9000, drip=0.05)], ids=["stalls", "drips"])
def test_deadline_ends_the_call_and_its_connection(rig, name, stream, say):
    it = rig(name)
    it.chat(stream)
    it.server.script = lambda asked: say
    start = time.monotonic()
    assert it.failure(stream, limit=CallDeadline(start + 0.5)).fault == "slow"
    assert time.monotonic() - start < LONG and it.server.hung_up.wait(LONG)


@every_wire
@pytest.mark.parametrize("by", ["stop", "close"])
def test_another_thread_can_end_a_stalled_call(rig, name, by):
    limit = CallDeadline(time.monotonic() + 3 * LONG)

    def script(asked):
        (limit.stop.set if by == "stop" else it.provider.close)()
        return Say(delay=600)

    it = rig(name, script)
    assert it.failure(limit=limit).fault == "slow"
    assert time.monotonic() < limit.deadline and it.server.hung_up.wait(LONG)


def test_nothing_is_sent_once_time_is_up(rig):
    it, stopped = rig("openai"), soon()
    stopped.stop.set()
    assert [it.failure(limit=limit).fault for limit in (CallDeadline(0), stopped)] == ["slow", "slow"]
    assert it.log == it.server.requests == []


@every_wire
def test_exception_from_on_text_ends_the_request_and_passes_through(rig, name):
    threads = []

    def on_text(piece):
        threads.append(threading.current_thread())
        raise BrokenPipeError

    it = rig(name, Say("word " * 9000, drip=0.05))
    with pytest.raises(BrokenPipeError):
        it.chat(on_text=on_text)
    assert threads == [threading.current_thread()] and it.server.hung_up.wait(LONG)
    it.server.script = lambda asked: "Again."
    assert it.chat(True).message.text == "Again."


@every_wire
@both_ways
def test_endless_reply_is_given_up(rig, name, stream):
    it = rig(
        name,
        Say(raw=itertools.repeat(event({"type": "ping", "padding": "x" * 60_000}, "ping" * (name == "anthropic")))),
    )
    assert "over 8 MB" in str(it.failure(stream))
    assert it.server.hung_up.wait(LONG)


@every_wire
def test_three_calls_run_at_once(rig, name):
    together = threading.Barrier(3)

    def script(asked):
        together.wait(LONG)
        return Say(status=429) if asked.model == "b" else asked.model

    it = rig(name, script)
    with ThreadPoolExecutor(3) as pool:
        a, b, c = pool.submit(it.chat, model="a"), pool.submit(it.failure, model="b"), pool.submit(it.chat, True)
    assert (a.result().message.text, b.result().fault, c.result().message.text) == ("a", "busy", "large")


@every_wire
def test_calls_share_one_connection_even_from_inside_an_event_loop(rig, name):
    async def calls():
        return [it.chat(stream).message.text for stream in (False, True, True, False)]

    it = rig(name)
    assert asyncio.run(calls()) == ["In Lisbon."] * 4
    assert it.server.connections == 1


def test_close_leaves_no_thread_and_a_later_call_connects_again(rig):
    it, before = rig("openai"), set(threading.enumerate())
    it.chat()
    [thread] = [thread for thread in set(threading.enumerate()) - before if thread.name == "stilltrue-provider"]
    it.provider.close()
    assert not thread.is_alive()
    assert it.chat().message.text == "In Lisbon."


# Keys and addresses


@pytest.mark.parametrize("name", ["openai", "anthropic", "google", "qwen"])
def test_key_comes_from_the_providers_variable(rig, monkeypatch, name):
    variable = PROVIDER_SPECS[name].key_variable
    for given, complaint in ((" ", "needs a key"), ("sk-“quoted”", "the key alone")):
        monkeypatch.setenv(variable, given)
        with pytest.raises(ModelError, match=complaint) as caught:
            rig(name, key=None)
        assert (caught.value.fault, variable in str(caught.value)) == ("setup", True)
    assert variable in str(rig(name, key="wrong").failure())
    monkeypatch.setenv(variable, KEY + "\n")
    assert rig(name, key=None).chat().message.text == "In Lisbon."


@pytest.mark.parametrize(
    ("name", "address", "fix"),
    [
        ("qwen", "", "dashscope-intl.*dashscope-us"),
        ("openai-compatible", "", "config set model.base_url"),
        ("openai", "127.0.0.1:8080", "such as http"),
        ("openai", "http://127.0.0.1:port", "such as http"),
        ("openai", "http://me:secret@127.0.0.1", "no key or password"),
        ("opnai", "", "Choose one of"),
    ],
)
def test_missing_or_unsound_address_names_the_fix(name, address, fix):
    with pytest.raises(ModelError, match=fix) as caught:
        connect(name, address, None, KEY)
    assert caught.value.fault == "setup" and "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("openai", ["", "/v1/", "/v1/chat/completions"]),
        ("openai-compatible", ["/", "/v1/chat/completions/"]),
        ("ollama", ["", "/", "/v1/", "/v1/chat/completions", "/api/chat"]),
        ("llama", ["", "/v1"]),
        ("qwen", ["", "/compatible-mode/v1/chat/completions"]),
        ("anthropic", ["/", "/v1", "/v1/messages"]),
        ("google", ["/", "/v1beta/", "/v1beta/models"]),
    ],
)
def test_address_is_taken_as_people_type_it(rig, name, paths):
    for path in paths:
        assert rig(name, path=path).chat().message.text == "In Lisbon."


@every_provider
def test_request_that_cannot_be_logged_is_not_made(rig, name):
    def forbid(purpose, url):
        raise StilltrueError(url)

    server = rig(name).server
    with closing(connect(name, server.url, NetworkClient(forbid), KEY)) as provider:
        for act in (lambda: provider.chat("large", PROMPT, soon()), provider.list_models):
            with pytest.raises(StilltrueError, match=server.url):
                act()
    assert server.requests == []


@every_provider
def test_environment_adds_no_key_header_address_or_proxy(rig, monkeypatch, name):
    decoy = rig("openai").server
    keys = "OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN"
    keys += " GOOGLE_API_KEY GEMINI_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_GENAI_API_VERSION"
    addresses = "OPENAI_BASE_URL ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL http_proxy ALL_PROXY"
    headers = "X-Team: stray\nanthropic-beta: stray\nAnthropic-Beta: stray\nAuthorization: Bearer stray"
    variables = dict.fromkeys(keys.split(), "stray") | dict.fromkeys(addresses.split(), decoy.root)
    variables |= {"OPENAI_CUSTOM_HEADERS": headers, "ANTHROPIC_CUSTOM_HEADERS": headers, "NO_PROXY": "", "no_proxy": ""}
    variables |= {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_GENAI_CLIENT_MODE": "replay", "STILLTRUE_API_KEY": ""}
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    needs_key = PROVIDER_SPECS[name].needs_key
    it = rig(name, key=KEY if needs_key else None)
    it.server.key = KEY if needs_key else None
    it.chat()
    it.provider.list_models()
    assert "stray" not in str(it.server.requests) and decoy.requests == []
    assert needs_key or "authorization" not in it.asked.headers


@pytest.mark.parametrize(
    ("name", "model", "sdk"),
    [("openai", "o1-mini", "openai"), ("anthropic", "claude-opus-4-1", "anthropic"), ("google", "x", "google.genai")],
)
def test_only_one_wire_is_loaded_and_nothing_is_printed_even_without_close(rig, name, model, sdk):
    program = """if True:
        import sys, time
        from stilltrue.models.chat import *
        from stilltrue.models.providers.connection import connect
        name, url, key, model = sys.argv[1:]
        def loaded():
            print(*sorted({"pydantic_ai", "openai", "anthropic", "google.genai", "tiktoken"} & set(sys.modules)))
        provider, limit = connect(name, url, None, key), CallDeadline(time.monotonic() + 200)
        loaded()
        provider.capabilities(model, limit)
        loaded()
        prompt = Prompt("", (PromptMessage("user", "Hello."),), 9)
        provider.chat(model, prompt, limit)
        provider.chat(model, prompt, limit, len)
        try:
            provider.chat(model, prompt, limit, lambda piece: 1 / 0)
        except ZeroDivisionError:
            loaded()
    """
    url = rig(name, Say("Looking.", [("search", {})], reasoning="Hm.")).server.url
    command = [sys.executable, "-c", program, name, url, KEY, model]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.stdout.splitlines(), done.stderr) == (["", f"{sdk} pydantic_ai", f"{sdk} pydantic_ai"], "")


# Abilities and names


def test_makers_abilities_need_no_request(rig):
    it = rig("openai")
    assert it.provider.capabilities("gpt-4o", soon()) == ModelCapabilities(context=128_000)
    assert not it.provider.capabilities("gpt-6-astra", soon()).tools
    assert it.failure(prompt=WITH_TOOLS, model="gpt-6-astra").fault == "no tools"
    assert it.server.requests == []
    assert rig("openai-compatible").provider.capabilities("gpt-4o", soon()) == ModelCapabilities()


@pytest.mark.parametrize(
    ("props", "tools"),
    [
        ({}, True),
        ({"chat_template_caps": {"supports_tools": False, "supports_tool_calls": True}}, False),
        ({"chat_template_caps": None, "chat_template": "{% if tools %}"}, True),
        ({"chat_template_caps": None, "chat_template": "{{ messages }}"}, False),
    ],
)
def test_llama_is_asked_once_what_its_template_can_do(rig, props, tools):
    it = rig("llama")
    it.server.props |= props
    assert [it.provider.capabilities("x", soon()) for _ in range(2)] == [ModelCapabilities(tools, True, 8192)] * 2
    assert it.log == [("list a provider's models", f"{it.server.root}/props")]


@pytest.mark.parametrize(
    ("shown", "abilities"),
    [
        ({}, ModelCapabilities(context=4096)),
        ({"capabilities": ["completion"]}, ModelCapabilities(tools=False, context=4096)),
        ({"parameters": "top_k   20\nnum_ctx    16384"}, ModelCapabilities(context=16384)),
        ({"model_info": {"llama.context_length": 2048}}, ModelCapabilities(context=2048)),
        ({"remote_host": "elsewhere"}, ModelCapabilities(context=131072)),
    ],
)
def test_ollamas_context_is_what_it_runs_with(rig, shown, abilities):
    it = rig("ollama")
    it.server.shown |= shown
    assert it.provider.capabilities("large", soon()) == abilities


@pytest.mark.parametrize(("model", "effort"), [("qwen3", "none"), ("gpt-oss:20b", "low")])
def test_ollama_is_asked_for_the_least_reasoning_once_it_is_known_to_reason(rig, model, effort):
    it = rig("ollama")
    it.server.shown["capabilities"].append("thinking")
    it.provider.capabilities(model, soon())
    it.chat(model=model)
    assert it.asked.body["reasoning_effort"] == effort


def test_model_that_ollama_lacks_is_to_be_pulled(rig):
    it = rig("ollama")
    it.server.models = []
    assert it.provider.capabilities("large", soon()) == ModelCapabilities(context=4096)
    assert "ollama pull" in str(it.failure())
    with pytest.raises(ModelError, match=r"It has none\..*ollama pull"):
        it.provider.validate("large")


@every_provider
def test_models_are_listed_from_every_page_and_each_request_is_logged(rig, name):
    it = rig(name)
    it.server.models = list("edcba")
    assert it.provider.list_models() == list("abcde")
    assert it.log == [("list a provider's models", it.server.root + path) for path, _ in it.server.requests]


@pytest.mark.parametrize("name", [name for name in SERVERS if name != "llama"])
def test_validation_suggests_a_close_name_and_spends_nothing(rig, name):
    it = rig(name)
    it.server.models = ["falcon-large", *"abcdef"]
    it.provider.validate("falcon-large")
    for model, hint in (("falcon-lagre", "Did you mean falcon-large"), ("zzz", "d, e and 2 more"), (" ", "model.name")):
        with pytest.raises(ModelError, match=hint):
            it.provider.validate(model)
    it.server.key = "another"
    with pytest.raises(ModelError, match="did not accept the key"):
        it.provider.validate("falcon-large")
    assert it.server.asked == []


@pytest.mark.parametrize(
    ("name", "listed", "model"),
    [("anthropic", "claude-x-20260101", "claude-x"), ("ollama", "phi:latest", "phi"), ("llama", "a.gguf", "any")],
)
def test_name_that_the_server_resolves_is_valid(rig, name, listed, model):
    it = rig(name)
    it.server.models = [listed]
    it.provider.validate(model)
    assert it.server.requests


def test_only_a_compatible_server_may_have_no_list(rig):
    compatible, maker = rig("openai-compatible"), rig("openai")
    compatible.server.pages = maker.server.pages = {"/v1/models": (404, b"Not Found")}
    compatible.provider.validate("anything")
    with pytest.raises(ModelError, match=r"model\.base_url"):
        maker.provider.validate("anything")


@pytest.mark.parametrize("body", [b"<html></html>", {"data": [3], "model_info": 3}])
def test_list_or_description_that_is_not_the_protocol_points_at_the_address(rig, body):
    it = rig("ollama")
    it.server.pages = {"/v1/models": (200, body), "/api/show": (200, body)}
    for act in (it.provider.list_models, lambda: it.provider.capabilities("large", soon())):
        with pytest.raises(ModelError, match="did not answer as a model's API does"):
            act()
