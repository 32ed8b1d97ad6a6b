"""Turn text into unit vectors with an ONNX sentence model on the CPU."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stilltrue.errors import EmbedderError
from stilltrue.models import onnx_runtime
from stilltrue.models.embedders.protocol import CPU_CORES

TOKENIZER_FILE = "tokenizer.json"
WEIGHT_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
# BERT's limit. Chunks are cut to under half of it, which leaves room for titles and for other languages.
MAX_INPUT_TOKENS = 512


def find_weights(folder: Path) -> Path | None:
    if not (folder / TOKENIZER_FILE).is_file():
        return None
    return next((folder / name for name in WEIGHT_FILES if (folder / name).is_file()), None)


@lru_cache(maxsize=2)
def load(weights: Path, folder: Path, modified: int) -> "OnnxEmbedder":
    """Load an embedder once for the process. `modified` is only a cache key, so that a changed file is reloaded."""
    return OnnxEmbedder(weights, folder)


class OnnxEmbedder:
    """Runs each text alone. A quantized model scales by the batch, so batching would change a text's vector."""

    # A few seconds of work: an interruption loses little, and the commits cost nothing.
    batch = 64 * CPU_CORES
    may_see_secrets = True

    def __init__(self, weights: Path, folder: Path) -> None:
        from tokenizers import Tokenizer

        self.folder = folder
        self._weights = weights
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        except Exception as error:  # The library raises nothing narrower.
            raise self._unusable(error) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_INPUT_TOKENS)

    @cached_property
    def fingerprint(self) -> str:
        with self._weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    @cached_property
    def dimensions(self) -> int:
        return len(self.embed([""])[0])

    def embed_one(self, text: str) -> NDArray[np.float32]:
        """Embed for the lowest latency: the cores share the one text."""
        return self._run(self._shared_session, text)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Embed for throughput: each core takes a text, the longest first so that they finish together."""
        session = self._solo_session
        if len(texts) == 1:
            return self._run(session, texts[0])[None]
        order = sorted(range(len(texts)), key=lambda n: -len(texts[n]))
        with ThreadPoolExecutor(CPU_CORES) as pool:
            vectors = np.stack(list(pool.map(lambda n: self._run(session, texts[n]), order)))
        return vectors[np.argsort(order)]

    def vocabulary_coverage(self, text: str) -> float:
        """Return the share of the text in known tokens. Texts that are spelled out letter by letter all embed alike."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        unknown = getattr(self._tokenizer.model, "unk_token", None)
        known = total = 0
        for (start, end), token in zip(encoding.offsets, encoding.tokens, strict=True):
            total += end - start
            known += (end - start) * (token != unknown and (end - start > 1 or token.isascii()))
        return known / max(total, 1)

    @cached_property
    def _shared_session(self) -> Any:
        # A short text has too little work for more than four threads.
        return self._session(min(CPU_CORES, 4))

    @cached_property
    def _solo_session(self) -> Any:
        return self._session(1)

    def _session(self, threads: int) -> Any:
        try:
            return onnx_runtime.create_session(self._weights, threads)
        except Exception as error:
            raise self._unusable(error) from error

    def _run(self, session: Any, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            output = session.run(None, {wanted.name: offered[wanted.name] for wanted in session.get_inputs()})[0]
        except Exception as error:
            raise self._unusable(error) from error
        vector: NDArray[np.float32] = output.reshape(-1, output.shape[-1]).mean(axis=0, dtype=np.float32)
        return vector / np.float32(np.linalg.norm(vector))

    def _unusable(self, error: Exception) -> EmbedderError:
        return EmbedderError(
            f"The embedding model in {self.folder} does not run ({str(error)[:200]}). "
            "Replace its files, or set embedder.model to another."
        )
