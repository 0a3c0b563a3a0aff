"""A table of word-piece vectors at four bits a value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class PackedVectors:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._packed: NDArray[np.uint8] = stored["packed"]
        self._scales: NDArray[np.float32] = stored["scales"]
        self._levels: NDArray[np.float32] = stored["levels"]

    def __getitem__(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        packed = self._packed[ids]
        codes = np.concatenate([packed >> 4, packed & 15], axis=-1)
        vectors: NDArray[np.float32] = self._levels[codes] * self._scales[ids][..., None]
        return vectors
