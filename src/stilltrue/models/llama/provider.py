"""llama.cpp as a provider: one server for each model in use, started on demand and restarted after a crash."""

import atexit
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stilltrue.models.chat import CallDeadline, ModelCapabilities, ModelError, ModelProvider, ModelReply, Prompt
from stilltrue.models.llama import command, files
from stilltrue.models.llama.server import LlamaServer
from stilltrue.models.providers import connection
from stilltrue.settings import Settings

MAX_SERVERS = 2  # The strong model and the fast one.
MAX_CRASHES = 3
"""Crashes in a row, after which a model waits for `CRASH_COOLDOWN_SECONDS` or for a changed setting."""
CRASH_COOLDOWN_SECONDS = 60.0
_EXIT_WAIT_SECONDS = 1.0  # A connection breaks a moment before its server is seen to have died.


@dataclass(eq=False)
class _ServerState:
    model: Path
    server: LlamaServer
    crashes_before: int
    calls: int = 0
    client: ModelProvider | None = None
    is_retired: bool = False
    is_closed: bool = False


class LlamaProvider:
    def __init__(self, home: Path, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._lock = threading.Lock()
        self._servers: list[_ServerState] = []
        """Least recently used first. A retired server stays until its process and its calls have ended."""

    def chat(
        self, model: str, prompt: Prompt, limit: CallDeadline, on_text: Callable[[str], None] | None = None
    ) -> ModelReply:
        with self._connect(model, limit) as (state, client):
            if prompt.tools and not client.capabilities(model, limit).tools:  # The server would silently ignore them.
                raise ModelError("no tools", f"{model} cannot call tools. Choose a model that can.")
            reply = client.chat(model, prompt, limit, on_text)
            state.crashes_before = 0
            return reply

    def capabilities(self, model: str, limit: CallDeadline) -> ModelCapabilities:
        with self._connect(model, limit) as (_, client):
            return client.capabilities(model, limit)

    def list_models(self) -> list[str]:
        return [model.name for model in files.list_models(self._home)]

    def validate(self, model: str) -> None:
        with self._reserve(model) as state:
            state.server.wait_for_endpoint(CallDeadline(math.inf))  # llama.start_seconds bounds it.

    def close(self) -> None:
        """Stop every server and wait for it. Running calls end as `slow`, and a later call starts a new server."""
        with self._lock:
            atexit.unregister(self._close_at_exit)
            closing = list(self._servers)
            for state in closing:
                state.is_closed = True
                _retire(state)
        for state in closing:
            state.server.ended.wait()
            if state.client:
                state.client.close()

    def _close_at_exit(self, owner: int) -> None:
        if os.getpid() == owner:  # A fork has none of the threads that `close` waits for.
            self.close()

    @contextmanager
    def _connect(self, model: str, limit: CallDeadline) -> Iterator[tuple[_ServerState, ModelProvider]]:
        with self._reserve(model) as state:
            endpoint = state.server.wait_for_endpoint(limit)
            with self._lock:
                client = state.client or connection.connect("llama", endpoint.url + "/v1", None, endpoint.key)
                state.client = client
            try:
                yield state, client
            except ModelError as error:
                if error.fault in ("down", "cut") and (exit_error := _server_exit_error(state, limit)):
                    raise exit_error from error
                raise

    @contextmanager
    def _reserve(self, model: str) -> Iterator[_ServerState]:
        options, path = command.read_options(self._settings), files.find_model(model, self._home)
        with self._lock:
            state = self._server_for(path, options)
            state.calls += 1
        try:
            yield state
        except ModelError as error:
            if state.is_closed:  # Not `down`, or a retry would start it again.
                raise ModelError("slow", "llama-server was stopped, as the memory was closed. Ask again.") from error
            # The next call may try again only after some caller has been told why loading failed.
            if error.fault == "setup" and state.server.failure:
                _retire(state)
            raise
        finally:
            with self._lock:
                state.calls -= 1

    def _server_for(self, model: Path, options: command.LlamaOptions) -> _ServerState:
        self._retire_outdated(options)
        current = next((state for state in self._servers if not state.is_retired and state.model == model), None)
        if current is None:
            return self._start_server(model, options, 0)
        if current.server.crashed_at is None:
            self._servers.remove(current)
            self._servers.append(current)
            return current
        crashes = current.crashes_before + 1
        if crashes >= MAX_CRASHES and time.monotonic() < current.server.crashed_at + CRASH_COOLDOWN_SECONDS:
            raise _crash_loop_error(current)
        _retire(current)
        return self._start_server(model, options, crashes)

    def _retire_outdated(self, options: command.LlamaOptions) -> None:
        """Retire the servers that run with other options, and drop the retired servers that have finished."""
        for state in list(self._servers):
            if state.server.options != options:
                _retire(state)
            if state.is_retired and not state.calls and state.server.ended.is_set():
                self._servers.remove(state)
                if state.client:
                    state.client.close()

    def _start_server(self, model: Path, options: command.LlamaOptions, crashes: int) -> _ServerState:
        """Start a server, after retiring idle servers to stay within `MAX_SERVERS`."""
        others = [state for state in self._servers if not state.is_retired]
        for state in [state for state in others if not state.calls][: max(0, len(others) + 1 - MAX_SERVERS)]:
            _retire(state)
        atexit.unregister(self._close_at_exit)
        atexit.register(self._close_at_exit, os.getpid())
        server = LlamaServer(options, model, after=[state.server for state in self._servers if state.is_retired])
        self._servers.append(_ServerState(model, server, crashes))
        return self._servers[-1]


def _retire(state: _ServerState) -> None:
    state.is_retired = True
    state.server.stop()


def _server_exit_error(state: _ServerState, limit: CallDeadline) -> ModelError | None:
    """Return the error for a broken call if the server's exit caused it."""
    state.server.ended.wait(min(_EXIT_WAIT_SECONDS, max(0, limit.deadline - time.monotonic())))
    if state.server.crashed_at is None:
        stopped = ModelError("down", "llama-server was stopped, as its settings changed. Ask again.")
        return stopped if state.is_retired else None
    if state.crashes_before + 1 >= MAX_CRASHES:
        return _crash_loop_error(state)
    return ModelError("down", state.server.message_with_log("llama-server crashed. Ask again, and it is restarted."))


def _crash_loop_error(state: _ServerState) -> ModelError:
    fix = "Lower llama.context or llama.gpu_layers, update llama.cpp, or choose another model."
    message = f"llama-server keeps crashing with {state.model.name}. {fix}"
    return ModelError("setup", state.server.message_with_log(message))
