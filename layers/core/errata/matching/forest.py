"""Boosted decision trees, evaluated with numpy."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


class Forest:
    """Every tree is full and of one depth, stored level by level, so all are walked at once."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._names: list[str] = stored["features"]
        self._asks = np.array(stored["asks"])
        self._cuts = np.array(stored["cuts"])
        self._leaves = np.array(stored["leaves"])

    def probability(self, features: Mapping[str, float]) -> float:
        values = np.array([features[name] for name in self._names])
        count, forks = self._asks.shape
        trees, nodes = np.arange(count), np.zeros(count, dtype=np.intp)
        for _ in range(forks.bit_length()):
            nodes = 2 * nodes + 1 + (values[self._asks[trees, nodes]] > self._cuts[trees, nodes])
        return 1 / (1 + math.exp(-self._leaves[trees, nodes - forks].sum()))
