"""Builds an ONNX graph a node at a time."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

RUNTIME = "com.microsoft"
# Without VNNI, products of full-range int8 weights overflow the processor's 16-bit sums.
WEIGHT_RANGE = 63


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any) -> str:
        array = value.numpy() if isinstance(value, Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node. An input that is not the name of a value becomes a constant."""
        return self._node(kind, 1, inputs, attributes)[0]

    def split(self, values: str, count: int, axis: int) -> list[str]:
        return self._node("Split", count, (values,), {"axis": axis})

    def linear(self, rows: str, weight: Tensor, bias: Tensor | str = "") -> str:
        scales = weight.abs().amax(1) / WEIGHT_RANGE
        codes = (weight / scales[:, None]).round().to(torch.int8).T.contiguous()
        return self.op("DynamicQuantizeMatMul", rows, codes, scales, "", bias, domain=RUNTIME)

    def norm(self, rows: str, norm: nn.LayerNorm) -> str:
        return self.op("LayerNormalization", rows, *norm.parameters(), epsilon=norm.eps)

    def gelu(self, values: str) -> str:
        return self.op("Gelu", values, domain=RUNTIME)

    def heads(self, rows: str, count: int, width: int) -> str:
        """From a row a token to a matrix a head."""
        return self.op("Transpose", self.op("Reshape", rows, [-1, count, width]), perm=[1, 0, 2])

    def rows(self, heads: str) -> str:
        return self.op("Flatten", self.op("Transpose", heads, perm=[1, 0, 2]))

    def flip(self, heads: str) -> str:
        return self.op("Transpose", heads, perm=[0, 2, 1])

    def places(self, rows: str) -> str:
        return self.op("Range", 0, self.op("Squeeze", self.op("Shape", rows, end=1)), 1)

    def model(self, name: str, width: int, output: str, shape: list[int]) -> onnx.ModelProto:
        """Its one input is `vectors`, a row for each word piece."""
        graph = helper.make_graph(
            self.nodes,
            name,
            [helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["tokens", width])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape)],
            self.constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _node(self, kind: str, count: int, inputs: tuple[Any, ...], attributes: dict[str, Any]) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"v{len(self.nodes)}.{number}" for number in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs
