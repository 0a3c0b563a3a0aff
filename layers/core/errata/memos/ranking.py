"""How relevant a memo is to a query, on a scale that is the same for every search engine."""

from collections.abc import Sequence
from typing import NamedTuple

from errata.memos.parts import searchable_text
from errata.memos.records import Memo
from errata.memos.rendering import shown
from errata.memos.shapes import RecalledMemo
from errata.memos.terms import terms_of

DEFAULT_THRESHOLD = 0.45
_KEYWORD_SHARE = 0.3
_RECENCY_SHARE = 0.02
_HALF_LIFE_SECONDS = 90 * 86_400


class Candidate(NamedTuple):
    memo: Memo
    cosine: float | None  # None when the query or the memo has no vector


class Scored(NamedTuple):
    memo: Memo
    score: float

    def shown(self) -> RecalledMemo:
        return RecalledMemo(**dict(shown(self.memo)), score=round(self.score, 4))


def rank(terms: Sequence[str], candidates: Sequence[Candidate], threshold: float | None, now: float) -> list[Scored]:
    """Those that reach the floor, best first. Age decides between near equals, and keeps no memo out."""
    floor = DEFAULT_THRESHOLD if threshold is None else threshold
    scored = []
    for memo, cosine in candidates:
        held = set(terms_of(searchable_text(memo)))
        coverage = sum(term in held for term in terms) / (len(terms) or 1)
        score = 0.8 * coverage if cosine is None else (1 - _KEYWORD_SHARE) * cosine + _KEYWORD_SHARE * coverage
        if score >= floor:
            freshness = 0.5 ** (max(0, now - memo.created_at) / _HALF_LIFE_SECONDS)
            scored.append(Scored(memo, min(1.0, score) * (1 - _RECENCY_SHARE * (1 - freshness))))
    return sorted(scored, key=lambda each: -each.score)
