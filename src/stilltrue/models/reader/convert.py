"""Build the reader's ONNX graph from its publisher's RoBERTa weights and our adapter.

The graph takes several sequences side by side: `ids` and `positions` for each token, and `mask`, which is added to the
attention scores. It gives each token's `logits`: for an answer's start, for its end, and for each role.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from onnx import TensorProto

from stilltrue.models.onnx_graph import ATTENTION_HEAD_SIZE, GraphBuilder

_INPUTS = {"ids": (TensorProto.INT64, 1), "positions": (TensorProto.INT64, 1), "mask": (TensorProto.FLOAT, 2)}


def convert(weights: Path, adapter: Path, output: BinaryIO) -> None:
    with np.load(adapter) as tuned:
        graph = GraphBuilder(weights, tuned, output, 1e-5)
        table = "roberta.embeddings.{}_embeddings.weight".format
        words = graph.word_embeddings(table("word"), graph.shapes[table("word")][0])
        position_table = graph.read_weight(table("position")) + graph.read_weight(table("token_type"))
        places = graph.add_node("Gather", position_table, "positions")
        hidden = graph.layer_norm(graph.add_node("Add", words, places), "roberta.embeddings.LayerNorm")
        for prefix in (f"roberta.encoder.layer.{layer}" for layer in range(graph.layers)):
            attention = f"{prefix}.attention.self"
            query = graph.project_to_heads(hidden, f"{attention}.query", [1, 0, 2], ATTENTION_HEAD_SIZE**-0.5)
            key = graph.project_to_heads(hidden, f"{attention}.key", [1, 2, 0])
            scores = graph.add_node("Add", graph.add_node("MatMul", query, key), "mask")
            hidden = graph.attention_and_feed_forward(hidden, prefix, scores, f"{attention}.value")
        graph.finish(hidden, _INPUTS)
