"""One run of llama-server for one model, from the choice of a port to its end."""

import secrets
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stilltrue.documents import sanitize_text
from stilltrue.models.chat import CallDeadline, ModelError
from stilltrue.models.llama import command
from stilltrue.models.llama.process import SupervisedProcess
from stilltrue.net import loopback_client

POLL_SECONDS = 0.5
MAX_PORT_ATTEMPTS = 5
MAX_LOG_LINES = 15
_LINE_LENGTH = 240
_WAIT_STEP_SECONDS = 0.05  # Between looks at two things that cannot be waited for together.


@dataclass(frozen=True)
class LlamaEndpoint:
    url: str
    key: str = field(repr=False)


class LlamaServer:
    """It loads in a thread of its own, so that a caller who gives up leaves it loading."""

    def __init__(self, options: command.LlamaOptions, model: Path, after: Sequence["LlamaServer"] = ()) -> None:
        """It starts when those in `after` have ended, since it may need their memory."""
        self.options = options
        self.failure: str | None = None
        """Why it did not load."""
        self.crashed_at: float | None = None
        """When it ended unasked, after it had loaded."""
        self.ended = threading.Event()
        self._model = model
        self._key = ""
        self._endpoint: LlamaEndpoint | None = None
        self._process: SupervisedProcess | None = None
        self._load_finished = threading.Event()
        self._stopping = threading.Event()
        threading.Thread(target=self._run, args=(list(after),), daemon=True).start()

    def wait_for_endpoint(self, limit: CallDeadline) -> LlamaEndpoint:
        while not self._load_finished.wait(_WAIT_STEP_SECONDS):
            if limit.stop.is_set() or time.monotonic() >= limit.deadline:
                raise ModelError(
                    "slow",
                    sanitize_text(f"{self._model.name} is still loading. Ask again, or raise answer.max_seconds."),
                )
        if self.failure:
            raise ModelError("setup", self.failure)
        if self._endpoint is None:
            raise ModelError("down", "llama-server was stopped while it was loading. Ask again.")
        return self._endpoint

    def stop(self) -> None:
        """Returns at once. `ended` is set when it is gone."""
        self._stopping.set()

    def message_with_log(self, message: str) -> str:
        log = self._process.log_tail() if self._process else ""
        lines = [line for line in (log.replace(self._key, "[key]") if self._key else log).split("\n") if line.strip()]
        shown = (line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…" for line in lines[-MAX_LOG_LINES:])
        return sanitize_text(message) + (
            " The end of its log:\n  " + "\n  ".join(shown) if lines else " Its log is empty."
        )

    def _run(self, after: list["LlamaServer"]) -> None:
        try:
            while after:
                after.pop().ended.wait()
            if process := self._load():
                self._load_finished.set()
                if self._exits_within(process, float("inf")):
                    self.crashed_at = time.monotonic()
        except ModelError as error:
            self.failure = str(error)
        except OSError as error:
            self.failure = f"llama-server cannot be started ({error}). Close other programs and retry."
        finally:
            self._load_finished.set()
            if self._process:
                self._process.stop()
            self.ended.set()

    def _load(self) -> SupervisedProcess | None:
        """`None` if it is stopped first."""
        layers = self._detect_layers() if self.options.gpu_layers is None else self.options.gpu_layers
        for _ in range(MAX_PORT_ATTEMPTS):
            if self._stopping.is_set():
                return None
            port, alias, self._key = free_port(), f"stilltrue-{secrets.token_hex(8)}", secrets.token_hex(24)
            self._process = process = SupervisedProcess(
                command.build_command_line(self.options, self._model, layers, port, alias),
                command.environment() | {"LLAMA_API_KEY": self._key},  # Other users can read arguments.
            )
            self._endpoint = self._await_health(process, port, alias)
            if self._endpoint or self._stopping.is_set():
                return process if self._endpoint else None
            # It may exit before it has written its log, and whoever took the port may have left by now.
            if "couldn't bind" not in process.log_tail() and not _is_taken(port):
                break
        raise ModelError(
            "setup",
            self.message_with_log(
                f"llama-server could not load {self._model}. Check llama.arguments, lower llama.context or "
                "llama.gpu_layers if memory ran out, update llama.cpp, or get the model again."
            ),
        )

    def _detect_layers(self) -> int:
        self._process = probe = SupervisedProcess([self.options.program, "--list-devices"], command.environment())
        self._exits_within(probe, self.options.start_seconds)
        probe.stop()
        return command.choose_gpu_layers(probe.log_tail())

    def _await_health(self, process: SupervisedProcess, port: int, alias: str) -> LlamaEndpoint | None:
        deadline = time.monotonic() + self.options.start_seconds
        while not self._exits_within(process, POLL_SECONDS) and not self._stopping.is_set():
            if _is_ready(endpoint := LlamaEndpoint(f"http://{command.HOST}:{port}", self._key), alias):
                return endpoint
            if time.monotonic() >= deadline:
                raise ModelError(
                    "setup",
                    self.message_with_log(
                        f"llama-server did not load {self._model} in {self.options.start_seconds} s. "
                        "Raise llama.start_seconds, or choose a smaller model."
                    ),
                )
        return None

    def _exits_within(self, process: SupervisedProcess, seconds: float) -> bool:
        """Whether it ends by itself within that time, and before we are told to stop."""
        deadline = time.monotonic() + seconds
        while not self._stopping.is_set() and (left := deadline - time.monotonic()) > 0:
            if process.ended.wait(min(left, _WAIT_STEP_SECONDS)):
                return True
        return False


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((command.HOST, 0))
        return int(probe.getsockname()[1])


def _is_taken(port: int) -> bool:
    try:
        socket.create_server((command.HOST, port)).close()
    except OSError:
        return True
    return False


def _is_ready(endpoint: LlamaEndpoint, alias: str) -> bool:
    """Whether the server is healthy and is ours. Another program may have taken the port, and must get no prompt."""
    import httpx2

    def answers(path: str, word: str = "") -> bool:
        with loopback_client(endpoint.url, endpoint.key, 2) as client, client.stream("GET", path) as reply:
            return reply.status_code == 200 and word.encode() in next(reply.iter_bytes(2**16), b"")

    try:
        return answers("/health") and answers("/v1/models", alias)
    except httpx2.HTTPError:
        return False
