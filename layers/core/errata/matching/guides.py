"""Gathers the corrections that may bear on a message, from a search for each of its parts."""

from collections.abc import Sequence

from errata.matching.neighbours import Neighbour
from errata.ports.matcher import MAX_RELATED

_FOR_SEVERAL_PARTS = 8


def blocked_in(searches: Sequence[Sequence[Neighbour]]) -> dict[str, Neighbour]:
    """A counter-example of one part counts for the whole message."""
    return {each.correction.id: each for search in searches for each in search if each.assessment.blocked}


def merged(searches: Sequence[Sequence[Neighbour]]) -> list[Neighbour]:
    """Each correction once, best first, and none served. Every search gets its best in before any gets its second."""
    blocked = blocked_in(searches)
    near = [
        [each for each in search if each.assessment.outcome != "miss" and each.correction.id not in blocked]
        for search in searches
    ]
    bests = sorted((search[0] for search in near if search), key=_promise, reverse=True)
    guides: dict[str, Neighbour] = {}
    for each in [*bests, *(each for search in near for each in search)]:
        if len(guides) < (_FOR_SEVERAL_PARTS if len(searches) > 1 else MAX_RELATED):
            guides.setdefault(each.correction.id, each.with_outcome("related"))
    misses = {
        each.correction.id: each for search in searches[:1] for each in search if each.assessment.outcome == "miss"
    }
    return [*guides.values(), *(each for id, each in (misses | blocked).items() if id not in guides)]


def _promise(neighbour: Neighbour) -> tuple[bool, float]:
    return neighbour.assessment.outcome == "serve", neighbour.assessment.nearness
