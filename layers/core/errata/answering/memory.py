"""What memory has for a question. Reads only, and never fails: a part that is down finds nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from errata.answering.shapes import Match
from errata.cache import finding as cache
from errata.cache.records import CacheEntry, entry_id_of
from errata.corrections import finding as corrections
from errata.corrections.records import Correction
from errata.jobs.index_state import current_state
from errata.matching.decision import Judgement
from errata.normalise import question_id
from errata.ports import Space
from errata.ports.models import Vector
from errata.storage.records import Reader
from errata.telemetry import degradable, mark_degraded


@dataclass
class Found:
    correction: Correction | None = None
    entry: CacheEntry | None = None
    match: Match | None = None
    judged_corrections: list[tuple[Correction, Judgement]] = field(default_factory=list)
    judged_entries: list[tuple[CacheEntry, Judgement]] = field(default_factory=list)

    @property
    def related(self) -> list[tuple[Correction, Judgement]]:
        return [pair for pair in self.judged_corrections if pair[1].outcome == "related"]

    def only_related(self, *, without: str | None) -> "Found":
        return Found(judged_corrections=[pair for pair in self.related if pair[0].id != without])


def look_up(space: Space, question: str, scope: str | None, admit: Callable[[], None] = lambda: None) -> Found:
    """With no `scope`, the cache is left out."""
    found, entry = Found(), None
    use_corrections = space.settings.corrections_enabled
    with degradable("store"):
        reader, wording_id = Reader(space.ports.store), question_id(question)
        entry_keys = [CacheEntry.key_of(space.name, entry_id_of(space.name, scope, question))] if scope else []
        reader.load(corrections.hash_keys(space, wording_id) + entry_keys)
        if use_corrections and (exact := corrections.by_hash(space, reader, wording_id)):
            found.correction, found.match = exact[0], Match(kind="exact", confidence=1.0, question=exact[1])
        entry = next(iter(reader.get_all(CacheEntry, entry_keys)), None)
    admit()
    if found.correction:
        return found

    if not (use_corrections or (scope and not entry)):
        return _beyond_the_hash(space, question, scope, entry, None)
    state = space.ports.start(lambda: current_state(space.ports))
    vector = None
    with degradable("embedder"):
        vector = space.ports.embedder.embed(question)
    found = _beyond_the_hash(space, question, scope, entry, vector)
    with degradable("store"):
        if state.result() != "ready":
            mark_degraded("index")
    return found


def _beyond_the_hash(
    space: Space, question: str, scope: str | None, entry: CacheEntry | None, vector: Vector | None
) -> Found:
    """`entry` is the cached answer that has the question's hash."""
    if entry or not scope or vector is None:
        found = _correction_by_meaning(space, question, vector)
        # After a flag the question goes to the model, not to a neighbour that may say the same.
        if entry and not entry.flagged and not found.correction:
            found.entry, found.match = entry, Match(kind="exact", confidence=1.0, question=entry.question)
        return found

    # The two searches overlap, but the cache's counts only once no correction is served.
    with space.ports.reading_ahead(partial(cache.within_reach, space, scope, vector)) as reached:
        found = _correction_by_meaning(space, question, vector)
        if not found.correction:
            with degradable("search"):
                found.judged_entries = cache.by_meaning(space, scope, question, vector, reached())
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
