"""Scores one wording against a question, with the cheapest evidence that settles it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from errata.matching.alignment import align
from errata.matching.conflicts import conflict
from errata.matching.tokens import illegible
from errata.ports.search import Encoder, PairReader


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


@dataclass(frozen=True)
class Fit:
    wording: str
    confidence: float
    reason: str  # the plainest difference, whether or not it matters
    checked: bool = True  # False: only the cosine was seen, which is never enough to serve
    read: bool = False  # by the cross-encoder, which is what takes the time


@dataclass(frozen=True)
class Verifier:
    """Three forests, each seeing more than the last: nearness, then word alignment, then the cross-encoder's odds."""

    encoder: Encoder
    reader: PairReader
    glance: Forest
    aligned: Forest
    final: Forest

    def fit(self, wording: str, question: str, nearness: Mapping[str, float], unsure: tuple[float, float]) -> Fit:
        """The cross-encoder is asked only if the alignment's confidence is within `unsure`."""
        alignment = align(wording, question, self.encoder)
        reason = alignment.difference or "the same words"
        if not alignment.features:
            return Fit(wording, 0.0, reason, checked=False)
        features = {**nearness, **alignment.features}
        confidence = self.aligned.probability(features)
        if not unsure[0] <= confidence < unsure[1]:
            return Fit(wording, confidence, reason)
        features |= {"aligned": confidence, "odds": self.reader.read(wording, question)}
        return Fit(wording, self.final.probability(features), reason, read=True)


def objection(wording: str, question: str) -> str | None:
    """Why the models are not asked about this pair at all."""
    if fault := illegible(question):
        return f"the question is {fault}, so it must be nearly identical"
    if fault := illegible(wording):
        return f"the stored question is {fault}, so it must be nearly identical"
    return conflict(wording, question)
