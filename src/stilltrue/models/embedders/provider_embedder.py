"""Turn text into unit vectors by asking a provider.

Requests share the chat models' transport and error mapping, but use no SDK: importing pydantic-ai's OpenAI embedder
takes about a second, which every search from the command line would pay.
"""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stilltrue.documents import digest
from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.messages import user_message
from stilltrue.models.chat import CallDeadline, ModelError
from stilltrue.models.embedders.endpoints import CHECK_SERVER, PROVIDER_DEFAULTS, EmbeddingEndpoint
from stilltrue.models.providers import failures
from stilltrue.net import MAX_RESPONSE_BYTES, NetworkClient
from stilltrue.text.secrets.detector import mask_secrets

# For one request. A model on a laptop may have to load first, and is slower over a batch.
SEARCH_TIMEOUT_SECONDS, LOCAL_SEARCH_TIMEOUT_SECONDS = 5.0, 10.0
IMPORT_TIMEOUT_SECONDS, LOCAL_IMPORT_TIMEOUT_SECONDS = 60.0, 300.0
# An import's waits double. The last try starts within two minutes, which outlasts a per-minute rate limit.
MAX_ATTEMPTS, FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 5, 0.5, 120.0
# A token is a byte at least, and the narrowest of the hosted models reads 2,048.
MAX_TEXT_BYTES = 2048
# Four times the widest model in use. The vector scan counts differing bits in a 16-bit integer.
MAX_DIMENSIONS = 16384
# Providers refuse an empty text.
_EMPTY_TEXT_PLACEHOLDER = "."


class ProviderEmbedder:
    """Every reply must have the index's `dimensions`. With `None`, the first reply sets them.

    `resume` is the command that takes up an import after a failure. With `None`, someone is waiting for an answer,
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
        """Leaves out the address, so that a server which moves keeps its index."""
        return digest(self._model, self.dimensions).hex()[:16]

    def embed_one(self, text: str) -> NDArray[np.float32]:
        return self.embed([text]).ravel()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        texts = texts if self.may_see_secrets else [mask_secrets(text) for text in texts]
        truncated = [text.strip().encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore") for text in texts]
        parts = []
        for start in range(0, len(truncated), self.batch):
            batch = [text or _EMPTY_TEXT_PLACEHOLDER for text in truncated[start : start + self.batch]]
            parts.append(self._request_with_retries(batch))
            width = parts[-1].shape[1]
            self._dimensions = self._dimensions or width
            if width != self._dimensions:
                raise EmbedderError(
                    user_message("embedder_dimensions", model=self._model, given=width, expected=self._dimensions)
                )
        return np.concatenate(parts)

    def vocabulary_coverage(self, text: str) -> float:
        """Assume full coverage, since a provider's vocabulary is not visible."""
        return 1.0

    def _request_with_retries(self, texts: list[str]) -> NDArray[np.float32]:
        last_start, tries = time.monotonic() + MAX_RETRY_SECONDS, 1
        while True:
            try:
                return self._request(texts)
            except ModelError as error:
                wait = max(error.wait or 0, FIRST_RETRY_SECONDS * 2 ** (tries - 1))
                may_pass = error.fault in ("busy", "down", "cut", "slow") or isinstance(error, failures.BadReplyError)
                if not (self._resume and may_pass and tries < MAX_ATTEMPTS and time.monotonic() + wait < last_start):
                    then = f" Then run `{self._resume}`." if self._resume else ""
                    raise EmbedderError(f"The embedder {error}{then}") from None
            except StilltrueError as error:  # The log could not be written.
                raise EmbedderError(str(error)) from error
            time.sleep(wait)
            tries += 1

    def _request(self, texts: list[str]) -> NDArray[np.float32]:
        from stilltrue.models.providers.transport import ProviderTransport

        if self._endpoint.service.is_local:
            seconds = LOCAL_IMPORT_TIMEOUT_SECONDS if self._resume else LOCAL_SEARCH_TIMEOUT_SECONDS
        else:
            seconds = IMPORT_TIMEOUT_SECONDS if self._resume else SEARCH_TIMEOUT_SECONDS
        advice = {**self._endpoint.advice, "slow": f"did not answer in time ({seconds:.3g} s). {CHECK_SERVER}"}
        endpoint = replace(self._endpoint, provider=self._model, advice=advice)  # Errors then name the model too.
        limit = CallDeadline(time.monotonic() + seconds)
        self._network.authorise_within(seconds, "embed text", endpoint.embed_url)
        with closing(ProviderTransport(endpoint, MAX_RESPONSE_BYTES)) as transport:
            reply = transport.fetch_json(endpoint.embed_url, limit, endpoint.request_body(texts))
        with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError), np.errstate(all="ignore"):
            rows = np.array(endpoint.parse_vectors(reply), np.float64)
            lengths = np.linalg.norm(rows, axis=1, keepdims=True)
            has_shape = rows.ndim == 2 and len(rows) == len(texts) and rows.shape[1] <= MAX_DIMENSIONS
            if has_shape and np.isfinite(lengths).all() and lengths.all():
                units: NDArray[np.float32] = (rows / lengths).astype(np.float32)
                return units
        raise failures.provider_error(endpoint, "bad reply")
