"""The default embedder: IBM's granite-embedding-107m-multilingual, as `conversion` leaves it."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sentencepiece import SentencePieceProcessor

from errata.adapters.models.catalogue import DIMENSION, GRANITE
from errata.adapters.models.piece_table import ARRAYS, PieceTable
from errata.adapters.models.runtime import open_session
from errata.ports.models import Vector

MAX_PIECES = 510
_MAX_CHARS = 20_000  # more than that many pieces can spell
_START, _END, _UNKNOWN = 0, 2, 3
# All of Granite's vectors lean one way, so that unrelated texts have a cosine of 0.5. The mean of these texts is that
# lean. Without it, unrelated texts are near 0, as they are with most embedders.
_UNRELATED = """\
Why do leaves turn red in autumn? | convert miles to kilometres | My neighbour's dog barks all night | Who wrote Hamlet?
Is the museum open on Mondays? | best soil for tomatoes | Can a violin be tuned too high? | How deep is the Baltic Sea?
The ferry left without us. | What does a midwife do? | chess openings for beginners | Should I varnish an oak table?
When was the euro introduced? | Explain inflation to a child | Do bees sleep? | fix a squeaky door hinge
Where are the next Olympic Games? | I need a rhyme for orange | Which planet has most moons? | sort a list of names
¿A qué hora sale el tren? | receta de lentejas | Wie alt werden Schildkröten? | Der Aufzug ist kaputt.
Pourquoi le ciel est-il bleu ? | Quanto è alto il Vesuvio? | Onde fica a biblioteca? | Mag ik hier fietsen?
Kdy začíná zima? | Как научиться плавать? | ما هي عاصمة كندا؟ | हाथी क्या खाते हैं?
明天会下雨吗？ | 怎样折纸飞机 | 猫はなぜ箱が好きですか | 桜の見頃 | 김치는 어떻게 만들어요? | 축구 경기 규칙"""


class Reading(NamedTuple):
    vector: Vector  # of the whole text
    piece_vectors: Vector  # a row for each piece, in its context


class Granite:
    name = GRANITE.name
    dimension = DIMENSION

    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / "network.onnx")
        self._table = PieceTable({name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in ARRAYS})
        # For these 250,000 pieces, `tokenizers` would take over twice as long to load and seven times the memory.
        self._tokenizer = SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))
        vectors, piece_vectors = zip(*map(self.as_published, _UNRELATED.replace("\n", " | ").split(" | ")), strict=True)
        self._lean = Reading(np.mean(vectors, axis=0), np.concatenate(piece_vectors).mean(axis=0))
        self.read = lru_cache(maxsize=64)(self._read)  # the verifier reads a question that was just embedded
        self._vector = lru_cache(maxsize=4096)(lambda text: self.read(text).vector)

    def embed(self, text: str) -> Vector:
        return self._vector(text)

    def reads_whole(self, text: str) -> bool:
        ids = self._ids(text)
        return len(ids) <= MAX_PIECES and _UNKNOWN not in ids

    def pieces(self, text: str) -> list[str]:
        """Those that `read` gives vectors for. Joined, they spell the text, with U+2581 for each space."""
        pieces: list[str] = self._tokenizer.encode(_as_read(text), out_type=str)
        return pieces[:MAX_PIECES]

    def as_published(self, text: str) -> Reading:
        """With the lean. One text a run: an int8 vector depends on the rest of its batch."""
        vectors = self._table[[_START, *self._ids(text)[:MAX_PIECES], _END]]
        (part_way,), (at_the_end,) = self._session.run(None, {"vectors": vectors[None]})
        return Reading(_unit(at_the_end[0]), part_way[1:-1])

    def _read(self, text: str) -> Reading:
        vector, piece_vectors = self.as_published(text)
        return Reading(_unit(vector - self._lean.vector), piece_vectors - self._lean.piece_vectors)

    def _ids(self, text: str) -> list[int]:
        """The model numbers the pieces one higher than its tokenizer does, but for the unknown one."""
        return [piece + 1 if piece else _UNKNOWN for piece in self._tokenizer.encode(_as_read(text))]


def load_granite(models_dir: Path) -> Granite:
    return Granite(GRANITE.folder(models_dir))


def _as_read(text: str) -> str:
    """The model hardly knows words in capitals, unless they are abbreviations."""
    text = text[:_MAX_CHARS].encode(errors="replace").decode()
    return text.capitalize() if sum(map(str.isupper, text)) > max(len(text) / 2, 6) else text


def _unit(vector: Vector) -> Vector:
    unit: Vector = vector / np.linalg.norm(vector)
    return unit
