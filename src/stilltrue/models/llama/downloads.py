"""Download GGUF files from the Hugging Face hub, and list the hub client's cache."""

import errno
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

from stilltrue.documents import sanitize_text
from stilltrue.models import hub
from stilltrue.models.chat import ModelError
from stilltrue.models.llama import names
from stilltrue.net import READ_TIMEOUT_SECONDS, DownloadsDisabledError, NetworkClient

OnDownloadProgress = Callable[[int, int | None], None]
"""Gets the bytes so far, and the total if known."""


def cached_snapshots() -> Iterator[tuple[str, Path]]:
    """Yield each cached repository's name and folder. The most recently fetched revision comes last."""
    hub.disable_telemetry_and_logs()
    from huggingface_hub import constants

    for folder in sorted(Path(constants.HF_HUB_CACHE).glob("models--*/snapshots/*/"), key=lambda f: f.stat().st_mtime):
        yield folder.parents[1].name.removeprefix("models--").replace("--", "/"), folder


def download(source: str, network: NetworkClient, progress: OnDownloadProgress) -> tuple[str, list[Path]]:
    """Download a model, skipping cached files, and return its name and its files."""
    hub.disable_telemetry_and_logs()
    from huggingface_hub import constants

    reference = names.parse_reference(source, constants.ENDPOINT)
    if constants.HF_HUB_OFFLINE:
        raise ModelError("setup", "HF_HUB_OFFLINE is set, so nothing is downloaded. Unset it, or give a file's path.")
    try:
        sizes = _sizes(reference, network)
        files = names.choose_files(reference, sizes)
        chosen = {file: sizes[file] for file in files}
        paths = hub.fetch_files(
            reference.repository, reference.revision, chosen, network, "download a language model", progress
        )
    except (ModelError, DownloadsDisabledError):
        raise
    except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it has.
        raise ModelError("setup", _describe_error(error, reference)) from error
    return f"{reference.repository}/{names.model_name(files[0])}", paths


def _sizes(reference: names.HubReference, network: NetworkClient) -> dict[str, int | None]:
    from huggingface_hub import HfApi

    api = HfApi(token=False)
    address = f"{api.endpoint}/api/models/{reference.repository}/revision/{quote(reference.revision, safe='')}"
    network.authorise("download a language model", address)
    found = api.model_info(
        reference.repository, revision=reference.revision, files_metadata=True, timeout=READ_TIMEOUT_SECONDS
    )
    return {file.rfilename: file.size for file in found.siblings or ()}


def _describe_error(error: Exception, reference: names.HubReference) -> str:
    from huggingface_hub import constants, errors

    name = reference.repository
    with_login = "download it with `hf auth login` and `hf download`, and `stilltrue models` will list it."
    if isinstance(error, errors.GatedRepoError):
        return f"{name} needs a login. Accept its terms on Hugging Face, {with_login}"
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return f"Hugging Face has no public model {name}. Check the name. If it is private, {with_login}"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{name} has no revision {reference.revision!r}. Check the address."
    cause = sanitize_text(str(error)).partition("\n")[0][:200] or type(error).__name__
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return f"{name} cannot be saved in {constants.HF_HUB_CACHE} ({cause}). Mend that, or set HF_HUB_CACHE."
    return f"{name} could not be downloaded ({cause}). Check your connection and run this again."
