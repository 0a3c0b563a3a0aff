"""Gathers the corrections that may bear on a message, from a search for each of its parts."""

from collections.abc import Sequence
from dataclasses import replace

from errata.ports.matcher import MAX_RELATED, Judgement
from errata.records.corrections import Correction

Judged = tuple[Correction, Judgement]
_FOR_SEVERAL_PARTS = 8


def merged(searches: Sequence[Sequence[Judged]]) -> list[Judged]:
    """Each correction once, best first, and none served. Every search gets its best in before any gets its second."""
    blocked = {pair[0].id: pair for search in searches for pair in search if pair[1].blocked}
    near = [[pair for pair in search if pair[1].outcome != "miss" and pair[0].id not in blocked] for search in searches]
    bests = sorted((search[0] for search in near if search), key=_promise, reverse=True)
    guides: dict[str, Judged] = {}
    for correction, judgement in [*bests, *(pair for search in near for pair in search)]:
        if len(guides) < (_FOR_SEVERAL_PARTS if len(searches) > 1 else MAX_RELATED):
            guides.setdefault(correction.id, (correction, replace(judgement, outcome="related")))
    misses = {pair[0].id: pair for search in searches[:1] for pair in search if pair[1].outcome == "miss"} | blocked
    return [*guides.values(), *(pair for correction_id, pair in misses.items() if correction_id not in guides)]


def _promise(pair: Judged) -> tuple[bool, float]:
    return pair[1].outcome == "serve", pair[1].nearness
