"""Loads the verifier's trained models, which ship inside the package."""

import json
import math
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from errata.adapters.models.granite import Granite
from errata.adapters.models.piece_table import PieceTable
from errata.adapters.models.runtime import compiled, open_session
from errata.errors import StartupError
from errata.matching import DEFAULT_THRESHOLD
from errata.matching.verified import VerifiedMatcher
from errata.matching.verifier import Forest, Verifier
from errata.ports.search import Encoding, Matcher

MODELS = Path(__file__).parent
FORESTS, NETWORK, PIECES = "verifier_forests.json", "verifier_network.onnx", "verifier_pieces.npz"
_WORD = re.compile(r"[^\W_]+")
_MAX_WORDS = 96  # the verifier aligns no more, and the cache stays small
PAD, START, SEPARATOR, UNKNOWN = range(4)
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Pieces:
    """The cross-encoder's lower-case vocabulary, with its vectors."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            pieces = stored["pieces"].tobytes().decode().split("\n")
            vocabulary = list(zip(pieces, stored["scores"].tolist(), strict=True))
            self.vectors = PieceTable(stored)
        self._tokenizer = compiled(Tokenizer(Unigram(vocabulary, UNKNOWN)))
        words = [piece[1:] for piece, _ in sorted(vocabulary, key=lambda pair: -pair[1]) if piece[0] == "\u2581"]
        self._ranks = {word: rank for rank, word in enumerate(words, start=1)}

    def rarity(self, word: str) -> float:
        """From 0 for "the" to 1 for a word that is no piece of its own."""
        return math.log(self._ranks.get(word, len(self._ranks) + 1), len(self._ranks) + 1)

    def of_pair(self, first: str, second: str) -> list[int]:
        return [START, *self._of_text(first), SEPARATOR, *self._of_text(second), SEPARATOR]

    def _of_text(self, text: str) -> list[int]:
        words = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS).lower().split()
        return list(self._tokenizer.encode("".join(f"\u2581{word}" for word in words)).ids)


class WordEncoder:
    """Gathers Granite's pieces into words. The cross-encoder's vocabulary, with more English, rates them."""

    def __init__(self, granite: Granite, vocabulary: Pieces) -> None:
        self._granite, self._vocabulary = granite, vocabulary
        self.encode = lru_cache(maxsize=2048)(self._encode)

    def _encode(self, text: str) -> Encoding:
        reading, pieces = self._granite.read(text), self._granite.pieces(text)
        piece_at = [number for number, piece in enumerate(pieces) for _ in piece]
        found = list(_WORD.finditer("".join(pieces)))[:_MAX_WORDS]
        sums = np.zeros((len(found), self._granite.dimension), dtype=np.float32)
        for row, word in enumerate(found):
            sums[row] = reading.piece_vectors[piece_at[word.start()] : piece_at[word.end() - 1] + 1].sum(axis=0)
        words = tuple(word[0].lower() for word in found)
        return Encoding(
            vector=reading.vector,
            words=words,
            word_vectors=sums / np.linalg.norm(sums, axis=1, keepdims=True),
            rarities=tuple(map(self._vocabulary.rarity, words)),
        )


class CrossEncoder:
    """Reads a pair of questions together."""

    def __init__(self, pieces: Pieces, network: Path) -> None:
        self._pieces, self._session = pieces, open_session(network)

    def read(self, wording: str, question: str) -> float:
        vectors = self._pieces.vectors[self._pieces.of_pair(wording, question)]
        return float(self._session.run(None, {"vectors": vectors})[0].item())


def load_verifier(granite: Granite, folder: Path = MODELS) -> Verifier:
    if missing := [name for name in (FORESTS, NETWORK, PIECES) if not (folder / name).is_file()]:
        raise StartupError(f"The verifier's file {folder / missing[0]} is missing; install Errata again.")
    forests = {name: Forest(stored) for name, stored in json.loads((folder / FORESTS).read_bytes()).items()}
    pieces = Pieces(folder / PIECES)
    return Verifier(WordEncoder(granite, pieces), CrossEncoder(pieces, folder / NETWORK), **forests)


def load_encoder(granite: Granite) -> WordEncoder:
    return WordEncoder(granite, Pieces(MODELS / PIECES))


def load_verified_matcher(granite: Granite, threshold: float | None = None) -> Matcher:
    return VerifiedMatcher(load_verifier(granite), DEFAULT_THRESHOLD if threshold is None else threshold)
