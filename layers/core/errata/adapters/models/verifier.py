"""Loads the verifier's trained models, which ship inside the package."""

import json
import threading
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from errata.adapters.models.minilm import MiniLM
from errata.adapters.models.piece_table import PieceTable
from errata.adapters.models.runtime import compiled, open_session
from errata.errors import StartupError
from errata.matching import DEFAULT_THRESHOLD
from errata.matching.verified import VerifiedMatcher
from errata.matching.verifier import Forest, Verifier
from errata.ports.matcher import Matcher

MODELS = Path(__file__).parent
FORESTS, NETWORK, PIECES = "verifier_forests.json", "verifier_network.onnx", "verifier_pieces.npz"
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

    def of_pair(self, first: str, second: str) -> list[int]:
        return [START, *self._of_text(first), SEPARATOR, *self._of_text(second), SEPARATOR]

    def _of_text(self, text: str) -> list[int]:
        words = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS).lower().split()
        return list(self._tokenizer.encode("".join(f"\u2581{word}" for word in words)).ids)


class CrossEncoder:
    """Reads a pair of questions together. It loads when first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loading = threading.Lock()
        self._loaded: tuple[Pieces, Any] | None = None

    def read(self, wording: str, question: str) -> float:
        with self._loading:
            if self._loaded is None:
                self._loaded = Pieces(self._folder / PIECES), open_session(self._folder / NETWORK)
            pieces, session = self._loaded
        vectors = pieces.vectors[pieces.of_pair(wording, question)]
        return float(session.run(None, {"vectors": vectors})[0].item())


def load_verifier(minilm: MiniLM, folder: Path = MODELS) -> Verifier:
    if missing := [name for name in (FORESTS, NETWORK, PIECES) if not (folder / name).is_file()]:
        raise StartupError(f"The verifier's file {folder / missing[0]} is missing; install Errata again.")
    forests = {name: Forest(stored) for name, stored in json.loads((folder / FORESTS).read_bytes()).items()}
    return Verifier(minilm, CrossEncoder(folder), **forests)


def load_verified_matcher(minilm: MiniLM, threshold: float | None = None) -> Matcher:
    return VerifiedMatcher(load_verifier(minilm), DEFAULT_THRESHOLD if threshold is None else threshold)
