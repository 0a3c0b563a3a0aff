"""Turns a published BERT-like encoder into an int8 ONNX network and a four-bit table of word pieces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that weights are published in)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from errata.adapters.models.piece_table import pack

_LAYERS, _HEADS, _EPSILON = 6, 12, 1e-12
_LAYERS_FOR_WORDS = 3  # further on, a piece's vector tells more of the whole text than of its word
_RUNTIME = "com.microsoft"  # ONNX Runtime's fused operators
# Without VNNI, products of full-range int8 weights overflow the processor's 16-bit sums.
_WEIGHT_RANGE = 63


class _Values(NamedTuple):
    """A row for each word piece, somewhere in the network."""

    name: str
    spread: NDArray[np.float32] | None = None  # how large each column gets, where that is known


def convert(weights_file: Path, folder: Path) -> None:
    weights = load_file(weights_file)
    for name, array in pack(weights["embeddings.word_embeddings.weight"]).items():
        np.save(folder / f"{name}.npy", array)
    onnx.save(_Encoder(weights).model(), folder / "network.onnx")


class _Encoder:
    """Its input is the pieces' vectors, and its outputs are those vectors part of the way through and at the end."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def model(self) -> onnx.ModelProto:
        # RoBERTa numbers its places from two, and so has two more than the 512 that are used.
        places = self._weight("embeddings.position_embeddings.weight")[-512:]
        places += self._weight("embeddings.token_type_embeddings.weight")[0]
        length = self._node("Shape", "vectors", start=1, end=2)
        used = self._node("Slice", places[None], np.array([0]), length, np.array([1]))
        stages = [self._norm("embeddings", "vectors", used)]
        for number in range(_LAYERS):
            stages.append(self._layer(f"encoder.layer.{number}", stages[-1]))
        given, *outputs = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, "pieces", places.shape[1]])
            for name in ("vectors", stages[_LAYERS_FOR_WORDS].name, stages[-1].name)
        )
        graph = helper.make_graph(self._nodes, "encoder", [given], outputs, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _layer(self, layer: str, pieces: _Values) -> _Values:
        views = [self._linear(f"{layer}.attention.self.{view}", pieces) for view in ("query", "key", "value")]
        attended = self._node("MultiHeadAttention", *views, num_heads=_HEADS, domain=_RUNTIME)
        mixed = self._linear(f"{layer}.attention.output.dense", _Values(attended))
        pieces = self._norm(f"{layer}.attention.output", pieces.name, mixed)
        wide = self._node("Gelu", self._linear(f"{layer}.intermediate.dense", pieces), domain=_RUNTIME)
        return self._norm(f"{layer}.output", pieces.name, self._linear(f"{layer}.output.dense", _Values(wide)))

    def _linear(self, part: str, values: _Values) -> str:
        weight, rows = self._weight(f"{part}.weight"), values.name
        if values.spread is not None:
            # A few columns dwarf the rest, and would take most of the eight bits: the weights share that load.
            shift = np.sqrt(values.spread)
            weight, rows = weight * shift, self._node("Mul", rows, 1 / shift)
        scales = np.abs(weight).max(axis=1) / _WEIGHT_RANGE
        codes = np.round(weight.T / scales).astype(np.int8)
        return self._node(
            "DynamicQuantizeMatMul", rows, codes, scales, "", self._weight(f"{part}.bias"), domain=_RUNTIME
        )

    def _norm(self, part: str, first: str, second: str) -> _Values:
        """Of the sum of the two."""
        gain, bias = self._weight(f"{part}.LayerNorm.weight"), self._weight(f"{part}.LayerNorm.bias")
        name = self._node("SkipLayerNormalization", first, second, gain, bias, epsilon=_EPSILON, domain=_RUNTIME)
        return _Values(name, 3 * np.abs(gain) + np.abs(bias))

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._weights[name].astype(np.float32)

    def _node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Returns the name of its output. An input that is not such a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name
