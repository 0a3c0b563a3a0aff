"""The two models that the verifier reads with."""

from dataclasses import dataclass
from typing import Protocol

from errata.ports.models import Vector


@dataclass(frozen=True)
class Encoding:
    vector: Vector  # of the whole text, unit length
    words: tuple[str, ...]
    word_vectors: Vector  # a unit row for each word, in its context
    rarities: tuple[float, ...]  # from 0 for "the" to 1 for a word that is not in the vocabulary


class Encoder(Protocol):
    def encode(self, text: str) -> Encoding: ...


class PairReader(Protocol):
    def read(self, wording: str, question: str) -> float:
        """The log-odds, uncalibrated, that the two share an answer."""
