"""Build the statement model's ONNX graph from its publisher's DeBERTa weights and our adapter.

DeBERTa knows a token's place only by its distance to the others (He and others, 2021). The graph takes the `rows` of
the table of distances that a text needs, and for all `pairs` of tokens, which of those rows is theirs.
"""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from onnx import TensorProto

from stilltrue.models.onnx_graph import ATTENTION_HEAD_SIZE, Array, GraphBuilder
from stilltrue.models.pretrained import TOKENIZER_FILE, WEIGHTS_FILE
from stilltrue.models.statements import encoding

_EPSILON = 1e-7
_INPUTS = {
    "ids": (TensorProto.INT64, 1),
    "marks": (TensorProto.FLOAT, 2),
    "rows": (TensorProto.INT64, 1),
    "pairs": (TensorProto.INT64, 3),
}


def convert(folder: Path, adapter: Path, output: BinaryIO) -> None:
    """Write the graph to `output`, and the trimmed tokenizer beside it."""
    tokenizer = encoding.trim_tokenizer((folder / TOKENIZER_FILE).read_text("utf-8"))
    Path(output.name).with_name(TOKENIZER_FILE).write_text(tokenizer, "utf-8")
    with np.load(adapter) as tuned:
        graph = GraphBuilder(folder / WEIGHTS_FILE, tuned, output, _EPSILON)
        words = graph.word_embeddings("deberta.embeddings.word_embeddings.weight", encoding.VOCABULARY_SIZE)
        hidden, table = graph.layer_norm(words, "deberta.embeddings.LayerNorm"), _distance_table(graph)
        prefixes = [f"deberta.encoder.layer.{layer}" for layer in range(graph.layers)]
        first_adapted = next(prefix for prefix in prefixes if f"{prefix}.output.dense.up" in tuned)
        outputs = []
        for prefix in prefixes:
            if prefix == first_adapted:
                hidden = graph.add_node("Add", hidden, graph.add_node("Mul", "marks", tuned["mark"].astype(np.float32)))
            scores = _scores(graph, hidden, f"{prefix}.attention.self", table)
            hidden = graph.attention_and_feed_forward(hidden, prefix, scores, f"{prefix}.attention.self.value_proj")
            outputs.append(hidden)
        head_inputs = [outputs[layer] for layer in encoding.HEAD_INPUT_LAYERS]
        graph.finish(graph.add_node("Concat", *head_inputs, axis=1), _INPUTS)


def _distance_table(graph: GraphBuilder) -> Array:
    table = graph.read_weight("deberta.encoder.rel_embeddings.weight")
    table = table[len(table) // 2 - encoding.MAX_RELATIVE_DISTANCE :][: 2 * encoding.MAX_RELATIVE_DISTANCE + 1]
    table = (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + np.float32(_EPSILON))
    normalized: Array = table * graph.read_weight("deberta.encoder.LayerNorm.weight")
    return normalized + graph.read_weight("deberta.encoder.LayerNorm.bias")


def _scores(graph: GraphBuilder, hidden: str, prefix: str, table: Array) -> str:
    """Sum DeBERTa's attention scores: content to content, content to distance, and distance to content."""
    factor = (3 * ATTENTION_HEAD_SIZE) ** -0.5

    def by_distance(name: str, factor: float) -> str:
        projected = table @ graph.read_weight(f"{name}.weight").T + graph.read_weight(f"{name}.bias")
        by_head = (projected * np.float32(factor)).reshape(len(table), -1, ATTENTION_HEAD_SIZE).transpose(1, 0, 2)
        return graph.add_node("Gather", by_head, "rows", axis=1)

    def product(first: str, second: str) -> str:
        return graph.add_node("FusedMatMul", first, second, transB=1, domain="com.microsoft")

    query = graph.project_to_heads(hidden, f"{prefix}.query_proj", [1, 0, 2], factor)
    key = graph.project_to_heads(hidden, f"{prefix}.key_proj", [1, 0, 2])
    to_place = graph.add_node("GatherElements", product(query, by_distance(f"{prefix}.key_proj", 1)), "pairs", axis=2)
    distance_query = by_distance(f"{prefix}.query_proj", factor)
    from_place = graph.add_node("GatherElements", product(distance_query, key), "pairs", axis=1)
    return graph.add_node("Sum", product(query, key), to_place, from_place)
