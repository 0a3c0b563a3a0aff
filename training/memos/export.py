"""Writes a trained network as an int8 ONNX graph that embeds one text."""

import numpy as np
import onnx
import torch
from onnx import TensorProto
from torch import Tensor

from training.graph import RUNTIME, Graph
from training.memos.network import HEAD_WIDTH, HEADS, REACH, WIDTH, Layer, Network

BLOCK = 128


@torch.no_grad()
def export(network: Network) -> onnx.ModelProto:
    network.requires_grad_(False)
    graph = Graph()
    tokens = graph.norm(graph.op("Concat", network.ends[:1], "vectors", network.ends[1:], axis=0), network.input_norm)
    places = graph.op("Cast", graph.places(tokens), to=TensorProto.FLOAT)
    column = graph.op("Unsqueeze", places, [1])
    too_far = graph.op("Greater", graph.op("Abs", graph.op("Sub", column, places)), np.float32(REACH))
    unseen = graph.op("Where", too_far, np.float32(-1e4), np.float32(0))
    for layer in network.layers:
        assert isinstance(layer, Layer)
        mixed = graph.linear(_attention(graph, layer, tokens, column, unseen), layer.mix.weight)
        tokens = graph.op("Add", tokens, mixed)
        if layer is network.layers[-1]:
            tokens = graph.op("Slice", tokens, [0], [1], [0])
        wide, gate = graph.split(graph.linear(graph.norm(tokens, layer.up_norm), layer.up.weight), 2, 1)
        tokens = graph.op(
            "Add", tokens, _linear_in_blocks(graph, graph.op("Mul", graph.gelu(wide), gate), layer.down.weight)
        )
    vector = graph.op("LpNormalization", graph.norm(tokens, network.final_norm))
    return graph.model("memo embedder", WIDTH, vector, [1, WIDTH])


def _attention(graph: Graph, layer: Layer, tokens: str, places: str, unseen: str) -> str:
    normed = graph.norm(tokens, layer.project_norm) if layer.project_norm else tokens
    heads = graph.heads(graph.linear(normed, layer.project.weight), 3 * HEADS, HEAD_WIDTH)
    query, key, value = graph.split(heads, 3, 0)
    angles = graph.op("Mul", places, layer.angles(2)[1].repeat(2))
    cosines = graph.op("Cos", angles)
    sines = graph.op("Mul", graph.op("Sin", angles), torch.tensor([-1.0, 1.0]).repeat_interleave(HEAD_WIDTH // 2))

    def turned(heads: str) -> str:
        swapped = graph.op("Concat", *reversed(graph.split(heads, 2, 2)), axis=2)
        return graph.op("Add", graph.op("Mul", heads, cosines), graph.op("Mul", swapped, sines))

    scores = graph.op("Mul", graph.op("MatMul", turned(query), graph.flip(turned(key))), np.float32(HEAD_WIDTH**-0.5))
    scores = scores if layer.is_global else graph.op("Add", scores, unseen)
    return graph.rows(graph.op("MatMul", graph.op("Softmax", scores), value))


def _linear_in_blocks(graph: Graph, rows: str, weight: Tensor) -> str:
    """Slower, but a few of these inputs are so large that one scale for all would lose the rest."""
    blocks = weight.unflatten(1, (-1, BLOCK))
    scales = blocks.abs().amax(-1, keepdim=True) / 127
    codes = ((blocks / scales).round() + 128).to(torch.uint8)
    shape = {"N": weight.shape[0], "K": weight.shape[1], "block_size": BLOCK}
    return graph.op("MatMulNBits", rows, codes, scales.flatten(), bits=8, accuracy_level=4, domain=RUNTIME, **shape)
