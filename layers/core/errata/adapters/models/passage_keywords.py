"""Scores passages by the words that they share with a question."""

import math
import re
import sqlite3
import threading
import weakref
from collections.abc import Sequence

import numpy as np

from errata.language.words import FUNCTION_WORDS, words
from errata.ports.models import Vector

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_SCHEMA = "CREATE VIRTUAL TABLE passages USING fts5 (text, content='', tokenize='porter unicode61 remove_diacritics 2')"
_WORDS_SEARCHED = 200


class PassageKeywords:
    def __init__(self, passages: Sequence[str]) -> None:
        self._size = len(passages)
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute(_SCHEMA)
        self._index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", enumerate(map(_spaced, passages)))
        self._index.commit()

    def coverage(self, question: str) -> Vector:
        """For each passage, how much of the question it holds, from 0 to 1. BM25 alone has no scale for a floor."""
        covered = np.zeros(self._size, dtype=np.float32)
        total = 0.0
        wanted = dict.fromkeys(word for word in words(_spaced(question)) if word not in FUNCTION_WORDS)
        for word in list(wanted)[:_WORDS_SEARCHED]:
            with self._lock:
                found = self._index.execute("SELECT rowid, rank FROM passages(?)", [f'"{word}"']).fetchall()
            rarity = math.log(1 + (self._size + 1) / (len(found) + 1))
            total += rarity
            if found:
                rows, ranks = np.array(found).T
                # Half for having the word, and half for its BM25 beside the best.
                covered[rows.astype(int)] += rarity * (1 + ranks / ranks.min()) / 2
        return covered / np.float32(total or 1)


def _spaced(text: str) -> str:
    """Scripts that have no spaces are searched by pairs of characters."""

    def pairs(run: re.Match[str]) -> str:
        return "".join(f" {run[0][at : at + 2]} " for at in range(max(1, len(run[0]) - 1)))

    return _UNSPACED_SCRIPT.sub(pairs, text)
