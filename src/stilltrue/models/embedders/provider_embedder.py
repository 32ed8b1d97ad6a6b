"""Turns text into unit vectors by asking a provider. Plain HTTP, since their SDKs take seconds to import."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from stilltrue.documents import digest, sanitize_text
from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.models.embedders.endpoints import PROVIDER_DEFAULTS, EmbeddingEndpoint
from stilltrue.net import JsonResponse, NetworkClient, NoResponseError
from stilltrue.text.secrets.detector import mask_secrets

# For one request. A model on a laptop may have to load first, and is slower over a batch.
SEARCH_TIMEOUT_SECONDS, LOCAL_SEARCH_TIMEOUT_SECONDS = 5.0, 10.0
IMPORT_TIMEOUT_SECONDS, LOCAL_IMPORT_TIMEOUT_SECONDS = 60.0, 300.0
# An import's waits double. No try starts later than this after the first, which outlasts a limit by the minute.
MAX_ATTEMPTS, FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 5, 0.5, 120.0
# A token is a byte at least, and the narrowest of the hosted models reads 2,048.
MAX_TEXT_BYTES = 2048
# Four times the widest in use. The scan counts differing bits in 16 of its own.
MAX_DIMENSIONS = 16384
# Providers refuse an empty text.
_EMPTY_TEXT_PLACEHOLDER = "."


class _EmbeddingRequestError(Exception):
    def __init__(self, what: str, fix: str, *, may_pass: bool = False, wait: float | None = None) -> None:
        super().__init__(f"{what}. {fix}.")
        self.may_pass = may_pass
        self.wait = wait


class ProviderEmbedder:
    """`dimensions` are those of the index, to which every reply is held. With none, the provider is asked.

    `resume` is the command that takes up an import after a failure. With none, someone is waiting for an answer,
    so a request gets little time and no second try.
    """

    folder = None

    def __init__(
        self, endpoint: EmbeddingEndpoint, network: NetworkClient, dimensions: int | None, resume: str | None
    ) -> None:
        self.batch = PROVIDER_DEFAULTS[endpoint.provider].batch
        self.may_see_secrets = endpoint.may_see_secrets
        self._endpoint = endpoint
        self._model = f"{endpoint.provider}:{endpoint.name}"
        self._network = network
        self._dimensions = dimensions
        self._resume = resume

    @property
    def dimensions(self) -> int:
        return self._dimensions or len(self.embed_one("test"))

    @property
    def fingerprint(self) -> str:
        """Without the address, so that a server which moves keeps its index."""
        return digest(self._model, self.dimensions).hex()[:16]

    def embed_one(self, text: str) -> NDArray[np.float32]:
        return self.embed([text]).ravel()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        texts = texts if self.may_see_secrets else [mask_secrets(text) for text in texts]
        cut = [text.strip().encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore") for text in texts]
        parts = []
        for start in range(0, len(cut), self.batch):
            parts.append(
                self._with_retries([text or _EMPTY_TEXT_PLACEHOLDER for text in cut[start : start + self.batch]])
            )
            given = parts[-1].shape[1]
            self._dimensions = self._dimensions or given
            if given != self._dimensions:
                raise EmbedderError(
                    f"The embedder {self._model} now gives {given} dimensions, but the index has {self._dimensions}. "
                    "Run `stilltrue reindex`."
                )
        return np.concatenate(parts)

    def vocabulary_coverage(self, text: str) -> float:
        """Its vocabulary cannot be seen from here."""
        return 1.0

    def _with_retries(self, texts: list[str]) -> NDArray[np.float32]:
        last_start, tries = time.monotonic() + MAX_RETRY_SECONDS, 1
        while True:
            try:
                return self._request(texts)
            except _EmbeddingRequestError as failure:
                wait = max(failure.wait or 0, FIRST_RETRY_SECONDS * 2 ** (tries - 1))
                if not (
                    self._resume and failure.may_pass and tries < MAX_ATTEMPTS and time.monotonic() + wait < last_start
                ):
                    then = f" Then run `{self._resume}`." if self._resume else ""
                    raise EmbedderError(
                        f"The embedder {self._model} at {self._endpoint.base_url} {failure}{then}"
                    ) from None
            time.sleep(wait)
            tries += 1

    def _request(self, texts: list[str]) -> NDArray[np.float32]:
        if self._endpoint.service.is_local:
            seconds = LOCAL_IMPORT_TIMEOUT_SECONDS if self._resume else LOCAL_SEARCH_TIMEOUT_SECONDS
        else:
            seconds = IMPORT_TIMEOUT_SECONDS if self._resume else SEARCH_TIMEOUT_SECONDS
        try:
            response = self._network.request_json("embed text", self._endpoint.build_request(texts), seconds)
        except NoResponseError as error:
            fix = "Check that it is running, your connection, and embedder.base_url"
            raise _EmbeddingRequestError(str(error), fix, may_pass=True) from None
        except StilltrueError as error:  # The log could not be written.
            raise EmbedderError(str(error)) from error
        if response.status != 200:
            raise _error_from_response(self._endpoint, response)
        with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError), np.errstate(all="ignore"):
            rows = np.array(self._endpoint.parse_vectors(response.json), np.float64)
            lengths = np.linalg.norm(rows, axis=1, keepdims=True)
            is_shaped = rows.ndim == 2 and len(rows) == len(texts) and rows.shape[1] <= MAX_DIMENSIONS
            if is_shaped and np.isfinite(lengths).all() and lengths.all():
                units: NDArray[np.float32] = (rows / lengths).astype(np.float32)
                return units
        fix = "Check that embedder.model is an embedding model, and embedder.base_url"
        raise _EmbeddingRequestError("did not give one usable vector for each text", fix, may_pass=True)


def _error_from_response(endpoint: EmbeddingEndpoint, response: JsonResponse) -> _EmbeddingRequestError:
    status, body = response.status, json.dumps(response.json)
    # Google calls a wrong key a bad request. What is said of a key is not shown, since it may quote part of it.
    if status in (401, 403) or "API_KEY_INVALID" in body:
        return _EmbeddingRequestError(
            f"refused access ({status})", f"Check {endpoint.service.key_variable or 'embedder.base_url'}"
        )
    what = f"answered {status}{_error_detail(response, endpoint.key)}"
    if status in (408, 429) or status >= 500:
        delay = re.search(r'"retryDelay": "([0-9]+(?:\.[0-9]+)?)s"', body)  # Google's place for Retry-After.
        wait = float(delay[1]) if delay else response.retry_after
        fix = f"Wait {wait:,.0f} s" if wait else "Wait a while"
        return _EmbeddingRequestError(
            what, fix + (", or check your quota" if status == 429 else ""), may_pass=True, wait=wait
        )
    if 300 <= status < 400:
        return _EmbeddingRequestError("redirects elsewhere", "Set embedder.base_url to the address that it leads to")
    if status == 404 and endpoint.provider == "ollama":
        return _EmbeddingRequestError(what, f"Run `ollama pull {endpoint.name}`, or check embedder.base_url")
    return _EmbeddingRequestError(what, "Check the name in embedder.model, and embedder.base_url")


def _error_detail(response: JsonResponse, key: str) -> str:
    said = response.json
    for name in ("error", "message"):
        said = said.get(name, said) if isinstance(said, dict) else said
    if not isinstance(said, str) or not said.strip():
        return ""
    return f" ({' '.join(sanitize_text(said.replace(key, '…') if key else said).split())[:200]})"
