"""Writes a trained network as an int8 ONNX graph that scores one pair."""

import onnx
import torch
from onnx import TensorProto
from torch import Tensor

from training.graph import Graph
from training.network import (
    CONTRADICTION,
    ENTAILMENT,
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


@torch.no_grad()
def export(network: Network) -> onnx.ModelProto:
    network.requires_grad_(False)
    graph = Graph()
    distances = network.distance_norm(network.distances)
    places = graph.places("vectors")
    apart = graph.op("Sub", graph.op("Unsqueeze", places, [1]), places)
    apart = graph.op("Add", graph.op("Clip", apart, -SPAN, SPAN), SPAN)
    apart = graph.op("Expand", apart, [HEADS, 1, 1])
    tokens = graph.norm("vectors", network.input_norm)
    for layer in network.layers:
        assert isinstance(layer, Layer)
        tokens = _layer(graph, layer, tokens, apart, distances, first_only=layer is network.layers[-1])
    pooled = graph.gelu(graph.linear(tokens, network.pool.weight, network.pool.bias))
    labels = graph.op("Gemm", pooled, network.classifier.weight, network.classifier.bias, transB=1)
    against = graph.op("Gather", labels, [CONTRADICTION, NEUTRAL], axis=1)
    entailed = graph.op("Gather", labels, [ENTAILMENT], axis=1)
    odds = graph.op("Sub", entailed, graph.op("ReduceLogSumExp", against, axes=[1]))
    return graph.model("verifier", WIDTH, odds, [1, 1])


def _layer(graph: Graph, layer: Layer, tokens: str, apart: str, distances: Tensor, *, first_only: bool) -> str:
    """`apart` says, for each head and two tokens, which row of `distances` they use."""
    weight = torch.cat([layer.query.weight * SCALE, layer.key.weight, layer.value.weight])
    bias = torch.cat([layer.query.bias * SCALE, layer.key.bias, layer.value.bias])
    query, key, value = graph.split(graph.heads(graph.linear(tokens, weight, bias), 3 * HEADS, HEAD_WIDTH), 3, 0)
    if first_only:
        tokens = graph.op("Slice", tokens, [0], [1], [0])
        query, apart = (graph.op("Slice", heads, [0], [1], [1]) for heads in (query, apart))
    to_place = graph.op("MatMul", query, _table(graph, by_head(layer.key(distances)).mT))
    from_place = graph.op("MatMul", key, _table(graph, by_head(layer.query(distances) * SCALE).mT))
    scores = graph.op(
        "Sum",
        graph.op("MatMul", query, graph.flip(key)),
        graph.op("GatherElements", to_place, apart, axis=2),
        graph.flip(graph.op("GatherElements", from_place, graph.flip(apart), axis=2)),
    )
    read = graph.rows(graph.op("MatMul", graph.op("Softmax", scores), value))
    tokens = graph.norm(graph.op("Add", tokens, graph.linear(read, layer.mix.weight, layer.mix.bias)), layer.mix_norm)
    wide = graph.gelu(graph.linear(tokens, layer.up.weight, layer.up.bias))
    return graph.norm(graph.op("Add", tokens, graph.linear(wide, layer.down.weight, layer.down.bias)), layer.down_norm)


def _table(graph: Graph, values: Tensor) -> str:
    """A constant kept in eight bits, which the runtime widens once, on loading."""
    scales = values.abs().amax(-1, keepdim=True) / 127
    codes = (values / scales).round().to(torch.int8)
    return graph.op("Mul", graph.op("Cast", codes, to=TensorProto.FLOAT), scales)
