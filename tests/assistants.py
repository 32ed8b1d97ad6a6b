"""An assistant that speaks MCP to the real server."""

import json
import os
import sys
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from forks import Fork
from mcp import Client, StdioServerParameters, types

NOW = "2026-03-09T12:00"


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


@contextmanager
def connections():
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
