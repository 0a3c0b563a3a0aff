"""What every embedder behind a network needs: a short deadline, checked vectors, and a memory of recent texts."""

import time
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from errata.adapters.models.remote import EMBEDDER, within
from errata.errors import Unavailable, UpstreamError
from errata.ports.models import Vector

TIMEOUT = 3.0
# Several steps embed one question. After a timeout they must not each wait for another.
_REST_AFTER_TIMEOUT = 5.0


class Embeddings(Protocol):
    max_bytes: int  # of UTF-8 text that the model is sure to read; a token is at least one byte

    def fetch(self, text: str, deadline: float) -> Any:
        """The vector as the remote sent it. Raises UpstreamError."""


class RemoteEmbedder:
    def __init__(self, name: str, dimension: int, embeddings: Embeddings, timeout: float = TIMEOUT) -> None:
        self.name = name
        self.dimension = dimension
        self._embeddings = embeddings
        self._timeout = timeout
        self._resting_until = 0.0
        self._remembered = lru_cache(maxsize=512)(self._embed)

    def embed(self, text: str) -> Vector:
        return self._remembered(text.encode()[: self._embeddings.max_bytes].decode(errors="ignore"))

    def reads_whole(self, text: str) -> bool:
        return len(text.encode()) <= self._embeddings.max_bytes

    def _embed(self, text: str) -> Vector:
        if time.monotonic() < self._resting_until:
            raise Unavailable("The embedder did not answer in time.")
        deadline = time.monotonic() + self._timeout
        try:
            numbers = within(deadline, lambda: self._embeddings.fetch(text, deadline), EMBEDDER)
        except UpstreamError as error:
            if time.monotonic() >= deadline:
                self._resting_until = time.monotonic() + _REST_AFTER_TIMEOUT
            raise Unavailable(error.message) from error
        return self._unit_vector(numbers)

    def _unit_vector(self, numbers: Any) -> Vector:
        if not (isinstance(numbers, list) and all(isinstance(number, int | float) for number in numbers)):
            raise Unavailable("The embedder's reply holds no vector.")
        if len(numbers) != self.dimension:
            raise Unavailable(
                f"The embedder gives {len(numbers)} dimensions, but ERRATA_EMBEDDER_DIMENSION is {self.dimension}."
            )
        vector = np.array(numbers, dtype=np.float64)
        length = float(np.linalg.norm(vector))
        if not 0 < length < np.inf:
            raise Unavailable("The embedder gave a vector with no direction.")
        return (vector / length).astype(np.float32)
