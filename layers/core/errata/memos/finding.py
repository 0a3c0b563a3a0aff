"""Finds the best memos for a query. The index proposes, by meaning and by keyword, and the store has the last word."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from errata.eligibility.echoes import repeats_what_only_one_said
from errata.memos import gists
from errata.memos.ranking import Candidate, Scored, rank
from errata.memos.records import KIND, Memo, Reach
from errata.memos.retiring import is_current
from errata.memos.terms import terms_of
from errata.ports import Space
from errata.ports.index import Hit, Shelf
from errata.stats import counting
from errata.storage.records import Reader
from errata.telemetry import degradable

_PARTS = 60
_FROM_EACH_SEARCH = 12
_TERMS = 64


def find(space: Space, reach: Reach, query: str, top_k: int) -> list[Scored]:
    """Raises Unavailable if the index or the store is down; without the embedder, keywords alone answer."""
    vector = None
    with degradable("embedder"):
        vector = space.ports.embedder.embed(query)
    terms = list(dict.fromkeys(terms_of(query)))[:_TERMS]
    shelves = [Shelf(space.name, KIND, audience) for audience in reach.audiences]
    found = [space.ports.index.search(shelf, vector, " ".join(terms), _PARTS) for shelf in shelves]
    near, by_keyword = (_merged(hits) for hits in zip(*found, strict=True))
    reader = Reader(space.ports.store)
    memos = reader.get_all(Memo, [Memo.key_of(space.name, id) for id in _best(near) | _best(by_keyword)])
    memos, by_gist = [memo for memo in memos if _may_be_shown(memo, reach, query)], {}
    with degradable("embedder"):
        by_gist = gists.cosines(space, query, memos)
    candidates = [Candidate(memo, _cosines(memo, near, by_keyword), by_gist.get(memo.id)) for memo in memos]
    ranked = rank(query, candidates, space.settings.memo_threshold, space.now())
    return list(islice((each for each in ranked if is_current(space, reader, each.memo)), top_k))


def count_recalls(space: Space, found: Iterable[Scored]) -> None:
    if increments := [counting.one_use(space, KIND, memo.life, memo.expires_at) for memo, _ in found]:
        with degradable("statistics"):
            space.ports.counters.add(increments)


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
