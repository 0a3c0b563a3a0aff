"""all-MiniLM-L6-v2, int8, on ONNX Runtime."""

import json
import math
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from errata.adapters.models.catalogue import DIMENSION, MINILM
from errata.adapters.models.runtime import compiled, open_session
from errata.matching.readers import Encoding
from errata.ports.models import Vector

MAX_TOKENS = 256
_UNKNOWN_TOKEN = 100
_FIRST_WORD = 1996  # the vocabulary lists single characters, then words from the commonest down
_MAX_WORDS = 96  # the verifier aligns no more, and the cache stays small


class MiniLM:
    name = MINILM.name
    dimension = DIMENSION

    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / "model_quantized.onnx")
        # As published, it pads and cuts every text to 128 pieces.
        layout = json.loads((folder / "tokenizer.json").read_bytes()) | {"padding": None, "truncation": None}
        self._tokenizer = compiled(Tokenizer.from_str(json.dumps(layout)))
        self._pieces = {number: piece for piece, number in layout["model"]["vocab"].items()}
        self.encode = lru_cache(maxsize=2048)(self._encode)

    def embed(self, text: str) -> Vector:
        return self.encode(text).vector

    def reads_whole(self, text: str) -> bool:
        ids = self.token_ids(text)
        return len(ids) <= MAX_TOKENS and _UNKNOWN_TOKEN not in ids

    def token_ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def _encode(self, text: str) -> Encoding:
        # One text a run: an int8 vector depends on the rest of its batch.
        ids = self.token_ids(text)
        if len(ids) > MAX_TOKENS:
            ids = ids[: MAX_TOKENS - 1] + ids[-1:]
        batch = np.array([ids], dtype=np.int64)
        inputs = {"input_ids": batch, "attention_mask": np.ones_like(batch), "token_type_ids": np.zeros_like(batch)}
        token_vectors = self._session.run(None, inputs)[0][0]
        mean = token_vectors.mean(axis=0)
        spans = self._word_spans(ids)[:_MAX_WORDS]
        sums = np.array([token_vectors[span].sum(axis=0) for span in spans], dtype=np.float32).reshape(-1, DIMENSION)
        return Encoding(
            vector=mean / np.linalg.norm(mean),
            words=tuple("".join(self._pieces[piece].removeprefix("##") for piece in ids[span]) for span in spans),
            word_vectors=sums / np.linalg.norm(sums, axis=1, keepdims=True),
            rarities=tuple(self._rarity(ids[span]) for span in spans),
        )

    def _word_spans(self, ids: list[int]) -> list[slice]:
        spans: list[slice] = []
        for place, piece in enumerate(self._pieces[number] for number in ids):
            if piece.startswith("##") and spans:
                spans[-1] = slice(spans[-1].start, place + 1)
            elif piece.isalnum():
                spans.append(slice(place, place + 1))
        return spans

    def _rarity(self, ids: list[int]) -> float:
        return 1.0 if len(ids) > 1 else math.log(max(ids[0] - _FIRST_WORD, 1), len(self._pieces))


def load_minilm(models_dir: Path) -> MiniLM:
    return MiniLM(MINILM.folder(models_dir))
