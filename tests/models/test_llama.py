"""Starting, restarting and stopping the managed server, with a fake program that misbehaves on request."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import fake_llama
import pytest
from processes import eventually, running

from stilltrue.models.chat import CallDeadline, ModelError, Prompt, PromptMessage
from stilltrue.models.llama import files, process, provider, server
from stilltrue.models.llama.provider import LlamaProvider
from stilltrue.models.providers.catalog import PROVIDER_SPECS
from stilltrue.settings import Settings

PARENT = """
import os, signal, sys, threading, time
from stilltrue.models.llama import process, provider
from stilltrue.settings import Settings, find_home
process.STOP_TIMEOUT_SECONDS = 0.3
signal.signal(signal.SIGINT, lambda *_: None)
llama = provider.LlamaProvider(find_home(None), Settings(find_home(None)))
worker = threading.Thread(target=llama.validate, args=("one",))
worker.start()
worker.join()
print("ready", flush=True)
for line in sys.stdin:
    if line == "fork\\n" and os.fork() == 0:
        sys.stdin.read()
        sys.exit()
    llama.validate("one")
    print("ready", flush=True)
"""


class Fake:
    def __init__(self, folder):
        self.folder = folder
        self.program = folder / "llama-server"
        self.script(f'#!/bin/sh\nexec "{sys.executable}" -S "{fake_llama.__file__}" "$@"\n')
        self.plan()

    def script(self, text):
        self.program.write_text(text)
        self.program.chmod(0o755)

    def plan(self, **plan):
        (self.folder / "plan.json").write_text(json.dumps(plan))

    @property
    def starts(self):
        path = self.folder / "starts"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    @property
    def alive(self):
        living = running()
        return [Path(start["given"]["--model"]).stem for start in self.starts if start["pid"] in living]


@pytest.fixture
def settings(home):
    (home / "models").mkdir(parents=True)
    for name in ("one", "two", "three"):
        (home / "models" / f"{name}.gguf").write_bytes(b"GGUF")
    return Settings(home)


@pytest.fixture
def fake(tmp_path, settings, monkeypatch):
    monkeypatch.setenv("FAKE_LLAMA", str(tmp_path))
    files.list_models(tmp_path)  # So that the product is the first to import the hub's client, with telemetry off.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(server, "POLL_SECONDS", 0.05)
    fake = Fake(tmp_path)
    settings.set("llama.path", str(fake.program))
    return fake


@pytest.fixture
def llama(home, settings, fake):
    with closing(LlamaProvider(home, settings)) as llama:
        yield llama
    assert eventually(lambda: fake.alive == [])


@pytest.fixture
def parent(fake):
    """A process whose server was started by a thread that has since ended."""
    fake.plan(stubborn=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", PARENT], start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline() == b"ready\n" and fake.alive == ["one"]
        yield parent


def within(seconds=60):
    return CallDeadline(time.monotonic() + seconds)


def ask(llama, text="hello", model="one"):
    return Path(llama.chat(model, Prompt("", (PromptMessage("user", text),), 10), within()).message.text).stem


def failure(fault, function, *arguments):
    with pytest.raises(ModelError) as caught:
        function(*arguments)
    assert caught.value.fault == fault, caught.value
    return str(caught.value)


def test_threads_share_one_server_for_each_model(llama, fake):
    assert llama.list_models() == ["one", "three", "two"] and fake.starts == []
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda model: ask(llama, model=model), ["one", "two"] * 3)) == ["one", "two"] * 3
    assert len(fake.starts) == 2
    llama.close()
    assert fake.alive == [] and ask(llama) == "one"


def test_a_third_model_replaces_the_one_longest_unused(llama, fake):
    for model in ("one", "two", "one", "three"):
        llama.validate(model)
    assert fake.alive == ["one", "three"]


def test_the_server_is_private_and_inherits_no_secret(llama, fake, monkeypatch):
    withheld = [service.key_variable for service in PROVIDER_SPECS.values() if service.key_variable]
    for name in [*withheld, "STILLTRUE_PASSPHRASE", "HF_TOKEN", "LLAMA_ARG_HOST", "LLAMA_LOG_FILE", "LLAMA_API_KEY"]:
        monkeypatch.setenv(name, "inherited")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    llama.validate("one")
    [start] = fake.starts
    assert "inherited" not in start["env"].values() and start["env"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert start["env"]["LLAMA_API_KEY"] not in str(start["given"]) and start["given"]["--host"] == "127.0.0.1"
    assert start["given"].keys() >= {"--no-webui", "--no-slots", "--jinja", "--offline"}


def test_a_changed_setting_restarts_it(llama, fake, settings):
    llama.validate("one")
    llama.validate("two")
    settings.set("llama.context", "512")
    settings.set("llama.gpu_layers", "7")
    settings.set("llama.arguments", "--chat-template 'a #b'")
    llama.validate("one")
    assert fake.starts[-1]["given"].items() >= {
        ("--ctx-size", "512"),
        ("--n-gpu-layers", "7"),
        ("--chat-template", "a #b"),
    }
    assert fake.alive == ["one"]


@pytest.mark.parametrize(
    "arguments", ["--host 127.0.0.2", "--port=1", "-t 2 -m x", "--hf_repo a/b", "--api-key k", "--log-file x", "'open"]
)
def test_further_arguments_cannot_undo_ours(llama, fake, settings, arguments):
    settings.set("llama.arguments", arguments)
    assert "llama.arguments" in failure("setup", llama.validate, "one") and fake.starts == []


@pytest.mark.parametrize(
    ("device", "layers"),
    [
        ("CUDA0: A Card (8000 MiB, 7000 MiB free)", "999"),
        ("Metal: A Chip (8000 MiB, 7000 MiB free)", "999"),
        ("MTL0: A Chip (8000 MiB, 7000 MiB free)", "999"),
        ("BLAS: MKL (0 MiB, 0 MiB free)", "0"),
    ],
)
def test_layers_go_to_a_gpu_that_the_program_reports(llama, fake, device, layers):
    fake.plan(device=device)
    llama.validate("one")
    assert fake.starts[0]["given"]["--n-gpu-layers"] == layers


def test_a_missing_program_says_how_to_install_one(llama, fake, settings):
    settings.set("llama.path", str(fake.folder / "absent"))
    message = failure("setup", llama.validate, "one")
    assert all(way in message for way in ("brew", "winget", "conda-forge", "llama.path"))
    settings.set("llama.path", str(fake.folder))
    llama.validate("one")


def test_a_program_for_another_system_says_so(llama, fake):
    fake.script("\0\0\0\0")
    assert "cannot be run: Exec format error" in failure("setup", llama.validate, "one")


def test_a_failed_start_shows_a_clean_end_of_the_log_and_may_be_tried_again(llama, fake):
    fake.plan(say="first\n" + "filler\n" * 50_000 + "x" * 3000 + "\n\x1b[31mbad\x07 tensor KEY", status=3)
    message = failure("setup", llama.validate, "one")
    [start] = fake.starts
    assert message.endswith("bad  tensor [key]\n  It ended with status 3.") and "first" not in message
    assert len(message) < 1500 and message.replace("\n", "").isprintable()
    assert start["env"]["LLAMA_API_KEY"] not in message
    fake.plan()
    llama.validate("one")


def test_a_call_that_runs_out_of_time_leaves_it_loading(llama, fake):
    (fake.folder / "loading").touch()
    failure("slow", llama.capabilities, "one", within(0.1))
    stopped = within()
    threading.Timer(0.1, stopped.stop.set).start()
    failure("slow", llama.capabilities, "one", stopped)
    assert eventually(lambda: fake.alive == ["one"])
    (fake.folder / "loading").unlink()
    assert llama.capabilities("one", within()).tools and len(fake.starts) == 1


def test_a_server_that_is_never_healthy_is_stopped_and_the_next_call_reports_why(llama, fake, settings):
    settings.set("llama.start_seconds", "2")
    (fake.folder / "loading").touch()
    fake.plan(say="reading tensors")
    failure("slow", llama.capabilities, "one", within(0))
    assert eventually(lambda: fake.starts and not fake.alive)
    message = failure("setup", llama.validate, "one")
    assert "llama.start_seconds" in message and "reading tensors" in message and len(fake.starts) == 1


def test_closing_ends_a_load_and_the_call_that_waits_for_it(llama, fake):
    (fake.folder / "loading").touch()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(llama.validate, "one")
        assert eventually(lambda: fake.alive)
        llama.close()
        assert fake.alive == [] and "stopped" in failure("slow", waiting.result, 30)


def test_a_port_that_another_server_took_first_is_given_up(llama, fake, site, monkeypatch):
    site.pages.update(dict.fromkeys(["/health", "/props", "/v1/models"], (200, {}, b'{"status": "ok"}')))
    ports = [server.free_port(), site.server_port]
    monkeypatch.setattr(server, "free_port", ports.pop)
    llama.validate("one")
    assert len(fake.starts) == 2 and "/health" in site.asked


def test_a_crash_in_a_call_is_down_and_the_next_call_restarts_it(llama, fake):
    for _ in range(provider.MAX_CRASHES):
        assert "out of memory" in failure("down", ask, llama, "crash")
        assert ask(llama) == "one"


def test_a_server_that_keeps_crashing_is_left_alone_for_a_while(llama, fake, monkeypatch):
    for fault in ("down", "down", "setup", "setup"):
        assert "out of memory" in failure(fault, ask, llama, "crash")
    assert len(fake.starts) == 3
    monkeypatch.setattr(provider, "CRASH_COOLDOWN_SECONDS", 0)
    assert ask(llama) == "one"


def test_a_server_that_ignores_sigterm_is_killed_after_its_time(llama, fake, monkeypatch):
    monkeypatch.setattr(process, "STOP_TIMEOUT_SECONDS", 1)
    fake.plan(stubborn=True)
    llama.validate("one")
    began = time.monotonic()
    llama.close()
    assert time.monotonic() - began >= 1 and (fake.folder / "terminated").exists() and fake.alive == []


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_server_dies_with_its_watchdog_and_is_restarted(llama, fake, is_wrapped):
    if is_wrapped:
        fake.script(fake.program.read_text().replace("exec ", "") + "exit\n")
    llama.validate("one")
    os.kill(os.getpgid(fake.starts[0]["pid"]), signal.SIGKILL)
    assert eventually(lambda: fake.alive == [])
    assert eventually(lambda: llama.validate("one") or fake.alive == ["one"])


def test_the_server_ends_with_a_parent_that_never_closed_it(parent, fake):
    parent.stdin.write(b"fork\n")  # The fork must not hang as it exits, which would keep the output open.
    parent.communicate(timeout=60)
    assert parent.returncode == 0 and fake.alive == []


@pytest.mark.parametrize("before", [b"\n", b"fork\n"])
def test_the_server_does_not_outlive_a_killed_parent(parent, fake, before):
    parent.stdin.write(before)
    parent.stdout.readline()
    parent.kill()
    assert eventually(lambda: fake.alive == []) and (fake.folder / "terminated").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux ties a child's life to its parent's.")
def test_the_server_does_not_outlive_a_parent_and_a_watchdog_killed_together(parent, fake):
    parent.send_signal(signal.SIGSTOP)
    os.kill(fake.starts[0]["parent"], signal.SIGKILL)
    parent.kill()
    assert eventually(lambda: fake.alive == [])


def test_ctrl_c_in_the_terminal_does_not_reach_it(parent, fake):
    os.killpg(parent.pid, signal.SIGINT)
    time.sleep(0.5)
    parent.stdin.write(b"\n")
    assert parent.stdout.readline() == b"ready\n" and len(fake.starts) == 1 and fake.alive == ["one"]
