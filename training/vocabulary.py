"""Cuts the pretrained vocabulary from 196 MB to 7 MB: one case, the commonest pieces, four bits."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from errata.adapters.models.piece_table import pack

SIZE = 32_000
LONGEST_PIECE = 16
SPECIAL = 4
FIRST_ORDINARY = 260  # after the special and the byte pieces


def choose_pieces(vocabulary: list[tuple[str, float]]) -> list[tuple[str, int, float]]:
    """Each lower-case piece with the row of its commonest casing, so "monday" reads as "Monday"."""
    rows: dict[str, int] = {}
    scores: dict[str, float] = {}
    for row, (piece, score) in enumerate(vocabulary):
        if row >= FIRST_ORDINARY and len(piece) <= LONGEST_PIECE:
            key = piece.lower()
            rows.setdefault(key, row)
            scores[key] = float(np.logaddexp(scores.get(key, -np.inf), score))

    def rank(piece: str) -> tuple[bool, float]:
        spells_any_word = len(piece) == 1 and ord(piece) < 0x180
        return not spells_any_word, -scores[piece]

    special = [(vocabulary[row][0], row, 0.0) for row in range(SPECIAL)]
    kept = sorted(scores, key=rank)[: SIZE - SPECIAL]
    return special + [(piece, rows[piece], scores[piece]) for piece in kept]


def shrink_vocabulary(published: Path, output: Path) -> None:
    vocabulary = json.loads((published / "tokenizer.json").read_bytes())["model"]["vocab"]
    pieces, rows, scores = zip(*choose_pieces(vocabulary), strict=True)
    weights = load_file(published / "model.safetensors")
    vectors = weights["deberta.embeddings.word_embeddings.weight"][list(rows)]
    names = np.frombuffer("\n".join(pieces).encode(), dtype=np.uint8)
    np.savez(output, pieces=names, scores=np.array(scores, dtype=np.float32), **pack(vectors))
