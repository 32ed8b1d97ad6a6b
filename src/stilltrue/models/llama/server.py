"""Start, monitor and stop one llama-server process for one model."""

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
_WAIT_STEP_SECONDS = 0.05  # For polling two events that cannot be waited for together.


@dataclass(frozen=True)
class LlamaEndpoint:
    url: str
    key: str = field(repr=False)


class LlamaServer:
    """Loads in its own thread, so that loading goes on after a caller gives up."""

    def __init__(self, options: command.LlamaOptions, model: Path, after: Sequence["LlamaServer"] = ()) -> None:
        """Start once the servers in `after` have ended, since this server may need their memory."""
        self.options = options
        self.failure: str | None = None
        """Why the model did not load."""
        self.crashed_at: float | None = None
        """When the server exited by itself, after it had loaded."""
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
                message = f"{self._model.name} is still loading. Ask again, or raise answer.max_seconds."
                raise ModelError("slow", sanitize_text(message))
        if self.failure:
            raise ModelError("setup", self.failure)
        if self._endpoint is None:
            raise ModelError("down", "llama-server was stopped while it was loading. Ask again.")
        return self._endpoint

    def stop(self) -> None:
        """Ask the server to stop, without waiting. `ended` is set when it has exited."""
        self._stopping.set()

    def message_with_log(self, message: str) -> str:
        log = self._process.log_tail() if self._process else ""
        lines = [line for line in (log.replace(self._key, "[key]") if self._key else log).split("\n") if line.strip()]
        shown = (line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…" for line in lines[-MAX_LOG_LINES:])
        tail = " The end of its log:\n  " + "\n  ".join(shown) if lines else " Its log is empty."
        return sanitize_text(message) + tail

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
        """Start the process and wait until it is ready. Return `None` if `stop` is called first."""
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
            # The server may exit before it writes its log, and whatever took the port may have freed it.
            if "couldn't bind" not in process.log_tail() and not _is_taken(port):
                break
        raise self._load_error(
            f"llama-server could not load {self._model}. Check llama.arguments, lower llama.context or "
            "llama.gpu_layers if memory ran out, update llama.cpp, or get the model again."
        )

    def _load_error(self, message: str) -> ModelError:
        return ModelError("setup", self.message_with_log(message))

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
                raise self._load_error(
                    f"llama-server did not load {self._model} in {self.options.start_seconds} s. "
                    "Raise llama.start_seconds, or choose a smaller model."
                )
        return None

    def _exits_within(self, process: SupervisedProcess, seconds: float) -> bool:
        """Whether the process exits by itself within that time, and before `stop` is called."""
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
