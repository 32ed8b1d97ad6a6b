"""Download files from the Hugging Face hub, and find the embedding model in a folder or in the hub's cache."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from stilltrue.errors import EmbedderError
from stilltrue.messages import user_message
from stilltrue.models.embedders.onnx_embedder import TOKENIZER_FILE, WEIGHT_FILES, OnnxEmbedder, find_weights, load
from stilltrue.net import NetworkClient, RequestPurpose


def find_embedder(model: str, last_seen: str | None = None) -> OnnxEmbedder | None:
    """Load the model if it is on this machine. Makes no request."""
    if Path(model).is_absolute():
        if embedder := _load_from_folder(Path(model)):
            return embedder
        raise EmbedderError(
            f"{model} needs a {TOKENIZER_FILE} and a model.onnx. Put them there, or set embedder.model."
        )
    if last_seen and (embedder := _load_from_folder(Path(last_seen))):
        return embedder
    disable_telemetry_and_logs()
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, TOKENIZER_FILE)
    except ValueError as error:
        raise EmbedderError(
            f"{model!r} is not a folder, a model's name, or a known provider and a name, such as "
            "ollama:nomic-embed-text. Set embedder.model."
        ) from error
    return _load_from_folder(Path(cached).parent) if isinstance(cached, str) else None


def download_embedder(model: str, network: NetworkClient) -> OnnxEmbedder:
    disable_telemetry_and_logs()
    from huggingface_hub import constants, errors, hf_hub_download, hf_hub_url

    def fetch(name: str) -> Path:
        network.authorise("download the embedding model", hf_hub_url(model, name))
        return Path(hf_hub_download(model, name, token=False))

    cause = "it has no ONNX build"
    try:
        if constants.HF_HUB_OFFLINE:
            raise OSError("HF_HUB_OFFLINE is set")
        folder = fetch(TOKENIZER_FILE).parent
        for name in WEIGHT_FILES:
            try:
                fetch(name)
            except errors.RemoteEntryNotFoundError:
                continue
            if embedder := _load_from_folder(folder):
                return embedder
    except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it has.
        cause = describe_download_error(error)
    raise EmbedderError(user_message("embedder_download", model=model, cause=cause))


def fetch_files(
    repository: str,
    revision: str,
    sizes: Mapping[str, int | None],
    network: NetworkClient,
    purpose: RequestPurpose,
    progress: Callable[[int, int | None], None],
) -> list[Path]:
    """Download files, passing on the hub client's errors. `progress` gets the bytes so far, and the total if known."""
    disable_telemetry_and_logs()
    from huggingface_hub import constants, hf_hub_download, hf_hub_url

    if constants.HF_HUB_OFFLINE:
        raise OSError("HF_HUB_OFFLINE is set")
    total = sum(filter(None, sizes.values())) if all(sizes.values()) else None
    paths, done = [], 0
    bar = _progress_bar_class(lambda count: progress(min(done + count, total or done + count), total))
    for file in sizes:
        network.authorise(purpose, hf_hub_url(repository, file, revision=revision))
        progress(done, total)
        path = Path(hf_hub_download(repository, file, revision=revision, token=False, tqdm_class=bar))
        paths.append(path)
        done += path.stat().st_size
    progress(done, total)
    return paths


def describe_download_error(error: Exception) -> str:
    """Say in a few words why a download failed."""
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError):
        return "the hub cannot be reached"
    return str(error).partition("\n")[0][:200].rstrip(".").removesuffix(": None")


def _progress_bar_class(report: Callable[[int], None]) -> Any:
    """Build a class that looks like tqdm, since the hub's client reports progress to nothing else."""

    class Bar:
        def __init__(self, initial: int = 0, **_: object) -> None:
            self._written = self._received = initial

        def update(self, count: int) -> None:
            self._written += count
            report(max(self._written, self._received))

        def update_transfer(self, count: int) -> None:
            """Bytes arrive steadily, but may be written in bursts."""
            self._received += count
            report(max(self._written, self._received))

        def __enter__(self) -> Self:
            return self

        def _draw_nothing(self, *_: object, **__: object) -> None:
            return None

        __exit__ = close = set_postfix_str = set_transfer_postfix_str = _draw_nothing

    return Bar


def _load_from_folder(folder: Path) -> OnnxEmbedder | None:
    weights = find_weights(folder)
    return load(weights, folder, weights.stat().st_mtime_ns) if weights else None


def disable_telemetry_and_logs() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
