"""Finds the best memos for a query. The index proposes, by meaning and by keyword, and the store has the last word."""

from collections.abc import Iterable, Sequence
from itertools import islice

from errata.memos import gists
from errata.memos.ranking import Candidate, Scored, rank
from errata.memos.records import KIND, Memo
from errata.memos.retiring import is_corrected
from errata.memos.terms import terms_of
from errata.ports import Space
from errata.ports.index import Hit, Shelf
from errata.stats import counting
from errata.storage.records import Reader
from errata.telemetry import degradable

_PARTS = 60
_FROM_EACH_SEARCH = 12
_TERMS = 64


def find(space: Space, query: str, top_k: int) -> list[Scored]:
    """Raises Unavailable if the index or the store is down; without the embedder, keywords alone answer."""
    vector = None
    with degradable("embedder"):
        vector = space.ports.embedder.embed(query)
    terms = list(dict.fromkeys(terms_of(query)))[:_TERMS]
    near, by_keyword = space.ports.index.search(Shelf(space.name, KIND), vector, " ".join(terms), _PARTS)
    reader = Reader(space.ports.store)
    memos = reader.get_all(Memo, [Memo.key_of(space.name, id) for id in _best(near) | _best(by_keyword)])
    memos, by_gist = [memo for memo in memos if memo.recallable], {}
    with degradable("embedder"):
        by_gist = gists.cosines(space, query, memos)
    candidates = [Candidate(memo, _cosines(memo, near, by_keyword), by_gist.get(memo.id)) for memo in memos]
    ranked = rank(query, candidates, space.settings.memo_threshold, space.now())
    # A correction counts from the moment that it is made, though its job may still be in the queue.
    return list(islice((each for each in ranked if not is_corrected(space, reader, each.memo)), top_k))


def count_recalls(space: Space, found: Iterable[Scored]) -> None:
    if increments := [counting.one_use(space, KIND, memo.life, memo.expires_at) for memo, _ in found]:
        with degradable("statistics"):
            space.ports.counters.add(increments)


def _best(hits: Sequence[Hit]) -> dict[str, None]:
    return dict.fromkeys(islice(dict.fromkeys(hit.id for hit in hits), _FROM_EACH_SEARCH))


def _cosines(memo: Memo, near: Sequence[Hit], by_keyword: Sequence[Hit]) -> dict[str, float | None]:
    # A part that only keywords found is no nearer than the last that k-NN gave.
    at_most = near[-1].score if near and memo.status != "failed" else None
    bounded = {hit.label: at_most for hit in by_keyword if hit.id == memo.id}
    return bounded | {hit.label: hit.score for hit in near if hit.id == memo.id}
