"""Turns a pair of questions into the word-piece vectors that the cross-encoder reads."""

import math
import unicodedata
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from errata.adapters.models.packed_vectors import PackedVectors

PAD, START, SEPARATOR, UNKNOWN = range(4)
WORD_START = "\u2581"
LONGEST_PIECE = 16
_UNKNOWN_SCORE = -30.0
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Pieces:
    """A lower-case unigram vocabulary with its vectors."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            pieces = stored["pieces"].tobytes().decode().split("\n")
            self._scores: list[float] = stored["scores"].tolist()
            self._vectors = PackedVectors(stored)
        self._ids = {piece: number for number, piece in enumerate(pieces)}
        self._of_word = lru_cache(maxsize=4096)(self._split)

    def of_pair(self, first: str, second: str) -> list[int]:
        return [START, *self.of_text(first), SEPARATOR, *self.of_text(second), SEPARATOR]

    def of_text(self, text: str) -> list[int]:
        words = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS).lower().split()
        return [piece for word in words for piece in self._of_word(WORD_START + word)]

    def vectors(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        return self._vectors[ids]

    def _split(self, word: str) -> list[int]:
        """The likeliest split of one word, by Viterbi."""
        best: list[tuple[float, list[int]]] = [(0.0, [])]
        for end in range(1, len(word) + 1):
            score, path = -math.inf, []
            for start in range(max(0, end - LONGEST_PIECE), end):
                piece = self._ids.get(word[start:end], UNKNOWN)
                if piece == UNKNOWN and end - start > 1:
                    continue
                gain = _UNKNOWN_SCORE if piece == UNKNOWN else self._scores[piece]
                if best[start][0] + gain > score:
                    score, path = best[start][0] + gain, [*best[start][1], piece]
            best.append((score, path))
        return best[-1][1]
