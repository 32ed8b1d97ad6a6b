"""What stilltrue is compared with. Each takes records, and gives the refs of its ten best for a question."""

import logging
import os
import re
import weakref
from pathlib import Path
from typing import Any

import apsw

from stilltrue.models import hub
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.net import NetworkClient
from stilltrue.settings import SETTINGS
from stilltrue.text.english import STOP_WORDS

Records = list[dict[str, Any]]


def default_embedder() -> Embedder:
    model = SETTINGS["embedder.model"].default
    return hub.find_embedder(model) or hub.download_embedder(model, NetworkClient(lambda purpose, url: None))


def _labelled(record: dict[str, Any]) -> str:
    """A peer has no field for the author, so it gets the name in the text."""
    return f"{record['author']}: {record['text']}" if record.get("author") else record["text"]


class PlainFts5:
    """BM25 over stemmed words, with the question's stop words dropped."""

    def __init__(self, records: Records, folder: Path) -> None:
        self._sql = apsw.Connection(":memory:")
        self._sql.execute("CREATE VIRTUAL TABLE t USING fts5 (text, ref UNINDEXED, tokenize = 'porter unicode61')")
        self._sql.executemany("INSERT INTO t VALUES (?, ?)", [(_labelled(r), r["ref"]) for r in records])

    def search(self, question: str) -> list[str]:
        words = [word for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS]
        query = " OR ".join(f'"{word}"' for word in words) or '""'
        return [ref for (ref,) in self._sql.execute("SELECT ref FROM t(?) ORDER BY rank LIMIT 10", (query,))]


class Mem0:
    """mem0 on its default store, with `infer=False`, BM25 on, and the very embedder that stilltrue runs."""

    def __init__(self, records: Records, folder: Path) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        logging.disable(logging.WARNING)
        from fastembed import SparseTextEmbedding
        from mem0 import Memory

        unused = {"provider": "openai", "config": {"api_key": "never used"}}
        store = {"provider": "qdrant", "config": {"path": str(folder / "qdrant"), "embedding_model_dims": 384}}
        config = {"llm": unused, "embedder": unused, "vector_store": store}
        self._memory = Memory.from_config({**config, "history_db_path": str(folder / "history.db")})
        # Left to itself, Qdrant closes too late in the interpreter's exit, and prints a traceback.
        weakref.finalize(self, self._memory.vector_store.client.close)
        self._embedder = default_embedder()
        self._memory.embedding_model = self
        # Its BM25 "model" is only a list of stop words, which it would otherwise download.
        self._memory.vector_store._bm25_encoder = SparseTextEmbedding(
            "Qdrant/bm25", specific_model_path=str(folder), stopwords=set(STOP_WORDS)
        )
        for record in records:
            self.add(record)

    def add(self, record: dict[str, Any]) -> None:
        self._memory.add(_labelled(record), user_id="owner", metadata={"ref": record["ref"]}, infer=False)

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self._embedder.embed_one(text).tolist()

    def search(self, question: str) -> list[str]:
        found = self._memory.search(question, top_k=10, filters={"user_id": "owner"})
        return [result["metadata"]["ref"] for result in found["results"]]
