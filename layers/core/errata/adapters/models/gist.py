"""The embedder for memos' gists: Granite's small English one, fine-tuned on analysts' work. It ships in the package."""

import gzip
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from errata.adapters.models.piece_table import PieceTable
from errata.adapters.models.runtime import compiled, open_session
from errata.errors import StartupError
from errata.ports.models import Vector

MODELS = Path(__file__).parent
NETWORK, PIECES, TOKENIZER = "gist_network.onnx", "gist_pieces.npz", "gist_tokenizer.json.gz"
MAX_TOKENS = 256


class GistPieces:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = compiled(Tokenizer.from_str(gzip.decompress((folder / TOKENIZER).read_bytes()).decode()))
        with np.load(folder / PIECES) as stored:
            self._vectors = PieceTable(stored)

    def vectors(self, text: str) -> Vector:
        """Without the pieces that open and close a text, which the network holds."""
        ids = list(self._tokenizer.encode(text).ids)[1:-1]
        return self._vectors[np.array(ids[:MAX_TOKENS], dtype=np.int64)]


class Granite:
    name = "granite-small-memos-1"  # stored beside each vector: change it with the files

    def __init__(self, folder: Path = MODELS) -> None:
        if missing := [name for name in (NETWORK, PIECES, TOKENIZER) if not (folder / name).is_file()]:
            raise StartupError(f"The model file {folder / missing[0]} is missing; install Errata again.")
        self._pieces, self._session = GistPieces(folder), open_session(folder / NETWORK)

    def embed(self, text: str) -> Vector:
        vector: Vector = self._session.run(None, {"vectors": self._pieces.vectors(text)})[0][0]
        return vector
