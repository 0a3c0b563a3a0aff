"""The rest of a lookup, once no correction has the question's hash: a correction by meaning, and then the cache."""

from functools import partial

from errata.answering.found import Found
from errata.answering.shapes import Match
from errata.cache import finding as cache
from errata.cache.records import CacheEntry
from errata.corrections import finding as corrections
from errata.jobs.index_state import current_state
from errata.matching.decision import Judgement
from errata.ports import Space
from errata.ports.models import Vector
from errata.telemetry import degradable, mark_degraded


def search(space: Space, question: str, scope: str | None, entry: CacheEntry | None) -> Found:
    """`entry` is the cached answer that has the question's hash."""
    if not (space.settings.corrections_enabled or (scope and not entry)):
        return _best(space, question, scope, entry, None)
    state = space.ports.start(lambda: current_state(space.ports))
    vector = None
    with degradable("embedder"):
        vector = space.ports.embedder.embed(question)
    found = _best(space, question, scope, entry, vector)
    with degradable("store"):
        if state.result() != "ready":
            mark_degraded("index")
    return found


def _best(space: Space, question: str, scope: str | None, entry: CacheEntry | None, vector: Vector | None) -> Found:
    if entry or not scope or vector is None:
        found = _correction_by_meaning(space, question, vector)
        # When its own entry no longer stands, the question goes to the model, not to a neighbour that may say the same.
        with degradable("store"):
            if entry and not found.correction and cache.is_servable(space, entry, found.near):
                found.entry, found.match = entry, Match(kind="exact", confidence=1.0, question=entry.question)
        return found

    # The two searches overlap, but the cache's counts only once no correction is served.
    with space.ports.reading_ahead(partial(cache.within_reach, space, scope, vector)) as reached:
        found = _correction_by_meaning(space, question, vector)
        if not found.correction:
            with degradable("search"):
                found.judged_entries = cache.by_meaning(space, question, reached(), found.near)
    for entry, judgement in found.judged_entries:
        if judgement.outcome == "serve":
            found.entry, found.match = entry, _semantic(judgement)
    return found


def _correction_by_meaning(space: Space, question: str, vector: Vector | None) -> Found:
    found = Found()
    if space.settings.corrections_enabled and vector is not None:
        with degradable("search"):
            found.judged_corrections = corrections.by_meaning(space, question, vector)
    for correction, judgement in found.judged_corrections:
        if judgement.outcome == "serve":
            found.correction, found.match = correction, _semantic(judgement)
            break
    return found


def _semantic(judgement: Judgement) -> Match:
    return Match(kind="semantic", confidence=round(judgement.confidence, 4), question=judgement.wording)
