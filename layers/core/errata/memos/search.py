"""Finds and ranks the memos for a query, on a scale that is the same for every search engine.

The weights were chosen on benchmarks/sets/memos-dev*.json, with the default embedder. The floor turns away about 95%
of unrelated queries.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, islice
from typing import NamedTuple

from errata.language.eligibility import repeats_what_only_one_said
from errata.memos.content import shown
from errata.memos.life import is_current
from errata.memos.parts import Stretch, names_in, stretches_of, terms_of
from errata.ports import Search, Space
from errata.ports.search import Hit, Shelf
from errata.records.memos import KIND, Memo, Reach, RecalledMemo
from errata.storage import counts
from errata.storage.reader import Reader
from errata.telemetry import degradable

_PARTS = 60
_FROM_EACH_SEARCH = 12
_TERMS = 64
DEFAULT_THRESHOLD = 0.43
_KEYWORD_SHARE = 0.2
_KEYWORD_SHARE_WITH_PHRASES = 0.35  # they spell out the synonyms, so a missing word says more
# A part that has every word of the query passes the floor, whatever its vector says.
_ALL_KEYWORDS = 0.45
_ALL_KEYWORDS_AND_NO_VECTOR = 0.7
_NAMES_BONUS = 0.15
_RECENCY_SHARE = 0.03
_HALF_LIFE_SECONDS = 90 * 86_400


class Candidate(NamedTuple):
    memo: Memo
    cosines: Mapping[str, float | None]  # by the label of each part that was found; None without a vector


class Scored(NamedTuple):
    memo: Memo
    score: float

    def shown(self) -> RecalledMemo:
        return RecalledMemo(**dict(shown(self.memo)), score=round(self.score, 4))


def find(space: Space, search: Search, reach: Reach, query: str, top_k: int) -> list[Scored]:
    """Raises Unavailable if the index or the store is down; without the embedder, keywords alone answer."""
    vector = None
    with degradable("embedder"):
        vector = search.embedder.embed(query)
    terms = list(dict.fromkeys(terms_of(query)))[:_TERMS]
    shelves = [Shelf(space.name, KIND, audience) for audience in reach.audiences]
    found = [search.index.search(shelf, vector, " ".join(terms), _PARTS) for shelf in shelves]
    near, by_keyword = (_merged(hits) for hits in zip(*found, strict=True))
    reader = Reader(space.store)
    memos = reader.get_all(Memo, [Memo.key_of(space.name, id) for id in _best(near) | _best(by_keyword)])
    candidates = [
        Candidate(memo, _cosines(memo, near, by_keyword)) for memo in memos if _may_be_shown(memo, reach, query)
    ]
    ranked = rank(query, candidates, space.settings.memo_threshold, space.now())
    return list(islice((each for each in ranked if is_current(space, search, reader, each.memo, reach.context)), top_k))


def count_recalls(space: Space, found: Iterable[Scored]) -> None:
    if increments := [counts.one_use(space, KIND, memo.life, memo.expires_at) for memo, _ in found]:
        with degradable("statistics"):
            space.counters.add(increments)


def _may_be_shown(memo: Memo, reach: Reach, query: str) -> bool:
    if memo.held or not memo.recallable or memo.audience not in reach.audiences:
        return False
    # A query with its year or its name is a method for others to adapt. A plain answer that has them is the asker's.
    return bool(memo.public_prompt) or not repeats_what_only_one_said(memo.prompt, memo.text_of("text"), query)


def _merged(searches: Iterable[Sequence[Hit]]) -> list[Hit]:
    return sorted(chain.from_iterable(searches), key=lambda hit: -hit.score)[:_PARTS]


def _best(hits: Sequence[Hit]) -> dict[str, None]:
    return dict.fromkeys(islice(dict.fromkeys(hit.id for hit in hits), _FROM_EACH_SEARCH))


def _cosines(memo: Memo, near: Sequence[Hit], by_keyword: Sequence[Hit]) -> dict[str, float | None]:
    # A part that only keywords found is no nearer than the last that k-NN gave.
    at_most = near[-1].score if near and memo.status != "failed" else None
    bounded = {hit.label: at_most for hit in by_keyword if hit.id == memo.id}
    return bounded | {hit.label: hit.score for hit in near if hit.id == memo.id}


def rank(query: str, candidates: Sequence[Candidate], threshold: float | None, now: float) -> list[Scored]:
    """Those that reach the floor, best first. Age decides between near equals, and keeps no memo out."""
    floor = DEFAULT_THRESHOLD if threshold is None else threshold
    terms, names, scored = set(terms_of(query)), names_in(query), []
    for memo, cosines in candidates:
        found = [(each, cosines[label]) for label, each in stretches_of(memo).items() if label in cosines]
        scores = [_relevance(stretch, cosine, terms, names) for stretch, cosine in found]
        if scores and max(scores) >= floor:
            freshness = 0.5 ** (max(0, now - memo.created_at) / _HALF_LIFE_SECONDS)
            scored.append(Scored(memo, max(scores) * (1 - _RECENCY_SHARE * (1 - freshness))))
    return sorted(scored, key=lambda each: -each.score)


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
