"""The multilingual embedder: its source on the hub, and how it is converted and loaded."""

from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from stilltrue.models.embedders.onnx_embedder import OnnxEmbedder
from stilltrue.models.pretrained import TOKENIZER_FILE, WEIGHTS_FILE, PretrainedModel

_HEAD_SIZE = 32


def _convert(folder: Path, output: BinaryIO) -> None:
    """Build a BERT graph that takes one text's `input_ids`, and gives a vector for each token."""
    from onnx import TensorProto

    from stilltrue.models.onnx_graph import GraphBuilder

    graph = GraphBuilder(folder / WEIGHTS_FILE, {}, output, 1e-12, _HEAD_SIZE)
    table = "embeddings.{}_embeddings.weight".format
    ids = graph.add_node("Reshape", "input_ids", np.array([-1]))
    words = graph.word_embeddings(table("word"), graph.shapes[table("word")][0], ids)
    position_table = graph.read_weight(table("position")) + graph.read_weight(table("token_type"))[0]
    places = graph.add_node("Slice", position_table, np.array([0]), graph.add_node("Shape", ids))
    hidden = graph.layer_norm(graph.add_node("Add", words, places), "embeddings.LayerNorm")
    for prefix in (f"encoder.layer.{layer}" for layer in range(graph.layers)):
        attention = f"{prefix}.attention.self"
        query = graph.project_to_heads(hidden, f"{attention}.query", [1, 0, 2], _HEAD_SIZE**-0.5)
        scores = graph.add_node("MatMul", query, graph.project_to_heads(hidden, f"{attention}.key", [1, 2, 0]))
        hidden = graph.attention_and_feed_forward(hidden, prefix, scores, f"{attention}.value")
    graph.write("tokens", {"input_ids": (TensorProto.INT64, 2)})


MULTILINGUAL_MODEL = PretrainedModel(
    "multilingual embedder",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    {WEIGHTS_FILE: 470_641_600, TOKENIZER_FILE: 9_081_518},
    None,
    "download the multilingual embedder",
    "fetching the multilingual embedder",
    _convert,
    lru_cache(maxsize=1)(OnnxEmbedder),
)
