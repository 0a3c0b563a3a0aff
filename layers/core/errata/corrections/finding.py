"""Finds the live correction for a question: by hash, or by meaning."""

from __future__ import annotations

from typing import TYPE_CHECKING

from errata.corrections.records import KIND, Correction, Pointer
from errata.neighbours import cosines_by_wording, nearest_records
from errata.ports import Space
from errata.ports.index import Shelf
from errata.ports.models import Vector
from errata.ports.store import Key
from errata.storage.records import Reader

if TYPE_CHECKING:
    from errata.matching.decision import Candidate, Judgement

JUDGED = 5


def hash_keys(space: Space, wording_id: str) -> list[Key]:
    """What `by_hash` reads first, for a caller that has more to fetch in the same round trip."""
    return [Correction.key_of(space.name, wording_id), Pointer.key_of(space.name, wording_id)]


def by_hash(
    space: Space, reader: Reader, wording_id: str, stored_under: str | None = None
) -> tuple[Correction, str] | None:
    """The correction, and its wording that has this hash. `stored_under` is the hash that format 1 gave it."""
    ids = list(dict.fromkeys([wording_id, stored_under or wording_id]))
    reader.load([key for id in ids for key in hash_keys(space, id)])
    for pointer in reader.get_all(Pointer, [Pointer.key_of(space.name, id) for id in ids]):
        correction = reader.get(Correction, Correction.key_of(space.name, pointer.correction_id))
        if correction and correction.status == "live" and (wording := correction.wording_with_id(wording_id)):
            return correction, wording
    return None


def by_meaning(space: Space, question: str, vector: Vector) -> list[tuple[Correction, Judgement]]:
    """The nearest few, as the matcher ranks them."""
    corrections, candidates = {}, []
    for correction, labels in nearest_records(space, Shelf(space.name, KIND), vector, Correction, Correction.key_of):
        if correction.status == "live" and (cosines := cosines_by_wording(correction.wordings, labels)):
            corrections[correction.id] = correction
            candidates.append(as_candidate(correction, cosines))
    judgements = space.ports.matcher.judge(question, candidates[:JUDGED]) if candidates else []
    return [(corrections[judgement.id], judgement) for judgement in judgements]


def as_candidate(correction: Correction, cosines: dict[str, float]) -> Candidate:
    from errata.matching.decision import Candidate  # a hash hit loads no matching

    wordings, examples = tuple(correction.wordings), tuple(correction.counter_examples)
    return Candidate(correction.id, correction.correct_answer, wordings, cosines, examples)
