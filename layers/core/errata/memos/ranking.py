"""How relevant a memo is to a query, on a scale that is the same for every search engine.

The weights and the floor were chosen on benchmarks/sets/memos-dev*.json, with the default embedder. The floor
turns away about 95% of their unrelated queries.
"""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from errata.memos.parts import OPENING, Stretch, stretches_of
from errata.memos.records import Memo
from errata.memos.rendering import shown
from errata.memos.shapes import RecalledMemo
from errata.memos.terms import names_in, terms_of

DEFAULT_THRESHOLD = 0.40
_GIST_SHARE, _GIST_SHARE_WITH_PHRASES = 0.7, 0.4
_KEYWORD_SHARE = 0.1
_KEYWORD_SHARE_WITH_PHRASES = 0.25  # they spell out the synonyms, so a missing word says more
# A part that has every word of the query passes the floor, whatever its vector says.
_ALL_KEYWORDS = 0.42
_ALL_KEYWORDS_AND_NO_VECTOR = 0.7
_NAMES_BONUS = 0.15
_RECENCY_SHARE = 0.03
_HALF_LIFE_SECONDS = 90 * 86_400


class Candidate(NamedTuple):
    memo: Memo
    cosines: Mapping[str, float | None]  # by the label of each part that was found; None without a vector
    gist: float | None = None  # its cosine


class Scored(NamedTuple):
    memo: Memo
    score: float

    def shown(self) -> RecalledMemo:
        return RecalledMemo(**dict(shown(self.memo)), score=round(self.score, 4))


def rank(query: str, candidates: Sequence[Candidate], threshold: float | None, now: float) -> list[Scored]:
    """Those that reach the floor, best first. Age decides between near equals, and keeps no memo out."""
    floor = DEFAULT_THRESHOLD if threshold is None else threshold
    terms, names, scored = set(terms_of(query)), names_in(query), []
    for candidate in candidates:
        memo, cosines = candidate.memo, _blended(candidate)
        found = [(each, cosines[label]) for label, each in stretches_of(memo).items() if label in cosines]
        scores = [_relevance(stretch, cosine, terms, names) for stretch, cosine in found]
        if scores and max(scores) >= floor:
            freshness = 0.5 ** (max(0, now - memo.created_at) / _HALF_LIFE_SECONDS)
            scored.append(Scored(memo, max(scores) * (1 - _RECENCY_SHARE * (1 - freshness))))
    return sorted(scored, key=lambda each: -each.score)


def _blended(candidate: Candidate) -> Mapping[str, float | None]:
    """The gist is of the memo's opening. It weighs less beside phrases, which only the index's vector has."""
    memo, cosines, gist = candidate
    if gist is None or OPENING not in cosines:
        return cosines
    indexed, share = cosines[OPENING], _GIST_SHARE_WITH_PHRASES if memo.phrases else _GIST_SHARE
    return {**cosines, OPENING: gist if indexed is None else share * gist + (1 - share) * indexed}


def _relevance(stretch: Stretch, cosine: float | None, terms: Set[str], names: Set[str]) -> float:
    held = set(stretch.terms())
    keywords, weight = _share(terms, held), _KEYWORD_SHARE_WITH_PHRASES if stretch.phrases else _KEYWORD_SHARE
    if cosine is None:
        score = _ALL_KEYWORDS_AND_NO_VECTOR * keywords
    else:
        score = max((1 - weight) * cosine + weight * keywords, _ALL_KEYWORDS * keywords**2)
    return min(1.0, score + _NAMES_BONUS * _share(names, held))


def _share(wanted: Set[str], held: Set[str]) -> float:
    return len(wanted & held) / (len(wanted) or 1)
