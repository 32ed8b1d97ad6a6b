"""Build a transformer's ONNX graph in 8 bits, from its publisher's weights and our adapter, without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

Array = NDArray[Any]

ATTENTION_HEAD_SIZE = 64
# Without VNNI, x86 adds pairs of products in 16 bits, and weights of 8 bits would overflow that.
_LARGEST_WEIGHT = 63
_EMBEDDING_ROWS = 4096


class GraphBuilder:
    def __init__(
        self,
        weights: Path,
        adapter: Mapping[str, Array],
        output: BinaryIO,
        epsilon: float,
        head_size: int = ATTENTION_HEAD_SIZE,
    ) -> None:
        self._head_size = head_size
        self._weights, self.adapter, self._output, self._epsilon, self._constants = weights, adapter, output, epsilon, 0
        with safe_open(weights, "np") as base:
            self.shapes = {name: base.get_slice(name).get_shape() for name in base.keys()}  # noqa: SIM118
        self.layers = 1 + max(
            int(name.partition(".layer.")[2].split(".")[0]) for name in self.shapes if ".layer." in name
        )
        self._model = helper.make_model(
            helper.make_graph([], "model", [], []),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )
        self._graph = self._model.graph

    def word_embeddings(self, table: str, count: int, ids: str = "ids") -> str:
        """Look up `ids` in the first `count` rows of an embedding table."""
        # In parts, so that the whole table is never in memory as floats.
        parts = [
            _quantize(self.read_weight(table, slice(at, min(at + _EMBEDDING_ROWS, count))), 127)
            for at in range(0, count, _EMBEDDING_ROWS)
        ]
        values, scales = (np.concatenate(part) for part in zip(*parts, strict=True))
        words = self.add_node("Cast", self.add_node("Gather", values, ids), to=TensorProto.FLOAT)
        return self.add_node("Mul", words, self.add_node("Gather", scales[:, None], ids))

    def project_to_heads(self, hidden: str, name: str, order: list[int], factor: float = 1) -> str:
        split = self.add_node("Reshape", self.linear(hidden, name, factor), np.array([0, -1, self._head_size]))
        return self.add_node("Transpose", split, perm=order)

    def attention_and_feed_forward(self, hidden: str, prefix: str, scores: str, value: str) -> str:
        """Add the rest of a layer after its attention scores. `value` names the value projection."""
        attention = self.add_node("Softmax", scores)
        mixed = self.add_node("MatMul", attention, self.project_to_heads(hidden, value, [1, 0, 2]))
        mixed = self.add_node("Reshape", self.add_node("Transpose", mixed, perm=[1, 0, 2]), np.array([0, -1]))
        mixed = self.add_node("Add", self.linear(mixed, f"{prefix}.attention.output.dense"), hidden)
        hidden = self.layer_norm(mixed, f"{prefix}.attention.output.LayerNorm")
        inner = self.add_node("Gelu", self.linear(hidden, f"{prefix}.intermediate.dense"), domain="com.microsoft")
        inner = self.add_node("Add", self.linear(inner, f"{prefix}.output.dense"), hidden)
        return self.layer_norm(inner, f"{prefix}.output.LayerNorm")

    def finish(self, hidden: str, inputs: Mapping[str, tuple[int, int]]) -> None:
        """Add the head and write the graph. Each input has a type and a rank. The output is each token's `logits`."""
        weight, bias = (self.adapter[f"head.{part}"].astype(np.float32) for part in ("weight", "bias"))
        self.add_node("Gemm", hidden, weight, bias, transB=1)
        self.write("logits", inputs)

    def write(self, output: str, inputs: Mapping[str, tuple[int, int]]) -> None:
        """Write the graph, whose `output` is the matrix that its last node gives."""
        self._graph.node[-1].output[0] = output
        for name, (kind, rank) in inputs.items():
            self._graph.input.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        self._graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, None]))
        self._output.write(self._model.SerializeToString())

    def read_weight(self, name: str, rows: slice = slice(None)) -> Array:
        """Map the file anew each time, since every page read from a mapping stays in the process's memory."""
        with safe_open(self._weights, "np") as base:
            return np.array(base.get_slice(name)[rows])

    def linear(self, hidden: str, name: str, factor: float = 1) -> str:
        """Add a linear layer, with the adapter's low-rank update merged in so that it costs nothing at run time."""
        weight, bias = (self.read_weight(f"{name}.{part}") for part in ("weight", "bias"))
        if f"{name}.up" in self.adapter:
            weight = weight + self.adapter[f"{name}.up"].astype(np.float32) @ self.adapter[f"{name}.down"]
        # A few inputs are far larger than the rest, and would use up the 8 bits that all of them share.
        ranges = self.adapter.get(f"{name}.input_scale", np.ones(1)).astype(np.float32)
        values, scales = _quantize(weight * ranges * np.float32(factor), _LARGEST_WEIGHT)
        scaled, bias = self.add_node("Mul", hidden, 1 / ranges), bias * np.float32(factor)
        return self.add_node("DynamicQuantizeMatMul", scaled, values.T, scales, "", bias, domain="com.microsoft")

    def layer_norm(self, hidden: str, name: str) -> str:
        weight, bias = (self.read_weight(f"{name}.{part}") for part in ("weight", "bias"))
        return self.add_node("LayerNormalization", hidden, weight, bias, epsilon=self._epsilon)

    def add_node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        output = f"{operator}_{len(self._graph.node)}"
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in inputs]
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        """Write a constant at once, so the weights are never all in memory. Protobuf merges consecutive messages."""
        self._constants += 1
        name, part = f"constant_{self._constants}", onnx.ModelProto()
        part.graph.initializer.append(numpy_helper.from_array(array, name))
        self._output.write(part.SerializeToString())
        return name


def _quantize(matrix: Array, largest: int) -> tuple[Array, Array]:
    """Return the matrix as 8-bit integers, and a scale for each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-8)) / np.float32(largest)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
