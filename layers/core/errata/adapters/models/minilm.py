"""all-MiniLM-L6-v2, int8, on ONNX Runtime."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from errata.adapters.models.download import ModelFile, fetch
from errata.ports.models import Vector
from errata.settings import silence_onnxruntime

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ModelFile(
    _REPOSITORY, "onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
)
TOKENIZER = ModelFile(_REPOSITORY, "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0")
NAME = "all-MiniLM-L6-v2-int8"
DIMENSION = 384
MAX_TOKENS = 256
_UNKNOWN_TOKEN = 100


@dataclass(frozen=True)
class Encoding:
    ids: tuple[int, ...]
    token_vectors: Vector
    vector: Vector


class MiniLM:
    name = NAME
    dimension = DIMENSION

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        silence_onnxruntime()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        self.encode = lru_cache(maxsize=2048)(self._encode)

    def embed(self, text: str) -> Vector:
        return self.encode(text).vector

    def reads_whole(self, text: str) -> bool:
        ids = self.token_ids(text)
        return len(ids) <= MAX_TOKENS and _UNKNOWN_TOKEN not in ids

    def token_ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, padding=None, truncation=None).ids)

    def _encode(self, text: str) -> Encoding:
        # One text a run: an int8 vector depends on the rest of its batch.
        ids = self.token_ids(text)
        if len(ids) > MAX_TOKENS:
            ids = ids[: MAX_TOKENS - 1] + ids[-1:]
        batch = np.array([ids], dtype=np.int64)
        inputs = {"input_ids": batch, "attention_mask": np.ones_like(batch), "token_type_ids": np.zeros_like(batch)}
        token_vectors = self._session.run(None, inputs)[0][0]
        mean = token_vectors.mean(axis=0)
        return Encoding(tuple(ids), token_vectors, mean / np.linalg.norm(mean))


def load_minilm(models_dir: Path) -> MiniLM:
    return MiniLM(fetch(WEIGHTS, models_dir), fetch(TOKENIZER, models_dir))
