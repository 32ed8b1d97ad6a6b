"""llama.cpp as a provider: a server for each model in use, started at need and again after a crash."""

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
"""With no reply between them. Then the model is left alone for `REST_SECONDS`, or until a setting changes."""
CRASH_COOLDOWN_SECONDS = 60.0
_DYING_SECONDS = 1.0  # A connection breaks a moment before its server is seen to have died.


@dataclass(eq=False)
class _ServerState:
    model: Path
    server: LlamaServer
    crashes_before: int
    calls: int = 0
    wire: ModelProvider | None = None
    is_retired: bool = False
    is_closed: bool = False


class LlamaProvider:
    def __init__(self, home: Path, settings: Settings) -> None:
        self._home = home
        self._settings = settings
        self._lock = threading.Lock()
        self._runs: list[_ServerState] = []
        """The one used last is last. A retired one stays until its server and its calls have ended."""

    def chat(
        self, model: str, prompt: Prompt, limit: CallDeadline, on_text: Callable[[str], None] | None = None
    ) -> ModelReply:
        with self._loaded(model, limit) as (run, wire):
            if prompt.tools and not wire.capabilities(model, limit).tools:  # The server would silently ignore them.
                raise ModelError("no tools", f"{model} cannot call tools. Choose a model that can.")
            reply = wire.chat(model, prompt, limit, on_text)
            run.crashes_before = 0
            return reply

    def capabilities(self, model: str, limit: CallDeadline) -> ModelCapabilities:
        with self._loaded(model, limit) as (_, wire):
            return wire.capabilities(model, limit)

    def list_models(self) -> list[str]:
        return [model.name for model in files.list_models(self._home)]

    def validate(self, model: str) -> None:
        with self._held(model) as run:
            run.server.wait_for_endpoint(CallDeadline(math.inf))  # llama.start_seconds bounds it.

    def close(self) -> None:
        """Returns when every server has ended. Calls under way end as `slow`, and a later one starts again."""
        with self._lock:
            atexit.unregister(self._close_at_exit)
            closing = list(self._runs)
            for run in closing:
                run.is_closed = True
                _retire(run)
        for run in closing:
            run.server.ended.wait()
            if run.wire:
                run.wire.close()

    def _close_at_exit(self, owner: int) -> None:
        if os.getpid() == owner:  # A fork has none of the threads that `close` waits for.
            self.close()

    @contextmanager
    def _loaded(self, model: str, limit: CallDeadline) -> Iterator[tuple[_ServerState, ModelProvider]]:
        with self._held(model) as run:
            endpoint = run.server.wait_for_endpoint(limit)
            with self._lock:
                wire = run.wire = run.wire or connection.connect("llama", endpoint.url + "/v1", None, endpoint.key)
            try:
                yield run, wire
            except ModelError as error:
                if error.fault in ("down", "cut") and (ending := _server_exit_error(run, limit)):
                    raise ending from error
                raise

    @contextmanager
    def _held(self, model: str) -> Iterator[_ServerState]:
        options, path = command.read_options(self._settings), files.find_model(model, self._home)
        with self._lock:
            run = self._run_for(path, options)
            run.calls += 1
        try:
            yield run
        except ModelError as error:
            if run.is_closed:  # Not `down`, or a retry would start it again.
                raise ModelError("slow", "llama-server was stopped, as the memory was closed. Ask again.") from error
            # Only when somebody has heard why it did not load may the next call try again.
            if error.fault == "setup" and run.server.failure:
                _retire(run)
            raise
        finally:
            with self._lock:
                run.calls -= 1

    def _run_for(self, model: Path, options: command.LlamaOptions) -> _ServerState:
        for run in list(self._runs):
            if run.server.options != options:
                _retire(run)
            if run.is_retired and not run.calls and run.server.ended.is_set():
                self._runs.remove(run)
                if run.wire:
                    run.wire.close()
        crashes = 0
        if own := next((run for run in self._runs if not run.is_retired and run.model == model), None):
            if own.server.crashed_at is None:
                self._runs.remove(own)
                self._runs.append(own)
                return own
            crashes = own.crashes_before + 1
            if crashes >= MAX_CRASHES and time.monotonic() < own.server.crashed_at + CRASH_COOLDOWN_SECONDS:
                raise _crash_loop_error(own)
            _retire(own)
        others = [run for run in self._runs if not run.is_retired]
        for run in [run for run in others if not run.calls][: max(0, len(others) + 1 - MAX_SERVERS)]:
            _retire(run)
        atexit.unregister(self._close_at_exit)
        atexit.register(self._close_at_exit, os.getpid())
        server = LlamaServer(options, model, after=[run.server for run in self._runs if run.is_retired])
        self._runs.append(_ServerState(model, server, crashes))
        return self._runs[-1]


def _retire(run: _ServerState) -> None:
    run.is_retired = True
    run.server.stop()


def _server_exit_error(run: _ServerState, limit: CallDeadline) -> ModelError | None:
    """What to say of a broken call, if the end of its server broke it."""
    run.server.ended.wait(min(_DYING_SECONDS, max(0, limit.deadline - time.monotonic())))
    if run.server.crashed_at is None:
        stopped = ModelError("down", "llama-server was stopped, as its settings changed. Ask again.")
        return stopped if run.is_retired else None
    if run.crashes_before + 1 >= MAX_CRASHES:
        return _crash_loop_error(run)
    return ModelError("down", run.server.message_with_log("llama-server crashed. Ask again, and it is restarted."))


def _crash_loop_error(run: _ServerState) -> ModelError:
    return ModelError(
        "setup",
        run.server.message_with_log(
            f"llama-server keeps crashing with {run.model.name}. Lower llama.context or llama.gpu_layers, "
            "update llama.cpp, or choose another model."
        ),
    )
