"""Build the reader's ONNX graph from its publisher's RoBERTa weights and our adapter.

The graph takes several sequences side by side: `ids` and `positions` for each token, and `mask`, which is added to the
attention scores. It gives each token's `logits`: for an answer's start, for its end, and for each role.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from onnx import TensorProto

from stilltrue.models.onnx_graph import HEAD_SIZE, GraphBuilder

_INPUTS = {"ids": (TensorProto.INT64, 1), "positions": (TensorProto.INT64, 1), "mask": (TensorProto.FLOAT, 2)}


def convert(weights: Path, adapter: Path, output: BinaryIO) -> None:
    with np.load(adapter) as tuned:
        graph = GraphBuilder(weights, tuned, output, 1e-5)
        table = "roberta.embeddings.{}_embeddings.weight".format
        words = graph.word_embeddings(table("word"), graph.shapes[table("word")][0])
        places = graph.node("Gather", graph.read(table("position")) + graph.read(table("token_type")), "positions")
        hidden = graph.normalized(graph.node("Add", words, places), "roberta.embeddings.LayerNorm")
        for prefix in (f"roberta.encoder.layer.{layer}" for layer in range(graph.layers)):
            query = graph.by_head(hidden, f"{prefix}.attention.self.query", [1, 0, 2], HEAD_SIZE**-0.5)
            scores = graph.node("MatMul", query, graph.by_head(hidden, f"{prefix}.attention.self.key", [1, 2, 0]))
            scores = graph.node("Add", scores, "mask")
            hidden = graph.rest_of_layer(hidden, prefix, scores, f"{prefix}.attention.self.value")
        graph.finish(hidden, _INPUTS)
