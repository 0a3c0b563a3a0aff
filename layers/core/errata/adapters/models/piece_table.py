"""A table of word-piece vectors at four bits a value."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ARRAYS = ("packed", "scales", "levels")
_ROWS_AT_ONCE = 4096


class PieceTable:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._packed, self._scales, self._levels = (stored[name] for name in ARRAYS)

    def __getitem__(self, ids: Sequence[int] | NDArray[np.int64]) -> NDArray[np.float32]:
        packed = self._packed[ids]
        codes = np.concatenate([packed >> 4, packed & 15], axis=-1)
        vectors: NDArray[np.float32] = self._levels[codes] * self._scales[ids][..., None]
        return vectors


def pack(vectors: NDArray[Any]) -> dict[str, Any]:
    """The arrays that `PieceTable` reads."""
    sample, _ = _standardised(vectors[:: max(len(vectors) // 1000, 1)])
    levels = _fit_levels(sample.ravel())
    packed, scales = [], []
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows, row_scales = _standardised(vectors[start : start + _ROWS_AT_ONCE])
        high, low = np.split(_nearest(levels, rows), 2, axis=1)
        packed.append(high << 4 | low)
        scales.append(row_scales)
    return {"packed": np.concatenate(packed), "scales": np.concatenate(scales), "levels": levels}


def _standardised(vectors: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    rows = vectors.astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)  # a layer norm follows, so a row's mean carries nothing
    scales = rows.std(axis=1) + np.float32(1e-8)
    return rows / scales[:, None], scales


def _fit_levels(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Sixteen levels with the least squared error, by Lloyd's algorithm."""
    levels = np.linspace(-3, 3, 16, dtype=np.float32)
    for _ in range(40):
        codes = _nearest(levels, values)
        levels = (np.bincount(codes, values, 16) / np.bincount(codes, minlength=16)).astype(np.float32)
    return levels


def _nearest(levels: NDArray[np.float32], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    codes = np.zeros(values.shape, np.uint8)
    for boundary in (levels[1:] + levels[:-1]) / 2:
        codes += values > boundary
    return codes
