"""Packs a table of word-piece vectors at four bits a value, as `PackedVectors` reads it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(vectors: NDArray[np.float32]) -> dict[str, Any]:
    # A layer norm follows, so each row's mean carries nothing.
    vectors = vectors - vectors.mean(axis=1, keepdims=True)
    scales = vectors.std(axis=1) + 1e-8
    vectors /= scales[:, None]
    levels = _fit_levels(vectors[::16].ravel())
    codes = np.searchsorted((levels[1:] + levels[:-1]) / 2, vectors).astype(np.uint8)
    high, low = np.split(codes, 2, axis=1)
    return {"packed": high << 4 | low, "scales": scales, "levels": levels}


def _fit_levels(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Sixteen levels with the least squared error, by Lloyd's algorithm."""
    levels = np.linspace(-3, 3, 16)
    for _ in range(40):
        codes = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        levels = np.bincount(codes, values, 16) / np.bincount(codes, minlength=16)
    return levels.astype(np.float32)
