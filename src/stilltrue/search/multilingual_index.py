"""Embed a memory's text with the multilingual embedder too, once a real share of it is not English.

The usual vectors stay, since English is found better by them and the scorers for changes are fitted to them.
"""

import textwrap
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stilltrue.errors import EmbedderError, LocalModelError
from stilltrue.messages import user_message
from stilltrue.models.embedders.multilingual import MULTILINGUAL_MODEL
from stilltrue.models.embedders.onnx_embedder import OnnxEmbedder
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.models.pretrained import ModelLoader
from stilltrue.net import NetworkClient
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.search.indexing import title_breadcrumb
from stilltrue.search.language_survey import common_languages
from stilltrue.store.database import Database, Transaction
from stilltrue.store.index import languages, multilingual_vectors
from stilltrue.store.index.multilingual_vectors import ChunkLanguage
from stilltrue.store.index.vectors import FloatArray
from stilltrue.text.formatting import format_count
from stilltrue.text.languages import ENGLISH, detect_language, has_stop_word_of, is_foreign
from stilltrue.text.sentences import sentence_spans

# About a second of work.
_BATCH_SIZE = 24
_MAX_COUNTED = 5000
# The model was trained on single sentences. A shorter part joins the next, and a longer one is cut.
_MIN_PART_CHARACTERS, _MAX_PART_CHARACTERS = 25, 300


def embed_chunks(embedder: Embedder, chunks: Sequence[tuple[str | None, str | None, str]]) -> list[NDArray[np.int8]]:
    """Given each chunk's title, heading and text, return its vector above those of its sentences, if it has several."""
    sentences = [_split_into_parts(text) for _, _, text in chunks]
    contexts = [title_breadcrumb(title, heading)[:200] for title, heading, _ in chunks]
    texts = list(dict.fromkeys([*(part for parts in sentences for part in parts), *filter(None, contexts)]))
    vector_of = dict(zip(texts, embedder.embed(texts), strict=True))
    matrices = []
    for parts, context in zip(sentences, contexts, strict=True):
        whole = sum(len(part) * vector_of[part] for part in (*parts, context) if part)
        matrix = np.stack([whole, *(vector_of[part] for part in parts if context or len(parts) > 1)])
        matrices.append(np.rint(matrix * (127 / np.abs(matrix).max(axis=1, keepdims=True))).astype(np.int8))
    return matrices


def embed_query(embedder: OnnxEmbedder, text: str) -> FloatArray:
    """Embed a query, less its likeness to a text that means nothing.

    The model puts unknown names, short replies and much Korean near such a text, so they would match every query.
    """
    vector, blank = embedder.embed_one(text), _blank_direction(embedder)
    shortened: FloatArray = vector - float(vector @ blank) * blank
    return shortened


@lru_cache(maxsize=1)
def _blank_direction(embedder: OnnxEmbedder) -> FloatArray:
    total = np.sum([embedder.embed_one(text) for text in ("", ".", "-", "x")], axis=0)
    direction: FloatArray = total / np.linalg.norm(total)
    return direction


def _split_into_parts(text: str) -> list[str]:
    parts = [""]
    for start, end in sentence_spans(text):
        if len(parts[-1]) >= _MIN_PART_CHARACTERS:
            parts.append("")
        parts[-1] += text[start:end]
    widths = (len(part) // (len(part) // _MAX_PART_CHARACTERS + 1) + _MIN_PART_CHARACTERS for part in parts)
    return [line for part, width in zip(parts, widths, strict=True) for line in textwrap.wrap(part, width)] or ["."]


def _language_of(text: str, usual: list[str]) -> ChunkLanguage:
    if is_foreign(text):
        return ChunkLanguage.FOREIGN
    if detect_language(text) == ENGLISH:
        return ChunkLanguage.ENGLISH
    # One stop word is enough in a language that the user is known to write.
    return ChunkLanguage.FOREIGN if has_stop_word_of(usual, text) else ChunkLanguage.UNCLEAR


def open_embedder() -> OnnxEmbedder:
    """Load the model without any request. Raise if it is not on this machine."""
    if not MULTILINGUAL_MODEL.is_ready():
        raise EmbedderError(user_message("not_embedded", cause="The multilingual embedder is not on this machine"))
    return MULTILINGUAL_MODEL.open()


def backlog_notes(tx: Transaction) -> list[str]:
    if not (waiting := multilingual_vectors.count_queued(tx, at_most=_MAX_COUNTED)):
        return []
    count = f"{'At least ' * (waiting == _MAX_COUNTED)}{format_count(waiting, 'passage')}"
    return [user_message("multilingual_pending", count=count)]


class MultilingualIndexer:
    def __init__(self, database: Database, network: NetworkClient) -> None:
        self._database, self._loader = database, ModelLoader(MULTILINGUAL_MODEL, network)

    def enable(self, first_new_chunk: int, progress: ProgressCallback) -> None:
        """Fetch the model if need be, and queue every chunk unless that was done before."""
        try:
            if not MULTILINGUAL_MODEL.is_ready():
                self._loader.get(progress)
        except LocalModelError as error:
            raise EmbedderError(user_message("multilingual_unusable", cause=str(error))) from error
        with self._database.read() as tx:
            if multilingual_vectors.is_enabled(tx):
                return
        with self._database.write() as tx:
            multilingual_vectors.enable(tx, first_new_chunk)

    def embed_queued(self, progress: ProgressCallback, *, with_backlog: bool, at_most: int = -1) -> int:
        with self._database.read() as tx:
            total = multilingual_vectors.count_queued(tx, with_backlog=with_backlog, at_most=at_most)
            usual = common_languages(languages.get_counts(tx))
        done = 0
        while done < total:
            progress(Progress("embedding in other languages", done, total))
            with self._database.read() as tx:
                batch = multilingual_vectors.queued_chunks(
                    tx, min(_BATCH_SIZE, total - done), with_backlog=with_backlog
                )
            if not batch:
                break
            matrices = embed_chunks(open_embedder(), [row[1:] for row in batch])
            rows = [(row[0], matrix, _language_of(row[3], usual)) for row, matrix in zip(batch, matrices, strict=True)]
            with self._database.write() as tx:
                multilingual_vectors.put(tx, rows)
            done += len(batch)
        return done
