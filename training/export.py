"""Writes a trained network as an int8 ONNX graph that scores one pair."""

from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from training.network import (
    CONTRADICTION,
    ENTAILMENT,
    EPSILON,
    HEAD_WIDTH,
    HEADS,
    NEUTRAL,
    SCALE,
    SPAN,
    WIDTH,
    Layer,
    Network,
    by_head,
)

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
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def linear(self, rows: str, weight: Tensor, bias: Tensor) -> str:
        scales = weight.abs().amax(1) / WEIGHT_RANGE
        codes = (weight / scales[:, None]).round().to(torch.int8).T.contiguous()
        return self.op("DynamicQuantizeMatMul", rows, codes, scales, "", bias, domain=RUNTIME)

    def norm(self, rows: str, norm: nn.LayerNorm) -> str:
        return self.op("LayerNormalization", rows, norm.weight, norm.bias, epsilon=EPSILON)

    def table(self, values: Tensor) -> str:
        """A constant kept in eight bits, which the runtime widens once, on loading."""
        scales = values.abs().amax(-1, keepdim=True) / 127
        codes = (values / scales).round().to(torch.int8)
        return self.op("Mul", self.op("Cast", codes, to=TensorProto.FLOAT), scales)

    def heads(self, rows: str, linear: nn.Linear) -> str:
        projected = self.linear(rows, linear.weight, linear.bias)
        split = self.op("Reshape", projected, [-1, HEADS, HEAD_WIDTH])
        return self.op("Transpose", split, perm=[1, 0, 2])

    def flip(self, values: str) -> str:
        return self.op("Transpose", values, perm=[0, 2, 1])

    def layer(self, layer: Layer, tokens: str, out: str, apart: str, distances: Tensor) -> str:
        query, key = self.heads(out, layer.query), self.heads(tokens, layer.key)
        to_place = self.op("MatMul", query, self.table(by_head(layer.key(distances)).mT))
        from_place = self.op("MatMul", key, self.table(by_head(layer.query(distances)).mT))
        scores = self.op(
            "Sum",
            self.op("MatMul", query, self.flip(key)),
            self.op("GatherElements", to_place, apart, axis=2),
            self.flip(self.op("GatherElements", from_place, self.flip(apart), axis=2)),
        )
        attention = self.op("Softmax", self.op("Mul", scores, np.float32(SCALE)))
        read = self.op("MatMul", attention, self.heads(tokens, layer.value))
        read = self.op("Reshape", self.op("Transpose", read, perm=[1, 0, 2]), [-1, WIDTH])
        mixed = self.linear(read, layer.mix.weight, layer.mix.bias)
        out = self.norm(self.op("Add", out, mixed), layer.mix_norm)
        wide = self.op("Gelu", self.linear(out, layer.up.weight, layer.up.bias), domain=RUNTIME)
        narrow = self.linear(wide, layer.down.weight, layer.down.bias)
        return self.norm(self.op("Add", out, narrow), layer.down_norm)

    def apart(self, vectors: str) -> str:
        """For each head and two tokens, the row of the distance table that they use."""
        length = self.op("Squeeze", self.op("Shape", vectors, end=1))
        places = self.op("Range", 0, length, 1)
        apart = self.op("Sub", self.op("Unsqueeze", places, [1]), places)
        apart = self.op("Add", self.op("Clip", apart, -SPAN, SPAN), SPAN)
        return self.op("Expand", apart, [HEADS, 1, 1])


@torch.no_grad()
def export(network: Network) -> onnx.ModelProto:
    network.requires_grad_(False)
    graph = Graph()
    distances = network.distance_norm(network.distances)
    apart = graph.apart("vectors")
    tokens = graph.norm("vectors", network.input_norm)
    *layers, last = (layer for layer in network.layers if isinstance(layer, Layer))
    for layer in layers:
        tokens = graph.layer(layer, tokens, tokens, apart, distances)
    first = graph.op("Slice", tokens, [0], [1], [0])
    first = graph.layer(last, tokens, first, graph.op("Slice", apart, [0], [1], [1]), distances)
    pooled = graph.linear(first, network.pool.weight, network.pool.bias)
    pooled = graph.op("Gelu", pooled, domain=RUNTIME)
    labels = graph.op("Gemm", pooled, network.classifier.weight, network.classifier.bias, transB=1)
    against = graph.op("Gather", labels, [CONTRADICTION, NEUTRAL], axis=1)
    entailed = graph.op("Gather", labels, [ENTAILMENT], axis=1)
    odds = graph.op("Sub", entailed, graph.op("ReduceLogSumExp", against, axes=[1]))
    return helper.make_model(
        helper.make_graph(
            graph.nodes,
            "verifier",
            [helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["tokens", WIDTH])],
            [helper.make_tensor_value_info(odds, TensorProto.FLOAT, [1, 1])],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
        ir_version=8,
    )
