"""What lies near a question. k-NN proposes, and the store has the last word on what exists."""

from collections.abc import Callable, Iterable, Mapping

from errata.language.normalise import digest
from errata.ports import Search, Space
from errata.ports.index import Index, Part, Shelf
from errata.ports.matcher import Candidate, Judgement
from errata.ports.models import Embedder, Vector
from errata.ports.store import Key
from errata.records.base import R
from errata.records.corrections import KIND, Correction
from errata.storage.reader import Reader

# More than one correction's 51 wordings, so that a rival answer is always seen.
_PARTS = 60
_ENTRIES = 8
JUDGED = 5


def wording_parts(embedder: Embedder, wordings: Iterable[str]) -> list[Part]:
    return [Part(_label(wording), embedder.embed(wording)) for wording in wordings]


def cosines_by_wording(wordings: Iterable[str], cosines_by_label: Mapping[str, float]) -> dict[str, float]:
    """Leaves out vectors of wordings that the entry no longer has."""
    return {wording: cosines_by_label[label] for wording in wordings if (label := _label(wording)) in cosines_by_label}


def nearest_records(
    space: Space,
    index: Index,
    shelf: Shelf,
    vector: Vector,
    kind: type[R],
    key_of: Callable[[str, str], Key],
    *,
    min_cosine: float = -1.0,
    entries: int = _ENTRIES,
) -> list[tuple[R, dict[str, float]]]:
    """The nearest entries that still exist, nearest first, each with its cosines by label."""
    cosines: dict[Key, dict[str, float]] = {}
    for hit in index.nearest(shelf, vector, _PARTS):
        if hit.score >= min_cosine:
            cosines.setdefault(key_of(space.name, hit.id), {})[hit.label] = hit.score
    records = Reader(space.store).get_all(kind, list(cosines)[:entries])
    return [(record, cosines[record.key()]) for record in records]


def _label(wording: str) -> str:
    return digest(wording)[:16]


def nearest_corrections(
    space: Space, search: Search, question: str, vector: Vector
) -> list[tuple[Correction, Judgement]]:
    """The nearest few, as the matcher ranks them."""
    corrections, candidates = {}, []
    for correction, labels in nearest_records(
        space, search.index, Shelf(space.name, KIND), vector, Correction, Correction.key_of
    ):
        if correction.status == "live" and (cosines := cosines_by_wording(correction.wordings, labels)):
            corrections[correction.id] = correction
            candidates.append(as_candidate(correction, cosines))
    judgements = search.matcher.judge(question, candidates[:JUDGED]) if candidates else []
    return [(corrections[judgement.id], judgement) for judgement in judgements]


def as_candidate(correction: Correction, cosines: dict[str, float]) -> Candidate:
    wordings, examples = tuple(correction.wordings), tuple(correction.counter_examples)
    return Candidate(correction.id, correction.correct_answer, wordings, cosines, examples)
