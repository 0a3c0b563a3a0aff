"""Scores passages by the words that they share with a question."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from errata.conversation.words import stems
from errata.ports.models import Vector

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_ACCENTS = re.compile("[\u0300-\u036f]")


def count_terms(text: str) -> Counter[str]:
    """Stems, the parts of names such as `max_tokens`, and character pairs for scripts without spaces."""
    spaced = _ACCENTS.sub("", unicodedata.normalize("NFD", _UNSPACED_SCRIPT.sub(" ", text)))
    whole = stems(spaced)
    parts = stems(" ".join(re.sub(r"[_.-]", " ", term) for term in whole if re.search(r"[_.-]", term)))
    pairs = [run[at : at + 2] for run in _UNSPACED_SCRIPT.findall(text) for at in range(max(1, len(run) - 1))]
    return Counter(whole + parts + pairs)


class Keywords:
    def __init__(self, passages: Sequence[Counter[str]]) -> None:
        self._size = len(passages)
        self._postings: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for row, terms in enumerate(passages):
            for term, count in terms.items():
                self._postings[term].append((row, count))

    def coverage(self, question: str) -> Vector:
        """For each passage, the share of the question's terms that it holds, from 0 to 1. Rare terms weigh more."""
        covered = np.zeros(self._size, dtype=np.float32)
        total = 0.0
        for term in count_terms(question):
            postings = self._postings.get(term, [])
            rarity = math.log(1 + (self._size + 1) / (len(postings) + 1))
            total += rarity
            if postings:
                rows, counts = np.array(postings).T
                covered[rows] += rarity * counts / (counts + 0.25)
        return covered / np.float32(total or 1)
