"""Download a publisher's weights, merge any adapter of ours into them and convert them, once for each machine."""

import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from stilltrue.disk import durable_rename
from stilltrue.errors import LocalModelError
from stilltrue.models import hub
from stilltrue.net import NetworkClient, RequestPurpose
from stilltrue.results.progress import Progress, ProgressCallback, ProgressStage

ModelT = TypeVar("ModelT")

WEIGHTS_FILE, TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
# So that a process with no network does not wait for the hub at every call.
_RETRY_SECONDS = 600


@dataclass(frozen=True)
class PretrainedModel(Generic[ModelT]):
    name: str
    repository: str
    revision: str
    """Pinned, since the adapter fits only these weights."""
    sizes: dict[str, int]
    adapter: Path | None
    purpose: RequestPurpose
    stage: ProgressStage
    convert: Callable[[Path, BinaryIO], None]
    """Writes an ONNX graph, given the folder of the publisher's files."""
    load: Callable[[Path, Path], ModelT]
    """Loads the model, given the graph and the folder of the publisher's files."""

    @property
    def megabytes(self) -> int:
        return sum(self.sizes.values()) // 2**20

    def is_ready(self) -> bool:
        return self._graph_path().is_file() and not self._missing_files()

    def open(self) -> ModelT:
        return self.load(self._graph_path(), self._snapshot())

    def download_and_convert(self, network: NetworkClient, progress: ProgressCallback) -> None:
        from filelock import FileLock

        graph = self._graph_path()
        try:
            self._download(network, progress)
            graph.parent.mkdir(exist_ok=True)
            with FileLock(graph.with_name("lock")):
                if not graph.is_file():
                    progress(Progress("converting", 0))
                    with graph.with_name("draft").open("wb") as draft:
                        self.convert(self._snapshot(), draft)
                        draft.flush()
                        os.fsync(draft.fileno())
                    durable_rename(Path(draft.name), graph)
        except OSError as error:
            raise LocalModelError(
                f"The {self.name} cannot be saved in {graph.parent} ({error.strerror}). Mend that."
            ) from error

    def _download(self, network: NetworkClient, progress: ProgressCallback) -> None:
        def report(done: int, total: int | None) -> None:
            progress(Progress(self.stage, done, total))

        try:
            if missing := self._missing_files():
                hub.fetch_files(self.repository, self.revision, missing, network, self.purpose, report)
        except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it has.
            raise LocalModelError(
                f"The {self.name}, {self.repository} ({self.megabytes} MB), could not be downloaded "
                f"({hub.describe_download_error(error)}). It is tried again later."
            ) from error

    def _missing_files(self) -> dict[str, int]:
        return {name: size for name, size in self.sizes.items() if not (self._snapshot() / name).is_file()}

    def _cache_folder(self) -> Path:
        hub.disable_telemetry_and_logs()
        from huggingface_hub import constants

        return Path(constants.HF_HUB_CACHE) / f"models--{self.repository.replace('/', '--')}"

    def _snapshot(self) -> Path:
        return self._cache_folder() / "snapshots" / self.revision

    def _graph_path(self) -> Path:
        """The graph lies beside its source files, so that clearing the hub's cache removes it too."""
        return self._cache_folder() / "stilltrue" / f"{self.adapter_digest}.onnx"

    @cached_property
    def adapter_digest(self) -> str:
        return hashlib.sha256(self.adapter.read_bytes()).hexdigest()[:16] if self.adapter else "model"


class ModelLoader(Generic[ModelT]):
    def __init__(self, published: PretrainedModel[ModelT], network: NetworkClient) -> None:
        self.model, self._network = published, network
        self._failure: tuple[float, LocalModelError] | None = None

    def get(self, progress: ProgressCallback) -> ModelT:
        """Open the model, downloading it first if needed. Raises `LocalModelError` if that fails."""
        if not self.model.is_ready():
            if self._failure and time.monotonic() < self._failure[0]:
                raise self._failure[1]
            try:
                self.model.download_and_convert(self._network, progress)
            except LocalModelError as error:
                self._failure = time.monotonic() + _RETRY_SECONDS, error
                raise
        return self.model.open()
