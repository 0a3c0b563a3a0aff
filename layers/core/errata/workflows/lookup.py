"""What memory has for a question. Reads only, and never fails: a part that is down finds nothing."""

from dataclasses import dataclass, field

from errata import cache
from errata.language.normalise import question_id
from errata.matching.neighbours import nearest_corrections
from errata.ports import Ports, Search, Space
from errata.ports.matcher import Judgement
from errata.ports.models import Vector
from errata.records.answers import Match
from errata.records.cache import CacheEntry, entry_id_of
from errata.records.corrections import Correction
from errata.storage.index_state import current_state
from errata.storage.reader import Reader
from errata.storage.wordings import applying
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

    @property
    def near(self) -> list[Correction]:
        """Those that an answer to this question rests on."""
        return [*filter(None, [self.correction]), *(correction for correction, _ in self.related)]

    def only_related(self, *, without: str | None) -> "Found":
        return Found(judged_corrections=[pair for pair in self.related if pair[0].id != without])


def look_up(space: Space, ports: Ports, question: str, scope: str | None) -> Found:
    """With no `scope`, the cache is left out."""
    found, entry = _by_hash(space, question, scope)
    if found.correction:
        return found
    vector = None
    if space.settings.corrections_enabled or (scope and not entry):
        with degradable("embedder"):
            vector = ports.embedder.embed(question)
        with degradable("store"):
            if current_state(ports) != "ready":
                mark_degraded("index")
    if space.settings.corrections_enabled and vector is not None:
        _correction_by_meaning(space, ports, question, vector, found)
    if found.correction:
        return found
    if entry:
        # When its own entry no longer stands, the question goes to the model, not to a neighbour that may say the same.
        with degradable("store"):
            if cache.is_servable(space, entry, found.near):
                found.entry, found.match = entry, Match(kind="exact", confidence=1.0, question=entry.question)
    elif scope and vector is not None:
        with degradable("search"):
            found.judged_entries = cache.by_meaning(space, ports, scope, question, vector, found.near)
        for entry, judgement in found.judged_entries:
            if judgement.outcome == "serve":
                found.entry, found.match = entry, _semantic(judgement)
    return found


def _by_hash(space: Space, question: str, scope: str | None) -> tuple[Found, CacheEntry | None]:
    found, wording_id = Found(), question_id(question)
    with degradable("store"):
        reader = Reader(space.store)
        if space.settings.corrections_enabled and len(exact := applying(space, question, {})) == 1:
            wording = exact[0].wording_with_id(wording_id)
            found.correction, found.match = exact[0], Match(kind="exact", confidence=1.0, question=wording)
        elif scope:
            entry = reader.get(CacheEntry, CacheEntry.key_of(space.name, entry_id_of(space.name, scope, question)))
            if entry and question_id(entry.question) == wording_id:
                return found, entry
    return found, None


def _correction_by_meaning(space: Space, search: Search, question: str, vector: Vector, found: Found) -> None:
    with degradable("search"):
        found.judged_corrections = nearest_corrections(space, search, question, vector, {})
    for correction, judgement in found.judged_corrections:
        if judgement.outcome == "serve":
            found.correction, found.match = correction, _semantic(judgement)
            break


def _semantic(judgement: Judgement) -> Match:
    return Match(kind="semantic", confidence=round(judgement.confidence, 4), question=judgement.wording)
