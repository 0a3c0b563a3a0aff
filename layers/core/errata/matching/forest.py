"""Boosted decision trees, evaluated with numpy."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


class Forest:
    """Every tree is full and of one depth, stored level by level, so all are walked at once."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._names: list[str] = stored["features"]
        asks, cuts, leaves = (np.array(stored[name]) for name in ("asks", "cuts", "leaves"))
        count, forks = asks.shape
        # One flat row of all the trees' nodes: numpy takes from one axis several times faster than from two.
        self._asks, self._cuts = (
            np.hstack([rows, np.zeros(leaves.shape, rows.dtype)]).ravel() for rows in (asks, cuts)
        )
        self._leaves = np.hstack([np.zeros(cuts.shape), leaves]).ravel()
        size = 2 * forks + 1
        self._roots = np.arange(count) * size
        self._left = (self._roots[:, None] + 2 * np.arange(size) + 1).ravel()
        self._depth = forks.bit_length()

    def probability(self, features: Mapping[str, float]) -> float:
        values, nodes = np.array([features[name] for name in self._names]), self._roots
        for _ in range(self._depth):
            nodes = self._left[nodes] + (values[self._asks[nodes]] > self._cuts[nodes])
        return 1 / (1 + math.exp(-self._leaves[nodes].sum()))
