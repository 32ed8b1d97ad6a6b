import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from forks import Fork
from mcp import Client, StdioServerParameters, types

NOW = "2026-03-09T12:00"


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    """A made-up user's home folder, so that no real configuration is in reach."""
    folder = tmp_path / "user"
    folder.mkdir()
    # The embedding model stays where it was downloaded.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or f"{cache}/huggingface")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "XDG_CONFIG_HOME", "APPDATA", "STILLTRUE_PASSPHRASE"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def git():
    def git(folder, *arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)

    return git


@pytest.fixture
def repository(tmp_path, git):
    def repository(name, origin=None):
        (folder := tmp_path / name).mkdir(parents=True)
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", "Start")
        if origin:
            git(folder, "remote", "add", "origin", origin)
        return folder

    return repository


@pytest.fixture
def shop(repository):
    return repository("shop")


class Assistant:
    """The SDK's client, with a server of its own on standard input and output."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(partial(self.client.call_tool, tool, arguments))

    def __call__(self, tool, **arguments):
        """The record, with `said`: the text, and `all`: everything that was sent."""
        result = self.start(tool, **arguments).result(120)
        assert not result.is_error, result.content
        [said] = [block.text for block in result.content]
        return {**result.structured_content, "said": said, "all": said + json.dumps(result.structured_content)}

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result(120)
        assert result.is_error and result.structured_content is None
        return result.content[0].text

    def decide(self, value, attribute="database", **more):
        text = f"We use {value} as the {attribute}."
        return self("remember", text=text, subject="we", attribute=attribute, value=value, **more)


@pytest.fixture
def connect():
    """The server is a fork, as with `cli`. With `env` or `command` it starts in a new interpreter."""
    with start_blocking_portal() as portal, ExitStack() as clients:

        def connect(folder, *options, name="coder", now=NOW, mode="auto", env=None, command=None):
            own, environment = ["--now", now, "mcp", *options], {**os.environ, **(env or {})}
            if command is None and env is None:
                command = clients.enter_context(closing(Fork(own, environment, folder))).relay
            program, *arguments = command or [sys.executable, "-m", "stilltrue", *own]
            server = StdioServerParameters(command=program, args=list(map(str, arguments)), cwd=folder, env=environment)
            client = Client(server, client_info=types.Implementation(name=name, version="1"), mode=mode)
            return Assistant(portal, clients.enter_context(portal.wrap_async_context_manager(client)))

        yield connect
